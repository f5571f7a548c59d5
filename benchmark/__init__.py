"""A benchmark harness for trusted multi-view classification.

The public API is the names below, `benchmark.evidential`, `benchmark.layers` and the method classes in
`benchmark.methods`. Every module whose name starts with an underscore is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark._engine.trainer import Trainer as Trainer
    from benchmark._errors import BenchError as BenchError
    from benchmark._method.base import DataShape as DataShape
    from benchmark._method.base import Method as Method
    from benchmark._method.base import TrainingRows as TrainingRows
    from benchmark._method.config import Config as Config
    from benchmark._method.config import TrainConfig as TrainConfig
    from benchmark._method.config import setting as setting
    from benchmark._method.neural import SGD as SGD
    from benchmark._method.neural import Adam as Adam
    from benchmark._method.neural import Batch as Batch
    from benchmark._method.neural import NeuralMethod as NeuralMethod
    from benchmark._method.neural import Progress as Progress
    from benchmark._method.neural import Stage as Stage
    from benchmark._method.neural import Views as Views
    from benchmark._method.prediction import Prediction as Prediction
    from benchmark._model.classifier import MultiViewClassifier as MultiViewClassifier
    from benchmark._plugins.registry import register as register
    from benchmark._results.export import load_results as load_results
    from benchmark._runner.api import run as run

# Names load on first use, so that the commands that need no torch never import it.
_HOMES = {
    "_engine.trainer": ("Trainer",),
    "_errors": ("BenchError",),
    "_method.base": ("DataShape", "Method", "TrainingRows"),
    "_method.config": ("Config", "TrainConfig", "setting"),
    "_method.neural": ("SGD", "Adam", "Batch", "NeuralMethod", "Progress", "Stage", "Views"),
    "_method.prediction": ("Prediction",),
    "_model.classifier": ("MultiViewClassifier",),
    "_plugins.registry": ("register",),
    "_results.export": ("load_results",),
    "_runner.api": ("run",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"benchmark.{module}"), name)
    raise AttributeError(f"module 'benchmark' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
