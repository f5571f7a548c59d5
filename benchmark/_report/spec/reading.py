"""A spec from a TOML file or a dict, or one line that says what is wrong with it."""

import logging
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from benchmark._errors import BenchError, unknown
from benchmark._report.spec.schema import FigureSpec, ItemSpec, RowGroup, Spec, TableSpec

log = logging.getLogger("benchmark")

Source = str | os.PathLike[str] | Mapping[str, Any]

_EXPECTED = {
    "string_type": "give text in quotes",
    "bool_type": "give true or false, without quotes",
    "int_type": "give a whole number",
    "float_type": "give a number",
    "dict_type": 'give pairs, as in { name = "Title" }',
    "too_short": "it is empty",
}
# What is usually wrong with a line that TOML refuses.
_SLIPS = {
    r"^\s*```": "delete the lines of backticks",
    r"[^\S \t\r]": "replace its no-break or wide spaces with plain ones",
    r"[“”‘’]": "use straight quotes",
    r'"[^"]*\\': "put text with a backslash in 'single quotes'",
    r"\b(True|False)\b": "write true and false in lower case",
    r"^\s*\[(table|figure)\]": "start each item with [[table]] or [[figure]]",
    r"""=\s*[\[{]?\s*(?!true|false)[A-Za-z]""": "put names and text in quotes",
}


def read_spec(source: Source) -> Spec:
    if isinstance(source, Mapping):
        return _checked(source)
    try:
        return _checked(_parsed(Path(source)))
    except BenchError as error:
        raise BenchError(f"{source}: {error}") from None


def kind_of(item: ItemSpec) -> str:
    return "table" if isinstance(item, TableSpec) else "figure"


def _parsed(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise BenchError(f"{error.strerror}; `bench spec` writes a first spec") from None
    except UnicodeDecodeError:
        raise BenchError("it is not UTF-8 text: save it with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        fix = next((f": {fix}" for slip, fix in _SLIPS.items() if re.search(slip, line)), "")
        raise BenchError(f"it is not valid TOML. {error}{fix}") from None


def _checked(entries: Mapping[str, Any]) -> Spec:
    try:
        spec = Spec.model_validate(dict(entries))
    except ValidationError as error:
        # A misspelt key also shows as a missing one.
        raise _explained(min(error.errors(), key=lambda e: e["type"] != "extra_forbidden"), entries) from None
    if not spec.items:
        raise BenchError("it has no [[table]] and no [[figure]]; `bench spec` writes a first spec")
    for item in spec.items:
        if re.search(r"[\b\f\t][a-z]", item.caption):
            log.warning(
                "warning: the caption of %s seems to be LaTeX: give it as caption_latex, in 'single quotes'",
                item.name,
            )
    return spec


def _explained(error: Mapping[str, Any], entries: Mapping[str, Any]) -> BenchError:
    place, where = list(error["loc"]), ""
    owner: type[BaseModel] = Spec
    if len(place) > 1 and place[0] in ("table", "figure"):
        kind, index, *place = place
        item = entries[kind][index] if isinstance(entries[kind], list | tuple) else entries[kind]
        if not isinstance(item, Mapping):
            return BenchError(f"start each {kind} with [[{kind}]], and give its keys below")
        where = f"{kind} {item.get('name', index + 1)!r}: "
        owner = TableSpec if kind == "table" else FigureSpec
        owner = RowGroup if place[0] == "groups" and len(place) > 2 else owner
    key = str(place[2 if owner is RowGroup else 0])
    if error["type"] == "extra_forbidden":
        if owner is Spec and key in {*TableSpec.model_fields, *FigureSpec.model_fields}:
            return BenchError(f"the key {key!r} belongs below a line [[table]] or [[figure]]")
        if key == "metrics":
            return BenchError(f"{where}give metric or metrics, not both")
        return BenchError(f"{where}{unknown('key', key, owner.model_fields)}")
    if error["type"] == "missing":
        return BenchError(f"{where}the key {key!r} is missing")
    if error["type"] == "literal_error" and key != "mean":
        choices = re.findall(r"'(\w+)'", error["ctx"]["expected"])
        return BenchError(f"{where}{unknown(key, str(error['input']), choices)}")
    cause = _EXPECTED.get(error["type"], error["msg"].removeprefix("Value error, ").replace("Input", "it"))
    return BenchError(f"{where}{key} cannot be {error['input']!r}: {cause}")
