import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmark import BenchError
from benchmark._api.holding_out import hold_out
from benchmark._data import Dataset
from benchmark._pipeline.parts import split as split_rows
from benchmark._protocol.protocol import Protocol
from benchmark._protocol.scaling import ViewScaler

LABELS = np.arange(100) % 4
DATA = Dataset("d", "D", (np.zeros((100, 2)),), LABELS, tuple("abcd"), ("v",))
GROUPED = dataclasses.replace(DATA, groups=np.arange(100) // 5)


@given(st.lists(st.integers(5, 40), min_size=2, max_size=30), st.integers(0, 2**32 - 1))
def test_the_split_is_scikit_learns(sizes, seed):
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    data = Dataset("d", "D", (np.zeros((len(labels), 1)),), labels, tuple(map(str, sizes)), ("v",))
    train, test = train_test_split(np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=seed)
    split = split_rows(data, Protocol(), seed)
    assert (split.train.tolist(), split.test.tolist()) == (train.tolist(), test.tolist())


def test_validation_and_tuning_rows_come_from_the_training_rows():
    plain = split_rows(DATA, Protocol(), 7)
    validated = split_rows(DATA, Protocol(validation=0.25), 7)
    assert sorted([*validated.train, *validated.held_out]) == sorted(plain.train)
    assert (len(validated.held_out), validated.test.tolist()) == (20, plain.test.tolist())
    trial = split_rows(DATA, Protocol(tuning_fraction=0.25), 7, trial=True)
    assert sorted([*trial.train, *trial.test]) == sorted(plain.train)


@pytest.mark.parametrize("data", [DATA, GROUPED])
def test_folds_test_every_row_once(data):
    tests = [split_rows(data, Protocol("kfold", 4), 1, fold).test for fold in range(4)]
    assert sorted(np.concatenate(tests)) == list(range(100))


@given(st.integers(0, 1000))
def test_no_group_straddles_a_split(seed):
    split = split_rows(GROUPED, Protocol(validation=0.2), seed)
    parts = [set(GROUPED.groups[rows]) for rows in (split.train, split.held_out, split.test)]
    assert all(parts)
    assert sum(map(len, parts)) == 20


def test_a_given_split_is_kept_or_refused():
    given_test = np.arange(100) >= 70
    assert split_rows(dataclasses.replace(DATA, given_test=given_test), Protocol("given"), 1).test[0] == 70
    with pytest.raises(BenchError, match="stores no train and test parts"):
        split_rows(DATA, Protocol("given"), 1)


@given(st.lists(st.integers(20, 80), min_size=2, max_size=6), st.integers(1, 8), st.integers(0, 999))
def test_a_few_duplicates_leave_each_class_its_fifth(sizes, copies, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    groups = np.arange(len(labels))
    groups[1 : 2 * copies : 2] -= 1
    data = Dataset(
        "d", "D", (np.zeros((len(labels), 1)),), labels, tuple(map(str, sizes)), ("v",), groups=groups
    )
    parts = split_rows(data, Protocol(), seed)
    assert np.abs(np.bincount(labels[parts.test]) - np.array(sizes) / 5).max() < 2.2
    assert abs(len(parts.test) - len(labels) / 5) < 2
    assert not set(groups[parts.test]) & set(groups[parts.train])


def test_groups_of_unequal_size_all_take_turns_at_being_tested():
    groups = np.repeat(np.arange(16), np.arange(3, 19))
    data = Dataset("d", "D", (np.zeros((len(groups), 1)),), groups % 2, ("a", "b"), ("v",), groups=groups)
    tested = [frozenset(groups[split_rows(data, Protocol(), seed).test]) for seed in range(60)]
    assert len(set(tested)) > 40
    assert all(0 < sum(group in each for each in tested) < 30 for group in range(16))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2, max_size=60), st.integers(0, 99))
def test_a_hold_out_of_any_groups_keeps_them_whole_and_every_class_in_training(rows, seed):
    labels, groups = np.array(rows).T
    if not any(set(labels[groups != group]) == set(labels) for group in groups):
        with pytest.raises(BenchError, match="without losing a class"):
            hold_out(labels, 0.2, seed, groups)
        return
    kept, held = hold_out(labels, 0.2, seed, groups)
    assert set(labels[kept]) == set(labels) and not set(groups[kept]) & set(groups[held])


@given(st.lists(st.integers(2, 40), min_size=2, max_size=70), st.floats(0.05, 0.5), st.integers(0, 99))
def test_held_out_rows_are_in_proportion_and_every_class_keeps_a_row(sizes, fraction, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    kept, held = hold_out(labels, fraction, seed)
    assert sorted([*kept, *held]) == list(range(len(labels)))
    assert len(held) == max(1, round(fraction * len(labels)))
    assert set(labels[kept]) == set(labels)
    if min(sizes) >= 20:
        assert np.abs(np.bincount(labels[held], minlength=len(sizes)) - fraction * np.array(sizes)).max() <= 2


@pytest.mark.parametrize(("kind", "reference"), [("minmax", MinMaxScaler), ("standard", StandardScaler)])
@pytest.mark.parametrize("gaps", [False, True])
def test_scaling_and_imputing_are_scikit_learns(kind, reference, gaps):
    train, test = np.random.default_rng(0).normal(3, 5, (2, 30, 4))
    train[:, 1] = 0.1
    if gaps:
        train[3, 0] = test[5, 2] = np.nan
    expected = make_pipeline(SimpleImputer(), reference()).fit(train).transform(test)
    np.testing.assert_allclose(ViewScaler.fit(train, kind).transform(test, float), expected, atol=1e-12)
