"""`bench report` and `bench spec`."""

import os
import re
from pathlib import Path
from typing import Any

import click

from benchmark._cli.filters import filter_options, filters_of
from benchmark._cli.options import data_options, plugin_option, results_option
from benchmark._errors import BenchError
from benchmark._protocol.protocol import RULES

_selection_option = click.option(
    "--selection",
    type=click.Choice(RULES, case_sensitive=False),
    default="last",
    show_default=True,
    help="Which epoch's model counts.",
)
_reference_option = click.option(
    "--reference", is_flag=True, help="Add the shipped results that are comparable with yours."
)
# What a spec says for each of its items.
_SPEC_KEYS = {
    "methods": "rows",
    "scenarios": "scenarios",
    "metric": "metric",
    "ours": "rows",
    "baseline": "versus",
}


@click.command()
@click.argument("items", nargs=-1)
@click.option(
    "--spec",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write only the tables and figures of this TOML file, with their .bib file and protocol.",
)
@filter_options
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the files go.  [default: report/ in the results folder]",
)
@click.option("--latex", is_flag=True, help="Also write booktabs tables, and a document that includes them.")
@_selection_option
@_reference_option
@click.option(
    "--settings",
    type=click.Choice(("best", "released", "all"), case_sensitive=False),
    help="Show a method by its tuned row, as released, or both ways.  "
    "[default: best with --reference, else all]",
)
@click.option("--metric", metavar="NAME", help="Print this metric's table, such as u_ece or macro_f1.")
@click.option("--ours", metavar="NAME", help="Your method: it comes last, and the tests compare with it.")
@click.option("--baseline", metavar="NAME", help="The method that the statistical tests compare with.")
@click.option(
    "--rename", multiple=True, metavar="NAME=TITLE", help="Retitle a method or dataset. Repeatable."
)
@plugin_option
@data_options
def report(
    spec: Path | None,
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
    from benchmark._report import ReportOptions

    if files := [item for item in options["items"] if item.endswith(".toml")]:
        raise BenchError(f"give a spec as --spec {files[0]}")
    if spec and options["items"]:
        raise BenchError(f"--spec writes the spec's own items, so leave out {options['items'][0]}")
    if spec and (flags := [flag for flag in _SPEC_KEYS if options[flag]]):
        raise BenchError(f"--{flags[0]} does not go with --spec: use the spec's key {_SPEC_KEYS[flags[0]]}")
    filters = filters_of(
        *(options.pop(name) for name in ("methods", "datasets", "seeds", "epochs", "scenarios"))
    )
    chosen = ReportOptions(
        **vars(filters),
        rename=dict(pair for text in rename for pair in _renamings(text)),
        data=DataOptions(data_dir, offline, impute, drop_incomplete),
        **options,
    )
    if spec:
        from benchmark._report.spec.making import write_spec

        click.echo(write_spec(spec, chosen))
    else:
        from benchmark._paper import write_report

        click.echo(write_report(chosen))


@click.command()
@click.argument(
    "file", default="paper.toml", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path)
)
@results_option
@_selection_option
@_reference_option
def spec(file: Path, **options: Any) -> None:
    """Write a first spec for `bench report --spec`, from stored results.

    FILE is paper.toml by default, and - prints the spec.
    """
    from benchmark._report import ReportOptions
    from benchmark._report.spec.starter import starter

    if os.path.lexists(file):
        raise BenchError(f"{file} exists, and is left as it is: give another name")
    text = starter(Path("paper.toml") if str(file) == "-" else file, ReportOptions(**options))
    if str(file) == "-":
        click.echo(text, nl=False)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        click.echo(f"Wrote {file}. Edit it, then give it to `bench report --spec`.", err=True)


def _renamings(text: str) -> list[tuple[str, str]]:
    """The pairs in `a=One,b[x=1]=Two, too`. A comma starts a new pair only if a name and `=` follow it."""
    name = r"(?:\[[^\]]*\]|[^=,\[])+"
    pair = re.compile(rf"({name})=(.+?)(?:,(?={name}=)|$)", re.DOTALL)
    if not pair.match(text):
        raise BenchError(f"--rename {text}: write NAME=TITLE, such as mine=Ours")
    return [(old.strip(), new.strip()) for old, new in pair.findall(text)]
