"""A multi-view dataset in memory."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np

from benchmark._data.pitfalls import pitfalls
from benchmark._encode.encoders import Encoder
from benchmark._encode.features import RawView

_GROUPED_SPLITS = b"2"  # Raise it when the same groups come to be split otherwise.
_CONSTANT_FILL = b"constant"  # Likewise for the way in which a gap in a constant column is filled.


def _data_dir_variable() -> Path | None:
    return Path(folder) if (folder := os.environ.get("BENCH_DATA_DIR")) else None


def _offline_variable() -> bool:
    return os.environ.get("BENCH_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class DataOptions:
    """Where dataset files may come from (by default, as the environment says), and what to do about gaps."""

    data_dir: Path | None = field(default_factory=_data_dir_variable)
    offline: bool = field(default_factory=_offline_variable)
    impute: bool = False  # Empty cells stay NaN; the protocol fills them from the training rows.
    drop_incomplete: bool = False
    keep_absent: bool = False  # An absent view needs no `impute`, as for a method that takes a mask.
    device: str | None = "auto"  # Where raw views are encoded. With None, only the cache is used.

    @property
    def allows_absent(self) -> bool:
        return self.impute or self.keep_absent


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str  # Lower case for a built-in. It keys per-dataset settings, so a user's file never takes one's.
    title: str  # As printed in tables.
    views: tuple[np.ndarray, ...]  # Dense float64, each [samples, features]. An absent view's row is NaN.
    labels: np.ndarray  # int64 [samples], indexing `class_names`.
    class_names: tuple[str, ...]
    view_names: tuple[str, ...]
    feature_names: tuple[tuple[str, ...] | None, ...] | None = None  # Per view, where the files give them.
    ids: np.ndarray | None = None  # Unicode [samples]: the user's sample IDs.
    groups: np.ndarray | None = None  # int64 [samples]: no split that we draw divides a group.
    given_test: np.ndarray | None = None  # bool [samples]: the test part of a stored split.
    notes: tuple[str, ...] = ()  # What the user must be told on every load, such as dropped samples.
    reading: tuple[str, ...] = ()  # What was taken for views, labels and IDs; `inspect` prints it.
    location: str = ""  # The resolved path of a user's file, folder or card.
    pinned: bool = False  # A built-in dataset, exactly as published.
    always_drawn: bool = False  # As in the TMUR paper, its split is drawn even if its file stores one.
    given_validation: np.ndarray | None = None  # bool [samples]: the validation part of a stored split.
    unread_splits: tuple[str, ...] = ()  # With no stored split: what in the files may be one nevertheless.
    positive: str = ""  # One of two `class_names`, where a card names it.
    raw: tuple[RawView | None, ...] = ()  # If any view is pictures, sound or text: an entry for each view.

    @property
    def view_dims(self) -> tuple[int, ...]:
        return tuple(view.shape[1] for view in self.views)

    @property
    def encoders(self) -> list[Encoder | None]:
        """Empty if no view is raw."""
        return [view.encoder if view else None for view in self.raw]

    @property
    def has_absent_views(self) -> bool:
        return any(np.isnan(view[np.isnan(view[:, 0])]).all(1).any() for view in self.views)

    def raw_at(self, rows: np.ndarray) -> list[RawView | None]:
        return [view and replace(view, items=tuple(view.items[row] for row in rows)) for view in self.raw]

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What would mislead a benchmark. A published dataset is not the user's to mend, so it has none."""
        return () if self.pinned else pitfalls(self)

    @cached_property
    def content_hash(self) -> str:
        """Covers what every result depends on, and nothing of the file's name or layout.

        Only runs on the stored split depend on `given_validation`, so their protocol covers that.
        A raw view counts by its items and its encoder, since its features' last bits differ between machines.
        """
        sha = hashlib.sha256(b"" if self.groups is None else _GROUPED_SPLITS)
        pairs = list(zip_longest(self.views, self.raw))
        if any(_has_constant_with_gap(view) for view, raw in pairs if not raw):
            sha.update(_CONSTANT_FILL)
        views = [_known_by(raw) if raw else view for view, raw in pairs]
        for array in (*views, self.labels, self.groups, self.given_test):
            sha.update(repr(None if array is None else array.shape).encode())
            if array is not None:
                sha.update(np.ascontiguousarray(array).data)
        return sha.hexdigest()[:16]


def _known_by(raw: RawView) -> np.ndarray:
    return np.array([raw.encoder.identity, *(item.digest if item else "" for item in raw.items)], "S64")


def _has_constant_with_gap(view: np.ndarray) -> bool:
    gaps = view[:, np.isnan(view.sum(0))]
    return bool((np.fmin.reduce(gaps) == np.fmax.reduce(gaps)).any())


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """New samples for a saved model, with views and columns in the model's order."""

    views: tuple[np.ndarray, ...]
    rows: np.ndarray  # Each one's position among the samples given, of which some may have been dropped.
    ids: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()
