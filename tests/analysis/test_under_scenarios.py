"""Runs under a scenario are datasets of their own, with a few more metrics."""

import json

import numpy as np
import pytest
from made_up import CONDITIONS

from benchmark import load_results
from benchmark._analysis import marks
from benchmark._analysis.loading import load
from benchmark._analysis.rows import Row


def open_set(arrays):
    """The last 20 rows are of unknown classes, and more uncertain than all but 8 of the others."""
    arrays["unknown"] = np.arange(100) >= 80
    for rule in ("last", "oracle"):
        arrays[f"{rule}/confidence"][:] = 0.5
        if f"{rule}/uncertainty" in arrays:
            arrays[f"{rule}/uncertainty"][:] = np.repeat([0.875, 0.25, 0.5], [8, 72, 20])


def half_absent(arrays):
    arrays["present"] = np.ones((len(CONDITIONS), 100, 2), bool)
    arrays["present"][:, 50:, 0] = False


def clean_values(lines):
    chosen = [x for x in lines if (x["selection"], x["condition"]) == ("last", "clean")]
    return {x["metric"]: float(x["value"]) for x in chosen}


def test_scenarios_never_mix_and_filters_choose_among_them(runs, export, bench):
    for accuracy, scenario in ((90, ""), (70, "label-noise-0.2"), (50, "label-noise-0.4")):
        runs.add(dataset="uci", accuracy=[accuracy], scenario=scenario)
    runs.add(dataset="pie", accuracy=[60], scenario="label-noise-0.4")

    def found(*arguments):
        lines = export("--metric", "accuracy", "--selection", "last", *arguments)
        return {x["dataset"]: round(float(x["value"])) for x in lines}

    assert found("--datasets", "uci") == {"uci": 90, "uci[label-noise-0.2]": 70, "uci[label-noise-0.4]": 50}
    assert found("--datasets", "UCI[label-noise-0.40]") == {"uci[label-noise-0.4]": 50}
    assert found("--datasets", "uci[clean],pie") == {"uci": 90, "pie[label-noise-0.4]": 60}
    assert found("--scenarios", "clean") == {"uci": 90}
    assert len(found("--scenarios", "label-noise")) == 3
    assert {x["dataset"] for x in export("--predictions", "--datasets", "pie")} == {"pie[label-noise-0.4]"}
    refused = bench("export", "--results", runs.root, "--datasets", "uci[label-nose-0.4]")
    assert (refused.code, "did you mean 'label-noise-0.4'" in refused.err) == (2, True)


def test_ordinary_metrics_see_only_the_known_rows(runs, export):
    runs.add(accuracy=[60], scenario="open-set-0.3", edit=open_set)
    found = clean_values(export())
    assert found["accuracy"] == 75
    assert found["mean_uncertainty"] == pytest.approx((8 * 0.875 + 72 * 0.25) / 80)
    assert (found["unknown_auroc"], found["unknown_fpr95"]) == pytest.approx((90, 10))


def test_a_method_without_an_uncertainty_is_labelled_as_scored_by_its_confidence(runs):
    runs.add(accuracy=[60], scenario="open-set-0.3", edit=open_set, uncertainty=None)
    cell = load(runs.root).results.cell(Row("tmc"), "pie", "open-set-0.3")
    assert cell.values("last", "unknown_auroc") == {3407: 50}
    assert [mark.word for mark in marks.value_marks(cell, "last", "unknown_auroc", "clean")] == [
        "1 − confidence"
    ]


def test_accuracy_by_views_and_the_marks_of_a_scenario(runs, export):
    switched = {"defaults": {"calibrate": True}, "scenario_defaults": {"calibrate": True}}
    runs.add(accuracy=[60], scenario="missing-0.3", edit=half_absent, mean_fill=True, **switched)
    found = clean_values(export())
    assert (found["accuracy_views_1"], found["accuracy_views_2"]) == (20, 100)
    assert clean_values(export("--metric", "accuracy-views-1")) == {"accuracy_views_1": 20}
    cell = load(runs.root).results.cell(Row("tmc"), "pie[missing-0.3]")
    sentences = " ".join(mark.sentence for mark in marks.cell_marks(Row("tmc"), cell, "last"))
    assert ("mean fill" in sentences, "calibrate=true" in sentences) == (True, True)


def test_a_clean_run_gains_no_metric_from_the_missing_view_condition(runs, export):
    def as_stored(arrays):
        half_absent(arrays)
        arrays["present"][0] = True
        arrays["class_sizes"] = np.array([200, 100, 50, 0])

    runs.add("old", accuracy=[60])
    runs.add("new", accuracy=[60], edit=as_stored)
    old, new = ([[*x.values()][1:] for x in export("--methods", name)] for name in ("old", "new"))
    assert old == new


def test_two_versions_of_a_scenario_are_neither_averaged_nor_ranked_together(runs):
    runs.add(accuracy=[50, 50], scenario="drop-0.5", scenario_code="old")
    runs.add("rcml", accuracy=[99], scenario="drop-0.5", scenario_code="old")
    runs.add(accuracy=[70], scenario="drop-0.5", scenario_code="new")
    cell, stale = (load(runs.root).results.cell(Row(name), "pie", "drop-0.5") for name in ("tmc", "rcml"))
    assert cell.values("last", "accuracy") == {3407: 70}
    assert (cell.is_current(), stale.is_current()) == (True, False)


def test_they_are_shipped_in_files_of_their_own_with_what_was_amiss(shipped_from, bench, runs):
    def spoil(arrays):
        arrays["last/confidence"][1] = np.nan

    def fill(source):
        source.add(accuracy=[25], edit=spoil, location="/home/someone/pie.mat")
        (record,) = source.add(accuracy=[90], seeds=[7])
        source.evaluate(record, "mismatch-0.5", 66)
        source.add(accuracy=[60], scenario="open-set-0.3", edit=open_set)
        source.add(accuracy=[60], scenario="missing-0.3", edit=half_absent, mean_fill=True)

    source, folder = shipped_from(fill)
    before, after = load_results(source.root), load_results("nowhere", reference=True)
    assert before.drop(columns="value").equals(after.drop(columns="value"))
    assert after.value.to_numpy() == pytest.approx(before.value.to_numpy(), abs=6e-4)
    warnings = bench("export", "--reference").err
    assert warnings == bench("export", "--results", source.root).err
    assert all(words in warnings for words in ("chance", "not finite", "not evaluated"))
    clean = (folder / "tmc" / "pie.jsonl").read_text()
    assert not any(word in clean for word in ("scenario", "unknown", "views_1", "mean_fill", "/home"))
    assert len(json.loads(clean.splitlines()[0])["metrics"]) == 13

    runs.add("mine", scenario="missing-0.3", scenario_code="other")
    assert "pie[missing-0.3] are left out" in bench("export", "--reference", "--results", runs.root).err


def test_an_open_set_without_a_known_test_row_has_no_value(runs, export):
    runs.add(scenario="open-set-0.9", edit=lambda arrays: arrays.update(unknown=np.ones(100, bool)))
    assert {line["metric"] for line in export()} == {"parameters"}
