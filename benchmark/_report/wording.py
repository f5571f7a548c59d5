"""What conditions, scenarios and metrics are, in the words of captions."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row, value_text
from benchmark._plugins import registry
from benchmark._protocol.naming import family_and_level
from benchmark._protocol.protocol import standard_conditions
from benchmark._report.scope import Scope


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def is_standard(condition: str) -> bool:
    """Whether every run is evaluated under it, without being asked."""
    family, level = family_and_level(condition)
    return condition in (CLEAN, *standard_conditions(views=2)) or (family == "noisy-view" and bool(level))


def level_of(kind: str, name: str) -> float | None:
    """That of a condition or scenario. A bare name has its default level, if its plugin is loaded."""
    if entry := registry.BY_KIND[kind].get(name):
        return entry.default
    return family_and_level(name)[1]


def explained(kind: str, name: str, varying: bool = False) -> str:
    """A sentence on a condition or scenario, or if `varying` on its family. Empty without its plugin."""
    entries = registry.BY_KIND[kind]
    family = name if name in entries else family_and_level(name)[0]
    entry = entries.get(family)
    if not (entry and entry.about):
        return ""
    about = entry.about.rstrip(".")
    if about[1:2].islower() or about[1:2] == " ":
        about = about[0].lower() + about[1:]
    if getattr(entry, "modality", None):
        about += ", before the encoder"
    if "LEVEL" not in about:
        return f"In the {kind} {family if varying else name}, {about}."
    if varying:
        return f"In the {kind} {family} at level L, {about.replace('LEVEL', 'L')}."
    return f"In the {kind} {name}, {about.replace('LEVEL', f'{level_of(kind, name):g}')}."


def held_fixed(scope: Scope, base: Row, points: Sequence[Row], labels: Sequence[str]) -> str:
    """The settings that other runs of the method vary, with the values that all these points have."""
    records = [run.record for run in scope.results.runs if run.record.method.name == base.method]
    varied = {name for record in records for name in record.differing}
    varied |= {
        name for sweep in scope.results.sweeps if sweep.base.method == base.method for name in sweep.names
    }
    varied -= {
        name for point in points for name, value in point.settings if (name, value) not in points[0].settings
    }
    clauses = []
    for name in sorted(varied):
        titles = defaultdict(list)
        for label in labels:
            runs = [run.record for point in points for run in scope.cell(point, label).runs]
            values = {
                value_text((run.defaults | run.config).get(name)) for run in runs if name not in run.chosen
            }
            if len(values) == 1:
                titles[values.pop()].append(scope.dataset_title(label))
        if titles:
            each = (f"{value} on {listed(where)}" for value, where in titles.items())
            shown = next(iter(titles)) if len(titles) == 1 else ", ".join(each)
            clauses.append(f"{scope.setting_title(name)} = {shown}")
    if not clauses:
        how = "tuned" if base.protocol.trials else "its defaults"
        return f"The other settings of {scope.title(base)} are {how}."
    return f"Held fixed for {scope.title(base)}: {'; '.join(clauses)}."


def described(metric: str, aside: Callable[[str, str], str], bins: int) -> str:
    """`aside` is a ledger's."""
    found = metric_named(metric)
    return sentences(aside(found.caption(bins), found.title), "Lower is better." if found.better < 0 else "")
