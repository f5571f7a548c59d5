"""Cards, selection, import and the real files."""

import json
import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import sklearn.datasets
import support
from data.builders import (
    AUDIO,
    IMAGE,
    Y,
    assert_is_sample,
    cell,
    read,
    save_v5,
    table,
    write_folder,
)

from benchmark import _paths
from benchmark._data import DataOptions, builtin, cards, load, select
from benchmark._errors import BenchError

TABLE_5 = {
    "handwritten": (2000, 10, (240, 76, 216, 47, 64, 6)),
    "scene": (4485, 15, (20, 59, 40)),
    "landuse": (2100, 21, (20, 59, 40)),
    "nus": (30000, 31, (65, 226, 145, 74, 129)),
    "caltech-6v": (2386, 20, (48, 40, 254, 1984, 512, 928)),
    "pie": (680, 68, (484, 256, 279)),
    "webkb": (203, 4, (1703, 230, 230)),
    "caltech": (2908, 10, (4096, 4096)),
    "uci": (2000, 10, (6, 240, 47)),
    "cub": (600, 10, (1024, 300)),
    "animal": (10158, 50, (4096, 4096)),
    "msrcv1": (210, 7, (1302, 48, 512, 100, 256, 210)),
    "bbc": (685, 5, (4659, 4633, 4665, 4684)),
    "leaves": (1600, 100, (64, 64, 64)),
}
UNSEEN = ["nus", "caltech-6v", "caltech", "animal"]
OFFLINE = DataOptions(data_dir=None, offline=True)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def notices(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("benchmark"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("benchmark"), "propagate", False)
    return caplog


def shape(dataset):
    return len(dataset.labels), len(dataset.class_names), dataset.view_dims


def like_webkb(path, fill=0):
    views = [np.full((203, width), fill, np.uint8) for width in (1703, 230, 230)]
    return save_v5(path, {"X": cell(*views), "Y": np.arange(203) % 4})


def test_cards_are_the_papers_table_in_its_order():
    found = [(name, (c.n_samples, c.n_classes, c.view_dims)) for name, c in cards().items() if c.in_all]
    assert found == list(TABLE_5.items())
    assert all(card.credit and all(view.about for view in card.layout.views) for card in cards().values())


def test_a_bundled_dataset_loads_nothing_heavy():
    code = "import sys, benchmark._data as d; [d.load(n, d.DataOptions()) for n in ('wdbc', 'digits')]"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "scipy", "pandas", "h5py", "sklearn", "requests", "pydantic", "chardet"} & set(
        loaded
    )


def test_bundled_datasets_are_scikit_learns_values():
    cancer, digits = sklearn.datasets.load_breast_cancer(), sklearn.datasets.load_digits()
    dataset = load("WDBC", OFFLINE)
    assert dataset.view_dims == (10, 10, 10)
    np.testing.assert_array_equal(np.hstack(dataset.views), cancer.data)
    np.testing.assert_array_equal(
        np.array(dataset.class_names)[dataset.labels], cancer.target_names[cancer.target]
    )
    assert sum(dataset.feature_names, ()) == tuple(cancer.feature_names)
    dataset = load("digits", OFFLINE)
    assert dataset.feature_names[0] == tuple(digits.feature_names)
    np.testing.assert_array_equal(dataset.labels, digits.target)
    assert (dataset.location, dataset.warnings) == ("", ())
    pixels, profiles, fourier = dataset.views
    np.testing.assert_array_equal(pixels, digits.data)
    assert profiles[5, 2] == digits.images[5, 2].sum() and profiles[5, 11] == digits.images[5, :, 3].sum()
    np.testing.assert_allclose(fourier[:, 0], digits.data.sum(1))


def test_a_dropped_in_card_needs_no_other_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(_paths, "shipped", lambda _: tmp_path)
    (tmp_path / "Birds.toml").write_text('path = "b.mat"\nn_samples = 12')
    save_v5(tmp_path / "b.mat", {"X": cell(AUDIO, IMAGE), "Y": Y})
    assert select(["all"], OFFLINE) == ["birds"]
    assert_is_sample(load("birds", OFFLINE))


def test_all_skips_what_is_missing_and_says_how_to_get_it(tmp_path, notices):
    like_webkb(tmp_path / "webkb.mat")
    assert select(["ALL", "WebKB", "wdbc", "Wdbc"], replace(OFFLINE, data_dir=tmp_path)) == ["webkb", "wdbc"]
    assert len(notices.messages) == 13
    assert "bench datasets import animal FILE" in notices.text and "bench datasets fetch nus" in notices.text


def test_a_dataset_named_outright_must_be_there(notices):
    with pytest.raises(BenchError, match="bench datasets import animal"):
        select(["animal", "all"], OFFLINE)
    with pytest.raises(BenchError, match="did you mean 'handwritten'"):
        select(["handwriten"], OFFLINE)
    assert select(["animal"], OFFLINE, skip_missing=True) == []


def test_another_dataset_under_a_known_name_is_refused_with_both_shapes(tmp_path):
    save_v5(tmp_path / "webkb.mat", {"X": cell(AUDIO, IMAGE), "Y": Y})
    both = r"12 samples, 3 classes and views \[3, 5\], "
    both += r"but WebKB has 203 samples, 4 classes and views \[1703, 230, 230\]"
    with pytest.raises(BenchError, match=both):
        select(["webkb"], replace(OFFLINE, data_dir=tmp_path))
    assert_is_sample(read(tmp_path / "webkb.mat"))


