"""What is a label, a split or a group, and what only has such a name."""

import numpy as np
import pandas as pd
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
    cell,
    frame,
    read,
    save_v5,
    table,
    write_card,
    write_folder,
)

VIEWS = cell(AUDIO, IMAGE)
TEST = np.isin(np.arange(N), [1, 4, 9])
NOISY = np.where(np.arange(N) < 2, (Y + 1) % 3, Y)


@pytest.mark.parametrize("name", ["SET", "split", "fold", "Group", "target", "class"])
@pytest.mark.parametrize("turned", [False, True])
def test_a_measurement_named_like_a_role_is_a_feature(tmp_path, name, turned):
    audio = pd.DataFrame(AUDIO, IDS, ["BRCA", name, "MYC"])
    (audio.T if turned else audio).to_csv(write_folder(tmp_path) / "audio.csv")
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.feature_names[0] == ("BRCA", name, "MYC")


def test_a_card_may_list_a_measurement_named_like_a_role(tmp_path):
    table().rename(columns={"audio_2": "SET", "image_1": "target"}).to_csv(tmp_path / "d.csv", index=False)
    views = 'views = [{name = "a", columns = "3:5"}, {name = "b", columns = ["target", "image_*"]}]'
    assert_is_sample(read(write_card(tmp_path, f'path = "d.csv"\n{views}')))


def test_counts_are_no_split_and_a_few_codes_are_asked_about(tmp_path):
    audio = frame(AUDIO, "audio").set_axis(IDS)
    audio.assign(SET=np.arange(N) ** 2).to_csv(write_folder(tmp_path) / "audio.csv")
    assert read(tmp_path).view_dims == (4, 5)
    audio.assign(SET=Y + 1).to_csv(tmp_path / "audio.csv")
    assert_refused(tmp_path, "neither train nor test", 'ignore = ["SET"]')


@pytest.mark.parametrize(("name", "values"), [("Class", Y), ("target", Y + 1), ("Species", WORDS)])
def test_a_row_of_labels_is_no_feature(tmp_path, name, values):
    write_folder(tmp_path)
    for view, features in (("audio", AUDIO), ("image", IMAGE)):
        frame(features, view).assign(**{name: values}).set_axis(IDS).astype(object).T.to_csv(
            tmp_path / f"{view}.csv"
        )
    assert_is_sample(read(tmp_path))
    (tmp_path / "labels.csv").unlink()
    (tmp_path / "image.csv").write_text(frame(IMAGE, "image").set_axis(IDS).T.to_csv())
    assert_is_sample(read(write_card(tmp_path, 'samples_in = "columns"\nlabel_column = "5"')))


def test_a_number_in_a_card_counts_the_columns_of_the_labels_file(tmp_path):
    columns = {
        "id": IDS,
        "site": np.arange(N) // 2,
        "kind": WORDS,
        "part": np.where(np.arange(N) < 8, "train", "test"),
    }
    pd.DataFrame(columns).to_csv(write_folder(tmp_path) / "labels.csv", index=False)
    dataset = read(write_card(tmp_path, 'group = "2"\nlabel_column = "3"\nsplit = "4"'))
    assert_is_sample(dataset)
    assert (dataset.groups.max(), dataset.given_test.sum()) == (5, 4)


@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize("values", [AUDIO, IMAGE.round().astype(int)])
def test_the_header_of_joined_frames_is_no_sample(tmp_path, labels_first, values):
    pieces = [pd.DataFrame(values), pd.Series(Y)][:: -1 if labels_first else 1]
    pd.concat(pieces, axis=1).to_csv(tmp_path / "d.csv", index=False)
    dataset = read(
        write_card(tmp_path, f'path = "d.csv"\nlabels = "{1 if labels_first else values.shape[1] + 1}"')
    )
    np.testing.assert_array_equal(dataset.views[0], values)
    np.testing.assert_array_equal(dataset.labels, Y)


@pytest.mark.parametrize("written", [("007", "010", "101"), ("-2", "+1", "+2"), ("1E1", "2E1", "1E2")])
def test_labels_come_back_as_written_in_numerical_order(tmp_path, written):
    table().assign(label=np.array(written)[Y]).to_csv(tmp_path / "d.csv", index=False)
    for path in (
        tmp_path / "d.csv",
        save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": cell(*np.array(written)[Y])}),
    ):
        dataset = read(path)
        assert_is_sample(dataset)
        assert dataset.class_names == written


def test_keep_labels_finds_a_padded_code_by_its_number(tmp_path):
    table().assign(label=np.array(["07", "08", "09"])[Y]).to_csv(tmp_path / "d.csv", index=False)
    assert read(write_card(tmp_path, 'path = "d.csv"\nkeep_labels = [7, "08"]')).class_names == ("07", "08")


