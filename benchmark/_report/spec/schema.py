"""The keys of a spec, and their types."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from benchmark._protocol.naming import split_names

PROTOCOL, BIBLIOGRAPHY = "protocol", "bench"  # The stems of the files that every spec gives.
PLACEHOLDERS = {
    "scenarios": "{scenario}",
    "conditions": "{condition}",
    "metric": "{metric}",
    "against": "{against}",
}


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _names(value: Any) -> Any:
    """One string may hold a name, or several as on the command line."""
    return split_names(value) if isinstance(value, str) else _as_list(value)


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _undotted(titles: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads the bare key noise-0.5 as a table noise-0 with the key 5."""
    for name, title in titles.items():
        if isinstance(title, Mapping):
            yield from ((f"{name}.{rest}", text) for rest, text in _undotted(title))
        else:
            yield name, title


def _titles(value: Any) -> Any:
    return dict(_undotted(value)) if isinstance(value, Mapping) else value


def _groups(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [{"title": title, "rows": rows} for title, rows in value.items()]
    return [group if isinstance(group, Mapping) else {"rows": group} for group in _as_list(value)]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _filled(text: str) -> str:
    return re.sub("|".join(map(re.escape, PLACEHOLDERS.values())), "x", text)


def _file_stem(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", _filled(name)) or name.endswith((".tex", ".pdf")):
        plain = re.sub(r"[^A-Za-z0-9_]+", "-", re.sub(r"\.(tex|pdf)$", "", name)).strip("-_")[:40] or "main"
        raise ValueError(f"it names files, so use letters, digits, - and _, as in {plain!r}")
    if name.lower() == PROTOCOL:
        raise ValueError(f"{PROTOCOL}.tex is the protocol paragraph, so choose another")
    return name


def _label(label: str) -> str:
    if not re.fullmatch(r"[\w :./+-]*", _filled(label)):
        raise ValueError("use letters, digits and : . _ - alone, as in 'tab:main'")
    return label


def _raw_latex(text: str) -> str:
    if re.search(r"[\b\f\t\r][a-z]", text):
        raise ValueError("TOML reads \\b, \\f, \\r and \\t in double quotes, so put LaTeX in 'single quotes'")
    if (unescaped := re.sub(r"\\.", "", text)).count("{") != unescaped.count("}"):
        raise ValueError("its braces do not balance")
    if "%" in unescaped:
        raise ValueError("a bare % starts a comment in LaTeX, so write \\%")
    return text


Names = Annotated[list[str], BeforeValidator(_names)]
Latex = Annotated[str, AfterValidator(_raw_latex)]
Word = BeforeValidator(_lowered)


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Shared(_Keys):
    """At the top of a spec, these hold for every item that does not give its own."""

    rows: Names = []
    datasets: Names = []
    selection: Annotated[Literal["last", "validation", "oracle"] | None, Word] = None
    seeds: Annotated[list[int], BeforeValidator(_as_list)] = []
    titles: Annotated[dict[str, str], BeforeValidator(_titles)] = {}
    only_stored: bool = False
    ours: str = ""


class ItemSpec(Shared):
    name: Annotated[str, AfterValidator(_file_stem)]
    section: str = ""  # In a spec that we ship: the ITEM of `bench report` that it belongs to.
    each: Annotated[
        list[Literal["scenarios", "conditions", "metric", "against"]], BeforeValidator(_names)
    ] = []
    needs: str = ""
    caption: str = ""
    about: str | None = None
    caption_latex: Latex = ""
    label: Annotated[str, AfterValidator(_label)] = ""
    scenarios: Names = []
    conditions: Names = []
    metric: Names = Field(default=[], validation_alias=AliasChoices("metric", "metrics"))
    spread: bool = True
    wide: bool | None = None


class RowGroup(_Keys):
    title: str = ""
    rows: Annotated[Names, Field(min_length=1)]


class TableSpec(ItemSpec):
    groups: Annotated[list[RowGroup], BeforeValidator(_groups)] = []
    titles_latex: Annotated[dict[str, Latex], BeforeValidator(_titles)] = {}
    columns: Annotated[
        list[Literal["datasets", "scenarios", "conditions", "metric"]], BeforeValidator(_names)
    ] = []
    mean: Annotated[Literal[True, False, "only"], Word] = False
    best: bool = True
    second_best: bool = True
    versus: str = ""
    test: Annotated[Literal["t", "wilcoxon"], Word] = "t"
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    holm: bool = False
    digits: Annotated[int, Field(ge=0, le=6)] | None = None
    transpose: bool = False
    stack: bool = False
    explain: bool = False
    cite: bool = False
    notes: Annotated[list[str], BeforeValidator(_as_list)] = []


class FigureSpec(ItemSpec):
    kind: Annotated[
        Literal[
            "condition",
            "scenario",
            "setting",
            "heatmap",
            "curves",
            "reliability",
            "density",
            "embedding",
            "case",
            "ranks",
        ],
        Word,
    ]
    against: Annotated[str, BeforeValidator(_joined)] = ""  # Two settings have a comma between them.
    samples: Annotated[list[int | str], BeforeValidator(_as_list)] = []
    log: bool = False
    levels: Annotated[list[Any], BeforeValidator(_names)] = []
    mean: bool = False
    score: Annotated[Literal["confidence", "uncertainty"], Word] = "confidence"


Item = TableSpec | FigureSpec


class Spec(Shared):
    table: Annotated[list[TableSpec], BeforeValidator(_as_list)] = []
    figure: Annotated[list[FigureSpec], BeforeValidator(_as_list)] = []

    @property
    def items(self) -> list[Item]:
        """Each with the keys at the top that it does not give itself."""
        items: list[Item] = [*self.table, *self.figure]
        return [item.model_copy(update=self._inherited(item)) for item in items]

    def _inherited(self, item: Item) -> dict[str, Any]:
        keys = {key: getattr(self, key) for key in Shared.model_fields if key not in item.model_fields_set}
        if isinstance(item, TableSpec) and item.groups and not item.rows:
            keys["rows"] = [name for group in item.groups for name in group.rows]
        return keys | {"titles": self.titles | item.titles}
