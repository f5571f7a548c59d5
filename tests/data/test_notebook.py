import doctest
from pathlib import Path

import numpy as np
import pytest
from data.builders import IDS, IMAGE, Y, table, write_folder

import benchmark
from benchmark._data import notebook


def test_the_example_in_the_docstring():
    assert doctest.testmod(notebook) == (0, 2)


def test_own_data_with_an_absent_view(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    table().filter(regex="^id|^audio")[1:].to_csv(
        write_folder(tmp_path / "digits") / "audio.csv", index=False
    )
    data = benchmark.load_dataset(Path("digits"))
    assert isinstance(data, benchmark.MultiViewData)
    assert (data.view_names, data.class_names, data.ids.tolist()) == (
        ("audio", "image"),
        ("ant", "bee", "cat"),
        IDS,
    )
    np.testing.assert_array_equal(data.views[1], IMAGE)
    np.testing.assert_array_equal(data.labels, Y)
    assert np.argwhere(~data.present).tolist() == [[0, 0]]
    assert "1 of audio" in caplog.text
    assert len(benchmark.load_dataset("./digits", drop_incomplete=True).labels) == 11


def test_the_options_say_where_a_built_in_may_come_from(tmp_path):
    with pytest.raises(benchmark.BenchError, match=f"not in {tmp_path} or the cache, and downloads are off"):
        benchmark.load_dataset("pie", data_dir=str(tmp_path), offline=True)
