"""Promises on the command line, in saved models and in reports."""

import csv
import io
import itertools
import logging

import numpy as np
import pandas as pd
import pytest
from browsing import choose, chromium, opened, table
from made_up import CLASSES, CONDITIONS, ROWS, Runs, ship
from support import follow

import benchmark
from benchmark._protocol.promise import Promise
from benchmark._protocol.protocol import Protocol


def lines_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_from_a_table_with_gaps_to_sets(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    names, _ = follow("guarantees.md", bench)
    written, truth = pd.read_csv("predictions.csv"), names["table"]["label"][500:].to_numpy()
    sets = written[["in_set_benign", "in_set_malignant"]].to_numpy(bool)
    assert sets[np.arange(69), (truth == "malignant").astype(int)].mean() > 0.8 and sets.mean() < 0.6
    assert written["set"].fillna("").tolist() == [
        " | ".join(itertools.compress(["benign", "malignant"], flags)) for flags in sets
    ]
    saved, new = benchmark.MultiViewClassifier.load("model.safetensors"), pd.read_csv("new.csv")
    assert (saved.coverage, saved.risk) == (0.9, 0.1)
    assert np.array_equal(saved.predict_set(new), sets)
    assert np.array_equal(saved.accept(new), written.accepted) and written.accepted.any()

    # A run's stored sets, its metrics, its export and its kept model all agree.
    (run,) = benchmark.load_runs(seeds=[7])
    assert run.method == "logreg[coverage=0.9,risk=0.1]"
    values = benchmark.load_results().query("seed == 7 and selection == 'last'")
    values = values.set_index(["condition", "metric"]).value
    for condition in ("clean", "missing-view"):
        outcome, views = run.outcome(condition), benchmark.load_dataset("patients.csv", impute=True).views
        rows = [view[outcome.rows] for view in views]
        sets, answered = (
            run.model().predict_set(rows, outcome.present),
            run.model().accept(rows, outcome.present),
        )
        assert np.array_equal(sets, outcome.sets) and np.array_equal(answered, outcome.accepted)
        covered = pd.Series([sets[i, label] for i, label in enumerate(outcome.labels)])
        expected = {
            "coverage": 100 * covered.mean(),
            "worst_class_coverage": 100 * covered.groupby(outcome.labels).mean().min(),
            "set_size": sets.sum() / len(sets),
            "accepted": 100 * answered.mean(),
            "accepted_error": 100 * np.mean((outcome.predicted != outcome.labels)[answered]),
        }
        assert {name: values[condition, name] for name in expected} == pytest.approx(expected)
    assert values["noise-1", "coverage"] < 80
    exported = lines_of(bench("export", "--predictions", "--seeds", 7).out)
    covered = [line["label"] in line["set"].split(" | ") for line in exported]
    assert 100 * np.mean(covered) == pytest.approx(values["clean", "coverage"])


def test_a_saved_model_says_that_it_holds_rows_and_what_it_cannot_promise(tmp_path, bench):
    model = tmp_path / "m.safetensors"
    fitted = bench(
        "fit", "--method", "tmc", "--dataset", "wdbc", "--epochs", 2, "--risk", 0.01, "--out", model
    )
    assert "holds 114 reserved rows with their labels: share it only" in fitted.err
    used = bench("predict", model, "wdbc")
    assert all("takes 230 reserved rows, not 114" in each.err for each in (fitted, used))
    assert {line["accepted"] for line in lines_of(used.out)} == {"0"}


def test_tuning_and_added_conditions_keep_the_promise(tmp_path, bench):
    common = "--methods", "tmc", "--datasets", "wdbc", "--seeds", 7, "--epochs", 2, "--results", tmp_path
    assert bench("tune", *common, "--trials", 1).code == 0
    refused = bench("run", *common, "--tuned", "--coverage", 0.9)
    assert refused.code == 2 and "run bench tune first with --coverage or --risk" in refused.err
    tuned = bench("tune", *common, "--trials", 1, "--coverage", 0.9, "--risk", 0.01, "--calibrate")
    assert "Coverage (%)" in tuned.out and "takes 230 reserved rows, not 91" in tuned.out
    again = bench("run", *common, "--tuned", "--coverage", 0.8, "--conditions", "missing-view-0.5")
    assert again.code == 0
    found = benchmark.load_results(tmp_path, metrics=["coverage"]).query("condition == 'missing-view-0.5'")
    assert set(found.method) == {"tmc[epochs=2,tuned,trials=1,coverage=0.8]"}


def test_scenarios_folds_and_rules(tmp_path, bench):
    options = "--split", "kfold", "--folds", 2, "--validation", 0.1, "--coverage", 0.8, "--results", tmp_path
    trained = "--methods", "tmc", "--datasets", "digits", "--seeds", 7, "--epochs", 8
    done = bench("run", *trained, *options, "--scenarios", "missing-0.3,open-set-0.3")
    assert done.code == 0 and "No promise holds" in done.out
    found = benchmark.load_results(tmp_path, metrics=["coverage"]).query("selection != 'oracle'")
    kept = found[found.condition.isin(["clean", "missing-view"])].value
    assert len(kept) == 8 and kept.between(74, 88).all()
    for run in benchmark.load_runs(tmp_path, scenarios="open-set-0.3"):
        assert not run.outcome().sets[:, np.unique(run.outcome().unknown.labels)].any()


def promising(runs, method, size, dataset="pie", **promise):
    """Five runs whose sets have `size` classes, and hold the label in 90 of the 100 rows."""

    def edit(arrays):
        first = arrays["labels"] + (np.arange(ROWS) < 10)
        sets = (np.arange(CLASSES) - first[:, None]) % CLASSES < size
        arrays |= {f"{rule}/sets": np.tile(sets, (len(CONDITIONS), 1, 1)) for rule in ("last", "oracle")}

    runs.add(method, dataset, [70] * 5, protocol=Protocol(promise=Promise(**promise)), edit=edit)


def test_only_equal_promises_compete_and_shipped_ones_keep_to_their_own_tables(tmp_path, monkeypatch, bench):
    runs, source = Runs(tmp_path / "results"), Runs(tmp_path / "source")
    promising(runs, "mine", 3, coverage=0.9)
    promising(runs, "lax", 1, coverage=0.5)
    promising(source, "tmc", 2, coverage=0.9)
    source.add("tmc", "pie", [80] * 5)
    ship(source, tmp_path / "reports", monkeypatch)
    shown = bench("report", "accuracy", "--reference", "--results", runs.root, "--metric", "set_size").out
    assert "2.00 ± 0.00*" in shown and "1.00 ± 0.00*" not in shown and "another promise" in shown
    assert "TMC [coverage" not in runs.text("accuracy.md") and "MINE [coverage=0.9]" in runs.text(
        "accuracy.md"
    )

    noisy = {
        "conditions": "noise-1",
        "metric": "set_size",
        "rows": ["mine[coverage=0.9]", "tmc[coverage=0.9]"],
    }
    assert "**" not in benchmark.make_table(noisy, results=runs.root, reference=True).markdown
    assert (
        "**2.00"
        in benchmark.make_table(
            noisy | {"conditions": "missing-view"}, results=runs.root, reference=True
        ).markdown
    )

    oracle = noisy | {"conditions": "clean", "selection": "oracle"}
    assert "No promise holds" in benchmark.make_table(oracle, results=runs.root, reference=True).markdown

    spec = {"rows": ["mine[coverage=0.9]", "tmc[coverage=0.8,per-class,risk=0.1]"], "metric": "coverage"}
    made = benchmark.make_table(spec, results=runs.root)
    assert "90.00" in made.markdown and "--coverage 0.8 --per-class --risk 0.1" in made.markdown

    with chromium() as browser, opened(browser, runs.root / "report" / "index.html") as page:
        assert set(table(page)) == {"tmc", "mine[coverage=0.9]", "lax[coverage=0.5]"}
        choose(page, metric="Set size")
        ranks = {name: cells[2] for name, cells in table(page).items()}
        assert ranks == {"tmc[coverage=0.9]": "1.00", "mine[coverage=0.9]": "2.00", "lax[coverage=0.5]": "–"}


@pytest.mark.parametrize(
    ("scenario", "rule", "holds"),
    [("missing-0.3", "last", True), ("label-noise-0.4", "last", False), ("clean", "oracle", False)],
)
def test_a_kept_model_states_no_promise_that_its_run_voids(tmp_path, bench, caplog, scenario, rule, holds):
    trained = "--methods", "tmc", "--datasets", "wdbc", "--seeds", 7, "--epochs", 2, "--coverage", 0.9
    assert bench("run", *trained, "--scenarios", scenario, "--results", tmp_path).code == 0
    (model,) = tmp_path.glob("models/**/*.safetensors")
    said = bench("predict", model, "wdbc", "--selection", rule).err
    assert ("Promised for" in said, "nothing is promised" in said) == (holds, not holds)
    logging.getLogger("benchmark").addHandler(caplog.handler)
    caplog.clear()
    benchmark.MultiViewClassifier.load(model, selection=rule).predict_set(
        benchmark.load_dataset("wdbc").views
    )
    assert ("nothing is promised" in caplog.text) != holds
