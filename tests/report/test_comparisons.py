"""Which rows compete, for bold marks, ranks and tests."""

import numpy as np
import pytest
from scipy import stats

from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._report import ReportOptions
from benchmark._report.scope import Scope
from benchmark._report.tables.swept import every_sweep
from benchmark._report.writer import read_results
from benchmark._store.record import now

STORED = Protocol(split="given")
VERSUS = '[[table]]\nname = "t"\nversus = "base"'


def bold(runs, name="accuracy"):
    lines = runs.text(f"{name}.md").splitlines()
    return [line.split("|")[1].split("<")[0].strip() for line in lines if "**" in line]


def ranked(runs):
    return [line["Method"] for line in runs.table("ranks-accuracy")]


@pytest.fixture
def rivals(runs):
    runs.add("good", accuracy=[80] * 5)
    runs.add("poor", accuracy=[70] * 5)


@pytest.mark.parametrize(
    "lucky",
    [
        pytest.param(lambda runs: runs.add("lucky", accuracy=[99]), id="one seed"),
        pytest.param(
            lambda runs: (
                runs.add("lucky", accuracy=[99] * 5, failed=True),
                runs.add("lucky", accuracy=[99]),
            ),
            id="crashed on four",
        ),
        pytest.param(
            lambda runs: [
                runs.add("lucky", accuracy=[99] * 5, protocol=Protocol("kfold", 2), fold=fold)
                for fold in (0, 1)
            ],
            id="other split",
        ),
        pytest.param(
            lambda runs: (runs.add("lucky", accuracy=[99] * 5), runs.ask("lucky", code="v2")), id="older code"
        ),
        pytest.param(
            lambda runs: (
                runs.add("lucky", accuracy=[99] * 5),
                runs.add("lucky", accuracy=[1], scenario="missing-0.3", revision="9999"),
            ),
            id="did not repeat",
        ),
    ],
)
def test_a_row_that_cannot_be_compared_is_shown_but_neither_best_nor_ranked(runs, rivals, report, lucky):
    lucky(runs)
    outcome = report("accuracy", "statistics")
    assert (bold(runs), ranked(runs)) == (["GOOD"], ["GOOD", "POOR"])
    assert "99.00" in outcome.out
    assert "From 5 seeds" in runs.text("ranks-accuracy.md")


def test_once_a_method_did_not_repeat_each_of_its_rows_must_be_asked_for_again(runs, report):
    asked = {"datasets": {"pie": "pie-1"}, "seeds": [3407]}
    runs.add("rival", accuracy=[50])
    runs.add("mine", accuracy=[99], settings={"lr": 0.1})
    runs.add("mine", accuracy=[60], revision=now())
    runs.ask("mine", **asked)
    report("accuracy")
    assert bold(runs) == ["MINE"]
    runs.ask("mine", sweep={"lr": [0.001, 0.1]}, **asked)
    report("accuracy")
    assert bold(runs) == ["MINE [lr=0.1]"]


def test_named_seeds_let_every_row_that_has_them_compete(runs, rivals, report, spec):
    runs.add("lucky", accuracy=[99])
    report("accuracy", "statistics", "--seeds", "3407")
    assert (bold(runs), ranked(runs)[0]) == (["LUCKY"], "LUCKY")
    assert "From 1 seed (3407)" in runs.text("ranks-accuracy.md")
    spec('[[table]]\nname = "t"\nseeds = 3407')
    assert bold(runs, "t") == ["LUCKY"]


@pytest.mark.parametrize(
    ("usual", "further"),
    [(SEEDS, [42]), (SEEDS, range(10, 20)), ((1, 2), [3])],
    ids=["one stray", "many more", "own seeds"],
)
def test_further_seeds_of_one_row_are_left_out_and_unrank_nobody(runs, report, usual, further):
    for method, accuracy in (("good", 80), ("poor", 70), ("keen", 75)):
        runs.add(method, accuracy=[accuracy] * 5, seeds=usual)
    runs.add("keen", accuracy=[100] * 10, seeds=further)
    report("accuracy", "statistics")
    assert (bold(runs), ranked(runs)) == (["GOOD"], ["GOOD", "KEEN", "POOR"])
    keen = runs.table("accuracy")[1]
    assert (keen["pie"], keen["seeds"], "further seeds" in keen["notes"]) == ("75.0", str(len(usual)), True)


