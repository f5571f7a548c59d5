"""A column that is constant in the training rows stays so, whatever gaps or rounding it has."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark._data import Dataset
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.parts import unsplit
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins.loading import select_one
from benchmark._protocol.scaling import ViewScaler
from benchmark._protocol.unit_space import UnitSpace, raw_rows


@given(
    st.floats(-1e6, 1e6, allow_subnormal=False), st.integers(3, 5000), st.sampled_from(["gap", "rounding"])
)
def test_it_is_scaled_as_if_it_had_no_flaw(value, rows, flaw):
    clean = np.column_stack([np.full(rows, value), np.arange(rows)])
    flawed = clean.copy()
    flawed[0, 0] = np.nan if flaw == "gap" else value * (1 + 2**-51)
    for kind, expected in (("minmax", 0), ("standard", 0), ("none", np.nanmin(flawed[:, 0]))):
        assert set(ViewScaler.fit(flawed, kind).transform(flawed, float)[:, 0]) == {expected}
    raw = raw_rows([flawed], np.zeros(rows, int))
    assert not UnitSpace(raw.views).enter(raw).views[0][:, 0].any()


@pytest.mark.parametrize("method", ["logreg", "svm", "uimc", "nlc"])  # Each looks for constant columns.
def test_a_gap_in_it_changes_no_prediction(method):
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    bark, leaf = rng.normal(labels[:, None], 0.5, (2, 60, 4))
    bark[:, 1] = 0.1
    with_gap, new = bark.copy(), bark.copy()
    with_gap[0, 1], new[:, 1] = np.nan, 0.101
    assert np.nanmean(with_gap, 0)[1] != 0.1
    entry = select_one(method, ())
    config = entry.config(None, {"epochs": 2} if hasattr(entry.config(), "epochs") else {})

    def probabilities(view):
        dataset = Dataset("d", "D", (view, leaf), labels, tuple("abc"), ("bark", "leaf"))
        return evaluate(train_one(Recipe(entry, config), unsplit(dataset, 7)), (new, leaf))[
            "last"
        ].probabilities

    np.testing.assert_array_equal(probabilities(with_gap), probabilities(bark))
