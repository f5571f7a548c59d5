"""The shipped tuned rows have four trials, which must be enough to show a baseline at its best."""

from types import SimpleNamespace

import pytest

from benchmark._data import cards
from benchmark._runner.tuning import candidates

BASELINES = ["tmc", "etmc", "rcml", "tmcek", "tmdlo", "etf", "fuml", "saeml", "rtmc", "rcmcl", "tuned"]
BASELINES += ["qmf", "tmnr", "uimc", "augmented-mlp", "mmdynamics", "pdf"]
TMUR_WIDTH, TMUR_EPOCHS = 256, 300


def four_trials(entry, dataset):
    cell = SimpleNamespace(entry=entry, settings={}, config=lambda settings: entry.config(dataset, settings))
    return [entry.config(dataset, point) for point in candidates(cell, 4)]


@pytest.mark.parametrize("name", BASELINES)
def test_one_of_four_trials_is_as_wide_and_trains_as_long_as_tmur(kit, name):
    for dataset in [*cards(), None]:
        trials = four_trials(kit.entry(name), dataset)
        wide = [trial for trial in trials if name == "rtmc" or trial.hidden >= TMUR_WIDTH]  # RTMC always is.
        assert len(set(trials)) == 4
        assert any(trial.epochs >= TMUR_EPOCHS for trial in wide), dataset


def test_rtmc_tries_its_official_order_of_views_and_a_rate_that_lasts(kit):
    trials = four_trials(kit.entry("rtmc"), None)
    assert any((t.view_order, t.epochs, t.decay_epochs) == ("rising", 300, 100) for t in trials)
