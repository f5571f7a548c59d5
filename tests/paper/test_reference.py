"""The shipped results: packing them, and setting them beside a user's own."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from made_up import pack
from support import ROOT

from benchmark import _paths, load_results
from benchmark._analysis import loading
from benchmark._analysis.rows import Row
from benchmark._paper import reference, shipping
from benchmark._protocol.protocol import Protocol
from benchmark._report import ReportOptions, filling
from benchmark._report.scope import Scope


@pytest.fixture
def source(runs_in, tmp_path):
    runs = runs_in(tmp_path / "source")
    runs.ask("tmur", sweep={"beta": [0.0, 0.05]})
    for dataset in ("pie", "uci"):
        runs.add("tmur", dataset, (91, 95), group="ours")
        runs.add("tmur", dataset, (81, 85), group="ours", settings={"beta": 0.0})
    runs.add("tmc", "pie", uncertainty=None)
    runs.add("rcml", "pie", failed=True)
    return runs


@pytest.fixture
def shipped(source, tmp_path, monkeypatch):
    """An installation whose shipped results are those of `source`."""
    reports, real = tmp_path / "reports", _paths.shipped
    pack(source, reports / "reference")
    for path in real("reports").glob("*.*"):
        shutil.copy(path, reports)
    monkeypatch.setattr(_paths, "shipped", lambda name: reports if name == "reports" else real(name))
    monkeypatch.chdir(tmp_path)
    return reports / "reference"


def test_packing_keeps_every_metric_and_no_path(source, shipped):
    before, after = load_results(source.root), load_results("nowhere", reference=True)
    assert before.drop(columns="value").equals(after.drop(columns="value"))
    assert after.value.to_numpy() == pytest.approx(before.value.to_numpy(), abs=6e-4)
    assert not any("/home" in path.read_text() for path in shipped.rglob("*.json*"))


def test_a_partial_folder_updates_only_its_own_cells(source, shipped, runs):
    assert pack(source, shipped) == []
    runs.add("tmur", "pie", [50], seeds=[601], group="ours")
    runs.add("tmur", "uci", [60], code="v2", group="ours")
    assert sorted(path.name for path in pack(runs, shipped)) == ["pie.jsonl", "uci.jsonl"]
    frame = load_results("nowhere", reference=True, metrics=["accuracy"])
    clean = frame.query("selection == 'last' and condition == 'clean'").groupby(["method", "dataset"]).value
    found = clean.apply(sorted)
    assert (found["tmur", "pie"], found["tmur", "uci"]) == ([50, 91, 95], [60])
    assert found["tmur[beta=0]", "uci"] == [81, 85]


def test_a_variant_with_many_gaps_adds_no_dataset_to_the_plain_command():
    plain = [Row(name) for name in ("tmc", "rcml", "etmc")]
    gaps = [
        *zip(plain, ("nus", "bbc", "animal"), strict=True),
        (Row.of("tmur", {"beta": 0.0}), "pie"),
    ]
    scope = Scope(loading.load(None, allow_empty=True), ReportOptions(Path("results")))
    assert [
        hint.partition(": ")[2] for hint in filling.hints(scope, [filling.Gap(*gap) for gap in gaps])
    ] == [
        "bench run --methods tmc,rcml,etmc --datasets nus,animal,bbc",
        "bench run --methods tmur --datasets pie --set tmur.beta=0",
    ]


def test_it_needs_no_results_folder_and_shows_what_was_not_run(shipped, bench, tmp_path):
    outcome = bench("report", "accuracy", "table1", "--reference")
    assert outcome.code == 0
    assert "not run" in outcome.out
    assert "bench run --methods tmc --datasets uci --seeds 3407,7" in outcome.out
    assert "bench reproduce table1" in outcome.out
    assert "beta=0" not in outcome.out
    assert (tmp_path / "results" / "report" / "table1.md").exists()
    assert bench("export", "--reference").out.splitlines()[1].startswith("tmc,pie,")


def test_shipped_rows_are_marked_and_the_users_own_cell_wins(shipped, runs, report, export):
    runs.add("mine")
    runs.add("tmur", "pie", (50, 50), group="ours")
    report("accuracy", "--reference")
    table = {line["Method"]: line for line in runs.table("accuracy")}
    assert (table["MINE"]["notes"], table["TMC"]["notes"]) == ("", "Shipped reference result.")
    assert (table["TMUR"]["pie"], table["TMUR"]["notes"]) == ("50.0", "uci: Shipped reference result.")
    assert {"mine", "tmur", "tmc[shipped]"} <= {line["method"] for line in export("--reference")}


@pytest.mark.parametrize(
    ("own", "arguments", "reason"),
    [
        ({"data": "other"}, [], "data differs"),
        ({"protocol": Protocol(split="given")}, [], "another way"),
        ({"seeds": [1, 2]}, [], "share no seed"),
        ({"first_row": 5}, [], "other test rows"),
        ({}, ["--bins", "10"], "15 ECE bins"),
        ({"protocol": Protocol(validation=0.125)}, ["--selection", "validation"], "lack the selection rule"),
    ],
)
def test_shipped_runs_that_are_not_comparable_are_left_out(shipped, runs, report, own, arguments, reason):
    runs.add("mine", **own)
    outcome = report("accuracy", "--reference", *arguments)
    assert reason in outcome.err
    assert [line["pie"] for line in runs.table("accuracy") if line["pie"] != "not run"] == ["85.0"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["RCML", "TMC [tuned, trials=4]"]),
        (["--datasets", "pie"], ["RCML [tuned, trials=4]", "TMC [tuned, trials=4]"]),
        (["--settings", "released"], ["RCML", "TMC"]),
        (["--settings", "all", "--methods", "tmc"], ["TMC", "TMC [tuned, trials=4]"]),
    ],
)
def test_a_shipped_method_appears_once_by_a_tuned_row_that_has_the_datasets(
    shipped_from, runs, report, export, arguments, expected
):
    def fill(source):
        tuned = Protocol(trials=4, tuning_fraction=0.2)
        for dataset in ("pie", "uci"):
            source.add("tmc", dataset, [40]), source.add("tmc", dataset, [90], protocol=tuned)
            source.add("rcml", dataset, [50])
        source.add("rcml", "pie", [80], protocol=tuned)

    shipped_from(fill)
    report("accuracy", "table1", "--reference", *arguments)
    assert sorted(line["Method"] for line in runs.table("accuracy")) == expected
    assert (runs.table("table1")[0]["Method"], runs.table("table1")[0]["pie"]) == ("TMC", "40.0")
    assert len({line["method"] for line in export("--reference", "--metric", "accuracy")}) == 4


def test_a_tuned_row_that_lacks_a_seed_does_not_take_the_plain_rows_place(shipped_from, runs, report):
    tuned = Protocol(trials=4, tuning_fraction=0.2)
    shipped_from(lambda source: (source.add(), source.add(accuracy=[99], protocol=tuned)))
    report("accuracy", "--reference")
    assert [line["Method"] for line in runs.table("accuracy")] == ["TMC"]


def test_a_users_own_run_never_gives_way_to_a_shipped_tuned_row(shipped_from, runs, report):
    shipped_from(lambda source: source.add(protocol=Protocol(trials=4, tuning_fraction=0.2)))
    runs.add()
    report("accuracy", "--reference")
    assert [line["Method"] for line in runs.table("accuracy")] == ["TMC", "TMC [tuned, trials=4]"]


def test_a_damaged_shipped_file_is_named(shipped, bench):
    (shipped / "tmc" / "pie.jsonl").write_text('{"key": ')
    outcome = bench("export", "--reference")
    assert outcome.code == 0
    assert "pie.jsonl is damaged" in outcome.err


def stale_files(reports):
    """The bytes of a picture depend on Matplotlib's version, so only its presence is checked."""
    expected = shipping.files(reports)
    paths = (*reports.glob("tables/*"), *reports.glob("figures/*"))
    found = {
        path.relative_to(reports).as_posix(): path.read_bytes().replace(b"\r\n", b"\n") for path in paths
    }
    differing = [name for name in expected | found if expected.get(name) != found.get(name)]
    return sorted(
        name for name in differing if not (name.endswith(".png") and name in found.keys() & expected)
    )


