import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from benchmark import BenchError, MultiViewClassifier

X, Y = load_wine(return_X_y=True)
MODEL = MultiViewClassifier("tmc", view_sizes=[6, 7], epochs=30, settings={"lr": 0.1})


def test_a_list_of_views_equals_one_matrix_and_leaves_global_generators_alone():
    before = torch.get_rng_state()
    from_views = clone(MODEL).set_params(view_sizes=None).fit([sparse.csr_array(X[:, :6]), X[:, 6:]], Y)
    np.testing.assert_array_equal(from_views.predict_proba(X), clone(MODEL).fit(X, Y).predict_proba(X))
    assert torch.equal(before, torch.get_rng_state())


def test_cross_validation_and_grid_search():
    assert cross_val_score(MODEL, X, Y, cv=3).mean() > 0.85
    search = GridSearchCV(MODEL, {"settings__lr": [1e-6, 0.1]}, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_ == {"settings__lr": 0.1}
    assert MODEL.settings == {"lr": 0.1}


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        MODEL.predict(X)
    with pytest.raises(BenchError, match="give view_sizes"):
        MultiViewClassifier().fit(X, Y)
    with pytest.raises(BenchError, match="did you mean 'lr'"):
        clone(MODEL).set_params(settings__lrr=1).fit(X, Y)
    frame = pd.DataFrame(X).add_prefix("c")
    fitted = clone(MODEL).fit(frame, Y)
    with pytest.raises(BenchError, match="12 columns"):
        fitted.predict(X[:, 1:])
    with pytest.raises(BenchError, match="lacks the column c3 of the model"):
        fitted.predict(frame.rename(columns={"c3": "other"}))
    with pytest.raises(BenchError, match="no uncertainty"):
        MultiViewClassifier("mlp", view_sizes=[6, 7], epochs=1).fit(X, Y).predict_uncertainty(X)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    model = MultiViewClassifier("tmc", view_sizes=[-1], epochs=20, settings={"lr": 0.3}, device="cpu")
    checks = check_estimator(model, on_fail=None)
    assert len(checks) > 50
    assert {each["check_name"]: each["exception"] for each in checks if each["status"] == "failed"} == {}


def test_an_absent_view_is_a_row_of_nan_or_a_false_in_the_mask():
    present = np.arange(len(X))[:, None] % 5 != np.array([0, 1])
    hidden = np.repeat(~present, [6, 7], 1)
    masked = clone(MODEL).set_params(view_sizes=[6, -1]).fit(np.where(hidden, np.inf, X), Y, present)
    gaps = np.where(hidden, np.nan, X)
    np.testing.assert_array_equal(
        masked.predict_proba(X, present), clone(MODEL).fit(gaps, Y).predict_proba(gaps)
    )
    filled = np.where(hidden, np.nanmean(gaps, 0), X)
    np.testing.assert_allclose(masked.predict_proba(gaps), masked.predict_proba(filled), atol=1e-6)
    gaps[3, 2] = np.nan
    with pytest.raises(BenchError, match="NaN or infinity in view 1 of sample 4"):
        masked.predict(gaps)
