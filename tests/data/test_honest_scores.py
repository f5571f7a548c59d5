"""Under default settings, labels that are coin flips score about 50%, whatever the file's rows share."""

import numpy as np
import pandas as pd
import pytest
from data.builders import frame, write
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import benchmark

RNG = np.random.default_rng(3)
PEOPLE = RNG.normal(size=(120, 40))
PERSON = np.repeat(np.arange(120), 3)
VISITS = (PEOPLE[PERSON] + 0.2 * RNG.normal(size=(360, 40))).round(4)
SIDES = np.select([PERSON < 72, PERSON < 96], ["train", "val"], "test")


@pytest.fixture
def run(bench, tmp_path):
    def run(features, labels, *flags, **columns):
        table = pd.concat([frame(features[:, :20], "scan"), frame(features[:, 20:], "blood")], axis=1)
        path = write(tmp_path / "d", {"d.csv": table.assign(label=labels, **columns)})
        return bench(
            "run", "--methods", "svm", "--datasets", path, "--jobs", 1, "--results", tmp_path / "r", *flags
        )

    return run


def accuracy(folder, rule="last"):
    rows = benchmark.load_results(folder / "r")
    return rows.query("metric == 'accuracy' and condition == 'clean' and selection == @rule")["value"].mean()


@pytest.mark.parametrize(("features", "columns"), [(VISITS, {"patient_id": PERSON}), (PEOPLE[PERSON], {})])
def test_repeated_visits_and_repeated_rows(run, tmp_path, features, columns):
    assert run(features, PERSON % 2, **columns).code == 0
    assert 35 < accuracy(tmp_path) < 65


def test_a_stored_split(run, tmp_path):
    assert run(VISITS, PERSON % 2, "--seeds", 7, split=SIDES).code == 0
    train, test = SIDES == "train", SIDES == "test"
    model = make_pipeline(StandardScaler(), SVC()).fit(VISITS[train], PERSON[train] % 2)
    expected = 100 * model.score(VISITS[test], PERSON[test] % 2)
    assert accuracy(tmp_path) == accuracy(tmp_path, "validation") == pytest.approx(expected, abs=5)


def test_a_row_number_in_a_sorted_file(run):
    outcome = run(np.c_[np.arange(120), PEOPLE[:, 1:]], np.arange(120) // 60)
    assert outcome.code == 2 and 'ignore = ["scan_1"]' in outcome.err
