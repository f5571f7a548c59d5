"""Dataset cards: the TOML files in `datasets/`, and those that users write in the same format."""

import os
import tomllib
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, get_origin

from benchmark import _paths
from benchmark._data.layout import Layout, TextFormat, ViewSpec
from benchmark._data.readers.text import decode
from benchmark._encode.items import NOUNS
from benchmark._errors import BenchError, unknown

T = TypeVar("T")


@dataclass(frozen=True)
class Release:
    """One exact file, and the mirrors that hold it."""

    urls: tuple[str, ...]
    sha256: str | None = None
    git_blob_sha1: str | None = None
    size: int | None = None
    candidate: bool = False  # Nobody has seen that this file is the dataset.
    file: str = ""  # Its name, where the dataset is a folder of several files.
    members: str = ""  # In a ZIP archive whose own bytes may change: the files that `sha256` covers.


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
    __pydantic_config__ = {"strict": True, "revalidate_instances": "always"}

    name: str
    title: str
    folder: Path  # Where the card is.
    about: str = ""
    credit: str = ""
    licence: str = ""
    citations: tuple[Citation, ...] = ()
    in_all: bool = True
    suite: str = ""  # The name that stands for it and its fellows after `--datasets`.
    order: int | None = None
    same_samples_as: str = ""  # Another dataset, from which this one is therefore not independent.
    path: str | None = None  # The data's file or folder.
    scikit_learn: str | None = None  # The X of `sklearn.datasets.load_X`.
    bundle: Bundle | None = None
    downloads: tuple[Release, ...] = ()
    build: Literal["paired-digits"] | None = None  # How the dataset is made from the downloaded files.
    manual: tuple[str, ...] = ()  # Pages to download from by hand.
    n_samples: int = 0  # 0 where a card does not say.
    n_classes: int = 0
    class_sizes: tuple[int, ...] = ()
    layout: Layout = field(default_factory=Layout)

    @property
    def view_names(self) -> tuple[str, ...]:
        return tuple(view.name for view in self.layout.views)

    @property
    def view_dims(self) -> tuple[int, ...]:
        return tuple(view.dim for view in self.layout.views if view.dim)

    @property
    def files(self) -> dict[str, list[Release]]:
        """Where the dataset is a folder: the files that it must hold, and the releases of each."""
        names = dict.fromkeys(release.file for release in self.downloads if release.file)
        return {name: [release for release in self.downloads if release.file == name] for name in names}

    def how_to_get(self) -> str:
        if self.scikit_learn:
            return "it comes with scikit-learn"
        if self.files:
            return (
                f"run `bench datasets fetch {self.name}` with a network, or download the files that "
                f"{self.folder / self.name}.toml lists and run `bench datasets import {self.name} FOLDER`"
            )
        by_hand = f"`bench datasets import {self.name} FILE`"
        where = f" (try {' or '.join(self.manual)})" if self.manual else ""
        source = f"{self.path} by hand{where}"
        if not self.downloads:
            return f"download {source} and run {by_hand}"
        source = source if self.downloads[0].candidate else self.downloads[0].urls[0]
        return (
            f"run `bench datasets fetch {self.name}` with a network, or download {source} and run {by_hand}"
        )


def cards() -> dict[str, Card]:
    """The built-in datasets by name: those with an `order` first, then the rest alphabetically."""
    return dict(_cards_in(_paths.shipped("datasets")))


def suites() -> dict[str, list[str]]:
    """The names that stand for several built-in datasets. `all` is the paper's."""
    found = {"all": [card.name for card in cards().values() if card.in_all]}
    for card in cards().values():
        if card.suite:
            found.setdefault(card.suite, []).append(card.name)
    return found


@cache
def _cards_in(folder: Path) -> dict[str, Card]:
    found = [read_card(path, path.stem, shipped=True) for path in sorted(folder.glob("[!.]*.toml"))]
    found.sort(key=lambda card: (card.order is None, card.order or 0))
    # Published results split by single rows, unless a card names a group, and use every feature.
    layouts = [replace(card.layout, group=card.layout.group or False, allow=("*",)) for card in found]
    return {card.name: replace(card, layout=layout) for card, layout in zip(found, layouts, strict=True)}


def read_card(path: Path, default_name: str | None = None, *, shipped: bool = False) -> Card:
    """Every command reads the `shipped` cards, so the tests validate those and no library is loaded."""
    try:
        if path.stat().st_size > 10_000_000:
            raise BenchError("too large to be a card")
        text = path.read_text("utf-8-sig") if shipped else decode(path.read_bytes())[0]
        entries = _table("card", tomllib.loads(text))
        name = str(entries.pop("name", "")).strip() or default_name or path.stem
        card = _card(entries, name.lower() if shipped else name, path.parent)
        return card if shipped else _validated(card)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BenchError(f"{path}: not valid TOML: {error}") from None
    except (ValueError, OSError) as error:
        raise BenchError(f"{path}: {error}") from None


