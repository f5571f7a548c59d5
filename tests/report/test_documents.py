"""A report with every item, whose names would break each format if they were not escaped."""

import csv
import io
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde
from support import require

from benchmark._analysis.spreadsheet import write_csv
from benchmark._paper import write_report
from benchmark._report import ReportOptions
from benchmark._report.document import Entry, Table
from benchmark._report.figures.pooling import density
from benchmark._report.render import latex, plain_text

AWKWARD = r'_[*] $\x{^~#<script>|"é日β--'
DATASET = "50% R&D"


@pytest.fixture(scope="module")
def written(runs_in, tmp_path_factory):
    runs = runs_in(tmp_path_factory.mktemp("documents"))
    runs.ask("tmur", sweep={"beta": [0.0, 0.05], "gamma": [0.0, 0.05]})
    runs.ask("my_method", sweep={"mode": ["a_b", "$^"]})
    for dataset in (DATASET, "pie", "uci"):
        views = dataset == DATASET
        for settings in (
            {},
            {"beta": 0.0},
            {"gamma": 0.0},
            {"beta": 0.0, "gamma": 0.0},
            {"routing": "uniform"},
        ):
            runs.add("tmur", dataset, (91, 93), settings=settings, group="ours", views=views)
        for settings in ({}, {"hidden": 256}):
            runs.add("tmc", dataset, settings=settings, views=views, title=AWKWARD)
    for dataset in (DATASET, "pie", "uci"):
        for settings in ({}, {"mode": "$^"}):
            own = {"settings": settings, "defaults": {"mode": "a_b"}, "caveat": AWKWARD, "uncertainty": None}
            runs.add("my_method", dataset, (70, 75), title="my_method", **own)
    write_report(ReportOptions(runs.root, latex=True))
    return runs.root / "report"


def test_every_item_of_the_paper_is_written_in_every_format(written):
    for name in ("accuracy", "u-ece", "claims", "lead", *(f"table{number}" for number in range(1, 9))):
        assert all((written / f"{name}.{suffix}").stat().st_size for suffix in ("md", "csv", "tex")), name
    for name in (
        "figure1b",
        "figure1c",
        "figure3",
        "figure4",
        "figure5",
        "figure6-*",
        "routing",
        "critical-*",
    ):
        assert next(written.glob(f"{name}.png")).read_bytes().startswith(b"\x89PNG")
        assert next(written.glob(f"{name}.pdf")).read_bytes().startswith(b"%PDF")
    assert all(re.fullmatch(r"[a-z0-9_-]+\.[a-z]+", path.name) for path in written.glob("[!.]*"))


def compile_latex(folder, name):
    require(shutil.which("pdflatex"), "install pdflatex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def test_the_document_compiles_and_nothing_sticks_out(written):
    assert "Overfull" not in compile_latex(written, "report.tex")
    source = (written / "accuracy.tex").read_text()
    assert r"my\_method" in source
    assert r"50\% R\&D" in source


def test_a_wide_and_long_table_is_split_and_pastes_into_two_columns(tmp_path):
    header = [Entry("Method"), *(Entry(f"set{i}") for i in range(14))]
    lines = [[Entry(f"{'([*'[i % 3]}m{i}"), *[Entry(value=-12.5, spread=1)] * 14] for i in range(60)]
    source = latex.table(Table("wide", "Title", "Caption.", header, lines, breaks=[30]))
    assert source.count(r"\begin{table*}") == 4
    assert source.count("$-$12.50") == 14 * 60
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}Text."
    (tmp_path / "paper.tex").write_text(f"{start}\n{source}\\end{{document}}")
    assert not re.search("Overfull|too large", compile_latex(tmp_path, "paper.tex"))


def test_the_page_needs_no_other_file_and_keeps_names_as_text(written):
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed((written / "index.html").read_text(encoding="utf-8"))
    assert not {"link", "iframe"} & {tag for tag, _ in tags}
    assert [attributes["id"] for tag, attributes in tags if tag == "script"] == ["board-data", "board-script"]
    links = [value for _, attributes in tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(link.startswith(("#", "data:image/png")) for link in links)
    assert sum(tag == "img" for tag, _ in tags) == len(list(written.glob("*.png")))
    assert sum(tag == "table" for tag, _ in tags) == 1 + len(list(written.glob("*.csv")))
    assert AWKWARD in words


@given(st.text(max_size=12))
def test_any_name_stays_in_its_own_cell(name):
    table = Table("t", "Title", "", [Entry("Method"), Entry("Set")], [[Entry(name), Entry(value=1)]])
    rows = [line for line in plain_text.markdown(table).split("\n") if line.startswith("|")]
    assert [re.sub(r"\\.", "", line).count("|") for line in rows] == [3, 3, 3]
    assert "\x1b" not in plain_text.terminal(table)
    escaped = latex.escaped(name)
    assert escaped.isascii()
    assert not re.search("[&%#_]", re.sub(r"\\[&%#_]", "", escaped))


def test_csv_defuses_formulas_and_leaves_numbers_alone():
    stream = io.StringIO()
    write_csv(stream, [["=1+1", "@x", "-a", "+1+1", "-1.5", -2, "a=b"]])
    assert next(csv.reader([stream.getvalue()])) == ["'=1+1", "'@x", "'-a", "'+1+1", "-1.5", "-2", "a=b"]


def test_a_narrow_terminal_gets_the_table_in_parts():
    header = [Entry("Method"), *(Entry(f"set{i}") for i in range(8))]
    shown = plain_text.terminal(
        Table("t", "Title", "", header, [[Entry("m"), *[Entry(value=50, spread=1)] * 8]]), 80
    )
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.count("50.00 ± 1.00") == 8


def test_a_density_matches_scipys_and_keeps_its_mass_at_the_edge():
    values = np.random.default_rng(0).normal(0.5, 0.1, 500)
    x, y = density(values)
    assert y == pytest.approx(gaussian_kde(values, "silverman")(x), abs=0.03)
    x, y = density(np.zeros(10))
    assert y.argmax() == 0
    assert y.mean() == pytest.approx(1)
