"""Finding, fetching, importing and loading the dataset that a card describes."""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import replace
from glob import escape
from pathlib import Path

import numpy as np

from benchmark import _paths
from benchmark._data import bundled, download, paired_digits
from benchmark._data.cards import Card, Release
from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.files import read_dataset
from benchmark._data.layout import Layout
from benchmark._data.names import listing
from benchmark._errors import BenchError
from benchmark._files import atomic, safe_name


def cached_path(card: Card) -> Path:
    # A folder each, because two datasets' files may differ only in letter case.
    return _paths.cache_dir() / "datasets" / safe_name(card.name) / Path(card.path or card.name).name


def locate(card: Card, options: DataOptions) -> Path | None:
    """The card's data in the data folder, beside the card or in the cache. A verified copy wins."""
    folders = [folder for folder in (options.data_dir, card.folder) if folder and card.path]
    places = [folder / Path(card.path or "").expanduser() for folder in folders]
    if card.files and options.data_dir:  # Such a folder often comes inside its repository's.
        places += sorted(options.data_dir.glob(f"*/{escape(cached_path(card).name)}"))
    present = [path for path in (*places, cached_path(card)) if path.exists() and not _lacking(card, path)]
    if len(present) > 1:
        present.sort(key=lambda path: not is_verified(card, path))
    return present[0] if present else None


def _lacking(card: Card, folder: Path) -> list[str]:
    return [name for name in card.files if not (folder / name).is_file()]


def _parts(card: Card, path: Path) -> dict[Path, Sequence[Release]]:
    """Each file of the dataset at `path`, with its releases."""
    return {path / name: releases for name, releases in card.files.items()} or {path: card.downloads}


def is_verified(card: Card, path: Path) -> bool:
    """Whether it has a pinned checksum. That of a candidate does not show it to be the dataset."""
    return all(_is_pinned(file, releases) for file, releases in _parts(card, path).items())


def _is_pinned(file: Path, releases: Sequence[Release]) -> bool:
    return file.is_file() and any(download.matches(file, each) for each in releases if not each.candidate)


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
            for target, releases in _parts(card, cached_path(card)).items():
                download.download(releases, target, lambda file: _shaped(card, file, options))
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
        view.dim and not (view.source or view.columns or view.samples_in or view.kind)
        for view in layout.views
    )


class _OtherShape(BenchError):
    """The file holds another dataset."""


def _shaped(card: Card, path: Path, options: DataOptions) -> Dataset:
    layout = reading_layout(card)
    if card.build:
        _check_sources(card, path)
        path = paired_digits.table(card, path, cached_path(card).parent)
    elif card.files:  # Whatever else the folder holds must not become a group, a split or a view.
        others = [escape(file.name) for file in sorted(path.iterdir()) if file.name not in card.files]
        layout = replace(layout, ignore=(*layout.ignore, *others))
    dataset = read_dataset(path, layout, options)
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


def _check_sources(card: Card, folder: Path) -> None:
    if other := [
        file.name for file, releases in _parts(card, folder).items() if not _is_pinned(file, releases)
    ]:
        raise BenchError(
            f"{card.name} is built only from files with the checksums on its card, unlike {listing(other)} "
            f"in {folder}; move that away, and {card.how_to_get()}"
        )


def import_file(card: Card, path: Path) -> Path:
    """Check a file or folder that was downloaded by hand, and copy it to the cache."""
    if card.scikit_learn:
        raise BenchError(f"{card.name} needs no import: {card.how_to_get()}")
    if lacking := _lacking(card, path):
        raise BenchError(f"{card.name} needs a folder that holds {listing(lacking)}, and {path} is not one")
    if path.is_dir() and not card.files:
        raise BenchError(f"{path} is a folder; give the file itself, which is usually called {card.path}")
    if card.build:  # Reading it would run its encoders.
        _check_sources(card, path)
    else:
        read_as(card, path, DataOptions())
    for file, target in zip(_parts(card, path), _parts(card, cached_path(card)), strict=True):
        _copy(file, target)
    return cached_path(card)


def _copy(path: Path, target: Path) -> None:
    with download.lock(target):
        if not target.exists():
            with atomic(target) as scratch:
                shutil.copyfile(path, scratch)
        elif not filecmp.cmp(path, target, shallow=False):
            raise BenchError(f"{target} exists and differs from {path}; delete it first to replace it")
