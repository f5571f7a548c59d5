"""Workbooks, gzipped tables, ZIP archives and plain HDF5."""

import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from data.builders import (
    AUDIO,
    IDS,
    IMAGE,
    WORDS,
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

from benchmark._data import DataOptions, load_for_prediction

SHEETS = {name: table().filter(regex=f"^id$|^{name.rstrip('s')}") for name in ("audio", "image", "labels")}


def workbook(path, sheets, **options):
    with pd.ExcelWriter(path) as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, index=False, **options)
    return path


def edited(path, change):
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(path)
    return path


@pytest.mark.oldest
@pytest.mark.parametrize(
    "sheets",
    [
        {"Sheet1": table()},
        {"data": table(), "README": pd.DataFrame({"about": ["Birds"]}), "Sheet3": pd.DataFrame()},
        {**SHEETS, "image": SHEETS["image"][::-1]},
        {"train": table()[:8], "test": table()[8:]},
    ],
)
@pytest.mark.parametrize("margin", [0, 2])
def test_a_workbook_reads_like_its_tables(tmp_path, sheets, margin):
    dataset = read(workbook(tmp_path / "birds.xlsx", sheets, startrow=margin, startcol=margin))
    assert_is_sample(dataset)
    assert (dataset.name, dataset.view_names, dataset.ids.tolist()) == ("birds", ("audio", "image"), IDS)


def test_a_card_names_sheets(tmp_path):
    workbook(tmp_path / "d.xlsx", {"B": SHEETS["image"], "A": SHEETS["audio"], "key": SHEETS["labels"]})
    assert_is_sample(read(write_card(tmp_path, 'path = "d.xlsx"\nlabels = "key"\nviews = ["A", "B"]')))


def test_a_hidden_sheet_is_left_out_with_a_note(tmp_path):
    path = workbook(tmp_path / "d.xlsx", {**SHEETS, "old": SHEETS["audio"]})
    dataset = read(edited(path, lambda book: setattr(book["old"], "sheet_state", "hidden")))
    assert_is_sample(dataset)
    assert "hidden sheet old" in dataset.notes[0]


def test_a_formula_without_a_result_is_not_an_empty_cell(tmp_path):
    path = edited(workbook(tmp_path / "d.xlsx", SHEETS), lambda book: book["image"].cell(3, 2, "=1+1"))
    assert_refused(path, "sheet image, cell B3 is a formula", impute=True)
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path, "w") as file:  # A spreadsheet program stores the result in saving.
        for name, content in members.items():
            file.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>2</v>", content))
    assert read(path).views[1][1, 0] == 2


def test_codes_are_as_the_sheet_shows_them(tmp_path):
    def pad(book):
        for label in book.active["B"]:
            label.number_format = "000"

    path = edited(workbook(tmp_path / "d.xlsx", {"all": table().assign(label=Y + 9)}), pad)
    assert read(path).class_names == ("009", "010", "011")


def test_workbooks_in_a_folder(tmp_path):
    (write_folder(tmp_path) / "image.csv").unlink()
    workbook(tmp_path / "image.xlsx", {"Sheet1": SHEETS["image"]})
    assert_is_sample(read(tmp_path))
    write_folder(tmp_path)
    workbook(tmp_path / "original.xlsx", SHEETS)
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert "original.xlsx has 3 sheets" in dataset.notes[-1]


def test_a_view_with_a_fault_is_not_left_out_for_being_a_workbook(tmp_path):
    (write_folder(tmp_path) / "image.csv").unlink()
    workbook(tmp_path / "contacts.xlsx", {"Sheet1": pd.DataFrame({"name": ["Jo", "Al"], "room": ["a", "b"]})})
    path = workbook(tmp_path / "image.xlsx", {"Sheet1": SHEETS["image"]})
    assert_is_sample(read(tmp_path))
    people = pd.DataFrame({"id": IDS, "patient": list("aabbccddeeff"), "subject": list("abcdefabcdef")})
    workbook(tmp_path / "contacts.xlsx", {"Sheet1": people})
    assert_refused(tmp_path, "patient", "subject")
    (tmp_path / "contacts.xlsx").unlink()
    edited(path, lambda book: book.active.cell(3, 2, "broken"))
    assert_refused(tmp_path, "image.xlsx", "'broken' is not a number")


