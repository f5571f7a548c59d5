import numpy as np
import pytest

from benchmark._pipeline.spoiling import Spoiler, standard
from benchmark._plugins.damage import select
from benchmark._protocol.unit_space import raw_rows

RNG = np.random.default_rng(0)
VIEWS = [RNG.uniform(low, high, (1500, 6)) for low, high in ((0, 1), (100, 300), (-5, -3))]
LABELS = np.arange(1500) % 3
TRAIN, TEST = np.arange(500, 1500)[::-1], np.arange(500)


def conditions(seed=1, more=(), views=VIEWS):
    rows = raw_rows(views, LABELS)
    spoiler = Spoiler(rows, np.sort(TRAIN), rows.take(TEST), seed)
    return {each.name: list(spoiler.draws(each)) for each in [*standard(3), *select("condition", more)]}


def unit(views):
    """In the training rows' min-max space, as [views, rows, features]."""
    return np.stack(
        [(x - raw[TRAIN].min(0)) / np.ptp(raw[TRAIN], axis=0) for x, raw in zip(views, VIEWS, strict=True)]
    )


CLEAN = unit([view[TEST] for view in VIEWS])


@pytest.mark.parametrize("level", [0.1, 0.5, 1, 10])
def test_noise_has_its_level_in_min_max_space(level):
    noise = unit(conditions(more=["Noise-0.50"])[f"noise-{level}"][0].views) - CLEAN
    np.testing.assert_allclose(noise.std((1, 2)), level, rtol=0.05)


@pytest.mark.parametrize("bound", [2, 5])
def test_strength_multiplies_each_view_by_one_recorded_factor(bound):
    draws = conditions()[f"strength-{bound}"]
    factors = np.array([draw.factors for draw in draws])
    assert factors.shape == (10, 3)
    assert 1 / bound <= factors.min() < 0.8 < 1.25 < factors.max() <= bound
    for draw in draws:
        np.testing.assert_allclose(unit(draw.views), CLEAN * np.reshape(draw.factors, (3, 1, 1)), atol=1e-12)


def test_conflict_copies_one_view_from_the_next_classs_first_training_row():
    (conflict,) = conditions()["conflict"]
    donors = np.array([501, 502, 500])[
        (LABELS[TEST] + 1) % 3
    ]  # Rows 501, 502 and 500 are of classes 0, 1 and 2.
    swapped = np.stack(
        [np.isclose(x, raw[donors], rtol=1e-14).all(1) for x, raw in zip(conflict.views, VIEWS, strict=True)]
    )
    assert (swapped.sum(), swapped.sum(0).max()) == (200, 1)
    assert np.array_equal(conflict.corrupted, (unit(conflict.views) != CLEAN).any((0, 2)))


def test_a_missing_view_is_hidden_and_a_noisy_view_is_alone():
    found = conditions()
    lost = [np.isnan(view).all(1) for view in found["missing-view"][0].views]
    assert np.sum(lost, 0).tolist() == [1] * 500
    assert (unit(found["noisy-view-2"][0].views) != CLEAN).any((1, 2)).tolist() == [False, True, False]


def test_the_seed_alone_decides_the_rows():
    first, again, other = (conditions(seed)["noise-1"][0].views[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_mismatch_shuffles_one_of_three_views_among_the_chosen_rows():
    (rows,) = conditions(more=["mismatch-0.29"])["mismatch-0.29"]
    moved = (np.abs(unit(rows.views) - CLEAN) > 1e-9).any(2)
    assert moved.sum(0).max() == 1
    assert 145 - 12 <= moved.sum() <= 145  # A row may be its own donor: about one for each view.
    np.testing.assert_allclose(np.sort(unit(rows.views), 1), np.sort(CLEAN, 1), atol=1e-12)


def test_no_condition_reveals_an_absent_view_or_hides_a_rows_last():
    absent = np.arange(1500)[:, None] % 4 > np.array([3, 1, 0])  # Rows with 3, 2, 1 and 1 views.
    views = [np.where(gone[:, None], np.nan, view) for view, gone in zip(VIEWS, absent.T, strict=True)]
    for name, (rows, *_) in conditions(more=["mismatch-1"], views=views).items():
        hidden = np.stack([np.isnan(view).all(1) for view in rows.views], 1)
        assert np.array_equal(hidden, ~rows.present)
        assert hidden[absent[TEST]].all()
        expected = np.maximum((~absent[TEST]).sum(1) - (name == "missing-view"), 1)
        assert rows.present.sum(1).tolist() == expected.tolist()
