"""A feature that was made from the labels or from the order of the rows is refused; a strong one is not."""

import numpy as np
import pandas as pd
import pytest
from data.builders import assert_refused, frame, read_with, write
from sklearn import datasets

from benchmark._data import DataOptions, load_for_prediction
from benchmark._data.infer.giveaways import giveaways

RNG = np.random.default_rng(0)
ROWS = np.arange(240)
SORTED, MIXED = ROWS // 80, RNG.integers(3, size=240)
SHUFFLE = RNG.permutation(240)
NOISE = RNG.normal(size=(240, 6))
SCORE = RNG.normal(size=240)
LEAKS = {
    "row number": (ROWS, SORTED),
    "row number, scaled": (1 - ROWS / 239, SORTED),
    "row number, in a small file": (ROWS[:24], ROWS[:24] // 12),
    "row number, then shuffled": (ROWS[SHUFFLE], SORTED[SHUFFLE]),
    "row number, in sorted batches": (ROWS, ROWS // 20 % 3),
    "row number, started again": (ROWS % 180, np.r_[ROWS[:180] // 60, ROWS[:60] // 20]),
    "time of recording": (RNG.exponential(size=240).cumsum(), SORTED),
    "copy": (MIXED, MIXED),
    "copy of a rare class": (ROWS % 40 == 0, (ROWS % 40 == 0) * 1),
    "copy among many classes": (ROWS % 60, ROWS % 60),
    "copy with two slips": (np.r_[(MIXED[:2] + 1) % 3, MIXED[2:]], MIXED),
    "copy with gaps": (np.where(ROWS % 4, MIXED, np.nan), MIXED),
    "recoding": (np.array([0.7, -3.1, 0.2])[MIXED], MIXED),
    "finer code": (MIXED + 3 * (ROWS % 5), MIXED),
    "copy with noise": (MIXED + SCORE / 20, MIXED),
    "the score that was cut": (SCORE, (SCORE > 0.3) * 1),
    "one-hot": (np.eye(3)[MIXED], MIXED),
    "binary code": (np.column_stack([ROWS % 2, ROWS % 4 // 2]), ROWS % 4),
}
HONEST = {
    "strong": (MIXED * 4 + SCORE, MIXED),
    "without overlap": (MIXED * 6.5 + SCORE, MIXED),
    "on or off, like a gene": (np.exp(SCORE / 2 + 4 * (ROWS % 2)), ROWS % 2),
    "counts": (RNG.poisson(2 + 18 * (ROWS % 2)), ROWS % 2),
    "a test that is right 19 times in 20": ((ROWS % 2) ^ (ROWS % 40 < 2), ROWS % 2),
    "a mark of one class": (MIXED == 0, MIXED),
    "row number of mixed classes": (ROWS, MIXED),
    "visit number": (ROWS % 5, SORTED),
    "the file is sorted by it": (np.sort(MIXED * 3 + SCORE), MIXED[np.argsort(MIXED * 3 + SCORE)]),
    "an easy dataset": (MIXED[:, None] + NOISE[::-1] / 10, MIXED),
    "constant": (ROWS * 0, SORTED),
    "too few rows to tell": (ROWS[:6] % 2, ROWS[:6] % 2),
}


def found(features, labels, groups=None):
    return set(giveaways([NOISE[: len(labels)], features.reshape(len(labels), -1) * 1.0], labels, groups))


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_found(case):
    features, labels = LEAKS[case]
    assert found(features, labels) == {(1, j) for j in range(features.size // len(labels))}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_feature_passes(case):
    assert not found(*HONEST[case])


def test_a_patients_age_is_no_code_of_the_diagnosis():
    assert not found(20 + SHUFFLE[ROWS // 10], ROWS // 10 % 2, groups=ROWS // 10)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_real_measurements_pass_for_any_two_classes(load):
    features, labels = load(return_X_y=True)
    for left_out in {*labels, -1} if labels.max() > 1 else {-1}:
        kept = labels != left_out
        assert not giveaways([features[kept]], np.unique(labels[kept], return_inverse=True)[1])


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_feature_that_a_card_drops_is_dropped_from_new_samples_too(tmp_path, turn):
    path = write(
        tmp_path / "d", {"d.npz": {"a": turn(np.c_[NOISE[:, :2], ROWS]), "b": turn(NOISE), "y": SORTED}}
    )
    assert_refused(path, "sorted by class", 'ignore = ["a:3"]')
    assert read_with(path, 'ignore = ["a:3"]').view_dims == (2, 6)
    new = load_for_prediction(str(tmp_path / "card.toml"), DataOptions(), view_dims=(2, 6), view_names="ab")
    np.testing.assert_array_equal(new.views[0], NOISE[:, :2])


def test_allowing_one_giveaway_does_not_hide_another(tmp_path):
    columns = pd.concat([frame(NOISE, "a"), frame(np.c_[SORTED, np.eye(3)[SORTED]], "b")], axis=1)
    path = write(tmp_path / "d", {"d.csv": columns.assign(label=SORTED)})
    with pytest.raises(ValueError, match="b_2"):
        read_with(path, 'allow = ["b_1"]')
    assert read_with(path, 'allow = ["b_*"]').view_dims == (6, 4)
    assert_refused(path, "b_1")
