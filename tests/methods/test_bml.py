"""BML's known answers, and the mismatches that it trains on."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats

from benchmark.methods import bml

CPU = torch.device("cpu")


def test_fusion_loss_and_gradients_match_the_official_code(kit, monkeypatch):
    vector = kit.vectors("bml")
    given, expected = vector["inputs"], vector["outputs"]
    model = kit.build("bml", hidden=2, code_width=3, gate_width=4)
    codes, logits = kit.leaf(given["codes"]), kit.leaf(given["logits"])
    model.encoders, model.classifiers = kit.Constant(codes), kit.Constant(logits)
    for view, gate in enumerate(model.gates):
        kit.load(gate[0], given["gate_hidden_weight"][view], given["gate_hidden_bias"][view])
        kit.load(gate[-1], given["gate_output_weight"][view], [given["gate_output_bias"][view]])
    kit.same(bml.ambiguity(logits), expected["view_ambiguity"])
    kit.same(bml.disagreement(logits), expected["view_disagreement"])

    prediction, weights = model(None), np.transpose(expected["view_weight"])
    kit.same(prediction.probabilities, expected["fused_probability"])
    kit.same(prediction.classes, expected["prediction"])
    kit.same(prediction.diagnostics["view_weights"], weights)
    kit.same(prediction.routing_weights, weights / weights.sum(1, keepdims=True))
    assert prediction.uncertainty is None

    donors = torch.where(torch.tensor(given["target"]) == 1, torch.arange(4), torch.tensor([1, 0, 0, 1]))
    monkeypatch.setattr(bml, "draw_donors", lambda *_: donors)
    terms = model.loss(kit.batch(given["labels"], torch.zeros(3, 4, 1)), kit.progress())
    kit.same(terms["classification"], expected["class_loss"])
    kit.same(terms["gates"], expected["gate_loss"])
    kit.same_total(terms, expected["total_loss"], codes, expected["grad_total_wrt_codes"])
    kit.same_total(terms, expected["total_loss"], logits, expected["grad_total_wrt_logits"])
    for gate, gradient in zip(model.gates, expected["grad_total_wrt_gate_hidden_weight"], strict=True):
        kit.same_total(terms, expected["total_loss"], gate[0].weight, gradient)


@pytest.mark.parametrize("draw", [0, 1])
def test_a_row_takes_its_donors_view_and_the_gate_is_told_whether_their_classes_agree(kit, monkeypatch, draw):
    case = kit.vectors("bml")["mismatch"][draw]
    views, rows = np.shape(case["donor"])
    model, seen = kit.build("bml", (1,) * views, 3, hidden=2), []
    gates = kit.leaf(np.zeros((views, rows)))
    model.consult = lambda views: seen.extend(views) or (torch.zeros(rows, 3).double(), None, gates)
    monkeypatch.setattr(bml, "draw_donors", lambda *_: torch.tensor(case["donor"]))
    terms = model.loss(kit.batch(case["labels"], [torch.arange(rows)[:, None]] * views, 3), kit.progress())
    kit.same(torch.cat(seen, 1).T, case["donor"])
    kit.same(torch.autograd.grad(terms["gates"], gates)[0] < 0, np.array(case["target"], bool), 0)


@pytest.mark.parametrize(
    ("views", "rows", "fraction", "count"), [(2, 9, 0.5, 4), (5, 100, 0.29, 29), (4, 3, 0, 0)]
)
def test_each_view_is_permuted_within_the_chosen_rows(views, rows, fraction, count):
    torch.manual_seed(0)
    donors = torch.stack([bml.draw_donors(views, rows, fraction, CPU) for _ in range(200)])
    assert (donors.sort().values == torch.arange(rows)).all()
    moved = (donors != torch.arange(rows)).sum(1)  # [draws, rows]: how many of a row's views
    assert moved.max() == (views // 2 if count else 0)
    assert (moved > 0).sum(1).max() == count


def test_donors_have_the_distribution_of_a_uniform_choice_and_shuffle():
    """Both of two rows are marked in the first view a quarter of the time, and then swap half of the time."""
    torch.manual_seed(0)
    draws = [bml.draw_donors(2, 4, 0.5, CPU) for _ in range(3000)]
    counts = Counter(tuple(donors.flatten().tolist()) for donors in draws)
    unchanged = counts.pop((0, 1, 2, 3) * 2)
    assert len(counts) == 12  # Six pairs of rows, in either view.
    assert stats.chisquare([unchanged, *counts.values()], [2250] + [750 / 12] * 12).pvalue > 0.01


def test_the_rate_follows_the_official_schedule(kit):
    schedule = kit.vectors("bml")["schedule"]
    [stage] = kit.build("bml", hidden=2).stages()
    kit.same(
        [stage.optimiser.lr * stage.lr_factor(epoch) for epoch in schedule["epoch"]], schedule["lr"], 1e-15
    )


def test_the_network_has_the_official_size_on_scene(kit):
    assert kit.build("bml", (20, 59, 40), 15).parameter_count() == 6_941_744
