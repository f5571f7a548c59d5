"""The leaderboard of made-up runs, in a real browser."""

import csv
import io
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import choose, chromium, details, opened, table, ticked
from made_up import CONDITIONS, Runs, ship
from support import require

from benchmark import load_results
from benchmark._analysis.numbers import mean, printed
from benchmark._cli.main import main
from benchmark._protocol.protocol import Protocol
from benchmark._report.render.latex import escaped

HOSTILE = "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)> & co"
AWKWARD = '=é_1 & 50% #$ {x}|y ~^ \\input, "a--b" [l](u) *z* α 数'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("leaderboard"), np.random.default_rng(0)
    runs, source = Runs(root / "results"), Runs(root / "source")

    said = {"caveat": HOSTILE, "citation": HOSTILE}

    def drawn():
        return [{name: int(rng.integers(40, 95)) for name in CONDITIONS} for _ in range(3)]

    def spoil(arrays):
        arrays["last/uncertainty"][CONDITIONS.index("noise-10")] = np.nan

    for dataset in ("pie", "uci"):
        runs.add("alpha", dataset, drawn(), seconds=0.5)
        runs.add("guess", dataset, drawn(), fidelity="reconstruction", uncertainty=None, seconds=40.0)
        runs.add("hostile", dataset, drawn(), title=HOSTILE, seconds=3.0, edit=spoil, **said)
        runs.add("given", dataset, [99] * 3, protocol=Protocol(split="given"))
        runs.add("crashed", dataset, [99])
        runs.add("crashed", dataset, seeds=[7, 601], failed=True)
    runs.add("pdf", "pie", [50])  # A user's method, under the name of a built-in.
    runs.add("pdf", "uci", [50], defaults={"lr": 0.5})
    runs.add("awkward", "pie", [60] * 3, title=AWKWARD)
    runs.add("partial", "pie", [98] * 3)
    runs.add("alpha", "uci", drawn(), scenario="label-noise-0.4")
    for dataset in ("pie", "uci", "cub"):
        source.add("rival", dataset, drawn())
    for dataset in ("pie", AWKWARD):
        source.add("tmur-plus", dataset, [30] * (3 if dataset == "pie" else 2))
    with pytest.MonkeyPatch.context() as patch:
        ship(source, root / "reports", patch)
        assert main(["report", "accuracy", "--reference", "--results", str(runs.root)]) == 0
        frame = load_results(runs.root, reference=True)
    frame["method"] = frame.method.str.replace("[shipped]", "")
    return runs.root / "report", frame


@pytest.fixture(scope="module")
def file(folder, tmp_path_factory):
    """The report's one file, copied away from its neighbours."""
    return Path(shutil.copy(folder[0] / "index.html", tmp_path_factory.mktemp("alone")))


@pytest.fixture(scope="module")
def tab(file):
    with chromium() as browser, opened(browser, file) as page:
        yield page


@pytest.fixture
def page(tab, file):
    tab.goto(file.as_uri())
    return tab


def exported(page, title):
    """The text of a download, which is also the one that the page shows."""
    page.get_by_role("button", name=title).click()
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    text = download.value.path().read_text(encoding="utf-8")
    assert text == page.input_value("#board-dialog textarea")
    page.keyboard.press("Escape")
    return text


@pytest.mark.parametrize(
    ("metric", "title", "digits", "condition", "rule"),
    [
        ("accuracy", "Accuracy (%)", 2, "clean", "last"),
        ("accuracy", "Accuracy (%)", 2, "strength-2", "oracle"),
        ("log_loss", "Log-loss", 3, "conflict", "last"),
    ],
)
def test_cells_means_and_ranks_equal_the_exports(page, folder, metric, title, digits, condition, rule):
    choose(page, metric=title, condition=condition, rule=rule)
    lines = folder[1].query("metric == @metric and condition == @condition and selection == @rule")
    cells = lines.pivot_table("value", "method", "dataset").loc[
        ["alpha", "guess", "hostile", "rival"], ["pie", "uci"]
    ]
    ranks = cells.round(digits).rank(ascending=metric == "log_loss").mean(axis=1)
    shown = table(page)
    for method, values in cells.iterrows():
        _, overall, rank, _, *each = shown[method]
        assert (overall, rank) == (printed(values.mean(), digits), printed(ranks[method]))
        assert each == [printed(value, digits) for value in values]
    assert (
        page.is_visible("#board-warning")
        == (rule == "oracle")
        == ("oracle" in page.inner_text("#board-table"))
    )


