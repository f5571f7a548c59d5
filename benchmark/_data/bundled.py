"""Datasets that come with scikit-learn, cut into views as their cards say."""

import math
from dataclasses import replace

import numpy as np

from benchmark._data.assemble import assemble
from benchmark._data.cards import Card
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._errors import BenchError


def load_bundled(card: Card) -> Dataset:
    import sklearn.datasets

    loader = getattr(sklearn.datasets, f"load_{card.scikit_learn}", None)
    if loader is None:
        raise BenchError(f"{card.name}: sklearn.datasets has no load_{card.scikit_learn}; correct the card")
    bunch = loader()
    place = f"sklearn.datasets.load_{card.scikit_learn}"
    views = []
    for view in card.layout.views:
        values = _image_features(bunch.data, view.transform) if view.transform else bunch.data
        names = None if view.transform else np.array(bunch.feature_names)
        columns = replace(Axis.plain("column", values.shape[1]), names=names)
        views.append(
            Block(view.name, place, values, Axis.plain("row", len(values)), columns, "rows", view.columns)
        )
    part = Part(views=views, labels=Column.plain(place, bunch.target))
    dataset = assemble([part], card.layout, DataOptions(), Account())
    # Classes keep scikit-learn's numbers, because a stratified split depends on their order.
    return replace(dataset, name=card.name, title=card.title, class_names=tuple(map(str, bunch.target_names)))


def _image_features(pixels: np.ndarray, transform: str) -> np.ndarray:
    side = math.isqrt(pixels.shape[1])
    images = pixels.reshape(-1, side, side)
    if transform == "profiles":
        return np.hstack([images.sum(2), images.sum(1)])
    # Rounded, so that the content hash does not depend on the last bits of a platform's FFT.
    return np.abs(np.fft.rfft2(images)).reshape(len(images), -1).round(6)
