import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import run_bench, write_plugin

from benchmark import BenchError, MultiViewClassifier
from benchmark._data import Dataset
from benchmark._pipeline import saving
from benchmark._pipeline.evaluation import evaluate
from benchmark._pipeline.parts import split
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins.loading import select
from benchmark._protocol.protocol import Protocol
from benchmark._python.opening import open_model

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versi, color", "virginica"])
COLUMNS = ["sepal_1", "sepal_2", "petal_1", "petal_2"]


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame(X, columns=COLUMNS).assign(label=NAMES[Y], id=[f"p{i}" for i in range(150)])
    frame.to_csv(tmp_path / "iris.csv", index=False)
    frame[["id", *reversed(COLUMNS)]].iloc[[140, 3]].to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "iris.csv"


@pytest.mark.oldest
def test_a_saved_model_predicts_the_same_in_another_process(table, tmp_path, bench):
    assert (
        bench("fit", "--method", "tmur", "--dataset", table, "--epochs", 5, "--out", tmp_path / "m").code == 0
    )
    output = pd.read_csv(io.StringIO(run_bench("predict", tmp_path / "m", tmp_path / "new.csv").out))
    here = MultiViewClassifier("tmur", view_sizes=[2, 2], epochs=5).fit(X, NAMES[Y])
    assert output["id"].tolist() == ["p140", "p3"]
    assert output["label"].tolist() == here.predict(X[[140, 3]]).tolist() == ["virginica", "setosa"]
    np.testing.assert_allclose(output[[f"p_{n}" for n in NAMES]], here.predict_proba(X[[140, 3]]), atol=1e-6)
    np.testing.assert_allclose(output["uncertainty"], here.predict_uncertainty(X[[140, 3]]), atol=1e-6)
    np.testing.assert_allclose(
        output[["routing_sepal", "routing_petal", "routing_expert3"]].sum(axis=1), 1, atol=1e-6
    )


@pytest.mark.parametrize("entry", select(["all"])[0], ids=lambda entry: entry.name)
def test_every_method_survives_the_round_trip(tmp_path, entry):
    dataset = Dataset("iris", "Iris", (X[:, :2], X[:, 2:]), Y, tuple(NAMES), ("sepal", "petal"))
    config = entry.config(None, {"epochs": 2} if hasattr(entry.config(), "epochs") else {})
    rules, parts = ["last", "validation", "oracle"], split(dataset, Protocol(validation=0.2), 1)
    model = train_one(Recipe(entry, config, calibrate=True, rules=rules[1:]), parts)
    holds_rows = entry.name in ("tuned", "svm", "tmur-plus", "tmur-plus-1", "uimc", "kernel-ridge")
    assert saving.save(tmp_path / "m", model, parts, model.entry) == holds_rows
    before, after = (evaluate(m, dataset.views, rules) for m in (model, open_model(tmp_path / "m")))
    for rule in rules:
        np.testing.assert_array_equal(before[rule].probabilities, after[rule].probabilities)
        np.testing.assert_array_equal(before[rule].uncertainty, after[rule].uncertainty)


def test_a_plugin_without_state_is_saved_as_its_rows_with_a_warning(table, tmp_path, bench):
    body = """
    def fit(self, rows):
        self.model = GaussianNB().fit(np.hstack(rows.views), rows.labels)

    def predict(self, views):
        return bench.Prediction(self.model.predict_proba(np.hstack(views)))
    """
    plugin = write_plugin(
        tmp_path, "bayes", body, "bench.Method", "from sklearn.naive_bayes import GaussianNB"
    )
    fitted = run_bench(
        "fit", "--method", "bayes", "--plugin", plugin, "--dataset", table, "--out", tmp_path / "m"
    )
    assert "holds training rows" in fitted.err
    assert "give its file with --plugin" in bench("predict", tmp_path / "m", table).err
    bench("predict", tmp_path / "m", table, "--plugin", plugin, "--out", tmp_path / "out.csv")
    assert (
        pd.read_csv(tmp_path / "out.csv")["label"] == NAMES[Y]
    ).sum() == 144  # As scikit-learn's own score.


def test_a_model_that_keeps_numbers_in_python_still_predicts_the_same(table, tmp_path, bench):
    body = """
    shift = 0.0

    def prepare(self, rows):
        self.shift = 9 * float(rows.views[0].mean())

    def evidence(self, views):
        return super().evidence([x - self.shift for x in views])
    """
    plugin = ("--plugin", write_plugin(tmp_path, "shifted", body))
    saved = bench(
        "fit", "--method", "shifted", *plugin, "--dataset", table, "--epochs", 3, "--out", tmp_path / "m"
    )
    assert "holds training rows" in saved.err
    output = pd.read_csv(io.StringIO(bench("predict", tmp_path / "m", table, *plugin).out))
    expected = MultiViewClassifier("shifted", view_sizes=[2, 2], epochs=3).fit(X, Y).predict_uncertainty(X)
    np.testing.assert_allclose(output["uncertainty"], expected, atol=1e-6)


def test_damage_is_refused_and_no_input_is_overwritten(table, tmp_path, bench):
    fit, original = ("fit", "--method", "tmc", "--dataset", table, "--epochs", 1, "--out"), table.read_bytes()
    bench(*fit, tmp_path / "m")
    assert bench(*fit, table).code == bench("predict", tmp_path / "m", table, "--out", table).code == 2
    assert table.read_bytes() == original
    good = (tmp_path / "m").read_bytes()
    for bad in (
        b"",
        good[:-9],
        good[:-1] + bytes([good[-1] ^ 1]),
        good.replace(b"setosa", b"SETOSA"),
        good.replace(b'"F32"', b'"I32"', 1),
        original,
    ):
        (tmp_path / "bad").write_bytes(bad)
        with pytest.raises(BenchError, match="damaged, or is not a model"):
            open_model(tmp_path / "bad")


def test_a_value_too_large_to_predict_from_is_named(table, tmp_path, bench):
    bench("fit", "--method", "tmc", "--dataset", table, "--epochs", 1, "--out", tmp_path / "m")
    pd.DataFrame([X[0], [5, 3, 1e40, 1]], columns=COLUMNS).to_csv(tmp_path / "huge.csv", index=False)
    outcome = bench("predict", tmp_path / "m", tmp_path / "huge.csv", "--device", "cpu")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "sample 2 has 1e+40 in feature 1 of petal" in outcome.err
