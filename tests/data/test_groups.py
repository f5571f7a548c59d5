"""Rows that belong together stay together, however a file says so."""

import numpy as np
import pandas as pd
import pytest
from data.builders import assert_refused, cell, frame, read, read_with, turned, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from benchmark import BenchError, TrainingRows
from benchmark._data.groups import identical_rows, joined
from benchmark._pipeline.parts import split, unsplit
from benchmark._protocol.protocol import Protocol
from benchmark._protocol.splits import resolved

ROWS = np.arange(36)
PERSON = ROWS // 3
CODES = np.array([f"P{person:02}" for person in PERSON])
Y = PERSON % 2
SCAN, BLOOD = np.split(np.random.default_rng(0).normal(size=(36, 5)).round(3), [2], axis=1)
SIDES = np.where(ROWS < 24, "train", "test")
IDS = [f"r{row}" for row in ROWS]
A, B, KEY = frame(SCAN, "a"), frame(BLOOD, "b"), pd.DataFrame({"label": Y})
TABLE = pd.concat([KEY, A, B], axis=1)
BARE = {"a.csv": A, "b.csv": B, "labels.csv": KEY}
KEYED = {name: columns.assign(id=IDS) for name, columns in BARE.items()}
ARRAYS = {"a": SCAN, "b": BLOOD, "y": Y}


def assert_by_person(dataset):
    assert dataset.view_dims == (2, 3)
    assert dataset.groups.tolist() == PERSON.tolist()


@pytest.mark.parametrize("values", [CODES, PERSON + 100])
@pytest.mark.parametrize(
    "heading",
    [
        *("patient", "Patient ID", "PATIENT_NO", "patient.number", "Patient #", "id_patient", "pt_id", "PID"),
        *("subject", "SubjectID", "subj", "USUBJID", "participant_code", "donor", "speaker", "Group", "fold"),
        *("id", "sample", "recording_id", "animal", "Patienten-Nr", "bcr_patient_barcode", "patient_id.1"),
    ],
)
def test_any_spelling_of_the_heading(tmp_path, heading, values):
    assert_by_person(read(write(tmp_path / "d", {"d.csv": TABLE.assign(**{heading: values})})))


