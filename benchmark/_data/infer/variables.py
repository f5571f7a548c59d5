"""Which variables of a MAT or NPZ file are the views, and which the labels."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import labels
from benchmark._data.infer.stored_split import group_by_part
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.limits import Budget
from benchmark._data.readers.npy import PICKLED
from benchmark._data.readers.values import Cell, Unreadable
from benchmark._errors import BenchError

_NAME_THE_VIEWS = 'name the views in a card: views = ["...", "..."]'


@dataclass(frozen=True, eq=False)
class _Variable:
    name: str  # Without `_train` or `_test`.
    place: str  # As in the file.
    value: Any

    @property
    def short(self) -> str:
        """The name without its struct."""
        return self.name.rsplit(".", 1)[-1]

    @property
    def members(self) -> list["_Variable"]:
        """The elements of a cell, or else the variable itself."""
        if not isinstance(self.value, Cell):
            return [self]
        items = enumerate(self.value.items, 1)
        return [_Variable(f"view{i}", f"{self.place}{{{i}}}", item) for i, item in items]

    def __str__(self) -> str:
        if isinstance(self.value, Unreadable):
            return f"{self.place} (unreadable)"
        kind = "cell " if isinstance(self.value, Cell) else "" if _is_numeric(self.value) else "text "
        return f"{self.place} ({kind}{' x '.join(map(str, self.value.shape)) or 'scalar'})"


def parts_from_variables(
    stored: dict[str, Any], layout: Layout, account: Account, expected: Expected | None
) -> list[Part]:
    stored = {
        name: value
        for name, value in stored.items()
        if not (layout.ignores(name) or layout.ignores(names.split_part(name)[0]))
    }

    def is_split(paired: list[str]) -> bool:
        if expected:
            return any(
                _holds_matrices(value) and names.key(names.split_part(name)[0]) in paired
                for name, value in stored.items()
            )
        if layout.labels:
            return names.key(layout.labels) in paired
        bases = [names.split_part(name)[0] for name in stored]
        return len(paired) > 1 and any(
            names.key(base) in paired and _label_rank(base.rsplit(".", 1)[-1]) for base in bases
        )

    grouping = {
        part: [_Variable(base, name, stored[name]) for base, name in members.items()]
        for part, members in group_by_part(stored, is_split).items()
    }
    unsplit = grouping.pop(None) if len(grouping) > 1 else []
    if skipped := [variable for variable in unsplit if _holds_matrices(variable.value)]:
        account.notes.append(f"left out, having no train and test parts: {names.listing(skipped)}")
    return [
        _Roles(variables, unsplit, layout, account, expected).assign(part)
        for part, variables in grouping.items()
    ]


class _Roles:
    """Gives each variable of one part its role, taking it out of `rest`."""

    def __init__(
        self,
        variables: list[_Variable],
        unsplit: list[_Variable],
        layout: Layout,
        account: Account,
        expected: Expected | None,
    ) -> None:
        self.rest = list(variables)
        self.all = variables + unsplit
        self.layout, self.account, self.expected = layout, account, expected
        self.labels: Column | None = None
        self.n = 0  # The number of samples, where labels tell it.

    def assign(self, name: str | None) -> Part:
        part = Part(name)
        chosen = self.views_on_card()
        if self.expected:
            self.rest = [variable for variable in self.rest if not self.could_be_labels(variable)]
        else:
            part.labels = self.labels = self.find_labels()
            self.n = len(part.labels.values)
            part.groups = self.find_vector("group", self.layout.group, lambda _: False)
            part.split = self.find_vector("split", self.layout.split, names.is_split)
        views = chosen or [(variable, None) for variable in self.find_views()]
        if self.layout.id is not False:
            named = self.layout.id if isinstance(self.layout.id, str) else None
            part.ids = self.find_ids(named, views[0][0])
        for variable, view in views:
            block = array_block(variable.short, variable.place, variable.value)
            if view:
                name = block.name if view.name == view.source else view.name
                block = replace(block, name=name, samples_in=view.samples_in, pick=view.columns)
            part.views.append(replace(block, samples_in=block.samples_in or self.layout.samples_in))
        if len({view.name for view in part.views}) < len(views):
            part.views = [replace(view, name=f"view{i}") for i, view in enumerate(part.views, 1)]
        if not chosen:
            self.name_views(part)
            self.report_rest()
        return part

    def named(self, key: str, wanted: str) -> _Variable:
        match = re.fullmatch(r"(.+?)(?:\{(\d+)\})?", wanted.strip() or "?")
        assert match
        found = [v for v in self.all if match[1] in (v.name, v.place)]
        found = found or [
            v for v in self.all if names.key(match[1]) in (names.key(v.name), names.key(v.short))
        ]
        if len(found) != 1 or (match[2] and not 1 <= int(match[2]) <= len(found[0].members)):
            raise BenchError(f"the card's {key} names {wanted!r}, but the file holds {self.contents()}")
        self.rest = [variable for variable in self.rest if variable is not found[0]]
        return found[0].members[int(match[2]) - 1] if match[2] else found[0]

    def contents(self) -> str:
        return names.listing(self.all, 12) or "no variables"

    def views_on_card(self) -> list[tuple[_Variable, ViewSpec | None]]:
        chosen: list[tuple[_Variable, ViewSpec | None]] = []
        for view in self.layout.views:
            matrices = [v.name for v in self.all if _holds_matrices(v.value) and not self.could_be_labels(v)]
            sole = matrices[0] if view.columns and len(matrices) == 1 else None
            members = self.named("views", view.source or sole or view.name).members
            chosen += [(m, view if len(members) == 1 else replace(view, source=view.name)) for m in members]
        return chosen

    def could_be_labels(self, variable: _Variable) -> bool:
        if self.layout.labels:
            return names.key(variable.name) == names.key(self.layout.labels)
        return bool(_label_rank(variable.short)) and not isinstance(_try_labels(variable), BenchError)

    def find_labels(self) -> Column:
        if self.layout.labels:
            return _labels_in(self.named("labels", self.layout.labels))
        lengths = {n for v in self.all for m in v.members if _is_matrix(m.value) for n in m.value.shape}
        tried = {v: _try_labels(v) for v in self.rest if _label_rank(v.short)}
        columns = {v: column for v, column in tried.items() if isinstance(column, Column)}
        fitting = {v: column for v, column in columns.items() if len(column.values) in lengths}
        # A list of class names repeats nothing.
        fitting = {v: c for v, c in fitting.items() if len(set(c.values.tolist())) < len(c.values)} or fitting
        if not fitting and columns:  # The lengths are wrong, which a later check explains.
            longest = max(columns, key=lambda v: len(columns[v].values))
            fitting = {longest: columns[longest]}
        if not fitting:
            raise next((e for e in tried.values() if isinstance(e, BenchError)), self.no_labels())
        best = max(fitting, key=lambda v: _label_rank(v.short))
        rivals = [v for v in fitting if not labels.same_classes(fitting[v].values, fitting[best].values)]
        if any(_label_rank(v.short) == _label_rank(best.short) for v in rivals):
            raise BenchError(
                f"{best} and {names.listing(rivals)} could each be the labels, and they differ; "
                f'choose in a card: labels = "{best.name}"'
            )
        if rivals:
            self.account.notes.append(
                f"took {best.place} for the labels, not {names.listing(rivals)}; "
                'labels = "..." in a card chooses'
            )
        self.rest = [variable for variable in self.rest if variable not in columns]
        return fitting[best]

    def no_labels(self) -> BenchError:
        unreadable = [f"; {v.place} {v.value.reason}" for v in self.all if isinstance(v.value, Unreadable)]
        return BenchError(
            f"found no labels among {self.contents()}; call them Y, gt or labels, or name them in a card: "
            f'labels = "..."{"".join(unreadable[:1])}'
        )

    def find_vector(self, key: str, named: str | None, usual: Callable[[str], bool]) -> Column | None:
        if named:
            variable = self.named(key, named)
            if not _is_vector(variable.value):
                raise BenchError(f"the card's {key}, {variable}, must hold one value per sample")
            return Column.plain(variable.place, variable.value)
        for variable in self.rest:
            if usual(variable.short) and _is_vector(variable.value) and variable.value.size == self.n:
                self.rest.remove(variable)
                return Column.plain(variable.place, variable.value)
        return None

    def find_ids(self, named: str | None, view: _Variable) -> Column | None:
        if named:
            return self.find_vector("id", named, names.is_id)
        lengths = (self.n,) if self.n else getattr(view.value, "shape", ())
        for variable in self.rest:
            value = variable.value
            if (
                names.is_id(variable.short)
                and _is_vector(value)
                and value.size in lengths
                and len(np.unique(value)) == value.size
            ):
                self.rest.remove(variable)
                return Column.plain(variable.place, value)
        return None

    def fits(self, value: Any) -> bool:
        lengths = self.expected.dims if self.expected else (self.n,)
        if self.expected and _is_numeric(value) and value.ndim > 2:
            return True
        if self.expected:
            lengths = (*lengths, sum(lengths))
        return _is_numeric(value) and any(length in lengths for length in value.shape)

    def find_views(self) -> list[_Variable]:
        for variable in self.rest:
            if variable.value is PICKLED and not (
                names.is_metadata(variable.short) or names.is_id(variable.short)
            ):
                raise BenchError(
                    f"{variable.place} {PICKLED.reason}, or leave it out with ignore = [...] in a card"
                )
        return self.cell_of_views() or self.numbered_views() or self.free_views()

    def cell_of_views(self) -> list[_Variable]:
        cells = [v for v in self.rest if isinstance(v.value, Cell) and _holds_matrices(v.value)]
        usual = [v for v in cells if names.is_generic_view(v.short)]
        fitting = [v for v in cells if any(self.fits(member.value) for member in v.members)]
        loose = [v for v in self.rest if self.is_free_view(v)]
        if any(v in fitting for v in usual):
            cells = [v for v in usual if v in fitting]
        elif len(loose) < 2:
            cells = fitting or ([] if loose else usual)  # If none fits, a later check gives the lengths.
        else:
            # Beside loose views, a cell of vectors or of square matrices holds folds or graphs.
            rivals = [v for v in fitting if any(self.is_oblong(member.value) for member in v.members)]
            if rivals and not all(names.is_generic_view(v.short) for v in loose):
                raise BenchError(
                    f"the views could be in {rivals[0]}, or be {names.listing(loose)}; {_NAME_THE_VIEWS}"
                )
            cells = []
        if not cells:
            return []
        if len(cells) > 1:
            raise BenchError(
                f"{names.listing(cells)} could each hold the views; choose in a card: "
                f'views = ["{cells[0].name}"]'
            )
        if sum(length > 1 for length in cells[0].value.shape) > 1:
            raise BenchError(
                f"{cells[0]} is a grid rather than a list of views; name them in a card, counting down "
                f'the columns: views = ["{cells[0].name}{{1}}", "..."]'
            )
        self.rest.remove(cells[0])
        return cells[0].members

    def numbered_views(self) -> list[_Variable]:
        """`x1`, `x2`, ...: all are views, so one of the wrong length is an error and not an extra."""
        families: dict[str, list[_Variable]] = {}
        for variable in self.rest:
            stem = names.key(variable.name).rstrip("0123456789")
            if names.is_generic_view(variable.short) and variable.short[-1:].isdigit():
                families.setdefault(stem, []).append(variable)
        found = [
            family
            for family in families.values()
            if len(family) > 1 and any(self.fits(m.value) for v in family for m in v.members)
        ]
        if len(found) > 1:
            sets = " and ".join(f"[{names.listing(v.place for v in family)}]" for family in found)
            raise BenchError(f"{sets} could each be the views; {_NAME_THE_VIEWS}")
        family = sorted(found[0], key=lambda v: names.natural(v.name)) if found else []
        self.rest = [variable for variable in self.rest if variable not in family]
        return family

    def free_views(self) -> list[_Variable]:
        known = {names.key(name) for name in self.expected.names} if self.expected else set()
        views = [
            v
            for v in self.rest
            if self.is_free_view(v)
            or (_is_numeric(v.value) and names.key(v.short) in known)
            or self.is_one_sample(v.value)
        ]
        widths = {length for view in views for length in view.value.shape}
        for variable in self.rest:
            value = variable.value
            if not (self.n and _is_matrix(value)):
                continue
            if variable in views and _is_square(value, self.n):
                if abs(value.astype(float) - value.T).max() < 1e-9:
                    raise BenchError(
                        f"{variable} is symmetric, so it may be a graph over the samples rather than a view; "
                        f'{_NAME_THE_VIEWS}, or leave it out: ignore = ["{variable.name}"]'
                    )
                self.account.notes.append(
                    f"took the square {variable} for a view; ignore = [...] in a card leaves it out"
                )
            elif self.n not in value.shape and any(
                self.n / 2 <= length <= self.n * 2 and length not in widths for length in value.shape
            ):
                raise BenchError(
                    f"{variable} does not match the {self.n} labels; give it one row per sample, or if it is "
                    f'not a view, leave it out in a card: ignore = ["{variable.name}"]'
                )
        if not views:
            wanted = f"of widths {list(self.expected.dims)}" if self.expected else f"for the {self.n} labels"
            raise BenchError(f"found no views {wanted} among {self.contents()}; {_NAME_THE_VIEWS}")
        if len(views) == 1 and views[0].value.ndim > 2:
            raise BenchError(
                f"{views[0]} has more than two axes, and any could count the views; "
                "save each view as its own matrix"
            )
        self.rest = [variable for variable in self.rest if variable not in views]
        return views

    def is_free_view(self, variable: _Variable) -> bool:
        value = variable.value
        if not (_is_matrix(value) and self.fits(value)) or self.is_graph(variable.short, value):
            return False
        if self.labels and isinstance(value, np.ndarray) and (axis := labels.one_hot_axis(value)) is not None:
            return not labels.same_classes(value.argmax(axis), self.labels.values)
        return True

    def is_oblong(self, value: Any) -> bool:
        return _is_matrix(value) and self.fits(value) and len(set(value.shape)) > 1

    def is_one_sample(self, value: Any) -> bool:
        return bool(self.expected) and _is_vector(value) and value.size > 1 and self.fits(value)

    def is_graph(self, name: str, value: Any) -> bool:
        return names.is_graph(name) and _is_matrix(value) and _is_square(value, self.n or value.shape[0])

    def name_views(self, part: Part) -> None:
        """Use a list of view names, where the file has one."""
        if not all(names.is_generic_view(view.name) for view in part.views):
            return
        for variable in self.all:
            value = variable.value
            if re.fullmatch(r"feas|(view|fea|feature)s?(names?|meaning)", names.key(variable.short)):
                text = (
                    [str(x).strip() for x in value.ravel()]
                    if _is_vector(value) and value.dtype.kind == "U"
                    else []
                )
                if all(text) and len(text) == len(set(text)) == len(part.views):
                    part.views = [
                        replace(view, name=name) for view, name in zip(part.views, text, strict=True)
                    ]

    def report_rest(self) -> None:
        doubtful = [
            v
            for v in self.rest
            if (isinstance(v.value, Unreadable) and not names.is_metadata(v.short))
            or any(self.fits(m.value) and math.prod(m.value.shape) > 1 for m in v.members)
        ]
        if doubtful:
            self.account.notes.append(
                f"not taken for views: {names.listing(doubtful)}; views = [...] in a card chooses them"
            )
        if others := [variable for variable in self.rest if variable not in doubtful]:
            self.account.reading.append(f"not used: {names.listing(others)}")


def array_block(name: str, place: str, value: Any) -> Block:
    """A view from an array, which must hold real numbers."""
    if isinstance(value, Unreadable):
        raise BenchError(f"{place} {value.reason}")
    if isinstance(value, Cell) and len(value.items) == 1:
        return array_block(name, place, value.items[0])
    if not _is_numeric(value) or value.dtype.kind == "c":
        kind = "a cell" if isinstance(value, Cell) else "complex numbers" if _is_numeric(value) else "text"
        raise BenchError(
            f"{place} holds {kind}, but a view must be a matrix of real numbers; convert it first"
        )
    if 0 in value.shape:
        raise BenchError(f"{place} is empty; fill it, or {_NAME_THE_VIEWS}")
    # A sparse matrix may be of any shape at no cost, until it is numbered and made dense.
    Budget().spend(math.prod(value.shape), f"{place} ({' x '.join(map(str, value.shape))})")
    if value.ndim < 2:
        value = value.reshape(-1, 1)
    return Block(name, place, value, Axis.plain("row", value.shape[0]), Axis.plain("column", value.shape[-1]))


def _label_rank(name: str) -> int:
    """2 for a usual name of labels, 1 for a name that contains one, else 0."""
    if names.is_label(name):
        return 2
    return int(
        bool(re.search(r"label|truth|gnd|^(y|gt)\d+$|^l$", names.key(name))) and not names.is_metadata(name)
    )


def _try_labels(variable: _Variable) -> Column | BenchError:
    try:
        return _labels_in(variable)
    except BenchError as error:
        return error


def _labels_in(variable: _Variable) -> Column:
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
    if isinstance(value, Cell) or value.dtype.kind == "c":
        raise BenchError(f"{place} does not hold one label per sample; save the labels as a vector")
    if not isinstance(value, np.ndarray):
        if math.prod(value.shape) > 50_000_000:
            raise BenchError(f"{place} is too large to be labels; save them as a vector")
        value = value.toarray()
    return labels.label_column(place, value)


def _is_numeric(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biufc"


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and labels.is_vector(value)


def _is_matrix(value: Any) -> bool:
    return _is_numeric(value) and sum(length > 1 for length in value.shape) > 1


def _is_square(value: Any, side: int) -> bool:
    return tuple(value.shape) == (side, side)


def _holds_matrices(value: Any) -> bool:
    if isinstance(value, Cell):
        return any(_is_numeric(item) and math.prod(item.shape) > 1 for item in value.items)
    return _is_matrix(value)
