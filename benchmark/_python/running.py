"""`bench run` and `bench tune` as one Python call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark._analysis.export import load_results
from benchmark._data import DataOptions
from benchmark._protocol.promise import ASSURANCE, RANKINGS, Promise
from benchmark._protocol.protocol import HELD_OUT_FRACTION, SEEDS, SPLITS, Protocol
from benchmark._runner.commands import run_grid
from benchmark._runner.options import Execution, Grid
from benchmark._runner.workers.pool import Workers

if TYPE_CHECKING:
    import pandas as pd


def run(
    methods: str | Sequence[str],
    datasets: str | Path | Sequence[str | Path],
    *,
    seeds: Sequence[int] = SEEDS,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    validation: float | None = None,
    calibrate: bool = False,
    coverage: float | None = None,
    per_class: bool = False,
    risk: float | None = None,
    assurance: float = ASSURANCE,
    rank_by: str = RANKINGS[0],
    trials: int = 0,
    tuned: bool = False,
    split: str = SPLITS[0],
    folds: int | None = None,
    precision: str = "float32",
    results: str | Path = "results",
    plugins: Sequence[str | Path] = (),
    data_dir: str | Path | None = None,
    offline: bool | None = None,
    impute: bool = False,
    drop_incomplete: bool = False,
    device: str = "auto",
    jobs: int | None = None,
    conditions: str | Sequence[str] = (),
    scenarios: str | Sequence[str] = (),
    force: bool = False,
    trust: bool = False,
) -> "pd.DataFrame":
    """Run whatever `results` lacks of a grid, and return `load_results(results)`.

    The arguments are `bench run`'s options, with `settings` and `sweep` keyed as in `{"tmur.beta": 0.1}`.
    With `trials`, it is `bench tune`. Bad input raises `BenchError`. A run that fails is logged and left out.
    """
    protocol = Protocol.of(
        split=split,
        folds=folds,
        validation=validation,
        calibrate=calibrate,
        precision=precision,
        trials=trials,
        holdout=HELD_OUT_FRACTION,
        promise=Promise.of(coverage, per_class, risk, assurance, rank_by),
    )
    usual = DataOptions()
    folder = Path(data_dir) if data_dir else usual.data_dir
    data = DataOptions(folder, usual.offline if offline is None else offline, impute, drop_incomplete)
    execution = Execution(
        Path(results), data, tuple(map(Path, plugins)), device, jobs, force=force, trust=trust
    )
    grid = Grid(
        _listed(methods),
        _listed(datasets),
        seeds,
        epochs,
        settings or {},
        sweep or {},
        protocol,
        _listed(conditions),
        _listed(scenarios),
        tuned,
    )
    with Workers(execution.threads) as workers:
        run_grid(grid, execution, workers)
    return load_results(results)


def _listed(names: str | Path | Sequence[str | Path]) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    return [str(name) for name in ([names] if isinstance(names, Path) else names)]
