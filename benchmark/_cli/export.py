"""`bench export`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from benchmark._analysis.catalog import load_metrics, metric_named
from benchmark._cli.filters import filter_options, filters_of
from benchmark._cli.options import names, plugin_option
from benchmark._errors import BenchError
from benchmark._protocol.protocol import RULES


@click.command()
@filter_options
@click.option("--reference", is_flag=True, help="Export the shipped results; with --results, beside yours.")
@click.option(
    "--selection",
    type=click.Choice(RULES, case_sensitive=False),
    help="Only this rule.  [default: all; last for --predictions]",
)
@click.option("--metric", metavar="NAMES", help="Only these metrics.  [default: all but seconds]")
@click.option(
    "--predictions", is_flag=True, help="One line per test sample, with its ID, in place of metrics."
)
@plugin_option
def export(
    results: Path,
    bins: int,
    reference: bool,
    selection: str | None,
    metric: str | None,
    predictions: bool,
    plugins: tuple[Path, ...],
    **narrowing: Any,
) -> None:
    """Print stored results as CSV.

    The columns are method,dataset,seed,selection,condition,metric,value.
    """
    from benchmark._analysis import export as lines
    from benchmark._analysis.loading import load
    from benchmark._analysis.packed import reference_folder
    from benchmark._analysis.spreadsheet import write_csv

    if predictions and (reference or metric):
        raise BenchError("--predictions goes with neither --reference nor --metric, which are about metrics")
    with redirect_stdout(sys.stderr):  # A plugin may print while it is imported.
        load_metrics(plugins)
    metrics = list(dict.fromkeys(metric_named(name).name for name in names(metric))) or None
    folder_given = click.get_current_context().get_parameter_source("results") is not ParameterSource.DEFAULT
    loaded = load(
        results if folder_given or not reference else None,
        reference_folder() if reference else None,
        filters_of(**narrowing),
        bins=bins,
        rule=selection,
        metrics=() if predictions else metrics,
    )
    if selection:
        loaded.require_rule(selection)
    if predictions:
        write_csv(sys.stdout, lines.prediction_lines(loaded, selection or "last"))
    else:
        write_csv(sys.stdout, [lines.COLUMNS])
        write_csv(sys.stdout, lines.metric_lines(loaded, [selection] if selection else RULES, metrics))
