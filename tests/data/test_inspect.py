import json

import pandas as pd
import pytest
import support
from data.builders import Y, table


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
        (table().assign(audio_1=0, audio_2=Y // 2, audio_3=0), "all zero: 8 of view audio"),
        (table().assign(image_2=7), "constant columns: 1 in view image (image_2)"),
    ],
)
def test_warnings(inspect, frame, warning):
    assert warning in "\n".join(inspect(frame)["warnings"])


def test_a_run_prints_what_inspect_warns_of(inspect, bench, tmp_path):
    (warning, *_) = inspect(table().assign(image_4=7))["warnings"]
    run = ("run", "--methods", "logreg", "--seeds", 7, "--jobs", 1, "--results", tmp_path / "results")
    assert warning in bench(*run, "--datasets", tmp_path / "birds.csv").err


def test_a_missing_path_is_one_line_and_exit_code_2(bench):
    outcome = bench("datasets", "inspect", "no/such.csv")
    assert (outcome.code, outcome.err) == (2, "error: no/such.csv: no such file or folder\n")


def test_known_duplicates_of_a_real_dataset(bench):
    printed = bench("datasets", "inspect", "scene", "--data-dir", support.real_data()).out
    assert "duplicate rows: 18 " in printed and "1 with another label" in printed
