"""`bench fit` and `bench predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from benchmark._cli.options import (
    assignments,
    data_options,
    device_option,
    epochs_option,
    plugin_option,
    promise_in,
    promise_options,
    set_option,
)
from benchmark._errors import BenchError
from benchmark._files import atomic
from benchmark._protocol.protocol import RULES, SEEDS

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--method", required=True)
@click.option("--dataset", required=True, help="A name or a path. Every row is used.")
@click.option("--out", required=True, type=_FILE, help="The model file to write.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=SEEDS[0], show_default=True)
@click.option(
    "--calibrate", is_flag=True, help="Calibrate on a stored validation part, or a fifth of the rows."
)
@promise_options
@epochs_option
@set_option
@plugin_option
@device_option
@data_options
def fit(
    method: str,
    dataset: str,
    out: Path,
    seed: int,
    calibrate: bool,
    epochs: int | None,
    settings: tuple[str, ...],
    plugins: tuple[Path, ...],
    device: str,
    **options: Any,
) -> int:
    """Train one method on a whole dataset, and save the model."""
    from benchmark import _data
    from benchmark._api.base import DataShape
    from benchmark._engine import devices
    from benchmark._engine.failures import cause_of
    from benchmark._pipeline import saving
    from benchmark._pipeline.parts import takes_absent, unsplit
    from benchmark._pipeline.planning import plan_for
    from benchmark._pipeline.promising import check_promise, shortfalls
    from benchmark._pipeline.training import Recipe, train_one
    from benchmark._plugins.loading import select_one
    from benchmark._plugins.ownership import place_of
    from benchmark._runner.settings import variants
    from benchmark._store.model_file import check_destination

    entry, promise = select_one(method, plugins), promise_in(options)
    check_promise(entry, promise)
    (variant,) = variants([entry], assignments("--set", settings), {}, epochs)
    check_destination(out)
    place, data = devices.first(device), {k: v for k, v in options.items() if k not in vars(promise)}
    loaded = _data.load(
        dataset, _data.DataOptions(**data, keep_absent=takes_absent(entry, promise), device=place)
    )
    entry.check_views(len(loaded.views), loaded.title)
    recipe = Recipe(entry, entry.config(loaded.name, variant.settings), place, calibrate=calibrate)
    if entry.cls.uses_gpu:
        shape = DataShape(loaded.view_dims, len(loaded.class_names), len(loaded.labels))
        seconds = plan_for(entry, recipe.config, shape, 1, recipe.device).seconds
        devices.refuse_long_work_beside_a_gpu(device, recipe.device, seconds)
    for note in loaded.notes:
        click.echo(f"{loaded.title}: {note}", err=True)
    for warning in loaded.warnings:
        click.echo(f"warning: {loaded.title}: {warning}", err=True)
    parts = unsplit(loaded, seed, calibrate, promise)
    click.echo(f"training {entry.name} on {loaded.title} ({len(loaded.labels)} samples)", err=True)
    try:
        model = train_one(recipe, parts)
    except BenchError:
        raise
    except Exception as error:
        click.echo(f"error: training failed: {cause_of(error)}{place_of(error)}", err=True)
        return 1
    held = (
        ["training rows"] if saving.save(out, model, parts, select_one(method, plugins, afresh=True)) else []
    )
    if model.reserved:
        held.append(f"{len(model.reserved.labels)} reserved rows with their labels")
        click.echo(promise.sentence(model.description.grouped), err=True)
    for sentence in shortfalls(model, parts.rows.present):
        click.echo(f"warning: {sentence}", err=True)
    if held:
        click.echo(
            f"warning: {out} holds {' and '.join(held)}: share it only as you would the data", err=True
        )
    click.echo(f"saved {out}")
    return 0


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("new_data")
@click.option("--out", type=_FILE, help="The CSV file to write.  [default: standard output]")
@click.option(
    "--selection",
    type=click.Choice(RULES, case_sensitive=False),
    default="last",
    show_default=True,
    help="Which epoch of a run's kept model.",
)
@plugin_option
@device_option
@data_options
def predict(
    model: Path,
    new_data: str,
    out: Path | None,
    selection: str,
    plugins: tuple[Path, ...],
    device: str,
    **data: Any,
) -> None:
    """Write a CSV of MODEL's labels, probabilities, uncertainty, sets and routing weights for NEW_DATA.

    MODEL is a file that `bench fit` wrote, or one that a run kept in models/ of its results folder.
    """
    from benchmark import _data
    from benchmark._engine import devices
    from benchmark._engine.failures import cause_of
    from benchmark._pipeline.evaluation import evaluate
    from benchmark._pipeline.parts import takes_absent
    from benchmark._pipeline.promising import caveats, promised
    from benchmark._plugins.ownership import place_of
    from benchmark._protocol.promise import why_void
    from benchmark._python.opening import open_model
    from benchmark._python.table import write_predictions

    if (
        out
        and out.exists()
        and any(Path(given).exists() and out.samefile(given) for given in (model, new_data))
    ):
        raise BenchError(f"--out {out} would overwrite an input: choose another name")
    fitted = open_model(model, plugins, devices.first(device), selection)
    about = fitted.description
    rows = _data.load_for_prediction(
        new_data,
        _data.DataOptions(
            **data, keep_absent=takes_absent(fitted.entry, about.promise), device=fitted.device
        ),
        view_dims=about.view_dims,
        view_names=about.view_names,
        feature_names=about.feature_names,
        encoders=about.encoders,
    )
    for note in rows.notes:
        click.echo(note, err=True)
    try:
        prediction = evaluate(fitted, rows.views, [selection])[selection]
        kept = promised(fitted, rows.views, {selection: prediction})[selection]
    except BenchError:
        raise
    except Exception as error:
        raise BenchError(
            f"{about.method} cannot predict {new_data}: {cause_of(error)}{place_of(error)}"
        ) from error
    if about.promise and not why_void(selection, about.scenario):
        click.echo(about.promise.sentence(about.grouped), err=True)
    for sentence in caveats(fitted, selection, rows.views):
        click.echo(f"warning: {sentence}", err=True)
    if "accepted" in kept:
        click.echo(f"{kept['accepted'].sum()} of {len(kept['accepted'])} samples are answered", err=True)
    if out is None:
        write_predictions(sys.stdout, about, prediction, kept, rows)
        return
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_predictions(file, about, prediction, kept, rows)
