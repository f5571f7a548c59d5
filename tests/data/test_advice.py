"""Each piece of advice in a refusal, a note or a warning, followed."""

import gzip
import io
import os
import re
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from data.builders import (
    AUDIO,
    IDS,
    IMAGE,
    WORDS,
    N,
    Y,
    assert_is_sample,
    assert_refused,
    cell,
    frame,
    read,
    read_with,
    save_v5,
    table,
    write,
    write_card,
)

from benchmark._data import DataOptions, load_for_prediction
from benchmark._errors import BenchError

VIEWS = cell(AUDIO, IMAGE)
SQUARE = np.random.default_rng(1).random((N, N))
A, B = (frame(values, name).assign(id=IDS) for name, values in (("audio", AUDIO), ("image", IMAGE)))
KEY = pd.DataFrame({"id": IDS, "label": WORDS})
STUDY = {"audio.csv": A, "image.csv": B, "labels.csv": KEY}
BARE = {name: columns.drop(columns="id") for name, columns in STUDY.items()}
SIDES = np.where(np.arange(N) < 8, "A", "B")
ROWS = np.arange(N)
PARTS = np.where(ROWS < 8, "train", "test")
MASK = np.column_stack([ROWS > 0, ROWS != 4]) * 1
LEGEND = pd.DataFrame({"name": table().columns[2:], "spread": np.arange(8) / 7})
SHIFTED = {"train.csv": table().assign(label=Y)[:6], "test.csv": table().assign(label=Y + 1)[6:]}


def mat(**variables):
    return {"d.mat": {"Y": Y} | variables}


def one(columns):
    return {"d.csv": columns}


def npz(**variables):
    return {"d.npz": {"audio": AUDIO, "image": IMAGE, "y": Y} | variables}


def joined(*pieces):
    return pd.concat(map(pd.DataFrame, pieces), axis=1)


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return {"d.zip": buffer.getvalue()}


def hdf5(change=lambda file: None):
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.update(x1=AUDIO, y=Y)
        change(file)
        if "x2" not in file:
            file["x2"] = IMAGE
    return {"d.h5": buffer.getvalue()}


def linked_many_times(file):
    group = file.create_group("a")
    file.update({f"a{i}": group for i in range(1002)})


def changed(row, column, value):
    columns = table().astype(object)
    columns.loc[row, column] = value
    return one(columns)


