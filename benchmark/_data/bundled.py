"""Datasets that come with scikit-learn, cut into views as their cards say."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark._data.cards import Bundle, Card
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer.assemble import assemble
from benchmark._errors import BenchError


def load_bundled(card: Card) -> Dataset:
    data, target, features, classes = _from_file(card.bundle) if card.bundle else _from_loader(card)
    place = f"sklearn.datasets.load_{card.scikit_learn}"
    views = []
    for view in card.layout.views:
        values = _image_features(data, view.transform) if view.transform else data
        names = None if view.transform else np.array(features)
        columns = replace(Axis.plain("column", values.shape[1]), names=names)
        views.append(
            Block(view.name, place, values, Axis.plain("row", len(values)), columns, "rows", view.columns)
        )
    part = Part(views=views, labels=Column.plain(place, target))
    dataset = assemble([part], card.layout, DataOptions(), Account())
    # Classes keep scikit-learn's numbers, because a stratified split depends on their order.
    class_names = tuple(str(classes[int(number)]) for number in dataset.class_names)
    return replace(dataset, name=card.name, title=card.title, class_names=class_names, pinned=True)


def _from_file(bundle: Bundle) -> tuple[np.ndarray, np.ndarray, Sequence[str], Sequence[str]]:
    """The loader's own file. Importing scikit-learn takes longer than a short training."""
    package = importlib.util.find_spec("sklearn")
    assert package and package.origin
    path = Path(package.origin).parent / "datasets" / "data" / bundle.file
    table = np.loadtxt(path, delimiter=",", skiprows=bundle.skip_lines)
    return table[:, :-1], table[:, -1], bundle.features, bundle.classes


def _from_loader(card: Card) -> tuple[np.ndarray, np.ndarray, Sequence[str], Sequence[str]]:
    import sklearn.datasets

    loader = getattr(sklearn.datasets, f"load_{card.scikit_learn}", None)
    if loader is None:
        raise BenchError(f"{card.name}: sklearn.datasets has no load_{card.scikit_learn}; correct the card")
    bunch = loader()
    return bunch.data, bunch.target, bunch.feature_names, bunch.target_names


def _image_features(pixels: np.ndarray, transform: str) -> np.ndarray:
    side = math.isqrt(pixels.shape[1])
    images = pixels.reshape(-1, side, side)
    if transform == "profiles":
        return np.hstack([images.sum(2), images.sum(1)])
    # Rounded, so that the content hash does not depend on the last bits of a platform's FFT.
    return np.abs(np.fft.rfft2(images)).reshape(len(images), -1).round(6)
