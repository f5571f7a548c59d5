"""`bench report`."""

import re
from pathlib import Path
from typing import Any

import click

from benchmark._analysis.catalog import load_metrics
from benchmark._cli.filters import filter_options, filters_of
from benchmark._cli.options import data_options, plugin_option
from benchmark._errors import BenchError
from benchmark._protocol.protocol import RULES

_RULE = click.Choice(RULES, case_sensitive=False)


@click.command()
@click.argument("items", nargs=-1)
@filter_options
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
@click.option("--metric", metavar="NAME", help="Print this metric's table, such as u_ece or one of your own.")
@click.option("--ours", metavar="NAME", help="Your method: it comes last, and the tests compare with it.")
@click.option("--baseline", metavar="NAME", help="The method that the statistical tests compare with.")
@click.option(
    "--rename", multiple=True, metavar="NAME=TITLE", help="Retitle a method or dataset. Repeatable."
)
@plugin_option
@data_options
def report(
    methods: str | None,
    datasets: str | None,
    seeds: str | None,
    scenarios: str | None,
    plugins: tuple[Path, ...],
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

    load_metrics(plugins)
    filters = filters_of(methods, datasets, seeds, None, scenarios)
    chosen = ReportOptions(
        methods=filters.methods,
        datasets=filters.datasets,
        seeds=filters.seeds,
        scenarios=filters.scenarios,
        rename=dict(pair for text in rename for pair in _renamings(text)),
        data=DataOptions(data_dir, offline, impute, drop_incomplete),
        **options,
    )
    click.echo(write_report(chosen))


def _renamings(text: str) -> list[tuple[str, str]]:
    """The pairs in `a=One,b[x=1]=Two, too`. A comma starts a new pair only if a name and `=` follow it."""
    name = r"(?:\[[^\]]*\]|[^=,\[])+"
    pair = re.compile(rf"({name})=(.+?)(?:,(?={name}=)|$)", re.DOTALL)
    if not pair.match(text):
        raise BenchError(f"--rename {text}: write NAME=TITLE, such as mine=Ours")
    return [(old.strip(), new.strip()) for old, new in pair.findall(text)]
