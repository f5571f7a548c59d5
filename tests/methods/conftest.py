"""Tools that put known tensors through a method's own `loss` and `forward`."""

import dataclasses
import importlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ROOT
from torch import nn

from benchmark import Batch, DataShape, Progress, TrainingRows
from benchmark._plugins.registry import methods as entries


class Constant(nn.Module):
    """Stands in for a network. It keeps the inputs that it was last given."""

    def __init__(self, output):
        super().__init__()
        self.output = output

    def forward(self, inputs):
        self.inputs = inputs
        return self.output


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def leaf(values):
    return tensor(values).requires_grad_()


def vectors(name):
    return json.loads((ROOT / "tests" / "vectors" / f"{name}.json").read_text())


def entry(name):
    importlib.import_module(f"benchmark.methods.{name.replace('-', '_')}")
    return entries[name]


def build(name, dims=(1, 1, 1), classes=5, rows=4, **settings):
    """A registered method with seeded weights, in float64."""
    method = entry(name)
    torch.manual_seed(0)
    model = method.cls(DataShape(tuple(dims), classes, rows), method.config(None, settings))
    return model.double() if method.neural else model


def with_evidence(name, evidence, **settings):
    """The method with its networks replaced by `evidence` [views, rows, classes], and that tensor."""
    evidence = leaf(evidence)
    model = build(name, (1,) * len(evidence), **settings)
    model.evidence = lambda views: evidence
    return model, evidence


def batch(labels, views=(), classes=5):
    labels = torch.as_tensor(labels)
    views = views if len(views) else [torch.zeros(len(labels), 1)]
    return Batch(views, labels, torch.eye(classes, dtype=torch.float64)[labels], torch.arange(len(labels)))


def progress(epoch=1, epochs=100):
    return Progress(tensor(epoch), epochs)


def same(actual, expected, tolerance=1e-9):
    actual = actual.detach().numpy() if torch.is_tensor(actual) else actual
    expected = expected.detach().numpy() if torch.is_tensor(expected) else expected
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def same_total(terms, value, wrt=None, gradient=None):
    """The terms add up to `value`, whose gradient with respect to `wrt` is `gradient`."""
    total = sum(terms.values())
    same(total, value)
    if wrt is not None:
        same(torch.autograd.grad(total, wrt, retain_graph=True)[0], gradient)


def same_opinion(prediction, expected):
    """`prediction` is the Dirichlet opinion that the vector's outputs describe."""
    alpha = np.array(expected["fused_evidence"]) + 1
    same(prediction.probabilities, expected.get("fused_probability", alpha / alpha.sum(-1, keepdims=True)))
    same(prediction.uncertainty, expected.get("fused_uncertainty", alpha.shape[-1] / alpha.sum(-1)))
    same(prediction.classes, expected.get("prediction", alpha.argmax(-1)))
    if "view_uncertainty" in expected:
        same(prediction.view_uncertainty, expected["view_uncertainty"])


def load(layer, weight, bias=None):
    with torch.no_grad():
        layer.weight.copy_(tensor(weight).reshape(layer.weight.shape))
        if bias is not None:
            layer.bias.copy_(tensor(bias))


def blobs(rows=60, dims=(4, 3), classes=3, noise=0.3, seed=0):
    """Gaussian clusters. Every seed draws around the same centres."""
    labels = np.arange(rows) % classes
    centres, draws = np.random.default_rng(99), np.random.default_rng(seed)
    views = [centres.normal(size=(classes, d))[labels] + noise * draws.normal(size=(rows, d)) for d in dims]
    return TrainingRows(tuple(views), labels, seed)


def with_gaps(rows, hidden=0.0):
    """Every second row lacks one view."""
    position = np.arange(len(rows.labels))[:, None]
    present = (position % 2 == 0) | (position // 2 % len(rows.views) != np.arange(len(rows.views)))
    views = tuple(np.where(has[:, None], x, hidden) for x, has in zip(rows.views, present.T, strict=True))
    return dataclasses.replace(rows, views=views, present=present)


@pytest.fixture(scope="session")
def kit():
    tools = [Constant, tensor, leaf, vectors, build, with_evidence, batch, progress]
    tools += [same, same_total, same_opinion, load, blobs, with_gaps, entry]
    return SimpleNamespace(**{tool.__name__: tool for tool in tools})
