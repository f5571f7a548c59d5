"""Kept models: a new condition is scored without training."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from runner_support import QUICK, stored

from benchmark import MultiViewClassifier, load_results
from benchmark._data import DataOptions, load

PLUGIN = """
from dataclasses import replace
import benchmark as bench
from benchmark.methods.tmc import TMC

@bench.register("mine", citation="A, B")
class Mine(TMC):
    def prepare(self, rows):
        with open(__file__ + ".log", "a") as log:
            log.write(".")
"""
CONDITION = """
import numpy as np

@bench.condition("shift")
def shift(test, train, level, rng):
    return replace(test, views=[np.add(view, level) for view in test.views])
"""


WITH_A_MODEL_FOR_EACH_RULE = pytest.mark.parametrize("run", [4], indirect=True)  # Epochs.


@pytest.fixture
def run(tmp_path, monkeypatch, bench, request):
    """Runs the plugin's method, and counts the seeds that each command trains."""
    monkeypatch.chdir(tmp_path)
    log = tmp_path / "mine.py.log"

    def command(*more, code=PLUGIN + CONDITION):
        (tmp_path / "mine.py").write_text(code)
        log.write_text("")
        grid = ("--methods", "mine", *QUICK, "--epochs", getattr(request, "param", 1), "--set", "lr=0.5")
        flags = ("--validation", 0.2, "--calibrate", "--jobs", 1, "--trust")
        outcome = bench("run", "--plugin", "mine.py", *grid, *flags, *more)
        return outcome, len(log.read_text())

    return command


def values(condition, results="results"):
    table = load_results(results).query("condition == @condition and metric == 'log_loss'")
    return table.set_index(["seed", "selection"]).value


@WITH_A_MODEL_FOR_EACH_RULE
def test_a_new_or_edited_condition_trains_nothing_and_deleting_models_loses_nothing(run, bench):
    assert run(code=PLUGIN)[1] == 2
    outcome, trained = run(
        "--conditions", "shift-0,Shift-.50,noise-1", code=PLUGIN.replace(", B", " B") + CONDITION
    )
    assert (outcome.out.splitlines()[0], trained) == ("0 runs finished, 2 reused, 0 failed", 0)
    assert len(values("shift-0")) == 2 * 3
    pd.testing.assert_series_equal(values("shift-0"), values("clean"))
    assert run("--conditions", "shift-0.5", "--results", "at-once")[1] == 2
    pd.testing.assert_series_equal(values("shift-0.5"), values("shift-0.5", "at-once"))

    before = values("shift-0.5")
    assert run("--conditions", "shift-0.5", code=PLUGIN + CONDITION.replace("add", "subtract"))[1] == 0
    assert (values("shift-0.5") != before).all()

    assert "in 2 kept models" in bench("status").out
    exported = bench("export").out
    shutil.rmtree("results/models")
    assert bench("export").out == exported
    assert run("--conditions", "shift-0")[1] == 0
    outcome, trained = run("--conditions", "shift-0.5")
    assert (trained, "2 runs kept no model" in outcome.err.partition("jobs")[0]) == (1 + 2, True)
    pd.testing.assert_series_equal(values("shift-0.5"), before)