def test_import_checks_copies_and_never_overwrites(tmp_path, bench, monkeypatch):
    monkeypatch.delenv("BENCH_DATA_DIR", raising=False)
    wrong = save_v5(tmp_path / "wrong.mat", {"X": cell(AUDIO, IMAGE), "Y": Y})
    assert bench("datasets", "import", "webkb", wrong).code == 2
    assert bench("datasets", "import", "WebKB", like_webkb(tmp_path / "first.mat", 1)).code == 0
    refused = bench("datasets", "import", "webkb", like_webkb(tmp_path / "second.mat", 2))
    assert refused.code == 2 and "differs" in refused.err
    dataset = load("webkb", OFFLINE)
    assert dataset.views[0].max() == 1 and "not the pinned checksum" in dataset.notes[0]
    assert "present, other checksum" in bench("datasets", "list").out
    builtin.cached_path(cards()["webkb"]).unlink()
    assert bench("datasets", "import", "webkb", tmp_path / "second.mat").code == 0
    assert "needs no import" in bench("datasets", "import", "digits", wrong).err


@pytest.mark.parametrize("name", UNSEEN)
def test_documented_layouts_of_the_files_never_seen(tmp_path, name):
    """The documented samples, classes and orientation, with narrow views to keep the files small."""
    n, classes, dims = TABLE_5[name]
    labels = np.arange(n) % classes + 1
    if name == "caltech":
        first_ten = np.repeat(np.arange(1, 11), [435, 435, 200, 798, 55, 800, 42, 42, 47, 54])
        labels = np.concatenate([np.arange(8677 - n) % 91 + 11, first_ten])
    views = [np.outer(labels, np.ones(2 + i)) for i in range(len(dims))]
    in_columns = name in ("caltech", "animal")
    stored = {
        "X": cell(*(view.T if in_columns else view for view in views)),
        "gt" if in_columns else "Y": labels,
    }
    card = cards()[name]
    narrow = tuple(replace(view, dim=2 + i) for i, view in enumerate(card.layout.views))
    card = replace(card, layout=replace(card.layout, views=narrow))
    builtin.import_file(card, save_v5(tmp_path / "download.mat", stored))
    dataset = builtin.load_card(card, OFFLINE)
    assert shape(dataset)[:2] == (n, classes)
    np.testing.assert_array_equal(dataset.views[1][:, 0], dataset.labels + 1)


@pytest.mark.parametrize(("file", "name"), [("50% R&D.csv", "50% R&D"), ("CUB.csv", "CUB.csv")])
def test_own_data_keeps_its_name_unless_a_built_in_has_it(tmp_path, monkeypatch, file, name):
    monkeypatch.chdir(tmp_path)
    table().to_csv(file, index=False)
    assert select([file, f"./{file}"], OFFLINE) == [str(tmp_path / file)]
    assert read(file).name == name


def test_two_files_may_not_share_a_name(tmp_path):
    for suffix in ("csv", "tsv"):
        table().to_csv(tmp_path / f"d.{suffix}")
    with pytest.raises(BenchError, match="both be called 'd'"):
        select([str(tmp_path / "d.csv"), str(tmp_path / "d.tsv")], OFFLINE)
    assert (
        len(select([str(tmp_path / "d.csv"), str((tmp_path / "d.tsv").rename(tmp_path / "e.tsv"))], OFFLINE))
        == 2
    )


def test_a_folder_with_a_built_ins_name_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "Digits")
    dataset = read("Digits")
    assert len(dataset.labels) == 1797 and dataset.notes[0].endswith("which is ./Digits")
    assert_is_sample(read("./Digits"))
    assert read("./Digits").location == str((tmp_path / "Digits").resolve())


@pytest.mark.parametrize("name", [name for name in TABLE_5 if name not in UNSEEN])
def test_real_files_match_the_paper(name):
    dataset = load(name, replace(OFFLINE, data_dir=support.real_data()))
    assert shape(dataset) == TABLE_5[name] and dataset.notes == ()


def test_real_values_match_scipy():
    options = replace(OFFLINE, data_dir=support.real_data())
    raw = scipy.io.loadmat(options.data_dir / "MSRCV1_6views.mat")
    np.testing.assert_array_equal(load("msrcv1", options).views[5], raw["x6"])
    raw = scipy.io.loadmat(options.data_dir / "CUB.mat")
    dataset = load("cub", options)
    np.testing.assert_array_equal(dataset.views[1][dataset.given_test], raw["x2_test"])
    np.testing.assert_array_equal(dataset.labels[dataset.given_test] + 1, raw["gt_test"].ravel())


def test_other_peoples_real_files():
    folder = support.real_data() / "other"
    support.require(folder.is_dir(), "the data folder has no other/ folder")
    for entry in json.loads((folder / "expected.json").read_text()):
        wanted = (entry["n_samples"], entry["n_classes"], tuple(entry["view_dims"]))
        assert shape(read(folder / entry["file"])) == wanted


def test_a_folder_named_like_a_study_of_the_second_suite_is_not_passed_over(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "BRCA").mkdir()
    refused = bench("datasets", "inspect", "BRCA")
    assert refused.code == 2 and "write brca or ./BRCA" in refused.err
