"""QMF's known answers, over three steps that share a history."""

import dataclasses

import numpy as np
import torch


def test_three_steps_match_the_official_code_for_text_and_images(kit):
    vector = kit.vectors("qmf")
    labels, model = np.array(vector["inputs"]["labels"]), kit.build("qmf", (1, 1), rows=6)
    for given, expected in zip(vector["inputs"]["steps"], vector["text_image"]["steps"], strict=True):
        logits = kit.leaf(given["logits"])
        model.heads = kit.Constant(logits)
        batch = dataclasses.replace(kit.batch(labels[given["rows"]]), rows=torch.tensor(given["rows"]))
        terms = model.loss(batch, kit.progress())
        kit.same(terms["views"], sum(expected["view_loss"]))
        kit.same(terms["fused"], expected["fused_loss"])
        kit.same(terms["ranking"], sum(expected["rank_loss"]))
        kit.same_total(terms, expected["total_loss"], logits, expected["grad_total_wrt_logits"])
        prediction = model(None)
        kit.same(prediction.probabilities, kit.tensor(expected["fused_logits"]).softmax(-1))
        kit.same(prediction.diagnostics["view_weights"].T, expected["view_weight"])
        kit.same(model.history, expected["history_after"])


def test_a_history_of_equal_losses_ranks_nothing(kit):
    model = kit.build("qmf", (1,), 2, rows=2)
    model.heads = kit.Constant(kit.tensor([[[0, 0], [0, 0]]]))
    assert model.loss(kit.batch([0, 1], classes=2), kit.progress())["ranking"] == 0


def test_the_network_is_mean_mlps(kit):
    ours, reference = (kit.build(name, (20, 59, 40), 15).heads.state_dict() for name in ("qmf", "mean-mlp"))
    assert ours.keys() == reference.keys()
    assert all(torch.equal(ours[name], reference[name]) for name in ours)