LAYOUTS = {
    "labels file": BARE | {"labels.csv": KEY.assign(patient=CODES)},
    "one view": BARE | {"b.csv": B.assign(subject=PERSON)},
    "every file": {name: columns.assign(patient_id=CODES) for name, columns in BARE.items()},
    "the ID of every file": {name: columns.assign(id=CODES) for name, columns in BARE.items()},
    "a view in another order": KEYED | {"b.csv": B.assign(id=IDS, patient=CODES)[::-1]},
    "a row of a view": KEYED | {"b.csv": turned(B.assign(id=IDS, patient=PERSON))},
    "a row of one table": {"d.csv": turned(TABLE.assign(id=IDS, patient=PERSON))},
    "a file of its own": BARE | {"groups.csv": pd.DataFrame({"g": CODES})},
    "an array of its own": BARE | {"ids.npy": IDS, "subjects.npy": PERSON},
    "an array of IDs": BARE | {"ids.npy": CODES},
    "metadata": KEYED | {"metadata.csv": pd.DataFrame({"id": IDS, "age": 50, "patient": CODES})[::-1]},
    "a table with no features": KEYED | {"who.csv": pd.DataFrame({"id": IDS, "patient": CODES})},
    "workbook": {"d.xlsx": {"a": A, "b": B, "labels": KEY.assign(Subject=CODES)}},
    "MAT": {"d.mat": {"X": cell(SCAN, BLOOD), "Y": Y, "subject": PERSON + 1.0}},
    "MAT cell of words": {"d.mat": {"X": cell(SCAN, BLOOD), "Y": Y, "patientID": cell(*CODES)}},
    "NPZ": {"d.npz": ARRAYS | {"groups": PERSON}},
    "NPZ with IDs that repeat": {"d.npz": ARRAYS | {"ids": CODES}},
    "HDF5": {"d.h5": ARRAYS | {"meta/patient_id": CODES}},
    "parts": {"train.csv": TABLE.assign(patient=CODES)[:25], "test.csv": TABLE.assign(patient=CODES)[25:]},
    "parts of arrays": {
        "d.npz": {
            f"{name}_{part}": values[rows]
            for name, values in (ARRAYS | {"subject": PERSON}).items()
            for part, rows in (("train", ROWS < 24), ("test", ROWS >= 24))
        }
    },
    "typed in two ways": {"d.csv": TABLE.assign(patient=np.where(ROWS % 2, CODES, np.strings.lower(CODES)))},
    "numbered within a site": {"d.csv": TABLE.assign(subject=1.25 + PERSON)},
    "two names for one thing": {"d.csv": TABLE.assign(patient_id=PERSON, patient_name=CODES)},
    "IDs within a patient": {"d.csv": TABLE.assign(patient=CODES, scan_id=PERSON * 2 + ROWS % 2)},
    "metadata beside one table": {"d.csv": TABLE, "metadata.csv": pd.DataFrame({"patient": CODES})},
    "beside the split": KEYED | {"split.csv": pd.DataFrame({"id": IDS, "patient": CODES, "split": SIDES})},
    "a copy for each view": {"d.mat": {"X": cell(SCAN, BLOOD), "Y": Y, "subject": cell(PERSON, PERSON)}},
    "an ID of the study": {"d.csv": TABLE.assign(patient=CODES, study_id="A", class_id=Y)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(tmp_path, layout):
    path = write(tmp_path / "d", LAYOUTS[layout])
    assert_by_person(read(path))
    independent = read_with(
        path, "group = false" + ('\nignore = "who"' if "who.csv" in LAYOUTS[layout] else "")
    )
    assert (independent.groups, independent.view_dims) == (None, (2, 3))


@pytest.mark.parametrize(
    "files",
    [
        {"d.csv": TABLE.assign(patient_id=IDS)},
        {"d.csv": TABLE.assign(index=ROWS % 18)},
        {"d.csv": TABLE.set_axis(ROWS % 18).to_csv()},
        {"d.csv": TABLE.assign(town=[f"t{row % 13}" for row in ROWS])},
        {"d.csv": TABLE.assign(subtype=CODES)},
        {"d.npz": ARRAYS | {"subjects": np.unique(CODES)}},
        {"train.csv": TABLE[:24].assign(id=range(24)), "test.csv": TABLE[24:].assign(id=range(12))},
        KEYED
        | {"b.csv": turned(B.assign(id=IDS)).rename(columns={"feature": "gene_id"}).assign(gene_id="g")},
        {"a.csv": A, "labels.csv": KEY, "speaker.npy": BLOOD},
        {"a.csv": A, "b.csv": B, "labels.csv": KEY.rename(columns={"label": "group"})},
    ],
)
def test_what_groups_nothing_leaves_the_dataset_as_it_was(tmp_path, files):
    dataset = read(write(tmp_path / "d", files))
    assert (dataset.groups, dataset.view_dims) == (None, (2, 3))


@pytest.mark.parametrize(
    ("columns", "phrase"),
    [
        ({"patient": CODES, "group": ROWS % 6}, 'group = "patient" or group = "group"'),
        ({"patient": CODES, "family_id": ROWS // 6}, 'group = "patient" or group = "family_id"'),
        ({"group": np.where(Y, "case", "control")}, "too few values to split on (2,"),
        ({"subject": PERSON % 6, "label": PERSON % 6}, "too few values to split on (6,"),
        ({"person": np.maximum(ROWS - 29, 0)}, "one covers 30 of the 36 rows"),
    ],
)
def test_doubt_is_a_question(tmp_path, columns, phrase):
    assert_refused(write(tmp_path / "d", {"d.csv": TABLE.assign(**columns)}), phrase, "group = false")


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"d.csv": TABLE.assign(RID=CODES)}, "RID"),
        ({"d.csv": TABLE.set_axis(PERSON + 100).to_csv()}, "1"),
        (BARE | {"b.csv": B.assign(video=CODES)}, "video"),
        (BARE | {"labels.csv": KEY.assign(tree=CODES)}, "tree"),
        (BARE | {"metadata.csv": pd.DataFrame({"age": 50, "lesion": CODES})}, "lesion"),
        ({"d.npz": ARRAYS | {"who": CODES}}, "who"),
    ],
)
def test_a_column_that_behaves_like_patients_is_a_question_whatever_its_name(tmp_path, files, name):
    path = write(tmp_path / "d", files)
    assert_refused(
        path, "12 values that each belong to one class", f'group = "{name}"', f'ignore = ["{name}"]'
    )
    assert_by_person(read_with(path, f'group = "{name}"'))
    assert read_with(path, f'ignore = ["{name}"]').groups is None


