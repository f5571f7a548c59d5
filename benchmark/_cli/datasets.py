"""`bench datasets`: list, fetch, import and inspect."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchmark._cli.options import data_options, device_option, names
from benchmark._errors import BenchError, unknown

if TYPE_CHECKING:
    from benchmark._data import Dataset

log = logging.getLogger("benchmark")


@click.group()
def datasets() -> None:
    """List, fetch, import and inspect datasets."""


@datasets.command("list")
@data_options
def list_datasets(**settings: Any) -> None:
    """Show the built-in datasets, and which of them are here."""
    from tabulate import tabulate

    from benchmark._data import DataOptions, cards
    from benchmark._data.builtin import status

    options = DataOptions(**settings)
    rows = [
        (card.name, card.n_samples, card.n_classes, " ".join(map(str, card.view_dims)), status(card, options))
        for card in cards().values()
    ]
    click.echo(
        tabulate(rows, headers=["name", "samples", "classes", "view widths", "status"], disable_numparse=[3])
    )


@datasets.command()
@click.argument("wanted", metavar="NAMES", nargs=-1, required=True)
@data_options
def fetch(wanted: tuple[str, ...], **settings: Any) -> None:
    """Download and verify built-in datasets: names, `all` or `multimodal`."""
    from benchmark._data import DataOptions, cards, select, suites
    from benchmark._data.builtin import locate

    options = DataOptions(**settings)
    requested = [name for text in wanted for name in names(text)]
    for name in requested:
        if name.lower() not in (*cards(), *suites()):
            raise unknown("dataset", name, [*cards(), *suites()])
    sources = select(requested, options)
    if not sources:
        raise BenchError("no dataset could be fetched")
    for source in sources:
        click.echo(f"{source}: {locate(cards()[source], options) or cards()[source].how_to_get()}")


@datasets.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@data_options
def import_dataset(name: str, file: Path, **settings: Any) -> None:
    """Check a hand-downloaded FILE, or folder, against the card of NAME, and copy it to the cache."""
    from benchmark._data import DataOptions, cards
    from benchmark._data.builtin import import_file, locate

    if name.lower() not in cards():
        raise unknown("dataset", name, cards())
    card = cards()[name.lower()]
    target = import_file(card, file)
    click.echo(f"{card.name}: {target}")
    if (used := locate(card, DataOptions(**settings))) != target:
        log.warning("note: %s comes first, and will be used instead", used)


@datasets.command()
@click.argument("source", metavar="NAME_OR_PATH")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@device_option
@data_options
def inspect(source: str, as_json: bool, device: str, **settings: Any) -> None:
    """Show how a dataset is read, and warn of what would mislead a benchmark."""
    from benchmark._data import DataOptions, cards, load
    from benchmark._data.names import listing

    report = _describe(load(source, DataOptions(**settings, keep_absent=True, device=device)))
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    card = cards().get(report["name"])
    click.echo(
        f"{report['title']}: {report['n_samples']} samples, {report['n_classes']} classes, "
        f"{len(report['view_dims'])} views"
    )
    if card:
        click.echo(f"{card.about}\ncredit: {card.credit}")
    if card and card.licence:
        click.echo(f"licence: {card.licence}")
    for i, (name, dim) in enumerate(zip(report["view_names"], report["view_dims"], strict=True)):
        about = card.layout.views[i].about if card and card.layout.views else ""
        click.echo(f"  {name}: {dim} features{'. ' + about if about else ''}")
    sizes = zip(report["class_names"], report["class_sizes"], strict=True)
    click.echo(f"classes: {listing((f'{name} ({size})' for name, size in sizes), 20)}")
    for prefix, key in (("", "reading"), ("note: ", "notes"), ("warning: ", "warnings")):
        for line in report[key]:
            click.echo(prefix + line)


def _describe(dataset: "Dataset") -> dict[str, Any]:
    import numpy as np

    from benchmark._data.pitfalls import pitfalls

    validation = dataset.given_validation
    return {
        "name": dataset.name,
        "title": dataset.title,
        "n_samples": len(dataset.labels),
        "n_classes": len(dataset.class_names),
        "view_dims": list(dataset.view_dims),
        "view_names": list(dataset.view_names),
        "class_names": list(dataset.class_names),
        "class_sizes": np.bincount(dataset.labels).tolist(),
        "has_ids": dataset.ids is not None,
        "n_groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
        "n_given_test": None if dataset.given_test is None else int(dataset.given_test.sum()),
        "n_given_validation": None if validation is None else int(validation.sum()),
        "encoders": [encoder and dataclasses.asdict(encoder) for encoder in dataset.encoders],
        "content_hash": dataset.content_hash,
        "reading": list(dataset.reading),
        "notes": list(dataset.notes),
        "warnings": list(pitfalls(dataset)),
    }