def test_the_page_rounds_as_the_tables_do(page):
    numbers = [*(np.arange(-40, 4000) / 400), *np.random.default_rng(0).uniform(0, 100, 200), 2.5, 3.5, -1e-4]
    for digits in (0, 1, 2, 3):
        found = page.evaluate(
            "([all, digits]) => all.map((x) => printed(x, digits))", [[*map(float, numbers)], digits]
        )
        assert found == [printed(number, digits) for number in numbers]


def test_the_page_averages_to_the_same_bits_as_the_tables(page):
    lists = (100 * (np.random.default_rng(0).integers(200, 400, (500, 10)) / 400)).tolist()
    assert page.evaluate("(all) => all.map(mean)", lists) == [mean(each) for each in lists]


def test_means_and_ranks_follow_the_datasets_and_the_scenario(page, folder):
    assert table(page)["partial"][1:3] == ["–", "–"]
    assert "incomplete: 1 of 2" in table(page)["partial"][0]
    assert not page.get_by_label("cub").is_checked()
    page.get_by_label("uci").uncheck()
    assert table(page)["partial"][1:3] == ["98.00", "1.00"]
    assert (
        "Best on pie, on clean test rows: PARTIAL with 98.00. The best shipped row is RIVAL"
        in page.inner_text("#board-verdict")
    )
    choose(page, scenario="label-noise-0.4")
    chosen = "dataset == 'uci[label-noise-0.4]' and metric == 'accuracy' and condition == 'clean'"
    expected = folder[1].query(f"{chosen} and selection == 'last'").value.mean()
    assert {row: cells[1] for row, cells in table(page).items()} == {"alpha": printed(expected)}


def test_every_column_sorts_both_ways_with_gaps_last(page):
    for column, button in enumerate(page.locator("#board-table thead button").all()):
        orders = []
        for _ in range(2):
            button.click()
            texts = [cells[column] for cells in table(page).values()]
            names = page.locator("#board-table .name").all_inner_texts()
            numbers = [float(text) for text in texts if text[0].isdigit()] if column else []
            assert all(text[0].isdigit() for text in texts[: len(numbers)])
            orders.append(numbers or [name.lower() for name in names])
        assert sorted(orders) == [sorted(orders[0]), sorted(orders[0], reverse=True)]


def test_what_is_doubtful_stays_labelled(page):
    shown = table(page)
    assert ("reconstruction" in shown["guess"][0], "shipped" in shown["rival"][0]) == (True, True)
    assert "other split" in shown["given[split=given]"][0]
    assert shown["given[split=given]"][2] == shown["crashed"][2] == "–"
    assert page.locator("[data-row=crashed] .best").count() == 0
    choose(page, condition="noise-10")
    assert table(page)["hostile"][4] == "non-finite"
    assert "not finite" in page.inner_text("#board-notes")


def test_the_plot_places_rows_by_time_and_accuracy(page):
    dots = {
        row: [
            float(page.get_attribute(f"#board-plot [data-row={row}] circle", axis)) for axis in ("cx", "cy")
        ]
        for row in ("alpha", "hostile", "guess")
    }
    left, middle, right = (x for x, _ in dots.values())
    assert (middle - left) / (right - left) == pytest.approx(np.log(3 / 0.5) / np.log(40 / 0.5))
    means = [float(table(page)[row][1]) for row in dots]
    assert np.corrcoef(means, [y for _, y in dots.values()])[0, 1] == pytest.approx(-1, abs=1e-4)
    assert page.locator("#board-plot circle").count() == 4


def test_a_name_that_is_markup_stays_text(page):
    assert page.inner_text("[data-row=hostile] .name") == HOSTILE
    assert HOSTILE in page.text_content("#board-plot")
    assert (page.title() != "ran", page.locator("#leaderboard img").count()) == (True, 0)


def test_the_address_holds_the_view_and_tells_what_the_report_lacks(page, file):
    choose(page, metric="Log-loss", condition="conflict", rule="oracle")
    page.get_by_label("uci").uncheck()
    page.get_by_label(AWKWARD).check()
    page.click("#board-sort-method")
    page.click("#board-sort-method")
    view = page.inner_text("#leaderboard")
    page.click("nav >> text=Accuracy")
    address = page.url
    page.goto(file.as_uri())
    assert page.inner_text("#leaderboard") != view
    page.goto(address)
    assert (ticked(page), page.inner_text("#leaderboard")) == (["pie", AWKWARD], view)
    page.goto(f"{file.as_uri()}?{urlencode({'metric': HOSTILE, 'sort': HOSTILE, 'constructor': 1})}")
    assert page.inner_text("#board-notice").endswith(f"lacks: metric {HOSTILE}.")
    assert "alpha" in table(page)


