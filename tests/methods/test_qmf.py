"""QMF's known answers, over three steps that share a history, and when it stops."""

import dataclasses

import numpy as np
import pytest
import torch

from benchmark.methods import qmf


def network(kit, dims, classes, rows):
    method = kit.build("qmf", dims, classes, rows)
    return qmf.Network(method.shape, method.config).double()


def test_three_steps_match_the_official_code_for_text_and_images(kit):
    vector = kit.vectors("qmf")
    labels, model = np.array(vector["inputs"]["labels"]), network(kit, (1, 1), 5, 6)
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
    model = network(kit, (1,), 2, 2)
    model.heads = kit.Constant(kit.tensor([[[0, 0], [0, 0]]]))
    assert model.loss(kit.batch([0, 1], classes=2), kit.progress())["ranking"] == 0


def test_the_network_is_mean_mlps(kit):
    ours = network(kit, (20, 59, 40), 15, 4).heads.state_dict()
    reference = kit.build("mean-mlp", (20, 59, 40), 15).heads.state_dict()
    assert ours.keys() == reference.keys()
    assert all(torch.equal(ours[name], reference[name]) for name in ours)


def test_it_stops_early_on_labels_that_it_can_only_memorise_and_then_trains_on_every_row(kit):
    rows = kit.blobs(80, (40, 40), 2, noise=100)
    rows = dataclasses.replace(rows, views=tuple(x / 100 for x in rows.views))
    model = kit.build("qmf", (40, 40), 2, 80, lr=0.01, hidden=32, held_out_fraction=0.5)
    assert len(list(model.fit(rows))) < model.config.epochs / 4
    assert (model.network.history > 0).sum() == 2 * 80
    assert "history" not in model.state()


@pytest.mark.parametrize(("rows", "settings"), [(60, {}), (3, {}), (60, {"held_out_fraction": 0})])
def test_it_trains_to_the_end_while_it_gains_or_if_no_row_is_held_out(kit, rows, settings):
    model = kit.build("qmf", (4, 3), 3, rows, epochs=15, hidden=32, **settings)
    assert len(list(model.fit(kit.blobs(rows)))) == 15
