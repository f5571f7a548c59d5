"""From the names that `bench check` is given to the checks of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import torch

from benchmark._check import damage as damage_checks
from benchmark._check import methods, metrics, raw_damage
from benchmark._check.subject import Subject
from benchmark._check.verdicts import Verdict, verdicts
from benchmark._engine import devices
from benchmark._errors import BenchError
from benchmark._plugins import damage, loading, registry
from benchmark._runner.settings import variants
from benchmark._runner.workers.pool import Workers

Examination = tuple[str, Iterator[Verdict]]


def examinations(
    names: Sequence[str], files: Sequence[Path], settings: Mapping[str, str], device: str, workers: Workers
) -> tuple[list[Examination], list[str]]:
    """Each plugin's verdicts, not yet computed, and the methods whose plugin is broken."""
    loading.load(files, ["condition", "scenario", "metric"])
    others = {name: _other_kinds(name.lower()) for name in names}
    wanted = [name for name, found in others.items() if not found or name.lower() in registry.methods]
    entries, lost = loading.select(wanted, files) if wanted else ([], [])
    place = devices.first(device)
    torch.set_num_threads(1)
    subjects = [
        Subject(v.entry, files, place, v.settings, workers)
        for v in variants(entries, settings, {}, None, lost)
    ]
    of_methods = [(subject.entry.name, verdicts(methods.CHECKS, subject)) for subject in subjects]
    return [*of_methods, *(each for found in others.values() for each in found)], lost


def _other_kinds(name: str) -> list[Examination]:
    found: list[Examination] = []
    for kind in ("condition", "scenario"):
        entry = registry.BY_KIND[kind].get(name)
        text = f"{name}-{damage.example_level(entry)}" if entry and entry.default is None else name
        with suppress(BenchError):
            chosen = damage.named(kind, text)
            checks = raw_damage.CHECKS if getattr(chosen.entry, "modality", None) else damage_checks.CHECKS
            found.append((f"{name}, a {kind}", verdicts(checks, chosen)))
    if name in registry.metrics:
        found.append((f"{name}, a metric", verdicts(metrics.CHECKS, registry.metrics[name])))
    return found
