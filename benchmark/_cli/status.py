"""`bench status`."""

from collections import Counter
from pathlib import Path

import click

from benchmark._cli.options import results_option


@click.command()
@results_option
def status(results: Path) -> None:
    """List finished, running, queued and failed runs, with causes, and the disk used."""
    from tabulate import tabulate

    from benchmark._runner.status import STATES, disk_use, survey

    lines = survey(results)
    if lines:
        rows = [(line.state, line.label, ",".join(line.seeds), line.cause) for line in lines]
        click.echo(tabulate(rows, ("state", "run", "seeds", "note"), disable_numparse=True) + "\n")
    total, kept, models = disk_use(results)
    disk = f"disk: {total / 1e6:.1f} MB, of which {kept / 1e6:.1f} MB in {models} kept models"
    click.echo(f"{disk}; deleting {results / 'models'} loses no result" if models else disk)
    counts = Counter(line.state for line in lines for _ in line.seeds)
    click.echo(", ".join(f"{counts[state]} {state}" for state in STATES))
