"""From what any release stored to what this one stores. Nothing else knows that formats differ.

Each function is pure: it takes parsed JSON, and no file is ever rewritten. A field that an earlier format
lacked needs no step here if its default means what its absence meant.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchmark._files import digest
from benchmark._store.record import Record

Json = dict[str, Any]

# A user's condition on features could once have the name of one of these, and must not pass for it.
_ON_RAW_VIEWS = r"(blur|salt-and-pepper-image|word-drop|audio-noise)(-[-+.e\d]+)?"

# Formats 1 and 2 stored TMUR+'s first version under the name of the second: format 1 by its code alone,
# and format 2 with a setting `version`.
_PLUS, _FIRST_PLUS, _FIRST_PLUS_CODE = "tmur-plus", "tmur-plus-1", "66fcba43fc8b477d"
_FIRST_PLUS_LABELS = {
    "title": "TMUR+ v1",
    "citation": "This project's first variant of TMUR. It is not in the paper.",
}
# Its version 2 kept only this many training rows. On no more than these, version 3 computes the same.
_CAPPED, _UNCAPPED, _CAP = "tmur-plus-2", "tmur-plus-3", 4000


def folders_of(method: str) -> list[str]:
    """The names under which a method's runs may lie."""
    return [method, _PLUS] if method == _FIRST_PLUS else [method]


def run(value: Json) -> Json:
    """A result or a failure."""
    if value.get("format", 1) >= 3:
        return value
    value = dict(value)
    if read := value.get("scenario_inputs"):
        value["scenario_rows"] = digest(read)
    if plan := value.get("plan"):
        seeds = plan.get("seeds", [value["seed"]])
        folds = [value["fold"]] if len(seeds) == 1 else [seeds[:i].count(s) for i, s in enumerate(seeds)]
        compiled = "worthwhile" if plan.get("path") == "compiled" else "none"
        value["plan"] = {"seeds": seeds, "folds": folds, "compile": compiled, "cell": 5} | plan
    if value["method"]["name"] == _PLUS:
        if _is_first_plus(value["method"]["code"], value["config"]):
            first = {"name": _FIRST_PLUS, "code": _FIRST_PLUS_CODE} | _FIRST_PLUS_LABELS
            value["method"] = value["method"] | first
        elif value["method"]["code"] == _CAPPED and _most_training_rows(value) <= _CAP:
            value["method"] = value["method"] | {"code": _UNCAPPED}
        value |= {part: _without_version(value[part]) for part in ("config", "defaults", "settings")}
    return value


def evaluation(value: Json) -> Json:
    if value.get("inputs"):
        value = value | {"rows": digest(value["inputs"])}
    if value.get("rows") and re.fullmatch(_ON_RAW_VIEWS, value["condition"]):  # Only a user's has `rows`.
        value = value | {"condition": f"own-{value['condition']}"}
    return value


def announcement(value: Json) -> Json:
    if value["method"] != _PLUS or value.get("format", 1) >= 3:
        return value
    if _is_first_plus(value["code"], value["settings"]):
        value = value | {"method": _FIRST_PLUS, "code": _FIRST_PLUS_CODE}
    elif value["code"] == _CAPPED:
        value = value | {"code": _UNCAPPED}
    return value | {part: _without_version(value[part]) for part in ("settings", "sweep")}


def model(header: Json) -> Json:
    """A model file's header. An empty `code` is one that cannot be compared with today's."""
    about, code = header["description"], header["code"]
    if about["method"] == _PLUS and header["format"] < 3:
        name = _FIRST_PLUS if _is_first_plus(code, about["config"]) else _PLUS
        about = about | {"method": name, "config": _without_version(about["config"])}
        code = _FIRST_PLUS_CODE if name == _FIRST_PLUS else _UNCAPPED
    return {"rules": ["last"]} | header | {"description": about, "code": code if header["format"] > 1 else ""}


def checksummed(header: Json, sums: Json, dtypes: Json) -> list[Any]:
    """What a model file's checksum covers."""
    return [header["description"], sums] if header["format"] == 1 else [header, sums, dtypes]


def joined_codes(announcements: Sequence[Json]) -> dict[tuple[str, str], str]:
    """By method and format 1's hash of its code, the hash that format 2 found the same code to have."""
    dated = sorted(announcements, key=lambda each: each.get("created", ""))
    return {
        (each["method"], each["former_code"]): each["code"]
        for each in dated
        if each.get("former_code") and each["method"] != _PLUS
    }


def runs(stored: Sequence[tuple[Record, Json]], codes: Mapping[tuple[str, str], str]) -> list[Record]:
    """What only a folder's runs together can tell, for each record and the JSON that it came from.

    Format 2 noted the files that a plugin read. The runs since one of those changed are a later revision.
    """
    read: dict[tuple[Any, ...], Json] = defaultdict(dict)
    revisions: dict[tuple[Any, ...], str] = defaultdict(str)
    found = []
    for record, value in sorted(stored, key=lambda pair: pair[0].created):
        if code := codes.get((record.method.name, record.method.code)):
            record = replace(record, method=replace(record.method, code=code))
        if record.format < 3:
            place = record.method.name, record.method.code, record.dataset.name, record.trial
            inputs = value.get("inputs", {})
            if any(read[place].get(name, content) != content for name, content in inputs.items()):
                read[place], revisions[place] = {}, record.created
            read[place] |= inputs
            record = replace(record, revision=revisions[place])
        found.append(record)
    return found


def _is_first_plus(code: str, settings: Json) -> bool:
    return code == _FIRST_PLUS_CODE or settings.get("version") == 1


def _most_training_rows(run: Json) -> float:
    drawn = run["protocol"]["split"] == "random" and not (
        run["dataset"].get("grouped") or run.get("scenario")
    )
    return run["dataset"]["n_samples"] * (0.8 if drawn else 1)


def _without_version(settings: Json) -> Json:
    return {name: value for name, value in settings.items() if name != "version"}
