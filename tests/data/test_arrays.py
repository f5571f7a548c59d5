"""MAT and NPZ files."""

import h5py
import numpy as np
import pytest
import scipy.io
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
    read,
    save_v5,
    save_v73,
    write_card,
)
from scipy.sparse import csc_array

SQUARE = np.random.default_rng(1).random((N, N))
VIEWS = cell(AUDIO, IMAGE)
LAYOUTS = {
    "row cell": {"X": VIEWS, "Y": Y + 1},
    "column cell": {"X": cell(AUDIO, IMAGE, column=True), "y": Y[:, None]},
    "nested cell": {"X": cell(VIEWS), "gnd": Y * 10.0},
    "samples in columns": {"fea": cell(AUDIO.T, IMAGE.T), "gt": Y},
    "sparse": {"data": cell(csc_array(AUDIO.T), csc_array(IMAGE.T)), "truelabel": cell(Y, Y)},
    "numbered": {"x10": IMAGE, "x2": AUDIO, "gt": Y},
    "free names": {"audio": AUDIO, "image": csc_array(IMAGE), "truth": Y},
    "Y is a view": {"X": AUDIO, "Y": IMAGE, "gnd": Y},
    "struct": {"data": {"X": VIEWS, "labels": Y}},
    "one-hot": {"X": VIEWS, "Y": np.eye(3)[Y]},
    "one-hot in columns, signed": {"X": VIEWS, "target": 2 * np.eye(3)[Y].T - 1},
    "sparse one-hot": {"X": VIEWS, "Y": csc_array(np.eye(3)[Y])},
    "cell of strings": {"X": VIEWS, "labels": cell(*WORDS, column=True)},
    "char matrix": {"X": VIEWS, "Label": np.array(["ant", "beetle", "cat"])[Y]},
    "labels twice": {"X": VIEWS, "Y": Y, "gt": Y + 1},
    "class names": {"X": VIEWS, "Y": Y, "classes": cell("ant", "bee", "cat")},
    "extras beside a cell": {"X": VIEWS, "Y": Y, "lenSmp": np.array([4, 4, 4]), "S": cell(SQUARE, SQUARE)},
    "extras beside numbered": {"X1": AUDIO, "X2": IMAGE, "Y": Y, "other": SQUARE, "k": np.array(3)},
    "graph beside free names": {"audio": AUDIO, "image": IMAGE, "W": SQUARE, "Y": Y, "order": np.arange(N)},
    "folds beside free names": {"audio": AUDIO, "image": IMAGE, "Y": Y, "orders": cell(Y, Y[::-1])},
    "one-hot copy beside free names": {"audio": AUDIO, "image": IMAGE, "L": Y, "F": np.eye(3)[Y]},
    "index lists": {"X": VIEWS, "Y": Y, "train_idx": np.arange(9), "test_idx": np.arange(9, N)},
    "only a training part": {"x1_train": AUDIO, "x2_train": IMAGE, "y_train": Y},
}
both_versions = pytest.mark.parametrize("save", [save_v5, save_v73])


@both_versions
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_the_same_dataset(tmp_path, save, layout):
    assert_is_sample(read(save(tmp_path / "d.mat", LAYOUTS[layout])))


@both_versions
@pytest.mark.parametrize("pattern", ["{}_{}", "{1}_{0}", "{}{}", "{1}{0}"])
@pytest.mark.parametrize("sides", [("train", "test"), ("Tr", "Te")])
def test_stored_split_is_joined_and_remembered(tmp_path, save, pattern, sides):
    variables = {
        pattern.format(name, side): values[rows]
        for side, rows in ((sides[1], slice(8, None)), (sides[0], slice(8)))
        for name, values in (("x1", AUDIO), ("x2", IMAGE), ("gt", Y))
    }
    dataset = read(save(tmp_path / "d.mat", variables))
    assert_is_sample(dataset)
    assert dataset.given_test.tolist() == [False] * 8 + [True] * 4


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_square_view_follows_the_others(tmp_path, turn):
    dataset = read(save_v5(tmp_path / "d.mat", {"X": cell(turn(SQUARE), turn(AUDIO)), "Y": Y}))
    np.testing.assert_array_equal(dataset.views[0], SQUARE)


def test_all_square_views_need_a_card(tmp_path):
    assert_refused(save_v5(tmp_path / "d.mat", {"X": cell(SQUARE, SQUARE), "Y": Y}), "X{1}", "samples_in")
    dataset = read(write_card(tmp_path, 'path = "d.mat"\nsamples_in = "columns"'))
    np.testing.assert_array_equal(dataset.views[0], SQUARE.T)


def test_a_matrix_that_is_left_out_is_announced(tmp_path):
    dataset = read(save_v5(tmp_path / "d.mat", LAYOUTS["graph beside free names"]))
    assert "W (12 x 12)" in dataset.notes[0]


def test_images_are_flattened(tmp_path):
    images = np.arange(N * 6.0).reshape(N, 2, 3)
    dataset = read(save_v5(tmp_path / "d.mat", {"X": cell(images, AUDIO), "Y": Y}))
    np.testing.assert_array_equal(dataset.views[0], np.arange(N * 6.0).reshape(N, 6))


def test_version_comes_from_the_bytes(tmp_path):
    assert_is_sample(read(save_v73(tmp_path / "a.mat", LAYOUTS["row cell"], header=b"MATLAB 5.0 MAT-file")))
    path = save_v5(tmp_path / "b.mat", LAYOUTS["row cell"])
    path.write_bytes(path.read_bytes().replace(b"MATLAB 5.0", b"MATLAB 7.3"))
    assert_is_sample(read(path))
    scipy.io.savemat(tmp_path / "c.mat", LAYOUTS["numbered"], format="4")
    assert_is_sample(read(tmp_path / "c.mat"))


