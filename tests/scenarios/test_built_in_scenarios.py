"""Each scenario against its definition, counted by hand."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark import BenchError
from benchmark._data import Dataset
from benchmark._pipeline.parts import split
from benchmark._plugins.damage import select
from benchmark._protocol.protocol import Protocol
from benchmark.methods.tmc import TMC
from benchmark.scenarios import instance_noise

RNG = np.random.default_rng(0)
LABELS = np.arange(150) % 10
VIEWS = tuple(RNG.normal(size=(10, w))[LABELS] + RNG.normal(size=(150, w)) / 3 - 7 for w in (2, 3, 4))
DATA = Dataset("d", "D", VIEWS, LABELS, tuple("abcdefghij"), tuple("xyz"), given_test=np.arange(150) >= 100)
GIVEN = Protocol("given")


def under(name, seed=7, data=DATA, protocol=GIVEN):
    return split(data, protocol, seed, scenario=select("scenario", [name])[0])


def assert_rows_are_untouched(parts):
    assert (np.diff(parts.numbers) > 0).all()
    assert parts.numbers[parts.test].tolist() == list(range(100, 150))
    assert parts.rows.labels[parts.test].tolist() == LABELS[100:].tolist()
    for view, original, shown in zip(parts.rows.views, VIEWS, parts.rows.present.T, strict=True):
        np.testing.assert_array_equal(view[shown], original[parts.numbers[shown]])


@given(st.integers(0, 100), st.integers(0, 99))
def test_label_noise_changes_an_exact_number_of_labels(percent, seed):
    for family, steps in (("label-noise", set(range(1, 10))), ("pair-noise", {1})):
        parts = under(f"{family}-{percent / 100}", seed)
        moved = (parts.rows.labels - LABELS) % 10
        assert np.count_nonzero(moved) == percent
        assert set(moved) - {0} <= steps
        assert_rows_are_untouched(parts)


def test_label_noise_reaches_every_other_class_and_depends_on_the_seed():
    first, again, other = (under("label-noise-1", seed).rows.labels for seed in (1, 1, 2))
    assert set((first - LABELS)[:100] % 10) == set(range(1, 10))
    assert first.tolist() == again.tolist() != other.tolist()


def test_instance_noise_gives_rival_classes_and_trains_once(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path))
    doubts, seen = instance_noise._doubts, []
    monkeypatch.setattr(instance_noise, "_doubts", lambda *given: seen.append(doubts(*given)) or seen[-1])
    changed = [under(f"instance-noise-{level}").rows.labels[:100] for level in (0.29, 0.5)]
    ((_, rivals),) = seen
    assert (rivals != LABELS[:100]).all()
    for labels, count in zip(changed, (29, 50), strict=True):
        wrong = labels != LABELS[:100]
        assert (wrong.sum(), labels[wrong].tolist()) == (count, rivals[wrong].tolist())
    (kept,) = tmp_path.glob("instance-noise/*.npz")
    kept.write_bytes(kept.read_bytes()[:-40])
    assert under("instance-noise-0.5").rows.labels[:100].tolist() == changed[1].tolist()


def test_instance_noise_comes_from_tmc_at_its_released_rate_in_float64_on_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path))
    predict, trained = TMC.predict, []
    monkeypatch.setattr(TMC, "predict", lambda model, views: trained.append(model) or predict(model, views))
    narrow = dataclasses.replace(DATA, views=tuple(view.astype(np.float32) for view in VIEWS))
    under("instance-noise-0.5", data=narrow)
    (model,) = trained
    assert model.config.lr == 3e-4
    assert {(weight.dtype, weight.device.type) for weight in model.parameters()} == {(torch.float64, "cpu")}


def test_instance_noise_prefers_doubtful_rows(monkeypatch):
    uncertainty = np.where(np.arange(100) < 30, 1, 1e-9)
    monkeypatch.setattr(instance_noise, "_kept_doubts", lambda train: (uncertainty, (train.labels + 1) % 10))
    assert np.flatnonzero(under("instance-noise-0.3").rows.labels != LABELS).tolist() == list(range(30))


@given(st.integers(0, 66))
def test_missing_hides_an_exact_number_of_views_and_never_a_rows_last(percent):
    parts = under(f"missing-{percent / 100}")
    hidden = ~parts.rows.present
    assert (hidden[:100].sum(), hidden[100:].sum()) == (3 * percent, int(Fraction(percent, 100) * 150))
    assert hidden.sum(1).max() < 3
    assert_rows_are_untouched(parts)


@pytest.mark.parametrize(("level", "known"), [(0.3, 7), (0.7, 3), (0.01, 9), (0.8, 2)])
def test_an_open_set_keeps_the_training_rows_of_the_known_classes(level, known):
    parts = under(f"open-set-{level}")
    assert (len(parts.known), len(parts.train)) == (known, 10 * known)
    assert set(parts.local_labels(parts.train)) == set(range(known))
    assert_rows_are_untouched(parts)


def test_a_long_tail_falls_geometrically():
    parts = under("long-tail-10")
    assert sorted(np.bincount(parts.rows.labels[parts.train]))[::-1] == [10, 7, 5, 4, 3, 2, 2, 2, 2, 2]
    assert_rows_are_untouched(parts)
    labels = np.repeat([0, 1, 2, 3, 0], [20, 1000, 900, 800, 5])
    data = Dataset(
        "d", "D", (RNG.random((2725, 1)),), labels, tuple("abcd"), ("x",), given_test=np.arange(2725) >= 2720
    )
    parts = under("long-tail-125", data=data)
    assert np.bincount(parts.rows.labels[parts.train]).tolist() == [8, 1000, 200, 40]


@pytest.mark.parametrize("name", ["missing-0.67", "open-set-0.81"])
def test_a_level_that_the_dataset_cannot_meet(name):
    with pytest.raises(BenchError, match=f"{name} cannot be met"):
        under(name)


def test_held_out_rows_are_as_spoilt_as_the_rest_and_keep_their_groups():
    grouped = dataclasses.replace(DATA, groups=np.arange(150) // 5)
    for name in ("label-noise-0.5", "long-tail-3"):
        plain, held = (
            under(name, data=grouped, protocol=p) for p in (GIVEN, Protocol("given", validation=0.2))
        )
        assert plain.rows.labels.tolist() == held.rows.labels.tolist()
        assert sorted([*held.train, *held.held_out]) == plain.train.tolist()
        assert not set(held.numbers[held.train] // 5) & set(held.numbers[held.held_out] // 5)
