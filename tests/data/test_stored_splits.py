"""A split that comes with a user's data is the one that is used."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import support
from data.builders import assert_refused, frame, read, read_with, write

from benchmark import BenchError
from benchmark._pipeline.parts import split, unsplit
from benchmark._plugins import loading
from benchmark._plugins.damage import named
from benchmark._protocol.protocol import Protocol
from benchmark._protocol.splits import caveat, resolved

ROWS = np.arange(60)
Y = ROWS % 3
X = np.random.default_rng(0).normal(size=(60, 4)).round(3)
TABLE = pd.concat([pd.DataFrame({"label": Y}), frame(X[:, :2], "a"), frame(X[:, 2:], "b")], axis=1)
SIDES = np.repeat(["train", "val", "test"], [36, 12, 12])
PARTS = {side: ROWS[side == SIDES].tolist() for side in ("train", "val", "test")}
ARRAYS = {"a": X[:, :2], "b": X[:, 2:], "y": Y}
AUTO = Protocol("auto")
FORMS = {
    "column": {"d.csv": TABLE.assign(split=SIDES)},
    "column of any name": {"d.csv": TABLE.assign(Usage=np.strings.upper(SIDES))},
    "column named like a group": {"d.csv": TABLE.assign(fold=SIDES)},
    "flags": {"d.csv": TABLE.assign(is_val=SIDES == "val", is_test=SIDES == "test")},
    "files": {f"{side}.csv": TABLE.iloc[rows] for side, rows in PARTS.items()},
    "column of the training file": {"train.csv": TABLE.assign(split=SIDES)[:48], "test.csv": TABLE[48:]},
    "metadata": {
        "a.npy": X[:, :2],
        "b.npy": X[:, 2:],
        "y.npy": Y,
        "metadata.csv": pd.DataFrame({"set": SIDES}),
    },
    "variable": {"d.npz": ARRAYS | {"phase": SIDES}},
    "lists": {"d.mat": ARRAYS | {f"{side}_idx": np.array(rows) + 1 for side, rows in PARTS.items()}},
    "longer words": {"d.csv": TABLE.assign(cohort=np.strings.add(SIDES, " set"))},
    "folders with longer names": {f"{side}_set/d.csv": TABLE.iloc[rows] for side, rows in PARTS.items()},
    "a file called splits": {"a.npy": X[:, :2], "b.npy": X[:, 2:], "y.npy": Y, "splits.npy": SIDES},
    "lists beside one table": {"d.csv": TABLE} | {f"{side}_idx.npy": rows for side, rows in PARTS.items()},
    "lists beside a count": {
        "d.npz": ARRAYS | {f"{s}_idx": rows for s, rows in PARTS.items()} | {"n_train": 36}
    },
    "lists in a struct": {"d.mat": ARRAYS | {"split": PARTS}},
    "variables": {
        "d.npz": {f"{n}_{side}": v[rows] for n, v in ARRAYS.items() for side, rows in PARTS.items()}
    },
}


@pytest.fixture
def load(tmp_path):
    return lambda **columns: read(
        write(tmp_path / "d", {"d.csv": TABLE.assign(**{"split": SIDES} | columns)})
    )


def rows_of(parts):
    return [parts.numbers[rows].tolist() for rows in (parts.train, parts.held_out, parts.test)]


@pytest.mark.parametrize("form", FORMS)
def test_the_three_parts_are_used_by_default(tmp_path, form):
    dataset = read(write(tmp_path / "d", FORMS[form]))
    assert rows_of(split(dataset, resolved(dataset, AUTO), 7)) == list(PARTS.values())


FOLDER = {"a.npy": X[:, :2], "b.npy": X[:, 2:], "y.npy": Y}
TESTED = ROWS >= 48


@pytest.mark.parametrize(
    ("column", "card"),
    [
        ({"is_val": TESTED}, ""),
        ({"train_flag": ~TESTED}, ""),
        ({"test": TESTED * 1}, "test_values = [1]"),
        ({"train": ~TESTED}, 'split = "train"'),
        ({"official_split": TESTED + 1}, "test_values = [2]"),
        ({"phase": np.where(TESTED, "test", "trainval")}, 'test_values = ["test"]'),
        ({"cohort": np.where(TESTED, "validation", "discovery")}, 'test_values = ["validation"]'),
    ],
)
def test_a_column_that_may_be_a_split_is_used_or_asked_about(tmp_path, column, card):
    path = write(tmp_path / "d", FOLDER | {"c.csv": frame(X, "c").assign(**column)})
    if card:
        assert_refused(path, "neither train nor test", "test_values")
    dataset = read_with(path, card)
    assert (dataset.view_dims, dataset.given_test.tolist()) == ((2, 2, 4), TESTED.tolist())


@pytest.mark.parametrize(
    "files",
    [
        {"d.csv": TABLE.assign(transport=np.array(["bus", "car", "train"])[ROWS // 20])},
        {"d.csv": TABLE.assign(arm=np.where(TESTED, "test", "control"))},
        {"d.csv": TABLE.assign(when=np.where(TESTED, "posttest", "pretest"))},
        {"d.npz": ARRAYS | {"train_loss": X[:5, 0], "n_test": 12}},
        FOLDER | {"train.log": "", "train_config.yaml": "", "tests/test_it.py": ""},
    ],
)
def test_words_alone_make_no_split(tmp_path, files):
    assert resolved(read(write(tmp_path / "d", files)), AUTO).split == "random"


@pytest.mark.parametrize(
    "files",
    [
        FOLDER | {"splits.json": "{}"},
        FOLDER | {"splits/train.txt": "0"},
        FOLDER | {"metadata.csv": pd.DataFrame({"patient": list("abc"), "split": list(PARTS)})},
        {"train/d.csv": TABLE[:48], "eval/d.csv": TABLE[48:]},
        {"d.npz": ARRAYS | PARTS},
        {"d.npz": ARRAYS | {"test_ids": PARTS["test"]}},
        {"d.npz": ARRAYS | {"subject": ROWS // 3, "test_subjects": [0, 1]}},
    ],
)
def test_no_split_is_drawn_unasked_where_the_files_may_store_one(tmp_path, files):
    dataset = read(write(tmp_path / "d", files))
    with pytest.raises(BenchError, match=r"may store a split.*called split.*--split random"):
        resolved(dataset, AUTO)
    assert resolved(dataset, Protocol("random")).split == "random"


def test_files_must_agree_on_the_split(tmp_path):
    views = {
        "a.csv": frame(X[:, :2], "a").assign(split=SIDES),
        "b.csv": frame(X[:, 2:], "b").assign(split=SIDES),
    }
    assert read(write(tmp_path / "d", views | {"y.npy": Y})).given_test.tolist() == TESTED.tolist()
    assert_refused(write(tmp_path / "d", {"b.csv": views["b.csv"][::-1]}), "disagrees with a.csv")


def test_the_validation_part_serves_whatever_holds_rows_out(load):
    dataset = load()
    protocol = resolved(dataset, replace(AUTO, calibrated=True, trials=2, tuning_fraction=0.2))
    assert protocol.validation == protocol.tuning_fraction == 0.25
    assert rows_of(split(dataset, protocol, 7)) == list(PARTS.values())
    assert rows_of(split(dataset, protocol.for_trials(), 7, trial=True)) == [PARTS["train"], [], PARTS["val"]]
    assert resolved(dataset, replace(AUTO, validation=0.5)) == resolved(dataset, AUTO)
    assert rows_of(unsplit(dataset, 7, calibrate=True)) == [PARTS["train"] + PARTS["test"], PARTS["val"], []]
    assert len(unsplit(dataset, 7).train) == 60


def test_a_scenario_spoils_the_validation_part_apart(load):
    loading.load(kinds=["scenario"])
    dataset = load()
    noisy, open_set = (
        split(dataset, resolved(dataset, AUTO), 7, scenario=named("scenario", name))
        for name in ("label-noise-0.5", "open-set-0.3")
    )
    assert rows_of(noisy) == list(PARTS.values())
    wrong = noisy.rows.labels != Y[noisy.numbers]
    assert [wrong[rows].sum() for rows in (noisy.train, noisy.held_out, noisy.test)] == [18, 6, 0]
    assert set(open_set.rows.labels[open_set.held_out]) == set(open_set.known) < {0, 1, 2}


def test_only_runs_that_depend_on_the_validation_rows_are_keyed_by_them(load):
    moved = SIDES.copy()
    moved[[0, 36]] = moved[[36, 0]]
    datasets = [load(), load(split=moved), load(split=np.where(SIDES == "test", "test", "train"))]
    assert len({dataset.content_hash for dataset in datasets}) == 1
    assert len({resolved(dataset, AUTO).for_trials() for dataset in datasets}) == 3
    assert {resolved(dataset, Protocol("random")) for dataset in datasets} == {Protocol()}
    assert resolved(datasets[2], AUTO) == Protocol("given")
    assert len(split(datasets[0], Protocol("random"), 7).train) == 48


def test_a_split_that_divides_groups_is_kept_and_said_to(load, tmp_path):
    dataset = load(patient=(ROWS + 1) // 2)
    protocol = resolved(dataset, AUTO)
    assert rows_of(split(dataset, protocol, 7)) == list(PARTS.values())
    assert "1 of 12 test rows and 1 of 12 validation rows" in caveat(dataset, protocol)
    assert caveat(dataset, Protocol("random")) == caveat(load(patient=ROWS // 2), protocol) == ""
    columns = TABLE.assign(id=[f"s{row % 58}" for row in ROWS])
    dataset = read(write(tmp_path / "parts", {"train.csv": columns[:48], "test.csv": columns[48:]}))
    assert "2 of 12 test rows" in caveat(dataset, resolved(dataset, AUTO))


@pytest.mark.parametrize("side", ["val", "test"])
def test_a_class_that_is_never_trained_on_is_refused(tmp_path, side):
    labels = np.where((side == SIDES) & (ROWS % 2 == 0), 7, Y)
    path = write(tmp_path / "d", {"d.csv": TABLE.assign(split=SIDES, label=labels)})
    with pytest.raises(BenchError, match=r"""class '7'.*keep_labels = \["0", "1", "2"\].*--split random"""):
        resolved(read(path), AUTO)
    assert resolved(read_with(path, 'keep_labels = ["0", "1", "2"]'), AUTO).split == "given"
    assert resolved(read(path), Protocol("random")).split == "random"


@pytest.mark.parametrize(("name", "has_parts"), [("cub", True), ("scene", False)])
def test_a_built_in_keeps_the_published_protocol(name, has_parts):
    dataset = read(name, data_dir=support.real_data())
    assert (dataset.given_test is not None) == has_parts
    assert (dataset.groups, resolved(dataset, AUTO)) == (None, Protocol())
