"""Update the shipped results from a results folder: `python -m benchmark._paper.reference RESULTS`."""

import logging
from pathlib import Path

import click

from benchmark import _paths
from benchmark._analysis import packing
from benchmark._analysis.loading import load
from benchmark._errors import BenchError
from benchmark._paper import shipping


@click.command()
@click.argument("results", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--reports",
    type=click.Path(file_okay=False, path_type=Path),
    default=_paths.shipped("reports"),
    help="The folder that holds reference/, tables/ and figures/.  [default: the package's own]",
)
def main(results: Path | None, reports: Path) -> None:
    """Pack the cells of RESULTS into reference/, then rewrite the tables and figures that the pages link to.

    Cells that RESULTS lacks stay as they are.
    """
    try:
        if results:
            changed = packing.update(reports / "reference", load(results).results)
            click.echo(f"{len(changed)} files changed in {reports / 'reference'}", err=True)
        shipping.write(reports)
    except (BenchError, OSError) as error:
        raise click.UsageError(str(error)) from error


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("benchmark").setLevel(logging.INFO)
    main()
