"""Device placement, on fake CUDA tensors everywhere and on a GPU where there is one."""

import ctypes
import dataclasses
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from engine_support import BRIEF, CLASSES, STACKED, Plain, assert_same_models, fit, fit_one, make_rows
from support import require
from torch._subclasses.fake_tensor import FakeTensorMode

import benchmark as bench
from benchmark._api.neural import call_forward
from benchmark._api.prediction import arrays_of
from benchmark._engine.batches import Inputs
from benchmark._engine.fast.libraries import compiler
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.loop import Training
from benchmark._engine.plan import Plan
from benchmark._engine.tensors import swapped, tensors_of
from benchmark._plugins.loading import select
from benchmark.evidential import dirichlet_kl

METHODS = select(["all"])[0]
NEURAL = [entry for entry in METHODS if entry.neural]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU that torch can use")


GUARD = """#include <c10/core/impl/DeviceGuardImplInterface.h>
C10_REGISTER_GUARD_IMPL(CUDA, c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::CUDA>)"""


@pytest.fixture(scope="module")
def fake_cuda(tmp_path_factory):
    """A build of torch without CUDA cannot even index a fake CUDA tensor until it has a device guard."""
    if not torch.backends.cuda.is_built():
        require(compiler(), "there is no C++ compiler")
        home, library = Path(torch.__file__).parent, tmp_path_factory.mktemp("guard") / "guard.so"
        command = [compiler(), "-std=c++20", "-shared", "-fPIC", "-xc++", "-", "-o", library]
        subprocess.run(
            [*command, f"-I{home}/include", f"-L{home}/lib", "-lc10"], input=GUARD.encode(), check=True
        )
        ctypes.CDLL(library)
    return FakeTensorMode(allow_non_fake_inputs=True)


def run_on_cuda(cls, config, mode):
    """Every loss, hook and prediction. Fakes have no values, so reading one back fails too.

    Autograd's backward pass asks for a real device, and is left out.
    """
    rows = make_rows(0, dtype=np.float32)
    model = cls(bench.DataShape((5, 3, 4), CLASSES, 37), config)
    with torch.no_grad():
        model.prepare(rows)
    training = Training([model], [rows], Plan("eager"))
    inputs = training.batches.take(training.batches.shuffled(1, [16])[0], training.batches.scalar(1))

    def faked(x):
        return torch.empty(x.shape, dtype=x.dtype, device="cuda:0", requires_grad=x.requires_grad)

    with mode, swapped(model, {name: faked(x) for name, x in tensors_of(model).items()}):
        inputs = Inputs.of(list(map(faked, inputs.flat())))
        for stage, steps in zip(training.stages[0], training.steps, strict=True):
            model.train(stage.train_mode)
            for (step,) in steps:
                terms = step(inputs, parameters={}).terms
                assert not step.trained or terms.is_cuda
        with torch.no_grad():
            prediction = call_forward(model.eval(), inputs.views, inputs.present)
        assert all(array.is_cuda for array in arrays_of(prediction).values())


@pytest.mark.parametrize("entry", NEURAL, ids=lambda entry: entry.name)
def test_every_step_and_prediction_stays_on_the_device(entry, fake_cuda):
    run_on_cuda(entry.cls, entry.config(), fake_cuda)


@pytest.mark.parametrize(
    "weight", [lambda x: x @ torch.ones(5), lambda x: x.gather(1, torch.zeros(16, 1).long())]
)
def test_an_operand_that_is_left_on_the_cpu_is_caught(fake_cuda, weight):
    class Forgets(Plain):
        def weight(self, batch, progress):
            return weight(batch.views[0]).sum()

    with pytest.raises(RuntimeError, match="device"):
        run_on_cuda(Forgets, BRIEF, fake_cuda)


def test_the_fused_dropout_of_a_gpu_is_traced_with_the_same_masks():
    class Fused(Plain):
        def logits(self, views):
            return torch.native_dropout(super().logits(views), 0.4, self.training)[0]

    stacked = fit(Fused, BRIEF, STACKED)
    assert [(each.plan.path, each.plan.stack) for each in stacked] == [("traced", 3)] * 3
    assert_same_models(stacked, fit(Fused, BRIEF, Plan("eager")))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("cuda", [False, True])
def test_the_divergence_of_huge_evidence_does_not_cancel(monkeypatch, dtype, cuda):
    """Of Dir(α, 1, 1, 1) from the uniform one, it tends to 3 ln α − 3 − ln 6."""
    monkeypatch.setattr(torch.Tensor, "is_cuda", cuda)
    alpha = torch.tensor([1e16, 1, 1, 1], dtype=dtype, requires_grad=True)
    divergence = dirichlet_kl(alpha, torch.eye(4, dtype=dtype)[1])
    assert divergence.item() == pytest.approx(3 * np.log(1e16) - 3 - np.log(6), rel=1e-5)
    assert torch.autograd.grad(divergence, alpha)[0][0].item() * 1e16 == pytest.approx(3, rel=1e-4)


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
    model = fit_one(Fitter(entry.cls, config, CLASSES), Task(rows), Plan("eager")).model
    np.testing.assert_allclose(model.predict(rows.views).probabilities.sum(1), 1, atol=1e-4)
