"""Every fast path gives what the plain one gives."""

import contextlib
import copy
import io
import os
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from engine_support import (
    BRIEF,
    CLASSES,
    EAGER,
    STACKED,
    Busy,
    Plain,
    assert_same_models,
    fit,
    fit_one,
    make_rows,
)
from support import require
from torch import nn

import benchmark as bench
from benchmark._engine import torch_internals
from benchmark._engine.fast import compiling, libraries, replay, tracing
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.plan import Plan
from benchmark._engine.torch_internals import record_graph
from benchmark.methods.rcml import RCML
from benchmark.methods.tmur import TMUR


@pytest.mark.oldest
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


@pytest.mark.oldest
@pytest.mark.parametrize(
    ("cls", "config", "stack"),
    [
        (TMUR, TMUR.Config(epochs=3, batch_size=128, width=128, expert_width=128, lr=1e-4), 1),
        (Busy, bench.TrainConfig(batch_size=128), 2),
    ],
)
def test_compiled_equals_eager(cls, config, stack):
    require(libraries.has_compiler(), "there is no C++ compiler")
    if cls is Busy:
        cls = type("OneStage", (Busy,), {"stages": lambda self: [bench.Stage(4, bench.SGD(0.01, 0.9))]})
    rows = {"seeds": (1, 2), "count": 256, "dims": (5, 3), "dtype": np.float32}
    compiled = fit(cls, config, Plan("compiled", stack, compile="all"), **rows)
    assert [each.plan.path for each in compiled] == ["compiled"] * 2
    for ours, plain in zip(compiled, fit(cls, config, EAGER, **rows), strict=True):
        views = make_rows(9, dims=(5, 3), dtype=np.float32).views
        np.testing.assert_allclose(
            ours.model.predict(views).probabilities, plain.model.predict(views).probabilities, atol=2e-5
        )


@pytest.mark.parametrize("stack", [1, 2])
def test_loss_weights_share_one_library_and_keep_their_values(monkeypatch, tmp_path, stack):
    require(libraries.has_compiler(), "there is no C++ compiler")
    monkeypatch.setattr(libraries, "cache_dir", lambda: tmp_path)
    rows = {"seeds": (1, 2), "count": 32}
    for weight in (0.0, 0.25, 3.0):

        class Decayed(Plain):
            def loss(self, batch, progress, weight=weight):
                return super().loss(batch, progress) | {"size": weight * self.net.weight.square().sum()}

        compiled = fit(Decayed, BRIEF, Plan("compiled", stack, compile="all"), **rows)
        assert [each.plan.path for each in compiled] == ["compiled"] * 2
        assert_same_models(compiled, fit(Decayed, BRIEF, EAGER, **rows))
    assert len(list(tmp_path.glob("compiled/*.so"))) == 1


@pytest.mark.parametrize("cls", [Plain, Busy])
def test_a_long_training_through_the_trainer_is_traced(monkeypatch, cls):
    def train():
        torch.manual_seed(0)
        model = cls(bench.DataShape((5, 3, 4), CLASSES, 37), BRIEF)
        trainer = bench.Trainer(model, make_rows(1))
        trainer.run()
        return model.state_dict(), trainer._training.plan.path

    short, _ = train()
    monkeypatch.setattr("benchmark._pipeline.planning.TRACE_FROM_STEPS", 0)
    weights, taken = train()
    assert taken == "traced"
    torch.testing.assert_close(weights, short)


def test_a_trainer_traces_a_built_in_method_that_anneals(monkeypatch):
    monkeypatch.setattr("benchmark._pipeline.planning.TRACE_FROM_STEPS", 0)
    trainer = bench.Trainer(
        RCML(bench.DataShape((5, 3, 4), CLASSES, 37), RCML.Config(epochs=2)), make_rows(1)
    )
    trainer.run()
    assert trainer._training.plan.path == "traced"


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
        return fit_one(fitter, Task(make_rows(1, dtype=np.float32)), plan).model.net.weight.detach()

    full, reduced = weights(EAGER, False), weights(EAGER, True)
    assert 1e-6 < (full - reduced).abs().max() < 2e-2
    torch.testing.assert_close(weights(Plan("traced"), True), reduced, atol=1e-5, rtol=0)


