"""`bench verify`."""

from pathlib import Path
from typing import Any

import click

from benchmark._cli.options import data_options, device_option, names, plugin_option, results_option


@click.command()
@results_option
@click.option("--methods", metavar="NAMES", help="Only these methods.")
@click.option("--datasets", metavar="NAMES", help="Only these datasets: names or paths.")
@click.option("--scenarios", metavar="NAMES", help="Only these scenarios; clean names the plain one.")
@click.option("--seeds", metavar="SEEDS", help="Only these seeds.")
@click.option("--epochs", type=click.IntRange(min=1), help="Only runs of this many epochs.")
@plugin_option
@data_options
@device_option
@click.option("--jobs", type=click.IntRange(min=1), help="Worker processes.  [default: one per core or GPU]")
def verify(
    results: Path,
    methods: str | None,
    datasets: str | None,
    scenarios: str | None,
    seeds: str | None,
    epochs: int | None,
    plugins: tuple[Path, ...],
    device: str,
    jobs: int | None,
    **data: Any,
) -> int:
    """Train stored runs again and compare. It changes nothing, and exits 1 if one differs."""
    from benchmark._data import DataOptions
    from benchmark._runner import verifying
    from benchmark._runner.job import run_label, seed_label
    from benchmark._runner.options import Execution, Grid
    from benchmark._runner.workers.pool import Workers

    grid = Grid(names(methods), names(datasets), names(seeds), epochs, scenarios=names(scenarios))
    execution = Execution(results, DataOptions(**data), plugins, device, jobs)
    with Workers(execution.threads) as workers:
        verdicts = verifying.verify(grid, execution, workers)
    differing = [(run, text) for run, text in verdicts if text]
    for run, text in differing:
        click.echo(f"{run_label(run)}, seed {seed_label(run)} {text}")
    click.echo(f"{len(verdicts) - len(differing)} runs repeat, {len(differing)} differ")
    return 1 if differing else 0
