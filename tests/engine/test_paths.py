"""Every fast path gives what the plain one gives, and the plain one what ordinary PyTorch gives."""

import copy
import random

import numpy as np
import pytest
import torch
from engine_support import CLASSES, assert_same_models, fit, make_rows
from support import require
from torch import nn
from torch.nn.functional import cross_entropy, one_hot

import benchmark as bench
from benchmark._engine import kernels, processor, streams
from benchmark._engine.fast import compiling, tracing
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.plan import Plan
from benchmark.methods.rcml import RCML
from benchmark.methods.tmur import TMUR

EAGER, STACKED = Plan("eager"), Plan("traced", stack=3)
BRIEF = bench.TrainConfig(epochs=4, batch_size=16, lr=0.02, weight_decay=0.01)


class Plain(bench.NeuralMethod):
    def __init__(self, shape, config):
        super().__init__(shape, config)
        self.net = nn.Linear(sum(shape.dims), shape.classes)

    def logits(self, views):
        return self.net(torch.cat(list(views), 1))

    def forward(self, views):
        return bench.Prediction(self.logits(views).softmax(1))

    def weight(self, batch, progress):
        return 1.0

    def loss(self, batch, progress):
        weight = self.weight(batch, progress)
        return {
            "fit": (weight * cross_entropy(self.logits(batch.views), batch.labels, reduction="none")).mean()
        }


class Busy(Plain):
    """BatchNorm, attention, every usual draw, a moving average, two stages and two steps per batch."""

    def __init__(self, shape, config):
        super().__init__(shape, config)
        width = sum(shape.dims)
        self.body = nn.Sequential(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.Dropout(0.3))
        self.attention = nn.MultiheadAttention(width, 2, dropout=0.2, batch_first=True, bias=False)
        self.unused = nn.Parameter(torch.ones(2))
        self.register_buffer("average", torch.zeros(shape.classes))
        self.register_buffer("weights", torch.ones(shape.rows))
        self.projection = torch.randn(width, width)

    def logits(self, views):
        x = self.body(torch.cat(list(views), 1) @ self.projection.to(views[0].dtype))
        pair = torch.stack([x, x.tanh()], 1)
        return self.net(self.attention(pair, pair, pair)[0].mean(1))

    def loss(self, batch, progress):
        mix = (
            torch.distributions.Beta(0.5, 0.5).sample()
            * torch.distributions.Dirichlet(torch.ones(2)).sample()[0]
        )
        order = torch.randperm(len(batch.labels))
        logits = self.logits([x + mix * x[order] + 0.1 * torch.randn_like(x) for x in batch.views])
        self.average = 0.9 * self.average + 0.1 * logits.detach().mean(0)
        picked = (one_hot(batch.labels, CLASSES) * (logits - self.average).log_softmax(1)).sum(1)
        return {
            "fit": -(self.weights[batch.rows] * picked).mean(),
            "early": (progress.epoch <= 2) * logits.var(),
        }

    def shrink(self, batch, progress):
        return {"shrink": self.logits(batch.views).square().mean()}

    def reweigh(self, batch):
        self.weights = 1 + self.net.weight.sum().sin() * batch.one_hot[:, 0]

    def stages(self):
        return [
            bench.Stage(3, bench.Adam(0.01, 0.1), after_batch=lambda batch: self.logits(batch.views)),
            bench.Stage(
                2,
                bench.SGD(0.01, 0.9),
                losses=[self.loss, self.shrink],
                parameters=list(self.net.parameters()),
                train_mode=False,
                before_epoch=self.reweigh,
            ),
        ]


