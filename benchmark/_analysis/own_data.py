"""Telling a user's datasets apart, and finding the one that a path means.

A dataset is named after its file, so two files can have one name. Runs of one name are on one dataset if
they were read from the same place or had the same content. Its older contents are its older versions. The
same content under two names is one dataset too, and keeps the first name.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from benchmark import _data
from benchmark._analysis.runs import Run
from benchmark._errors import BenchError
from benchmark._store.record import DatasetInfo

_UNPLACED = ""  # Not every run says where its data was.


@dataclass(frozen=True)
class DataFile:
    """A user's file, folder or card, as it is now."""

    location: str
    name: str
    hashes: frozenset[str]  # Its content's, under each way to treat gaps. Empty if it cannot be read.

    @classmethod
    def at(cls, text: str) -> "DataFile | None":
        """None if nothing is there, or if `text` is the name of a built-in dataset."""
        path, found = os.path.expanduser(text), []  # noqa: PTH111 (pathlib raises on an unknown user)
        if text.strip().lower() in (*_data.suites(), *_data.cards()) or not os.path.exists(path):  # noqa: PTH110
            return None
        for impute, drop in ((False, False), (True, False), (False, True), (True, True)):
            options = _data.DataOptions(
                offline=True, impute=impute, drop_incomplete=drop, keep_absent=True, device=None
            )
            try:
                found.append(_data.load(text, options))
            except BenchError:
                continue
            if not (impute or drop or found[0].has_absent_views):
                break
        name = found[0].name if found else Path(text).stem
        return cls(str(Path(path).resolve()), name, frozenset(dataset.content_hash for dataset in found))


def tell_apart(runs: Iterable[Run], files: Collection[DataFile], taken: Collection[str]) -> None:
    """Give copies of a dataset one name, and rename datasets that share one after the end of their paths.

    `files` are those that the user named: their content identifies runs that have no location.
    """
    runs, named = sorted(runs, key=lambda run: run.record.created), defaultdict(list)
    _name_copies_alike([run for run in runs if run.record.dataset.location])
    for run in runs:
        named[run.record.dataset.name].append(run)
    for name, alike in named.items():
        homes = _homes([run.record.dataset for run in alike], [file for file in files if file.name == name])
        places = set(homes) - {_UNPLACED}
        if len(set(homes)) == 1:
            continue
        names = {place: _ending(place, places, {*taken, *named}) for place in places}
        if len(places) == 1:
            names = {places.pop(): name, _UNPLACED: f"{name} (another file)"}
        for run, home in zip(alike, homes, strict=True):
            if (new := names.get(home, name)) != name:
                run.record = replace(run.record, dataset=replace(run.record.dataset, name=new, title=new))


def _name_copies_alike(runs: Sequence[Run]) -> None:
    """`runs` come oldest first. Two places are copies while their newest runs have the same content."""
    newest = {run.record.dataset.location: run.record.dataset for run in runs}
    first: dict[str, DatasetInfo] = {}
    for info in newest.values():
        first.setdefault(info.content_hash, info)
    for run in runs:
        info = run.record.dataset
        original = first[newest[info.location].content_hash]
        if original.location != info.location:
            run.record = replace(run.record, dataset=replace(info, name=original.name, title=original.title))


def _homes(datasets: Sequence[DatasetInfo], files: Collection[DataFile]) -> list[str]:
    """For each of `datasets`, which come oldest first, a location that stands for all of its versions."""
    newest = {info.location: info.content_hash for info in datasets if info.location}
    by_content = {content: place for place, content in reversed(newest.items())}
    for info in datasets:
        if info.location:
            by_content.setdefault(info.content_hash, by_content[newest[info.location]])
    places = set(by_content.values())
    otherwise = places.pop() if len(places) == 1 else _UNPLACED
    for file in files:
        for content in file.hashes & {info.content_hash for info in datasets}:
            by_content.setdefault(content, by_content.get(newest.get(file.location, ""), file.location))
    return [by_content.get(info.content_hash, otherwise) for info in datasets]


def _ending(place: str, places: Collection[str], taken: Collection[str]) -> str:
    """The shortest end of the path that no other has."""
    others = [PurePath(other).parts for other in places if other != place]
    parts = PurePath(place).parts
    for count in range(1, len(parts)):
        ending = "/".join(parts[-count:])
        if ending not in taken and all(other[-count:] != parts[-count:] for other in others):
            return ending
    return place


def holding(file: DataFile, runs: Iterable[Run]) -> str | None:
    """The dataset that has what `file` holds now, in some version. A copy under another name counts."""
    same = [run for run in runs if run.record.dataset.content_hash in file.hashes and not run.shipped]
    return min(same, key=lambda run: run.stored_name != file.name).record.dataset.name if same else None


def once_at(text: str, file: DataFile | None, runs: Sequence[Run]) -> str | None:
    """The dataset that was read from the path `text`, which is gone. A file that has changed is refused."""
    if file is None:
        path = PurePath(text)
        datasets = [(run.record.dataset, run.stored_name) for run in runs if not run.shipped]
        placed = {d.name for d, _ in datasets if PurePath(d.location).parts[-len(path.parts) :] == path.parts}
        stems = (path.name, f"{path.name} (own)", path.stem)
        found = placed or {d.name for d, name in datasets if name in stems and not d.location}
        if len(found) > 1:
            raise BenchError(f"{text} could mean {' or '.join(sorted(found))}: name one")
        return found.pop() if found else None
    for run in sorted(runs, key=lambda run: run.record.created, reverse=True):
        if run.record.dataset.location == file.location:
            raise BenchError(
                f"{text} has changed since its runs were made, or is read differently: run it again, "
                f"or write {run.record.dataset.name} for those runs"
            )
    if namesakes := sorted({run.record.dataset.name for run in runs if run.stored_name == file.name}):
        raise BenchError(
            f"no stored run is on what {text} holds now: run it, or write {' or '.join(namesakes)} "
            "for the runs on other data of that name"
        )
    return file.name if file.hashes else None
