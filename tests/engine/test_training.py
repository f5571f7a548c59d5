import dataclasses

import numpy as np
import pytest
import torch
from engine_support import (
    BRIEF,
    CLASSES,
    EAGER,
    STACKED,
    Plain,
    assert_same_models,
    fit,
    fit_one,
    judged,
    make_rows,
)
from hypothesis import given
from hypothesis import strategies as st

import benchmark as bench
from benchmark._engine.fitting import Fitter, Task, predict
from benchmark._engine.kernels import TrainingKernels
from benchmark._engine.plan import Plan, batch_sizes, worth_compiling
from benchmark._engine.selection import Judge, Observer
from benchmark._pipeline import planning
from benchmark._pipeline.planning import choose_plan
from benchmark.methods.nlc import NLC
from benchmark.methods.rcml import RCML
from benchmark.methods.tmc import TMC
from benchmark.methods.tmur import TMUR

HANDWRITTEN = bench.DataShape((240, 76, 216, 47, 64, 6), 10, 1600)


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("mps", [False, True])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(monkeypatch, p, mps):
    if mps:
        monkeypatch.setattr(torch.Tensor, "is_mps", True)
        real = torch.randint
        monkeypatch.setattr(torch, "randint", lambda *a, **k: real(*a, **k).int().long())  # Only 32 bits.
    torch.manual_seed(0)
    with TrainingKernels(bfloat16=False):
        out = torch.nn.Dropout(p)(torch.ones(100_001, 4))
    dropped = (out == 0).double()
    np.testing.assert_allclose(dropped.mean(0), p, atol=0.006)
    np.testing.assert_allclose(out[out > 0], 1 / (1 - p), rtol=1e-3)
    np.testing.assert_allclose(np.corrcoef(dropped.T), np.eye(4), atol=0.015)


@given(st.integers(1, 500), st.integers(1, 64), st.integers(1, 64))
def test_batches_cover_the_rows_except_a_last_one_that_is_too_small(rows, size, smallest):
    sizes = batch_sizes(rows, size, bench.Stage(1, bench.SGD(1), min_batch=smallest))
    dropped = rows % size if rows > size and rows % size < smallest else 0
    assert sum(sizes) == rows - dropped
    assert set(sizes[:-1]) <= {size}


def test_the_plan_follows_from_shapes_and_the_compiler(monkeypatch):
    def plan(cls, device="cpu", **settings):
        chosen = choose_plan(cls(HANDWRITTEN, cls.Config(**settings)), 5, device)
        return chosen.path, chosen.stack

    monkeypatch.setattr(planning, "has_compiler", lambda: True)
    assert plan(RCML) == ("compiled", 5)
    assert plan(RCML, epochs=60) == ("traced", 5)
    assert plan(RCML, epochs=2) == ("eager", 1)
    assert plan(TMUR) == ("compiled", 1)
    assert plan(TMUR, "cuda:0") == ("traced", 5)
    monkeypatch.setattr(planning, "has_compiler", lambda: False)
    assert plan(RCML) == ("traced", 5)
    assert "no C++ compiler" in choose_plan(RCML(HANDWRITTEN, RCML.Config()), 5, "cpu").notice


@pytest.mark.parametrize(("dim", "path"), [(50, "eager"), (4659, "traced")])
def test_few_steps_are_traced_if_they_are_heavy(dim, path):
    with torch.device("meta"):
        model = NLC(bench.DataShape((dim,) * 4, 5, 548), NLC.Config())
    assert planning.count_steps(model, model.stages()) == 500
    assert choose_plan(model, 1, "cpu").path == path


def test_a_graph_is_compiled_for_many_steps_or_for_heavy_ones():
    plan = Plan("traced", seeds=5, compile="worthwhile")
    assert worth_compiling(plan, 4000, 10**5)
    assert worth_compiling(plan, 1000, 10**8)
    assert not worth_compiling(plan, 1000, 10**5)
    assert not worth_compiling(Plan("traced", seeds=5), 4000, 10**8)


def test_one_diverging_seed_is_named_and_leaves_its_stack_alone():
    class Fragile(TMC):
        def loss(self, batch, progress):
            poisoned = (batch.views[0].max() > 50) & (progress.epoch >= 3)
            return super().loss(batch, progress) | {"brittle": torch.where(poisoned, torch.inf, 0.0)}

    tasks = [judged(seed) for seed in (1, 2, 3)]
    tasks[1].rows.views[0][0, 0] = 100
    fitter = Fitter(Fragile, TMC.Config(epochs=5, batch_size=16), CLASSES)
    first, second, third = (result for _, result in fitter.fit(tasks, Plan("traced", 3)))
    assert str(second) == "loss term 'brittle' is not finite in epoch 3"
    assert first.plan.stack == 3
    assert_same_models([first, third], [fit_one(fitter, tasks[i], Plan("eager")) for i in (0, 2)])


