"""Finding, fetching, importing and loading the dataset that a card describes."""

import filecmp
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark import _paths
from benchmark._data import bundled, download
from benchmark._data.cards import Card
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.files import read_dataset
from benchmark._data.layout import Layout
from benchmark._errors import BenchError
from benchmark._files import atomic, safe_name


def cached_path(card: Card) -> Path:
    # A folder each, because two datasets' files may differ only in letter case.
    return _paths.cache_dir() / "datasets" / safe_name(card.name) / Path(card.path or card.name).name


def locate(card: Card, options: DataOptions) -> Path | None:
    """The card's data in the data folder, beside the card or in the cache. A verified copy wins."""
    folders = [folder for folder in (options.data_dir, card.folder) if folder and card.path]
    places = [*(folder / Path(card.path or "").expanduser() for folder in folders), cached_path(card)]
    present = [path for path in places if path.exists()]
    if len(present) > 1:
        present.sort(key=lambda path: not is_verified(card, path))
    return present[0] if present else None


def is_verified(card: Card, path: Path) -> bool:
    """Whether it has a pinned checksum. That of a candidate does not show it to be the dataset."""
    pinned = [release for release in card.downloads if not release.candidate]
    return path.is_file() and any(download.matches(path, release) for release in pinned)


def status(card: Card, options: DataOptions) -> str:
    if card.scikit_learn:
        return "comes with scikit-learn"
    path = locate(card, options)
    if path is None:
        return "to download" if card.downloads else "to import by hand"
    if all(release.candidate for release in card.downloads):
        return "present"
    return "present, verified" if is_verified(card, path) else "present, other checksum"


def obtain(card: Card, options: DataOptions, fetch: bool = True) -> Path:
    """The card's data, downloaded if it is missing and that is allowed."""
    if path := locate(card, options):
        return path
    problem = f"{card.path} is not in {f'{options.data_dir} or ' if options.data_dir else ''}the cache"
    if card.downloads and options.offline:
        problem += ", and downloads are off (--offline, BENCH_OFFLINE)"
    elif card.downloads and not fetch:
        problem += " and would have to be downloaded"
    elif card.downloads:
        try:
            download.download(card.downloads, cached_path(card), lambda file: _shaped(card, file, options))
            return cached_path(card)
        except (BenchError, OSError) as error:
            problem = str(error)
    raise BenchError(f"{card.name}: {problem}; {card.how_to_get()}")


def check_available(card: Card, options: DataOptions, fetch: bool) -> None:
    """Raise unless `load_card` will find the right dataset."""
    if not card.scikit_learn:
        path = obtain(card, options, fetch)
        if not is_verified(card, path):
            read_as(card, path, options)


def load_card(card: Card, options: DataOptions) -> Dataset:
    if card.scikit_learn:
        return bundled.load_bundled(card)
    return read_as(card, obtain(card, options), options)


def read_as(card: Card, path: Path, options: DataOptions) -> Dataset:
    """Read `path`, and refuse it unless it has the shape on the card."""
    try:
        dataset = _shaped(card, path, options)
    except _OtherShape as error:
        raise BenchError(
            f"{error}; put the right file in its place, or give this one's path to use it as your own data"
        ) from None
    notes, pinned = dataset.notes, is_verified(card, path)
    if card.downloads and not pinned:
        notes += (
            f"{path.name} has the right shape but not the pinned checksum of a known copy; its values "
            "or row order, and so its results, may differ from other people's",
        )
    names = card.view_names if _only_describes(card.layout) else dataset.view_names
    return replace(dataset, name=card.name, title=card.title, view_names=names, notes=notes, pinned=pinned)


def reading_layout(card: Card) -> Layout:
    """Views that are only named and measured are found as usual, so any release of a dataset can be read."""
    return replace(card.layout, views=()) if _only_describes(card.layout) else card.layout


def _only_describes(layout: Layout) -> bool:
    return bool(layout.views) and all(
        view.dim and not (view.source or view.columns or view.samples_in) for view in layout.views
    )


class _OtherShape(BenchError):
    """The file holds another dataset."""


def _shaped(card: Card, path: Path, options: DataOptions) -> Dataset:
    dataset = read_dataset(path, reading_layout(card), options)
    found = (len(dataset.labels), len(dataset.class_names), dataset.view_dims)
    dims = found[2]
    if _only_describes(card.layout) or len(card.layout.views) == len(dims):
        dims = tuple(view.dim or found[2][i] for i, view in enumerate(card.layout.views))
    wanted = (card.n_samples or found[0], card.n_classes or found[1], dims)
    sizes = tuple(np.bincount(dataset.labels).tolist())
    if found != wanted:
        holds, should = (f"{n} samples, {k} classes and views {list(d)}" for n, k, d in (found, wanted))
    elif card.class_sizes and sizes != card.class_sizes:
        holds, should = (f"class sizes {list(counts)}" for counts in (sizes, card.class_sizes))
    else:
        return dataset
    raise _OtherShape(f"{path} is not {card.title}: it has {holds}, but {card.title} has {should}")


def import_file(card: Card, path: Path) -> Path:
    """Check a file that was downloaded by hand, and copy it to the cache."""
    if card.scikit_learn:
        raise BenchError(f"{card.name} needs no import: {card.how_to_get()}")
    read_as(card, path, DataOptions())
    target = cached_path(card)
    with download.lock(target):
        if not target.exists():
            with atomic(target) as scratch:
                shutil.copyfile(path, scratch)
        elif not filecmp.cmp(path, target, shallow=False):
            raise BenchError(f"{target} exists and differs from {path}; delete it first to replace it")
    return target
