"""Whatever is written reads back, and a damaged file is refused or reads as a sound dataset."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from data.builders import (
    AUDIO,
    IMAGE,
    WORDS,
    Y,
    assert_is_sample,
    cell,
    frame,
    read,
    save_v5,
    save_v73,
    table,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmark._errors import BenchError


@st.composite
def datasets(draw):
    labels = np.array(draw(st.permutations(list(range(draw(st.integers(2, 3)))) * draw(st.integers(3, 4)))))
    numbers = st.floats(allow_nan=False, allow_infinity=False)
    widths = draw(st.lists(st.integers(2, 5), min_size=2, max_size=3))
    return [draw(arrays(np.float64, (len(labels), width), elements=numbers)) for width in widths], labels


def assert_equal(dataset, views, labels):
    np.testing.assert_array_equal(dataset.labels, labels)
    for found, view in zip(dataset.views, views, strict=True):
        np.testing.assert_array_equal(found, view)


@given(datasets(), st.sampled_from([save_v5, save_v73]), st.booleans(), st.booleans(), st.booleans())
def test_mat_round_trip(tmp_path_factory, data, save, turned, sparse, in_cell):
    views, labels = data
    stored = [
        (scipy.sparse.csc_array if sparse else np.asarray)(view.T if turned else view) for view in views
    ]
    variables = {"X": cell(*stored)} if in_cell else {f"x{i}": view for i, view in enumerate(stored, 1)}
    assert_equal(
        read(save(tmp_path_factory.mktemp("mat") / "d.mat", {**variables, "Y": labels + 1})), views, labels
    )


@given(
    datasets(),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "Études 2024\n\n"]),
    st.booleans(),
    st.booleans(),
)
def test_table_round_trip(tmp_path_factory, data, marks, encoding, ending, title, index, one_file):
    views, labels = data
    folder = tmp_path_factory.mktemp("table")
    frames = {name: frame(view, name) for name, view in zip("abc", views, strict=False)}
    frames["labels"] = pd.DataFrame({"label": [f"é{label}" for label in labels]})
    for name, part in ({"all": pd.concat(frames.values(), axis=1)} if one_file else frames).items():
        text = title + part.to_csv(sep=marks[0], decimal=marks[1], index=index, lineterminator="\n")
        (folder / f"{name}.csv").write_bytes(text.replace("\n", ending).encode(encoding))
    assert_equal(read(folder / "all.csv" if one_file else folder), views, labels)


VARIABLES = {"X": cell(AUDIO, scipy.sparse.csc_array(IMAGE)), "Y": cell(*WORDS), "about": {"year": 2024}}
WRITERS = {
    "plain.mat": lambda path: scipy.io.savemat(path, VARIABLES),
    "compressed.mat": lambda path: save_v5(path, VARIABLES),
    "hdf5.mat": lambda path: save_v73(path, VARIABLES),
    "arrays.npz": lambda path: np.savez(path, x1=AUDIO, x2=IMAGE, y=Y),
    "table.csv": lambda path: table().to_csv(path, index=False),
    "table.csv.gz": lambda path: table().to_csv(path, index=False),
    "table.zip": lambda path: table().to_csv(path, compression={"method": "zip", "archive_name": "t.csv"}),
    "table.parquet": lambda path: table().to_parquet(path),
    "table.xlsx": lambda path: table().to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@given(st.randoms(use_true_random=False), st.sampled_from(["cut", "overwrite", "delete"]))
def test_damage_never_escapes_as_another_error(tmp_path_factory, name, random, damage):
    path = tmp_path_factory.mktemp("damaged") / name
    WRITERS[name](path)
    raw = bytearray(path.read_bytes())
    at = random.randrange(10**6) % len(raw)
    if damage == "overwrite":
        raw[at] ^= random.randrange(1, 256)
    else:
        del raw[at : len(raw) if damage == "cut" else at + random.randrange(1, 9)]
    path.write_bytes(raw)
    try:
        dataset = read(path)
    except BenchError as error:
        assert name in str(error)
        return
    assert all(np.isfinite(view).all() and len(view) == len(dataset.labels) for view in dataset.views)
    if name in (
        "compressed.mat",
        "arrays.npz",
        "table.csv.gz",
        "table.zip",
        "table.xlsx",
    ):  # These have checksums.
        assert_is_sample(dataset)
