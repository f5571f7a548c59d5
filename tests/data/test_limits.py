"""Small files that would expand past a limit are refused by a process with little memory and time."""

import gzip
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from data.builders import AUDIO, IMAGE, N, Y, cell, read, save_v5, save_v73
from scipy.sparse import csc_array

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are set with Linux's setrlimit")

ZEROS = b"0,0,0,0\n" * 125_000  # A megabyte.
SIZE, EXPANSION = "size limit of 500,000,000", "limit of 200 times its size"
CAPPED = """
import json, resource, sys
import chardet, h5py, openpyxl, pandas, psutil, pyarrow.dataset, pyarrow.parquet, scipy.io
from benchmark._data import DataOptions, load
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        load(path, DataOptions())
    except ValueError as error:
        print(json.dumps([path, str(error)]), flush=True)
"""


def v5(path):
    scipy.io.savemat(path, {"X": cell(AUDIO, IMAGE), "Y": Y})
    raw = path.read_bytes().replace(struct.pack("<ii", N, 5), struct.pack("<ii", 10**6, 10**6))
    end = 136 + struct.unpack("<I", raw[132:136])[0]
    packed = zlib.compress(raw[128:end])
    path.write_bytes(raw[:128] + struct.pack("<II", 15, len(packed)) + packed + raw[end:])


def hdf5(path, side=10**6, dtype="f8"):
    with h5py.File(save_v73(path, {"Y": Y}), "a") as file:
        file.create_dataset("x1", shape=(side, side), dtype=dtype, chunks=(100, 100))


def hdf5_links(path, levels, links):
    with h5py.File(path, "w") as file:
        group = file
        for _ in range(levels):
            inner = group.create_group("0")
            group.update({str(i): inner for i in range(1, links)})
            group = inner


def npz(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("x1.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)


def archive(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, content in members.items():
            file.writestr(name, content)


def sheet(path, rows):
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    name = "xl/worksheets/sheet1.xml"
    members[name] = (
        members[name]
        .replace(b"<sheetData></sheetData>", b"<sheetData/>")
        .replace(b"<sheetData />", b"<sheetData/>")
    )
    members[name] = members[name].replace(b"<sheetData/>", b"<sheetData>%b</sheetData>" % rows)
    archive(path, members)


def row(line, column):
    return f'<row r="{line}"><c r="{column}{line}"><v>1</v></c></row>'.encode()


def parquet(path, column, parts=1):
    with pq.ParquetWriter(path, pa.schema({"a_1": column.type})) as writer:
        for _ in range(parts):
            writer.write_table(pa.table({"a_1": column}))


CASES = {
    "v5.mat": (v5, SIZE),
    "v73.mat": (hdf5, SIZE),
    "sparse.mat": (lambda path: save_v5(path, {"X": cell(csc_array((10**9, N)), AUDIO.T), "Y": Y}), SIZE),
    "arrays.npz": (npz, SIZE),
    "plain.h5": (hdf5, SIZE),
    "strings.h5": (lambda path: hdf5(path, 20_000, h5py.string_dtype()), SIZE),
    "within the limit.h5": (lambda path: hdf5(path, 20_000), "too large for this machine's memory"),
    "deep.h5": (lambda path: hdf5_links(path, 40, 1), "nested too deeply"),
    "links.h5": (lambda path: hdf5_links(path, 14, 9), "repeat past the limit"),
    "zeros.csv.gz": (lambda path: path.write_bytes(gzip.compress(ZEROS) * 1000), EXPANSION),
    "lines.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"\n" * 10**6) * 19), SIZE),
    "zeros.zip": (lambda path: archive(path, {"d.csv": ZEROS * 30}), EXPANSION),
    "gzipped.zip": (lambda path: archive(path, {"d.csv.gz": gzip.compress(ZEROS) * 1000}), EXPANSION),
    "bzip2.zip": (lambda path: archive(path, {"d.csv": ZEROS}, zipfile.ZIP_BZIP2), "unusual compression"),
    "many.zip": (lambda path: archive(path, {f"{i}.csv": "" for i in range(10_001)}), "limit of 10,000"),
    "deep.zip": (lambda path: archive(path, {"a/" * 500 + "d.csv": ""}), "nested past the limit"),
    "nested.zip": (lambda path: archive(path, {"inner.zip": ""}), "archive within an archive"),
    "padded.xlsx": (lambda path: sheet(path, b" " * 30_000_000), EXPANSION),
    "far row.xlsx": (lambda path: sheet(path, row(10**9, "A")), "limit"),
    "far columns.xlsx": (
        lambda path: sheet(path, b"".join(row(i, "XFD") for i in range(1, 3000))),
        EXPANSION,
    ),
    "one far column.xlsx": (
        lambda path: sheet(path, b"".join(row(i, "A") for i in range(1, 5000)) + row(5000, "XFD")),
        EXPANSION,
    ),
    "rows.parquet": (lambda path: parquet(path, pa.nulls(10**6, pa.int8()), 16), SIZE),
    "texts.parquet": (
        lambda path: parquet(path, pa.DictionaryArray.from_arrays([0] * 10**4, ["x" * 10**6])),
        SIZE,
    ),
    "deep.toml": (lambda path: path.write_text("views = " + "[" * 10**5), "not valid TOML"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    done = subprocess.run([sys.executable, "-c", CAPPED, *CASES], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_the_caps(refusals, name):
    assert CASES[name][1] in refusals[name]


def test_a_small_table_may_expand_any_amount(tmp_path):
    header = ",".join(["label", *(f"a_{j}" for j in range(50))])
    text = header + "\n" + "".join(f"{i // 1500}{',0' * 50}\n" for i in range(3000))
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert len(text) > 200 * (tmp_path / "d.csv.gz").stat().st_size
    assert read(tmp_path / "d.csv.gz").view_dims == (50,)