def test_scoring_leaves_no_trace_of_the_test_rows_in_a_careless_model():
    class Careless(TMC):
        def prepare(self, rows):
            self.register_buffer("centre", torch.zeros(()))

        def evidence(self, views):
            self.centre.lerp_(views[0].mean().to(self.centre.dtype), 0.5)
            return super().evidence([x - self.centre for x in views])

    fitter = Fitter(Careless, TMC.Config(epochs=3), CLASSES)
    scored, unscored = (fit_one(fitter, task, Plan("eager")) for task in (judged(1), Task(make_rows(1))))
    assert_same_models([scored], [unscored], tolerance=0)


def test_the_oracle_keeps_the_first_best_epoch_and_validation_breaks_ties_by_log_loss():
    class Scripted(bench.Method):
        def predict(self, views):
            return bench.Prediction(np.array([[p, 1 - p] for p in self.chances]))

    model = Scripted(None, None)
    judges = {
        rule: Judge([np.zeros((2, 1))], np.array([0, 0]), rule == "validation")
        for rule in ("oracle", "validation")
    }
    observer = Observer(judges, 0, "cpu", is_apart=False)
    for model.chances in ([0.6, 0.4], [0.6, 0.6], [0.9, 0.9], [0.7, 0.7], [0.1, 0.99]):
        observer.observe(model, {})
    history = observer.finish(model)
    assert history.curves["test_accuracy"] == [0.5, 1, 1, 1, 0.5]
    assert (history.best["oracle"][0], history.states["oracle"].chances) == (2, [0.6, 0.6])
    assert (history.best["validation"][0], history.states["validation"].chances) == (3, [0.9, 0.9])


@pytest.mark.parametrize("plan", [EAGER, STACKED])
def test_a_method_that_uses_the_mask_gets_each_rows_own(plan):
    class Masked(Plain):
        uses_mask = True

        def forward(self, views, present):
            return bench.Prediction(present.to(views[0].dtype).softmax(1))

        def loss(self, batch, progress):
            absent = (~batch.present).long().argmax(1)
            return super().loss(batch, progress) | {"misplaced": (absent != batch.labels).sum()}

    rows = [make_rows(seed) for seed in (1, 2, 3)]
    rows = [dataclasses.replace(r, present=~np.eye(3, dtype=bool)[r.labels]) for r in rows]
    test = make_rows(9, 1100)  # More than one chunk.
    mask = np.eye(3, dtype=bool)[test.labels]
    tasks = [Task(each, {"oracle": Judge(test.views, test.labels, False, mask)}) for each in rows]
    for _, fitted in Fitter(Masked, BRIEF, CLASSES).fit(tasks, plan):
        assert fitted.plan.path == plan.path
        assert (fitted.history.curves["loss/misplaced"], fitted.history.curves["test_accuracy"]) == (
            [0] * 4,
            [1] * 4,
        )
        np.testing.assert_array_equal(predict(fitted.model, test.views, 0, "cpu", mask).classes, test.labels)
        np.testing.assert_allclose(predict(fitted.model, test.views, 0, "cpu").probabilities, 1 / 3)


def test_a_batch_without_a_mask_has_every_view():
    views = [torch.zeros(4, 2)] * 3
    assert bench.Batch(views, None, None, None).present.tolist() == [[True] * 3] * 4


def test_a_constraint_stays_on_the_fast_path_and_its_parameter_is_left_out_of_copies():
    class Weighted(Plain):
        training_only = ("shares",)

        def prepare(self, rows):
            self.shares = torch.nn.Parameter(torch.full([37], 1 / 37, dtype=torch.float64))

        def weight(self, batch, progress):
            return self.shares[batch.rows]

        def project(self):
            self.shares.clamp_(min=0).div_(self.shares.sum())

        def stages(self):
            return [bench.Stage(4, bench.Adam(0.003), after_step=self.project)]

    results = fit(Weighted, BRIEF, STACKED, scored=True)
    assert_same_models(results, fit(Weighted, BRIEF, EAGER))
    for fitted in results:
        shares = fitted.model.shares.detach()
        assert (fitted.plan.stack, float(shares.sum())) == (3, pytest.approx(1)) and shares.std() > 0
        assert set(fitted.history.states["oracle"]) == {"net.weight", "net.bias"}
        assert fitted.model.parameter_count() == 13 * 3
