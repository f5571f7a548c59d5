"""UIMC's known answers, and how it treats absent views."""

import dataclasses

import numpy as np
import pytest

from benchmark import DataShape, TrainingRows
from benchmark._api.prediction import arrays_of
from benchmark.methods import uimc


def load_network(kit, network, given):
    for view, layers in enumerate(network.heads.networks):
        kit.load(layers[0], given["hidden_weight"][view], given["hidden_bias"][view])
        kit.load(layers[-1], given["output_weight"][view], given["output_bias"][view])


def fitted(kit, rows, **settings):
    dims = [x.shape[1] for x in rows.views]
    model = kit.build("uimc", dims, 4, len(rows.labels), **{"epochs": 1, "hidden": 5, **settings})
    model.epochs_run = len(list(model.fit(rows)))
    return model


def test_loss_and_gradients_match_the_official_code(kit):
    given, expected, cases = kit.vectors("uimc")["loss"].values()
    network = uimc.Network(DataShape((3, 2, 4), 4, 4), kit.build("uimc", hidden=5).config).double()
    load_network(kit, network, given)
    views = [kit.tensor(x) for x in given["features"]]
    kit.same_opinion(network(views), expected)
    evidence = network.evidence(views)
    kit.same(evidence, expected["evidence"])
    network.evidence = lambda views: evidence
    for case in cases:
        terms = network.loss(kit.batch(given["labels"], classes=4), kit.progress(case["epoch"]))
        kit.same(terms["views"], sum(case["view_loss"]))
        kit.same_total(terms, case["total_loss"], evidence, case["grad_total_wrt_evidence"])
        for layers, gradient in zip(
            network.heads.networks, case["grad_total_wrt_hidden_weight"], strict=True
        ):
            kit.same_total(terms, case["total_loss"], layers[0].weight, gradient)


def test_imputation_scaling_and_votes_match_the_official_code(kit, monkeypatch):
    """Our sampler is a cheaper one, so each Gaussian is checked, and the vector's draws are passed on."""
    vector = kit.vectors("uimc")
    given, training_cells, test_cells, expected = vector["imputation"].values()
    cells, draw = training_cells + test_cells, uimc.Gaussian.draw

    def official_draws(gaussian, normals):
        cell = next(
            cell for cell in cells if np.array_equal(np.round(gaussian.mean, 9), np.round(cell["mean"], 9))
        )
        cells.remove(cell)
        directions = draw(gaussian, np.eye(sum(gaussian.factor.shape))) - gaussian.mean
        kit.same(directions.T @ directions, cell["covariance"])
        return np.array(cell["draws"])

    trained, trainer = [], uimc.Trainer
    monkeypatch.setattr(uimc.Gaussian, "draw", official_draws)
    monkeypatch.setattr(uimc, "Trainer", lambda network, rows: trained.append(rows) or trainer(network, rows))
    views, present = (
        tuple(map(np.array, given["training_features"])),
        np.array(given["training_available"], bool),
    )
    rows = TrainingRows(views, np.array(given["training_labels"]), 0, present=present)
    model = fitted(kit, rows, neighbours=given["k"], copies=given["copies"])
    kit.same(trained[0].labels, expected["expanded_labels"])
    kit.same(np.concatenate(model.means), np.concatenate(expected["second_scaler_mean"]))
    kit.same(np.concatenate(model.scales), np.concatenate(expected["second_scaler_std"]))
    kit.same(np.hstack(trained[0].views).std(0), np.ones(9))

    load_network(kit, model.network, vector["loss"]["inputs"])
    views, present = list(map(np.array, given["test_features"])), np.array(given["test_available"], bool)
    found = {
        (row, view): np.flatnonzero(chosen).tolist()
        for view, neighbourhood in enumerate(model.neighbourhoods(views, present))
        for row, chosen in zip(*neighbourhood, strict=True)
    }
    assert found == {(cell["row"], cell["view"]): cell["neighbours"] for cell in test_cells}
    prediction, alpha = model.predict(views, present), np.array(expected["draw_fused_evidence"]) + 1
    assert not cells
    kit.same(prediction.classes, expected["prediction"])
    kit.same(prediction.probabilities, (alpha / alpha.sum(-1, keepdims=True)).mean(1))
    kit.same(prediction.uncertainty, (4 / alpha.sum(-1)).mean(1))
    kit.same(prediction.diagnostics["vote_share"], [1, 0.75, 1, 0.5])


