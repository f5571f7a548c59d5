"""From a name as a spec spells it to the row, dataset, scenario or condition that it means.

A name that could have been run is a gap, and only one that could not is a mistake.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.filters import resolve_dataset, resolve_row
from benchmark._analysis.results import Results
from benchmark._analysis.rows import STANDARD, Row
from benchmark._errors import BenchError, unknown
from benchmark._plugins import built_in, damage, registry
from benchmark._protocol.naming import dataset_and_scenario, family_and_level
from benchmark._protocol.promise import Promise
from benchmark._protocol.protocol import HELD_OUT_FRACTION, Protocol

_TAGGED = re.compile(r"([^\[\]]+?)\s*(?:\[(.*)\])?", re.DOTALL)
_PROTOCOL_FLAGS = ("tuned", "inherited", "calibrated", "per-class", "shipped")
_PROMISE_VALUES = ("coverage", "risk", "assurance", "rank-by")
_PROTOCOL_VALUES = ("trials", "holdout", "split", "folds", "validation", "precision", *_PROMISE_VALUES)


def settings_of(results: Results, method: str) -> dict[str, Any]:
    """Each setting with a value that it has had. Empty if the method has no run."""
    records = [run.record for run in results.runs if run.record.method.name == method]
    return {name: value for record in records for name, value in (record.config | record.defaults).items()}


def setting_named(text: str, results: Results, rows: Iterable[Row]) -> tuple[str, Any]:
    """A setting of any of the rows, and a value that it has had."""
    examples = {name: value for row in rows for name, value in settings_of(results, row.method).items()}
    name = text.strip() if text.strip() in examples else text.strip().lower()
    if name not in examples:
        raise unknown("setting", name, examples)
    return name, examples[name]


def row_named(text: str, results: Results) -> Row:
    with suppress(BenchError, KeyError):
        return results.rows_by_name[resolve_row(text, results)]
    parts = _TAGGED.fullmatch(text.strip())
    if not parts:
        raise BenchError(f"the row {text!r} is not of the form METHOD or METHOD[SETTING=VALUE,...]")
    method = resolve_row(parts[1], results, [*built_in.modules("method"), *registry.methods])
    known = settings_of(results, method)
    settings, protocol = {}, {}
    for tag in filter(str.strip, (parts[2] or "").split(",")):
        name, equals, value = (part.strip() for part in tag.partition("="))
        name = name.lower()
        if name not in known and name in (*_PROTOCOL_FLAGS, *_PROTOCOL_VALUES):
            protocol[name] = setting_value(value.lower()) if equals else True
        elif known and name not in known:
            raise BenchError(f"in {text!r}, {unknown('setting', name, [*known, *_PROTOCOL_FLAGS])}")
        elif not value:
            raise BenchError(f"in {text!r}, give {name} a value, as in {method}[{name}=1]")
        else:
            settings[name] = setting_value(value, known.get(name))
    try:
        return Row.of(method, settings, _protocol(protocol, method, results))
    except TypeError:
        raise BenchError(f"in {text!r}, trials, holdout, folds and validation take numbers") from None


def setting_value(typed: Any, example: Any = None) -> Any:
    """The value as a run records it. `example` is another value of the same setting."""
    if not isinstance(typed, str):
        return typed
    if not isinstance(example, str):
        with suppress(ValueError):
            return json.loads(typed.lower()) if typed.lower() in ("true", "false") else int(typed)
        with suppress(ValueError):
            return float(typed)
        if isinstance(example, int | float):
            raise BenchError(f"{typed!r} is no value for a setting such as {example}")
    return typed.strip("'\"")


def _protocol(tags: dict[str, Any], method: str, results: Results) -> Protocol:
    trials = tags.get("trials", 0)
    if "tuned" in tags and not trials:
        tried = {row.protocol.trials for row in results.rows if row.method == method} - {0}
        if len(tried) != 1:
            raise BenchError(
                f"say how {method} was tuned, as in {method}[tuned,trials={min(tried, default=8)}]"
            )
        (trials,) = tried
    promised = {
        name.replace("-", "_"): tags[name] for name in ("per-class", *_PROMISE_VALUES) if name in tags
    }
    protocol = Protocol.of(
        split=tags.get("split", STANDARD.split),
        folds=tags.get("folds"),
        validation=tags.get("validation"),
        calibrate="calibrated" in tags,
        precision=tags.get("precision", STANDARD.precision),
        trials=trials,
        holdout=tags.get("holdout", HELD_OUT_FRACTION),
        promise=Promise.of(**promised),
    )
    return replace(protocol, inherited="inherited" in tags)


def dataset_named(text: str, results: Results) -> tuple[str, str | None]:
    """The dataset, and its scenario if the text has one in brackets."""
    dataset, scenario = dataset_and_scenario(text)
    if scenario and text not in results.datasets:
        return resolve_dataset(dataset, results), scenario_named(scenario, results)
    return resolve_dataset(text, results), None


def scenario_named(text: str, results: Results) -> str:
    """Empty for the clean one."""
    name = _damage_named("scenario", text, list(results.scenarios))
    return "" if name == CLEAN else name


def condition_named(text: str, results: Results) -> str:
    return _damage_named("condition", text, list(results.conditions))


def _damage_named(kind: str, text: str, stored: list[str]) -> str:
    name = text.strip().lower()
    if name in (CLEAN, *stored):
        return name
    family, level = family_and_level(name)
    families = {family_and_level(each)[0]: each for each in stored if family_and_level(each)[1] is not None}
    if family in families and family not in registry.BY_KIND[kind]:  # Its plugin was not given.
        if level is None:
            raise BenchError(f"the {kind} {family} needs a level, as in {families[family]}")
        return f"{family}-{repr(level).removesuffix('.0')}"
    try:
        return damage.named(kind, name).name
    except BenchError as error:
        if not str(error).startswith("unknown"):
            raise
        at_level = [each + name.removeprefix(family) for each in registry.BY_KIND[kind]]
        raise unknown(kind, text, {CLEAN, *stored, *at_level}) from None
