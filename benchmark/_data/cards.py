"""Dataset cards: the TOML files in `datasets/`, and those that users write in the same format."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from benchmark import _paths
from benchmark._data.layout import Layout, TextFormat, ViewSpec
from benchmark._data.readers.text import decode
from benchmark._errors import BenchError, unknown


@dataclass(frozen=True)
class Release:
    """One exact file, and the mirrors that hold it."""

    urls: tuple[str, ...]
    sha256: str | None = None
    git_blob_sha1: str | None = None
    size: int | None = None


@dataclass(frozen=True)
class Bundle:
    """The file behind one of scikit-learn's loaders, with the names that only the loader's code holds."""

    file: str
    features: tuple[str, ...]
    classes: tuple[str, ...]
    skip_lines: int = 0


@dataclass(frozen=True)
class Citation:
    """What is known of one work to credit. An empty field is not known."""

    key: str  # The same on every card that cites the work.
    authors: tuple[str, ...]  # A last entry of "others" stands for "et al.".
    year: int | None = None
    title: str = ""  # The name of the data, which need not be the title of a paper.
    venue: str = ""
    note: str = ""


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    about: str
    credit: str
    in_all: bool
    order: int | None
    folder: Path  # Where the card is.
    path: str | None  # The data's file or folder.
    scikit_learn: str | None  # The X of `sklearn.datasets.load_X`.
    downloads: tuple[Release, ...]
    manual: tuple[str, ...]  # Pages to download from by hand.
    n_samples: int  # 0 where a card does not say.
    n_classes: int
    class_sizes: tuple[int, ...]
    layout: Layout
    citations: tuple[Citation, ...] = ()
    bundle: Bundle | None = None

    @property
    def view_names(self) -> tuple[str, ...]:
        return tuple(view.name for view in self.layout.views)

    @property
    def view_dims(self) -> tuple[int, ...]:
        return tuple(view.dim for view in self.layout.views if view.dim)

    def how_to_get(self) -> str:
        if self.scikit_learn:
            return "it comes with scikit-learn"
        by_hand = f"`bench datasets import {self.name} FILE`"
        if self.downloads:
            return (
                f"run `bench datasets fetch {self.name}` with a network, "
                f"or download {self.downloads[0].urls[0]} and run {by_hand}"
            )
        where = f" (try {' or '.join(self.manual)})" if self.manual else ""
        return f"download {self.path} by hand{where} and run {by_hand}"


def cards() -> dict[str, Card]:
    """The built-in datasets by name: those with an `order` first, then the rest alphabetically."""
    return dict(_cards_in(_paths.shipped("datasets")))


@cache
def _cards_in(folder: Path) -> dict[str, Card]:
    found = [read_card(path) for path in sorted(folder.glob("[!.]*.toml"))]
    found.sort(key=lambda card: (card.order is None, card.order or 0))
    return {card.name.lower(): card for card in found}


# A key's kind is a type, a tuple of types, a list of one kind, or a set of the allowed values.
_SAMPLES_IN = {"rows", "columns"}
_TEXT_KEYS: dict[str, Any] = {
    "delimiter": str,
    "decimal": {".", ","},
    "encoding": str,
    "header": bool,
    "skip_lines": int,
}
_VIEW_KEYS: dict[str, Any] = {
    **dict.fromkeys(["name", "from", "about"], str),
    "columns": [(str, int)],
    "samples_in": _SAMPLES_IN,
    "dim": int,
    "transform": {"profiles", "fourier"},
}
_RELEASE_KEYS: dict[str, Any] = {"urls": [str], "sha256": str, "git_blob_sha1": str, "size": int}
_CITATION_KEYS: dict[str, Any] = {
    **dict.fromkeys(["key", "title", "venue", "note"], str),
    "authors": [str],
    "year": int,
}
_LAYOUT_NAMES = ("labels", "label_column", "group", "split")
_LAYOUT_LISTS = ("test_values", "ignore", "keep_labels")
_CARD_KEYS: dict[str, Any] = {
    **dict.fromkeys(["name", "title", "about", "credit", "path", "scikit_learn", *_LAYOUT_NAMES], str),
    **dict.fromkeys(["order", "n_samples", "n_classes"], int),
    **{name: [(str, int)] for name in _LAYOUT_LISTS},
    **_TEXT_KEYS,
    "in_all": bool,
    "id": (str, bool),
    "samples_in": _SAMPLES_IN,
    "views": [(str, dict)],
    "downloads": [dict],
    "citations": [dict],
    "bundle": dict,
    "manual": [str],
    "class_sizes": [int],
    "rename_labels": dict,
    "files": dict,
}
_KINDS = {str: "text in quotes", int: "a whole number, 0 or more", bool: "true or false", dict: "a table"}


def read_card(path: Path, default_name: str | None = None) -> Card:
    try:
        if path.stat().st_size > 10_000_000:
            raise BenchError("too large to be a card")
        return _card(
            _checked(tomllib.loads(decode(path.read_bytes())), _CARD_KEYS), path, default_name or path.stem
        )
    except tomllib.TOMLDecodeError as error:
        raise BenchError(f"{path}: not valid TOML: {error}") from None
    except (BenchError, OSError) as error:
        raise BenchError(f"{path}: {error}") from None


def _card(entries: dict[str, Any], path: Path, default_name: str) -> Card:
    name = entries.get("name", "").strip() or default_name
    if path.parent == _paths.shipped("datasets"):
        name = name.lower()
    views = tuple(_view(entry) for entry in entries.get("views", ()))
    if len({view.name for view in views}) < len(views):
        raise BenchError("two views have the same name; give each its own")
    plain: dict[str, Any] = {key: entries.get(key) for key in _LAYOUT_NAMES}
    plain |= {key: tuple(map(str, entries.get(key, ()))) for key in _LAYOUT_LISTS}
    layout = Layout(
        views=views,
        id=None if entries.get("id") is True else entries.get("id"),
        samples_in=entries.get("samples_in"),
        rename_labels={old: str(new) for old, new in entries.get("rename_labels", {}).items()},
        text=_text_format({key: value for key, value in entries.items() if key in _TEXT_KEYS}),
        files={file: _text_format(text) for file, text in entries.get("files", {}).items()},
        **plain,
    )
    if "downloads" in entries and "path" not in entries:
        raise BenchError('downloads need a file name; add path = "NAME.mat"')
    return Card(
        name=name,
        title=entries.get("title", name),
        about=entries.get("about", ""),
        credit=entries.get("credit", ""),
        in_all=entries.get("in_all", True),
        order=entries.get("order"),
        folder=path.parent,
        path=entries.get("path"),
        scikit_learn=entries.get("scikit_learn"),
        downloads=tuple(_release(entry) for entry in entries.get("downloads", ())),
        manual=entries.get("manual", ()),
        n_samples=entries.get("n_samples", 0),
        n_classes=entries.get("n_classes", 0),
        class_sizes=entries.get("class_sizes", ()),
        layout=layout,
        citations=tuple(
            Citation(**_checked(entry, _CITATION_KEYS)) for entry in entries.get("citations", ())
        ),
        bundle=Bundle(**entries["bundle"]) if "bundle" in entries else None,
    )


def _view(entry: str | dict[str, Any]) -> ViewSpec:
    if isinstance(entry, str):
        return ViewSpec(name=entry, source=entry)
    entries = _checked(entry, _VIEW_KEYS)
    source = entries.pop("from", None)
    name = entries.pop("name", source)
    if not name:
        raise BenchError('a view has no name; add name = "..." under its [[views]]')
    return ViewSpec(name, source, tuple(map(str, entries.pop("columns", ()))), **entries)


def _release(entry: dict[str, Any]) -> Release:
    entries = _checked(entry, _RELEASE_KEYS)
    if not entries.get("urls") or not (entries.get("sha256") or entries.get("git_blob_sha1")):
        raise BenchError("each [[downloads]] needs urls, and a sha256 or a git_blob_sha1")
    return Release(**entries)


def _text_format(entry: Any) -> TextFormat:
    if not isinstance(entry, dict):
        raise BenchError('settings for one file go under a heading such as [files."audio.csv"]')
    text = TextFormat(**_checked(entry, _TEXT_KEYS))
    if text.delimiter is not None and (len(text.delimiter) != 1 or text.delimiter in '"\r\n'):
        raise BenchError(f'delimiter must be one character, such as ";" or "\\t", not {text.delimiter!r}')
    return text


def _checked(table: dict[str, Any], kinds: dict[str, Any]) -> dict[str, Any]:
    entries = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in kinds:
            if key in _CARD_KEYS:
                raise BenchError(
                    f"{written} is under a [heading] where it has no meaning; move it to the top"
                )
            raise unknown("key", written, kinds)
        entries[key] = _of_kind(key, value, kinds[key])
    return entries


def _of_kind(key: str, value: Any, kind: Any) -> Any:
    if isinstance(kind, list):
        return tuple(_of_kind(key, item, kind[0]) for item in (value if isinstance(value, list) else [value]))
    if isinstance(kind, set):
        if isinstance(value, str) and value.lower() in kind:
            return value.lower()
        raise BenchError(f"{key} must be {' or '.join(map(repr, sorted(kind)))}, not {value!r}")
    types = kind if isinstance(kind, tuple) else (kind,)
    if type(value) not in types or (type(value) is int and value < 0 and kind is int):
        raise BenchError(f"{key} must be {' or '.join(_KINDS[t] for t in types)}, not {value!r}")
    return value
