"""What may share a cell, and what a cell says when something is amiss."""

import re
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import CONDITIONS, values

from benchmark import Outcome
from benchmark._analysis import marks, numbers
from benchmark._analysis.chance import is_at_chance
from benchmark._analysis.loading import load
from benchmark._analysis.rows import Row
from benchmark._analysis.summary import closing_table
from benchmark._protocol.protocol import Protocol

ACCURACY = ("--metric", "accuracy", "--selection", "last")


def cell_of(runs, method="tmc", dataset="pie"):
    return load(runs.root).results.cell(Row(method), dataset)


def sentences(cell, condition="clean"):
    found = [
        *marks.cell_marks(Row("tmc"), cell, "last"),
        *marks.value_marks(cell, "last", "accuracy", condition),
    ]
    return " ".join(mark.sentence for mark in found)


def spoil(name, line, value=np.nan):
    def edit(arrays):
        arrays[f"last/{name}"][line, 3] = value

    return edit


@pytest.mark.parametrize(
    ("name", "value"), [("uncertainty", np.nan), ("confidence", np.nan), ("brier", np.inf)]
)
def test_one_non_finite_output_in_one_draw_gives_no_value_under_any_metric(runs, bench, export, name, value):
    runs.add(accuracy=[80], edit=spoil(name, CONDITIONS.index("strength-2") + 1, value))
    had = {(x["selection"], x["condition"]) for x in export()}
    assert had == {(rule, c) for rule in ("last", "oracle") for c in CONDITIONS} - {("last", "strength-2")}
    assert (
        "(last): the method's outputs under strength-2 are not finite"
        in bench("export", "--results", runs.root).err
    )
    gap = marks.why_empty(cell_of(runs), "last", "corruption_auroc", "strength-2")
    assert (gap.word, "not finite" in gap.sentence) == ("non-finite", True)


def test_a_cell_names_the_seeds_that_non_finite_outputs_took_from_it(runs):
    runs.add(accuracy=[80])
    runs.add(accuracy=[90], seeds=[7], edit=spoil("uncertainty", CONDITIONS.index("noise-10")))
    cell = cell_of(runs)
    assert cell.values("last", "accuracy", "noise-10") == {3407: 80}
    assert "not finite for seed 7, which the mean leaves out" in sentences(cell, "noise-10")
    assert sentences(cell) == ""


def test_a_non_finite_fold_takes_its_whole_seed(runs, export):
    kfold = Protocol(split="kfold", folds=2)
    runs.add(accuracy=[80], protocol=kfold, fold=0)
    runs.add(accuracy=[90], protocol=kfold, fold=1, edit=spoil("confidence", CONDITIONS.index("conflict")))
    assert (len(values(export(*ACCURACY))), values(export(*ACCURACY), "conflict")) == (1, {})


def test_a_run_that_always_names_the_largest_class_is_at_chance_level(runs, bench):
    def lopsided(arrays):
        arrays["labels"] = (np.arange(100) >= 90).astype(int)
        arrays["last/predicted"][:] = arrays["oracle/predicted"][:] = 0

    runs.add(accuracy=[80])
    runs.add(accuracy=[80], seeds=[7], edit=lopsided)
    runs.add("fine", accuracy=[45])
    assert cell_of(runs).values("last", "accuracy")[7] == 90
    assert bench("export", "--results", runs.root).err.splitlines() == [
        "warning: tmc on pie: at chance level for seed 7: on clean rows it does no better than guessing"
    ]


@pytest.mark.parametrize("sizes", [[20, 20, 20], [180, 20], [4] * 100])
def test_guessing_is_nearly_always_flagged_and_a_fair_classifier_never(sizes):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)

    def flagged(knowing, shares):
        guesses = rng.choice(len(sizes), (300, len(labels)), p=shares)
        predictions = np.where(rng.random(guesses.shape) < knowing, labels, guesses)
        return np.mean([is_at_chance(Outcome(labels, each, np.ones(len(labels)))) for each in predictions])

    for shares in (None, np.divide(sizes, sum(sizes))):
        assert flagged(0, shares) > 0.93
        assert flagged(0.8, shares) == 0


def test_missing_only_the_rare_classes_is_not_chance():
    labels = np.repeat(range(4), [22, 13, 3, 3])
    predicted = np.where(np.arange(41) < 30, labels, 0)
    assert not is_at_chance(Outcome(labels, predicted, np.ones(41)))