@pytest.mark.parametrize("keys", [{"id": IDS, "patient": CODES}, {"patient_id": IDS}])
def test_a_table_of_patients_is_not_grouped_by_its_last_column(tmp_path, keys):
    dataset = read(write(tmp_path / "d", KEYED | {"patients.csv": pd.DataFrame(keys | {"age": PERSON % 5})}))
    assert dataset.view_dims == (2, 3, 1)
    assert dataset.groups.tolist() == PERSON.tolist() if "patient" in keys else dataset.groups is None


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        (BARE | {"metadata.csv": pd.DataFrame({"patient": CODES[1:]})}, "35 rows but labels.csv has 36"),
        (KEYED | {"metadata.csv": pd.DataFrame({"id": IDS, "patient": CODES})[1:]}, "the group is missing"),
        (BARE | {"metadata.csv": "age,patient\n" + "50,P1\n" * 35 + "5,0,P2"}, "line 37 has 3 cells"),
        ({"d.npz": ARRAYS | {"subject": PERSON[1:]}}, "subject has 35 rows"),
        (
            {
                "d.npz": {f"{n}_{s}": v[s == SIDES] for n, v in ARRAYS.items() for s in set(SIDES)}
                | {"subject": PERSON}
            },
            "subject has no train and test parts",
        ),
    ],
)
def test_groups_that_do_not_fit_the_rows_are_not_passed_over(tmp_path, files, phrase):
    path = write(tmp_path / "d", files)
    assert_refused(path, phrase)
    assert read_with(path, f'ignore = "{"subject" if "d.npz" in files else "metadata"}"').groups is None


def test_counts_named_like_groups_or_ids_can_be_features(tmp_path):
    path = write(tmp_path / "d", BARE | {"b.csv": B.assign(num_users=ROWS % 7, no_of_patients=ROWS % 3)})
    assert (read(path).view_dims, read(path).groups) == ((2, 5), None)
    write(path, {"b.csv": B.assign(cases=ROWS % 7, test=ROWS % 4 // 2)})
    dataset = read_with(path, 'views = [{name = "b", columns = ["b_*", "cases", "test"]}]')
    assert (dataset.view_dims, dataset.groups, dataset.given_test) == ((5,), None, None)


def test_a_patient_an_id_and_a_copy_chain_together(tmp_path):
    columns = TABLE.assign(patient=CODES, id=["r3", *IDS[1:]])
    columns.iloc[6, 1:6] = columns.iloc[5, 1:6]
    dataset = read_with(write(tmp_path / "d", {"d.csv": columns}), 'group = "patient"')
    assert dataset.groups.tolist() == np.maximum(PERSON - 2, 0).tolist()


def test_a_patient_is_kept_when_a_view_lacks_the_sample(tmp_path):
    files = {name: columns.assign(patient=CODES) for name, columns in KEYED.items()}
    assert_by_person(read(write(tmp_path / "d", files | {"a.csv": files["a.csv"][1:]}), impute=True))


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=25))
def test_joined_groups_are_the_connected_components(rows):
    one, other = np.array(rows).T
    count, components = connected_components((one[:, None] == one) | (other[:, None] == other))
    groups = joined(one, other)
    assert groups is None if count == len(rows) else groups.tolist() == components.tolist()


def test_rows_are_identical_whatever_the_bits_of_zero_and_nan():
    views = [np.array([[0.0], [-0.0], [0.0]]), np.array([[np.nan], [-np.nan], [1]])]
    assert identical_rows(views).tolist() == [0, 0, 1]


def test_every_drawn_part_keeps_people_whole(tmp_path):
    dataset = read(write(tmp_path / "d", LAYOUTS["labels file"]))
    drawn = [split(dataset, Protocol("kfold", 3, validation=0.2), 7, fold) for fold in range(3)]
    drawn += [
        split(dataset, Protocol(tuning_fraction=0.2), 7, trial=True),
        unsplit(dataset, 7, calibrate=True),
    ]
    for parts in drawn:
        people = [set(PERSON[rows]) for rows in (parts.train, parts.held_out, parts.test)]
        assert sum(map(bool, people)) > 1 and sum(map(len, people)) == len(set.union(*people))
        own = TrainingRows((PERSON[parts.train, None],), Y[parts.train], 7, groups=parts.groups(parts.train))
        assert not set.intersection(*(set(rows.views[0].flat) for rows in own.hold_out(0.3)))


def test_groups_that_cannot_be_split_say_what_can(tmp_path):
    path = write(tmp_path / "d", {"d.csv": TABLE.assign(site=ROWS % 3)})
    dataset = read_with(path, 'group = "site"')
    with pytest.raises(BenchError, match="--split kfold --folds 3"):
        resolved(dataset, Protocol("auto"))
    assert len(split(dataset, Protocol("kfold", 3), 7).test) == 12
    path = write(tmp_path / "d", {"d.csv": TABLE.assign(patient=CODES, label=np.where(PERSON, Y, 2))})
    with pytest.raises(BenchError, match=r"""class '2' in one group.*keep_labels = \["0", "1"\]"""):
        resolved(read(path), Protocol("auto"))
    assert resolved(read_with(path, 'keep_labels = ["0", "1"]'), Protocol("auto")).split == "random"
