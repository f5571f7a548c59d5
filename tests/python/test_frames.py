"""The names in frames and dicts are never ignored: of views, of columns and of rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from benchmark import BenchError, MultiViewClassifier
from benchmark._cli.main import main
from benchmark._python import classifier

IDS = [f"s{i}" for i in range(60)]
Y = pd.Series(np.arange(60) % 3, IDS, name="label")
_rng = np.random.default_rng(0)
BARK = pd.DataFrame(_rng.normal(np.eye(3)[Y], 0.1), IDS).add_prefix("bark_")
LEAF = pd.DataFrame(_rng.normal(-np.eye(3)[Y], 0.1), IDS).add_prefix("leaf_")
BOTH = BARK.join(LEAF)
PRESENT = pd.DataFrame({"bark": np.arange(60) % 4 > 0, "leaf": True}, IDS)
FORMS = {
    "columns reversed": [BARK.iloc[:, ::-1], LEAF.iloc[:, ::-1]],
    "a frame beside an array": [BARK.iloc[:, ::-1], LEAF.to_numpy()],
    "views swapped": [LEAF, BARK],
    "an array and a frame swapped": [LEAF.to_numpy(), BARK],
    "a dict": {"leaf": LEAF.to_numpy(), "bark": BARK.to_numpy()},
    "one frame": BOTH.iloc[:, ::-1],
    "a spare column": BOTH.assign(age=3),
    "frames without names": [pd.DataFrame(BARK.to_numpy()), pd.DataFrame(LEAF.to_numpy())],
}


@pytest.fixture(scope="module", params=["fitted", "loaded"])
def model(request, tmp_path_factory):
    if request.param == "fitted":
        return MultiViewClassifier("logreg", settings={"c": 1}).fit({"bark": BARK, "leaf": LEAF}, Y)
    folder = tmp_path_factory.mktemp("trees")
    BOTH.join(Y).to_csv(folder / "trees.csv")
    fit = [
        "fit",
        "--method",
        "logreg",
        "--set",
        "c=1",
        "--dataset",
        folder / "trees.csv",
        "--out",
        folder / "m",
    ]
    assert main(list(map(str, fit))) == 0
    return MultiViewClassifier.load(folder / "m")


@pytest.mark.parametrize("form", FORMS)
def test_views_and_columns_are_matched_by_name(model, form):
    np.testing.assert_array_equal(model.predict_proba(FORMS[form]), model.predict_proba(BOTH.to_numpy()))
    assert model.score(FORMS[form], Y) == 1


def test_a_masks_columns_are_matched_by_name(model):
    expected = model.predict_proba(BOTH, PRESENT.to_numpy())
    for mask in (PRESENT.iloc[:, ::-1], PRESENT.iloc[:, ::-1].add_prefix("has_")):
        np.testing.assert_array_equal(model.predict_proba([LEAF, BARK], mask), expected)


@pytest.mark.parametrize(
    ("X", "present", "cause"),
    [
        ([BARK.add_prefix("old_"), LEAF], None, "lacks the column bark_0"),
        ({"stem": BARK.to_numpy(), "leaf": LEAF.to_numpy()}, None, "the model's are bark, leaf"),
        ([BARK], None, "the model's are bark, leaf"),
        ([LEAF, BARK], PRESENT.to_numpy(), "present could follow either"),
        (BOTH, PRESENT.set_axis(["a", "b"], axis=1), "present has the columns a, b"),
        ([BARK, LEAF[::-1]], None, "s0 stands beside s59"),
        (BOTH, PRESENT[::-1], "indexes of X and present differ"),
    ],
)
def test_names_that_do_not_fit_are_refused(model, X, present, cause):
    with pytest.raises(BenchError, match=cause):
        model.predict(X, present)


def test_columns_that_are_numbers_or_repeat_between_views_are_matched_too():
    bark, leaf = (view.set_axis([0, 1, 2], axis=1) for view in (BARK, LEAF))
    model = MultiViewClassifier("logreg", settings={"c": 1}).fit([bark, leaf], Y)
    assert model.score([bark[[2, 0, 1]], leaf[[1, 2, 0]]], Y) == 1


@pytest.mark.parametrize(
    "changed",
    [
        {"X": [BARK, LEAF[::-1]]},
        {"X": {"bark": BARK.to_numpy(), "leaf": LEAF[::-1]}},
        {"y": Y[::-1]},
        {"y": Y[::-1].rename({"s0": "other"})},
        {"y": Y.add_prefix("other")},
        {"X": [BARK.reset_index(drop=True), LEAF], "y": Y[::-1]},
        {"X": [BARK.reset_index(drop=True)], "y": Y.reset_index(drop=True)[::-1]},
        {"present": PRESENT[::-1]},
        {"groups": Y[::-1]},
    ],
)
def test_rows_in_another_order_are_refused(changed):
    with pytest.raises(BenchError, match=r"indexes of .* differ"):
        MultiViewClassifier("logreg").fit(**{"X": [BARK, LEAF], "y": Y, **changed})


def test_scoring_refuses_labels_in_another_order(model):
    with pytest.raises(BenchError, match="indexes of X and y differ"):
        model.score(BOTH, Y[::-1])


def test_an_index_that_pandas_made_up_names_no_sample():
    model = MultiViewClassifier("logreg", view_sizes=[3, 3], settings={"c": 1})
    assert cross_val_score(model, BOTH.reset_index(drop=True), Y, cv=2).tolist() == [1, 1]


def test_groups_and_identical_rows_stay_together_when_rows_are_held_out(monkeypatch):
    drawn, unsplit = [], classifier.unsplit
    monkeypatch.setattr(classifier, "unsplit", lambda *given: drawn.append(unsplit(*given)) or drawn[-1])
    model = MultiViewClassifier("logreg", view_sizes=[3, 3], settings={"c": 1}, calibrate=True)
    patients = np.arange(60) // 3
    model.fit(BOTH, Y, groups=[f"p{number}" for number in patients])
    model.fit(BOTH.to_numpy()[patients], Y.to_numpy()[patients])
    model.fit(BOTH.set_axis(pd.Index(patients, name="speaker")), Y.to_numpy())
    for parts in drawn:
        assert len(parts.held_out) == 12
        assert not set(patients[parts.train]) & set(patients[parts.held_out])
    with pytest.raises(BenchError, match="group of sample 2 is missing"):
        model.fit(BOTH, Y, groups=["a", None] * 30)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3])
@pytest.mark.parametrize(
    "column", [{"speaker": np.arange(60) // 3}, {"Patient": list("abc") * 20}, {"sample_id": np.arange(60.0)}]
)
def test_a_column_of_patients_or_ids_is_no_feature(column, groups):
    model = MultiViewClassifier("logreg", view_sizes=[3, -1], settings={"c": 1})
    for X in (BOTH.assign(**column), [BOTH.iloc[:, :3], BOTH.iloc[:, 3:].assign(**column)]):
        with pytest.raises(BenchError, match="pass it to fit as groups"):
            model.fit(X, Y, groups=groups)