@pytest.mark.parametrize("packed", [["image"], ["audio", "image", "labels"]])
def test_gzipped_tables_in_a_folder(tmp_path, packed):
    write_folder(tmp_path)
    for name in packed:
        (tmp_path / f"{name}.csv").unlink()
        SHEETS[name].to_csv(tmp_path / f"{name}.TSV.gz", sep="\t", index=False)
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert (dataset.view_names, dataset.notes) == (("audio", "image"), ())


def test_a_gzipped_table_is_named_without_its_suffixes(tmp_path):
    table().to_csv(tmp_path / "birds.v2.csv.gz", index=False)
    assert read(tmp_path / "birds.v2.csv.gz").name == "birds.v2"


def test_a_plain_table_comes_before_its_gzipped_copy(tmp_path):
    frame(-AUDIO, "audio").to_csv(write_folder(tmp_path) / "audio.csv.gz")
    assert_is_sample(read(tmp_path))
    assert "audio.csv.gz" in read(tmp_path).notes[0]


@pytest.mark.parametrize("form", ["flat", "folder", "one file", "card"])
def test_an_archive_reads_like_what_it_holds(tmp_path, monkeypatch, form):
    (top := tmp_path / "top").mkdir()
    if form == "one file":
        save_v5(top / "d.mat", {"X": cell(AUDIO, IMAGE), "Y": Y})
    else:
        folder = write_folder(top if form == "flat" else top / "study")
    if form == "card":
        (folder / "labels.csv").rename(folder / "key.csv")
        write_card(folder, 'labels = "key.csv"')
    (top / "README.txt").write_text("Birds.")
    write_folder(top / "__MACOSX")
    path = tmp_path / shutil.make_archive(tmp_path / "birds", "zip", top)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    dataset = read(path)
    assert_is_sample(dataset)
    assert dataset.name == "birds" and "scratch" not in "".join(dataset.reading)
    np.testing.assert_array_equal(
        load_for_prediction(str(path), DataOptions(), view_dims=(3, 5)).views[1], IMAGE
    )
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{outside}/out.csv"])
def test_an_archive_is_never_unpacked_outside_its_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr(name.format(outside=tmp_path), table().to_csv())
    assert_refused(tmp_path / "d.zip", "outside the archive")
    assert [path.name for path in tmp_path.iterdir()] == ["d.zip"]


def test_nothing_in_an_archive_leads_outside_it(tmp_path):
    table().to_csv(tmp_path / "outside.csv")
    link = zipfile.ZipInfo("d.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for name, text in (
        (link, str(tmp_path / "outside.csv")),
        ("d.toml", f"path = '{tmp_path / 'outside.csv'}'"),
    ):
        with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
            archive.writestr(name, text)
        assert_refused(tmp_path / "d.zip")


def test_a_fault_in_an_archive_is_placed_in_the_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("study/all.csv", table().drop(columns="label").to_csv())
    assert_refused(tmp_path / "d.zip", str(tmp_path / "d.zip" / "study" / "all.csv"))


@pytest.mark.oldest
@pytest.mark.parametrize("group", ["", "views/"])
def test_plain_hdf5_keeps_its_axes(tmp_path, group):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file.update({f"{group}audio": AUDIO, f"{group}image": IMAGE, "about/year": 2024, "about/by": "Zoë"})
        file.update(labels=[f"{word}é" for word in WORDS], ids=np.array(IDS, dtype="S"))
    dataset = read(tmp_path / "d.h5")
    assert_is_sample(dataset)
    assert (dataset.class_names[0], dataset.ids.tolist()) == ("anté", IDS)
    assert "samples in rows" in "".join(dataset.reading)


def test_a_file_that_another_program_is_writing(tmp_path):
    with h5py.File(tmp_path / "d.h5", "w", libver="latest") as file:
        file.update(audio=AUDIO, image=IMAGE, y=Y)
    code = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input(); file.close()"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "d.h5"], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        assert_refused(tmp_path / "d.h5", "another program has this file open for writing")
        writer.communicate(b"\n")
    assert_is_sample(read(tmp_path / "d.h5"))
