"""What goes into one cell of a table, and how the table says what is unusual about it."""

import subprocess
import sys

import pytest

from benchmark._protocol.protocol import Protocol


@pytest.fixture
def accuracy(runs, report):
    def table(*arguments):
        report("accuracy", *arguments)
        return {line["Method"]: line for line in runs.table("accuracy")}

    return table


def test_a_cell_is_the_mean_and_population_deviation_under_the_chosen_rule(runs, report):
    runs.add(accuracy=[70, 80, 90])
    assert "80.00 ± 8.16" in report("accuracy").out
    oracle = report("accuracy", "--selection", "oracle").out
    assert "82.00 ± 8.16" in oracle
    assert "optimistic" in oracle
    assert "3 seeds (3407, 7, 601)" in oracle


def test_stdout_has_the_two_main_tables_or_the_chosen_metric(runs, report):
    runs.add("mine", uncertainty=0.5)
    runs.add("plain", uncertainty=None)
    outcome = report("--datasets", "PIE", "--methods", "plain", "--out", runs.root / "elsewhere")
    assert outcome.out.startswith("Accuracy")
    assert "index.html" in outcome.err
    assert "index.html" not in outcome.out
    assert not list((runs.root / "elsewhere").glob("*.tex"))
    assert report("accuracy", "--metric", "U-ECE").out.startswith("U-ECE")
    assert [line["pie"] for line in runs.table("u-ece")] == ["35.0", "–"]


def test_the_number_of_bins_reaches_the_metric(runs, export):
    runs.add(accuracy=[65])
    found = [float(export("--metric", "prob_ece", "--bins", bins)[0]["value"]) for bins in (1, 100)]
    confidence = [float(line["confidence"]) for line in export("--predictions")]
    assert found[0] == pytest.approx(abs(sum(confidence) - 65), abs=1e-4)
    assert found[1] > found[0]


@pytest.mark.parametrize("change", [{"code": "v2"}, {"numerics": 2}])
def test_versions_are_never_averaged_and_an_older_cell_says_so(runs, accuracy, change):
    runs.add(dataset="pie", accuracy=[10, 10])
    runs.add(dataset="uci", accuracy=[20, 20])
    runs.add(dataset="pie", accuracy=[90], **change)
    line = accuracy()["TMC"]
    assert (line["pie"], line["uci"]) == ("90.0", "20.0")
    assert "uci: Run with an older version" in line["notes"]
    assert line["Mean"] == "–"


def test_times_name_their_hardware_once_it_differs(runs, report):
    def notes(metric="seconds"):
        report("accuracy", "metrics")
        return {line["Method"]: line["notes"] for line in runs.table(metric)}

    runs.add("a", device="cpu", versions={"processor": "Slow"})
    runs.add("lost", failed=True)
    assert "Timed" not in notes()["A"]
    runs.add("b", device="cuda (Fast)", versions={"processor": "Slow"})
    runs.add("c", device="cpu")
    found = notes()
    assert "Timed on Slow." in found["A"]
    assert "Timed on cuda (Fast)." in found["B"]
    assert "not recorded" in found["C"]
    assert "Timed" not in notes("accuracy")["A"]


def test_asking_again_for_older_code_makes_it_the_newest(runs, accuracy):
    runs.add(accuracy=[50], code="v1")
    runs.add(accuracy=[90], code="v2")
    runs.ask("tmc", code="v1")
    assert accuracy()["TMC"] | {"pie": "50.0", "notes": ""} == accuracy()["TMC"]


def test_a_cell_on_older_data_is_marked_and_never_best(runs, report):
    runs.add("old", accuracy=[99], data="old")
    runs.add("new", accuracy=[50], data="d2")
    runs.add("newer", accuracy=[60], data="d2")
    out = report("accuracy").out
    assert "60.00*" in out
    assert "older version of the data" in out


def test_what_is_missing_failed_shortened_or_doubtful_is_marked_in_every_format(runs, report):
    runs.add("fine", "pie")
    runs.add("fine", "uci")
    runs.add("broken", failed=True)
    runs.add("partly", accuracy=[70])
    runs.add("partly", seeds=[7], failed=True)
    runs.add("brief", settings={"epochs": 5})
    runs.add("guess", fidelity="reconstruction", caveat="small search")
    outcome = report("accuracy", "--latex")
    texts = [outcome.out, *map(runs.text, ["accuracy.md", "accuracy.csv", "accuracy.tex", "index.html"])]
    for words in (
        "not run",
        "failed",
        "Failed runs",
        "1 of the 2 seeds",
        "Shortened",
        "reconstr",
        "Small search",
    ):
        assert all(words in text for text in texts), words
    assert "3 runs failed" in outcome.err