def test_a_run_that_names_one_class_but_orders_the_rows_well_is_not_at_chance():
    labels, rng = (np.arange(200) >= 180).astype(int), np.random.default_rng(0)

    def flagged(separation):
        rare = 0.4 / (1 + np.exp(-rng.normal(separation * labels)))  # Always below a half.
        chances = np.column_stack([1 - rare, rare])
        return is_at_chance(Outcome(labels, chances.argmax(1), chances.max(1), probabilities=chances))

    assert not any(flagged(1.5) for _ in range(50))  # An AUROC of 85.
    assert np.mean([flagged(0) for _ in range(200)]) > 0.93


def test_a_default_that_varied_between_runs_makes_two_rows(runs, export):
    runs.add("mine", accuracy=[96], seeds=[7], defaults={"gain": 10.0})
    runs.add("mine", accuracy=[63], seeds=[101], defaults={"gain": 0.0})
    assert values(export(*ACCURACY)) == {("mine[gain=10]", 7): 96, ("mine[gain=0]", 101): 63}
    results = load(runs.root).results
    assert [[*results.cell(row, "pie").seeds] for row in results.rows] in ([[7], [101]], [[101], [7]])


def test_a_setting_that_was_added_later_splits_no_cell(runs):
    runs.add(accuracy=[70])
    runs.add(accuracy=[90], seeds=[7], defaults={"kl_weight": 1.0})
    assert cell_of(runs).values("last", "accuracy") == {3407: 70, 7: 90}


def test_a_cell_is_unconfirmed_once_another_of_its_method_has_been_trained_anew(runs):
    (first,) = runs.add(dataset="uci", accuracy=[50])
    runs.add(accuracy=[80], revision=first.created + "1")
    assert sentences(cell_of(runs)) == ""
    assert "before the method gave other results" in sentences(cell_of(runs, dataset="uci"))


def test_two_versions_of_a_condition_are_neither_averaged_nor_ranked_together(runs):
    first, second = runs.add()
    (other,) = runs.add("rcml", accuracy=[80])
    for record in (first, second, other):
        runs.evaluate(record, "blur-1", 40, code="old")
    runs.evaluate(other, "blur-2", 30, code="old")
    runs.evaluate(second, "blur-1", 60, code="new")
    cell, stale = cell_of(runs), cell_of(runs, "rcml")
    assert cell.values("last", "accuracy", "blur-1") == {7: 60}
    assert "older version of blur-1 for seed 3407" in sentences(cell, "blur-1")
    assert [cell.is_current("blur-1"), stale.is_current()] == [True, True]
    assert [stale.is_current("blur-1"), stale.is_current("blur-2")] == [False, False]
    assert "not ranked" in sentences(stale, "blur-1")


def test_an_evaluation_replaces_the_runs_own_condition_even_if_it_failed(runs, export):
    (record,) = runs.add(accuracy=[80])
    runs.evaluate(record, "noise-1", 44, code="2")
    runs.evaluate(record, "conflict", None, code="2")
    lines = export(*ACCURACY)
    assert (values(lines, "noise-1"), values(lines, "conflict")) == ({("tmc", 3407): 44}, {})
    gaps = [
        marks.why_empty(cell_of(runs), "last", "accuracy", name)
        for name in ("conflict", "blur-1", "noisy-view-5")
    ]
    assert [gap.word for gap in gaps] == ["error", "not evaluated", "–"]


@given(st.permutations([100 * right / 400 for right in (3, 171, 172, 173, 340)]))
def test_a_mean_does_not_depend_on_the_order_of_its_seeds(scores):
    assert numbers.mean([0.7 * score for score in scores]) == statistics.fmean(
        sorted(0.7 * s for s in scores)
    )


def test_a_mean_on_a_rounding_edge_prints_alike_everywhere(runs, report):
    asked = runs.add(accuracy=[57] * 7 + [58], seeds=range(8))  # 57.125, give or take the last bit.
    shown = re.findall(r"57\.1\d\b", closing_table(runs.root, asked, False) + "\n" + report("accuracy").out)
    shown += re.findall(r"57\.1\d\b", runs.text("report.md"))
    assert (len(shown), len(set(shown))) == (3, 1)


def test_equal_means_print_alike_although_one_was_rounded_for_shipping():
    scores = [100 * right / 480 for right in (436, 437, 437, 438, 439)]  # Their mean is 91.125.
    for shift in (-4e-7, 4e-7):
        assert numbers.printed(numbers.mean(scores) + shift) == "91.12"


def test_zero_has_no_sign():
    assert (numbers.printed(-0.001), numbers.printed(0.5, 1, signed=True)) == ("0.00", "+0.5")
