"""What each release stored opens whole. Never regenerate `format1/` (24b9074) or `format2/` (a3034f3)."""

import io
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
FIRST, SECOND = (runpy.run_path(str(HERE / name / "commands.py")) for name in ("format1", "format2"))
KEYS = ["method", "dataset", "seed", "selection", "condition", "metric"]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    return lambda number: monkeypatch.chdir(shutil.copytree(HERE / f"format{number}", tmp_path / "copy"))


def table(text):
    return pd.read_csv(io.StringIO(text))


def renamed(frame, number):
    """TMUR+'s first version has a name of its own, and a file's stored split is its plain one."""
    drawn = frame.method.mask(
        (frame.dataset == "parted") & (frame.method == "logreg"), "logreg[split=random]"
    )
    frame = frame.assign(method=drawn.replace("logreg[split=given]", "logreg"))
    first = frame.method.str.startswith("tmur-plus[") & (
        frame.method.str.contains("version=1") | (number == 1)
    )
    names = frame.method.str.replace("tmur-plus", "tmur-plus-1").str.replace("version=1,", "")
    return frame.assign(method=names.where(first, frame.method))


def in_order(frame):
    return frame.sort_values(list(frame.columns)).reset_index(drop=True)


@pytest.mark.parametrize(
    ("number", "folder", "file", "flags"),
    [
        (1, "stored", "export.csv", ()),
        (1, "stored", "samples.csv", ("--predictions",)),
        (1, "plus", "plus.csv", ()),
        (2, "stored", "samples.csv", ("--predictions",)),
        *((2, folder, f"{folder}.csv", ()) for folder in ("stored", "plus", "joined", "reread")),
    ],
)
def test_a_results_folder_opens_whole(bench, enter, number, folder, file, flags):
    enter(number)
    outcome = bench("export", "--results", folder, *flags)
    assert "damaged" not in outcome.err
    found, expected = table(outcome.out), renamed(pd.read_csv(file), number)
    pd.testing.assert_frame_equal(in_order(found), in_order(expected), rtol=1e-9)


@pytest.mark.parametrize(("number", "finished"), [(1, 12), (2, 22)])
def test_its_status_is_as_it_was(bench, enter, number, finished):
    enter(number)
    status = bench("status", "--results", "stored").out
    assert f"{finished} finished, 0 running, 0 queued, 0 interrupted, 1 failed" in status
    assert "too long for a fixture" in status


def reused(number):
    """Calibration has changed since, and a user's scenario was not known by its rows."""
    plus = f"{FIRST['FIRST_PLUS']} --methods tmur-plus-1 --results plus"
    if number == 1:
        return [
            f"{FIRST['RUNS'][0]} --methods tmc,tmur,logreg --results stored",
            f"{FIRST['RUNS'][1]} --results stored",
            plus,
        ]
    same = [each for each in SECOND["BUILT_IN"] if "--calibrate" not in each and "--split given" not in each]
    same += [SECOND["OWN"][0].replace("--conditions fade-0.5", ""), SECOND["OWN"][2]]
    return [*(f"{each} --results stored" for each in same), plus, f"{SECOND['SECOND_PLUS']} --results plus"]


@pytest.mark.parametrize("number", [1, 2])
def test_its_runs_are_reused_and_stay_as_they_were(bench, enter, number):
    enter(number)
    pattern = "*/runs/*/*/*" if number == 1 else "*/runs/*/*/*.npz"  # Format 2's JSON has the data's path.
    files = {path: path.read_bytes() for path in Path().glob(pattern)}
    for command in reused(number):
        assert bench(*command.split()).out.startswith("0 runs finished"), command
    assert files == {path: path.read_bytes() for path in Path().glob(pattern)}
    assert "older version of the method" not in bench("export", "--results", "stored").err


def test_a_new_seed_joins_a_plugins_runs_of_both_formats(bench, enter):
    enter(2)
    assert bench(*SECOND["JOINED"].split(), "--seeds", "7,101,503", "--results", "joined").out.startswith(
        "1 runs finished, 2 reused"
    )
    found = table(bench("export", "--results", "joined", "--metric", "accuracy").out)
    assert set(found.seed[found.method == "staged[epochs=3]"]) == {7, 101, 503}


def test_a_kept_model_scores_a_new_condition(bench, enter):
    enter(2)
    command = f"{FIRST['FIRST_PLUS']} --methods tmur-plus-1 --conditions noise-0.2 --results plus"
    outcome = bench(*command.split())
    assert (outcome.out.splitlines()[0], "trained again" in outcome.err) == (
        "0 runs finished, 1 reused, 0 failed",
        False,
    )
    assert "noise-0.2" in bench("export", "--results", "plus").out


def test_the_same_commands_give_the_same_values_under_every_condition(bench, enter):
    enter(1)
    for command in FIRST["RUNS"]:
        assert bench(*command.split(), "--results", "again").code == 0
    then = pd.read_csv("export.csv").query("not method.str.contains('calibrated')").set_index(KEYS).value
    now = table(bench("export", "--results", "again").out).query("metric != 'flops'").set_index(KEYS).value
    pd.testing.assert_series_equal(now.sort_index(), then.sort_index(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("number", "name"), [*((1, name) for name in FIRST["MODELS"]), *((2, name) for name in SECOND["MODELS"])]
)
def test_a_saved_model_predicts_the_same(bench, enter, number, name):
    enter(number)
    outcome = bench("predict", f"models/{name}.safetensors", "plants", *FIRST["PLUGINS"].split())
    assert "has changed" not in outcome.err
    pd.testing.assert_frame_equal(table(outcome.out), pd.read_csv(f"models/{name}.csv"), atol=1e-5)


def test_a_kept_model_predicts_the_same(bench, enter):
    enter(2)
    kept = json.loads(Path("kept.json").read_text())
    assert len(kept) > 10
    for path, expected in kept.items():
        found = table(bench("predict", path, "plants", *FIRST["PLUGINS"].split()).out)
        pd.testing.assert_frame_equal(found.head(5), table(expected), atol=1e-5)


@pytest.mark.oldest
@pytest.mark.parametrize("number", [1, 2])
def test_each_built_in_method_trains_as_it_did(bench, enter, number):
    """If this fails, either the change is a mistake, or the method's `version` must go up."""
    enter(number)
    golden, flags = json.loads(Path("golden.json").read_text()), []
    if number == 1:
        golden["tmur-plus-1"] = golden.pop("tmur-plus")
    else:
        flags = ["--set", "qmf.held_out_fraction=0"]
    assert (
        bench(*FIRST["GOLDEN"].split(), "--methods", ",".join(golden), *flags, "--results", "golden").code
        == 0
    )
    found = FIRST["golden_values"]("golden")
    assert [name for name in golden if not np.allclose(found[name], golden[name], rtol=0, atol=1e-5)] == []
