"""`bench run`, `bench tune` and `bench reproduce`."""

import dataclasses
import gc
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchmark._cli.options import (
    assignments,
    combine,
    data_options,
    device_option,
    epochs_option,
    names,
    plugin_option,
    promise_in,
    promise_options,
    results_option,
    set_option,
)
from benchmark._errors import BenchError
from benchmark._protocol.protocol import HELD_OUT_FRACTION, PRECISIONS, SEEDS, SPLITS, Protocol

if TYPE_CHECKING:
    from benchmark._runner.options import Execution, Grid
    from benchmark._runner.session import Summary

_FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)
_COUNT = click.IntRange(min=1)


def _choice(*values: str) -> dict[str, Any]:
    return {"type": click.Choice(values, case_sensitive=False), "default": values[0], "show_default": True}


def _grid_options(required: bool) -> Callable[..., Any]:
    return combine(
        click.option("--methods", required=required, help="Names with commas between, `paper` or `all`."),
        click.option(
            "--datasets", required=required, help="Names or paths with commas between, `all` or `multimodal`."
        ),
        click.option("--seeds", default=",".join(map(str, SEEDS)), show_default=True),
        epochs_option,
    )


_protocol_options = combine(
    set_option,
    click.option(
        "--conditions", metavar="NAMES", help="Also score test rows spoilt in these ways, as in noise-0.5."
    ),
    click.option(
        "--scenarios",
        metavar="NAMES",
        help="Train on rows spoilt in these ways, as in clean,label-noise-0.4.  [default: clean]",
    ),
    click.option("--reference", is_flag=True, help="End by ranking your methods among the shipped results."),
    click.option(
        "--debug", is_flag=True, help="Run in this process and eagerly, for breakpoint(). Store nothing."
    ),
    click.option(
        "--validation", type=_FRACTION, help="Hold out this share of the training rows to pick an epoch."
    ),
    click.option("--calibrate", is_flag=True, help="Calibrate on held-out training rows, as a separate row."),
    promise_options,
    click.option(
        "--split", **_choice(*SPLITS), help="`auto` is a file's own split if it has one, else `random`."
    ),
    click.option("--folds", type=click.IntRange(min=2), help="With --split kfold.  [default: 5]"),
    click.option("--precision", **_choice(*PRECISIONS)),
)

_execution_options = combine(
    results_option,
    plugin_option,
    data_options,
    device_option,
    click.option("--jobs", type=_COUNT, help="Worker processes.  [default: one per core or GPU]"),
    click.option("--threads", type=_COUNT, default=1, show_default=True, help="Threads per worker."),
    click.option(
        "--engine",
        **_choice("auto", "eager", "traced", "compiled", "graph"),
        help="How a traceable method's steps are executed.",
    ),
    click.option("--stack", type=_COUNT, help="The most seeds to train as one model.  [default: by size]"),
    click.option("--shard", metavar="I/N", help="Do only share I of N, as in 2/4."),
    click.option("--executor", **_choice("local", "slurm")),
    click.option("--slurm", multiple=True, metavar="OPTION=VALUE", help="Any sbatch option. Repeatable."),
    click.option(
        "--slurm-setup", multiple=True, metavar="LINE", help="A shell line to run first. Repeatable."
    ),
    click.option("--detach", is_flag=True, help="Return as soon as Slurm has the jobs."),
    click.option("--force", is_flag=True, help="Train finished runs anew. The earlier ones stay on disk."),
    click.option("--trust", is_flag=True, help="Reuse a plugin's runs without training one seed again."),
    click.option("--dry-run", is_flag=True, help="List what would run, and change nothing."),
)


@click.command()
@_grid_options(required=True)
@click.option(
    "--sweep", multiple=True, metavar="METHOD.KEY=A,B", help="Try each value. Repeatable, as a grid."
)
@click.option("--tuned", is_flag=True, help="Start from the settings that bench tune chose for each seed.")
@_protocol_options
@_execution_options
def run(**options: Any) -> int:
    """Train and score methods on datasets. Finished runs are reused."""
    return _carry_out(options)


@click.command()
@_grid_options(required=True)
@click.option("--trials", type=_COUNT, default=8, show_default=True, help="Settings tried per method.")
@click.option(
    "--holdout",
    type=_FRACTION,
    default=HELD_OUT_FRACTION,
    show_default=True,
    help="The share of the training rows that judges the trials.",
)
@_protocol_options
@_execution_options
def tune(**options: Any) -> int:
    """Choose settings on held-out training rows, then retrain with them."""
    return _carry_out(options)


@click.command()
@click.argument("items", nargs=-1, required=True)
@_grid_options(required=False)
@click.option("--out", type=click.Path(file_okay=False), help="Where to write.  [default: RESULTS/report]")
@click.option("--selection", **_choice("last", "oracle"), help="The selection rule of the tables.")
@_execution_options
def reproduce(items: tuple[str, ...], **options: Any) -> int:
    """Run what the paper's ITEMS lack (table1, figure3, ... or all), then write them."""

    from benchmark._paper import write_report
    from benchmark._report import ReportOptions

    code = _carry_out(options, items)
    if not (options["dry_run"] or options["detach"] or options["shard"]):
        grid = _grid(options)
        report = ReportOptions(
            results=options["results"],
            out=Path(options["out"]) if options["out"] else None,
            latex=True,
            selection=options["selection"],
            methods=tuple(grid.methods),
            datasets=tuple(grid.datasets),
            seeds=tuple(map(int, grid.seeds)),
            epochs=grid.epochs,
            items=items,
            plugins=options["plugins"],
            data=_execution(options).data,
        )
        click.echo(write_report(report))
    return code


