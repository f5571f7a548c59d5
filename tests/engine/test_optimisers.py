"""Each optimiser, with and without clipping, against an ordinary PyTorch loop."""

import numpy as np
import pytest
import torch
from engine_support import BRIEF, CLASSES, EAGER, STACKED, Plain, fit, make_rows
from torch.nn.functional import cross_entropy

import benchmark as bench
from benchmark._engine import streams
from benchmark._engine.fitting import rebuilt
from benchmark._engine.plan import Plan


def plain_loop(cls, seed, factory, clip_norm):
    rows = make_rows(seed)
    model = rebuilt(cls, bench.DataShape((5, 3, 4), CLASSES, 37), BRIEF, seed, "cpu").double()
    optimiser = factory(list(model.parameters()))
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)
    for epoch in range(1, 5):
        for batch in np.split(streams.batch_order(seed, epoch, 37), [16, 32]):

            def closure(batch=batch):
                optimiser.zero_grad()
                logits = model.logits([torch.tensor(view[batch]) for view in rows.views])
                loss = cross_entropy(logits, torch.tensor(rows.labels[batch]))
                loss.backward()
                if clip_norm:
                    torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
                return loss

            optimiser.step(closure)
        schedule.step()
    return model.state_dict()


def two_groups(parameters):
    return torch.optim.SGD(
        [{"params": parameters[:1], "lr": 0.3}, {"params": parameters[1:]}], 0.01, 0.9, nesterov=True
    )


@pytest.mark.parametrize("plan", [EAGER, STACKED], ids=lambda plan: plan.path)
@pytest.mark.parametrize("clip_norm", [None, 0.4])
@pytest.mark.parametrize(
    ("rule", "reference"),
    [
        (bench.Adam(0.02, 0.1), lambda p: torch.optim.Adam(p, 0.02, weight_decay=0.1)),
        (bench.Adam(0.02, 0.1, decoupled=True), lambda p: torch.optim.AdamW(p, 0.02, weight_decay=0.1)),
        (bench.SGD(0.02, 0.9, 0.1), lambda p: torch.optim.SGD(p, 0.02, 0.9, weight_decay=0.1)),
        (bench.SGD(0.02), lambda p: torch.optim.SGD(p, 0.02)),
        (None, lambda p: torch.optim.AdamW(p, 0.02, amsgrad=True)),
        (None, lambda p: torch.optim.Adafactor(p, 0.05)),  # Not element-wise, so it must not see a stack.
        (None, two_groups),
    ],
)
def test_the_engine_equals_an_ordinary_pytorch_loop(rule, reference, clip_norm, plan):
    class Scheduled(Plain):
        def stages(self):
            return [
                bench.Stage(4, rule or reference, lr_factor=lambda e: 0.5 ** (e - 1), clip_norm=clip_norm)
            ]

    for seed, fitted in zip((1, 2, 3), fit(Scheduled, BRIEF, plan), strict=True):
        assert (fitted.plan.path, fitted.plan.stack, fitted.plan.notice) == (plan.path, plan.stack, "")
        expected = plain_loop(Scheduled, seed, reference, clip_norm)
        torch.testing.assert_close(fitted.model.state_dict(), expected, rtol=1e-9, atol=1e-9)


def test_an_optimiser_that_evaluates_the_loss_leaves_the_fast_path_with_a_notice():
    def lbfgs(parameters):
        return torch.optim.LBFGS(parameters, 0.1, max_iter=3)

    class Searches(Plain):
        def stages(self):
            return [bench.Stage(4, lbfgs, lr_factor=lambda epoch: 0.5 ** (epoch - 1))]

    first, _, _ = fit(Searches, BRIEF, STACKED)
    assert first.plan.path == "eager" and "LBFGS evaluates the loss" in first.plan.notice
    torch.testing.assert_close(first.model.state_dict(), plain_loop(Searches, 1, lbfgs, None))


def test_an_optimiser_from_torch_is_not_recorded_in_a_graph():
    class Own(Plain):
        def stages(self):
            return [bench.Stage(2, torch.optim.AdamW)]

    first, _, _ = fit(Own, BRIEF, Plan("graph", 3))
    assert (first.plan.path, first.plan.stack) == ("traced", 3) and "its optimiser" in first.plan.notice


def test_an_optimiser_that_is_already_made_is_refused_with_the_fix():
    with pytest.raises(TypeError, match="lambda parameters"):
        bench.Stage(1, torch.optim.SGD([torch.nn.Parameter(torch.ones(1))]))
    with pytest.raises(ValueError, match="clip_norm is 0"):
        bench.Stage(1, bench.SGD(1), clip_norm=0)
