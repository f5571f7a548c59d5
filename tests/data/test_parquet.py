"""Parquet tables."""

import shutil
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.builders import (
    AUDIO,
    IDS,
    IMAGE,
    WORDS,
    N,
    Y,
    assert_is_sample,
    assert_refused,
    frame,
    read,
    table,
    write_card,
    write_folder,
)

from benchmark._data import DataOptions, load_for_prediction

SAVED = {
    "plain": table(),
    "IDs as the index": table().set_index("id"),
    "IDs as an unnamed index": table().set_index("id").rename_axis(None),
    "categories": table().astype({"label": "category"}),
    "nullable types": table().convert_dtypes(),
    "embeddings": pd.DataFrame({"id": IDS, "label": WORDS, "audio": list(AUDIO), "image": list(IMAGE)}),
}


@pytest.mark.oldest
@pytest.mark.parametrize("way", SAVED)
def test_it_reads_like_the_same_table_in_csv(tmp_path, way):
    SAVED[way].to_parquet(tmp_path / "birds.parquet")
    dataset = read(tmp_path / "birds.parquet")
    assert_is_sample(dataset)
    assert (dataset.name, dataset.view_names, dataset.notes) == ("birds", ("audio", "image"), ())
    assert (dataset.ids.tolist(), dataset.class_names) == (IDS, ("ant", "bee", "cat"))


def test_numbers_come_back_to_the_bit_and_a_null_is_a_gap(tmp_path):
    numbers = {"a_1": AUDIO[:, 0].astype(np.float32), "a_2": AUDIO[:, 1] / 3e20, "b_1": Y > 0}
    columns = {"label": Y, **numbers, "b_2": [None, *range(1, N)]}
    pq.write_table(pa.table(columns), tmp_path / "d.pq")
    assert_refused(tmp_path / "d.pq", "line 1, column 5 (b_2) is empty")
    expected = np.column_stack([*numbers.values(), [np.nan, *range(1, N)]])
    np.testing.assert_array_equal(np.hstack(read(tmp_path / "d.pq", impute=True).views), expected)


def test_in_a_folder_a_card_and_an_archive(tmp_path):
    folder = write_folder(tmp_path / "study")
    (folder / "image.csv").unlink()
    frame(IMAGE, "image").set_axis(IDS)[::-1].to_parquet(folder / "image.parquet")
    frame(-AUDIO, "audio").to_parquet(folder / "audio.parquet")  # The CSV file comes first.
    assert_is_sample(read(folder))
    assert_is_sample(read(shutil.make_archive(tmp_path / "packed", "zip", folder)))
    assert_is_sample(read(write_card(folder, 'views = ["audio", "image.parquet"]\ndecimal = "."')))


def test_rows_are_matched_by_an_index_of_numbers(tmp_path):
    pd.DataFrame(AUDIO).rename(columns=str).to_parquet(tmp_path / "audio.parquet")
    frame(IMAGE, "image").sample(frac=1, random_state=0).to_parquet(tmp_path / "image.parquet")
    pd.DataFrame({"label": Y}).to_parquet(tmp_path / "labels.parquet")
    assert_is_sample(read(tmp_path))


def test_a_folder_of_parts_is_one_table(tmp_path):
    table().to_parquet(tmp_path / "birds.parquet", partition_cols=["label"], index=False)
    assert_is_sample(read(tmp_path / "birds.parquet"), np.argsort(Y, kind="stable"))


def test_new_samples_are_matched_to_the_model_by_name(tmp_path):
    table().drop(columns="label").iloc[:1, ::-1].to_parquet(tmp_path / "new.parquet")
    features = [list(frame(AUDIO, "audio")), list(frame(IMAGE, "image"))]
    new = load_for_prediction(
        str(tmp_path / "new.parquet"), DataOptions(), view_dims=(3, 5), feature_names=features
    )
    assert (new.ids.tolist(), new.views[1].tolist()) == (IDS[:1], IMAGE[:1].tolist())


def test_faults_are_named(tmp_path, monkeypatch):
    path = tmp_path / "d.parquet"
    table().assign(tokens=[[1] * i for i in range(N)]).to_parquet(path)
    assert_refused(path, "column tokens holds lists of different lengths; pad them")
    table().assign(tokens=[[1] * i + [0] * (N - i) for i in range(N)]).to_parquet(path)
    assert read(path).view_dims == (3, 5, N)
    path.write_bytes(path.read_bytes()[:-20])
    assert_refused(path, "damaged, or not a Parquet table")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert_refused(path, "`pip install pyarrow`", "[parquet]")
