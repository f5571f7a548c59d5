"""Turns what a caller gives the classifier as `X` into views. Names decide, where there are any."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from benchmark._data import names
from benchmark._data.groups import grouping
from benchmark._data.infer.features import column_order
from benchmark._data.readers.frames import check_indexes
from benchmark._errors import BenchError
from benchmark._protocol.unit_space import presence
from benchmark._store.model_file import Description


@dataclass(frozen=True, eq=False)
class View:
    name: str
    values: np.ndarray  # Dense float64, with NaN throughout each absent row.
    features: tuple[str, ...] | None

    @property
    def is_numbered(self) -> bool:
        """Whether the columns are headed 0, 1, 2, ..., as pandas heads those of an array."""
        return self.features == tuple(map(str, range(self.values.shape[1])))

    def take(self, columns: Any) -> "View":
        features = self.features and tuple(np.array(self.features)[columns].tolist())
        return View(self.name, self.values[:, columns], features)


def check_rows(X: Any, **others: Any) -> None:
    """Refuse frames and series that list the samples in different orders."""
    views = {f"{name} of X": view for name, view in _by_name(X).items()}
    check_indexes((views or {"X": X}) | others)


def training_views(X: Any, sizes: Sequence[int] | None, present: Any) -> list[View]:
    """They are named by the keys of `X`, or else by the columns of `present`, or else by number."""
    for table in _by_name(X).values() or [X]:
        _check_no_ids(table)
    if views := [_view(name, part) for name, part in _by_name(X).items()]:
        _check_widths(views, sizes)
    else:
        views = _divided(_view("X", X), sizes, fitted=False)
    if not isinstance(X, Mapping) and len(headings := _mask_headings(present)) == len(views):
        views = [replace(view, name=name) for view, name in zip(views, headings, strict=True)]
    return _masked(views, present)


def groups_in(X: Any) -> list[np.ndarray | None]:
    """The groupings that the frames' indexes give, where those hold IDs, patients or the like."""
    indexes = [part.index for part in _by_name(X).values() or [X] if hasattr(part, "iloc")]
    levels = [index.get_level_values(i) for index in indexes for i in range(index.nlevels)]
    return [
        grouping(level) for level in levels if names.is_group(str(level.name)) or names.is_id(str(level.name))
    ]


def _check_no_ids(table: Any) -> None:
    """A model could tell the samples apart by a column of patients or IDs."""
    for heading in _headings(table):
        name = str(heading)
        if names.is_group(name) or (names.is_id(name) and names.key(name).endswith("id")):
            values = np.asarray(table[heading])
            if values.dtype.kind != "f" or not (values % 1 > 0).any():
                raise BenchError(
                    f"the column {name} of X is named like a group or an ID, which is no feature; "
                    "drop it and pass it to fit as groups, or rename it to use it as a feature"
                )


def model_views(X: Any, model: Description, present: Any) -> list[View]:
    """In the order of the model's views and columns."""
    if given := [_view(name, part) for name, part in _by_name(X).items()]:
        order = _view_order(given, model, by_key=isinstance(X, Mapping))
        if order != sorted(order) and present is not None and not _mask_headings(present):
            raise BenchError(
                "the views of X are not in the model's order, so the columns of present could follow either; "
                f"give both in the order {names.listing(model.view_names, 20)}"
            )
        views = [given[i] for i in order]
    else:
        whole, wanted = _view("X", X), [name for view in model.feature_names for name in view or ()]
        if all(model.feature_names) and len(set(wanted)) == len(wanted):
            whole = _in_order(whole, wanted, "the model")
        elif whole.is_numbered:
            whole = replace(whole, features=None)
        views = _divided(whole, model.view_dims, fitted=True)
    views = [
        replace(_in_order(view, wanted, f"the model's view {name}"), name=name)
        for view, name, wanted in zip(views, model.view_names, model.feature_names, strict=True)
    ]
    _check_widths(views, model.view_dims)
    return _masked(views, present)


def _by_name(X: Any) -> dict[str, Any]:
    """The views of a dict or a list, and nothing for one matrix."""
    if isinstance(X, Mapping) and not sparse.issparse(X):  # One sparse format is a dict.
        return {str(name): part for name, part in X.items()}
    if isinstance(X, list | tuple) and all(sparse.issparse(part) or np.ndim(part) == 2 for part in X):
        return {f"view{number}": part for number, part in enumerate(X, 1)}
    return {}


def _view(name: str, part: Any) -> View:
    dense = part.toarray() if sparse.issparse(part) else part
    values = check_array(dense, dtype=np.float64, ensure_all_finite=False, input_name="X")
    return View(name, values, tuple(map(str, _headings(part))) or None)


def _headings(table: Any) -> list[Any]:
    """Of a table of Arrow's, or of a frame of pandas' or Polars'."""
    return list(getattr(table, "column_names", getattr(table, "columns", ())))


def _mask_headings(present: Any) -> list[str]:
    return [heading for heading in _headings(present) if isinstance(heading, str)]


