"""Ending the processes that a run has started, a plugin's own among them."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil


def children(parent: int | None = None, besides: Collection[int] = ()) -> list[psutil.Process]:
    """The children of a process, by default this one, without those whose IDs are in `besides`."""
    try:
        return [child for child in psutil.Process(parent).children() if child.pid not in besides]
    except psutil.Error:
        return []


def kill_trees(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Kill each root and all that descends from it, and return them. psutil spares an ID that was reused."""
    doomed = []
    for root in roots:
        with suppress(psutil.Error):
            doomed += [root, *root.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    return doomed
