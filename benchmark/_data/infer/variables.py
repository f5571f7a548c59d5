"""Which variables of a MAT, NPZ or HDF5 file are the views, and which the labels."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._data import names
from benchmark._data.draft import Account, Axis, Block, Column, Part
from benchmark._data.infer import labels, stored_split
from benchmark._data.infer.arrays import (
    Variable,
    array_block,
    check_triplets,
    holds_matrices,
    is_binary,
    is_matrix,
    is_numeric,
    is_square,
    is_triplets,
    is_vector,
    labels_in,
    side_by_side,
    try_labels,
)
from benchmark._data.layout import Expected, Layout, ViewSpec
from benchmark._data.readers.npy import PICKLED
from benchmark._data.readers.values import CellArray, Unreadable
from benchmark._errors import BenchError

_NAME_THE_VIEWS = 'name the views in a card: views = ["...", "..."]'
_MAX_VIEWS = 100  # A wider matrix is no mask of views.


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
                holds_matrices(value) and names.key(names.split_part(name)[0]) in paired
                for name, value in stored.items()
            )
        if layout.labels:
            return names.key(layout.labels) in paired
        bases = [names.split_part(name)[0] for name in stored]
        return len(paired) > 1 and any(
            names.key(base) in paired and _label_rank(base.rsplit(".", 1)[-1]) for base in bases
        )

    grouping = {
        part: [Variable(base, name, stored[name]) for base, name in members.items()]
        for part, members in stored_split.group_by_part(stored, is_split).items()
    }
    unsplit = grouping.pop(None) if len(grouping) > 1 else []
    if skipped := [variable for variable in unsplit if holds_matrices(variable.value)]:
        account.notes.append(f"left out, having no train and test parts: {names.listing(skipped)}")
    return [
        _Roles(variables, unsplit, layout, account, expected).assign(part)
        for part, variables in grouping.items()
    ]


class _Roles:
    """Gives each variable of one part its role, taking it out of `rest`."""

    def __init__(
        self,
        variables: list[Variable],
        unsplit: list[Variable],
        layout: Layout,
        account: Account,
        expected: Expected | None,
    ) -> None:
        self.rest = list(variables)
        self.all = variables + unsplit
        self.layout, self.account, self.expected = layout, account, expected
        self.labels: Column | None = None
        self.grouping: list[Variable] = []
        self.n = 0  # The number of samples, where labels tell it.

    def assign(self, name: str | None) -> Part:
        part = Part(name)
        chosen = self.views_on_card()
        if self.expected:
            self.rest = [variable for variable in self.rest if not self.could_be_labels(variable)]
        else:
            part.labels = self.labels = self.find_labels()
            self.n = len(part.labels.values)
            part.split = self.find_split(part.labels.rows)
            part.groups = self.find_groups()
            self.report_other_labels(part.labels)
        part.masks = self.mask_in_pieces()
        views = chosen or [(variable, None) for variable in self.find_views()]
        if self.layout.id is not False:
            named = self.layout.id if isinstance(self.layout.id, str) else None
            part.ids = self.find_ids(named, views[0][0])
        check_triplets([variable for variable, _ in views], self.n)
        part.masks += self.spare_masks(views[0][0])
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

    def named(self, key: str, wanted: str) -> Variable:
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

    def views_on_card(self) -> list[tuple[Variable, ViewSpec | None]]:
        chosen: list[tuple[Variable, ViewSpec | None]] = []
        for view in self.layout.views:
            matrices = [v.name for v in self.all if holds_matrices(v.value) and not self.could_be_labels(v)]
            sole = matrices[0] if view.columns and len(matrices) == 1 else None
            members = self.named("views", view.source or sole or view.name).members
            chosen += [(m, view if len(members) == 1 else replace(view, source=view.name)) for m in members]
        return chosen

    def could_be_labels(self, variable: Variable) -> bool:
        if self.layout.labels:
            return names.key(variable.name) == names.key(self.layout.labels)
        return bool(_label_rank(variable.short)) and not isinstance(try_labels(variable), BenchError)

    def find_labels(self) -> Column:
        if self.layout.labels:
            return labels_in(self.named("labels", self.layout.labels))
        lengths = {n for v in self.all for m in v.members if is_matrix(m.value) for n in m.value.shape}
        tried = {v: try_labels(v) for v in self.rest if _label_rank(v.short)}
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
        for rival in rivals:
            other = (rival.place, fitting[rival].values)
            self.account.notes += labels.other_labels_note(*other, fitting[best], "labels", rival.name)
        self.rest = [variable for variable in self.rest if variable not in columns]
        return fitting[best]

    def report_other_labels(self, taken: Column) -> None:
        """Set aside what is named like a second labelling, or mostly agrees with the first."""
        for variable in list(self.rest):
            is_named = names.is_other_labels(variable.short) or _label_rank(variable.short)
            other = try_labels(variable) if is_named or is_vector(variable.value) else None
            if (
                not isinstance(other, Column)
                or len(other.values) != self.n
                or names.is_generic_view(variable.short)
            ):
                continue
            one, two = labels.as_text(other.values), labels.as_text(taken.values)
            if is_named or (set(one) == set(two) and (one == two).mean() > 0.5 and not _is_flag(variable)):
                self.rest.remove(variable)
                if not self.layout.labels:
                    self.account.notes += labels.other_labels_note(
                        variable.place, other.values, taken, "labels", variable.name
                    )

    def find_split(self, rows: Axis) -> Column | None:
        vectors = {v.name: v for v in self.rest if is_vector(v.value)}
        lists = {part: vectors[name] for part, name in stored_split.row_lists(vectors).items()}
        if self.layout.split:
            column: Column | None = self.carded_vector("split", self.layout.split)
        else:
            found = self.vectors(names.is_split, stored_split.holds_parts)
            self.rest = [variable for variable in self.rest if variable not in found]
            column = stored_split.one_of([v.column for v in found], self.layout, self.account)
        if column and len(column.values) == self.n:
            return column
        if column and column.place not in (variable.place for variable in lists.values()):
            side = names.split_part(column.place)[1] or "test"
            lists = {side: Variable(column.place, column.place, column.values)}
        self.rest = [variable for variable in self.rest if variable not in lists.values()]
        columns = {part: variable.column for part, variable in lists.items()}
        return stored_split.from_row_lists(columns, rows, self.layout, self.account) if columns else None

    def mask_in_pieces(self) -> list[Block]:
        """A mask that is stored as one vector for each view: in a cell, or as `mask1` and `has_audio`."""
        pieces = [
            v
            for v in self.rest
            if (self.layout.is_mask(v.short, v.place) if isinstance(v.value, CellArray) else _is_flag(v))
            and all(is_vector(member.value) and is_binary(member.value) for member in v.members)
        ]
        sizes = [member.value.size for v in pieces for member in v.members]
        if len(sizes) < 2 or set(sizes) != {self.n or sizes[0]}:
            return []
        self.rest = [variable for variable in self.rest if variable not in pieces]
        word = "missing" if names.marks_absence(pieces[0].short) else "present"
        return [side_by_side(word if pieces[1:] else pieces[0].short, pieces)]

    def spare_masks(self, view: Variable) -> list[Block]:
        lengths = {self.n} if self.n else set(getattr(view.value, "shape", ()))
        found = [
            v
            for v in self.rest
            if is_matrix(v.value)
            and v.value.ndim == 2
            and lengths & set(v.value.shape)
            and min(v.value.shape) <= _MAX_VIEWS
            and is_binary(v.value)
            and (
                self.layout.is_mask(v.short, v.place)
                or not (self.layout.views or self.is_one_hot_copy(v.value))
            )
        ]
        self.rest = [variable for variable in self.rest if variable not in found]
        return [array_block(variable.short, variable.place, variable.value) for variable in found]

    def no_labels(self) -> BenchError:
        unreadable = [f"; {v.place} {v.value.reason}" for v in self.all if isinstance(v.value, Unreadable)]
        return BenchError(
            f"found no labels among {self.contents()}; call them Y, gt or labels, or name them in a card: "
            f'labels = "..."{"".join(unreadable[:1])}'
        )

    def carded_vector(self, key: str, named: str) -> Column:
        variable = self.named(key, named)
        if not is_vector(variable.value):
            raise BenchError(f"the card's {key}, {variable}, must hold one value per sample")
        return variable.column

    def vectors(
        self, is_named: Callable[[str], bool], holds: Callable[[list[str]], bool] = lambda _: False
    ) -> list[Variable]:
        """Those with a value for each sample, and with a role's usual name or words."""
        for variable in self.rest:
            if isinstance(variable.value, Unreadable) and is_named(variable.short):
                raise BenchError(
                    f"{variable.place} {variable.value.reason}. If it has no bearing on the split, "
                    f"say in a card: ignore = {names.quoted([variable.name])}"
                )
        return [
            v
            for v in self.rest
            if is_vector(v.value)
            and v.value.size == self.n
            and (is_named(v.short) or (v.value.dtype.kind == "U" and holds(v.value.ravel().tolist())))
        ]

    def find_groups(self) -> list[Column]:
        if self.layout.group is not None:
            return [self.carded_vector("group", self.layout.group)] if self.layout.group else []
        named = self.vectors(names.is_group)
        self.grouping = [
            v
            for v in self.rest
            if v in named or (names.is_id(v.short) and is_vector(v.value) and v.value.size == self.n)
        ]
        self.rest = [variable for variable in self.rest if variable not in self.grouping]
        return [variable.column for variable in self.grouping]

    def find_ids(self, named: str | None, view: Variable) -> Column | None:
        if named:
            return self.carded_vector("id", named)
        lengths = (self.n,) if self.n else getattr(view.value, "shape", ())
        for variable in dict.fromkeys([*self.rest, *self.grouping]):
            value = variable.value
            if (
                names.is_id(variable.short)
                and is_vector(value)
                and value.size in lengths
                and len(np.unique(value)) == value.size
            ):
                self.rest = [other for other in self.rest if other is not variable]
                return variable.column
        return None

    def fits(self, value: Any) -> bool:
        lengths = self.expected.dims if self.expected else (self.n,)
        if self.expected and is_numeric(value) and value.ndim > 2:
            return True
        if self.expected:
            lengths = (*lengths, sum(lengths))
        return is_numeric(value) and any(length in lengths for length in value.shape)

    def find_views(self) -> list[Variable]:
        for variable in self.rest:
            if variable.value is PICKLED and not (
                names.is_metadata(variable.short) or names.is_id(variable.short)
            ):
                raise BenchError(
                    f"{variable.place} {PICKLED.reason}, or leave it out with ignore = [...] in a card"
                )
        return self.cell_of_views() or self.numbered_views() or self.free_views()

    def cell_of_views(self) -> list[Variable]:
        cells = [v for v in self.rest if isinstance(v.value, CellArray) and holds_matrices(v.value)]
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

    def numbered_views(self) -> list[Variable]:
        """`x1`, `x2`, ...: all are views, so one of the wrong length is an error and not an extra."""
        families: dict[str, list[Variable]] = {}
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

    def free_views(self) -> list[Variable]:
        known = {names.key(name) for name in self.expected.names} if self.expected else set()
        views = [
            v
            for v in self.rest
            if self.is_free_view(v)
            or (is_numeric(v.value) and names.key(v.short) in known)
            or self.is_one_sample(v.value)
        ]
        widths = {length for view in views for length in view.value.shape}
        for variable in self.rest:
            value = variable.value
            if not (self.n and is_matrix(value)):
                continue
            if variable in views and is_square(value, self.n):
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
                check_triplets([variable], self.n)
                raise BenchError(
                    f"{variable} does not match the {self.n} labels; give it one row per sample, or if it is "
                    f'not a view, leave it out in a card: ignore = ["{variable.name}"]'
                )
        if not views:
            check_triplets(self.rest, self.n)
            wanted = f"of widths {list(self.expected.dims)}" if self.expected else f"for the {self.n} labels"
            raise BenchError(f"found no views {wanted} among {self.contents()}; {_NAME_THE_VIEWS}")
        if len(views) == 1 and views[0].value.ndim > 2:
            raise BenchError(
                f"{views[0]} has more than two axes, and any could count the views; "
                "save each view as its own matrix"
            )
        self.rest = [variable for variable in self.rest if variable not in views]
        return views

    def is_free_view(self, variable: Variable) -> bool:
        value = variable.value
        if not (is_matrix(value) and self.fits(value)) or self.is_graph(variable.short, value):
            return False
        return not self.is_one_hot_copy(value)

    def is_one_hot_copy(self, value: Any) -> bool:
        axis = labels.one_hot_axis(value) if isinstance(value, np.ndarray) else None
        return bool(
            self.labels and axis is not None and labels.same_classes(value.argmax(axis), self.labels.values)
        )

    def is_oblong(self, value: Any) -> bool:
        return is_matrix(value) and self.fits(value) and len(set(value.shape)) > 1

    def is_one_sample(self, value: Any) -> bool:
        return bool(self.expected) and is_vector(value) and value.size > 1 and self.fits(value)

    def is_graph(self, name: str, value: Any) -> bool:
        return names.is_graph(name) and is_matrix(value) and is_square(value, self.n or value.shape[0])

    def name_views(self, part: Part) -> None:
        """Use a list of view names, where the file has one."""
        if not all(names.is_generic_view(view.name) for view in part.views):
            return
        for variable in self.all:
            value = variable.value
            if re.fullmatch(r"feas|(view|fea|feature)s?(names?|meaning)", names.key(variable.short)):
                text = (
                    [str(x).strip() for x in value.ravel()]
                    if is_vector(value) and value.dtype.kind == "U"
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
        if triplets := [v for v in self.rest if is_triplets(v.value, self.n)]:
            self.account.notes.append(
                f"left out {names.listing(triplets)}: to use such triplets, save a sparse matrix"
            )
        if others := [variable for variable in self.rest if variable not in doubtful]:
            self.account.reading.append(f"not used: {names.listing(others)}")


def _label_rank(name: str) -> int:
    """2 for a usual name of labels, 1 for a name that contains one, else 0."""
    if names.is_label(name):
        return 2
    return int(
        bool(re.search(r"label|truth|gnd|^(y|gt)\d+$|^l$", names.key(name))) and not names.is_metadata(name)
    )


def _is_flag(variable: Variable) -> bool:
    """True for `mask2` and `has_audio`, and not for `train_mask`."""
    rest = names.without_mask_word(variable.short)
    return rest not in ("", names.key(variable.short)) and not names.part_named(rest)
