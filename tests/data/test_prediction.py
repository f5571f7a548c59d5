"""New samples for a saved model."""

import numpy as np
import pandas as pd
import pytest
from data.builders import AUDIO, IDS, IMAGE, N, Y, cell, frame, save_v5, save_v73, table, write_folder

from benchmark._data import DataOptions, load_for_prediction
from benchmark._errors import BenchError

FEATURES = [list(frame(AUDIO, "audio")), list(frame(IMAGE, "image"))]
any_count = pytest.mark.parametrize("n", [1, 2, 3, 5, N])


def new(path, features=FEATURES, names=("audio", "image"), **options):
    return load_for_prediction(
        str(path), DataOptions(**options), view_dims=(3, 5), view_names=names, feature_names=features
    )


def assert_first(found, n):
    np.testing.assert_array_equal(found.views[0], AUDIO[:n])
    np.testing.assert_array_equal(found.views[1], IMAGE[:n])


@any_count
@pytest.mark.parametrize("dropped", [[], ["label"], ["label", "id"]])
def test_reordered_columns_are_matched_by_name(tmp_path, n, dropped):
    table().drop(columns=dropped).iloc[:n, ::-1].to_csv(tmp_path / "new.csv", index=False)
    found = new(tmp_path / "new.csv")
    assert_first(found, n)
    assert found.ids is None if "id" in dropped else found.ids.tolist() == IDS[:n]


@any_count
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("save", [save_v5, save_v73, lambda path, arrays: np.savez(path, **arrays) or path])
def test_widths_settle_the_orientation(tmp_path, n, turn, save):
    path = tmp_path / ("new.mat" if save in (save_v5, save_v73) else "new.npz")
    assert_first(new(save(path, {"image": turn(IMAGE[:n]), "audio": turn(AUDIO[:n]), "y": Y[:n]})), n)
    assert_first(new(save(path, {"x1": turn(AUDIO[:n]), "x2": turn(IMAGE[:n])})), n)


@any_count
@pytest.mark.oldest
def test_cell_and_headerless_files(tmp_path, n):
    assert_first(new(save_v5(tmp_path / "new.mat", {"X": cell(AUDIO[:n], IMAGE[:n])})), n)
    np.savetxt(tmp_path / "both.csv", np.hstack([AUDIO, IMAGE])[:n], delimiter=",")
    assert_first(new(tmp_path / "both.csv"), n)
    (folder := tmp_path / "folder").mkdir()
    np.savetxt(folder / "audio.csv", AUDIO[:n], delimiter=",")
    np.save(folder / "image.npy", IMAGE[:n])
    assert_first(new(folder), n)


def test_folder_rows_are_aligned_and_labels_are_not_read(tmp_path):
    write_folder(tmp_path)
    table().filter(regex="^id|^image").iloc[::-1, ::-1].to_csv(tmp_path / "image.csv", index=False)
    (tmp_path / "labels.csv").write_text("to be decided")
    found = new(tmp_path)
    assert_first(found, N)
    assert found.ids.tolist() == IDS


def test_empty_rows_in_different_places_do_not_shift_samples(tmp_path):
    frame(AUDIO, "audio").drop(1).reindex(range(N)).to_csv(tmp_path / "audio.csv", index=False)
    frame(IMAGE, "image").drop(6).reindex(range(N)).to_csv(tmp_path / "image.csv", index=False)
    found = new(tmp_path, impute=True)
    assert np.isnan(found.views[0][1]).all()
    np.testing.assert_array_equal(found.views[1][:6], IMAGE[:6])


def test_mismatches_are_explained(tmp_path):
    table().drop(columns="image_4").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(BenchError, match="lacks the column image_4"):
        new(tmp_path / "new.csv")
    with pytest.raises(BenchError, match="has 4 features, but the model's view image has 5"):
        new(tmp_path / "new.csv", features=None)
    np.savez(tmp_path / "new.npz", sound=AUDIO, picture=IMAGE)
    with pytest.raises(BenchError, match="needs the views audio, image, but found sound, picture"):
        new(tmp_path / "new.npz")
    np.savez(tmp_path / "new.npz", audio=AUDIO, image=IMAGE[1:])
    with pytest.raises(BenchError, match="image has 11 rows but audio has 12"):
        new(tmp_path / "new.npz")


def only_image(tmp_path, form):
    columns = table().filter(regex="^id|^image")
    (folder := tmp_path / "new").mkdir()
    if form in ("folder", "table"):
        columns.to_csv(folder / "image.csv", index=False)
        return folder if form == "folder" else folder / "image.csv"
    if form == "headerless":
        np.savetxt(folder / "image.csv", IMAGE, delimiter=",")
        return folder
    return save_v5(folder / "new.mat", {"X": cell(IMAGE)} if form == "cell" else {"image": IMAGE.T})


@pytest.mark.parametrize("form", ["folder", "table", "headerless", "cell", "variable"])
def test_a_missing_view_is_named_or_imputed(tmp_path, form):
    path = only_image(tmp_path, form)
    with pytest.raises(BenchError, match=r"the view audio is missing.*--impute"):
        new(path)
    found = new(path, impute=True)
    assert found.views[0].shape == (N, 3) and np.isnan(found.views[0]).all()
    np.testing.assert_array_equal(found.views[1], IMAGE)
    assert any("audio is missing" in note for note in found.notes)


def test_a_view_that_may_be_misnamed_or_misplaced_is_not_imputed(tmp_path):
    np.savez(tmp_path / "new.npz", sound=AUDIO, image=IMAGE)
    with pytest.raises(BenchError, match="name them alike"):
        new(tmp_path / "new.npz", impute=True)
    path = save_v5(tmp_path / "new.mat", {"X": cell(AUDIO, IMAGE)})
    with pytest.raises(BenchError, match="name them"):
        load_for_prediction(str(path), DataOptions(impute=True), view_dims=(3, 3, 5))


def test_every_sample_of_short_tables_is_predicted(tmp_path):
    table().filter(regex="^id|^audio")[2:].to_csv(tmp_path / "audio.csv", index=False)
    table().filter(regex="^id|^image")[:-1].to_csv(tmp_path / "image.csv", index=False)
    found = new(tmp_path, impute=True)
    assert found.ids.tolist() == IDS[2:] + IDS[:2]
    assert [np.flatnonzero(np.isnan(view).all(1)).tolist() for view in found.views] == [[10, 11], [9]]
    np.testing.assert_array_equal(found.views[1][10:], IMAGE[:2])


def test_a_mask_hides_rows_of_new_samples(tmp_path):
    present = np.ones((N, 2))
    present[4, 1] = 0
    np.savez(tmp_path / "new.npz", audio=AUDIO, image=IMAGE, mask=present)
    assert np.flatnonzero(np.isnan(new(tmp_path / "new.npz", impute=True).views[1]).all(1)).tolist() == [4]


def test_a_feature_named_like_a_role_stays_one_even_when_it_is_whole(tmp_path):
    pd.DataFrame({"a": [1], "SET": [2], "target": [3]}).to_csv(tmp_path / "audio.csv", index=False)
    frame(IMAGE[:1], "image").to_csv(tmp_path / "image.csv", index=False)
    assert new(tmp_path, features=[["a", "SET", "target"], FEATURES[1]]).views[0].tolist() == [[1, 2, 3]]
