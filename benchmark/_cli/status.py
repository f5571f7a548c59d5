"""`bench status`."""

from collections import Counter
from pathlib import Path

import click

from benchmark._cli.options import results_option


@click.command()
@results_option
def status(results: Path) -> None:
    """List finished, running, queued and failed runs, with causes."""
    from tabulate import tabulate

    from benchmark._runner.status import STATES, survey

    lines = survey(results)
    if lines:
        rows = [(line.state, line.label, ",".join(line.seeds), line.cause) for line in lines]
        click.echo(tabulate(rows, ("state", "run", "seeds", "note"), disable_numparse=True) + "\n")
    counts = Counter(line.state for line in lines for _ in line.seeds)
    click.echo(", ".join(f"{counts[state]} {state}" for state in STATES))
