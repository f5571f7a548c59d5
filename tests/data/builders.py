"""A small dataset with known values, and writers for the formats that NumPy and SciPy do not write."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from benchmark._data import DataOptions, load
from benchmark._errors import BenchError

N = 12
_rng = np.random.default_rng(0)
AUDIO = _rng.normal(size=(N, 3)).round(4)
IMAGE = _rng.normal(size=(N, 5)).round(4)
Y = np.array([0, 1, 2, 2, 0, 1, 1, 1, 0, 2, 0, 2])
WORDS = np.array(["ant", "bee", "cat"])[Y]
IDS = [f"s{i:02}" for i in range(N)]


def read(path, **options):
    return load(str(path), DataOptions(offline=True, **options))


def assert_is_sample(dataset, rows=slice(None)):
    assert dataset.view_dims == (3, 5)
    np.testing.assert_array_equal(dataset.views[0], AUDIO[rows])
    np.testing.assert_array_equal(dataset.views[1], IMAGE[rows])
    np.testing.assert_array_equal(dataset.labels, Y[rows])
    assert dataset.views[0].dtype == np.float64 and dataset.labels.dtype == np.int64


def assert_refused(path, *phrases, **options):
    with pytest.raises(BenchError) as caught:
        read(path, **options)
    message = str(caught.value)
    assert "\n" not in message
    for phrase in (path.stem, *phrases):
        assert phrase in message


def frame(values, prefix):
    return pd.DataFrame(values, columns=[f"{prefix}_{j + 1}" for j in range(values.shape[1])])


def table():
    """The sample as one table: id, label, audio_1..3, image_1..5."""
    keys = pd.DataFrame({"id": IDS, "label": WORDS})
    return pd.concat([keys, frame(AUDIO, "audio"), frame(IMAGE, "image")], axis=1)


def write_folder(folder, ids=True):
    folder.mkdir(exist_ok=True)
    for name in ("audio", "image", "label"):
        columns = table().filter(regex=f"^id$|^{name}" if ids else f"^{name}")
        columns.to_csv(folder / f"{name.replace('label', 'labels')}.csv", index=False)
    return folder


def write_card(folder, text):
    (folder / "card.toml").write_text(text, encoding="utf-8")
    return folder / "card.toml"


def write(folder, files):
    """Write a dataset's files, and return its path. None removes a file."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif path.suffix == ".mat":
            save_v5(path, content)
        elif path.suffix == ".npz":
            np.savez(path, **content)
        elif path.suffix == ".npy":
            np.save(path, content)
        elif path.suffix == ".h5":
            with h5py.File(path, "w") as file:
                for key, values in content.items():
                    file[key] = values.astype("S") if values.dtype.kind == "U" else values
        elif path.suffix == ".xlsx":
            with pd.ExcelWriter(path) as workbook:
                for sheet, columns in content.items():
                    columns.to_excel(workbook, sheet_name=sheet, index=False)
        else:
            content.to_csv(path, index=False)
    found = list(folder.iterdir())
    return folder if len(found) > 1 else found[0]


def read_with(path, card, **options):
    """Read under a card that lies outside the data's folder."""
    folder = path.parent if path.is_dir() else path.parent.parent
    return read(write_card(folder, f"path = '{path}'\n{card}"), **options)


def turned(columns):
    """A table with an `id` column, as it is saved with samples in columns."""
    return columns.set_index("id").astype(object).T.rename_axis("feature").reset_index()


def cell(*items, column=False):
    array = np.empty((len(items), 1) if column else (1, len(items)), dtype=object)
    for i, item in enumerate(items):
        array.flat[i] = item
    return array


def save_v5(path, variables):
    scipy.io.savemat(path, variables, do_compression=True)
    return path


def save_v73(path, variables, header=b"MATLAB 7.3 MAT-file"):
    """As MATLAB lays it out: a 512-byte header, reversed axes, and cells as references."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            _store(file, name, value)
    with path.open("r+b") as file:
        file.write(header.ljust(124) + b"\x00\x02IM")
    return path


def _store(group, name, value):
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, item in value.items():
            _store(node, field, item)
    elif scipy.sparse.issparse(value):
        node, kind, value = group.create_group(name), "double", value.tocsc()
        node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        node.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
    elif (value := np.atleast_2d(value)).dtype == object:
        pool = group.file.require_group("#refs#")
        references = [_store(pool, f"{id(value)}{name}{i}", item).ref for i, item in enumerate(value.T.flat)]
        data = np.array(references, dtype=h5py.ref_dtype).reshape(value.T.shape)
        node, kind = group.create_dataset(name, data=data), "cell"
    elif value.dtype.kind == "U":
        width = max(map(len, value.flat))
        codes = np.array([[ord(c) for c in text.ljust(width)] for text in value.flat], dtype="u2")
        node, kind = group.create_dataset(name, data=codes.T), "char"
    else:
        node, kind = group.create_dataset(name, data=value.T), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node
