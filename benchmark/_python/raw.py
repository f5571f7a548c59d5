"""Encodes the pictures, sound and text in what a caller gives the classifier as `X`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark._data import DataOptions, names
from benchmark._data.infer.raw_views import unusable
from benchmark._data.infer.tables.raw_cells import are_file_names, holds_prose, is_blank, kind_of_paths
from benchmark._data.readers.numbers import is_number
from benchmark._data.readers.paths import Finder
from benchmark._encode import encoders
from benchmark._encode.features import RawView, features
from benchmark._encode.items import NOUNS, Item, checked_items
from benchmark._errors import BenchError, unknown
from benchmark._python.views import widths_of
from benchmark._store.model_file import Description

Choices = Mapping[str, Any]  # By a view's name: an encoder's name or folder, or a dict with a `layer` too.


def for_training(
    X: Any, sizes: Sequence[int] | None, chosen: Choices, device: str
) -> tuple[Any, tuple[RawView | None, ...]]:
    """`X` with features for items, and what each view was made from. Without items, `X` and nothing."""
    if isinstance(X, pd.DataFrame) and (columns := _raw_columns(X)):
        rest = X.drop(columns=columns)
        widths = widths_of(sizes, rest.shape[1]) if sizes else [rest.shape[1]] if rest.shape[1] else []
        X = {str(name): X[name] for name in columns} | _cut(rest, widths, len(columns) + 1)
    parts = _parts(X)
    cells = {name: found for name, part in parts.items() if (found := _cells(part)) is not None}
    _check_chosen(chosen, list(cells))
    kinds = {name: _kind(name, own) for name, own in cells.items()}
    raw = {}
    for name, items in _items(cells, kinds).items():
        if not any(items):
            raise BenchError(f"the view {name} of X is empty for every sample; leave it out")
        choice = _choice(chosen, name)
        encoder = encoders.find(
            kinds[name], choice.get("encoder"), choice.get("layer"), DataOptions().offline
        )
        raw[name] = RawView(replace(encoder, column=name), items, device)
    done = _with(X, parts, {name: features(view) for name, view in raw.items()})
    return done, tuple(map(raw.get, parts)) if raw else ()


def for_prediction(X: Any, model: Description, chosen: Choices, device: str) -> Any:
    """`X` with features for items. `chosen` may say where the model's encoders are now."""
    if not model.encoders:
        return X
    X = _as_views(X, model) if isinstance(X, pd.DataFrame) else X
    parts = _parts(X)
    held = {names.key(name): name for name in parts}
    if not isinstance(X, Mapping):
        held = dict(zip(map(names.key, model.view_names), parts, strict=False))
    wanted, cells = {}, {}
    for view, width, saved in zip(model.view_names, model.view_dims, model.encoders, strict=True):
        if saved is None:
            continue
        name = held.get(names.key(view), "")
        found = _cells(parts[name]) if name else None
        if found is None or (saved.kind == "text" and are_file_names(map(str, found))):
            raise BenchError(
                f"the model's view {view} needs {NOUNS[saved.kind]}: a path, a text or None for each sample. "
                f"Give X as a frame, or as a dict or list of the views {names.listing(model.view_names, 20)}"
            )
        wanted[name], cells[name] = (view, width, saved), found
    _check_chosen(chosen, [view for view, _, _ in wanted.values()])
    values = {}
    for name, items in _items(cells, {name: each[2].kind for name, each in wanted.items()}).items():
        view, width, saved = wanted[name]
        values[name] = np.full((len(items), width), np.nan)
        if any(items):
            encoder = encoders.again(saved, _choice(chosen, view).get("encoder"), DataOptions().offline)
            values[name] = features(RawView(encoder, items, device))
    return _with(X, parts, values)


def _parts(X: Any) -> dict[str, Any]:
    """The views of a dict or a list. A list of rows of numbers has no raw view, so it does no harm."""
    if isinstance(X, Mapping):
        return {str(name): part for name, part in X.items()}
    return {f"view{number}": part for number, part in enumerate(X, 1)} if isinstance(X, list | tuple) else {}


