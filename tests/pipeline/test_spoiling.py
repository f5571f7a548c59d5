"""What a plugin leaves alone reaches the method to the bit, and what is hidden reaches nothing."""

import dataclasses
from dataclasses import replace

import numpy as np
import pytest

import benchmark as bench
from benchmark._data import Dataset
from benchmark._pipeline.parts import split
from benchmark._pipeline.recording import Scorer
from benchmark._pipeline.spoiling import standard
from benchmark._pipeline.training import Recipe, train_one, training_rows
from benchmark._plugins.damage import named, select
from benchmark._plugins.loading import select_one
from benchmark._protocol.protocol import Protocol

RNG = np.random.default_rng(0)
LABELS = np.arange(60) % 3
VIEWS = tuple(RNG.normal(size=(60, w)) * 1e3 + LABELS[:, None] / 7 for w in (3, 4, 2))
DATA = Dataset("d", "D", VIEWS, LABELS, tuple("abc"), tuple("xyz"))


def by_hand(rows, chosen):
    return bench.Rows(tuple(view[chosen] for view in rows.views), rows.labels[chosen], rows.present[chosen])


def first_column_zeroed(rows):
    return replace(rows, views=tuple(np.where(np.arange(v.shape[1]) == 0, 0, v) for v in rows.views))


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.take(np.arange(len(rows.labels))[::-2]),
        lambda rows: by_hand(rows, rows.labels > 0),
        lambda rows: replace(
            rows, **{k: v for k, v in vars(by_hand(rows, np.s_[::-1])).items() if k[0] != "_"}
        ),
        lambda rows: first_column_zeroed(rows.take(rows.labels < 2)),
    ],
)
def test_rows_are_followed_through_a_scenario_however_it_picks_them(change):
    bench.scenario("pick")(lambda train, test, level, rng: (change(train), change(test)))
    parts = split(DATA, Protocol(), 1, scenario=named("scenario", "pick-1"))
    assert parts.rows.labels.tolist() == LABELS[parts.numbers].tolist()
    for view, original in zip(parts.rows.views, VIEWS, strict=True):
        np.testing.assert_array_equal(view[:, 1:], original[parts.numbers, 1:])


def test_a_condition_may_change_its_arguments_in_place_and_use_numpys_global_generator():
    @bench.condition("careless")
    def careless(test, train, level, rng):
        test.views[0][:, 0] += np.random.rand(len(test.labels))  # noqa: NPY002
        train.views[0][:] = 0
        return test

    parts = split(DATA, Protocol(), 1)
    spoiler = parts.spoiler()
    first, again = (next(spoiler.draws(named("condition", "careless-1"))) for _ in range(2))
    np.testing.assert_array_equal(first.views[0], again.views[0])
    np.testing.assert_array_equal(first.views[0][:, 1:], VIEWS[0][parts.test, 1:])
    assert first.corrupted.all()


def test_holding_rows_out_changes_no_spoilt_test_row():
    plain, held = (
        split(DATA, p, 1).spoiler() for p in (Protocol(), Protocol(validation=0.3, calibrated=True))
    )
    for condition in standard(3):
        np.testing.assert_equal(*(each.filled(next(each.draws(condition))) for each in (plain, held)))


class Masked(bench.Method):
    uses_mask = True

    def fit(self, rows):
        self.centre = np.hstack(rows.views).mean(0)

    def predict(self, views, present):
        assert not any(view[~shown].any() for view, shown in zip(views, present.T, strict=True))
        chance = 1 / (2 + np.abs(np.hstack(views) - self.centre).sum(1) + present.sum(1))
        return bench.Prediction(np.stack([chance, chance, 1 - 2 * chance], 1))


@pytest.mark.parametrize("method", ["masked", "tmc", "mlp"])
def test_changing_the_values_in_hidden_cells_changes_no_bit(method):
    bench.register("masked")(Masked)
    entry, (scenario,) = select_one(method), select("scenario", ["missing-0.4"])
    config = entry.config(None, {} if method == "masked" else {"epochs": 3})
    recipe, protocol = Recipe(entry, config, calibrate=True, rules=["oracle"]), Protocol(calibrated=True)
    parts = split(DATA, protocol, 1, scenario=scenario)
    shown = parts.rows.present[np.argsort(parts.numbers)]
    other = tuple(
        np.where(s[:, None], v, 1e9 * RNG.normal(size=v.shape)) for v, s in zip(VIEWS, shown.T, strict=True)
    )
    found = []
    for data in (DATA, dataclasses.replace(DATA, views=other)):
        model = train_one(recipe, parts := split(data, protocol, 1, scenario=scenario))
        found.append(Scorer(model, parts, ["last", "oracle"]).of_run(standard(3)).arrays)
    np.testing.assert_equal(*found)
    rows = training_rows(model, parts)
    assert rows.present.tolist() == parts.rows.present[parts.train].tolist()
    for view, present in zip(rows.views, rows.present.T, strict=True):
        filling = 0 if method == "masked" else view[present].mean(0)
        np.testing.assert_allclose(view[~present] - filling, 0, atol=1e-6)