def test_hidden_cells_change_no_bit(kit):
    predictions = []
    for hidden in (0.0, np.nan):
        model = fitted(kit, kit.with_gaps(kit.blobs(30, (4, 3, 2)), hidden), copies=3)
        test = kit.with_gaps(kit.blobs(12, (4, 3, 2), seed=1), hidden)
        predictions.append(arrays_of(model.predict(test.views, test.present)))
    assert all(np.array_equal(x, predictions[1][name]) for name, x in predictions[0].items())


def test_an_incomplete_row_is_predicted_alike_alone_in_chunks_and_by_a_restored_model(kit, monkeypatch):
    model, test = fitted(kit, kit.with_gaps(kit.blobs(30)), copies=3), kit.with_gaps(kit.blobs(12, seed=1))
    whole = arrays_of(model.predict(test.views, test.present))
    restored = kit.build("uimc", (4, 3), 4, 30, hidden=5, copies=3)
    restored.load_state(model.state())
    for size in (1, 5):
        monkeypatch.setattr(uimc, "QUERY_ROWS", size)
        for name, x in arrays_of(restored.predict(test.views, test.present)).items():
            kit.same(x, whole[name])


def test_copies_shorten_the_training_in_proportion(kit):
    assert fitted(kit, kit.blobs(20), epochs=7).epochs_run == 7
    assert fitted(kit, kit.with_gaps(kit.blobs(20)), epochs=7, copies=5).epochs_run == 3  # ⌈7 · 20 / 60⌉


@pytest.mark.parametrize("training_draws", ["class", "all"])
def test_training_draws_come_from_the_rows_class_or_from_all_rows(kit, training_draws):
    rows = kit.with_gaps(kit.blobs(24))
    model = fitted(kit, rows, training_draws=training_draws)
    model.config = dataclasses.replace(model.config, copies=5000)
    views, _ = model.expanded(rows.labels, np.random.default_rng(0))
    draws = views[0][1:5001]  # Of row 1, which lacks the first view.
    source = rows.views[0][rows.present[:, 0] & ((rows.labels == 1) | (training_draws == "all"))]
    spread = np.cov(source.T) + 1e-3 * np.eye(4)
    kit.same(draws.mean(0), source.mean(0), 0.05)
    kit.same(np.cov(draws.T), spread, 0.06 * spread.max())


def test_without_neighbours_all_rows_serve_and_without_those_a_standard_normal(kit):
    rows = kit.blobs(9, (4, 3, 2))
    present = np.eye(3, dtype=bool)[[0, 0, 0, 0, 1, 1, 1, 1, 2]]  # No row has two views.
    model = fitted(kit, dataclasses.replace(rows, present=present), copies=2000)
    _, second, third = model.completed([x[:1] for x in rows.views], present[:1])
    kit.same(second.mean(0), rows.views[1][4:8].mean(0), 0.1)
    kit.same(np.cov(second.T), np.cov(rows.views[1][4:8].T), 0.15)
    kit.same(third.mean(0), [0, 0], 0.1)
    kit.same(np.cov(third.T), np.eye(2), 0.1)


def test_the_nearest_rows_are_those_of_a_stable_sort():
    distances = np.random.default_rng(0).integers(4, size=(50, 9)).astype(float)
    for count in (1, 3, 9, 20):
        assert np.array_equal(
            uimc.nearest(distances, count), distances.argsort(kind="stable").argsort() < count
        )
