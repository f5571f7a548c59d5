"""A MuData file as the members of a folder: a view for each modality, and `obs` as a table."""

from dataclasses import replace

from benchmark._data import names
from benchmark._data.draft import Account, Block, Part
from benchmark._data.infer.align import counts_rows
from benchmark._data.infer.tables.folders import parts_from_members
from benchmark._data.layout import Expected, Layout
from benchmark._data.limits import Budget
from benchmark._data.readers import MUDATA
from benchmark._data.readers.frames import FRAME_FORMAT
from benchmark._data.readers.h5mu import read_h5mu
from benchmark._data.readers.members import Member
from benchmark._data.readers.tabular import RawTable
from benchmark._data.readers.values import NamedMatrix
from benchmark._errors import BenchError


def parts_with_mudata(
    files: dict[str, Member], layout: Layout, account: Account, expected: Expected | None, budget: Budget
) -> list[Part]:
    """`obs` holds the labels, unless another file does. Then it may still hold the groups or the split."""
    tables = {name: file for name, file in files.items() if file.suffix != MUDATA}
    has_label_file = any(_is_label_file(name, file, layout) for name, file in tables.items())
    column = layout.label_column or layout.labels
    carded = {names.key(name) for name in (column, layout.group, layout.split) if isinstance(name, str)}
    members = dict(tables)
    for name, file in files.items():
        if name in tables:
            continue
        part = names.split_part(name)[1] if len(files) - len(tables) > 1 else None
        prefix = f"{part}/" if part else ""
        matrices, obs = read_h5mu(file.path, budget, carded)
        if not has_label_file and _holds_labels(obs, column):
            role, layout = "labels", replace(layout, labels=None, label_column=column)
        elif tables or expected:
            role = "description"
        else:
            held = names.listing(obs.records[0].cells[1:], 20) or "none"
            missing = f"no column {column!r}" if column else "no column called label"
            raise BenchError(
                f"obs has {missing} (its columns are {held}); "
                'name the column of labels in a card: labels = "..."'
            )
        found = {
            prefix + modality: Member(prefix + modality, file.path, matrix=matrix)
            for modality, matrix in matrices.items()
            if not layout.ignores(modality)
        }
        found[prefix + role] = Member(f"{prefix}obs", file.path, obs)
        if twice := next((base for base in found if base in members), None):
            raise BenchError(
                f"{members[twice].path.name} and {file.place} both hold {twice}; give the path of one, "
                f'or say ignore = ["{file.path.name}"] in a card'
            )
        members |= found
        layout = replace(layout, files={**layout.files, f"{prefix}obs": FRAME_FORMAT})
    parts = parts_from_members(members, layout, account, expected, budget)
    by_place = {member.place: member.matrix for member in members.values()}
    for each in parts:
        each.views = [_with_names(view, by_place.get(view.place)) for view in each.views]
        each.masks = [_with_names(mask, by_place.get(mask.place)) for mask in each.masks]
    return parts


def _is_label_file(name: str, file: Member, layout: Layout) -> bool:
    base = names.split_part(name)[0]
    if layout.labels:
        return file.is_called(layout.labels, base)
    return names.is_label(base) or "label" in names.key(base)


def _holds_labels(obs: RawTable, column: str | None) -> bool:
    headings = obs.records[0].cells.tolist()
    return names.key(column) in map(names.key, headings) if column else any(map(names.is_label, headings))


def _with_names(view: Block, matrix: NamedMatrix | None) -> Block:
    if matrix is None:
        return view
    columns = replace(view.columns, names=matrix.features)
    return replace(
        view,
        rows=replace(view.rows, names=matrix.samples),
        columns=replace(columns, automatic=counts_rows(columns)),
        samples_in="rows",
    )