# The files; the card that follows the advice; and what must then hold, if not that the sample is read.
CASES = {
    "labels in a variable": ({"d.mat": {"X": VIEWS, "answer": Y}}, 'labels = "answer"', None),
    "two label variables": (mat(X=VIEWS, gt=Y[::-1]), 'labels = "Y"', None),
    "copies that differ": (mat(X=VIEWS, Y=cell(Y, Y[::-1])), 'labels = "Y{1}"', None),
    "two cells": (mat(X=VIEWS, data=cell(IMAGE, IMAGE)), 'views = ["X"]', None),
    "a cell or loose views": (mat(a=AUDIO, b=IMAGE, raw=VIEWS), 'views = ["a", "b"]', None),
    "two numbered sets": (mat(x1=AUDIO, x2=IMAGE, v1=IMAGE, v2=IMAGE), 'views = ["x1", "x2"]', None),
    "a grid": (mat(X=np.vstack([VIEWS, VIEWS])), 'views = ["X{1}", "X{3}"]', None),
    "a graph": (mat(a=AUDIO, b=IMAGE, links=SQUARE + SQUARE.T), 'ignore = ["links"]', None),
    "a square view": (mat(a=AUDIO, b=IMAGE, links=SQUARE), 'ignore = ["links"]', None),
    "a wrong length": (mat(a=AUDIO, b=IMAGE, text=IMAGE[1:]), 'ignore = ["text"]', None),
    "a matrix left out": (mat(x1=AUDIO, x2=AUDIO, b=IMAGE), 'views = ["x1", "b"]', None),
    "unlabelled rows": (
        mat(X=VIEWS, Y=Y - 1 + (Y > 0)),
        'keep_labels = ["1", "2"]',
        lambda d: len(d.labels) == 8,
    ),
    "classes from -1": (mat(X=VIEWS, Y=Y - 1), 'keep_labels = ["0", "1"]', lambda d: len(d.labels) == 8),
    "parts whose classes differ": (
        SHIFTED,
        'keep_labels = ["0", "1", "2", "3"]',
        lambda d: len(d.class_names) == 4,
    ),
    "square views": (
        mat(X=cell(SQUARE, SQUARE + 1)),
        'samples_in = "rows"',
        lambda d: (d.views[0] == SQUARE).all(),
    ),
    "no view that fits": (
        mat(a=AUDIO[:, 0], b=IMAGE[:, 0]),
        'views = ["a", "b"]',
        lambda d: d.view_dims == (1, 1),
    ),
    "an empty view": (mat(X=cell(AUDIO, np.empty((0, 0)), IMAGE)), 'views = ["X{1}", "X{3}"]', None),
    "one view": (
        mat(X=np.hstack([AUDIO, IMAGE])),
        'views = [{name = "a", columns = "1:3"}, {name = "b", columns = "4:8"}]',
        None,
    ),
    "other labels": (mat(X=VIEWS, Y=np.roll(Y, 1), Y_clean=Y), 'labels = "Y_clean"', None),
    "a pickle": (npz(text=np.array([{}])), 'ignore = ["text"]', None),
    "pickled patients": (npz(patient=np.array(IDS, object)), 'ignore = ["patient"]', None),
    "two masks": (
        mat(X=VIEWS, mask=MASK[::-1], observed=MASK),
        'present = "observed"',
        lambda d: np.isnan(d.views[0][0]).all(),
    ),
    "a mask of either meaning": (
        mat(X=VIEWS, mask=1 - MASK),
        'absent = "mask"',
        lambda d: np.isnan(d.views[0][0]).all(),
    ),
    "a mask under another name": (
        mat(X=VIEWS, M=MASK),
        'present = "M"',
        lambda d: np.isnan(d.views[0][0]).all(),
    ),
    "a mask that is none": (mat(X=VIEWS, mask=MASK), 'ignore = ["mask"]', None),
    "rows that are no split": (mat(X=VIEWS, test_idx=[0.5, 2]), 'ignore = ["test_idx"]', None),
    "a column that is no split": (one(table().assign(set=ROWS % 3)), 'ignore = ["set"]', None),
    "a file that is no split": (
        BARE | {"split.csv": pd.DataFrame({"side": SIDES})},
        'ignore = ["split"]',
        None,
    ),
    "an odd word for one side": (
        one(table().assign(usage=np.where(ROWS < 8, "train", "unseen"))),
        'test_values = ["unseen"]',
        lambda d: d.given_test.sum() == 4,
    ),
    "two splits": (
        one(table().assign(first=PARTS, second=PARTS[::-1])),
        'split = "first"',
        lambda d: d.given_test[8:].all(),
    ),
    "three sides by other names": (
        one(table().assign(split=ROWS // 4)),
        "validation_values = [1]\ntest_values = [2]",
        lambda d: d.given_validation.tolist() == [False] * 4 + [True] * 4 + [False] * 4,
    ),
    "two columns of groups": (
        one(table().assign(patient=ROWS // 2, speaker=ROWS % 5)),
        'group = "patient"',
        lambda d: d.groups.tolist() == (ROWS // 2).tolist(),
    ),
    "case and control": (one(table().assign(group=SIDES)), 'ignore = ["group"]', lambda d: d.groups is None),
    "independent rows": (one(table().assign(subject=SIDES)), "group = false", lambda d: d.groups is None),
    "a missing group": (one(table().assign(patient=["", *ROWS[1:] // 2])), "group = false", None),
    "groups under another name": (
        one(table().assign(site=ROWS // 2)),
        'group = "site"',
        lambda d: d.groups.max() == 5,
    ),
    "a giveaway": (one(table().assign(image_6=Y)), 'ignore = ["image_6"]', None),
    "an honest giveaway": (
        one(table().assign(image_6=Y)),
        'allow = ["image_6"]',
        lambda d: d.view_dims == (3, 6),
    ),
    "a giveaway without a name": (
        mat(X=cell(AUDIO.T, np.column_stack([Y, IMAGE]).T)),
        'ignore = ["view2:1"]',
        None,
    ),
    "labels last in every view": (
        {"a.csv": joined(AUDIO, Y), "b.csv": joined(IMAGE, Y)},
        'label_column = "-1"',
        None,
    ),
    "labels last, beside a feature of few values": (
        {"a.csv": joined(np.column_stack([ROWS % 2, AUDIO]), Y), "b.csv": joined(IMAGE, Y)},
        'label_column = "-1"',
        lambda d: d.view_dims == (4, 5) and d.labels.tolist() == Y.tolist(),
    ),
    "labels last, without a header": (
        {
            name: joined(view, Y).to_csv(header=False, index=False)
            for name, view in (("1.csv", AUDIO), ("2.csv", IMAGE))
        },
        'label_column = "-1"',
        None,
    ),
    "labels first, without a header": (
        {
            name: joined(Y, view).to_csv(header=False, index=False)
            for name, view in (("a.csv", AUDIO), ("b.csv", IMAGE))
        },
        'label_column = "1"',
        None,
    ),
    "a sheet about the features": (
        {"d.xlsx": {"Values": table(), "Legend": LEGEND.assign(Label=list("abcdefgh"))}},
        'ignore = ["Legend"]',
        None,
    ),
    "a file about the features": (STUDY | {"about.csv": LEGEND[3:]}, 'ignore = ["about.csv"]', None),
    "a file about something else": (
        STUDY | {"sites.csv": pd.DataFrame({"id": ["north", "south"], "height": [0.5, 7.5]})},
        'ignore = ["sites.csv"]',
        None,
    ),
    "a file of another length": (BARE | {"grid.csv": frame(IMAGE[:2], "g")}, 'ignore = ["grid.csv"]', None),
    "a file without parts": (
        {"train.csv": table()[:8], "test.csv": table()[8:], "all.csv": table()},
        'ignore = ["all.csv"]',
        None,
    ),
    "an index that may be IDs": (
        {
            "labels.csv": KEY.assign(id=ROWS[::-1]),
            "audio.csv": frame(AUDIO, "audio").to_csv(),
            "image.csv": BARE["image.csv"],
        },
        "id = false",
        None,
    ),
    "a header that looks like data": (
        BARE | {"audio.csv": frame(AUDIO, "a").set_axis([0.5, 1.5, 2.5], axis=1)},
        "header = true",
        None,
    ),
    "a crossed design": (
        one(
            pd.DataFrame(
                {
                    "soil": np.repeat(list("abc"), 4),
                    "seed": list("wxyz") * 3,
                    "mass": AUDIO[:, 0],
                    "label": WORDS,
                }
            )
        ),
        'views = [{name = "a", columns = "mass"}]',
        lambda d: d.view_dims == (1,),
    ),
    "a lone class": (mat(X=VIEWS, Y=[9, *Y[1:]]), "keep_labels = [0, 1, 2]", lambda d: len(d.labels) == 11),
    "rows from 0 or 1": (mat(X=VIEWS, test_idx=[2, 3]), "count_from = 1", lambda d: d.given_test[1:3].all()),
    "rows in neither list": (
        mat(X=VIEWS, train_idx=ROWS[3:8], test_idx=[0, 1]),
        'ignore = ["train_idx"]',
        lambda d: d.given_test.sum() == 2,
    ),
    "labels in a column": (one(table().rename(columns={"label": "kind"})), 'labels = "kind"', None),
    "two label columns": (
        one(table().rename(columns={"label": "class"}).assign(target=Y[::-1])),
        'label_column = "class"',
        None,
    ),
    "padded codes": (
        one(table().assign(label=np.array(["001", "01", "1"])[Y])),
        'rename_labels = { "001" = "001", "01" = "01", "1" = "1" }',
        lambda d: d.class_names == ("001", "01", "1") and d.labels.tolist() == Y.tolist(),
    ),
    "letter case": (
        one(table().assign(label=np.array(["Owl", "owl", "tit"])[Y])),
        'rename_labels = { "Owl" = "Owl", "owl" = "owl" }',
        None,
    ),
    "a stray column": (one(table().assign(age=ROWS % 5)), 'ignore = ["age"]', None),
    "a word among numbers": (one(table().assign(image_6=["x", *AUDIO[1:, 0]])), 'ignore = ["image_6"]', None),
    "sides by other names": (
        one(table().assign(split=SIDES)),
        'test_values = ["B"]',
        lambda d: d.given_test.sum() == 4,
    ),
    "views in one family": (
        one(table().rename(columns=lambda name: re.sub("^(audio|image)", r"g_\1", name))),
        'views = ["g"]',
        lambda d: d.view_dims == (8,),
    ),
    "a header of numbers": (
        one(pd.concat([pd.DataFrame(np.arange(N * 3).reshape(N, 3) % 7), pd.Series(Y)], axis=1)),
        'header = true\nlabels = "4"',
        lambda d: d.labels.tolist() == Y.tolist(),
    ),
    "labels in every view": (
        {"audio.csv": A.assign(Kind=WORDS), "image.csv": B.assign(Kind=WORDS)},
        'label_column = "Kind"',
        None,
    ),
    "codes in every view": (
        {"audio.csv": A.assign(dx=Y), "image.csv": B.assign(dx=Y)},
        'label_column = "dx"',
        None,
    ),
    "labels in a row of every view": (
        {
            f"{name}.csv": view.assign(Kind=WORDS).set_index("id").T.reset_index()
            for name, view in (("a", A), ("b", B))
        },
        'label_column = "Kind"',
        None,
    ),
    "codes in a file": (
        {"audio.csv": A, "image.csv": B, "dx.csv": KEY[["id"]].assign(dx=Y)},
        'labels = "dx.csv"',
        None,
    ),
    "labels in a file": (
        {"audio.csv": A, "image.csv": B, "kinds.csv": KEY.rename(columns={"label": "kind"})},
        'labels = "kinds.csv"',
        None,
    ),
    "a column of the labels file": (
        STUDY | {"labels.csv": KEY.rename(columns={"label": "kind"}).assign(site=SIDES)},
        'label_column = "kind"',
        None,
    ),
    "a copy that differs": (STUDY | {"audio.csv": A.assign(target=Y[::-1])}, 'ignore = ["target"]', None),
    "a file of words": (
        STUDY | {"who.csv": KEY.rename(columns={"label": "by"})},
        'ignore = ["who.csv"]',
        None,
    ),
    "a view twice": (STUDY | {"image.tsv": B}, 'ignore = ["image.tsv"]', None),
    "a view named like labels": (
        {"audio.csv": A, "target.csv": B, "labels.csv": KEY},
        'views = ["audio", "target"]',
        None,
    ),
    "a file of groups": (
        BARE | {"group.csv": pd.DataFrame({"g": SIDES})},
        'group = "group"',
        lambda d: d.groups.max() == 1,
    ),
    "IDs spelt otherwise": (STUDY | {"image.csv": B.assign(id=[f"x{i}" for i in ROWS])}, "id = false", None),
}


def told(path, card=None, **options):
    try:
        dataset = read(path, **options) if card is None else read_with(path, card, **options)
    except BenchError as error:
        return str(error)
    return "\n".join((*dataset.notes, *dataset.warnings))


@pytest.mark.parametrize("case", CASES)
def test_a_card_as_advised(tmp_path, case):
    files, card, holds = CASES[case]
    path, impute = write(tmp_path / "study", files), "mask" in case
    key, advice = card.partition(" = ")[0], told(path, impute=impute)
    assert f"{key} = " in advice or f"[[{key}]]" in advice
    spelt_out = re.findall(rf'\b{key} = (?:"[^"]*"|\[[^\]]*\]|\{{.*\}})', advice)
    assert (
        not spelt_out or card == "group = false" or any("..." in line or line in card for line in spelt_out)
    )
    dataset = read_with(path, card, impute=impute)
    assert holds(dataset) if holds else assert_is_sample(dataset) is None


GOOD, GOOD_MAT = one(table()), mat(X=VIEWS)
CSV = table().to_csv(index=False)
ZIP = zipped(("d.csv", CSV))
HALVES = {"train.csv": table()[:8], "test.csv": table()[8:]}
FLIPPED = B[::-1]
# The advice -> the files that draw it, and those that are changed in following it.
EDITS = {
    "fill it in, or pass --impute": (changed(3, "image_2", ""), GOOD),
    "the label is missing": (changed(3, "label", ""), GOOD),
    "fill it in, or delete the line": (changed(3, "id", ""), GOOD),
    "spell them alike, or if they are": (changed(5, "label", "Bee"), GOOD),
    "correct the label": (changed(5, "label", "dog"), GOOD),
    "labels must be classes": (changed(5, "label", 0.5), GOOD),
    "needs at least two classes": (one(table().assign(label="ant")), GOOD),
    "rename the column": (one(table().rename(columns={"label": "kind"})), GOOD),
    "rename or delete one": (one(table().rename(columns={"audio_2": "audio_1"})), GOOD),
    "name columns like audio_1": (one(table().rename(columns={"audio_2": "pitch"})), GOOD),
    "save the data in it": (one(""), GOOD),
    "save the data under it": (one(table()[:0]), GOOD),
    "correct it. A card can set": (one(table().to_csv(index=False)[:-30]), GOOD),
    "mark some train and some test": (
        one(table().assign(split=np.where(ROWS < 8, "val", "test"))),
        one(table().assign(split=PARTS)),
    ),
    "code it as numbers": (STUDY | {"audio.csv": A.assign(audio_3="low")}, STUDY),
    "call their file labels.csv": (
        {"audio.csv": A, "image.csv": B},
        STUDY,
    ),
    "put one per view beside the labels": ({"labels.csv": KEY, "ids.csv": KEY[["id"]]}, STUDY),
    "each needs one per sample": (BARE | {"image.csv": BARE["image.csv"][1:]}, BARE),
    "add an ID column to it": (
        STUDY | {"image.csv": FLIPPED, "audio.csv": BARE["audio.csv"]},
        {"audio.csv": A},
    ),
    "give each row an ID of its own": (STUDY | {"image.csv": B.assign(id=["s01", *IDS[1:]])}, STUDY),
    "add them, pass --impute": (STUDY | {"image.csv": B[1:]}, STUDY),
    "add or delete them": (STUDY | {"labels.csv": KEY[1:]}, STUDY),
    "give each sample one": (BARE | {"ids.npy": IDS[1:]}, {"ids.npy": IDS}),
    "if it is a view, rename it": (
        {"audio.csv": A, "labels.csv": KEY, "sample.csv": B},
        {"sample.csv": None, "image.csv": B},
    ),
    "must have one value per sample": (
        {"audio.npy": AUDIO, "labels.npy": Y, "sample.npy": IMAGE},
        {"sample.npy": None, "image.npy": IMAGE},
    ),
    "put them in one order or add an ID column": (
        BARE | {"image.csv": BARE["image.csv"].assign(label=WORDS)[::-1]},
        {"image.csv": BARE["image.csv"].assign(label=WORDS)},
    ),
    "or add a column id": (
        {
            name: columns.assign(speaker=ROWS // 2)[:: -1 if name[0] == "i" else 1]
            for name, columns in BARE.items()
        },
        {
            name: columns.assign(speaker=ROWS // 2)[:: -1 if name[0] == "i" else 1]
            for name, columns in STUDY.items()
        },
    ),
    "number them alike": (SHIFTED, {"test.csv": table().assign(label=Y)[6:]}),
    "part of ; remove one": (HALVES | {"te.csv": table()[8:]}, {"te.csv": None}),
    "give each view both": (HALVES | {"test.csv": table()[8:].filter(regex="^(?!image)")}, HALVES),
    "give both parts the same": (HALVES | {"test.csv": table()[8:].drop(columns="image_5")}, HALVES),
    "name the columns alike": (
        HALVES | {"test.csv": table()[8:].rename(columns={"image_5": "image_6"})},
        HALVES,
    ),
    "keep it in one part": (
        mat(X=VIEWS, train_idx=ROWS[:9], test_idx=ROWS[8:]),
        mat(X=VIEWS, train_idx=ROWS[:8], test_idx=ROWS[8:]),
    ),
    "all from 0 or all from 1": (mat(X=VIEWS, test_idx=[0, N]), mat(X=VIEWS, test_idx=[0, N - 1])),
    "save the labels in it": (mat(X=VIEWS, Y=cell()), GOOD_MAT),
    "does not hold one label per sample": (mat(X=VIEWS, Y=Y + 1j), GOOD_MAT),
    "repeats a column name": (
        {"audio_train.csv": A[:8], "image_train.csv": B[:8], "labels_train.csv": KEY[:8]}
        | {"audio_test.csv": A[8:], "image_test.csv": B[8:], "labels_test.csv": KEY[8:]}
        | {"audio_train.csv": A[:8].rename(columns={"audio_2": "audio_1"})},
        {"audio_train.csv": A[:8]},
    ),
    "if it describes the samples, call it metadata": (
        STUDY | {"samples.csv": KEY[["id"]].assign(patient=ROWS // 2, age=50)},
        {"samples.csv": None, "metadata.csv": KEY[["id"]].assign(patient=ROWS // 2, age=50)},
    ),
    "replace them with a column called split": (
        STUDY | {"train.txt": "\n".join(IDS[:8]), "test.txt": "\n".join(IDS[8:])},
        {"train.txt": None, "test.txt": None, "labels.csv": KEY.assign(split=PARTS)},
    ),
    "an archive within an archive": (zipped(("inner.zip", ZIP["d.zip"])), ZIP),
    "unpack it yourself": (zipped(("d.csv", CSV), method=zipfile.ZIP_BZIP2), {"d.zip": None} | GOOD),
    "points outside the archive; pack": (zipped(("../d.csv", CSV)), ZIP),
    "twice; pack the data again": (zipped(("d.csv", CSV), ("D.csv", CSV)), ZIP),
    "limit of 16; pack only the data": (zipped(("a/" * 16 + "d.csv", CSV)), ZIP),
    "unpack the archive yourself": (zipped(("d.toml", 'path = "../d.csv"')), {"d.zip": None} | GOOD),
    "save its data uncompressed": (
        {"d.csv.gz": gzip.compress(CSV.encode()) + gzip.compress(b" " * 10**6) * 21},
        {"d.csv.gz": None} | GOOD,
    ),
    "save it flatter": (hdf5(lambda file: file.create_group("a/" * 17)), hdf5()),
    "save each array once": (hdf5(linked_many_times), hdf5()),
    "save it with to_csv": (
        hdf5(lambda file: file.create_group("df").attrs.create("pandas_type", "frame")),
        {"d.h5": None} | GOOD,
    ),
    "x2 is a link, or refers to another file": (
        hdf5(lambda file: file.update(x2=h5py.SoftLink("/x1"))),
        hdf5(),
    ),
    "another file; save the values themselves": (
        hdf5(lambda file: file.create_dataset("x2", (N, 5), "f8", external=[("x2.bin", 0, N * 40)])),
        hdf5(),
    ),
    "and text with .astype(str)": (npz(y=WORDS.astype(object)), npz(y=WORDS)),
    "audio.npy: damaged": ({"audio.npy": b"x", "image.npy": IMAGE, "y.npy": Y}, {"audio.npy": AUDIO}),
    "download the raw file": ({"d.mat": b"<html>"}, GOOD_MAT),
    "save the data as CSV": ({"d.feather": "x"}, {"d.feather": None} | GOOD),
    "unpack it first": ({"d.tar": "x"}, {"d.tar": None} | GOOD),
    "correct its suffix, or save it as CSV": (one(b"PK\x03\x04"), GOOD),
    "has a NUL character": (one(CSV.replace("s03", "s\0")), GOOD),
    "look for a quote": (one(CSV.replace("s03", '"s03') + "x" * 200_000), GOOD),
    "download or save it again": ({"d.mat": b""}, GOOD_MAT),
    "has no sheet with data": ({"d.xlsx": {"a": pd.DataFrame()}}, {"d.xlsx": {"a": table()}}),
    "convert it first": (mat(X=cell(AUDIO + 1j, IMAGE)), GOOD_MAT),
    "give each exactly one": (
        mat(X=VIEWS, Y=np.eye(3)[Y] * (ROWS > 0)[:, None]),
        mat(X=VIEWS, Y=np.eye(3)[Y]),
    ),
    "save the labels as a vector": (mat(X=VIEWS, Y=np.column_stack([Y, Y[::-1]])), GOOD_MAT),
    "call them Y": ({"d.mat": {"X": VIEWS, "answer": Y}}, GOOD_MAT),
    "save each view as its own matrix": (mat(X=np.stack([AUDIO, AUDIO], axis=2)), GOOD_MAT),
    "give it one row per sample": (mat(audio=AUDIO, image=IMAGE[1:]), mat(audio=AUDIO, image=IMAGE)),
}


@pytest.mark.parametrize("advice", EDITS)
def test_files_changed_as_advised(tmp_path, advice):
    before, after = EDITS[advice]
    assert advice in told(write(tmp_path / "study", before))
    assert_is_sample(read(write(tmp_path / "study", after)))


TWO = 'views = [{name = "a", columns = "audio_*"}, {name = "b", columns = "image_*"}]'
DOWNLOAD = '[[downloads]]\nurls = "u"\nsha256 = "0"'
# The advice -> the files, the card that draws it, and the corrected card.
CORRECTIONS = {
    "matches no variable": (GOOD, 'ignore = ["age"]', ""),
    "ignore the view itself": (
        mat(a=AUDIO, b=IMAGE, c=SQUARE[:, :2]),
        'ignore = ["c:*"]',
        'ignore = ["c"]',
    ),
    "correct the card": (GOOD, TWO.replace("image_*", "img_*"), TWO),
    "list the view's columns": (GOOD, 'views = ["a", "b"]', TWO),
    "rename all but one": (one(table().assign(Label=Y)), 'labels = "label"', 'labels = "2"'),
    "give each its own": (GOOD, 'views = ["audio", "audio"]', 'views = ["audio", "image"]'),
    "did you mean 'labels'": (GOOD, 'lables = "label"', 'labels = "label"'),
    "must be text in quotes": (GOOD, "labels = 2", 'labels = "2"'),
    "must be one character": (GOOD, 'delimiter = "comma"', 'delimiter = ","'),
    "must be 0 or more": (GOOD, "skip_lines = -1", "skip_lines = 0"),
    "lacks name; add it": (GOOD, TWO.replace('name = "a",', ""), TWO),
    "move it to the top": (GOOD, '[files."d.csv"]\nlabels = "2"', 'labels = "2"\n[files."d.csv"]'),
    "needs urls, and a sha256": (
        GOOD,
        '[[downloads]]\nurls = "u"',
        '[[downloads]]\nurls = "u"\nsha256 = "0"',
    ),
    "save it as UTF-8, or set encoding": (
        one(CSV.replace("s03", "é").encode("cp1252")),
        'encoding = "utf-8"',
        'encoding = "cp1252"',
    ),
    "must hold a table of key = value": (GOOD, "files = 1", "files = {}"),
    "not valid TOML": (GOOD, "labels = label", 'labels = "label"'),
    "has no load_iri; correct the card": (GOOD, 'scikit_learn = "iri"', ""),
    "the card's labels": (GOOD, 'labels = "kind"', 'labels = "label"'),
    "the card's view": (STUDY, 'views = ["audio", "img"]', 'views = ["audio", "image"]'),
    "the card's views names": (GOOD_MAT, 'views = ["Z"]', 'views = ["X"]'),
    "the card's group": (STUDY, 'group = "site"', ""),
    "the card's split": (STUDY, 'split = "part"', ""),
    "the card's mask": (GOOD_MAT, 'present = "M"', ""),
    "must hold one value per sample": (mat(X=VIEWS, M=IMAGE), 'group = "M"', ""),
    "test_values has c": (one(table().assign(split=SIDES)), 'test_values = "C"', 'test_values = "B"'),
    "check the IDs, and keep_labels": (GOOD, 'keep_labels = "dog"', 'keep_labels = ["ant", "bee", "cat"]'),
}


@pytest.mark.parametrize("advice", CORRECTIONS)
def test_a_card_corrected_as_advised(tmp_path, advice):
    files, before, after = CORRECTIONS[advice]
    path = write(tmp_path / "study", files)
    assert advice in told(path, before)
    assert_is_sample(read_with(path, after))


@pytest.mark.parametrize(
    ("files", "option", "samples"),
    [
        (changed(3, "image_2", ""), "impute", N),
        (changed(3, "label", ""), "drop_incomplete", N - 1),
        (changed(3, ["audio_1", "audio_2", "audio_3"], ""), "impute", N),
        (changed(3, ["audio_1", "audio_2", "audio_3"], ""), "drop_incomplete", N - 1),
        (STUDY | {"image.csv": B[1:]}, "impute", N),
        (STUDY | {"image.csv": B[1:]}, "drop_incomplete", N - 1),
        (STUDY | {"labels.csv": KEY[1:]}, "drop_incomplete", N - 1),
    ],
)
def test_an_option_as_advised(tmp_path, files, option, samples):
    path = write(tmp_path / "study", files)
    assert f"pass --{option.replace('_', '-')}" in told(path)
    assert len(read(path, **{option: True}).labels) == samples


def new_samples(path, **options):
    features = [tuple(table().filter(like=view)) for view in ("audio", "image")]
    return load_for_prediction(
        str(path),
        DataOptions(**options),
        view_dims=(3, 5),
        view_names=("audio", "image"),
        feature_names=features,
    ).views


@pytest.mark.parametrize(
    ("advice", "before", "after"),
    [
        ("add the data", {"d.npz": {"audio": AUDIO}}, npz()),
        ("name them alike", {"d.npz": {"sound": AUDIO, "picture": IMAGE}}, npz()),
        ("give every view", one(pd.DataFrame(IMAGE[:, 1:]).to_csv(header=False, index=False)), GOOD),
        ("give the features that it was trained on", npz(image=IMAGE[:, 1:]), npz()),
        ("name the columns alike", one(table().rename(columns={"image_5": "image_6"})), GOOD),
    ],
)
def test_new_samples_changed_as_advised(tmp_path, advice, before, after):
    with pytest.raises(BenchError, match=advice):
        new_samples(write(tmp_path / "new", before))
    np.testing.assert_array_equal(
        np.hstack(new_samples(write(tmp_path / "new", after))), np.hstack([AUDIO, IMAGE])
    )


def test_new_samples_under_an_option_or_a_card_as_advised(tmp_path):
    assert np.isnan(new_samples(write(tmp_path / "a", {"d.npz": {"audio": AUDIO}}), impute=True)[1]).all()
    write(tmp_path / "b", {"d.npz": {"sound": AUDIO, "picture": IMAGE}})
    card = 'path = "b/d.npz"\nviews = [{name = "audio", from = "sound"}, {name = "image", from = "picture"}]'
    np.testing.assert_array_equal(new_samples(write_card(tmp_path, card))[1], IMAGE)


@pytest.mark.parametrize(
    ("files", "advice", "own"),
    [
        ({"a.toml": 'path = "d.csv"', "b.toml": "", "d.csv": table()}, "give the path of one", "a.toml"),
        ({"d.npz": npz()["d.npz"], "labels.csv": KEY}, "give its own path", "d.npz"),
        (
            {"d.xlsx": {"audio": A, "image": B, "labels": KEY}, "labels.csv": KEY},
            "give its own path",
            "d.xlsx",
        ),
    ],
)
def test_another_path_as_advised(tmp_path, files, advice, own):
    assert advice in told(write(tmp_path / "study", files))
    assert_is_sample(read(tmp_path / "study" / own))


def test_a_raised_limit_as_advised(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_MAX_VALUES", "100")
    path = write(tmp_path / "study", GOOD)
    assert "raise BENCH_MAX_VALUES" in told(path)
    monkeypatch.setenv("BENCH_MAX_VALUES", "many")
    assert "must be a number" in told(path)
    monkeypatch.setenv("BENCH_MAX_VALUES", "1e4")
    assert_is_sample(read(path))


@pytest.mark.parametrize(
    ("advice", "before", "after"),
    [
        ("path is relative to the card", 'path = "d.csv"', 'path = "study/d.csv"'),
        ("add path = ", DOWNLOAD, f'path = "study/d.csv"\n{DOWNLOAD}'),
    ],
)
def test_a_cards_path_as_advised(tmp_path, advice, before, after):
    write(tmp_path / "study", GOOD)
    assert advice in told(write_card(tmp_path, before))
    assert_is_sample(read(write_card(tmp_path, after)))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs named pipes")
def test_what_is_no_regular_file_is_to_be_replaced(tmp_path):
    path = write(tmp_path / "study", {"audio.csv": A, "labels.csv": KEY})
    os.mkfifo(path / "image.csv")
    assert "replace or remove it" in told(path)
    assert "save the data to a file first" in told(path / "image.csv")
    (path / "image.csv").unlink()
    assert_is_sample(read(write(path, STUDY)))


def test_a_view_that_no_sample_has_is_to_be_left_out(tmp_path):
    path = write(tmp_path / "study", one(table().assign(text_1="", text_2="")))
    assert "views = [...]" in told(path, impute=True)
    assert_is_sample(read_with(path, 'views = ["audio", "image"]', impute=True))


@pytest.mark.parametrize("features", [{"view": "v", "feature": "name"}, {}])
def test_a_long_table_is_to_be_pivoted(tmp_path, features):
    long = table().melt(["id", "label"], var_name="feature").rename(columns={"id": "sample"})
    if features:
        long = long.assign(view=long.feature.str[:5]).rename(columns=features)
    long.to_csv(tmp_path / "d.csv", index=False)
    assert_refused(tmp_path / "d.csv", "long format", "pivot")
    wide = long.pivot(index=["sample", "label"], columns=features.get("feature", "feature"), values="value")
    wide.to_csv(tmp_path / "d.csv")
    assert_is_sample(read(tmp_path / "d.csv"))


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("store", [lambda a, b: {"X1": a, "X2": b}, lambda a, b: {"X": cell(a, b)}])
def test_triplets_are_to_be_saved_as_sparse_matrices(tmp_path, base, store):
    sparse = [scipy.sparse.coo_array(view) for view in (AUDIO, IMAGE)]
    triplets = [np.column_stack([view.row + base, view.col + base, view.data]) for view in sparse]
    assert_refused(save_v5(tmp_path / "d.mat", {**store(*triplets), "Y": Y}), "triplets", "sparse matrix")
    assert_is_sample(read(save_v5(tmp_path / "d.mat", {**store(*(view.tocsc() for view in sparse)), "Y": Y})))


def test_a_lone_column_with_commas_is_settled_by_its_delimiter(tmp_path):
    KEY[["label"]].to_csv(tmp_path / "labels.csv", index=False)
    A.drop(columns="id").to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b.csv").write_text("weight\n" + "".join(f"{i},5\n" for i in ROWS))
    assert_refused(tmp_path, '[files."b.csv"]', '";" for one')
    assert (
        read(write_card(tmp_path, '[files."b.csv"]\ndelimiter = ";"')).views[1][:, 0].tolist()
        == (ROWS + 0.5).tolist()
    )


def test_only_a_file_that_can_be_read_is_offered(tmp_path):
    (tmp_path / "d.feather").write_text("")
    assert "own path" not in told(tmp_path)
    path = save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": Y})
    assert "one of d.mat, give its own path" in told(tmp_path)
    assert_is_sample(read(path))