def _view_order(views: list[View], model: Description, by_key: bool) -> list[int]:
    """Where each of the model's views is: by the key, or by the names of its columns, or by position."""
    keys, wanted = [names.key(view.name) for view in views], list(map(names.key, model.view_names))
    if by_key and sorted(keys) == sorted(set(wanted)):
        return [keys.index(name) for name in wanted]
    if len(views) != len(wanted):
        raise BenchError(
            f"X has {len(views)} views, but the model's are {names.listing(model.view_names, 20)}"
        )
    held = [set() if view.is_numbered else set(map(names.key, view.features or ())) for view in views]
    homes = [
        [i for i, columns in enumerate(held) if features and columns.issuperset(map(names.key, features))]
        for features in model.feature_names
    ]
    told = {v: home[0] for v, home in enumerate(homes) if len(home) == 1 and homes.count(home) == 1}
    if by_key and len(told) < len(views):
        raise BenchError(
            f"X has the views {names.listing((view.name for view in views), 20)}, but the model's are "
            f"{names.listing(model.view_names, 20)}; name them alike, or give a list in the model's order"
        )
    rest = (i for i in range(len(views)) if i not in told.values())
    return [told[v] if v in told else next(rest) for v in range(len(views))]


def _in_order(view: View, wanted: Sequence[str] | None, owner: str) -> View:
    if not (view.features and wanted):
        return view
    if view.is_numbered and set(view.features) != set(wanted):
        return replace(view, features=None)
    place = "X" if view.name == "X" else f"{view.name} of X"
    try:
        return view.take(column_order(view.features, wanted, place, owner))
    except BenchError as error:
        raise BenchError(f"{error}, or pass an array to go by position") from None


def _check_widths(views: list[View], sizes: Sequence[int] | None) -> None:
    lengths, widths = ([view.values.shape[axis] for view in views] for axis in (0, 1))
    if len(set(lengths)) > 1:
        raise BenchError(f"the views have {lengths} rows, but each needs one row per sample")
    if sizes is not None and widths != widths_of(sizes, sum(widths)):
        raise BenchError(f"the views have {widths} columns, not {list(sizes)}")


def _divided(whole: View, sizes: Sequence[int] | None, fitted: bool) -> list[View]:
    if sizes is None:
        raise BenchError("X is one matrix: give view_sizes to divide its columns, or pass a list of views")
    columns = whole.values.shape[1]
    widths = widths_of(sizes, columns)
    if sum(widths) != columns or min(widths) < 1:
        problem = f"X has {columns} columns, which views of sizes {list(sizes)} do not divide"
        if fitted:  # In scikit-learn's words, which its checks look for.
            problem += (
                f" (X has {columns} features, but MultiViewClassifier is expecting {sum(sizes)} features "
                "as input)"
            )
        raise BenchError(problem)
    return [
        replace(whole.take(slice(end - width, end)), name=f"view{number}")
        for number, (end, width) in enumerate(zip(np.cumsum(widths), widths, strict=True), 1)
    ]


def widths_of(sizes: Sequence[int], columns: int) -> list[int]:
    """A size of -1 stands for the remaining columns."""
    return [columns - sum(sizes) - 1 if size == -1 else size for size in sizes]


def _masked(views: list[View], present: Any) -> list[View]:
    shown = presence([view.values for view in views])
    if present is not None:
        mask = np.asarray(present)
        if mask.shape != shown.shape or not np.isin(mask, (0, 1)).all():
            raise BenchError(f"present must be boolean [samples, views], here {list(shown.shape)}")
        shown &= mask.astype(bool)[:, _mask_order(present, views)]
    for number, (view, rows) in enumerate(zip(views, shown.T, strict=True), 1):
        if len(bad := np.flatnonzero(rows & ~np.isfinite(view.values).all(1))):
            raise BenchError(
                f"X contains NaN or infinity in view {number} of sample {bad[0] + 1}: fill that in, or make "
                "the sample's whole view NaN to mark it as absent"
            )
    if len(empty := np.flatnonzero(~shown.any(1))):
        raise BenchError(f"sample {empty[0] + 1} of X is NaN or absent in every view: leave it out")
    return [
        view if rows.all() else replace(view, values=np.where(rows[:, None], view.values, np.nan))
        for view, rows in zip(views, shown.T, strict=True)
    ]


def _mask_order(present: Any, views: list[View]) -> list[int]:
    """The mask's column for each view. `audio` and `has_audio` both name the view `audio`."""
    headings, wanted = _mask_headings(present), [view.name for view in views]
    for spelling in (str, names.without_mask_word):
        held = list(map(spelling, headings))
        if len(set(held)) == len(wanted) and set(held) == set(map(spelling, wanted)):
            return [held.index(spelling(name)) for name in wanted]
    if headings and not all(map(names.is_generic_view, wanted)):
        raise BenchError(
            f"present has the columns {names.listing(headings, 20)}, but the views are "
            f"{names.listing(wanted, 20)}; name them alike, or pass an array to go by position"
        )
    return list(range(len(views)))
