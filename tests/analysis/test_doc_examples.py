"""The examples of docs/metrics.md and docs/notebooks.md."""

from pathlib import Path

import numpy as np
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


def test_a_study_in_a_notebook(bench):
    names, _ = follow("notebooks.md", bench)
    data, outcome, curves = names["data"], names["outcome"], names["curves"]
    assert set(names["accuracy"].dataset) == set(names["lowest"].dataset) == {"wdbc", "wdbc[label-noise-0.2]"}
    assert (outcome.labels == data.labels[outcome.rows]).all()
    assert names["predicted"].tolist() == [data.class_names[k] for k in outcome.predicted]
    assert curves.test_accuracy[20] == pytest.approx(100 * outcome.correct.mean())
    assert names["noisy"].probabilities.max(1) == pytest.approx(names["noisy"].confidence)
    assert Path("results/report/curves.pdf").exists()
    plain = names["accuracy"].query("method == 'logreg' and dataset == 'wdbc'")
    assert f"{plain.value.mean():.2f}" in names["table"].markdown
