"""What commit 24b9074 stored and accepted keeps working. Never regenerate `format1/`."""

import io
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

COMMANDS = runpy.run_path(str(Path(__file__).with_name("commands.py")))
FIXTURES = Path(__file__).with_name("format1")
GOLDEN = json.loads((FIXTURES / "golden.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "format1"))


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_a_results_folder_opens_whole(bench):
    for flags, file in (((), "export.csv"), (("--predictions",), "samples.csv")):
        outcome = bench("export", "--results", "stored", *flags)
        assert "damaged" not in outcome.err
        pd.testing.assert_frame_equal(table(outcome.out), pd.read_csv(file), rtol=1e-9)
    status = bench("status", "--results", "stored").out
    assert "12 finished, 0 running, 0 queued, 0 interrupted, 1 failed" in status
    assert "too long for a fixture" in status


def test_its_runs_are_reused_and_stay_as_they_were(bench):
    files = {path: path.read_bytes() for path in Path("stored/runs").rglob("*.*")}
    for command in [*COMMANDS["RUNS"], COMMANDS["HELD_OUT"]]:
        assert bench(*command.split(), "--results", "stored").out.startswith("0 runs finished")
    assert files == {path: path.read_bytes() for path in Path("stored/runs").rglob("*.*")}
    assert "older" not in bench("export", "--results", "stored").err


def test_runs_of_the_first_tmur_plus_keep_their_values_under_its_version_and_are_reused(bench):
    first, second = "tmur-plus[epochs=3,folds=2,version=1,width=4]", "tmur-plus[epochs=3,folds=2,width=4]"
    expected = pd.read_csv("plus.csv").assign(method=first)
    pd.testing.assert_frame_equal(table(bench("export", "--results", "plus").out), expected, rtol=1e-9)
    command = [*COMMANDS["FIRST_PLUS"].split(), "--results", "plus"]
    assert bench(*command, "--set", "version=1").out.startswith("0 runs finished")
    assert bench(*command).out.startswith("1 run")
    assert bench(*command, "--set", "version=1", "--seeds", "101").out.startswith("1 run")
    found = table(bench("export", "--results", "plus").out)
    assert found.groupby("method").seed.agg(set).to_dict() == {first: {7, 101}, second: {7}}
    kept = found.query("method == @first and seed == 7").reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, expected, rtol=1e-9)


def test_a_new_seed_of_a_plugin_joins_the_cell_of_its_stored_one(bench):
    command = f"run --methods staged,derived --seeds 101 {COMMANDS['GRID']} --results stored"
    assert bench(*command.split()).code == 0
    found = table(bench("export", "--results", "stored", "--metric", "accuracy").out)
    for row in ("staged[epochs=3]", "derived[epochs=3]"):
        assert set(found.seed[found.method == row]) == {7, 101}


def test_the_same_commands_give_the_same_values_under_every_condition(bench):
    for command in COMMANDS["RUNS"]:
        assert bench(*command.split(), "--results", "again").code == 0
    keys = ["method", "dataset", "seed", "selection", "condition", "metric"]
    then = pd.read_csv("export.csv").query("not method.str.contains('calibrated')").set_index(keys).value
    now = table(bench("export", "--results", "again").out).set_index(keys).value
    pd.testing.assert_series_equal(now.sort_index(), then.sort_index(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("method", COMMANDS["MODELS"])
def test_a_saved_model_predicts_the_same(bench, method):
    outcome = bench("predict", f"models/{method}.safetensors", "plants", *COMMANDS["PLUGINS"].split())
    assert "has changed" not in outcome.err
    pd.testing.assert_frame_equal(table(outcome.out), pd.read_csv(f"models/{method}.csv"), atol=1e-5)


def test_a_script_that_uses_the_python_api():
    done = subprocess.run([sys.executable, "script.py", "new"], capture_output=True, text=True, check=True)
    now, then = json.loads(done.stdout), json.loads(Path("script.json").read_text())
    assert now["rows"] == then["rows"]
    np.testing.assert_allclose(now["values"], then["values"], atol=1e-4)


@pytest.mark.oldest
def test_each_built_in_method_trains_as_its_version_1_did(bench):
    """If this fails, either the change is a mistake, or the method's `version` must go up."""
    command = f"{COMMANDS['GOLDEN']} --methods {','.join(GOLDEN)} --set tmur-plus.version=1 --results golden"
    assert bench(*command.split()).code == 0
    found = COMMANDS["golden_values"]("golden")
    assert [name for name in GOLDEN if not np.allclose(found[name], GOLDEN[name], rtol=0, atol=1e-5)] == []
