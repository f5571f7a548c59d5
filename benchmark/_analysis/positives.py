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
    """Give all runs on the same data the same one: that of its card now, or else that of its newest run."""
    settled: dict[str, int | None] = {}
    for run in sorted(runs, key=lambda run: (not run.shipped, run.record.created), reverse=True):
        info = run.record.dataset
        if len(info.class_names) != 2:
            continue
        if info.content_hash not in settled:
            settled[info.content_hash] = info.class_names.index(name) if (name := _positive(info)) else None
        number = settled[info.content_hash]
        name = "" if number is None else info.class_names[number]
        run.record = replace(run.record, dataset=replace(info, positive=name))


def _positive(info: DatasetInfo) -> str:
    card = None
    with suppress(BenchError):
        card = _data.card_at(Path(info.location)) if info.location else _data.cards().get(info.name)
    try:
        return positive_class(card.layout.positive, tuple(info.class_names)) if card else info.positive
    except BenchError as error:
        log.warning("warning: %s: %s", info.title, error)
        return ""
