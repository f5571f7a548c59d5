"""A folder with one file per view."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from data.builders import (
    AUDIO,
    IDS,
    IMAGE,
    WORDS,
    N,
    Y,
    assert_is_sample,
    assert_refused,
    frame,
    read,
    read_with,
    table,
    turned,
    write_card,
    write_folder,
)

SHUFFLE = np.random.default_rng(2).permutation(N)


@pytest.fixture
def keyed(tmp_path):
    return write_folder(tmp_path / "study")


@pytest.fixture
def bare(tmp_path):
    return write_folder(tmp_path / "study", ids=False)


def image_with_ids(ids=IDS):
    return frame(IMAGE, "image").set_axis(pd.Index(ids, name="id"))


VIEW_WRITERS = {
    "no header": lambda path: np.savetxt(path, IMAGE, delimiter=","),
    "spaces": lambda path: np.savetxt(path, IMAGE),
    "savetxt header": lambda path: np.savetxt(path, IMAGE, delimiter=",", header="a,b,c,d,e"),
    "title and no header": lambda path: np.savetxt(path, IMAGE, delimiter=",", header="Images", comments=""),
    "samples in columns": lambda path: np.savetxt(path, IMAGE.T, delimiter="\t"),
    "pandas defaults": lambda path: pd.DataFrame(IMAGE).to_csv(path),
    "pandas without index": lambda path: pd.DataFrame(IMAGE).to_csv(path, index=False),
    "pandas without header": lambda path: pd.DataFrame(IMAGE).to_csv(path, header=False),
    "pandas transposed": lambda path: frame(IMAGE, "image").T.to_csv(path),
    "wavelengths": lambda path: pd.DataFrame(IMAGE, columns=range(400, 450, 10)).to_csv(path, index=False),
    "German, no header": lambda path: pd.DataFrame(IMAGE).to_csv(
        path, sep=";", decimal=",", header=False, index=False
    ),
    "remarks": lambda path: frame(IMAGE, "image").assign(remark="checked").to_csv(path, index=False),
    "rising IDs": lambda path: (
        frame(IMAGE, "image").set_axis(range(7, 7 * N + 1, 7)).to_csv(path, index_label="eid")
    ),
    "label copy": lambda path: frame(IMAGE, "image").assign(label=Y).to_csv(path, index=False),
}
LABEL_TEXTS = {
    "floats": "\n".join(f"{y:.18e}" for y in Y),
    "words": "\n".join(WORDS),
    "other heading": "\n".join(["diagnosis", *WORDS]),
    "title": "\n".join(["Study 4", "", "label", *WORDS]),
    "one line": ",".join(WORDS),
    "one-hot": pd.DataFrame(np.eye(3, dtype=int)[Y]).to_csv(header=False, index=False),
    "one-hot with names": pd.get_dummies(WORDS).to_csv(index=False),
    "pandas Series": pd.Series(Y).to_csv(),
    "pandas Series of words": pd.Series(WORDS).to_csv(),
    "IDs, no header": pd.Series(Y, IDS).to_csv(header=False),
    "case and control": "\n".join(np.array(["case", "control", "other"])[Y]),
}


@pytest.mark.parametrize("way", VIEW_WRITERS)
def test_a_view_file_as_people_save_it(bare, way):
    VIEW_WRITERS[way](bare / "image.csv")
    assert_is_sample(read(bare))


@pytest.mark.parametrize("way", LABEL_TEXTS)
def test_a_label_file_as_people_save_it(bare, way):
    (bare / "labels.csv").write_text(LABEL_TEXTS[way])
    assert_is_sample(read(bare))


def test_pandas_headers_of_numbers_on_every_file(tmp_path):
    for name, values in (("audio", AUDIO), ("image", IMAGE), ("labels", Y)):
        pd.DataFrame(values).to_csv(tmp_path / f"{name}.csv", index=False)
    assert_is_sample(read(tmp_path))


def test_npy_and_sparse_files(tmp_path):
    np.save(tmp_path / "view2.npy", AUDIO)
    scipy.sparse.save_npz(tmp_path / "view10.npz", scipy.sparse.csr_array(IMAGE))
    np.save(tmp_path / "y.npy", Y)
    np.save(tmp_path / "ids.npy", IDS)
    (tmp_path / "README.txt").write_text("Two views.")
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.ids.tolist() == IDS


@pytest.mark.parametrize("ids", [IDS, list(range(1, N + 1)), [1000 + 7 * i for i in range(N)]])
@pytest.mark.parametrize("way", ["rows", "columns", "no header"])
def test_ids_align_the_rows(tmp_path, ids, way):
    index = pd.Index(ids, name="id")
    pd.Series(WORDS, index, name="label").to_csv(tmp_path / "labels.csv")
    frame(AUDIO, "audio").set_axis(index)[::-1].to_csv(tmp_path / "audio.csv")
    image = image_with_ids(ids).iloc[SHUFFLE]
    (image.T.rename_axis("gene") if way == "columns" else image).to_csv(
        tmp_path / "image.csv", header=way != "no header"
    )
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.ids.tolist() == list(map(str, ids))


def test_ids_are_found_under_any_name_and_in_any_column(keyed):
    frame(IMAGE, "image").assign(key=IDS).iloc[SHUFFLE].to_csv(keyed / "image.csv", index=False)
    assert_is_sample(read(keyed))


def test_a_shuffled_pandas_index_aligns_the_rows(tmp_path):
    pd.Series(WORDS, name="label").to_csv(tmp_path / "labels.csv")
    frame(AUDIO, "audio").to_csv(tmp_path / "audio.csv")
    frame(IMAGE, "image").iloc[SHUFFLE].to_csv(tmp_path / "image.csv")
    assert_is_sample(read(tmp_path))


def test_ids_tell_the_side_of_a_square_table(keyed):
    square = np.random.default_rng(3).random((N, N)).round(3)
    frame(square, "gene").set_axis(IDS).T.to_csv(keyed / "image.csv")
    np.testing.assert_array_equal(read(keyed).views[1], square)


def test_position_is_not_trusted_when_ids_disagree_on_the_order(keyed):
    image_with_ids().iloc[SHUFFLE].to_csv(keyed / "image.csv")
    np.savetxt(keyed / "audio.csv", AUDIO, delimiter=",")
    assert_refused(keyed, "audio.csv has none", "add an ID column")


def test_a_sample_missing_from_a_view(keyed):
    image_with_ids().drop("s04").to_csv(keyed / "image.csv")
    assert_refused(keyed, "image.csv lacks 1", "s04", "--drop-incomplete")
    dataset = read(keyed, drop_incomplete=True)
    assert_is_sample(dataset, np.arange(N) != 4)
    assert "dropped 1 of 12" in dataset.notes[0]


def test_empty_rows_without_ids_stay_with_their_samples(bare):
    for name, values, row in (("audio", AUDIO, 2), ("image", IMAGE, 11)):
        frame(values, name).drop(row).reindex(range(N)).to_csv(bare / f"{name}.csv", index=False)
    pd.Series(WORDS, name="label").drop(5).reindex(range(N)).to_csv(bare / "labels.csv", index=False)
    assert_refused(bare, "audio.csv, line 4")
    assert_is_sample(read(bare, drop_incomplete=True), ~np.isin(np.arange(N), [2, 5, 11]))


@pytest.mark.parametrize(
    ("file", "text", "phrases"),
    [
        (
            "image.csv",
            frame(IMAGE[:-1], "i").to_csv(index=False),
            ["image.csv has 11 rows but labels.csv has 12"],
        ),
        (
            "image.csv",
            frame(IMAGE, "i").assign(label=Y[::-1]).to_csv(index=False),
            ["disagrees with labels.csv"],
        ),
        ("image.csv", "".join(f"{i}.5 kg,{i}\n" for i in range(N)), ["line 1, column 1", "not a number"]),
        ("image.csv", "weight\n" + "".join(f"{i},5\n" for i in range(N)), ["two columns, or one"]),
        ("image.tsv", "1\n", ["image.csv and image.tsv"]),
        ("labels.csv", "a,b\n" + "x,y\nz,w\n" * 6, ["label_column"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_fault_names_its_file(bare, file, text, phrases):
    (bare / file).write_text(text)
    assert_refused(bare, *phrases)


@pytest.mark.parametrize("pattern", ["{name}_{side}.csv", "{side}_{name}.csv", "{side}/{name}.csv"])
def test_train_and_test_files_are_joined_with_columns_matched_by_name(tmp_path, pattern):
    for side, rows, step in (("train", slice(8), 1), ("test", slice(8, N), -1)):
        (tmp_path / side).mkdir()
        for name in ("audio", "image", "label"):
            part = table().filter(like=name).iloc[rows, ::step]
            part.to_csv(tmp_path / pattern.format(name=name, side=side), index=False)
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.given_test.tolist() == [False] * 8 + [True] * 4


def test_multi_omics_layout_with_feature_name_files(tmp_path):
    for name, values in (("1", AUDIO), ("2", IMAGE), ("labels", Y)):
        np.savetxt(tmp_path / f"{name}_tr.csv", values[:8], delimiter=",")
        np.savetxt(tmp_path / f"{name}_te.csv", values[8:], delimiter=",")
    (tmp_path / "1_featname.csv").write_text("TP53\nAPOE\nMYC\n")
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.feature_names == (("TP53", "APOE", "MYC"), None)


def test_a_card_inside_the_folder_is_used(keyed):
    pd.DataFrame({"id": IDS, "age": 3, "outcome": WORDS, "speaker": list("ab") * 6}).to_csv(
        keyed / "clinic.csv", index=False
    )
    (keyed / "image.csv").write_text("1,2,3,4,5,6\n" + image_with_ids().to_csv())
    card = """name = "mine"\nlabels = "clinic.csv"\nlabel_column = "outcome"\ngroup = "speaker"
    views = ["audio.csv", "image"]\n[files."image.csv"]\nskip_lines = 1"""
    write_card(keyed, card)
    dataset = read(keyed)
    assert_is_sample(dataset)
    assert (dataset.name, dataset.view_names) == ("mine", ("audio", "image"))
    assert dataset.groups.tolist() == [0, 1] * 6


def test_groups_in_a_file_of_their_own_are_aligned(keyed):
    pd.DataFrame({"id": IDS, "site": list("aaaabbbbcccc")})[::-1].to_csv(keyed / "sites.csv", index=False)
    write_card(keyed, 'group = "sites"')
    dataset = read(keyed)
    assert dataset.name == "study"
    assert_is_sample(dataset)
    assert dataset.groups.tolist() == [0] * 4 + [1] * 4 + [2] * 4


@pytest.mark.parametrize("way", ["rows", "columns", "listed names", "no names"])
def test_ignore_leaves_out_a_feature_wherever_its_name_is(keyed, way):
    wider = frame(np.column_stack([IMAGE, AUDIO[:, 0]]), "image")
    if way in ("rows", "columns"):
        wider = wider.assign(id=IDS)
        (turned(wider) if way == "columns" else wider).to_csv(keyed / "image.csv", index=False)
    else:
        wider.T.to_csv(keyed / "image.csv", index=False, header=False)
    if way == "listed names":
        (keyed / "image_featname.csv").write_text("\n".join(wider.columns))
    assert_is_sample(read_with(keyed, f'ignore = "{"image:6" if way == "no names" else "*_6"}"'))
    with pytest.raises(ValueError, match=r'ignore has \["image_7"\], which matches no'):
        read_with(keyed, 'ignore = ["image*6", "image_7"]')


def test_ignoring_a_numbered_file_ignores_no_column(tmp_path):
    for name, values in (("1", AUDIO), ("2", IMAGE), ("3", IMAGE), ("labels", Y)):
        np.savetxt(tmp_path / f"{name}.csv", values, delimiter=",")
    assert_is_sample(read(write_card(tmp_path, "ignore = 3")))