def changed(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("variables", "phrases"),
    [
        ({"X": cell(AUDIO, IMAGE[:-1]), "Y": Y}, ["X{2} has 11 rows but Y has 12"]),
        ({"X": VIEWS, "Y": Y[:-1]}, ["X{1} has 12 rows but Y has 11"]),
        ({"x1": AUDIO, "x2": IMAGE, "x3": IMAGE[:2], "Y": Y}, ["x3 has 2 rows"]),
        ({"audio": AUDIO, "image": IMAGE, "text": IMAGE[:-1], "Y": Y}, ["text (11 x 5)", "ignore"]),
        ({"a": AUDIO, "b": IMAGE, "raw": VIEWS, "Y": Y}, ["the views could be in raw"]),
        ({"X": VIEWS}, ["no labels", "X (cell 1 x 2)"]),
        ({"Y": Y}, ["no views"]),
        ({"X": VIEWS, "Y": Y, "gt": Y[::-1]}, ["could each be the labels"]),
        ({"X": VIEWS, "Y": cell(Y, Y[::-1])}, ["Y{1} and Y{2} hold different labels"]),
        ({"X": VIEWS, "data": VIEWS, "Y": Y}, ["could each hold the views"]),
        ({"audio": AUDIO, "links": SQUARE + SQUARE.T, "Y": Y}, ["links", "symmetric"]),
        ({"X": cell(AUDIO, changed(IMAGE, (3, 1), np.nan).T), "Y": Y}, ["X{2}, row 2, column 4", "--impute"]),
        ({"X": cell(changed(AUDIO, (0, 2), np.inf), IMAGE), "Y": Y}, ["X{1}, row 1, column 3 is infinite"]),
        ({"X": cell(AUDIO * 1j, IMAGE), "Y": Y}, ["X{1} holds complex"]),
        ({"X": VIEWS, "Y": changed(Y, 4, 7)}, ["row 5", "class '7' has only 1 sample"]),
        ({"X": VIEWS, "Y": changed(Y, 4, np.nan)}, ["row 5", "label is missing"]),
        ({"X": VIEWS, "Y": Y + 0.5}, ["0.5 is not a whole number"]),
        ({"X": VIEWS, "Y": Y * 0}, ["at least two classes"]),
        ({"X": VIEWS, "Y": changed(np.eye(3)[Y], 2, 1)}, ["sample 3 has 3 classes"]),
        (
            {"x1_train": AUDIO, "x1_test": AUDIO, "x2_train": IMAGE, "y_train": Y, "y_test": Y},
            ["different views", "x2_train"],
        ),
    ],
)
def test_ambiguous_or_broken_contents_are_refused(tmp_path, variables, phrases):
    assert_refused(save_v5(tmp_path / "odd.mat", variables), *phrases)


def test_card_settles_views_labels_groups_and_split(tmp_path):
    save_v5(
        tmp_path / "d.mat",
        {
            "A": cell(IMAGE, SQUARE, AUDIO),
            "Y": Y[::-1],
            "answer": Y,
            "who": np.arange(N) // 2,
            "era": np.arange(N) // 4,
        },
    )
    card = """path = "d.mat"\nlabels = "answer"\ngroup = "who"\nsplit = "era"\ntest_values = [1]
    views = [{name = "audio", from = "A{3}"}, {name = "image", from = "A{1}"}]"""
    dataset = read(write_card(tmp_path, card))
    assert_is_sample(dataset)
    assert dataset.view_names == ("audio", "image")
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert dataset.given_test.tolist() == [False] * 4 + [True] * 4 + [False] * 4


def test_card_cuts_one_matrix_into_views(tmp_path):
    np.savez(tmp_path / "d.npz", X=np.hstack([AUDIO, IMAGE]).T, y=Y)
    assert "only one view" in read(tmp_path / "d.npz").notes[0]
    card = 'path = "d.npz"\nviews = [{name = "a", columns = "1:3"}, {name = "b", columns = "4:8"}]'
    assert_is_sample(read(write_card(tmp_path, card)))


def test_npz_with_ids_and_string_labels(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", audio=AUDIO, image=IMAGE, labels=WORDS.astype("S"), ids=IDS)
    dataset = read(tmp_path / "d.npz")
    assert_is_sample(dataset)
    assert (dataset.ids.tolist(), dataset.class_names) == (IDS, ("ant", "bee", "cat"))


def test_pickles_are_never_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    np.savez(tmp_path / "d.npz", audio=AUDIO, image=IMAGE, text=np.array([Marker()]), y=Y)
    assert_refused(tmp_path / "d.npz", "text holds pickled")
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "damaged"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "LFS"),
    ],
)
def test_a_file_that_is_not_a_mat_file_is_named_for_what_it_is(tmp_path, content, phrase):
    (tmp_path / "d.mat").write_bytes(content)
    assert_refused(tmp_path / "d.mat", phrase)


def test_a_cell_that_contains_itself_is_refused(tmp_path):
    with h5py.File(save_v73(tmp_path / "d.mat", {"Y": Y}), "a") as file:
        loop = file.create_dataset("X", (1, 1), dtype=h5py.ref_dtype)
        loop[0, 0] = loop.ref
    assert_refused(tmp_path / "d.mat", "nested too deeply")