@pytest.mark.parametrize(
    ("rule", "reference"),
    [
        (bench.Adam(0.02, 0.1), lambda p: torch.optim.Adam(p, 0.02, weight_decay=0.1)),
        (bench.Adam(0.02, 0.1, decoupled=True), lambda p: torch.optim.AdamW(p, 0.02, weight_decay=0.1)),
        (bench.SGD(0.02, 0.9, 0.1), lambda p: torch.optim.SGD(p, 0.02, 0.9, weight_decay=0.1)),
        (bench.SGD(0.02), lambda p: torch.optim.SGD(p, 0.02)),
    ],
)
def test_the_engine_equals_an_ordinary_pytorch_loop(rule, reference):
    class Scheduled(Plain):
        def stages(self):
            return [bench.Stage(4, rule, lr_factor=lambda epoch: 0.5 ** (epoch - 1))]

    rows = make_rows(5)
    model = Scheduled(bench.DataShape((5, 3, 4), CLASSES, 37), BRIEF).double()
    twin = copy.deepcopy(model)
    bench.Trainer(model, rows).run()

    optimiser = reference(twin.parameters())
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)
    for epoch in range(1, 5):
        for batch in np.split(streams.batch_order(5, epoch, 37), [16, 32]):
            optimiser.zero_grad()
            logits = twin.logits([torch.tensor(view[batch]) for view in rows.views])
            cross_entropy(logits, torch.tensor(rows.labels[batch])).backward()
            optimiser.step()
        schedule.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("cls", "config"),
    [
        (TMUR, TMUR.Config(epochs=3, batch_size=16, width=8, expert_width=8, dropout=0.4)),
        (RCML, RCML.Config(epochs=5, batch_size=16, anneal_epochs=3, hidden=6)),
        (Busy, BRIEF),
    ],
)
def test_stacked_equals_one_at_a_time_with_dropout(cls, config):
    stacked = fit(cls, config, STACKED)
    assert [(each.plan.path, each.plan.stack) for each in stacked] == [("traced", 3)] * 3
    assert_same_models(stacked, fit(cls, config, EAGER))


@pytest.mark.parametrize(
    ("cls", "config", "stack"),
    [
        (TMUR, TMUR.Config(epochs=3, batch_size=128, width=128, expert_width=128, lr=1e-4), 1),
        (Busy, bench.TrainConfig(batch_size=128), 2),
    ],
)
def test_compiled_equals_eager(monkeypatch, cls, config, stack):
    require(compiling.has_compiler(), "there is no C++ compiler")
    monkeypatch.setattr(processor, "is_intel", lambda: False)  # So that oneDNN is tested on any machine.
    if cls is Busy:
        cls = type("OneStage", (Busy,), {"stages": lambda self: [bench.Stage(4, bench.SGD(0.01, 0.9))]})
    rows = {"seeds": (1, 2), "count": 256, "dtype": np.float32}
    compiled = fit(cls, config, Plan("compiled", stack, compile="all"), **rows)
    assert [each.plan.path for each in compiled] == ["compiled"] * 2
    for ours, plain in zip(compiled, fit(cls, config, EAGER, **rows), strict=True):
        views = make_rows(9, dtype=np.float32).views
        np.testing.assert_allclose(
            ours.model.predict(views).probabilities, plain.model.predict(views).probabilities, atol=2e-5
        )


@pytest.mark.parametrize("stack", [1, 2])
def test_loss_weights_share_one_library_and_keep_their_values(monkeypatch, tmp_path, stack):
    require(compiling.has_compiler(), "there is no C++ compiler")
    monkeypatch.setattr(compiling, "cache_dir", lambda: tmp_path)
    rows = {"seeds": (1, 2), "count": 32}
    for weight in (0.0, 0.25, 3.0):

        class Decayed(Plain):
            def loss(self, batch, progress, weight=weight):
                return super().loss(batch, progress) | {"size": weight * self.net.weight.square().sum()}

        compiled = fit(Decayed, BRIEF, Plan("compiled", stack, compile="all"), **rows)
        assert [each.plan.path for each in compiled] == ["compiled"] * 2
        assert_same_models(compiled, fit(Decayed, BRIEF, EAGER, **rows))
    assert len(list(tmp_path.glob("compiled/*.so"))) == 1


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="this torch has no MKL")
@pytest.mark.parametrize(("vendor", "rerouted"), [("GenuineIntel", False), ("AuthenticAMD", True)])
def test_wide_products_leave_mkl_except_on_intel(monkeypatch, vendor, rerouted):
    monkeypatch.setattr(processor, "_described", lambda *_: f"vendor_id\t: {vendor}")
    monkeypatch.setattr("platform.processor", lambda: "")
    graph = tracing._record(torch.mm, [torch.ones(128, 256), torch.ones(256, 256)])
    kernels.use_onednn(graph)
    assert ("mkldnn" in graph.code) == rerouted
    (product,) = graph(torch.ones(128, 256), torch.ones(256, 256))
    assert product.unique().tolist() == [256]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize(("side", "rerouted"), [(1024, False), (2048, True)])