def test_a_failing_compiler_leaves_the_traced_path(monkeypatch):
    def refuse(*_):
        raise RuntimeError("g++ is too old")

    monkeypatch.setattr(libraries, "kept", refuse)
    results = fit(Plain, BRIEF, Plan("compiled", 3, compile="all"))
    assert (results[0].plan.path, "g++ is too old" in results[0].plan.notice) == ("traced", True)
    assert_same_models(results, fit(Plain, BRIEF, EAGER))


class BranchesOnEpoch(Plain):
    def weight(self, batch, progress):
        return 3.0 if progress.epoch > 2 else 1.0


class ReadsAValue(Plain):
    def weight(self, batch, progress):
        return batch.views[0].mean().item()


class DrawsWithNumpy(Plain):
    def weight(self, batch, progress):
        return 1 + 1e-3 * np.random.rand()  # noqa: NPY002


class DrawsWithPython(Plain):
    def weight(self, batch, progress):
        return 1 + 1e-3 * random.random()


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


class Unfreezes(Plain):
    def prepare(self, rows):
        self.net.weight.requires_grad_(False)

    def stages(self):
        return [bench.Stage(4, bench.SGD(0.1), before_epoch=lambda _: self.net.weight.requires_grad_(True))]


class UnfreezesLate(Unfreezes):
    def stages(self):
        def factor(epoch):
            self.net.weight.requires_grad_(epoch > 2)
            return 1.0

        return [bench.Stage(4, bench.SGD(0.1), lr_factor=factor)]


class Reseeds(Plain):
    def weight(self, batch, progress):
        torch.manual_seed(0)
        return 1 + 1e-5 * torch.rand(())


class ReseedsInPrivate(Plain):
    def weight(self, batch, progress):
        with torch.random.fork_rng():
            return Reseeds.weight(self, batch, progress)


class TiesInAHook(Plain):
    def prepare(self, rows):
        self.teacher = copy.deepcopy(self.net).requires_grad_(False)

    def tie(self, batch):
        self.teacher.weight.data = self.net.weight.data

    def weight(self, batch, progress):
        return 1 + 1e-3 * self.teacher.weight.sum()

    def stages(self):
        return [bench.Stage(4, bench.SGD(0.1), before_epoch=self.tie)]


class TiesFromTheStart(TiesInAHook):
    def prepare(self, rows):
        super().prepare(rows)
        self.tie(None)

    stages = Plain.stages


class TiesInTheLoss(Plain):
    def prepare(self, rows):
        self.register_buffer("previous", self.net.bias.detach().clone())

    def weight(self, batch, progress):
        gap = (self.previous - self.net.bias).abs().sum().detach()
        self.previous = self.net.bias.detach()
        return 1 + gap


class WritesToItsRows(ReadsAValue):
    def prepare(self, rows):
        rows.views[0][:] -= 1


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
        *(
            BranchesOnEpoch,
            ReadsAValue,
            DrawsWithNumpy,
            DrawsWithPython,
        ),
        *(DrawsFromTheData, SelectsRows, HidesAParameter, HooksAGradient),
        *(DiffersBySeed, AveragesThroughData, ClipsWithAHook),
        *(UnfreezesLate, SchedulesByItsWeights, Reseeds, ReseedsInPrivate, TiesInAHook, TiesFromTheStart),
        *(TiesInTheLoss, WritesToItsRows),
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


def test_a_loss_that_reads_the_environment_is_caught_when_it_changes_late(monkeypatch):
    class Outside(Plain):
        def weight(self, batch, progress):
            return float(os.environ["LOSS_WEIGHT"])

        def stages(self):
            def factor(epoch):
                os.environ["LOSS_WEIGHT"] = "2" if epoch >= 30 else "1"
                return 1.0

            return [bench.Stage(40, bench.SGD(0.01), lr_factor=factor)]

    monkeypatch.setenv("LOSS_WEIGHT", "1")
    results = fit(Outside, BRIEF, STACKED)
    assert "came to differ from its trace" in results[0].plan.notice
    assert_same_models(results, fit(Outside, BRIEF, EAGER))


