"""The items of tmur.toml, fitted to the stored runs.

Shortened runs and other datasets stand in where the paper's own are missing, and a user's methods join in.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from benchmark._analysis.rows import Row
from benchmark._files import safe_name
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._report.document import Output
from benchmark._report.spec.building import built
from benchmark._report.spec.reading import read_spec
from benchmark._report.spec.schema import Item, TableSpec
from benchmark._report.spec.topic import Cast


@cache
def _items() -> dict[str, Item]:
    return {item.name: item for item in read_spec(paper.SPEC).items}


def from_spec(
    scope: PaperScope, item: str, cast: Cast, notes: Sequence[str] = (), **keys: Any
) -> list[Output]:
    """`notes` follow a table's own, and `keys` replace the item's own."""
    spec = _items()[item]
    if isinstance(spec, TableSpec):
        keys["notes"] = [*spec.notes, *notes]
    return built(spec.model_copy(update=keys), scope, cast)


def methods_table(scope: PaperScope, item: str) -> list[Output]:
    """Tables 1, 2, 3 and 7."""
    rows = scope.item_rows(item, newcomers=item == "table3")
    datasets = scope.item_datasets(item, rows)
    stub = {
        "Method": list(map(scope.title, rows)),
        "Ref.": [paper.VENUES.get(row.method, "") for row in rows],
    }
    return from_spec(
        scope, item, Cast(rows, datasets, stub=stub), notes=scope.omissions(item, rows, datasets)
    )


def ablations(scope: PaperScope) -> list[Output]:
    """Table 4."""
    if not (rows := scope.ablation_rows):
        return []
    datasets = scope.item_datasets("table4", rows[:-1])
    stub = {"Variant": [variant.title for variant in paper.ITEMS["table4"].variants]}
    cast = Cast(rows, datasets, stub=stub, breaks=paper.ABLATION_BREAKS)
    about = f"Accuracy (%) of {scope.title(rows[-1])}."
    return from_spec(scope, "table4", cast, scope.omissions("table4", rows, datasets), about=about, titles={})


def under_noise(scope: PaperScope) -> list[Output]:
    """Figure 3, for the paper's method and each new one; then its curves and numbers, for more methods."""
    found: list[Output] = []
    for row in scope.item_rows("figure3", newcomers=True):
        cells = {dataset: scope.cell(row, dataset) for dataset in scope.examples("figure3", [row])}
        datasets = [d for d, cell in cells.items() if not cell.shipped and cell.values(scope.rule, "u_ece")]
        name = "figure3" if row.method == paper.METHOD else f"figure3-of-{safe_name(row.method)}"
        caption = f"Uncertainty of {scope.title(row)} under noise, as in the paper's Figure 3"
        found += from_spec(scope, "figure3", Cast([row], datasets), name=name, caption=caption)
    rows, datasets = _scored_under_noise(scope, scope.item_rows("table3", newcomers=True))
    if len(rows) > 1:
        found += from_spec(scope, "figure3-curves", Cast(rows, datasets))
    examples = scope.examples("figure3", scope.principal_rows)
    rows = [row for row in scope.principal_rows if scope.present([row], examples)]
    return [*found, *from_spec(scope, "figure3-table", Cast(rows, examples))]


def _scored_under_noise(scope: PaperScope, candidates: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """The rows that have every level of noise somewhere, and the datasets on which all of them do."""

    def is_scored(row: Row, dataset: str) -> bool:
        cell = scope.cell(row, dataset)
        return all(
            cell.is_current(name) and cell.values(scope.rule, "accuracy", name) for name in paper.NOISE
        )

    rows = [row for row in candidates if any(is_scored(row, dataset) for dataset in scope.datasets)]
    return rows, [dataset for dataset in scope.datasets if all(is_scored(row, dataset) for row in rows)]