def _cells(part: Any) -> list[Any] | None:
    """Those of a column of paths or texts, with "" for an empty one. None for anything else."""
    if isinstance(part, pd.DataFrame | np.ndarray) and part.ndim == 2 and part.shape[1] == 1:
        part = np.asarray(part)[:, 0]
    if not isinstance(part, list | tuple | np.ndarray | pd.Series) or getattr(part, "ndim", 1) != 1:
        return None
    cells = []
    for cell in part:
        if isinstance(cell, str | os.PathLike):
            cells.append("" if is_blank(str(cell)) else cell)
        elif pd.isna(cell) is True:
            cells.append("")
        else:
            return None
    return None if any(cells) and all(is_number(str(cell)) for cell in cells) else cells


def _kind(name: str, cells: list[Any]) -> str:
    kind = kind_of_paths(map(str, cells))
    if not kind and (are_file_names(map(str, cells)) or any(isinstance(c, os.PathLike) for c in cells)):
        raise BenchError(
            f"the files in {name} of X do not end like pictures or sound, as .png and .wav do; for a view of "
            "text, give the texts themselves"
        )
    return kind or "text"


def _raw_columns(frame: pd.DataFrame) -> list[Any]:
    """Those of paths or of sentences."""
    worded = frame.select_dtypes(exclude=["number", "bool"])
    texts = {name: list(map(str, _cells(column) or ())) for name, column in worded.items()}
    return [name for name, cells in texts.items() if kind_of_paths(cells) or holds_prose(str(name), cells)]


def _as_views(frame: pd.DataFrame, model: Description) -> dict[str, Any]:
    """Each view of numbers gets the columns of its names or, if it has none, the next ones."""
    held = {names.key(str(heading)): heading for heading in frame.columns}
    raw = {}
    for name, encoder in zip(model.view_names, model.encoders, strict=True):
        if encoder:
            if (heading := held.get(names.key(encoder.column), held.get(names.key(name)))) is None:
                raise BenchError(
                    f"X lacks the column {encoder.column}, the {NOUNS[encoder.kind]} of the model"
                )
            raw[name] = heading
    rest, views, start = frame.drop(columns=list(raw.values())), {}, 0
    for name, width, columns in zip(model.view_names, model.view_dims, model.feature_names, strict=True):
        if name in raw:
            views[name] = frame[raw[name]]
        else:
            views[name], start = rest.iloc[:, start : start + width], start + width
            if columns:
                views[name] = rest[
                    [held[key] for key in map(names.key, columns) if key in held] or rest.columns
                ]
    return views


def _cut(frame: pd.DataFrame, widths: list[int], first: int) -> dict[str, pd.DataFrame]:
    if sum(widths) != frame.shape[1] or min(widths, default=1) < 1:
        raise BenchError(f"X has {frame.shape[1]} columns of numbers, which view_sizes does not divide")
    ends = zip(np.cumsum(widths), widths, strict=True)
    return {
        f"view{number}": frame.iloc[:, end - width : end] for number, (end, width) in enumerate(ends, first)
    }


def _check_chosen(chosen: Choices, raw: list[str]) -> None:
    for name in chosen.keys() - set(raw):
        raise (
            unknown("raw view", name, raw) if raw else BenchError("encoders is given, but X has no raw view")
        )


def _choice(chosen: Choices, name: str) -> dict[str, Any]:
    choice = dict(found) if isinstance(found := chosen.get(name), Mapping) else {"encoder": found}
    for key in choice.keys() - {"encoder", "layer"}:
        raise unknown("key of an encoder", key, ["encoder", "layer"])
    return choice | {"encoder": str(choice.get("encoder") or "")}


def _items(cells: dict[str, list[Any]], kinds: dict[str, str]) -> dict[str, tuple[Item | None, ...]]:
    found, problems, finder = {}, [], Finder(Path.cwd())
    for name, own in cells.items():
        is_text = kinds[name] == "text"
        sources = {
            row: str(cell) if is_text else finder.find(str(cell)) for row, cell in enumerate(own) if cell
        }
        items, faults = checked_items(kinds[name], sources)
        found[name] = tuple(map(items.get, range(len(own))))
        for row, fault in faults.items():
            problems.append(f"{name} of X, sample {row + 1}: {'the text' if is_text else own[row]} {fault}")
    if problems:
        raise unusable(problems)
    return found


def _with(X: Any, parts: dict[str, Any], values: dict[str, np.ndarray]) -> Any:
    """A series keeps its index, which may pair or group the samples."""
    if not values:
        return X
    views = dict(parts)
    for name, array in values.items():
        views[name] = pd.DataFrame(array, parts[name].index) if hasattr(parts[name], "iloc") else array
    return views if isinstance(X, Mapping) else list(views.values())
