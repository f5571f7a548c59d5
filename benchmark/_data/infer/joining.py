"""Joining the parts of a stored split, and telling of the gaps that are left."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmark._data import names
from benchmark._data.dataset import DataOptions
from benchmark._data.draft import Account, Block
from benchmark._data.infer import align
from benchmark._data.infer.features import column_order, feature_names
from benchmark._data.infer.samples import FOR_ABSENT, Samples
from benchmark._encode.items import NOUNS
from benchmark._errors import BenchError


def join_views(pieces: Sequence[Samples], options: DataOptions, account: Account) -> list[Block]:
    """Each view's parts one under another, with views and columns matched by name."""
    first, joined = pieces[0], []
    later = [_matched(first, piece, options) for piece in pieces[1:]]
    for view in first.views:
        found = [held.get(names.key(view.name)) for held in later]
        arrays = [view.values]
        for piece, other in zip(pieces[1:], found, strict=True):
            arrays.append(
                _like(view, other) if other else np.full((len(piece.rows), len(view.columns)), np.nan)
            )
        others = [other for other in found if other]
        place = " + ".join(block.place for block in (view, *others))
        joined.append(
            replace(
                view, place=place, values=np.ascontiguousarray(np.vstack(arrays) if found else view.values)
            )
        )
        holds = NOUNS[view.raw.kind] if view.raw else f"samples in {view.samples_in}"
        account.reading.append(f"view {view.name}: {place}, {holds}")
    return joined


def _matched(first: Samples, piece: Samples, options: DataOptions) -> dict[str, Block]:
    """A later part's views by name. It may lack some of the training part's, if it is plain which."""
    wanted, held = ({names.key(view.name): view for view in side.views} for side in (first, piece))
    lacking = [view for name, view in wanted.items() if name not in held]
    one, other = (names.listing(view.place for view in side.views) for side in (first, piece))
    differ = f"the parts of the split have different views, [{one}] and [{other}]; give each view both"
    widths = [len(view.columns) for view in first.views]
    # The elements of a shorter cell are numbered afresh, so only their widths can tell them apart.
    is_unclear = any("{" in view.place and widths.count(len(view.columns)) > 1 for view in piece.views)
    if held.keys() - wanted.keys() or len(held) < len(piece.views) or (lacking and is_unclear):
        raise BenchError(differ)
    if lacking and options.drop_incomplete:
        raise BenchError(f"{differ}, or leave out --drop-incomplete, which would drop that whole part")
    if lacking and not options.allows_absent:
        raise BenchError(f"{differ}. If {lacking[0].name} is absent there, {FOR_ABSENT}")
    return held


def _like(view: Block, other: Block) -> np.ndarray:
    if (view.raw and view.raw.kind) != (other.raw and other.raw.kind):
        raise BenchError(
            f"{view.place} and {other.place} are different kinds of view; give both parts one kind"
        )
    if len(other.columns) != len(view.columns):
        raise BenchError(
            f"{other.place} has {len(other.columns)} features but {view.place} has {len(view.columns)}; "
            "give both parts the same ones"
        )
    wanted, held = feature_names(view), feature_names(other)
    return (
        other.values[:, column_order(held, wanted, other.place, view.place)]
        if wanted and held and not view.raw
        else other.values
    )


def join_ids(pieces: Sequence[Samples]) -> np.ndarray | None:
    lists = [piece.rows.names for piece in pieces if piece.rows.names is not None]
    if len(lists) < len(pieces):
        return None
    ids = np.array([name for part in lists for name in part.tolist()], dtype=str)
    are_counters = all(piece.rows.automatic or align.counts_rows(piece.rows) for piece in pieces)
    return None if are_counters and len(np.unique(ids)) < len(ids) else ids  # Each part numbers its own rows.


def without_empty_features(view: Block, account: Account) -> Block:
    """Nothing can be imputed in a feature that no sample has, as when the few that had it were dropped."""
    if not np.isnan(view.values[0]).any() or not (empty := np.isnan(view.values).all(0)).any():
        return view
    if empty.all():
        raise BenchError(
            f"the view {view.name} ({view.place}) is empty for every sample that is used; "
            "leave it out with views = [...] in a card"
        )
    shown = names.listing(view.columns.at(j) for j in np.flatnonzero(empty).tolist())
    account.notes.append(f"{view.place}: left out {shown}: no sample that is used has a value there")
    view = view.take_columns(~empty)
    return replace(view, values=np.ascontiguousarray(view.values))


def report_gaps(joined: Sequence[Block], account: Account) -> None:
    absent = np.column_stack([np.isnan(view.values).all(1) for view in joined])
    gaps = {
        view.name: int(np.isnan(view.values).sum() - rows.sum() * len(view.columns))
        for view, rows in zip(joined, absent.T, strict=True)
    }
    if total := sum(gaps.values()):
        where = ", ".join(f"{count} in view {name}" for name, count in gaps.items() if count)
        account.notes.append(
            f"imputing {total} empty cell{'s' if total > 1 else ''} from the training rows ({where})"
        )
    if absent.any():
        counts = [f"{n} of {view.name}" for view, n in zip(joined, absent.sum(0), strict=True) if n]
        bare = f"; {absent.all(1).sum()} samples have no view at all" if absent.all(1).any() else ""
        account.notes.append(f"rows that are empty, and count as absent views: {', '.join(counts)}{bare}")