def test_the_command_writes_what_the_pages_link_to_and_that_goes_stale_with_the_results(
    source, tmp_path, runs
):
    reports = tmp_path / "project" / "reports"
    (reports / "tables").mkdir(parents=True)
    (reports / "tables" / "unlinked.md").touch()
    (reports / "findings.md").write_text("See [accuracy](tables/accuracy.md).")
    (reports.parent / "README.md").write_text("![Noise](reports/figures/figure3-curves.png)")
    outcome = CliRunner().invoke(reference.main, [str(source.root), "--reports", str(reports)])
    assert outcome.exit_code == 0, outcome.output
    assert sorted(path.name for path in reports.glob("[tf]*/*")) == [
        "README.md",
        "accuracy.md",
        "figure3-curves.png",
    ]
    assert str(tmp_path) not in (reports / "tables" / "accuracy.md").read_text("utf-8")
    assert stale_files(reports) == []
    runs.add("tmc", "pie", [1])
    pack(runs, reports / "reference")
    assert stale_files(reports) == ["tables/accuracy.md"]


def test_the_committed_tables_are_what_the_committed_results_give():
    assert stale_files(ROOT / "reports") == [], "run python -m benchmark._paper.reference"
    assert sum(path.stat().st_size for path in ROOT.glob("reports/reference/*/*")) < 2 * 10**7