def test_best_and_second_best_follow_the_printed_digits(runs, report):
    for method, uncertainty in {"a": 0.30001, "b": 0.30004, "c": 0.4, "d": 0.5}.items():
        runs.add(method, accuracy=[80], uncertainty=uncertainty)
    report("u-ece", "--latex")
    latex = runs.text("u-ece.tex")
    assert latex.count(r"\textbf{10.00}") == 2
    assert latex.count(r"\underline") == latex.count(r"\underline{20.00}") == 1


def test_a_run_serves_every_row_that_asks_for_its_config(runs, accuracy):
    runs.add("tmur", "scene", [70], defaults={"beta": 0.0})
    runs.ask("tmur", {"beta": 0.0})
    table = accuracy()
    assert table["TMUR [beta=0]"]["scene"] == table["TMUR"]["scene"] == "70.0"
    assert "No-op" in table["TMUR [beta=0]"]["notes"]


def test_rows_without_the_rule_are_left_out_with_a_notice(runs, report):
    runs.add("held", protocol=Protocol(validation=0.125))
    runs.add("whole")
    outcome = report("accuracy", "--selection", "validation")
    assert [line["Method"] for line in runs.table("accuracy")] == ["HELD [validation=0.125]"]
    assert "rule validation: whole" in outcome.err


def test_filters_renaming_and_ours(runs, accuracy):
    for method in ("a", "b", "c"):
        runs.add(method, accuracy=[10, 30])
    runs.add("a", settings={"lr": 0.5})
    renames = ("--rename", "a=Ours, final,pie=Faces", "--rename", "a[lr=0.5]=Fast")
    table = accuracy("--methods", "A,b", "--seeds", "7", "--ours", "a", *renames)
    assert list(table) == ["B", "Ours, final", "Fast"]
    assert table["B"]["Faces"] == "30.0"


@pytest.mark.parametrize("damage", ["json", "cut", "gone", "flipped"])
def test_one_damaged_record_is_named_and_the_rest_is_reported(runs, report, damage):
    record, _ = runs.add(accuracy=[10, 90])
    path = runs.folder.path(record, ".json" if damage == "json" else ".npz")
    content = path.read_bytes()
    path.unlink()
    if damage != "gone":
        flipped = content[:200] + bytes(byte ^ 255 for byte in content[200:-3000]) + content[-3000:]
        path.write_bytes(flipped if damage == "flipped" else content[:100])
    outcome = report("accuracy", "metrics")
    assert outcome.err.count(path.name) == 1
    assert runs.table("accuracy")[0]["pie"] == "90.0"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["report", "--methods", "tmcc"], "did you mean 'tmc'"),
        (["export", "--datasets", "pei"], "did you mean 'pie'"),
        (["report", "--metric", "acuracy"], "did you mean 'accuracy'"),
        (["report", "tabel3"], "did you mean 'table3'"),
        (["report", "--ours", "tcm"], "unknown method"),
        (["report", "--baseline", "tcm"], "unknown method"),
        (["report", "--rename", "zzz=Ours"], "--rename"),
        (["report", "--rename", "tmc"], "NAME=TITLE"),
        (["report", "--seeds", "x"], "whole numbers"),
        (["report", "--seeds", "12"], "no run has seed 12"),
        (["report", "--datasets", "nus"], "no stored run"),
        (["report", "--selection", "validation"], "--validation"),
        (["export", "--selection", "validation"], "--validation"),
        (["export", "--bins", "0"], "--bins"),
    ],
)
def test_bad_usage_gets_one_line(runs, bench, arguments, hint):
    runs.add()
    outcome = bench(*arguments, "--results", runs.root)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert hint in outcome.err


@pytest.mark.parametrize("command", ["report", "export"])
def test_an_empty_folder_is_an_error_and_stays_empty(bench, tmp_path, command):
    outcome = bench(command, "--results", tmp_path)
    assert outcome.code == 2
    assert "bench run" in outcome.err
    assert not list(tmp_path.iterdir())


def test_nothing_here_imports_torch_and_planning_imports_nothing_heavy(runs):
    runs.add("tmur", views=True)
    script = f"""
import sys
from benchmark._paper import needs
assert needs(["all"])
assert not {{"pandas", "matplotlib", "scipy"}} & sys.modules.keys()
from benchmark import load_results
from benchmark._cli.main import main
import benchmark._paper.reference, benchmark._paper.shipping
folder = {str(runs.root)!r}
assert main(["report", "all", "--latex", "--results", folder]) == main(["export", "--results", folder]) == 0
load_results(folder)
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
