"""MMDynamics and PDF, against their formulas written out row by row in NumPy."""

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from benchmark.methods import pdf

LABELS = [0, 2, 1, 2]


def affine(layer, x):
    return layer.weight.detach().numpy() @ x + layer.bias.detach().numpy()


def case(kit, name, dims):
    """A model with no weight at its starting value, and a batch."""
    model = kit.build(name, dims, 3, hidden=6).eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.4)
    return model, kit.batch(LABELS, [torch.rand(4, d).double() for d in dims], 3)


def trained_by(model, term):
    term.backward()
    return {name.split(".")[0] for name, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("dims", [(4,), (4, 3, 2)])
def test_mmdynamics_follows_its_formulas(kit, dims):
    model, batch = case(kit, "mmdynamics", dims)
    prediction, total = model(batch.views), 0
    for row, label in enumerate(LABELS):
        scaled = []
        for v, view in enumerate(batch.views):
            gate = expit(affine(model.gates[v], view[row].numpy()))
            code = np.maximum(affine(model.encoders[v][0], gate * view[row].numpy()), 0)
            p, (confidence,) = softmax(affine(model.heads[v], code)), affine(model.confidences[v], code)
            total += gate.mean() + (confidence - p[label]) ** 2 - np.log(p[label])
            scaled += list(confidence * code)
            kit.same(prediction.view_probabilities[v, row], p)
            kit.same(prediction.diagnostics["view_weights"][row, v], confidence)
        fused = softmax(affine(model.classifier, scaled))
        total -= np.log(fused[label])
        kit.same(prediction.probabilities[row], fused)
    kit.same_total(model.loss(batch, kit.progress()), total / 4)


def test_mmdynamics_detaches_nothing(kit):
    for term, last in (("confidence", "heads"), ("fused", "classifier")):
        model, batch = case(kit, "mmdynamics", (4, 3))
        found = trained_by(model, model.loss(batch, kit.progress())[term])
        assert found == {"gates", "encoders", "confidences", last}


def test_the_rate_of_mmdynamics_falls_fivefold_after_every_500_steps(kit):
    [stage] = kit.build("mmdynamics").stages()
    assert [stage.lr_factor(epoch) for epoch in (1, 500, 501, 1001)] == pytest.approx([1, 1, 0.2, 0.04])


@pytest.mark.parametrize("dims", [(4, 3), (4, 3, 2)])
def test_pdf_follows_its_formulas_and_calibrates_only_at_test_time(kit, dims):
    model, batch = case(kit, "pdf", dims)
    prediction, total, views = model(batch.views), 0, range(len(dims))
    for row, label in enumerate(LABELS):
        codes = [np.maximum(affine(model.encoders[v][0], batch.views[v][row].numpy()), 0) for v in views]
        logits = np.array([affine(model.heads[v], codes[v]) for v in views])
        for v in views:
            for layer in model.confidences[v]:
                codes[v] = affine(layer, codes[v])
        c, p = expit(np.ravel(codes)), softmax(logits, 1)
        belief = np.array([c[v] + np.log(np.delete(c, v).prod()) / np.log(c.prod()) for v in views])
        spread = abs(p - 1 / 3).mean(1)
        weights = softmax([belief[v] * min(1, spread[v] / np.delete(spread, v).mean()) for v in views])
        kit.same(prediction.routing_weights[row], weights, 1e-7)
        kit.same(prediction.probabilities[row], softmax(weights @ logits), 1e-7)
        total += (abs(c - p[:, label]) - np.log(p[:, label])).sum()
        total -= np.log(softmax(softmax(belief) @ logits)[label])
    kit.same(sum(model.loss(batch, kit.progress()).values()), total / 4, 1e-7)


@pytest.mark.parametrize("term", ["fused", "views", "confidence"])
def test_only_the_confidence_loss_trains_pdfs_confidence_heads_and_it_trains_nothing_else(kit, term):
    model, batch = case(kit, "pdf", (4, 3))
    expected = {"confidences"} if term == "confidence" else {"encoders", "heads"}
    assert trained_by(model, model.loss(batch, kit.progress())[term]) == expected


def test_pdf_is_defined_where_views_are_certain_hopeless_flat_or_alone(kit):
    beliefs = pdf.co_belief(kit.tensor([[0, -1e4, -5e-9], [0, -1e4, -5e-9]]))
    kit.same(beliefs[0], [1, 0.5, 1.25], 1e-7)
    kit.same(pdf.calibration(kit.tensor([[[0.5, 0.5]] * 2, [[0.5, 0.5], [0.9, 0.1]]])), [[1, 0], [1, 1]])
    model, batch = case(kit, "pdf", (4,))
    kit.same(model(batch.views).routing_weights, np.ones((4, 1)))
