"""A built-in method is known by its version, so a short training pins what each version computes.

If one fails after a change that is meant to alter results, raise the method's `version` as
`methods/built-in.toml` describes, and add the entry that `golden_training` returns to `golden.json`.
Version 1 of the methods of the first release is pinned in `tests/released` instead.
"""

import dataclasses
import json
import pkgutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

from benchmark import methods
from benchmark._api.config import added_defaults
from benchmark._engine.fitting import Fitter, Task, predict
from benchmark._engine.plan import Plan

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
RELEASED = json.loads((ROOT / "tests" / "released" / "format1" / "golden.json").read_text())
BUILT_IN = [m.name.replace("_", "-") for m in pkgutil.iter_modules(methods.__path__) if m.name[0] != "_"]


def golden_training(kit, name, settings):
    """The method's defaults, and each test row's probability of its class after training with `settings`."""
    model = kit.build(name, **settings)
    train, test = kit.blobs(45, (4, 3, 2), noise=1), kit.blobs(6, (4, 3, 2), noise=1, seed=1)
    if model.uses_mask:
        train, test = kit.with_gaps(train), kit.with_gaps(test)
    ((_, fitted),) = Fitter(type(model), model.config, 3).fit([Task(train)], Plan("eager"))
    probabilities = predict(fitted.model, test.views, 0, "cpu", test.present).probabilities
    return {
        "defaults": dataclasses.asdict(model.Config()),
        "settings": settings,
        "true_probability": probabilities[np.arange(6), test.labels].round(8).tolist(),
    }


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_has_a_golden_training_for_its_version_and_repeats_it(kit, name):
    version = kit.entry(name).cls.version
    if version == 1 and name.removesuffix("-1") in RELEASED:  # That release's tmur-plus is tmur-plus-1.
        return
    expected = GOLDEN[name][str(version)]
    actual = golden_training(kit, name, expected["settings"])
    assert actual["defaults"].items() >= expected["defaults"].items()
    kit.same(actual["true_probability"], expected["true_probability"], 1e-6)


@pytest.mark.parametrize(
    "name", ["tmc", "etmc", "rcml", "tmcek", "rcmcl", "etf", "tuned", "tef", "saeml", "rtmc"]
)
def test_kl_weight_is_left_out_of_the_keys_of_methods_released_without_it(kit, name):
    expected = {} if name in ("saeml", "rtmc") else {"kl_weight": 1.0}
    assert added_defaults(kit.entry(name).cls.Config) == expected
