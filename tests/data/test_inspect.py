import json

import numpy as np
import pandas as pd
import pytest
import support
from data.builders import N, Y, table
from hypothesis import given
from hypothesis import strategies as st

from benchmark._data import pitfalls


@pytest.fixture
def inspect(bench, tmp_path):
    def run(frame):
        frame.to_csv(tmp_path / "birds.csv", index=False)
        return json.loads(bench("datasets", "inspect", tmp_path / "birds.csv", "--json").out)

    return run


def test_it_says_what_it_took_for_views_and_labels(inspect, bench, tmp_path):
    report = inspect(pd.concat([table(), table().assign(id=list("abcdefghijkl"), audio_1=0.5)]))
    assert (report["n_samples"], report["n_classes"], report["view_dims"]) == (24, 3, [3, 5])
    assert report["warnings"] == []
    printed = bench("datasets", "inspect", tmp_path / "birds.csv").out
    assert "audio: 3 features" in printed and "labels: birds.csv, column 2 (label)" in printed


@pytest.mark.parametrize(
    ("frame", "warning"),
    [
        (
            pd.concat([table(), table()[3:4].assign(id="x", label="ant")]),
            "(samples s03 = x), 1 with another label",
        ),
        (table().assign(audio_1=0, audio_2=Y // 2, audio_3=0), "all zero: 8 of view audio"),
        (table().assign(image_2=7), "constant columns: 1 in view image (image_2)"),
        (table().assign(image_4=np.array([5, 1, 3])[Y] + np.arange(N) / 100), "view image, image_4 alone"),
        (
            table().assign(image_1=Y == 0, image_2=Y == 1, image_3=Y == 2),
            "image_1, image_2, image_3 are a one-hot",
        ),
    ],
)
def test_warnings(inspect, frame, warning):
    assert warning in "\n".join(inspect(frame)["warnings"])


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(0, 4))
def test_the_quick_sieve_keeps_every_giveaway(seed, classes, spoilt):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=300)
    view = rng.permutation(classes)[labels, None] + rng.random((300, 6)) * np.linspace(0, 1.1, 6)
    view[rng.integers(300, size=spoilt)] = rng.choice([np.nan, -1, 9])
    found = {j for j in range(6) if pitfalls._gives_away(view[:, j], labels)}
    assert found <= set(pitfalls._suspects(view, labels))
    assert spoilt or 0 in found


def test_a_run_prints_what_inspect_warns_of(inspect, bench, tmp_path):
    (warning, *_) = inspect(table().assign(image_4=Y))["warnings"]
    run = ("run", "--methods", "logreg", "--seeds", 7, "--jobs", 1, "--results", tmp_path / "results")
    assert warning in bench(*run, "--datasets", tmp_path / "birds.csv").err


def test_a_missing_path_is_one_line_and_exit_code_2(bench):
    outcome = bench("datasets", "inspect", "no/such.csv")
    assert (outcome.code, outcome.err) == (2, "error: no/such.csv: no such file or folder\n")


def test_known_duplicates_of_a_real_dataset(bench):
    printed = bench("datasets", "inspect", "scene", "--data-dir", support.real_data()).out
    assert "duplicate rows: 18 " in printed and "1 with another label" in printed
