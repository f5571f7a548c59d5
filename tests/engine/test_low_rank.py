"""The cheaper order of products gives what the method's code gives, whatever is done between two layers."""

import contextlib

import pytest
import torch
from engine_support import CLASSES, EAGER, Plain, assert_same_models, fit, make_rows
from torch import nn

import benchmark as bench
from benchmark._engine.fast import low_rank
from benchmark._engine.loop import Training
from benchmark._engine.plan import Plan
from benchmark._engine.tensors import restore, snapshot
from benchmark._plugins.loading import select

WIDTH = 24


def penalised(net, a, b):
    (slope,) = torch.autograd.grad(net.one(a).square().sum() + a.sum(), a, create_graph=True)
    return net.one(b + slope)


def hooked(net, a, b):
    a.register_hook(lambda gradient: 1.01 * gradient)
    return net.one(a)


def changed_later(net, a, b):
    joined = torch.stack([a, full := b.tanh() + 0], 1)
    full.mul_(1.01)
    return net.two(joined.flatten(1))


@pytest.mark.parametrize(
    ("between", "reordered"),
    [
        (lambda net, a, b: net.one(net.norm(a)) + net.one(b), True),
        (lambda net, a, b: net.one(torch.stack([net.norm(a), b.relu()], 1)).sum(1), True),
        (lambda net, a, b: net.two(torch.cat([a, nn.functional.layer_norm(b, [WIDTH])], dim=1)), True),
        (changed_later, True),
        (lambda net, a, b: net.one(a.relu_()), False),
        (lambda net, a, b: net.one(torch.cat([a, b], 0))[: len(a)], False),
        (lambda net, a, b: net.one(nn.functional.layer_norm(a, a.shape)), False),
        (penalised, None),
        (hooked, None),
        (lambda net, a, b: net.one((a.data.mul_(1.001), a)[1]), None),
    ],
)
def test_a_trace_trains_as_the_code_does(monkeypatch, between, reordered):
    class Net(Plain):
        def __init__(self, shape, config):
            super().__init__(shape, config)
            self.a, self.b = nn.Linear(5, WIDTH), nn.Linear(3, WIDTH, bias=False)
            self.norm, self.one, self.two = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3), nn.Linear(2 * WIDTH, 3)

        def logits(self, views):
            return between(self, self.a(views[0]), self.b(views[1]))

    calls, real = [], low_rank._linear
    monkeypatch.setattr(low_rank, "_linear", lambda *arguments: calls.append(1) or real(*arguments))
    monkeypatch.setattr("benchmark._engine.fast.tracing._recent", [])
    config = bench.TrainConfig(epochs=3, lr=0.05)
    (traced,) = fit(Net, config, Plan("traced"), [1])
    assert (traced.plan.path, reordered in (None, bool(calls))) == ("traced", True)
    assert_same_models([traced], fit(Net, config, EAGER, [1]))


@pytest.mark.parametrize("entry", [each for each in select(["all"])[0] if each.neural], ids=lambda x: x.name)
def test_a_built_in_methods_terms_and_gradients_are_unchanged(entry):
    rows = make_rows(0)
    model = entry.cls(bench.DataShape((5, 3, 4), CLASSES, 37), entry.config()).double()
    with torch.no_grad():
        model.prepare(rows)
    training = Training([model], [rows], EAGER)
    inputs = training.batches.everything(0)._replace(epoch=training.batches.scalar(1))
    for (step,) in training.steps[-1]:
        results, state = [], snapshot(model)
        for mode in (contextlib.nullcontext(), low_rank.LowRank()):
            restore(model, state)
            torch.manual_seed(0)
            with mode:
                results.append(step(inputs)[1:])
        torch.testing.assert_close(*results, rtol=1e-9, atol=1e-9)
