"""From what a user types after `--datasets` to datasets."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmark._data import builtin
from benchmark._data.cards import Card, cards, read_card, suites
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.files import read_dataset, read_unlabelled, unzipping
from benchmark._data.infer.labels import positive_class
from benchmark._data.infer.prediction import from_dataset
from benchmark._data.layout import Expected, Layout
from benchmark._data.names import quoted
from benchmark._data.readers import SUFFIXES, stem_of, suffix_of
from benchmark._encode.encoders import Encoder
from benchmark._errors import BenchError, unknown

log = logging.getLogger("benchmark")


def select(
    names: Sequence[str], options: DataOptions, *, skip_missing: bool = False, fetch: bool = True
) -> list[str]:
    """The sources (built-in names and absolute paths) that `load` will find, fetching what is missing.

    A built-in that cannot be had is skipped with a notice under a suite's name or `skip_missing`, and is
    otherwise an error. With `fetch=False`, one that would have to be downloaded is skipped too.
    """
    known = cards()
    required: dict[str, bool] = {}
    for name in names:
        if (suite := name.strip().lower()) in suites():
            for note in _shadowed(suite):
                log.warning(note)
            for member in suites()[suite]:
                required.setdefault(member, False)
        else:
            required[_resolve(name)] = not skip_missing
    _check_names_differ([source for source in required if source not in known])
    sources = []
    for source in required:
        if source in known:
            card = known[source]
            try:
                builtin.check_available(card, options, fetch)
            except BenchError as error:
                deferred = not (fetch or options.offline or builtin.locate(card, options)) and card.downloads
                if required[source] and not deferred:
                    raise
                log.warning("skipping %s: %s", source, str(error).removeprefix(f"{source}: "))
                continue
        sources.append(source)
    return sources


def load(source: str, options: DataOptions) -> Dataset:
    """Read a built-in dataset, or a user's file, folder or card."""
    source = _resolve(source)
    if source in cards():
        dataset = builtin.load_card(cards()[source], options)
        notes = (*_shadowed(source), *dataset.notes)
        return replace(
            _with_positive(dataset, cards()[source]), notes=notes, always_drawn=cards()[source].in_all
        )
    path = Path(source)
    outer = card_at(path)
    name = _own_name(path, outer)

    def read(inner: Path) -> Dataset:
        card = outer if inner == path else _packed_card(inner)
        if card is None:
            return read_dataset(inner, Layout(), options)
        if card.scikit_learn:
            dataset = builtin.load_card(card, options)
        else:
            dataset = builtin.read_as(card, _data_of(card, inner, options), options)
        if idle := [entry for entry in card.layout.ignore if entry not in card.layout.matched]:
            raise BenchError(
                f"{inner}: ignore has {quoted(idle)}, which matches no variable, file, sheet or feature "
                "that is read; correct it, or take it out"
            )
        return _with_positive(dataset, card)

    title = outer.title if outer and not is_taken(outer.title) else name
    return replace(unzipping(path, read), name=name, title=title, location=str(path.resolve()), pinned=False)


def load_for_prediction(
    source: str,
    options: DataOptions,
    *,
    view_dims: Sequence[int],
    view_names: Sequence[str] | None = None,
    feature_names: Sequence[Sequence[str] | None] | None = None,
    encoders: Sequence[Encoder | None] = (),
) -> Unlabelled:
    """Read new samples for a model that was trained on these views. Labels are optional, and ignored."""
    expected = Expected(
        tuple(view_dims),
        tuple(view_names or (f"view{i + 1}" for i in range(len(view_dims)))),
        tuple(tuple(names) if names else None for names in feature_names or [None] * len(view_dims)),
        tuple(encoders or [None] * len(view_dims)),
    )
    source = _resolve(source)
    if source in cards():
        return from_dataset(load(source, options), expected, options)

    def read(inner: Path) -> Unlabelled:
        card = card_at(inner) if inner == Path(source) else _packed_card(inner)
        if card is None:
            return read_unlabelled(inner, Layout(), options, expected)
        if card.scikit_learn:
            return from_dataset(builtin.load_card(card, options), expected, options)
        return read_unlabelled(
            _data_of(card, inner, options), builtin.reading_layout(card), options, expected
        )

    return unzipping(Path(source), read)


def _with_positive(dataset: Dataset, card: Card) -> Dataset:
    return replace(dataset, positive=positive_class(card.layout.positive, dataset.class_names))


def _shadowed(name: str) -> list[str]:
    """A note for a file or folder here that has the built-in's name."""
    here = [path for path in Path().glob("*") if path.name.lower() == name]
    return [
        f"took the built-in {name}, not the {'folder' if path.is_dir() else 'file'} of that name here, "
        f"which is ./{path.name}"
        for path in here
    ]


def _packed_card(inner: Path) -> Card | None:
    card = card_at(inner)
    if card and (
        card.downloads
        or not (card.folder / (card.path or ".")).resolve().is_relative_to(card.folder.resolve())
    ):
        raise BenchError(f"{inner}: its card points to data outside its folder; unpack the archive yourself")
    return card


def _resolve(name: str) -> str:
    """A built-in's name wins over a file of that name, which `./name` reaches."""
    if card := cards().get(name.strip().lower()):
        if card.suite and name != card.name and name in os.listdir():  # noqa: PTH208 (in its exact spelling)
            raise BenchError(
                f"{name} could be the built-in dataset or your own here, and studies of that name differ: "
                f"write {card.name} or ./{name}"
            )
        return card.name
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.exists(path):  # noqa: PTH110 (pathlib raises on a name that is too long)
        return os.path.abspath(path)  # noqa: PTH100 (a link keeps its own name)
    if "/" in name or os.sep in name or suffix_of(Path(name)) in (*SUFFIXES, ".toml"):
        raise BenchError(f"{name}: no such file or folder")
    raise unknown("dataset", name, [*cards(), *suites()])


def card_at(path: Path) -> Card | None:
    """The card that `path` is, or the one inside a folder that describes that folder."""
    if not path.is_dir():
        return read_card(path) if path.suffix.lower() == ".toml" else None
    found = [file for file in sorted(path.glob("[!.]*.toml")) if file.name != "pyproject.toml"]
    if len(found) > 1:
        raise BenchError(
            f"{path} holds several cards ({', '.join(f.name for f in found)}); give the path of one"
        )
    return read_card(found[0], default_name=path.name) if found else None


def _data_of(card: Card, source: Path, options: DataOptions) -> Path:
    path = card.folder / Path(card.path or ".").expanduser()
    if path.exists():
        return path
    if card.downloads:
        return builtin.obtain(replace(card, name=_own_name(source, card)), options)
    raise BenchError(f"{source}: its data, {path}, does not exist; path is relative to the card")


def _own_name(path: Path, card: Card | None) -> str:
    name = card.name if card else path.name if path.is_dir() else stem_of(path)
    if not is_taken(name):
        return name
    return name + path.name.removeprefix(stem_of(path)) if path.is_file() and path.suffix else f"{name} (own)"


def is_taken(name: str) -> bool:
    taken = {*suites(), *cards(), *(card.title.lower() for card in cards().values())}
    return name.strip().lower() in taken


def _check_names_differ(sources: list[str]) -> None:
    seen: dict[str, str] = {}
    for source in sources:
        name = _own_name(Path(source), card_at(Path(source)))
        other = seen.setdefault(name.lower(), source)
        if other != source:
            raise BenchError(
                f"{other} and {source} would both be called {name!r} in the results; rename one of them"
            )
