"""Defaults that were not the same in every run, such as one that a plugin takes from the environment."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from benchmark._analysis.runs import Run


def expose_varying(runs: Iterable[Run]) -> None:
    """Turn such a default into a setting that was asked for, so that each value has a row of its own."""
    alike = defaultdict(list)
    for run in runs:
        record = run.record
        alike[record.method.name, record.method.code, record.dataset_label].append(run)
    for group in alike.values():
        values = defaultdict(set)
        for run in group:
            for name, value in run.record.defaults.items():
                values[name].add(repr(value))
        varying = {name for name, found in values.items() if len(found) > 1}
        for run in group if varying else ():
            record = run.record
            config = record.defaults | record.config
            shown = {k: v for k, v in config.items() if k in varying and k not in record.chosen}
            defaults = {name: value for name, value in record.defaults.items() if name not in varying}
            run.record = replace(record, config=config, defaults=defaults, settings=record.settings | shown)
