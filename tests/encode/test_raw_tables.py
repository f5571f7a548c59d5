"""Which columns become raw views, and what that means for IDs, groups and absent views."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from data.builders import read, write_card
from encode.samples import LABELS, N, caption, card, loaded, picture, saved, write_birds

from benchmark import BenchError, MultiViewClassifier, load_dataset

pytestmark = pytest.mark.usefixtures("tiny")

NUMBERS = np.random.default_rng(0).normal(size=(N, 2)).round(3)
SIZES = {"size_1": NUMBERS[:, 0], "size_2": NUMBERS[:, 1]}


@pytest.fixture
def birds(tmp_path):
    return write_birds(tmp_path)


@pytest.fixture
def clean(birds, tmp_path, tiny):
    return loaded(birds, tmp_path).views


def assert_views(data, *expected):
    np.testing.assert_array_equal(np.hstack(data.views), np.hstack(expected))


def test_paths_and_sentences_are_views_with_no_card(birds, tmp_path, clean):
    others = {"site": ["New York City", "Rio de Janeiro"] * (N // 2), "class_name": birds.words.str[:16]}
    data = loaded(birds.assign(**SIZES, **others), tmp_path)
    assert data.view_names == ("photo", "song", "words", "size")
    assert_views(data, *clean, NUMBERS)
    assert data.ids is None and data.groups is None
    assert loaded(birds.assign(photo_1=1, photo_2=NUMBERS[:, 0]), tmp_path).view_names[::3] == (
        "photo_raw",
        "photo",
    )


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda t: t.replace("media/", r".\\media\\", regex=True), {"sep": ";", "lineterminator": "\r\n"}),
        (lambda t: t.assign(photo=t.photo.str.upper()), {"sep": "\t", "encoding": "utf-16"}),
        (lambda t: t.rename(columns={"photo": "filename", "song": "File ID"}), {}),
        (lambda t: t.assign(words=t.words.str.replace(" at ", "\r\nat ")), {}),
    ],
)
def test_a_table_as_people_save_it(birds, tmp_path, clean, change, options):
    assert_views(load_dataset(saved(change(birds), tmp_path, **options)), *clean)


def test_marks_in_sentences_neither_divide_nor_swallow_rows(birds, tmp_path):
    birds["words"] = birds.words.str.replace(",", " |")
    birds.loc[4, "words"] = "an owl took my ID"
    assert loaded(birds, tmp_path).view_names == ("photo", "song", "words")
    lines = ["label\tphoto\twords", *("\t".join(row) for row in birds[["label", "photo", "words"]].values)]
    lines[3], lines[6] = lines[3].replace("\ta ", '\t"a '), lines[6].replace("wrens", '"wrens"')
    (tmp_path / "birds.tsv").write_text("\n".join(lines))
    with pytest.raises(BenchError, match=r"line 4: .* a quote that is never closed"):
        load_dataset(tmp_path / "birds.tsv")


def test_names_of_files_that_are_not_there_stay_ids(birds, tmp_path):
    shutil.rmtree(tmp_path / "media")
    data = read(saved(birds[["photo", "words", "label"]].assign(**SIZES), tmp_path))
    assert (data.view_names, data.ids[0], data.raw) == (("size",), "media/0.png", ())
    (tmp_path / "media.zip").touch()
    with pytest.raises(BenchError, match=r"none of its 20 files is there.*unpack media\.zip"):
        loaded(birds, tmp_path)


def test_text_alone_needs_a_card_and_mixes_with_a_file_of_numbers(birds, tmp_path, clean):
    saved(birds[["words", "label"]].assign(id=range(100, 100 + N)), tmp_path)
    np.save(tmp_path / "size.npy", NUMBERS)
    with pytest.raises(BenchError, match='with text = "words"'):
        load_dataset(tmp_path / "birds.csv")
    views = "[[views]]\nname = 'size'\nfrom = 'size.npy'\n[[views]]\ntext = 'words'"
    for top in ("path = 'birds.csv'", "labels = 'birds.csv'", ""):
        assert_views(load_dataset(write_card(tmp_path, f"{top}\n{views}")), NUMBERS, clean[2])


def test_a_table_called_metadata(birds, tmp_path, clean):
    (tmp_path / "birds.csv").rename(tmp_path / "metadata.csv")
    assert_views(load_dataset(tmp_path), *clean)
    np.save(tmp_path / "metadata.npy", NUMBERS)
    views = "[[views]]\nimage = 'photo'\n[[views]]\nname = 'size'\nfrom = 'metadata.npy'"
    assert_views(load_dataset(write_card(tmp_path, f"path = 'metadata.csv'\n{views}")), clean[0], NUMBERS)


def test_paths_still_match_the_rows_of_a_folder(birds, tmp_path, clean):
    saved(birds[["photo", "label"]], tmp_path, "labels.csv")
    saved(birds[["photo"]].assign(**SIZES)[::-1], tmp_path, "size.csv")
    (tmp_path / "birds.csv").unlink()
    assert_views(load_dataset(tmp_path), clean[0], NUMBERS)


def test_a_table_for_each_raw_view(birds, tmp_path, clean):
    birds.insert(0, "id", [f"b{row}" for row in range(N)])
    (tmp_path / "birds.csv").unlink()
    saved(birds[["id", "label"]], tmp_path, "labels.csv")
    for name in ("photo", "song"):
        saved(birds[["id", name]].rename(columns={name: "path"})[::-1], tmp_path, f"{name}.csv")
    assert load_dataset(tmp_path).view_names == ("photo", "song")
    assert_views(load_dataset(tmp_path), *clean[:2])


def test_every_missing_or_broken_file_is_listed_before_anything_is_encoded(birds, tmp_path, encoded):
    for name in ("3.png", "7.wav", "9.wav"):
        (tmp_path / "media" / name).unlink()
    for name in ("5.png", "1.wav"):
        (tmp_path / "media" / name).write_text("broken")
    birds.loc[2, "words"] = "owl " * 26_000
    with pytest.raises(BenchError) as caught:
        loaded(birds, tmp_path)
    _, *lines = str(caught.value).splitlines()
    expected = ["line 5: media/3.png is missing", "line 7: media/5.png is not a picture", "1.wav is damaged"]
    expected += ["7.wav is missing", "9.wav is missing", "(words), line 4: the text has 103,999 characters"]
    assert all(part in line for part, line in zip(expected, lines, strict=True)) and not encoded


def test_an_empty_cell_is_an_absent_view(birds, tmp_path, clean):
    birds.loc[0, "photo"], birds.loc[1, "song"], birds.loc[0, "words"] = "", "NA", ""
    data = loaded(birds, tmp_path)
    assert np.argwhere(~data.present).tolist() == [[0, 0], [0, 2], [1, 1]]
    assert_views(loaded(birds, tmp_path, drop_incomplete=True), *(view[2:] for view in clean))


@pytest.mark.parametrize("carded", [False, True])
@pytest.mark.parametrize(
    "lose", [lambda t: t.drop(columns=["photo", "song"]), lambda t: t.assign(photo="", song="")]
)
def test_a_test_part_that_lacks_raw_views(birds, tmp_path, clean, models, carded, lose):
    (tmp_path / "birds.csv").unlink()
    saved(birds[:14], tmp_path, "train.csv")
    saved(lose(birds[14:]), tmp_path, "test.csv")
    if carded:
        path = card(tmp_path, models)
        path.write_text(path.read_text().replace("birds.csv", "."))
    data = load_dataset(tmp_path)
    assert data.present.sum(0).tolist() == [14, 14, N]
    np.testing.assert_array_equal(data.views[2], clean[2])


def test_one_file_under_two_names_stays_on_one_side(birds, tmp_path):
    shutil.copy(tmp_path / "media/0.png", tmp_path / "media/5.png")
    birds.loc[[1, 2], "words"], birds.loc[[3, 4, 8], "words"] = caption(1), "so nice"
    birds.loc[10:, "words"] = "no caption was given for this one"
    groups = loaded(birds, tmp_path).groups
    assert groups[0] == groups[5] and groups[1] == groups[2] and len(set(groups)) == N - 2


def test_other_files_of_one_name_in_two_parts_are_no_group(birds, tmp_path):
    for part, rows in (("train", birds[:14]), ("test", birds[14:])):
        (folder := tmp_path / "parts" / part).mkdir(parents=True)
        files = [shutil.copy(tmp_path / path, folder / f"{k}.png").name for k, path in enumerate(rows.photo)]
        saved(rows.assign(file_name=files)[["file_name", "label"]], folder, "metadata.csv")
    data = load_dataset(tmp_path / "parts")
    assert data.groups is None and data.given_test.sum() == 6


def test_a_copy_in_another_form_stays_on_one_side(birds, tmp_path):
    picture(0).save(tmp_path / "media/copy.bmp")
    picture(1).save(tmp_path / "media/tagged.png", dpi=(300, 300))
    soundfile.write(tmp_path / "media/copy.flac", *soundfile.read(tmp_path / "media/2.wav", dtype="int16"))
    birds.loc[[10, 11], "photo"] = ["media/copy.bmp", "media/tagged.png"]
    birds.loc[12, "song"], birds.loc[13, "words"] = "media/copy.flac", caption(3).upper().replace(" ", "  ")
    groups = loaded(birds, tmp_path).groups
    assert groups[:4].tolist() == groups[10:14].tolist() and len(set(groups)) == N - 4


def test_a_few_short_texts_that_tell_the_class_are_refused(birds, tmp_path):
    kinds = [f"{['Great grey owl', 'Little brown wren'][row % 2]} {'AB'[row % 4 // 2]}" for row in range(N)]
    with pytest.raises(BenchError, match=r"4 texts that each belong to one class.*gives the label away"):
        loaded(birds.assign(description=kinds), tmp_path)
    assert loaded(birds.assign(description=sorted(kinds)), tmp_path).view_names[-1] == "description"
    assert loaded(birds.assign(words=[caption(row % 4) for row in range(N)]), tmp_path).groups.max() == 3


@pytest.mark.parametrize("form", ["{}/{}.txt", "Great grey {}/take {}.MP4", "{}\\{}"])
def test_the_names_of_other_files_are_never_encoded_as_text(birds, tmp_path, form):
    paths = [form.format(label, row) for row, label in enumerate(LABELS)]
    assert loaded(birds.assign(transcript=paths), tmp_path).view_names == ("photo", "song", "words")
    with pytest.raises(BenchError, match="put the texts themselves"):
        load_dataset(write_card(tmp_path, "path = 'birds.csv'\n[[views]]\ntext = 'transcript'"))
    with pytest.raises(BenchError, match="give the texts themselves"):
        MultiViewClassifier("logreg").fit({"clip": paths, "size": NUMBERS}, LABELS)


def test_urls_beside_the_files_are_no_view(birds, tmp_path, clean):
    data = read(saved(birds.assign(source="https://example.org/" + birds.photo), tmp_path))
    assert_views(data, *clean)
    assert any("(source) holds URLs" in note for note in data.notes)


def test_texts_that_start_far_down_or_hold_a_number(birds, tmp_path):
    birds = pd.concat([birds[["photo", "label"]]] * 11, ignore_index=True)
    birds["words"] = [""] * 205 + ["4.5", *map(caption, range(14))]
    assert loaded(birds, tmp_path).present.sum(0).tolist() == [220, 15]


def test_a_placeholder_and_a_text_for_each_class_are_refused(birds, tmp_path):
    with pytest.raises(
        BenchError, match=r"8 of 20 rows, of several classes, have .*0\.png.* empty those cells"
    ):
        loaded(birds.assign(photo=["media/0.png"] * 8 + list(birds.photo[8:])), tmp_path)
    with pytest.raises(BenchError, match=r'gives the label away.*ignore = \["caption"\]'):
        loaded(birds.assign(caption="a photo of an " + pd.Series(LABELS)), tmp_path)


@pytest.mark.parametrize(
    ("view", "told"),
    [
        ("image = 'foto'", "no column 'foto', the card's image"),
        ("text = 'photo'", 'say image = "photo"'),
        ("image = 'song'", "0.wav is not a picture"),
        ("image = 'words'", "none of its 20 files is there"),
        ("name = 'a'\nencoder = 'b'", "needs its column"),
    ],
)
def test_a_card_that_names_the_wrong_column(birds, tmp_path, view, told):
    saved(birds, tmp_path)
    with pytest.raises(BenchError, match=told):
        load_dataset(write_card(tmp_path, f"path = 'birds.csv'\n[[views]]\n{view}"))
