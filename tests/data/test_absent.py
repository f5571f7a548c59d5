"""Samples that lack a view, however the files say so."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from data.builders import (
    AUDIO,
    IDS,
    IMAGE,
    N,
    Y,
    assert_is_sample,
    assert_refused,
    cell,
    frame,
    read,
    read_with,
    save_v5,
    save_v73,
    table,
    write,
    write_card,
    write_folder,
)
from hypothesis import given
from hypothesis import strategies as st

PRESENT = np.ones((N, 2), dtype=bool)
PRESENT[[1, 6], 0] = PRESENT[[3], 1] = False
COMPLETE = PRESENT.all(1)


def hidden(fill):
    return [np.where(PRESENT[:, [i]], view, fill) for i, view in enumerate((AUDIO, IMAGE))]


def assert_absent(dataset):
    assert dataset.view_dims == (3, 5)
    for found, wanted in zip(dataset.views, hidden(np.nan), strict=True):
        np.testing.assert_array_equal(found, wanted)


def in_folder(folder, audio, image):
    write_folder(folder)
    for name, values in (("audio", audio), ("image", image)):
        frame(values, name).set_axis(IDS).to_csv(folder / f"{name}.csv")
    pd.DataFrame(PRESENT, IDS, ["audio", "image"]).iloc[::-1, ::-1].to_csv(folder / "available.csv")
    return folder


def in_table(folder, audio, image):
    flags = pd.DataFrame(PRESENT.astype(int), columns=["has_audio", "has_image"])
    columns = [table()[["id", "label"]], flags, frame(audio, "audio"), frame(image, "image")]
    pd.concat(columns, axis=1).to_csv(folder / "d.csv", index=False)
    return folder / "d.csv"


def in_mat(variables, save=save_v5):
    return lambda folder, audio, image: save(folder / "d.mat", {**variables(audio, image), "Y": Y})


MASKED = {
    "beside a cell": in_mat(lambda a, b: {"X": cell(a, b), "observed": PRESENT * 1}),
    "among free names": in_mat(lambda a, b: {"audio": a, "mask": PRESENT * 1, "image": b}, save_v73),
    "turned": in_mat(lambda a, b: {"x2": b.T, "x1": a.T, "view_mask": PRESENT.T * 1}),
    "of the absent": in_mat(lambda a, b: {"X": cell(a, b), "missing": ~PRESENT * 1}),
    "sparse": in_mat(lambda a, b: {"X": cell(a, b), "mask": scipy.sparse.csc_array(PRESENT * 1.0)}),
    "a cell of flags": in_mat(lambda a, b: {"X": cell(a, b), "mask": cell(*PRESENT.T * 1)}),
    "flags by name": in_mat(
        lambda a, b: {
            "sound": a,
            "image": b,
            "image_present": PRESENT[:, 1] * 1,
            "sound_present": PRESENT[:, 0] * 1,
        }
    ),
    "a file": in_folder,
    "columns": in_table,
}


@pytest.mark.parametrize("form", MASKED)
@pytest.mark.parametrize("fill", [0, 7.5, np.inf])
def test_a_mask_hides_rows_whatever_they_hold(tmp_path, form, fill):
    path = MASKED[form](tmp_path, *hidden(fill))
    assert_refused(path, "3 samples lack a view", "--impute", "--drop-incomplete")
    assert_absent(read(path, impute=True))
    assert_is_sample(read(path, drop_incomplete=True), COMPLETE)


@given(st.floats())
def test_hidden_values_do_not_reach_the_hash(tmp_path_factory, fill):
    folder = tmp_path_factory.mktemp("masked")
    plain = save_v5(folder / "plain.mat", {"X": cell(*hidden(np.nan)), "Y": Y})
    masked = MASKED["beside a cell"](folder, *hidden(fill))
    assert read(masked, impute=True).content_hash == read(plain, impute=True).content_hash


@pytest.mark.parametrize(
    "mask", [{"M": PRESENT}, {"M": ~PRESENT}, {"missing_index": PRESENT}, {"mask": PRESENT[:, ::-1]}]
)
def test_rows_of_zeros_show_what_a_mask_means(tmp_path, mask):
    audio, image = hidden(0)
    np.savez(tmp_path / "d.npz", audio=audio, image=image, y=Y, **mask)
    assert_absent(read(tmp_path / "d.npz", impute=True))


@pytest.mark.parametrize(
    ("stored", "told", "key"),
    [
        ({"Q": PRESENT}, 'present = "Q"', 'present = "Q"'),
        ({"mask": ~PRESENT}, 'absent = "mask"', 'absent = "mask"'),
    ],
)
def test_a_card_settles_a_doubtful_mask(tmp_path, stored, told, key):
    np.savez(tmp_path / "d.npz", audio=AUDIO, image=IMAGE, y=Y, **stored)
    if "Q" in stored:
        assert told in read(tmp_path / "d.npz").notes[0]
    else:
        assert_refused(tmp_path / "d.npz", told)
    assert_absent(read(write_card(tmp_path, f'path = "d.npz"\n{key}'), impute=True))


def test_a_mask_follows_the_views_that_a_card_picks(tmp_path):
    mask = np.column_stack([PRESENT[:, 1], Y > 0, PRESENT[:, 0]]) * 1
    save_v5(tmp_path / "d.mat", {"X": cell(IMAGE, IMAGE, AUDIO), "mask": mask, "Y": Y})
    assert_absent(read(write_card(tmp_path, 'path = "d.mat"\nviews = ["X{3}", "X{1}"]'), impute=True))


def test_a_card_makes_a_mask_a_view_or_leaves_it_out(tmp_path):
    np.savez(tmp_path / "d.npz", audio=AUDIO, image=IMAGE, present=PRESENT, y=Y)
    assert_is_sample(read(write_card(tmp_path, 'path = "d.npz"\nignore = ["present"]')))
    assert read(write_card(tmp_path, 'path = "d.npz"\nviews = ["audio", "image", "present"]')).view_dims == (
        3,
        5,
        2,
    )


def test_each_part_of_a_stored_split_has_its_mask(tmp_path):
    arrays = {"audio": AUDIO, "image": IMAGE, "mask": PRESENT, "y": Y}
    parts = {
        f"{name}_{side}": values[rows]
        for name, values in arrays.items()
        for side, rows in (("train", slice(5)), ("test", slice(5, N)))
    }
    for name, values in parts.items():
        np.save(tmp_path / f"{name}.npy", values)
    assert_absent(read(tmp_path, impute=True))
    assert_absent(read(save_v5(tmp_path / "d.mat", parts), impute=True))


def test_binary_features_are_no_mask(tmp_path):
    table().assign(has_garden=PRESENT[:, 0], has_pool=PRESENT[:, 1]).to_csv(tmp_path / "d.csv", index=False)
    assert read(tmp_path / "d.csv").view_dims == (3, 5, 2)


def test_zeros_without_a_mask_are_data(tmp_path):
    dataset = read(save_v5(tmp_path / "d.mat", {"X": cell(*hidden(0)), "Y": Y}), impute=True)
    np.testing.assert_array_equal(dataset.views[0], hidden(0)[0])
    assert "all zero: 2 of view view1, 1 of view view2" in dataset.warnings[0]


@pytest.mark.parametrize("copies", ["", "|^label"])
def test_short_tables_equal_tables_with_empty_rows(tmp_path, copies):
    write_folder(tmp_path)
    for i, name in enumerate(("audio", "image")):
        rows = table().filter(regex=f"^id|^{name}{copies}")[PRESENT[:, i]]
        rows[::-1].to_csv(tmp_path / f"{name}.csv", index=False)
    assert_refused(tmp_path, "audio.csv lacks 2", "--impute", "--drop-incomplete")
    dataset = read(tmp_path, impute=True)
    assert_absent(dataset)
    assert "2 of audio, 1 of image" in dataset.notes[-1]


def test_a_fresh_index_does_not_say_which_rows_are_absent(tmp_path):
    pd.Series(Y, name="label").to_csv(tmp_path / "labels.csv")
    frame(AUDIO[PRESENT[:, 0]], "audio").to_csv(tmp_path / "audio.csv")
    frame(IMAGE, "image").to_csv(tmp_path / "image.csv")
    assert_refused(tmp_path, "audio.csv lacks 2", impute=True)


def test_infinite_cells_can_be_imputed(tmp_path):
    changed = table()
    changed.loc[[2, 9], "image_3"] = [-np.inf, np.inf]
    changed.to_csv(tmp_path / "d.csv", index=False)
    assert_refused(tmp_path / "d.csv", "is infinite (2 cells", "--impute", drop_incomplete=True)
    dataset = read(tmp_path / "d.csv", impute=True)
    assert np.argwhere(np.isnan(dataset.views[1])).tolist() == [[2, 2], [9, 2]]
    assert "2 infinite cells" in dataset.notes[0]


def test_an_absent_view_needs_no_option_but_a_gap_or_a_bare_sample_does(tmp_path):
    audio, image = hidden(np.nan)
    np.savez(tmp_path / "d.npz", audio=audio, image=image, y=Y)
    assert_absent(read(tmp_path / "d.npz", keep_absent=True))
    for cells, told in ((0, "is empty or NaN"), (slice(None), "has no view at all")):
        image[np.isnan(audio[:, 0]).argmax(), cells] = np.nan
        np.savez(tmp_path / "d.npz", audio=audio, image=image, y=Y)
        assert_refused(tmp_path / "d.npz", told, "--impute", keep_absent=True)


_TRAIN = {"audio_tr": AUDIO[:8], "image_tr": IMAGE[:8], "labels_tr": Y[:8]}
_PARTS = _TRAIN | {"image_te": IMAGE[8:], "labels_te": Y[8:]}
_CELLS = {"X_tr": cell(AUDIO[:8], IMAGE[:8]), "Y_tr": Y[:8], "Y_te": Y[8:]}
_TABLES = {"train.csv": table()[:8], "test.csv": table()[8:].filter(regex="^(?!audio)")}
_WITH_LABELS = {
    f"{name}_{part}.csv": table()[rows].filter(regex=f"^(id|label|{name})")
    for name, part, rows in (
        ("audio", "tr", slice(8)),
        ("image", "tr", slice(8)),
        ("image", "te", slice(8, N)),
    )
}


@pytest.mark.parametrize(
    ("files", "card"),
    [
        *(
            (files, card)
            for card in ("", 'views = ["audio", "image"]')
            for files in (
                {f"{name}.npy": values for name, values in _PARTS.items()},
                {"d.npz": _PARTS},
                _TABLES,
                _WITH_LABELS,
            )
        ),
        (_TABLES, 'views = [{name = "a", columns = "audio_*"}, {name = "b", columns = "image_*"}]'),
        ({"d.mat": _CELLS | {"X_te": cell(np.zeros((0, 0)), IMAGE[8:])}}, ""),
    ],
)
def test_a_test_part_that_lacks_a_view(tmp_path, files, card):
    path = write(tmp_path / "study", files)
    for option in ("impute", "keep_absent"):
        data = read_with(path, card, **{option: True})
        np.testing.assert_array_equal(data.views[0], np.where(data.given_test[:, None], np.nan, AUDIO))
        np.testing.assert_array_equal(data.views[1], IMAGE)
        assert data.given_test.tolist() == [False] * 8 + [True] * 4


def test_a_shorter_cell_must_show_which_view_it_lacks(tmp_path):
    alike = _CELLS | {"X_tr": cell(IMAGE[:8], -IMAGE[:8]), "X_te": cell(IMAGE[8:])}
    assert_refused(save_v5(tmp_path / "d.mat", alike), "different views", impute=True)
    assert_refused(save_v5(tmp_path / "d.mat", _CELLS | {"X_te": cell(IMAGE[8:])}), "5 features", impute=True)
