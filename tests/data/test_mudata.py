"""MuData files."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from data.builders import AUDIO, IDS, IMAGE, WORDS, N, assert_is_sample, assert_refused, read, write_card
from mudata import MuData
from scipy.sparse import csr_matrix

from benchmark._data import DataOptions, load_for_prediction

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
EVERY = np.arange(N)


def modality(values, prefix, rows=EVERY, **obs):
    features = pd.DataFrame(index=[f"{prefix}{j}" for j in range(values.shape[1])])
    return AnnData(values[rows], pd.DataFrame(obs, IDS).iloc[rows], features)


def save(path, rna=None, prot=None, **obs):
    cells = MuData(
        {
            "rna": modality(AUDIO, "gene") if rna is None else rna,
            "prot": modality(IMAGE, "cd") if prot is None else prot,
        }
    )
    for heading, values in obs.items():
        cells.obs[heading] = pd.Series(values, IDS)
    cells.write(path)
    return path


@pytest.mark.oldest
def test_modalities_are_views_whose_samples_are_matched_by_name(tmp_path):
    prot = modality(csr_matrix(IMAGE), "cd", EVERY[::-1])
    dataset = read(save(tmp_path / "cells.h5mu", prot=prot, label=WORDS, depth=AUDIO[:, 0]))
    assert_is_sample(dataset)
    assert (dataset.name, dataset.view_names, dataset.notes) == ("cells", ("rna", "prot"), ())
    assert (dataset.ids.tolist(), dataset.feature_names[0]) == (IDS, ("gene0", "gene1", "gene2"))
    assert_is_sample(read(tmp_path))


def test_a_sample_that_a_modality_lacks_has_an_absent_view(tmp_path):
    path = save(tmp_path / "d.h5mu", prot=modality(IMAGE, "cd", EVERY[1:]), label=WORDS)
    assert_refused(path, "prot lacks 1 of the samples", "--impute")
    assert_is_sample(read(path, drop_incomplete=True), EVERY[1:])
    assert np.isnan(read(path, impute=True).views[1]).all(1).tolist() == [True] + [False] * (N - 1)


@pytest.mark.parametrize("name", ["species", "rna:species"])
def test_a_card_names_columns_of_any_obs(tmp_path, name):
    rna = modality(AUDIO, "gene", species=WORDS, nest=EVERY // 2)
    path = save(tmp_path / "d.h5mu", rna, split=["train"] * 8 + ["test"] * 4)
    assert_refused(path, "species", 'labels = "..."')
    dataset = read(write_card(tmp_path, f'path = "d.h5mu"\nlabels = "{name}"\ngroup = "nest"'))
    assert_is_sample(dataset)
    assert dataset.groups.tolist() == (EVERY // 2).tolist()
    assert dataset.given_test.tolist() == [False] * 8 + [True] * 4


def test_modalities_that_disagree_on_the_labels_are_refused(tmp_path):
    rna, prot = modality(AUDIO, "gene", label=WORDS), modality(IMAGE, "cd", label=WORDS[::-1])
    assert_refused(save(tmp_path / "d.h5mu", rna, prot), "rna:label, prot:label")


def test_a_file_for_each_part_is_a_stored_split(tmp_path):
    for part, rows in (("train", EVERY[:8]), ("test", EVERY[8:])):
        save(
            tmp_path / f"{part}.h5mu", modality(AUDIO, "gene", rows), modality(IMAGE, "cd", rows), label=WORDS
        )
    dataset = read(tmp_path)
    assert_is_sample(dataset)
    assert dataset.given_test.sum() == 4


def test_in_a_folder_beside_tables(tmp_path):
    save(tmp_path / "cells.h5mu", batch=EVERY % 2)
    assert_refused(tmp_path, "obs has no column called label (its columns are batch)")
    pd.DataFrame({"id": IDS, "label": WORDS}).to_csv(tmp_path / "labels.csv", index=False)
    assert_is_sample(read(tmp_path))
    (tmp_path / "labels.csv").unlink()
    save(tmp_path / "cells.h5mu", label=WORDS)
    pd.DataFrame(-AUDIO, IDS).add_prefix("lab_")[::-1].to_csv(tmp_path / "clinical.csv")
    dataset = read(tmp_path)
    assert dataset.view_names == ("clinical", "rna", "prot")
    np.testing.assert_array_equal(dataset.views[0], -dataset.views[1])


@pytest.mark.parametrize("labels_in_obs", [True, False])
def test_patients_and_a_split_in_obs_are_used(tmp_path, labels_in_obs):
    obs = {"patient": [f"p{i // 2}" for i in EVERY], "split": ["train"] * 8 + ["test"] * 4}
    if labels_in_obs:
        obs["label"] = WORDS
    else:
        pd.DataFrame({"id": IDS, "label": WORDS}).to_csv(tmp_path / "labels.csv", index=False)
    save(tmp_path / "cells.h5mu", modality(AUDIO, "gene", EVERY[::-1], **obs))
    dataset = read(tmp_path)
    rows = np.array([IDS.index(name) for name in dataset.ids])
    assert_is_sample(dataset, rows)
    assert len(set(zip(dataset.groups, rows // 2, strict=True))) == len(set(dataset.groups)) == 6
    assert dataset.given_test.tolist() == (rows >= 8).tolist()


def test_new_samples_are_matched_to_the_model_by_name(tmp_path):
    path = save(
        tmp_path / "d.h5mu", modality(AUDIO, "gene")[:, ::-1].copy(), modality(IMAGE, "cd", EVERY[::-1])
    )
    model = {"view_names": ("prot", "rna"), "feature_names": (None, ("gene0", "gene1", "gene2"))}
    new = load_for_prediction(str(path), DataOptions(), view_dims=(5, 3), **model)
    rows = [IDS.index(name) for name in new.ids]
    np.testing.assert_array_equal(np.hstack(new.views), np.hstack([IMAGE, AUDIO])[rows])


def test_advice_is_followed(tmp_path):
    twice = modality(AUDIO, "gene")
    twice.obs_names = [IDS[0], *IDS[:-1]]
    assert_refused(save(tmp_path / "a.h5mu", twice), "give each sample its own name")
    for name in ("a", "b"):
        save(tmp_path / f"{name}.h5mu", label=WORDS)
    assert_refused(tmp_path, "give the path of one", 'ignore = ["b.h5mu"]')
    assert_is_sample(read(tmp_path / "a.h5mu"))
    assert_is_sample(read(write_card(tmp_path, 'ignore = ["b.h5mu"]')))


def test_faults_are_named(tmp_path, monkeypatch):
    path = save(tmp_path / "d.h5mu", label=WORDS)
    with h5py.File(path, "a") as file:
        file["mod/rna/layers"].create_dataset("counts", (10**6, 10**6), "f8", chunks=(100, 100))
    assert_refused(path, "counts", "size limit")
    with h5py.File(path, "a") as file:
        file["mod/rna/layers"].clear()
        file["mod/rna/layers/counts"] = h5py.ExternalLink("other.h5", "x")
    assert_refused(path, "refers to another file")
    monkeypatch.setitem(sys.modules, "mudata", None)
    assert_refused(path, "`pip install mudata`", "[mudata]")
