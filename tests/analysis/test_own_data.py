"""Data files that share a name."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmark import _data
from benchmark._analysis.loading import load


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([np.random.default_rng(seed).random((30, 2)), np.arange(30) % 2])
    np.savetxt(path, table, "%.4g", ",", header="a_0,b_0,label", comments="")


@pytest.fixture
def run_on(runs):
    def run(path, accuracy, seed=7, located=True):
        data = _data.load(path, _data.DataOptions())
        place = data.location if located else ""
        runs.add("tmc", data.name, [accuracy], seeds=[seed], data=data.content_hash, location=place)

    return run


@pytest.fixture
def scores(export):
    def found(*arguments):
        lines = export("--metric", "accuracy", "--selection", "last", *arguments)
        return [(x["dataset"], round(float(x["value"]))) for x in lines if x["condition"] == "clean"]

    return found


def test_two_files_of_one_name_are_two_datasets(run_on, scores, report):
    write("easy/data.csv", 0), write("hard/data.csv", 1)
    run_on("easy/data.csv", 100), run_on("hard/data.csv", 40)
    both = [("easy/data.csv", 100), ("hard/data.csv", 40)]
    assert scores() == scores("--datasets", "data") == both
    assert scores("--datasets", Path("easy/data.csv").resolve()) == both[:1]
    printed = report("accuracy", "--datasets", "./easy/data.csv").out
    assert ("100.00" in printed, "40.00" in printed) == (True, False)
    shutil.rmtree("hard")
    assert scores("--datasets", "hard/data.csv") == both[1:]


def test_an_edited_file_is_a_newer_version_and_its_path_means_what_it_holds_now(runs, run_on, scores, bench):
    write("data.csv", 0), run_on("data.csv", 60, seed=7)
    write("data.csv", 1), run_on("data.csv", 70, seed=101)
    assert scores() == scores("--datasets", "data.csv") == [("data", 70)]
    write("data.csv", 0)
    assert scores("--datasets", "data.csv") == [("data", 60)]
    write("data.csv", 2)
    refused = bench("export", "--results", runs.root, "--datasets", "data.csv")
    assert (refused.code, "has changed since" in refused.err) == (2, True)
    assert scores("--datasets", "data") == [("data", 70)]


def test_a_copy_is_the_same_dataset_until_it_is_edited(run_on, scores):
    write("a/data.csv", 0), write("b/data.csv", 0), write("c/renamed.csv", 0)
    run_on("a/data.csv", 60, seed=7), run_on("b/data.csv", 70, seed=101)
    assert scores() == scores("--datasets", "c/renamed.csv") == [("data", 60), ("data", 70)]
    write("b/data.csv", 1), run_on("b/data.csv", 80)
    assert scores() == [("a/data.csv", 60), ("a/data.csv", 70), ("b/data.csv", 80)]


def test_the_same_data_under_two_names_is_one_dataset(runs, run_on, scores, report):
    write("first.csv", 0), write("second.csv", 0)
    run_on("first.csv", 60, seed=7), run_on("second.csv", 70, seed=101)
    assert scores() == scores("--datasets", "second") == [("first", 60), ("first", 70)]
    report("accuracy", "--rename", "first=Mine", "--rename", "second=Mine")
    assert [(name, value) for name, value in runs.table("accuracy")[0].items()][:3] == [
        *(("Method", "TMC"), ("Mine", "65.0"), ("Mine std", "5.0"))
    ]


def test_cards_that_name_each_other_in_a_chain_hold_the_same_samples(runs):
    write("data.csv", 0)
    Path("card.toml").write_text('path = "data.csv"\nsame_samples_as = "uci"')
    runs.add(dataset="handwritten"), runs.add(dataset="card", location=str(Path("card.toml").resolve()))
    results = load(runs.root).results
    assert results.samples_of("card") == results.samples_of("handwritten")


def test_two_datasets_cannot_be_given_one_title(runs, run_on, bench):
    write("first.csv", 0), write("second.csv", 1)
    run_on("first.csv", 60), run_on("second.csv", 70)
    refused = bench("report", "--results", runs.root, "--rename", "first=Mine,second=Mine")
    assert (refused.code, "would have the title 'Mine'" in refused.err) == (2, True)


def test_runs_without_a_location_are_found_by_content(runs, run_on, scores, bench):
    write("easy/data.csv", 0), write("hard/data.csv", 1), write("new/data.csv", 2)
    run_on("easy/data.csv", 100, located=False), run_on("hard/data.csv", 40, located=False)
    assert scores() == scores("--datasets", "hard/data.csv") == [("data", 40)]
    assert scores("--datasets", "easy/data.csv") == [("data", 100)]
    both = [("easy/data.csv", 100), ("hard/data.csv", 40)]
    assert scores("--datasets", "easy/data.csv,hard/data.csv") == both
    refused = bench("export", "--results", runs.root, "--datasets", "new/data.csv")
    assert (refused.code, "no stored run is on what new/data.csv holds" in refused.err) == (2, True)
    run_on("easy/data.csv", 90, seed=101), run_on("hard/data.csv", 50, seed=101)
    assert scores() == [both[0], ("easy/data.csv", 90), both[1], ("hard/data.csv", 50)]