def test_a_thin_product_leaves_mkl_only_if_its_result_is_huge(monkeypatch, side, rerouted):
    monkeypatch.setattr(processor, "is_intel", lambda: False)
    left, right = np.random.default_rng(0).integers(-9, 9, (2, 5, side))
    operands = [torch.tensor(left).float().T, torch.tensor(right).float()]  # As in a weight's gradient.
    graph = tracing._record(torch.mm, operands)
    kernels.use_onednn(graph)
    assert ("mkldnn" in graph.code) == rerouted
    np.testing.assert_array_equal(graph(*operands)[0], left.T @ right)


@pytest.mark.parametrize(("cls", "path"), [(Plain, "traced"), (Busy, "eager")])
def test_a_long_training_through_the_trainer_is_traced_unless_it_has_a_hook(monkeypatch, cls, path):
    def train():
        torch.manual_seed(0)
        model = cls(bench.DataShape((5, 3, 4), CLASSES, 37), BRIEF)
        trainer = bench.Trainer(model, make_rows(1))
        trainer.run()
        return model.state_dict(), trainer._training.plan.path

    short, _ = train()
    monkeypatch.setattr("benchmark._pipeline.plan.TRACE_FROM_STEPS", 0)
    weights, taken = train()
    assert taken == path
    torch.testing.assert_close(weights, short)


def test_a_trace_serves_later_seeds_but_never_other_settings(monkeypatch):
    traced, real = [], tracing._trace
    monkeypatch.setattr(tracing, "_trace", lambda *arguments: traced.append(1) or real(*arguments))
    for count, gamma in ((1, 0.5), (2, 0.501)):
        config = RCML.Config(epochs=2, gamma=gamma)
        assert_same_models(fit(RCML, config, Plan("traced")), fit(RCML, config, EAGER))
        assert len(traced) == count


def test_bfloat16_changes_the_rounding_and_no_more():
    def weights(plan, bfloat16):
        fitter = Fitter(Plain, BRIEF, CLASSES, bfloat16)
        return fitter.fit_one(Task(make_rows(1, dtype=np.float32)), plan).model.net.weight.detach()

    full, reduced = weights(EAGER, False), weights(EAGER, True)
    assert 1e-6 < (full - reduced).abs().max() < 2e-2
    torch.testing.assert_close(weights(Plan("traced"), True), reduced, atol=1e-5, rtol=0)


def test_a_failing_compiler_leaves_the_traced_path(monkeypatch):
    def refuse(*_):
        raise RuntimeError("g++ is too old")

    monkeypatch.setattr(compiling, "_build", refuse)
    results = fit(Plain, BRIEF, Plan("compiled", 3, compile="all"))
    assert (results[0].plan.path, "g++ is too old" in results[0].plan.notice) == ("traced", True)
    assert_same_models(results, fit(Plain, BRIEF, EAGER))


class BranchesOnEpoch(Plain):
    def weight(self, batch, progress):
        return 3.0 if progress.epoch > 2 else 1.0


class ReadsAValue(Plain):
    def weight(self, batch, progress):
        return batch.views[0].mean().item()


class CountsSteps(Plain):
    steps = 0

    def weight(self, batch, progress):
        self.steps += 1
        return 1.0 if self.steps < 8 else 4.0


class DrawsWithNumpy(Plain):
    def weight(self, batch, progress):
        return 1 + 1e-3 * np.random.rand()  # noqa: NPY002


class DrawsWithPython(Plain):
    def weight(self, batch, progress):
        return 1 + 1e-3 * random.random()


class HasItsOwnGenerator(Plain):
    def prepare(self, rows):
        self.rng = np.random.default_rng(0)

    def weight(self, batch, progress):
        return 1 + 1e-3 * self.rng.random()


class DrawsFromTheData(Plain):
    def weight(self, batch, progress):
        return torch.bernoulli(batch.views[0][:, 0].sigmoid())


class SelectsRows(Plain):
    def weight(self, batch, progress):
        return 1 + batch.views[0][batch.labels == 0].sum()


class HidesAParameter(Plain):
    def prepare(self, rows):
        self.hidden = (lambda weight: lambda: weight)(self.net.weight)

    def weight(self, batch, progress):
        return 1 + 1e-4 * self.hidden().sum()


class HooksAGradient(Plain):
    def prepare(self, rows):
        self.net.weight.register_hook(lambda gradient: -gradient)