def _validated(card: Card) -> Card:
    from pydantic import TypeAdapter, ValidationError

    try:
        TypeAdapter(Card).validate_python(card)
    except ValidationError as error:
        first = error.errors()[0]
        key = next(
            part for part in reversed(first["loc"]) if part not in ("str", "bool") and type(part) is str
        )
        wanted = first["msg"].removeprefix("Input should be ").replace("a valid string", "text in quotes")
        raise BenchError(f"{key} must be {wanted}, not {first['input']!r}") from None
    if len(set(card.view_names)) < len(card.view_names):
        raise BenchError("two views have the same name; give each its own")
    if card.downloads and not card.path:
        raise BenchError('downloads need a file name; add path = "NAME.mat"')
    if not all(release.urls and (release.sha256 or release.git_blob_sha1) for release in card.downloads):
        raise BenchError("each [[downloads]] needs urls, and a sha256 or a git_blob_sha1")
    if card.files and not all(each.file and Path(each.file).name == each.file for each in card.downloads):
        raise BenchError('where one [[downloads]] names a file, each needs a plain one, as in file = "a.csv"')
    if card.build and not (len(card.files) == 3 and card.downloads[0].members):
        raise BenchError("build needs three [[downloads]]: an archive's members, pictures and labels")
    for text in (card.layout.text, *card.layout.files.values()):
        if text.delimiter is not None and (len(text.delimiter) != 1 or text.delimiter in '"\r\n'):
            raise BenchError(f'delimiter must be one character, such as ";" or "\\t", not {text.delimiter!r}')
        if (text.skip_lines or 0) < 0:
            raise BenchError(f"skip_lines must be 0 or more, not {text.skip_lines}")
    return card


def _card(entries: dict[str, Any], name: str, folder: Path) -> Card:
    """Sort the keys, which stand side by side, into the card, its layout and its text format."""
    for key in entries.keys() - _top_keys():
        raise unknown("key", key, _top_keys())
    text, layout = (
        {key: entries.pop(key) for key in _keys(kind) & entries.keys()} for kind in (TextFormat, Layout)
    )
    layout["text"] = TextFormat(**text)
    layout["views"] = [_view(view, folder) for view in _list(layout.get("views", []))]
    layout["files"] = {
        f: _made(TextFormat, "files", t) for f, t in _table("files", layout.get("files", {}), False).items()
    }
    renaming = _table("rename_labels", layout.get("rename_labels", {}), False)
    layout["rename_labels"] = {old: str(new) for old, new in renaming.items()}
    for key in ("id", "group"):
        if layout.get(key) is True:
            del layout[key]
    for key, kind in (("downloads", Release), ("citations", Citation)):
        entries[key] = [_made(kind, key, table) for table in _list(entries.get(key, []))]
    if "bundle" in entries:
        entries["bundle"] = _made(Bundle, "bundle", entries["bundle"])
    known = {"name": name, "title": name, "folder": folder, "layout": _made(Layout, "card", layout)}
    return _made(Card, "card", known | entries)


def _view(entry: Any, folder: Path) -> ViewSpec:
    entries = {"from": entry} if isinstance(entry, str) else _table("views", entry)
    kinds = [kind for kind in NOUNS if kind in entries]
    if kinds and (kinds[1:] or "columns" in entries):
        raise BenchError("a view has just one of image, audio, text and columns; give each its own [[views]]")
    if not kinds and entries.keys() & {"encoder", "layer"}:
        raise BenchError('a view with an encoder or a layer needs its column: image, audio or text = "..."')
    for kind in kinds:
        column = str(entries[kind]) if type(entries[kind]) is int else entries[kind]
        entries = {"name": column, **entries, kind: column}
    if isinstance(name := entries.get("encoder"), str):
        path = os.path.abspath(folder / os.path.expanduser(name))  # noqa: PTH100, PTH111 (pathlib may raise)
        if os.path.isdir(path) or name.startswith((".", "~")):  # noqa: PTH112
            entries["encoder"] = path
    if "from" in entries:
        entries = {"name": entries["from"], "source": entries.pop("from"), **entries}
    return _made(ViewSpec, "views", entries)


def _made(kind: type[T], heading: str, table: Any) -> T:
    """A list may be written as its one item, and a name that is a number without its quotes."""
    entries = _table(heading, table)
    for key in entries.keys() - _keys(kind):
        if key in _top_keys():
            raise BenchError(f"{key} is under a [heading] where it has no meaning; move it to the top")
        raise unknown("key", key, _keys(kind))
    for spec in fields(kind):  # type: ignore[arg-type]
        if spec.name not in entries:
            if spec.default is spec.default_factory is MISSING:
                raise BenchError(f"an entry of {heading} lacks {spec.name}; add it")
        elif get_origin(spec.type) is tuple:
            items = _list(entries[spec.name])
            as_text = spec.type == tuple[str, ...]
            entries[spec.name] = tuple(str(x) if as_text and type(x) is int else x for x in items)
        elif spec.name in ("samples_in", "transform"):
            entries[spec.name] = str(entries[spec.name]).lower()
    return kind(**entries)


def _table(heading: str, table: Any, has_keys: bool = True) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise BenchError(f"{heading} must hold a table of key = value, not {table!r}")
    return {key.lower().replace("-", "_") if has_keys else key: value for key, value in table.items()}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _keys(kind: Any) -> set[str]:
    return {spec.name for spec in fields(kind) if spec.compare}


def _top_keys() -> set[str]:
    return (_keys(Card) | _keys(Layout) | _keys(TextFormat)) - {"folder", "layout", "text"}