def _carry_out(options: dict[str, Any], items: Sequence[str] = ()) -> int:
    from benchmark._runner.workers.pool import Workers

    execution = _execution(options)
    with ExitStack() as stack:
        workers = stack.enter_context(Workers(execution.threads))
        if execution.debug:
            if options.get("tuned"):
                raise BenchError("--debug reads no stored run, so it does not go with --tuned: give --set")
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            execution = dataclasses.replace(execution, results=scratch, engine="eager")
        if execution.executor == "local" and not (execution.dry_run or execution.debug) and _spare_core():
            workers.warm_up()
        gc.disable()  # Importing torch is a third faster without the collector.
        try:
            from benchmark._runner import commands
            from benchmark._runner.work import CannotStore
        finally:
            gc.freeze()
            gc.enable()
        try:
            if items:
                from benchmark._paper import needs

                summary = commands.run_needs(partial(needs, items), _grid(options), execution, workers)
            else:
                summary = commands.run_grid(_grid(options), execution, workers)
            return _conclude(summary, execution, options.get("reference", False), table=not items)
        except CannotStore as error:
            click.echo(
                f"error: {error}. Finished runs are intact, and the same command does the rest.", err=True
            )
            return 1


def _spare_core() -> bool:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1) > 1


def _grid(options: dict[str, Any]) -> "Grid":
    from benchmark._runner.options import Grid

    protocol = Protocol.of(
        split=options.get("split", SPLITS[0]),
        folds=options.get("folds"),
        validation=options.get("validation"),
        calibrate=options.get("calibrate", False),
        precision=options.get("precision", "float32"),
        trials=options.get("trials", 0),
        holdout=options.get("holdout", HELD_OUT_FRACTION),
        promise=promise_in(options),
    )
    sweep = {key: names(values) for key, values in assignments("--sweep", options.get("sweep", ())).items()}
    settings = assignments("--set", options.get("settings", ()))
    lists = [names(options[key]) for key in ("methods", "datasets", "seeds")]
    return Grid(
        lists[0],
        lists[1],
        lists[2],
        options["epochs"],
        settings,
        sweep,
        protocol,
        names(options.get("conditions")),
        names(options.get("scenarios")),
        options.get("tuned", False),
    )


def _execution(options: dict[str, Any]) -> "Execution":
    from benchmark._data import DataOptions
    from benchmark._runner.options import Execution

    shard = None
    if options["shard"] is not None:
        match = re.fullmatch(r"(\d+)/(\d+)", options["shard"].strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise BenchError(
                f"--shard {options['shard']} is not a share: give I/N with I from 1 to N, as in 2/4"
            )
        shard = int(match[1]), int(match[2])
    if options["executor"] != "slurm" and (options["slurm"] or options["slurm_setup"] or options["detach"]):
        raise BenchError("--slurm, --slurm-setup and --detach need --executor slurm")
    if options.get("debug") and options["executor"] != "local":
        raise BenchError("--debug runs in this process, so it does not go with --executor slurm")
    pairs = (option.lstrip("-").partition("=") for option in options["slurm"])
    parsed: dict[str, Any] = {
        "data": DataOptions(*(options[key] for key in ("data_dir", "offline", "impute", "drop_incomplete"))),
        "slurm": {key.replace("_", "-"): value if given else True for key, given, value in pairs},
        "shard": shard,
        "debug": options.get("debug", False),
    }
    return Execution(**{f.name: (options | parsed)[f.name] for f in dataclasses.fields(Execution)})


def _conclude(summary: "Summary", execution: "Execution", reference: bool, table: bool) -> int:
    from benchmark._runner.job import seed_label

    if execution.dry_run:
        for job in summary.left:
            path = "trained again, to see that it repeats" if job.repeats else job.plan["path"]
            click.echo(f"{job.label}, seeds {','.join(map(seed_label, job.wanted))} ({path})")
        click.echo(f"{summary.left_runs} runs to do, {summary.reused} already finished")
    elif execution.detach:
        click.echo(f"{summary.left_runs} runs queued, {summary.reused} already finished: see bench status")
    else:
        click.echo(
            f"{summary.finished} runs finished, {summary.reused} reused, {len(summary.failures)} failed"
        )
        if summary.scored:
            click.echo(f"{summary.scored} of those reused were scored under new conditions")
        if table and (text := _closing_table(summary, execution, reference)):
            click.echo(f"\n{text}")
    if summary.lost:
        click.echo(f"not run, because of a broken plugin: {', '.join(summary.lost)}", err=True)
    return 1 if summary.failures or summary.lost else 0


def _closing_table(summary: "Summary", execution: "Execution", reference: bool) -> str:
    from benchmark._analysis.summary import closing_table

    return closing_table(execution.results, summary.asked, reference)
