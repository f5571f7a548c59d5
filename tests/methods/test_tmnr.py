"""TMNR's known answers: its neighbours, its loss, and four steps through the engine."""

import dataclasses

import numpy as np
import torch

from benchmark import TrainingRows
from benchmark._engine.loop import Training
from benchmark._engine.plan import Plan
from benchmark.methods import tmnr


def rows_of(given):
    return TrainingRows(tuple(map(np.array, given["features"])), np.array(given["labels"]), seed=0)


def test_neighbours_match_the_official_code(kit, monkeypatch):
    monkeypatch.setattr(tmnr, "SEARCH_ROWS", 3)
    given, expected = kit.vectors("tmnr")["neighbours"].values()
    model = kit.build("tmnr", (3, 2), 3, 12, neighbours=given["k"])
    model.prepare(rows_of(given))
    kit.same(model.neighbours, expected["neighbours"])
    kit.same(model.affinity, expected["affinity"])


def test_a_row_is_not_its_own_neighbour_and_duplicates_come_in_row_order():
    neighbours, affinity = tmnr.class_neighbours(torch.full((40, 30), 0.3), torch.zeros(40).long(), 2)
    assert neighbours.tolist() == [[1, 2], [0, 2]] + [[0, 1]] * 38
    assert (affinity == 1).all()


def test_loss_and_gradients_match_the_official_code(kit):
    given, expected, cases = kit.vectors("tmnr")["loss"].values()
    model, evidence = kit.with_evidence("tmnr", given["evidence"], classes=4, rows=6, neighbours=2)
    model.transition.data, model.affinity = kit.tensor(given["transition"]), kit.tensor(given["affinity"])
    model.neighbours = torch.tensor(given["neighbours"])
    kit.same_opinion(model(None), expected)
    rows = torch.tensor(given["batch_rows"])
    batch = dataclasses.replace(kit.batch(torch.tensor(given["labels"])[rows], classes=4), rows=rows)
    for case in cases:
        terms = model.loss(batch, kit.progress(case["epoch"]))
        kit.same(terms["views"], sum(case["view_loss"]))
        kit.same(terms["fused"], case["fused_loss"])
        kit.same(terms["diagonal"], given["beta"] * sum(expected["diagonal_loss"]))
        kit.same(terms["neighbours"], given["beta"] * sum(expected["neighbour_loss"]))
        kit.same(terms["consistency"], (case["epoch"] > 10) * given["gamma"] * expected["consistency_loss"])
        kit.same_total(terms, case["total_loss"], evidence, case["grad_total_wrt_evidence"])
        kit.same_total(terms, case["total_loss"], model.transition, case["grad_total_wrt_transition"])


def test_four_steps_of_the_engine_match_the_official_code(kit):
    """Each step is made an epoch of its own, so that it can have the vector's rows and epoch."""
    given, expected = kit.vectors("tmnr")["steps"].values()
    model, rows = kit.build("tmnr", (3, 2, 2), 4, 6, neighbours=given["k"], epochs=4), rows_of(given)
    for network, weight, bias in zip(model.heads.networks, given["weight"], given["bias"], strict=True):
        kit.load(network[0], weight, bias)
    model.prepare(rows)
    loss = model.loss

    def scripted(_, progress):
        step = int(progress.epoch) - 1
        chosen = given["batch_rows"][step]
        batch = kit.batch(rows.labels[chosen], [kit.tensor(x[chosen]) for x in rows.views], 4)
        return loss(dataclasses.replace(batch, rows=torch.tensor(chosen)), kit.progress(given["epoch"][step]))

    model.loss = scripted
    totals = [epoch.terms.sum().item() for epoch in Training([model], [rows], Plan("eager")).epochs()]
    kit.same(totals, expected["total_loss"])
    kit.same(model.transition, expected["transition"])
    for network, weight, bias in zip(model.heads.networks, expected["weight"], expected["bias"], strict=True):
        kit.same(network[0].weight, weight)
        kit.same(network[0].bias, bias)


def test_an_emptied_row_of_a_matrix_stays_finite(kit):
    model = kit.build("tmnr", (1,), 2, 1)
    model.transition.data = kit.tensor([[[[-1, -2], [3, 1]]]])
    with torch.no_grad():
        model.project()
    kit.same(model.transition[0, 0], [[0, 0], [0.75, 0.25]])


def test_the_matrices_are_not_counted_as_parameters(kit):
    assert kit.build("tmnr", (4, 3), 5, 100).parameter_count() == (4 + 1) * 5 + (3 + 1) * 5
