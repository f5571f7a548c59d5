"""Which variable holds the labels."""

import math
import re
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Column
from benchmark._data.infer import labels
from benchmark._data.infer.arrays.pool import Pool
from benchmark._data.infer.arrays.variable import Variable, is_flag, is_matrix, is_vector
from benchmark._data.readers.values import CellArray, Unreadable
from benchmark._errors import BenchError

_MAX_ONE_HOT = 50_000_000  # Cells of a sparse matrix, which is made dense.


def could_be_labels(pool: Pool, variable: Variable) -> bool:
    if pool.layout.labels:
        return names.key(variable.name) == names.key(pool.layout.labels)
    return bool(label_rank(variable.short)) and not isinstance(_try_labels(variable), BenchError)


def find_labels(pool: Pool) -> Column:
    if pool.layout.labels:
        return _labels_in(pool.named("labels", pool.layout.labels))
    lengths = {n for v in pool.all for m in v.members if is_matrix(m.value) for n in m.value.shape}
    tried = {v: _try_labels(v) for v in pool.rest if label_rank(v.short)}
    columns = {v: column for v, column in tried.items() if isinstance(column, Column)}
    fitting = {v: column for v, column in columns.items() if len(column.values) in lengths}
    # A list of class names repeats nothing.
    fitting = {v: c for v, c in fitting.items() if len(set(c.values.tolist())) < len(c.values)} or fitting
    if not fitting and columns:  # The lengths are wrong, which a later check explains.
        longest = max(columns, key=lambda v: len(columns[v].values))
        fitting = {longest: columns[longest]}
    if not fitting:
        raise next((e for e in tried.values() if isinstance(e, BenchError)), _no_labels(pool))
    best = max(fitting, key=lambda v: label_rank(v.short))
    rivals = [v for v in fitting if not labels.same_classes(fitting[v].values, fitting[best].values)]
    if any(label_rank(v.short) == label_rank(best.short) for v in rivals):
        raise BenchError(
            f"{best} and {names.listing(rivals)} could each be the labels, and they differ; "
            f'choose in a card: labels = "{best.name}"'
        )
    for rival in rivals:
        other = (rival.place, fitting[rival].values)
        pool.account.notes += labels.other_labels_note(*other, fitting[best], "labels", rival.name)
    pool.take(columns)
    return fitting[best]


def report_other_labels(pool: Pool, taken: Column) -> None:
    """Set aside what is named like a second labelling, or mostly agrees with the first."""
    for variable in list(pool.rest):
        is_named = names.is_other_labels(variable.short) or label_rank(variable.short)
        other = _try_labels(variable) if is_named or is_vector(variable.value) else None
        if (
            not isinstance(other, Column)
            or len(other.values) != pool.n
            or names.is_generic_view(variable.short)
        ):
            continue
        one, two = labels.as_text(other.values), labels.as_text(taken.values)
        if is_named or (set(one) == set(two) and (one == two).mean() > 0.5 and not is_flag(variable)):
            pool.rest.remove(variable)
            if not pool.layout.labels:
                pool.account.notes += labels.other_labels_note(
                    variable.place, other.values, taken, "labels", variable.name
                )


def _no_labels(pool: Pool) -> BenchError:
    unreadable = [f"; {v.place} {v.value.reason}" for v in pool.all if isinstance(v.value, Unreadable)]
    return BenchError(
        f"found no labels among {pool.contents()}; call them Y, gt or labels, or name them in a card: "
        f'labels = "..."{"".join(unreadable[:1])}'
    )


def label_rank(name: str) -> int:
    """2 for a usual name of labels, 1 for a name that contains one, else 0."""
    if names.is_label(name):
        return 2
    return int(
        bool(re.search(r"label|truth|gnd|^(y|gt)\d+$|^l$", names.key(name))) and not names.is_metadata(name)
    )


def _try_labels(variable: Variable) -> Column | BenchError:
    try:
        return _labels_in(variable)
    except BenchError as error:
        return error


def _labels_in(variable: Variable) -> Column:
    columns = [array_labels(member.place, member.value) for member in variable.members]
    if not columns:
        raise BenchError(f"{variable.place} is empty; save the labels in it")
    for other in columns[1:]:
        if not labels.same_classes(columns[0].values, other.values):
            raise BenchError(
                f"{columns[0].place} and {other.place} hold different labels, so the views' rows may not "
                f'correspond; if they do, choose in a card: labels = "{variable.name}{{1}}"'
            )
    return columns[0]


def array_labels(place: str, value: Any) -> Column:
    if isinstance(value, Unreadable):
        raise BenchError(f"{place} {value.reason}")
    is_sparse = not isinstance(value, np.ndarray | CellArray)
    is_huge = is_sparse and math.prod(value.shape) > _MAX_ONE_HOT
    if isinstance(value, CellArray) or value.dtype.kind == "c" or is_huge:
        raise BenchError(f"{place} does not hold one label per sample; save the labels as a vector")
    return labels.label_column(place, value.toarray() if is_sparse else value)
