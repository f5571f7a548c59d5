"""Which variables are the views."""

import re
from dataclasses import replace
from typing import Any

from benchmark._data import names
from benchmark._data.draft import Block
from benchmark._data.infer.arrays.labelling import could_be_labels
from benchmark._data.infer.arrays.pool import Pool
from benchmark._data.infer.arrays.variable import (
    Variable,
    check_triplets,
    holds_matrices,
    is_matrix,
    is_numeric,
    is_square,
    is_text,
    is_vector,
)
from benchmark._data.layout import ViewSpec
from benchmark._data.readers.npy import PICKLED
from benchmark._data.readers.values import CellArray
from benchmark._errors import BenchError

_NAME_THE_VIEWS = 'name the views in a card: views = ["...", "..."]'


def views_on_card(pool: Pool, may_lack: bool) -> list[tuple[Variable, ViewSpec | None]]:
    chosen: list[tuple[Variable, ViewSpec | None]] = []
    for view in pool.layout.views:
        matrices = [v.name for v in pool.all if holds_matrices(v.value) and not could_be_labels(pool, v)]
        sole = matrices[0] if view.columns and len(matrices) == 1 else None
        try:
            members = pool.named("views", view.source or sole or view.name).members
        except BenchError:
            if may_lack:
                continue
            raise
        chosen += [(m, view if len(members) == 1 else replace(view, source=view.name)) for m in members]
    return chosen


def find_views(pool: Pool) -> list[Variable]:
    for variable in pool.rest:
        if variable.value is PICKLED and not (
            names.is_metadata(variable.short) or names.is_id(variable.short)
        ):
            raise BenchError(
                f"{variable.place} {PICKLED.reason}, or leave it out with ignore = [...] in a card"
            )
    return _cell_of_views(pool) or _numbered_views(pool) or _free_views(pool)


def _cell_of_views(pool: Pool) -> list[Variable]:
    cells = [v for v in pool.rest if isinstance(v.value, CellArray) and holds_matrices(v.value)]
    usual = [v for v in cells if names.is_generic_view(v.short)]
    fitting = [v for v in cells if any(pool.fits(member.value) for member in v.members)]
    loose = [v for v in pool.rest if _is_free_view(pool, v)]
    if any(v in fitting for v in usual):
        cells = [v for v in usual if v in fitting]
    elif len(loose) < 2:
        cells = fitting or ([] if loose else usual)  # If none fits, a later check gives the lengths.
    else:
        # Beside loose views, a cell of vectors or of square matrices holds folds or graphs.
        rivals = [v for v in fitting if any(_is_oblong(pool, member.value) for member in v.members)]
        if rivals and not all(names.is_generic_view(v.short) for v in loose):
            raise BenchError(
                f"the views could be in {rivals[0]}, or be {names.listing(loose)}; {_NAME_THE_VIEWS}"
            )
        cells = []
    if not cells:
        return []
    if len(cells) > 1:
        raise BenchError(
            f'{names.listing(cells)} could each hold the views; choose in a card: views = ["{cells[0].name}"]'
        )
    if sum(length > 1 for length in cells[0].value.shape) > 1:
        raise BenchError(
            f"{cells[0]} is a grid rather than a list of views; name them in a card, counting down "
            f'the columns: views = ["{cells[0].name}{{1}}", "..."]'
        )
    pool.rest.remove(cells[0])
    return cells[0].members


def _numbered_views(pool: Pool) -> list[Variable]:
    """`x1`, `x2`, ...: all are views, so one of the wrong length is an error and not an extra."""
    families: dict[str, list[Variable]] = {}
    for variable in pool.rest:
        stem = names.key(variable.name).rstrip("0123456789")
        if names.is_generic_view(variable.short) and variable.short[-1:].isdigit():
            families.setdefault(stem, []).append(variable)
    found = [
        family
        for family in families.values()
        if len(family) > 1 and any(pool.fits(m.value) for v in family for m in v.members)
    ]
    if len(found) > 1:
        sets = " and ".join(f"[{names.listing(v.place for v in family)}]" for family in found)
        raise BenchError(f"{sets} could each be the views; {_NAME_THE_VIEWS}")
    family = sorted(found[0], key=lambda v: names.natural(v.name)) if found else []
    return pool.take(family)


def _free_views(pool: Pool) -> list[Variable]:
    views = [v for v in pool.rest if _is_free_view(pool, v) or _is_expected(pool, v)]
    if pool.labels:
        _check_matrices(pool, views)
    if not views:
        check_triplets(pool.rest, pool.n)
        wanted = f"of widths {list(pool.expected.dims)}" if pool.expected else f"for the {pool.n} labels"
        raise BenchError(f"found no views {wanted} among {pool.contents()}; {_NAME_THE_VIEWS}")
    if len(views) == 1 and views[0].value.ndim > 2:
        raise BenchError(
            f"{views[0]} has more than two axes, and any could count the views; "
            "save each view as its own matrix"
        )
    return pool.take(views)


def _is_expected(pool: Pool, variable: Variable) -> bool:
    """Whether it has the name of a model's view, or is one sample of such a view."""
    value = variable.value
    if not (pool.expected and is_numeric(value)):
        return False
    is_named = names.key(variable.short) in map(names.key, pool.expected.names)
    return is_named or (is_vector(value) and value.size > 1 and pool.fits(value))


def _check_matrices(pool: Pool, views: list[Variable]) -> None:
    """Refuse a view that may be a graph, and a matrix that may be a view of the wrong length."""
    n, widths = pool.n, {length for view in views for length in view.value.shape}
    for variable in (v for v in pool.rest if is_matrix(v.value)):
        value = variable.value
        if variable in views and is_square(value, n):
            if abs(value.astype(float) - value.T).max() < 1e-9:
                raise BenchError(
                    f"{variable} is symmetric, so it may be a graph over the samples rather than a view; "
                    f'{_NAME_THE_VIEWS}, or leave it out: ignore = ["{variable.name}"]'
                )
            pool.account.notes.append(
                f"took the square {variable} for a view; ignore = [...] in a card leaves it out"
            )
        elif n not in value.shape and any(n / 2 <= side <= n * 2 for side in set(value.shape) - widths):
            check_triplets([variable], n)
            raise BenchError(
                f"{variable} does not match the {n} labels; give it one row per sample, or if it is "
                f'not a view, leave it out in a card: ignore = ["{variable.name}"]'
            )


def _is_free_view(pool: Pool, variable: Variable) -> bool:
    value = variable.value
    if not (is_matrix(value) and pool.fits(value)):
        return False
    is_graph = names.is_graph(variable.short) and is_square(value, pool.n or value.shape[0])
    return not is_graph and not pool.is_one_hot_copy(value)


def _is_oblong(pool: Pool, value: Any) -> bool:
    return is_matrix(value) and pool.fits(value) and len(set(value.shape)) > 1


def name_views(pool: Pool, views: list[Block]) -> list[Block]:
    """Number views whose names clash. Use a list of names, where the file has one and the views have none."""
    if len({view.name for view in views}) < len(views):
        views = [replace(view, name=f"view{i}") for i, view in enumerate(views, 1)]
    if pool.layout.views or not all(names.is_generic_view(view.name) for view in views):
        return views
    for variable in pool.all:
        is_list = re.fullmatch(r"feas|(view|fea|feature)s?(names?|meaning)", names.key(variable.short))
        if is_list and is_text(variable.value):
            listed = [name.strip() for name in variable.value.ravel().tolist()]
            if all(listed) and len(listed) == len(set(listed)) == len(views):
                views = [replace(view, name=name) for view, name in zip(views, listed, strict=True)]
    return views