class RemembersATensor(Plain):
    def weight(self, batch, progress):
        previous = getattr(self, "previous", 1.0)
        self.previous = batch.views[0].mean()
        return previous


class ChangesPythonBetweenEpochs(Plain):
    factor = 1.0

    def weight(self, batch, progress):
        return self.factor

    def stages(self):
        return [
            bench.Stage(4, bench.SGD(0.1), before_epoch=lambda _: setattr(self, "factor", 2 * self.factor))
        ]


class AveragesThroughData(Plain):
    def prepare(self, rows):
        self.teacher = copy.deepcopy(self.net).requires_grad_(False)

    def follow(self, batch):
        self.teacher.weight.data = 0.999 * self.teacher.weight.data + 0.001 * self.net.weight.data

    def stages(self):
        return [bench.Stage(4, bench.SGD(0.1), after_batch=self.follow)]


class ClipsWithAHook(Plain):
    def prepare(self, rows):
        self.net.weight.register_hook(lambda gradient: gradient.clamp(-100, 100))


class CountsInAClosure(Plain):
    def stages(self):
        count = 0

        def loss(batch, progress):
            nonlocal count
            count += 1
            return {"fit": (1 + (count > 8)) * self.loss(batch, progress)["fit"]}

        return [bench.Stage(4, bench.SGD(0.1), losses=[loss])]


class Unfreezes(Plain):
    def prepare(self, rows):
        self.net.weight.requires_grad_(False)

    def stages(self):
        return [bench.Stage(4, bench.SGD(0.1), before_epoch=lambda _: self.net.weight.requires_grad_(True))]


class SchedulesByItsWeights(Plain):
    def stages(self):
        return [bench.Stage(4, bench.SGD(0.1), lr_factor=lambda _: self.net.bias.abs().sum().item())]


class DiffersBySeed(Plain):
    def prepare(self, rows):
        self.column = rows.seed

    def weight(self, batch, progress):
        return batch.views[0][:, self.column]


@pytest.mark.parametrize(
    "cls",
    [
        *(BranchesOnEpoch, ReadsAValue, CountsSteps, DrawsWithNumpy, DrawsWithPython, HasItsOwnGenerator),
        *(DrawsFromTheData, SelectsRows, HidesAParameter, HooksAGradient, RemembersATensor),
        *(ChangesPythonBetweenEpochs, DiffersBySeed, AveragesThroughData, ClipsWithAHook, CountsInAClosure),
        *(Unfreezes, SchedulesByItsWeights),
    ],
)
def test_code_that_a_trace_would_freeze_trains_one_seed_at_a_time(cls):
    results = fit(cls, BRIEF, STACKED)
    assert all(each.plan.stack == 1 and "one seed at a time" in each.plan.notice for each in results)
    assert_same_models(results, fit(cls, BRIEF, EAGER))


@pytest.mark.parametrize("plan", [EAGER, STACKED])
def test_a_parameter_that_is_unfrozen_or_given_new_storage_still_trains(plan):
    class Copies(Plain):
        def stages(self):
            return [bench.Stage(4, bench.SGD(0.1), before_epoch=self.renew)]

        def renew(self, batch):
            self.net.weight.data = self.net.weight.data.clone()

    expected = fit(type("Ordinary", (Copies,), {"renew": lambda self, batch: None}), BRIEF, EAGER)
    for cls in (Copies, Unfreezes):
        assert_same_models(fit(cls, BRIEF, plan), expected)


def test_layers_in_a_plain_list_are_refused():
    class Listed(Plain):
        def prepare(self, rows):
            self.encoders = [nn.Linear(2, 2)]

    with pytest.raises(ValueError, match=r"Listed\.encoders holds parameters that would never be trained"):
        fit(Listed, BRIEF, EAGER)


def test_a_gpu_that_runs_out_of_memory_shrinks_the_stack(monkeypatch):
    from benchmark._engine import fitting

    real = fitting.Training

    def cramped(models, *rest):
        if len(models) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(models, *rest)

    monkeypatch.setattr(fitting, "Training", cramped)
    results = fit(Plain, BRIEF, STACKED)
    assert [each.plan.stack for each in results] == [2, 2, 1]
    assert "ran out of memory" in results[0].plan.notice
    assert_same_models(results, fit(Plain, BRIEF, EAGER))
