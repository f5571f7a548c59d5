"""Datasets from arrays, sparse matrices and DataFrames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._data.dataset import DataOptions, Dataset
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import labels as label_rules
from benchmark._data.infer.align import feature_names
from benchmark._data.infer.arrays import array_block, array_labels
from benchmark._data.infer.samples import gather, join_views
from benchmark._data.layout import Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.sources import is_taken
from benchmark._errors import BenchError


def from_arrays(
    views: Iterable[Any] | Mapping[str, Any],
    labels: Any,
    name: str = "data",
    *,
    options: DataOptions | None = None,
) -> Dataset:
    """A dataset from a list or dict of views, each [samples, features], with rows matched by position.

    The classes are numbered in the order of `numpy.unique(labels)`.

    >>> from_arrays([np.eye(4), np.ones((4, 2))], ["b", "a", "b", "a"]).labels.tolist()
    [1, 0, 1, 0]
    """
    if getattr(views, "ndim", 3) < 3 and getattr(views, "dtype", None) != np.dtype(object):
        raise BenchError("views must be a list with one matrix per view, not one matrix")
    try:
        given = dict(views) if isinstance(views, Mapping) else {f"view{i}": v for i, v in enumerate(views, 1)}
    except TypeError:
        raise BenchError(
            f"views must be a list with one matrix per view, not {type(views).__name__}"
        ) from None
    if not given:
        raise BenchError("views is empty; give one matrix per view")
    _check_indexes([*given.values(), labels])
    account = Account()
    column = _labels(labels)
    blocks = [_block(str(key), value) for key, value in given.items()]
    text = label_rules.label_text(column, {})
    if column.values.dtype.kind == "U":  # In memory, "NA" is a class like any other.
        text = column.values.astype(object)
    layout = Layout(views=tuple(ViewSpec(block.name) for block in blocks))  # Each is a view, and none a mask.
    columns = {"labels": replace(column, values=text), "raw": column}
    piece = gather(
        "labels",
        column.rows,
        Part(views=blocks),
        columns,
        layout,
        options or DataOptions(),
        account,
        Budget(),
    )
    blocks = join_views([piece], account)
    _, first, classes = np.unique(piece.columns["raw"].values, return_index=True, return_inverse=True)
    class_names = tuple(piece.columns["labels"].values[first])
    label_rules.check_classes(classes, class_names, "labels", piece.rows)
    features = tuple(feature_names(block) for block in blocks)
    name = f"{name} (own)" if is_taken(name) else name
    return Dataset(
        name=name,
        title=name,
        views=tuple(block.values for block in blocks),
        labels=classes.astype(np.int64),
        class_names=class_names,
        view_names=tuple(block.name for block in blocks),
        feature_names=features if any(features) else None,
        notes=tuple(account.notes),
    )


def _check_indexes(given: list[Any]) -> None:
    """pandas users expect rows to be matched by index, so the same rows in another order are refused."""
    indexes = [value.index for value in given if hasattr(value, "iloc")]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and len(index) == len(indexes[0]) and index.isin(indexes[0]).all():
            raise BenchError(
                "the DataFrames and Series list the same index in different orders; align them with .loc, "
                "or pass .to_numpy() to match rows by position"
            )


def _labels(labels: Any) -> Column:
    if hasattr(labels, "toarray"):
        return array_labels("labels", labels)
    try:
        values = labels.to_numpy(object, na_value=np.nan) if hasattr(labels, "iloc") else np.asarray(labels)
    except ValueError:
        raise BenchError("labels is ragged; give one label per sample") from None
    if values.dtype == object:
        items = [np.nan if item is None else item for item in values.ravel().tolist()]
        if any(isinstance(item, str) for item in items):
            items = ["" if item != item else str(item) for item in items]
        values = np.array(items).reshape(values.shape)
    if values.dtype.kind not in "biufU":
        raise BenchError(f"labels holds values of type {values.dtype}; give whole numbers or strings")
    return array_labels("labels", values)


def _block(name: str, value: Any) -> Block:
    headings = getattr(value, "columns", None)
    if hasattr(value, "iloc"):
        try:
            value = value.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError):
            value = value.to_numpy(object, na_value=np.nan)
    elif np.ma.isMaskedArray(value):
        value = np.ma.filled(value.astype(np.float64), np.nan)
    elif not hasattr(value, "toarray"):
        try:
            value = np.asarray(value)
        except (ValueError, TypeError, RuntimeError) as error:
            raise BenchError(f"{name} is not a matrix of numbers ({error})") from None
    if value.ndim not in (1, 2):
        raise BenchError(f"{name} has {value.ndim} axes; reshape it to [samples, features]")
    if (
        value.dtype.kind in "OU" and value.size
    ):  # Read as a table's cells, so that a message names the bad one.
        cells = value.astype(np.dtypes.StringDType()).reshape(len(value), -1)
        block = Block(name, name, cells, Axis.plain("row", len(cells)), Axis.plain("column", cells.shape[1]))
    else:
        block = array_block(name, name, value)
    if headings is not None and all(isinstance(heading, str) for heading in headings):
        block = replace(block, columns=replace(block.columns, names=np.array(list(headings), dtype=str)))
    return replace(block, samples_in="rows")
