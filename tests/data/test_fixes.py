"""The fix that a refusal, a note or a warning suggests does work."""

import re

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
    save_v5,
    table,
    write_card,
)

from benchmark._errors import BenchError

VIEWS = cell(AUDIO, IMAGE)
SQUARE = np.random.default_rng(1).random((N, N))
A, B = (frame(values, name).assign(id=IDS) for name, values in (("audio", AUDIO), ("image", IMAGE)))
KEY = pd.DataFrame({"id": IDS, "label": WORDS})
STUDY = {"audio.csv": A, "image.csv": B, "labels.csv": KEY}
BARE = {name: columns.drop(columns="id") for name, columns in STUDY.items()}
SIDES = np.where(np.arange(N) < 8, "A", "B")
ROWS = np.arange(N)


def mat(**variables):
    return {"d.mat": {"Y": Y} | variables}


def one(columns):
    return {"d.csv": columns}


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
        "keep_labels = [1, 2]",
        lambda d: len(d.labels) == 8,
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
    "groups": (one(table().assign(fold=ROWS // 2)), 'group = "fold"', lambda d: d.groups.max() == 5),
    "IDs that repeat": (one(table().assign(id=ROWS // 2)), 'group = "id"', lambda d: d.groups.max() == 5),
    "IDs that mean nothing": (one(table().assign(id=ROWS // 2)), "id = false", None),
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
    "a view named like groups": (
        {"audio.csv": A, "group.csv": B, "labels.csv": KEY},
        'views = ["audio", "group"]',
        None,
    ),
    "a file of groups": (
        BARE | {"group.csv": pd.DataFrame({"g": SIDES})},
        'group = "group"',
        lambda d: d.groups.max() == 1,
    ),
    "IDs spelt otherwise": (STUDY | {"image.csv": B.assign(id=[f"x{i}" for i in ROWS])}, "id = false", None),
}


def told(path):
    try:
        dataset = read(path)
    except BenchError as error:
        return str(error)
    return "\n".join((*dataset.notes, *dataset.warnings))


@pytest.mark.parametrize("case", CASES)
def test_a_card_as_advised(tmp_path, case):
    files, card, holds = CASES[case]
    (folder := tmp_path / "study").mkdir()
    for name, content in files.items():
        save_v5(folder / name, content) if name == "d.mat" else content.to_csv(folder / name, index=False)
    path = folder if len(files) > 1 else folder / name
    key, advice = card.partition(" = ")[0], told(path)
    assert key in advice
    literal = re.findall(rf'\b{key} = (?:"[^"]*"|\[[^\]]*\]|\{{.*\}})', advice)
    assert all(
        "..." in line or line in card for line in literal
    )  # Where it is spelt out, it is what is tried.
    dataset = read(write_card(tmp_path, f"path = '{path}'\n{card}"))
    assert holds(dataset) if holds else assert_is_sample(dataset) is None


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
    (tmp_path / "d.parquet").write_text("")
    assert "own path" not in told(tmp_path)
    path = save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": Y})
    assert "one of d.mat, give its own path" in told(tmp_path)
    assert_is_sample(read(path))