@pytest.mark.parametrize("classes", [(-1, 0, 1), (-100, 0, 1)])
def test_a_negative_mark_beside_other_classes_is_a_question(tmp_path, classes):
    assert_refused(save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": np.array(classes)[Y]}), "unlabelled")
    assert_is_sample(read(write_card(tmp_path, f'path = "d.mat"\nkeep_labels = {list(classes)}')))


def test_minus_one_and_one_are_just_two_classes(tmp_path):
    dataset = read(save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": np.arange(N) % 2 * 2 - 1}))
    assert (dataset.class_names, dataset.warnings) == (("-1", "1"), ())


@pytest.mark.parametrize(
    "other",
    [{"Y_clean": Y}, {"clean_y": Y + 1}, {"y_orig": np.eye(3)[Y]}, {"expert": Y}, {"clean_labels": Y}],
)
def test_other_labels_are_told_and_are_no_view(tmp_path, other):
    dataset = read(save_v5(tmp_path / "d.mat", {"audio": AUDIO, "image": IMAGE, "Y": NOISY, **other}))
    (name,) = other
    assert dataset.view_dims == (3, 5)
    assert len(dataset.notes) == 1 and f'(2 of 12 differ); labels = "{name}"' in dataset.notes[0]
    assert_is_sample(read(write_card(tmp_path, f'path = "d.mat"\nlabels = "{name}"')))


def test_other_labels_in_tables(tmp_path):
    table().assign(label=NOISY, label_clean=Y).to_csv(tmp_path / "d.csv", index=False)
    assert "2 of 12 differ" in read(tmp_path / "d.csv").notes[0]
    assert_is_sample(read(write_card(tmp_path, 'path = "d.csv"\nlabel_column = "label_clean"')))
    folder = write_folder(tmp_path / "study", ids=False)
    np.savetxt(folder / "labels.csv", NOISY)
    np.savetxt(folder / "y_clean.csv", Y)
    assert read(folder).view_dims == (3, 5) and "y_clean.csv" in read(folder).notes[0]
    assert_is_sample(read(write_card(folder, 'labels = "y_clean.csv"')))


def test_a_file_of_labels_for_each_view_must_agree(tmp_path):
    (write_folder(tmp_path, ids=False) / "labels.csv").unlink()
    for name in ("audio", "image"):
        np.savetxt(tmp_path / f"{name}_labels.csv", Y)
    assert_is_sample(read(tmp_path))
    np.savetxt(tmp_path / "image_labels.csv", NOISY)
    assert_refused(tmp_path, "image_labels.csv disagrees with audio_labels.csv")


TRAIN_ROWS, TEST_ROWS = np.flatnonzero(~TEST), np.flatnonzero(TEST)
ROW_LISTS = {
    "from 1": {"train_idx": TRAIN_ROWS + 1, "test_idx": TEST_ROWS + 1},
    "from 0": {"idx_train": TRAIN_ROWS[::-1], "idx_test": TEST_ROWS},
    "with validation": {"trainInd": TRAIN_ROWS[2:], "valInd": TRAIN_ROWS[:2], "testInd": TEST_ROWS},
    "flags": {"train_mask": ~TEST * 1, "test_mask": TEST * 1},
    "training rows alone": {"train_indices": TRAIN_ROWS},
}


@pytest.mark.parametrize("form", ROW_LISTS)
def test_lists_of_rows_are_a_stored_split(tmp_path, form):
    path = save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": Y, **ROW_LISTS[form]})
    folder = write_folder(tmp_path / "study")
    for name, rows in ROW_LISTS[form].items():
        np.savetxt(folder / f"{name}.txt", rows, fmt="%d")
    for source in (path, folder, write_card(tmp_path, f'path = "d.mat"\nsplit = "{name}"')):
        dataset = read(source)
        assert_is_sample(dataset)
        assert dataset.given_test.tolist() == TEST.tolist()


@pytest.mark.parametrize(
    ("lists", "phrase"),
    [
        ({"test_idx": TEST_ROWS}, "from 0 or from 1"),
        ({"train_idx": np.arange(N - 1), "test_idx": TEST_ROWS}, "twice"),
        ({"train_idx": TRAIN_ROWS[:-3], "test_idx": TEST_ROWS}, "leave out 3 rows"),
        ({"test_idx": [0, N]}, "must number the 12 rows"),
        ({"test_idx": [0.5, 2]}, "does not hold row numbers"),
    ],
)
def test_doubtful_lists_of_rows_are_refused(tmp_path, lists, phrase):
    assert_refused(save_v5(tmp_path / "d.mat", {"X": VIEWS, "Y": Y, **lists}), phrase)
    with pytest.raises(ValueError, match=phrase):
        read(write_card(tmp_path, 'path = "d.mat"\nsplit = "test_idx"'))