@pytest.mark.parametrize("seeds", [SEEDS, (3407, 1, 2)])
def test_many_quick_trials_do_not_shorten_the_full_rows(runs, report, seeds):
    runs.add("good", accuracy=[60, 90, 90, 80, 80], seeds=seeds)
    runs.add("poor", accuracy=[70] * 5, seeds=seeds)
    for method in "abc":
        runs.add(method, accuracy=[99])
    report("accuracy")
    assert (bold(runs), runs.table("accuracy")[3]["pie"]) == (["GOOD"], "80.0")


def test_a_row_on_other_seeds_keeps_its_value_and_names_them(runs, rivals, report):
    runs.add("lucky", accuracy=[99] * 5, seeds=range(5))
    report("accuracy")
    lucky = runs.table("accuracy")[1]
    assert (bold(runs), lucky["pie"]) == (["GOOD"], "99.0")
    assert "From 5 seeds (0, 1, 2, 3, 4), and not ranked" in lucky["notes"]


def test_a_caption_names_the_dataset_that_has_fewer_seeds(runs, rivals, report, spec):
    runs.add("good", "cub", [80]), runs.add("poor", "cub", [70])
    report("accuracy", "statistics")
    spec('[[table]]\nname = "t"\nmean = "only"')
    for name in ("accuracy", "ranks-accuracy", "t"):
        assert "601, 101, 503) on pie; 1 seed (3407) on cub" in runs.text(f"{name}.md")
        assert runs.table(name)[0]["seeds"] == "1 or 5"
    assert "503) or 1 seed (3407)" in runs.text("protocol.tex")


@pytest.mark.parametrize("older", [{"data": "older"}, {"protocol": Protocol()}])
def test_the_seeds_of_a_row_that_does_not_compete_are_not_the_captions(runs, report, older):
    runs.add("long", "own", [99] * 5, **{"protocol": STORED} | older)
    runs.add("good", "own", [80], protocol=STORED), runs.add("poor", "own", [70], protocol=STORED)
    assert "From 1 seed (3407)," in report("accuracy").out
    assert bold(runs) == ["GOOD"]


def test_a_figure_of_single_rows_names_the_method_with_fewer_seeds(runs, rivals, spec):
    runs.add("quick", accuracy=[99])
    spec('[[figure]]\nname = "f"\nkind = "reliability"')
    assert "From only 1 of the 5 seeds, and not ranked (QUICK)" in runs.text("f.tex")


def test_a_point_that_lacks_a_seed_is_not_the_best_of_a_surface(runs, report):
    runs.ask("mine", sweep={"epochs": [100, 200], "lr": [0.001, 0.1]}, seeds=[3407, 7])
    for settings in ({}, {"epochs": 200}, {"lr": 0.1}):
        runs.add("mine", settings=settings)
    runs.add("mine", accuracy=[99], settings={"epochs": 200, "lr": 0.1})
    loaded = read_results(options := ReportOptions(runs.root))
    chart, _ = every_sweep(Scope(loaded, options))
    panel = chart.draw().axes[0]
    assert [text.get_text() for text in panel.texts] == ["85.00", "85.00", "85.00", "(99.00)"]
    assert panel.collections[0].get_array().ravel().tolist() == [0, 0, 0, None]


def test_a_seed_that_was_asked_for_and_never_finished_counts(runs, report):
    for method in ("a", "b"):
        runs.add(method, accuracy=[80 if method == "a" else 70])
        runs.ask(method, seeds=[3407, 7], datasets={"pie": "pie-1"})
    assert "From only 1 of the 2 seeds" in report("accuracy").out
    assert bold(runs) == []


def test_a_sweep_competes_over_its_own_seeds_although_its_default_point_has_more(runs, report):
    runs.add("mine", accuracy=[60, 90, 90])
    runs.add("mine", accuracy=[70], settings={"lr": 0.1})
    runs.ask("mine", sweep={"lr": [0.001, 0.1]}, seeds=[3407])
    report("sweeps")
    assert [line["pie"] for line in runs.table("sweep-mine-lr-table")] == ["60.0", "70.0"]
    assert bold(runs, "sweep-mine-lr-table") == ["0.1"]


def test_runs_from_before_the_split_changed_do_not_compete_with_later_ones(runs, report):
    runs.add("leaky", accuracy=[100], first_row=5)
    runs.add("honest", accuracy=[50])
    runs.add("worse", accuracy=[45])
    report("accuracy")
    assert bold(runs) == ["HONEST"]


