"""Which class of each dataset is the positive one. It changes no run, so the card has the last word."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmark import _data
from benchmark._analysis.runs import Run
from benchmark._data.infer.labels import positive_class
from benchmark._errors import BenchError
from benchmark._store.record import DatasetInfo

log = logging.getLogger("benchmark")


def settle(runs: Iterable[Run]) -> None:
    """Give all runs on the same data the same one: that of the card that was last used and names one."""
    binary = [run for run in runs if len(run.record.dataset.class_names) == 2]
    settled: dict[str, int] = {}
    newest: dict[tuple[str, str], DatasetInfo] = {}
    for run in sorted(binary, key=lambda run: (not run.shipped, run.record.created), reverse=True):
        newest.setdefault((run.record.dataset.content_hash, run.record.dataset.location), run.record.dataset)
    for info in newest.values():
        if name := _positive(info):
            settled.setdefault(info.content_hash, info.class_names.index(name))
    for run in binary:
        info = run.record.dataset
        name = info.class_names[settled[info.content_hash]] if info.content_hash in settled else ""
        run.record = replace(run.record, dataset=replace(info, positive=name))


def _positive(info: DatasetInfo) -> str:
    """As its card has it now, or else as the run recorded it."""
    card = None
    with suppress(BenchError):
        card = _data.card_at(Path(info.location)) if info.location else _data.cards().get(info.name)
    try:
        return positive_class(card.layout.positive, tuple(info.class_names)) if card else info.positive
    except BenchError as error:
        log.warning("warning: %s: %s", info.title, error)
        return ""
