"""`bench report` and `bench export`."""

import re
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from benchmark._cli.options import combine, data_options, names, results_option
from benchmark._errors import BenchError
from benchmark._metrics.catalog import DEFAULT_BINS, METRICS, metric_named
from benchmark._protocol.protocol import RULES

_RULE = click.Choice(RULES, case_sensitive=False)

_shared_options = combine(
    results_option,
    click.option("--methods", metavar="NAMES", help="Only these methods, or rows such as 'mine[lr=0.1]'."),
    click.option("--datasets", metavar="NAMES", help="Only these datasets."),
    click.option("--seeds", metavar="SEEDS", help="Only these seeds."),
    click.option("--epochs", type=click.IntRange(min=1), help="Only runs of this many epochs."),
    click.option(
        "--bins",
        type=click.IntRange(1, 1000),
        default=DEFAULT_BINS,
        show_default=True,
        help="Bins of the ECEs.",
    ),
)


@click.command()
@click.argument("items", nargs=-1)
@_shared_options
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the files go.  [default: report/ in the results folder]",
)
@click.option("--latex", is_flag=True, help="Also write booktabs tables, and a document that includes them.")
@click.option(
    "--selection", type=_RULE, default="last", show_default=True, help="Which epoch's model counts."
)
@click.option("--reference", is_flag=True, help="Add the shipped results that are comparable with yours.")
@click.option("--metric", metavar="NAME", help=f"Print this metric's table: {', '.join(METRICS)}.")
@click.option("--ours", metavar="NAME", help="Your method: it comes last, and the tests compare with it.")
@click.option("--baseline", metavar="NAME", help="The method that the statistical tests compare with.")
@click.option(
    "--rename", multiple=True, metavar="NAME=TITLE", help="Retitle a method or dataset. Repeatable."
)
@data_options
def report(
    methods: str | None,
    datasets: str | None,
    seeds: str | None,
    rename: tuple[str, ...],
    data_dir: Path | None,
    offline: bool,
    impute: bool,
    drop_incomplete: bool,
    **options: Any,
) -> None:
    """Make tables and figures from stored results.

    ITEMS, such as table3 or claims, narrow the report. Without any it holds all that the results allow.
    """
    from benchmark._data import DataOptions
    from benchmark._paper import write_report
    from benchmark._report import ReportOptions

    chosen = ReportOptions(
        methods=_rows(methods),
        datasets=names(datasets),
        seeds=_seeds(seeds),
        rename=dict(pair for text in rename for pair in _renamings(text)),
        data=DataOptions(data_dir, offline, impute, drop_incomplete),
        **options,
    )
    click.echo(write_report(chosen))


@click.command()
@_shared_options
@click.option("--reference", is_flag=True, help="Export the shipped results; with --results, beside yours.")
@click.option("--selection", type=_RULE, help="Only this rule.  [default: all; last for --predictions]")
@click.option("--metric", metavar="NAMES", help="Only these metrics.  [default: all but seconds]")
@click.option(
    "--predictions", is_flag=True, help="One line per test sample, with its ID, in place of metrics."
)
def export(
    results: Path,
    methods: str | None,
    datasets: str | None,
    seeds: str | None,
    epochs: int | None,
    bins: int,
    reference: bool,
    selection: str | None,
    metric: str | None,
    predictions: bool,
) -> None:
    """Print stored results as CSV.

    The columns are method,dataset,seed,selection,condition,metric,value.
    """
    from benchmark._analysis import export as lines
    from benchmark._analysis.loading import Filters, load, reference_folder
    from benchmark._analysis.spreadsheet import write_csv

    if predictions and (reference or metric):
        raise BenchError("--predictions goes with neither --reference nor --metric, which are about metrics")
    metrics = [metric_named(name).name for name in names(metric)] or lines.REPEATABLE
    folder_given = click.get_current_context().get_parameter_source("results") is not ParameterSource.DEFAULT
    loaded = load(
        results if folder_given or not reference else None,
        reference_folder() if reference else None,
        Filters(_rows(methods), names(datasets), _seeds(seeds), epochs),
        bins=bins,
        rule=selection,
    )
    if selection:
        loaded.require_rule(selection)
    if predictions:
        write_csv(sys.stdout, lines.prediction_lines(loaded, selection or "last"))
    else:
        write_csv(sys.stdout, [lines.COLUMNS])
        write_csv(sys.stdout, lines.metric_lines(loaded, [selection] if selection else RULES, metrics))


def _rows(text: str | None) -> list[str]:
    """As `names`, but a comma inside square brackets belongs to its row."""
    return [name.strip() for name in re.findall(r"(?:\[[^\]]*\]|[^,])+", text or "") if name.strip()]


def _seeds(text: str | None) -> list[int]:
    try:
        return [int(seed) for seed in names(text)]
    except ValueError:
        raise BenchError(f"--seeds {text}: give whole numbers, such as 3407,7") from None


def _renamings(text: str) -> list[tuple[str, str]]:
    """The pairs in `a=One,b[x=1]=Two, too`. A comma starts a new pair only if a name and `=` follow it."""
    name = r"(?:\[[^\]]*\]|[^=,\[])+"
    pair = re.compile(rf"({name})=(.+?)(?:,(?={name}=)|$)", re.DOTALL)
    if not pair.match(text):
        raise BenchError(f"--rename {text}: write NAME=TITLE, such as mine=Ours")
    return [(old.strip(), new.strip()) for old, new in pair.findall(text)]
