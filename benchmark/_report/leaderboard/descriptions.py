"""What the leaderboard says that things are: from the runs, the plugins and `reports/leaderboard.toml`."""

import tomllib
from collections import defaultdict
from functools import cache
from typing import Any

from benchmark import _paths
from benchmark._analysis.catalog import CLEAN, Metric
from benchmark._analysis.cells import Cell
from benchmark._analysis.marks import Mark
from benchmark._analysis.rows import value_text
from benchmark._plugins import built_in
from benchmark._report.wording import explained
from benchmark._store.record import MethodInfo


def of_method(method: MethodInfo) -> dict[str, str]:
    return {
        "source": method.citation,
        "idea": _of_built_in("ideas", method),
        "fidelity": f"{method.fidelity}. {_texts()['fidelities'].get(method.fidelity, '')}",
    }


def of_metric(metric: Metric, bins: int) -> str:
    return f"{_texts()['metrics'].get(metric.name, '')} {metric.caption(bins)}".strip()


def of_damage(kind: str, name: str) -> str:
    """`kind` is condition or scenario."""
    if name == CLEAN:
        return ""
    return explained(kind, name) or f"The {kind} {name} comes from a plugin."


def settings_of(cell: Cell) -> tuple[tuple[str, str], ...]:
    """Each setting as it was trained. Tuning may have chosen another value for each seed."""
    values: dict[str, set[str]] = defaultdict(set)
    for run in cell.runs:
        for name, value in run.record.config.items():
            values[name].add(value_text(value))
    chosen = {name for run in cell.runs for name in run.record.chosen}
    return tuple(
        (f"{name} (tuned)" if name in chosen else name, " or ".join(sorted(texts)))
        for name, texts in values.items()
    )


def notes_on(method: MethodInfo, samples: str) -> list[Mark]:
    """What may favour the method on the dataset that holds these samples."""
    return [
        Mark(note["word"], note["sentence"], warns=True)
        for note in _texts()["notes"]
        if method.name in note["methods"] and samples in note.get("datasets", [samples])
    ]


def spelt_out(mark: Mark, method: MethodInfo) -> Mark:
    """A method's caveat gets a badge in its own words."""
    if mark.word != "caveat":
        return mark
    return Mark(mark.sentence.removesuffix("."), _of_built_in("caveats", method) or mark.sentence)


def _of_built_in(table: str, method: MethodInfo) -> str:
    """Empty for a user's method, even under a built-in's name."""
    is_built_in = method.code in built_in.versions(built_in.METHODS + method.name)
    return _texts()[table].get(method.name, "") if is_built_in else ""


@cache
def _texts() -> dict[str, Any]:
    return tomllib.loads((_paths.shipped("reports") / "leaderboard.toml").read_text(encoding="utf-8"))
