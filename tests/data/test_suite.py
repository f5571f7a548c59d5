"""Built-in datasets that are folders of several files, against a loopback server and the real files."""

import csv
import gzip
import hashlib
import io
import shutil
import struct
import threading
import wave
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import support
from PIL import Image

from benchmark import _paths
from benchmark._data import DataOptions, builtin, cards, load, paired_digits, select, suites
from benchmark._errors import BenchError
from benchmark._protocol import splits
from benchmark._protocol.protocol import Protocol

ONLINE, OFFLINE = (DataOptions(data_dir=None, offline=offline) for offline in (False, True))
SPEAKERS = ("ann", "bo", "cy", "di", "ed")
PICTURES = np.random.default_rng(0).integers(0, 256, (36, 28, 28), np.uint8)
DIGITS = np.tile(np.array([1, 0, 7], np.uint8), 12)


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A folder that is served, and a function that ships a card which pins the files in it."""
    served, shipped = tmp_path / "served", tmp_path / "cards"
    served.mkdir(), shipped.mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("BENCH_DATA_DIR", raising=False)
    monkeypatch.setattr(_paths, "shipped", lambda _: shipped)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=served)) as server:

        def ship(name, text, **pins):
            for file in sorted(served.iterdir()):
                pin = pins.get(file.stem) or f'sha256 = "{hashlib.sha256(file.read_bytes()).hexdigest()}"'
                url = f"http://127.0.0.1:{server.server_port}/{file.name}"
                text += f'\n[[downloads]]\nfile = "{file.name}"\n{pin}\nurls = ["{url}"]'
            (shipped / f"{name}.toml").write_text(f'path = "{name}"\nin_all = false\nsuite = "new"\n{text}')

        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield served, ship
        server.shutdown()


@pytest.fixture
def omics(upstream):
    served, ship = upstream
    rng = np.random.default_rng(0)
    for part, rows in (("tr", 8), ("te", 4)):
        np.savetxt(served / f"labels_{part}.csv", np.arange(rows) % 2)
        for view in "12":
            np.savetxt(served / f"{view}_{part}.csv", rng.normal(size=(rows, 3)), delimiter=",")
    ship("omics", "n_samples = 12")
    return served


def test_a_suite_is_fetched_by_name_and_keeps_its_stored_split(omics, bench, monkeypatch):
    assert "to download" in bench("datasets", "list").out
    monkeypatch.delenv("BENCH_OFFLINE")
    assert bench("datasets", "fetch", "New").out.startswith("omics: ")
    assert "present, verified" in bench("datasets", "list").out
    dataset = load("omics", OFFLINE)
    protocol = splits.resolved(dataset, Protocol(split="auto"))
    _, test = splits.train_and_test(dataset, protocol, seed=7)
    np.testing.assert_array_equal(dataset.views[1][test], np.loadtxt(omics / "2_te.csv", delimiter=","))
    assert select(["all"], OFFLINE) == []


def test_half_a_download_is_no_dataset_and_is_resumed(omics, tmp_path):
    (omics / "2_te.csv").rename(tmp_path / "away")
    with pytest.raises(BenchError, match="HTTP 404"):
        select(["omics"], ONLINE)
    assert builtin.status(cards()["omics"], OFFLINE) == "to download"
    (tmp_path / "away").rename(omics / "2_te.csv")
    (omics / "1_te.csv").unlink()
    assert load("omics", ONLINE).pinned


def test_other_files_in_its_folder_change_nothing_and_an_edited_one_is_noted(omics, tmp_path):
    copy = shutil.copytree(omics, tmp_path / "data" / "repository" / "omics")
    options = DataOptions(data_dir=tmp_path / "data", offline=True)
    plain = load("omics", options)
    for name in ("3_tr.csv", "3_te.csv"):
        shutil.copy(copy / name.replace("3", "1"), copy / name)
    assert load("omics", options).content_hash == plain.content_hash
    shutil.copy(copy / "2_te.csv", copy / "1_te.csv")
    assert "not the pinned checksum" in load("omics", options).notes[-1]


def test_a_folder_is_imported_only_if_it_is_whole(omics, bench, tmp_path):
    (omics / "1_tr.csv").rename(tmp_path / "away")
    refused = bench("datasets", "import", "omics", omics)
    assert refused.code == 2 and "1_tr.csv" in refused.err
    (tmp_path / "away").rename(omics / "1_tr.csv")
    assert bench("datasets", "import", "omics", omics).code == 0
    assert load("omics", OFFLINE).pinned


def recording(number):
    with io.BytesIO() as file:
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 2, 8000, 0, "NONE", ""))
            sound.writeframes(np.random.default_rng(number).integers(-999, 999, 800, np.int16).tobytes())
        return file.getvalue()


NAMES = [f"{digit}_{speaker}_{take}.wav" for digit in (0, 1) for speaker in SPEAKERS for take in (2, 10)]
RECORDINGS = {name: recording(number) for number, name in enumerate(NAMES)}


def pack(path, recordings, folder="repository-26eb/"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{folder}README.md", folder)
        for name in reversed(recordings):
            archive.writestr(f"{folder}recordings/{name}", recordings[name])


@pytest.fixture
def digits(upstream):
    served, ship = upstream
    pack(served / "a.zip", RECORDINGS)
    (served / "b.gz").write_bytes(gzip.compress(struct.pack(">4I", 2051, 36, 28, 28) + PICTURES.tobytes()))
    (served / "c.gz").write_bytes(gzip.compress(struct.pack(">2I", 2049, 36) + DIGITS.tobytes()))
    listing = "".join(f"{hashlib.sha256(RECORDINGS[name]).hexdigest()}  {name}\n" for name in sorted(NAMES))
    pin = f'members = "recordings/*.wav"\nsha256 = "{hashlib.sha256(listing.encode()).hexdigest()}"'
    ship("spoken", 'build = "paired-digits"', a=pin)
    return served


def paired(name, options, tmp_path):
    card = cards()[name]
    table = paired_digits.table(card, builtin.obtain(card, options), tmp_path / "built")
    with table.open(encoding="utf-8", newline="") as file:
        return table.parent, list(csv.DictReader(file))


def test_a_digits_kth_recording_gets_its_kth_picture(digits, tmp_path):
    folder, rows = paired("spoken", ONLINE, tmp_path)
    assert [row["sound"] for row in rows] == NAMES
    for row, picture in zip(rows, [*PICTURES[1:30:3], *PICTURES[0:30:3]], strict=True):
        assert row["sound"].split("_")[:2] == [row["label"], row["speaker"]]
        assert (folder / row["sound"]).read_bytes() == RECORDINGS[row["sound"]]
        with Image.open(folder / row["picture"]) as found:
            np.testing.assert_array_equal(found, picture)


def test_an_archive_counts_by_its_recordings_however_it_was_packed(digits, bench):
    pack(digits / "a.zip", RECORDINGS | {NAMES[3]: recording(99)})
    with pytest.raises(BenchError, match="wrong checksum"):
        select(["spoken"], ONLINE)
    refused = bench("datasets", "import", "spoken", digits)
    assert refused.code == 2 and "unlike a.zip" in refused.err
    (digits / "a.zip").write_text("<html>Sign in</html>")
    with pytest.raises(BenchError, match="wrong checksum"):
        select(["spoken"], ONLINE)
    pack(digits / "a.zip", RECORDINGS, folder="")
    assert bench("datasets", "import", "spoken", digits).code == 0
    assert select(["new"], OFFLINE) == ["spoken"]


def test_the_second_suite_is_apart_from_all_and_states_its_licences():
    assert suites()["multimodal"] == ["rosmap", "brca", "av-digits"]
    assert len(suites()["all"]) == 14
    assert all(cards()[name].licence for name in suites()["multimodal"])


def test_the_real_files_are_the_pinned_ones(tmp_path):
    options = DataOptions(data_dir=support.real_data(), offline=True)
    found = {name: builtin.locate(cards()[name], options) for name in suites()["multimodal"]}
    support.require(all(found.values()), "the data folder lacks ROSMAP/, brca/ or av-digits/")
    assert all(builtin.is_verified(cards()[name], path) for name, path in found.items())

    rosmap, brca = load("rosmap", options), load("brca", options)
    _, test = splits.train_and_test(rosmap, splits.resolved(rosmap, Protocol(split="auto")), seed=7)
    np.testing.assert_array_equal(rosmap.labels[test], np.loadtxt(found["rosmap"] / "labels_te.csv"))
    np.testing.assert_allclose(brca.views[2], pd.read_csv(found["brca"] / "rna.csv", index_col=0))

    table = pd.DataFrame(paired("av-digits", options, tmp_path)[1])
    assert table.groupby(["speaker", "label"]).size().tolist() == [50] * 60
    assert table.picture.is_unique
    assert cards()["av-digits"].layout.group == "speaker"
