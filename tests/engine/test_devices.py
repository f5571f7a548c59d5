"""Device placement, on PyTorch's `meta` device everywhere and on a GPU where there is one."""

import dataclasses

import numpy as np
import pytest
import torch
from engine_support import CLASSES, assert_same_models, fit, make_rows
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import benchmark as bench
from benchmark._api.prediction import arrays_of
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.loop import Training
from benchmark._engine.plan import Plan
from benchmark._plugins.loading import select

METHODS = select(["all"])[0]
NEURAL = [entry for entry in METHODS if entry.neural]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU that torch can use")


class OneDevice(TorchDispatchMode):
    """`meta` alone lets CPU operands through in products and indexing."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        places = {x.device.type for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.dim()}
        assert len(places) <= 1, f"{func} mixes {places}"
        return func(*args, **(kwargs or {}))


def test_the_placement_guard_catches_a_cpu_operand():
    with pytest.raises(AssertionError, match="mixes"), OneDevice():
        torch.ones(3, device="meta")[torch.tensor([0, 1])]


@pytest.mark.parametrize("entry", NEURAL, ids=lambda entry: entry.name)
def test_every_step_and_prediction_stays_on_the_device(entry):
    """`meta` has no values, so this also fails on any read-back within a step."""
    rows = make_rows(0, dtype=np.float32, device="meta")
    model = entry.cls(bench.DataShape((5, 3, 4), CLASSES, 37), entry.config())
    with torch.no_grad():
        model.prepare(rows)
    training = Training([model], [rows], Plan("eager"))
    inputs = training.batches.take(training.batches.shuffled(1, [16])[0], training.batches.scalar(1))
    with OneDevice():
        for stage, steps in zip(model.stages(), training.steps, strict=True):
            model.train(stage.train_mode)
            for (step,) in steps:
                outcome = step(inputs)
                assert not step.trained or outcome.gradients
                assert all(gradient.is_meta for gradient in outcome.gradients.values())
        with torch.no_grad():
            assert all(array.is_meta for array in arrays_of(model.eval()(inputs.views)).values())


@needs_gpu
@pytest.mark.parametrize("entry", NEURAL, ids=lambda entry: entry.name)
def test_gpu_stacked_equals_gpu_one_at_a_time(entry):
    config = entry.config(None, {"epochs": 2})
    stacked = fit(entry.cls, config, Plan("traced", 3), device="cuda:0")
    assert stacked[0].plan.stack == 3
    assert_same_models(stacked, fit(entry.cls, config, Plan("eager"), device="cuda:0"), 1e-5)


@needs_gpu
@pytest.mark.parametrize("entry", NEURAL, ids=lambda entry: entry.name)
def test_gpu_predicts_what_the_cpu_predicts(entry):
    (fitted,) = fit(entry.cls, entry.config(None, {"epochs": 2}), Plan("eager"), seeds=[1])
    views = make_rows(2).views
    on_cpu = fitted.model.predict(views).probabilities
    np.testing.assert_allclose(fitted.model.to("cuda:0").predict(views).probabilities, on_cpu, atol=1e-7)


@needs_gpu
@pytest.mark.parametrize(("name", "settings"), [("tmc", {}), ("rcml", {}), ("tmur", {"dropout": 0})])
def test_gpu_trains_like_the_cpu_without_random_draws(name, settings):
    entry = next(each for each in NEURAL if each.name == name)
    config = entry.config(None, {"epochs": 3, **settings})
    on_gpu = fit(entry.cls, config, Plan("traced", 3), device="cuda:0")
    assert_same_models(on_gpu, fit(entry.cls, config, Plan("eager")), 1e-5)


@needs_gpu
@pytest.mark.parametrize("entry", [e for e in METHODS if not e.neural], ids=lambda entry: entry.name)
def test_gpu_serves_methods_that_train_themselves(entry):
    config = entry.config()
    config = dataclasses.replace(config, epochs=2) if hasattr(config, "epochs") else config
    rows = make_rows(0, 60, dtype=np.float32, device="cuda:0")
    model = Fitter(entry.cls, config, CLASSES).fit_one(Task(rows), Plan("eager")).model
    np.testing.assert_allclose(model.predict(rows.views).probabilities.sum(1), 1, atol=1e-4)