def test_the_csv_is_the_view(page):
    choose(page, condition="conflict", rule="oracle")
    page.click("#board-sort-seconds")
    lines, shown = list(csv.DictReader(io.StringIO(exported(page, "CSV")))), table(page)
    titles = page.locator("#board-table .name").all_inner_texts()
    assert [line["Method"] for line in lines] == [f"'{t}" if t == AWKWARD else t for t in titles]
    assert AWKWARD in titles
    columns = ["Mean (oracle)", "Mean rank", "Time (s)", "pie", "uci"]
    assert [[line[name] or "–" for name in columns] for line in lines] == [row[1:] for row in shown.values()]
    assert {(line["condition"], line["selection"]) for line in lines} == {("conflict", "oracle (optimistic)")}
    assert "reconstruction" in lines[titles.index("GUESS")]["notes"]


def test_the_markdown_is_the_view_and_keeps_names_as_text(page):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    text, means = exported(page, "Markdown"), [cells[1] for cells in table(page).values()]
    titles = page.locator("#board-table .name").all_inner_texts()
    root = ElementTree.fromstring(f"<body>{parser.render(text)}</body>")
    lines = root.findall("table/tbody/tr")
    assert [line[1].text for line in lines] == titles
    assert ["".join(line[2].itertext()) for line in lines] == means
    assert "reconstruction" in text


def test_the_latex_spells_names_as_the_reports_do_and_compiles(page, tmp_path):
    page.get_by_label(AWKWARD).check()
    text = exported(page, "LaTeX")
    assert text.isascii()
    assert [text.count(f"& {escaped(name)}") for name in (HOSTILE, AWKWARD)] == [1, 2]
    assert f"{table(page)['alpha'][4]} $\\pm$" in text
    require(shutil.which("pdflatex"), "install pdflatex")
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}Text."
    (tmp_path / "paper.tex").write_text(f"{start}\n{text}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout[-2000:]


def test_a_copy_of_the_table_has_bare_names(page):
    copied = page.evaluate("() => (getSelection().selectAllChildren(part('table')), `${getSelection()}`)")
    assert f"\nGUESS\t{table(page)['guess'][1]}\t" in copied


def test_a_users_row_tells_its_citation_caveat_and_settings(page):
    text = details(page, "hostile")
    assert text.count(HOSTILE) == 3
    assert "lr 0.001" in text
    assert "lr 0.001 on pie; 0.5 on uci" in details(page, "pdf")
    assert "Idea" not in details(page, "pdf")


def test_the_caption_gives_each_datasets_own_seeds(page):
    assert "From 3 seeds (3407, 7, 601)." in page.inner_text("#board-caption")
    page.get_by_label(AWKWARD).check()
    assert f"601) on pie, uci; 2 seeds (3407, 7) on {AWKWARD}." in page.inner_text("#board-caption")


def test_a_note_on_development_data_holds_only_on_that_data(page):
    page.get_by_label(AWKWARD).check()
    assert "developed on" in page.inner_text("#board-notes")
    page.get_by_label("pie").uncheck()
    page.get_by_label("uci").uncheck()
    assert "benchmark's own" in table(page)["tmur-plus"][0]
    assert "developed on" not in page.inner_text("#leaderboard")


@pytest.mark.parametrize(
    ("menu", "name", "meaning"),
    [
        ("condition", "noise-10", "Gaussian noise of standard deviation 10"),
        ("condition", "strength-2", "between 1/2 and 2"),
        ("scenario", "label-noise-0.4", "a share 0.4 of the training rows"),
    ],
)
def test_damage_is_explained_and_named_in_the_result(page, menu, name, meaning):
    choose(page, **{menu: name})
    assert meaning in page.inner_text("#board-about")
    assert name in page.inner_text("#board-verdict")
    assert "clean" not in page.inner_text("#board-verdict") + page.inner_text("#board-about")


def test_a_new_metric_has_its_best_on_top_and_says_what_it_is(page):
    assert "compares classifiers" in page.inner_text("h1 + p")
    page.click("#board-sort-mean")
    choose(page, metric="U-ECE (%)")
    means = [float(cells[1]) for cells in table(page).values() if cells[1] != "–"]
    assert means == sorted(means) != sorted(means, reverse=True)
    assert "lower is better" in page.inner_text("#board-table [aria-sort]")
    assert "expected calibration error" in page.inner_text("#board-about")
