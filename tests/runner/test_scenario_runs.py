"""Runs under scenarios, from the command line to the export."""

import numpy as np
import pytest
from runner_support import QUICK, stored
from support import real_data, write_plugin

from benchmark import load_results


def test_scenarios_are_kept_apart_and_bring_their_own_defaults(tmp_path, bench):
    plugin = write_plugin(tmp_path, "mine", "per_scenario = {'label-noise': {'lr': 0.25}}")
    command = (
        "--plugin",
        plugin,
        "--methods",
        "mine",
        *QUICK,
        "--seeds",
        7,
        "--results",
        tmp_path,
        "--jobs",
        1,
    )
    assert bench("run", *command, "--scenarios", "Label-Noise-.20,missing-0.3").out.startswith(
        "2 runs finished"
    )
    assert bench("run", *command, "--scenarios", "clean,missing-0.3").out.startswith(
        "1 runs finished, 1 reused"
    )
    runs = {record.scenario: record for record, _ in stored(tmp_path).values()}
    assert {name: (r.config["lr"], r.mean_fill) for name, r in runs.items()} == {
        "": (0.003, False),
        "label-noise-0.2": (0.25, False),
        "missing-0.3": (0.003, True),
    }
    assert bench("tune", *command, "--trials", 2, "--scenarios", "pair-noise-0.1").code == 0
    assert {record.scenario for record, _ in stored(tmp_path, trials=True).values()} == {"pair-noise-0.1"}
    assert set(load_results(tmp_path).dataset) == {
        "wdbc",
        "wdbc[label-noise-0.2]",
        "wdbc[missing-0.3]",
        "wdbc[pair-noise-0.1]",
    }


def test_an_open_set_is_scored_in_the_datasets_own_classes(tmp_path, bench):
    grid = ("--methods", "mlp", "--datasets", "digits", "--seeds", 7, "--epochs", 5, "--calibrate")
    assert bench("run", *grid, "--scenarios", "open-set-0.3", "--results", tmp_path).code == 0
    ((record, arrays),) = stored(tmp_path).values()
    assert (len(record.unknown_classes), len(arrays["labels"])) == (3, 360)
    assert not arrays["last/probabilities"][:, record.unknown_classes].any()
    known = ~np.isin(arrays["labels"], record.unknown_classes)
    right = (arrays["last/predicted"][0] == arrays["labels"])[known].mean()
    assert right == pytest.approx(arrays["curve/test_accuracy"][-1])
    assert right > 0.9


def test_a_level_that_one_of_all_the_datasets_cannot_meet_skips_it(tmp_path, bench):
    real_data()
    grid = (
        "--methods",
        "tmc",
        "--seeds",
        7,
        "--scenarios",
        "missing-0.7",
        "--dry-run",
        "--results",
        tmp_path,
    )
    outcome = bench("run", *grid, "--datasets", "all")
    assert "skipping: on PIE, the scenario missing-0.7 cannot be met" in outcome.err
    assert (outcome.code, "on handwritten[missing-0.7]" in outcome.out, "on pie" in outcome.out) == (
        0,
        True,
        False,
    )
    assert bench("run", *grid, "--datasets", "handwritten,pie").code == 2
