"""TEF's search, and the decisions that it takes on held-out rows."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

from benchmark import DataShape, Prediction
from benchmark.methods import tef
from benchmark.methods.tef import Genome


@pytest.mark.parametrize(
    ("views", "budget", "most"), [(2, "full", 588), (6, "full", 588), (6, "reduced", 32)]
)
def test_the_search_is_bounded_and_trains_each_valid_genome_once(views, budget, most):
    seen = []
    tef.evolve(
        views, tef.BUDGETS[budget], lambda genome: seen.append(genome) or 0.5, np.random.default_rng(0)
    )
    assert len(set(seen)) == len(seen) <= most
    for genome in seen:
        assert len(genome.operators) + 1 == len(genome.views) <= 2 * views
        assert set(genome.views) <= set(range(views))
        assert set(genome.operators) <= set(range(5))


def test_the_search_climbs_beyond_its_first_generation():
    scores = []

    def fitness(genome):
        scores.append(genome.views.count(0))
        return scores[-1]

    tef.evolve(4, tef.BUDGETS["full"], fitness, np.random.default_rng(0))
    assert max(scores[:28]) == 1
    assert max(scores) >= 5


def test_crossover_moves_each_leaf_with_its_operator():
    parents = Genome((0, 1, 2), (1, 2)), Genome((10, 11, 12, 13), (11, 12, 13))
    for seed in range(20):
        first, second = tef.crossover(*parents, np.random.default_rng(seed))
        assert sorted(first.views + second.views) == [0, 1, 2, 10, 11, 12, 13]
        assert (first.operators, second.operators) == (first.views[1:], second.views[1:])


def test_mutation_changes_exactly_one_symbol():
    parent = Genome((0, 1, 0), (4, 2))
    for seed in range(20):
        child = tef.mutate(parent, 2, np.random.default_rng(seed))
        assert np.not_equal(sum(parent, ()), sum(child, ())).sum() == 1


def fusion(kit):
    return tef.Fusion(DataShape((4, 3), 3, 200), kit.build("tef").config, Genome((0, 1, 0), (2, 1))).double()


@pytest.mark.parametrize(("rows", "chunks"), [(192, [64, 64, 64]), (130, [64, 64, 2]), (65, [64])])
def test_an_update_averages_the_losses_of_its_chunks(kit, rows, chunks):
    model, data = fusion(kit), kit.blobs(rows, (4, 3, 3))

    def loss(start, end):
        batch = kit.batch(data.labels[start:end], [torch.tensor(x[start:end]) for x in data.views], 3)
        return sum(model.loss(batch, kit.progress(9)).values()).item()

    separately = [loss(64 * position, 64 * position + size) for position, size in enumerate(chunks)]
    assert loss(0, rows) == pytest.approx(np.mean(separately))
    assert model.stages()[0].min_batch == 130  # Fewer rows are leftover batches, which are discarded.


def test_vast_evidence_does_not_overflow_float32(kit):
    model = fusion(kit)
    model.evidence = lambda inputs: torch.tensor([[[0.0, 0, 0]], [[0, 0, 0]], [[1e30, 2e30, 1]]])
    kit.same(model(None).probabilities, [[0.2, 0.8, 0]], 1e-4)


def test_fitting_keeps_the_best_held_out_epoch_and_can_be_copied_and_saved(kit, monkeypatch):
    trainers, train = [], tef.Trainer
    monkeypatch.setattr(tef, "Trainer", lambda *given: trainers.append(train(*given)) or trainers[-1])
    monkeypatch.setitem(tef.BUDGETS, "reduced", tef.Budget(8, 3, 1))
    rows, settings = kit.blobs(80), {"width": 8, "epochs": 60, "lr": 0.03, "patience": 5, "lr_patience": 2}
    model = kit.build("tef", (4, 3), 3, 80, **settings)
    epochs = [copy.deepcopy(model) for _ in model.fit(rows)]
    assert len(trainers) == 11  # Every two-leaf genome, then stage 2.

    _, held_out = rows.hold_out(1 / 8)
    predictions = [each.predict(held_out.views) for each in epochs]
    errors = [np.sum(each.classes != held_out.labels) for each in predictions]
    best = np.lexsort(([log_loss(held_out.labels, each.probabilities) for each in predictions], errors))[0]
    assert len(epochs) == np.argmin(errors) + 1 + 5
    assert trainers[-1].lr_factor <= 0.3**2
    expected = epochs[best].predict(rows.views).probabilities
    kit.same(model.predict(rows.views).probabilities, expected)

    restored = kit.build("tef", (4, 3), 3, 80, **settings)
    restored.load_state(model.state())
    kit.same(restored.predict(rows.views).probabilities, expected)
    assert all(array.dtype.kind in "if" for array in model.state().values())


def test_the_kept_epoch_has_the_best_accuracy_and_then_the_best_log_loss(kit):
    network = torch.nn.Linear(1, 1)
    best = tef.BestEpoch(network, kit.blobs(2, classes=2))
    for epoch, true in enumerate([(0.9, 0.4), (0.6, 0.6), (0.7, 0.7), (0.65, 0.65), (1.0, 0.49)]):
        network.bias.data.fill_(epoch)
        probabilities = np.array([[true[0], 1 - true[0]], [1 - true[1], true[1]]])
        network.predict = lambda views, probabilities=probabilities: Prediction(probabilities)
        best.update()
    best.restore()
    assert (network.bias.item(), best.epochs_since) == (2, 3)


def test_only_the_reduced_budget_carries_a_caveat(kit):
    config = kit.build("tef").config
    assert "reduced" in config.caveat()
    assert not dataclasses.replace(config, budget="full").caveat()
