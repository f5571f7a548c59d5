"""A single CSV or TSV file."""

import csv

import numpy as np
import pandas as pd
import pytest
from data.builders import AUDIO, IDS, IMAGE, N, Y, assert_is_sample, assert_refused, read, table, write_card

CLEAN = table().to_csv(index=False, lineterminator="\n")
GERMAN = table().to_csv(index=False, lineterminator="\n", sep=";", decimal=",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": table().to_csv(index=False, decimal=","),
    "all quoted": table().to_csv(index=False, quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\ns03", "\n\n,,,,,,,,,\n  \ns03") + "\n\n",
    "title": "Birds, spring 2024\n\n" + CLEAN,
    "padded title": "Messung;;;;;;;;;\nName;Jo;;;;;;;;\n;;;;;;;;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("id,label,audio_1", "Sample ID,LABEL,Audio 1"),
    "pandas index": table().to_csv(),
    "pandas index saved twice": table().reset_index(names="Unnamed: 0").to_csv(),
    "IDs as the index": table().set_index("id").rename_axis(None).to_csv(),
    "R row names": CLEAN.replace("id,", "", 1),
    "IDs under another name": CLEAN.replace("id,", "specimen,", 1),
    "label last": table().iloc[:, [0, *range(2, 10), 1]].to_csv(index=False),
    "class for label": CLEAN.replace("label", "class"),
    "one-hot": pd.get_dummies(table(), columns=["label"]).to_csv(index=False),
    "samples in columns": table().T.to_csv(header=False),
    "true minus signs": CLEAN.replace("-", "\u2212"),
}


@pytest.fixture
def save(tmp_path):
    def write(content):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / "birds.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "birds.csv"

    return write


def with_cell(row, column, value):
    changed = table().astype(object)
    changed.loc[row, column] = value
    return changed


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(save, way):
    dataset = read(save(SAVED[way]))
    assert_is_sample(dataset)
    assert dataset.view_names == ("audio", "image")
    assert dataset.class_names == ("ant", "bee", "cat")
    assert dataset.ids.tolist() == IDS
    assert dataset.notes == ()


@pytest.mark.oldest
@pytest.mark.parametrize(
    ("word", "encoding"),
    [("abeille ailée", "cp1252"), ("pszczoła leśna", "cp1250"), ("пчела медоносная", "cp1251")],
)
def test_a_code_page_is_guessed_and_told(save, tmp_path, word, encoding):
    dataset = read(save(CLEAN.replace("bee", word).encode(encoding)))
    np.testing.assert_array_equal(np.hstack(dataset.views), np.hstack([AUDIO, IMAGE]))
    assert len(dataset.class_names) == 3 and "encoding =" in dataset.notes[0]
    dataset = read(write_card(tmp_path, f'path = "birds.csv"\nencoding = "{encoding}"'))
    assert word in dataset.class_names and dataset.notes == ()


@pytest.mark.parametrize("heading", ["id", "patient_id", "Nr"])
def test_a_numeric_id_is_never_a_feature(save, heading):
    dataset = read(save(table().assign(id=[f"{i:03}" for i in range(N)]).rename(columns={"id": heading})))
    assert_is_sample(dataset)
    assert dataset.ids[7] == "007"


@pytest.mark.parametrize(
    ("headings", "views"),
    [
        ("a1 a2 a3 b1 b2 b3 b4 b5", ("a", "b")),
        ("mean_x mean_y mean_z rgb.r rgb.g rgb.b rgb.h rgb.s", ("mean", "rgb")),
        ("v1_1 v1_2 v1_3 v2_1 v2_2 v2_3 v2_4 v2_5", ("v1", "v2")),
        ("view_1_a view_1_b view_1_c view_2_a view_2_b view_2_c view_2_d view_2_e", ("view_1", "view_2")),
        ("g_ex_1 g_ex_2 g_ex_3 g_me_1 g_me_2 g_me_3 g_me_4 g_me_5", ("g_ex", "g_me")),
        ("a_1 a_2 a_3 px_0_0 px_0_1 px_1_0 px_1_1 px_1_2", ("a", "px")),
    ],
)
def test_prefixes_make_the_views(save, headings, views):
    dataset = read(save(table().set_axis(["id", "label", *headings.split()], axis=1)))
    assert_is_sample(dataset)
    assert dataset.view_names == views


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        (with_cell(3, "image_2", ""), ["line 5 (s03), column 7 (image_2) is empty", "--impute"]),
        (with_cell(0, "audio_1", "NaN"), ["line 2 (s00), column 3 (audio_1)"]),
        (with_cell(0, "audio_1", "high"), ["line 2", "audio_1", "'high' is not a number"]),
        (with_cell(5, "audio_1", "1_0"), ["line 7", "'1_0' is not a number"]),
        (with_cell(5, "audio_1", "0,5"), ["line 7", "decimal mark"]),
        (with_cell(5, "label", ""), ["line 7", "label is missing"]),
        (with_cell(5, "label", "Bee"), ["'Bee' and 'bee'", "rename_labels"]),
        (with_cell(5, "label", "dog"), ["line 7", "'dog' has only 1 sample"]),
        (table().assign(age=np.arange(N) % 5), ["(age) shares no prefix"]),
        (table().drop(columns="label"), ["no column called label"]),
        (CLEAN.replace("audio_2", "audio_1"), ["same name"]),
        (CLEAN[:-30], ["line 13 has", "the header (line 1) has 10"]),
        (CLEAN.replace("s04,", "s04,x,"), ["line 6 has 11 cells"]),
        (CLEAN.partition("\n")[0], ["no rows"]),
        ("", ["empty"]),
        (b"PK\x03\x04", ["save it as CSV"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_fault_is_reported_with_its_place(save, content, phrases):
    assert_refused(save(content), *phrases)


def test_thousands_or_fraction_is_asked_not_guessed(save, tmp_path):
    path = save("label\ta_1\ta_2\tb_1\n" + "x\t1,250\t7\t3\ny\t12\t8\t4\n" * 2)
    assert_refused(path, "line 2", "'1,250' could be a fraction or thousands")
    for decimal, value in ((",", 1.25), (".", 1250)):
        assert (
            read(write_card(tmp_path, f'path = "birds.csv"\ndecimal = "{decimal}"')).views[0][0, 0] == value
        )


def test_thousands_points_beside_decimal_commas(save):
    dataset = read(save("label;a_1;a_2;b_1\n" + "x;1.250;1.234,5;0,25\ny;12;8;4\n" * 2))
    assert dataset.views[0][0].tolist() == [1250, 1234.5]


def test_impute_leaves_gaps_for_the_protocol_and_counts_them(save):
    dataset = read(save(with_cell([2, 4], "image_2", "n/a")), impute=True)
    assert np.argwhere(np.isnan(dataset.views[1])).tolist() == [[2, 1], [4, 1]]
    assert dataset.notes == ("imputing 2 empty cells from the training rows (2 in view image)",)


def test_drop_incomplete_drops_only_samples_that_lack_a_whole_view(save):
    path = save(with_cell(2, ["audio_1", "audio_2", "audio_3"], ""))
    assert_refused(path, "line 4", "--drop-incomplete")
    dataset = read(path, drop_incomplete=True)
    assert_is_sample(dataset, np.arange(N) != 2)
    assert "dropped 1 of 12 samples" in dataset.notes[0]
    assert_refused(save(with_cell(2, "audio_1", "")), "--impute", drop_incomplete=True)


def test_split_column_is_a_stored_split(save):
    dataset = read(save(table().assign(Split=["Train", "val", "TEST"] * 4)))
    assert_is_sample(dataset)
    assert dataset.given_test.tolist() == [False, False, True] * 4


def test_card_describes_a_table_without_a_header(save, tmp_path):
    save(pd.DataFrame(np.column_stack([AUDIO, Y, IMAGE])).to_csv(header=False, index=False))
    card = 'path = "birds.csv"\nlabels = "4"\n'
    card += 'views = [{name = "a", columns = "1:3"}, {name = "b", columns = "5:9"}]'
    assert_is_sample(read(write_card(tmp_path, card)))


def test_card_renames_keeps_and_ignores(save, tmp_path):
    save(with_cell(5, "label", "Bee").assign(age=3))
    card = 'path = "birds.csv"\nignore = ["age"]\nkeep_labels = ["ant", "bee"]\nrename_labels = {Bee = "bee"}'
    assert_is_sample(read(write_card(tmp_path, card)), Y < 2)


def test_a_table_past_the_size_limit_is_refused(save, monkeypatch):
    monkeypatch.setenv("BENCH_MAX_VALUES", "100")
    assert_refused(save(CLEAN), "size limit of 100")


@pytest.mark.parametrize("label", ["", "dog"])
def test_features_that_only_dropped_samples_have_are_left_out(save, tmp_path, label):
    dropped = table()[:2].assign(id=["x", "y"], label=label, audio_4=0.5, image_6=[1.5, 2.5])
    save(pd.concat([table(), dropped]))
    card = write_card(tmp_path, 'path = "birds.csv"\nkeep_labels = ["ant", "bee", "cat"]')
    dataset = read(card, impute=True, drop_incomplete=True)
    assert_is_sample(dataset)
    assert all(name in " ".join(dataset.notes) for name in ("(audio_4)", "(image_6)"))


@pytest.mark.parametrize("values", [{"mass": AUDIO[:, 0]}, {"mass": AUDIO[:, 0], "height": AUDIO[:, 1]}])
def test_a_crossed_design_is_not_long_format(save, values):
    design = {"soil": np.repeat(list("abc"), 4), "seed": list("wxyz") * 3}
    assert_refused(save(pd.DataFrame({**design, **values, "label": Y})), "no prefix")