def test_only_the_damaged_piece_is_redone(run, tmp_path, bench):
    def flip(pattern):
        path = min(tmp_path.glob(f"results/{pattern}"))
        damaged = bytearray(path.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        path.write_bytes(damaged)

    run("--conditions", "shift-1")
    exported = bench("export").out
    flip("evaluations/*/*/*/*.npz")
    assert run("--conditions", "shift-1")[1] == 0
    flip("runs/*/*/*.npz")
    assert "1 finished, 0 running, 0 queued, 0 interrupted, 1 failed" in bench("status").out
    assert run("--conditions", "shift-1")[1] == 1
    assert bench("export").out == exported
    flip("models/*/*/*.safetensors")
    outcome, trained = run("--conditions", "shift-2")
    assert (outcome.code, trained, "kept model of seed 3407 is damaged" in outcome.err) == (0, 1, True)


def test_force_repeats_runs_and_debug_stores_none(run, tmp_path):
    outcome, trained = run("--debug")
    assert (outcome.code, trained, (tmp_path / "results").exists()) == (0, 2, False)
    outcome, trained = run("--debug", code=PLUGIN + "        print('here')\n        1 / 0\n")
    assert (outcome.code, trained, outcome.out.splitlines()[0]) == (1, 1, "here")
    assert "ZeroDivisionError: division by zero (mine.py, line 12)" in outcome.err
    run()
    outcome, trained = run("--force")
    assert (outcome.out.splitlines()[0], trained) == ("2 runs finished, 0 reused, 0 failed", 2)


def test_a_faulty_condition_is_named_and_costs_no_training(run):
    outcome, trained = run(
        "--conditions", "shift-1", code=PLUGIN + CONDITION.replace("level) for", "np.nan) for")
    )
    assert (outcome.code, trained, outcome.err.count("\n")) == (2, 0, 1)
    assert "the condition shift-1 returned NaN" in outcome.err

    # This one passes on the first seed, which is the one that is tried beforehand.
    late = CONDITION.replace("    return", "    assert test.labels[0] == 1\n    return")
    outcome, trained = run("--conditions", "shift-1", "--seeds", "3407,7,601,101", code=PLUGIN + late)
    assert (outcome.code, trained, len(stored("results"))) == (1, 4, 4)
    assert "the condition shift-1 raised AssertionError" in outcome.err
    outcome, trained = run("--conditions", "shift-1", "--seeds", "3407,7,601,101")
    assert (outcome.code, trained, len(values("shift-1"))) == (0, 0, 4 * 3)


@WITH_A_MODEL_FOR_EACH_RULE
def test_a_kept_model_predicts_what_its_run_stored(run, tmp_path, bench):
    run()
    views = load("wdbc", DataOptions()).views
    for (_, seed, _), (_, arrays) in stored("results").items():
        (path,) = tmp_path.glob(f"results/models/mine/wdbc/{seed}-*")
        for rule in ("last", "oracle", "validation"):
            table = pd.read_csv(
                io.StringIO(bench("predict", path, "wdbc", "--plugin", "mine.py", "--selection", rule).out)
            )
            model = MultiViewClassifier.load(path, plugins=["mine.py"], selection=rule)
            for found in (table.filter(like="p_").to_numpy(), model.predict_proba(views)):
                np.testing.assert_allclose(
                    found[arrays["test_rows"]], arrays[f"{rule}/probabilities"], atol=1e-5
                )


@pytest.mark.parametrize("kind", ["condition", "scenario"])
def test_a_plugin_with_a_generator_of_its_own_is_refused(run, kind):
    body = "replace(rows, views=[view + OWN.random() for view in rows.views])" + ", other" * (
        kind == "scenario"
    )
    code = f"import numpy as np\nOWN = np.random.default_rng(0)\n@bench.{kind}('own')\n"
    code += f"def own(rows, other, level, rng):\n    return {body}\n"
    outcome, trained = run(f"--{kind}s", "own-1", code=PLUGIN + code)
    assert (outcome.code, trained) == (2, 0)
    assert f"the {kind} own-1 gives other rows when called again" in outcome.err


def test_a_condition_that_changes_nothing_equals_clean_rows_that_lack_views(run):
    assert run("--scenarios", "missing-0.5", "--conditions", "shift-0")[0].code == 0
    assert len(values("shift-0")) == 2 * 3
    pd.testing.assert_series_equal(values("shift-0"), values("clean"))


def test_a_name_under_the_wrong_flag_is_sent_to_the_right_one(run):
    assert "give it with --scenarios" in run("--conditions", "label-noise-0.2")[0].err
    assert "give it with --conditions" in run("--scenarios", "noise-0.2")[0].err
