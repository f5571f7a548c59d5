"""The examples of docs/metrics.md and docs/python.md."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from support import follow

import benchmark


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_adding_a_metric(bench):
    _, printed = follow("metrics.md", bench)
    outcomes = [run.outcome() for run in benchmark.load_runs()]
    shares = [np.mean((o.predicted != o.labels) & (o.probabilities.max(1) > 0.9)) for o in outcomes]
    assert printed.startswith("Confident errors (%)")
    assert f"{100 * np.mean(shares):.2f} ± {100 * np.std(shares):.2f}" in printed


def test_the_python_guide(bench):
    names, _ = follow("python.md", bench)
    data, outcome, curves = names["data"], names["outcome"], names["curves"]
    assert len(pandas.read_csv("predictions.csv")) == len(names["uncertainty"]) == 569
    assert names["scores"].min() > 0.8
    assert set(names["accuracy"].dataset) == set(names["lowest"].dataset) == {"wdbc", "wdbc[label-noise-0.2]"}
    assert (outcome.labels == data.labels[outcome.rows]).all()
    assert names["predicted"].tolist() == [data.class_names[k] for k in outcome.predicted]
    assert curves.test_accuracy[20] == pytest.approx(100 * outcome.correct.mean())
    assert names["noisy"].probabilities.max(1) == pytest.approx(names["noisy"].confidence)
    assert Path("results/report/curves.pdf").exists()
    plain = names["accuracy"].query("method == 'logreg' and dataset == 'wdbc'")
    assert f"{plain.value.mean():.2f}" in names["table"].markdown