def test_a_stored_split_belongs_to_the_column_and_a_drawn_one_does_not_compete_there(runs, report, export):
    with_validation = Protocol(split="given", validation=0.2174, stored_validation="abc")
    for method, accuracy in (("a", 60), ("b", 50)):
        runs.add(method, "pie", [accuracy])
        runs.add(method, "own", [accuracy], protocol=with_validation)
    runs.add("c", "own", [100])
    report("accuracy")
    table = runs.table("accuracy")
    assert [(line["Method"], line["own"], line["Mean"]) for line in table] == [
        *(("A", "60.0", "60.0"), ("B", "50.0", "50.0"), ("C [split=random]", "100.0", "–"))
    ]
    assert (bold(runs), table[0]["notes"]) == (["A"], "own: On the split that is stored with the data.")
    for name in ("c", "c[split=random]"):  # A filter does not make it the plain row.
        assert {line["method"] for line in export("--methods", name)} == {"c[split=random]"}
    report("accuracy", "--selection", "validation")
    assert [line["own"] for line in runs.table("accuracy")] == ["60.0", "50.0"]


def test_a_datasets_caveat_is_in_every_table_and_figure_of_it(runs, report, spec, bench):
    for method in ("tmur", "tmc", "rcml"):
        runs.add(method, "own", [60, 70], protocol=STORED, data_caveat="it divides 3 patients", views=True)
    report("all", "--latex")
    spec('[[figure]]\nname = "f"\nkind = "reliability"')
    files = [path for path in (runs.root / "report").glob("*.tex") if path.name != "report.tex"]
    assert len(files) > 30
    assert [path.name for path in files if "it divides 3 patients" not in path.read_text()] == []
    assert "it divides 3 patients" in runs.text("accuracy.csv")
    assert "it divides 3 patients" in bench("export", "--results", runs.root).err


@pytest.mark.parametrize(
    ("protocol", "base", "other"),
    [
        pytest.param(Protocol(), [80, 82], [60, 61], id="two seeds"),
        pytest.param(Protocol(), [80, 82, 84], [79, 81, 83], id="no variance"),
        pytest.param(STORED, [91, 91], [90, 90], id="one row on two seeds"),
    ],
)
def test_too_little_evidence_gives_no_verdict(runs, spec, protocol, base, other):
    runs.add("base", "own", base, protocol=protocol)
    runs.add("other", "own", other, protocol=protocol)
    spec(VERSUS)
    assert "own p" not in runs.table("t")[0]
    assert ("Significantly" in runs.text("t.md"), "not tested" in runs.text("t.md")) == (False, True)


@pytest.mark.parametrize(("lost", "is_significant"), [(1, False), (4, False), (10, True)])
def test_on_a_stored_split_the_test_rows_are_the_sample(runs, spec, lost, is_significant):
    runs.add("base", "own", [91] * 5, protocol=STORED)
    runs.add("other", "own", [91 - lost] * 5, protocol=STORED)
    spec(VERSUS)
    line = runs.table("t")[1]
    mcnemar = stats.binomtest(0, lost).pvalue
    assert float(line["own p"]) == pytest.approx(mcnemar, abs=0.01)
    assert ("Significantly worse" in line["notes"]) == is_significant


def test_rows_of_one_group_are_one_observation_on_a_stored_split(runs, spec):
    def in_tens(arrays):
        arrays["groups"] = np.arange(100) // 10

    runs.add("base", "own", [90] * 5, protocol=STORED, edit=in_tens)
    runs.add("other", "own", [80] * 5, protocol=STORED, edit=in_tens)
    spec(VERSUS)
    assert float(runs.table("t")[1]["own p"]) == pytest.approx(1)


def test_each_fold_is_a_split_of_the_corrected_test(runs, spec):
    gains = np.array([[3, 5, 2], [6, 1, 4]])  # [folds, seeds]
    for fold, line in enumerate(gains):
        runs.add("base", accuracy=[40] * 3, protocol=Protocol("kfold", 2), fold=fold)
        runs.add("other", accuracy=(40 + line).tolist(), protocol=Protocol("kfold", 2), fold=fold)
    spec(VERSUS.replace("base", "base[split=kfold,folds=2]"))
    t = gains.mean() / np.sqrt((1 / 6 + 1) * gains.var(ddof=1))
    assert float(runs.table("t")[1]["pie p"]) == pytest.approx(2 * stats.t.sf(t, 5), rel=1e-4)


def test_a_mean_over_two_views_of_the_same_samples_is_no_surer_than_one_of_them(runs, spec):
    for dataset in ("handwritten", "uci"):
        runs.add("base", dataset, [80] * 5)
        runs.add("other", dataset, [81, 83, 80, 82, 84])
    spec(VERSUS + "\nmean = true")
    line = runs.table("t")[1]
    assert line["Mean p"] == line["uci p"] != ""
