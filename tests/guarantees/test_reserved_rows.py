"""The rows that set a threshold serve nothing else."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmark._data import Dataset
from benchmark._pipeline.parts import split, unsplit
from benchmark._protocol.promise import Promise
from benchmark._protocol.protocol import Protocol
from benchmark._protocol.splits import resolved

ROWS = np.arange(240)
PLAIN = Dataset("d", "d", (ROWS[:, None] / 1.0,), ROWS % 3, ("a", "b", "c"), ("view",))
STORED = {"given_test": ROWS >= 200, "given_validation": (ROWS >= 140) & (ROWS < 200)}
PROMISE = Promise(coverage=0.9)
GROUPS = st.sampled_from([None, ROWS // 4, ROWS % 50])  # The stored split divides the last.


@given(GROUPS, st.booleans(), st.sampled_from([0, 0.1]), st.booleans(), st.integers(0, 99))
def test_no_reserved_row_or_group_is_trained_on_or_chooses_anything(
    groups, stored, validation, calibrate, seed
):
    dataset = replace(PLAIN, groups=groups, **STORED if stored else {})
    asked = Protocol("auto", validation=validation, calibrated=calibrate, trials=2, tuning_fraction=0.2)
    protocol = resolved(dataset, replace(asked, promise=PROMISE))
    final, trial = split(dataset, protocol, seed), split(dataset, protocol.for_trials(), seed, trial=True)
    alone, of = unsplit(dataset, seed, calibrate, PROMISE), ROWS if groups is None else groups
    for parts, others in ((final, [trial.train, trial.test]), (alone, [])):
        assert len(parts.reserved) >= 20
        assert not set(of[parts.reserved]) & set(of[np.concatenate([parts.train, parts.held_out, *others])])
        assert sorted([*parts.untested, *parts.test]) == ROWS.tolist()
        assert sorted(of[parts.witnesses().views[0][:, 0].astype(int)]) == sorted(set(of[parts.reserved]))
    assert bool(len(final.held_out)) == bool(validation or calibrate or stored)
    assert bool(len(alone.held_out)) == calibrate
    assert final.test.tolist() == split(dataset, replace(protocol, promise=Promise()), seed).test.tolist()


def test_each_group_is_as_likely_to_be_reserved_whatever_its_size_and_class():
    groups = np.where(ROWS < 30, ROWS, 30 + (ROWS - 30) // 42)  # Thirty of one row, and five of 42.
    dataset = replace(PLAIN, groups=groups, labels=np.where(ROWS < 2, 2, ROWS % 2))
    times = np.zeros(35)
    for seed in range(600):
        parts = unsplit(dataset, seed, promise=PROMISE)
        times[dataset.groups[parts.witnesses().views[0][:, 0].astype(int)]] += 1
        assert set(dataset.labels[parts.train]) == {0, 1, 2}
    assert np.abs(times / 600 - 0.2).max() < 0.055


def test_a_stored_validation_part_is_reserved_or_shared():
    stored = replace(PLAIN, **STORED)
    assert unsplit(stored, 7, promise=PROMISE).reserved.tolist() == list(range(140, 200))
    halved = split(stored, resolved(stored, Protocol("auto", promise=PROMISE)), 7)
    assert (len(halved.train), len(halved.held_out), len(halved.reserved)) == (140, 30, 30)
