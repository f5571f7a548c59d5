import numpy as np
from runner_support import QUICK, stored

from benchmark import make_table
from benchmark._data import DataOptions
from benchmark._plugins.loading import select
from benchmark._protocol.protocol import Protocol
from benchmark._runner.cells import Cell, Source
from benchmark._runner.tuning import candidates


def test_tuning_chooses_on_each_seeds_own_training_rows_and_retrains(tmp_path, bench):
    command = ("tune", "--methods", "tmc,rcml", *QUICK, "--results", tmp_path, "--jobs", "1")
    assert bench(*command, "--trials", "3").out.startswith("16 runs finished, 0 reused, 0 failed\n")
    trials = stored(tmp_path, trials=True)
    assert len(stored(tmp_path)) == 4
    for (method, seed, _), (final, arrays) in stored(tmp_path).items():
        own = [run for key, run in trials.items() if key[:2] == (method, seed)]
        assert len(own) == final.protocol.trials == 3
        scores = {}
        for trial, held in own:
            assert not set(held["test_rows"]) & set(arrays["test_rows"])
            assert len(held["test_rows"]) == 91
            scores[str(trial.chosen)] = np.mean(held["last/probabilities"].argmax(1) == held["labels"])
        assert scores[str(final.chosen)] == max(scores.values()) > min(scores.values())
        assert final.chosen.items() <= final.config.items()
    assert bench(*command, "--trials", "3").out.startswith("0 runs finished, 16 reused, 0 failed\n")
    assert "4 runs to do, 12 already finished" in bench(*command, "--trials", "4", "--dry-run").out
    assert "tuned" in bench("report", "--results", tmp_path).out


def test_an_ablation_and_a_sweep_start_from_what_tuning_chose_for_each_seed(tmp_path, bench):
    grid = ("--methods", "tmc", "--datasets", "wdbc", "--seeds", "3407,7", "--results", tmp_path)
    assert "run bench tune first" in bench("run", *grid, "--tuned").err
    bench("tune", *grid, "--trials", 3, "--epochs", 2)
    tuned = {seed: record.config for (_, seed, _), (record, _) in stored(tmp_path).items()}
    assert {config["hidden"] for config in tuned.values()} != {0}  # So that the default is a change.
    assert bench("run", *grid, "--tuned").out.startswith("0 runs finished, 2 reused")
    assert bench("run", *grid, "--tuned", "--set", "kl_weight=0").out.startswith("2 runs finished")
    assert bench("run", *grid, "--tuned", "--sweep", "hidden=0,8").out.startswith("4 runs finished")
    assert len(stored(tmp_path, trials=True)) == 6
    changes = [{}, {"kl_weight": 0.0}, {"hidden": 0}, {"hidden": 8}]
    found = [(record.seed, record.config) for record, _ in stored(tmp_path).values()]
    assert len(found) == 8
    assert all((seed, config | change) in found for seed, config in tuned.items() for change in changes)
    names = {
        line.partition(",wdbc")[0].strip('"')
        for line in bench("export", "--results", tmp_path).out.splitlines()[1:]
    }
    assert names == {
        "tmc[epochs=2,tuned,trials=3]",
        *(f"tmc[epochs=2,{tag},tuned,trials=3,inherited]" for tag in ("kl_weight=0", "hidden=0", "hidden=8")),
    }
    row = "tmc[epochs=2,hidden=0,tuned,inherited]"
    assert "hidden=0" in make_table({"rows": [row], "datasets": ["wdbc"]}, results=tmp_path).markdown


def test_every_method_offers_eight_different_trials_starting_with_its_defaults():
    source = Source.read("wdbc", DataOptions(), Protocol())
    for entry in select(["all"])[0]:
        points = candidates(Cell(entry, source, {}, {}), 8)
        assert len({str(point) for point in points}) == 8, entry.name
        assert entry.config(None, points[0]) == entry.config()


def test_calibration_and_folds_are_separate_labelled_rows(tmp_path, bench):
    command = (
        "run",
        "--methods",
        "tmc",
        *QUICK,
        "--seeds",
        "7",
        "--epochs",
        "40",
        "--results",
        tmp_path,
        "--jobs",
        "1",
    )
    for options in ((), ("--calibrate",), ("--split", "kfold", "--folds", "2")):
        assert bench(*command, *options).code == 0
    rows = [line.rsplit(",", 6) for line in bench("export", "--results", tmp_path).out.splitlines()]
    u_ece = {row[0]: float(row[6]) for row in rows if row[3:6] == ["last", "clean", "u_ece"]}
    assert len(u_ece) == 3
    assert next(value for name, value in u_ece.items() if "calibrated" in name) < u_ece["tmc[epochs=40]"]