def test_one_batch_on_which_the_trace_differs_is_no_reason_to_leave_it(monkeypatch):
    answers, real = [False], replay.agree
    monkeypatch.setattr(replay, "agree", lambda *arguments: answers.pop() if answers else real(*arguments))
    assert [each.plan.stack for each in fit(Plain, BRIEF, STACKED)] == [3] * 3
    assert not answers


def test_a_trainer_traces_nothing_for_a_method_that_has_not_said_traceable(monkeypatch):
    class Outer(bench.Method):
        def fit(self, rows):
            self.path = bench.Trainer(Plain(self.shape, BRIEF), rows)._training.plan.path

    def path_in(cls, name):
        bench.register(name)(cls)
        model = bench.MultiViewClassifier(name).fit(list(make_rows(1).views), make_rows(1).labels)
        return model._fitted.fitted["last"].model.path

    monkeypatch.setattr("benchmark._pipeline.planning.TRACE_FROM_STEPS", 0)
    assert path_in(Outer, "outer") == "eager"
    assert path_in(type("Says", (Outer,), {"traceable": True, "__module__": __name__}), "says") == "traced"


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-1] + b"?"])
def test_a_damaged_library_is_built_again_and_never_loaded(monkeypatch, tmp_path, damage):
    def build(graph, example, options, takes_product):
        built.append(Path(options["aot_inductor.output_path"]).write_bytes(b"machine code"))

    built, loaded, example = [], [], [torch.ones(2, 2), torch.ones(2, 2)]
    monkeypatch.setattr(libraries, "cache_dir", lambda: tmp_path)
    monkeypatch.setattr(torch_internals, "build_library", build)
    monkeypatch.setattr(torch_internals, "load_library", lambda path, _: loaded.append(path.read_bytes()))
    graph = record_graph(torch.mm, example)
    for _ in range(2):
        compiling.compiled(graph, example)
    assert len(built) == 1
    (library,) = tmp_path.glob("compiled/*.so")
    library.write_bytes(damage(library.read_bytes()))
    compiling.compiled(graph, example)
    assert (len(built), loaded) == (2, [b"machine code"] * 3)


def test_after_a_cuda_error_nothing_more_is_tried():
    class Crashes(Plain):
        def prepare(self, rows):
            print("built")
            raise RuntimeError("CUDA error: an illegal memory access was encountered")

    with contextlib.redirect_stdout(io.StringIO()) as out:
        tasks = [Task(make_rows(seed)) for seed in range(4)]
        results = list(Fitter(Crashes, BRIEF, CLASSES).fit(tasks, Plan("traced", 2)))
    assert [(task, "illegal memory" in str(error)) for task, error in results] == [(t, True) for t in tasks]
    assert out.getvalue() == "built\n"


def test_an_eager_loss_can_print_values_and_stop_at_a_breakpoint(monkeypatch, capsys):
    class Curious(Plain):
        def weight(self, batch, progress):
            print(f"epoch {progress.epoch:.0f}")
            breakpoint()
            return 1.0

    stops = []
    monkeypatch.setattr("sys.breakpointhook", lambda: stops.append(1))
    fit(Curious, bench.TrainConfig(epochs=2), EAGER, seeds=[1])
    assert (capsys.readouterr().out, stops) == ("epoch 1\nepoch 2\n", [1, 1])


def test_layers_in_a_plain_list_are_refused():
    class Listed(Plain):
        def prepare(self, rows):
            self.encoders = [nn.Linear(2, 2)]

    with pytest.raises(ValueError, match=r"Listed\.encoders holds parameters that would never be trained"):
        fit(Listed, BRIEF, EAGER)


def test_a_gpu_that_runs_out_of_memory_shrinks_the_stack(monkeypatch):
    from benchmark._engine import fitting

    real = fitting.Training

    def cramped(models, rows, *rest):
        if len(rows) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(models, rows, *rest)

    monkeypatch.setattr(fitting, "Training", cramped)
    results = fit(Plain, BRIEF, STACKED)
    assert [each.plan.stack for each in results] == [2, 2, 1]
    assert "ran out of memory" in results[0].plan.notice
    assert_same_models(results, fit(Plain, BRIEF, EAGER))
