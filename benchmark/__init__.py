"""A benchmark harness for trusted multi-view classification.

The public API is the names below, `benchmark.evidential`, `benchmark.layers` and the method classes in
`benchmark.methods`. Every module whose name starts with an underscore is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark._analysis.export import load_results as load_results
    from benchmark._api.base import DataShape as DataShape
    from benchmark._api.base import Method as Method
    from benchmark._api.base import TrainingRows as TrainingRows
    from benchmark._api.config import Config as Config
    from benchmark._api.config import TrainConfig as TrainConfig
    from benchmark._api.config import setting as setting
    from benchmark._api.neural import SGD as SGD
    from benchmark._api.neural import Adam as Adam
    from benchmark._api.neural import Batch as Batch
    from benchmark._api.neural import NeuralMethod as NeuralMethod
    from benchmark._api.neural import Progress as Progress
    from benchmark._api.neural import Stage as Stage
    from benchmark._api.neural import Views as Views
    from benchmark._api.outcome import Outcome as Outcome
    from benchmark._api.prediction import Prediction as Prediction
    from benchmark._api.rows import Rows as Rows
    from benchmark._data.notebook import MultiViewData as MultiViewData
    from benchmark._data.notebook import load_dataset as load_dataset
    from benchmark._errors import BenchError as BenchError
    from benchmark._pipeline.trainer import Trainer as Trainer
    from benchmark._plugins.registry import condition as condition
    from benchmark._plugins.registry import metric as metric
    from benchmark._plugins.registry import register as register
    from benchmark._plugins.registry import scenario as scenario
    from benchmark._python.classifier import MultiViewClassifier as MultiViewClassifier
    from benchmark._python.finished_runs import FinishedRun as FinishedRun
    from benchmark._python.finished_runs import load_runs as load_runs
    from benchmark._python.running import run as run
    from benchmark._report.spec.making import make_figure as make_figure
    from benchmark._report.spec.making import make_table as make_table

# Names load on first use, so that the commands that need no torch never import it.
_HOMES = {
    "_pipeline.trainer": ("Trainer",),
    "_data.notebook": ("MultiViewData", "load_dataset"),
    "_errors": ("BenchError",),
    "_api.base": ("DataShape", "Method", "TrainingRows"),
    "_api.config": ("Config", "TrainConfig", "setting"),
    "_api.neural": ("SGD", "Adam", "Batch", "NeuralMethod", "Progress", "Stage", "Views"),
    "_api.prediction": ("Prediction",),
    "_python.classifier": ("MultiViewClassifier",),
    "_plugins.registry": ("condition", "metric", "register", "scenario"),
    "_api.rows": ("Rows",),
    "_api.outcome": ("Outcome",),
    "_analysis.export": ("load_results",),
    "_python.finished_runs": ("FinishedRun", "load_runs"),
    "_python.running": ("run",),
    "_report.spec.making": ("make_figure", "make_table"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"benchmark.{module}"), name)
    raise AttributeError(f"module 'benchmark' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
