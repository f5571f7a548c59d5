"""An item with patterns, or with `each`, as plain items."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product

from benchmark._analysis.catalog import CLEAN, OF_PROMISES, metric_named
from benchmark._errors import BenchError, unknown
from benchmark._files import safe_name
from benchmark._protocol.naming import family_and_level
from benchmark._report.scope import Scope
from benchmark._report.spec.schema import PLACEHOLDERS, FigureSpec, Item
from benchmark._report.wording import is_standard

Sets = Mapping[str, Callable[[], Sequence[str]]]


def expanded(item: Item, scope: Scope) -> Iterator[Item]:
    """There are none if a pattern matches nothing."""
    results = scope.results
    added: Sets = {"@added": lambda: [name for name in results.conditions if not is_standard(name)]}
    own = [name for name, metric in results.metrics.items() if not metric.builtin]
    metric_sets: Sets = {
        "@own": lambda: own,
        "@promises": lambda: OF_PROMISES,
        "@chosen": lambda: [scope.metric] if scope.metric else [],
        "@not-on-clean": lambda: [name for name in own if not _has_clean_value(scope, name)],
    }
    lists = {
        "scenarios": _matching(item.scenarios, list(results.scenarios), {}),
        "conditions": _matching(item.conditions, results.conditions, added),
        "metric": _matching(item.metric, list(results.metrics), metric_sets),
    }
    if any(getattr(item, key) and not names for key, names in lists.items()):
        return
    titles = _titles(item.titles, lists["metric"])
    item = item.model_copy(update={key: v for key, v in lists.items() if v} | {"titles": titles})
    if isinstance(item, FigureSpec) and "against" in item.each:
        stored = results.conditions if item.kind == "condition" else list(results.scenarios)
        families = (family_and_level(name)[0] for name in _matching([item.against], stored, added))
        lists["against"] = [family for family in dict.fromkeys(families) if family != CLEAN]
    for key in item.each:
        if PLACEHOLDERS[key] not in item.name or not getattr(item, key, None):
            raise BenchError(f"each = {key!r} takes the key {key}, and {PLACEHOLDERS[key]} in the name")
    for values in product(*(lists[key] for key in item.each)):
        yield _for(item, dict(zip(item.each, values, strict=True)))


def _matching(patterns: Sequence[str], stored: Sequence[str], sets: Sets) -> list[str]:
    """`*` stands for any text in a stored name, `@` starts the name of a set, and `!` leaves out."""
    found: list[str] = []
    for text in patterns:
        pattern = text.removeprefix("!")
        if pattern.startswith("@") and pattern not in sets:
            raise unknown("set", pattern, [*sets, "*"])
        if pattern in sets:
            names = sets[pattern]()
        else:
            names = [name for name in stored if fnmatchcase(name, pattern)] if "*" in pattern else [pattern]
        found = [*found, *names] if text == pattern else [name for name in found if name not in names]
    return list(dict.fromkeys(found))


def _has_clean_value(scope: Scope, metric: str) -> bool:
    return any(scope.cell(row, d).values(scope.rule, metric) for row in scope.rows for d in scope.datasets)


def _titles(titles: Mapping[str, str], metrics: Sequence[str]) -> dict[str, str]:
    """In `"views_*" = "* views"`, the second star stands for what the first one matches."""
    found: dict[str, str] = {}
    for key, title in titles.items():
        if key.endswith("*"):
            matches = [name for name in metrics if name.startswith(key[:-1])]
            found |= {name: title.replace("*", name.removeprefix(key[:-1])) for name in matches}
        else:
            found[key] = title
    return found


def _for(item: Item, values: Mapping[str, str]) -> Item:
    name, caption, label = item.name, item.caption, item.label
    for key, value in values.items():
        title = item.titles.get(value, metric_named(value).title if key == "metric" else value)
        stem = value.replace("_", "-").replace(".", "p")
        name, label = (text.replace(PLACEHOLDERS[key], stem) for text in (name, label))
        caption = caption.replace(PLACEHOLDERS[key], title)
    chosen = {key: value if key == "against" else [value] for key, value in values.items()}
    texts = {"name": safe_name(name) if values else name, "caption": caption, "label": label}
    return item.model_copy(update=chosen | texts)
