"""The interface of a method that the shared engine trains: a plain `nn.Module` for one seed."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from benchmark._api.base import DataShape, Declarations, TrainingRows
from benchmark._api.config import TrainConfig
from benchmark._api.prediction import Prediction, joined, without_features

Views = Sequence[Tensor]  # One [rows, features] tensor per view.

PREDICTION_ROWS = 1024  # Rows per forward pass outside training, to bound memory.
BUFFERS = "_buffers"  # The key under which a module's `__dict__` holds them.


@dataclass(frozen=True)
class Batch:
    views: Views
    labels: Tensor  # int64 [rows]
    one_hot: Tensor  # [rows, classes], in the views' dtype
    rows: Tensor  # int64 [rows]: positions among the training rows
    present: Tensor = None  # type: ignore[assignment]  # bool [rows, views]. Default: every view is there.

    def __post_init__(self) -> None:
        if self.present is None and len(self.views):
            object.__setattr__(self, "present", all_present(self.views))


@dataclass(frozen=True)
class Progress:
    """How far the current stage is.

    `epoch` is a tensor so that one traced step serves every epoch: use it in arithmetic, as in
    `(progress.epoch <= 5) * term`. An `if` on it works too, but cannot be traced.
    """

    epoch: Tensor  # A float scalar, counted from 1 in each stage.
    epochs: int

    def ramp(self, epochs: int) -> Tensor:
        """min(1, epoch / epochs): the usual annealing weight."""
        return (self.epoch / epochs).clamp(max=1)


@dataclass(frozen=True)
class Adam:
    """Adam with the default β and ε. Weight decay is an L2 term unless `decoupled` (AdamW)."""

    lr: float
    weight_decay: float = 0.0
    decoupled: bool = False


@dataclass(frozen=True)
class SGD:
    lr: float
    momentum: float = 0.0
    weight_decay: float = 0.0


Loss = Callable[[Batch, Progress], Mapping[str, Tensor]]
OptimiserFactory = Callable[[list[Any]], Any]  # Parameters -> an optimiser of `torch.optim`.


@dataclass(frozen=True)
class Stage:
    """A stretch of training with a fresh optimiser. Rows are reshuffled for every epoch.

    >>> Stage(100, lambda parameters: torch.optim.AdamW(parameters, lr=1e-3), clip_norm=1.0).epochs
    100
    """

    epochs: int
    optimiser: Adam | SGD | OptimiserFactory
    losses: Sequence[Loss] | None = None  # One optimiser step each per batch. Default: the method's `loss`.
    parameters: Iterable[nn.Parameter] | None = None  # What the stage updates. Default: everything.
    lr_factor: Callable[[int], float] | None = None  # Epoch, counted from 1 -> multiplier of the rate.
    min_batch: int = 1  # A last batch with fewer rows is dropped, unless it is the only one.
    train_mode: bool = True  # False freezes BatchNorm's statistics and turns dropout off.
    after_batch: Callable[[Batch], object] | None = None  # Runs without gradient; may update buffers.
    before_epoch: Callable[[Batch], object] | None = None  # The same, on all training rows, never traced.
    after_step: Callable[[], object] | None = None  # Constrains parameters in place after each update.
    clip_norm: float | None = None  # A longer gradient, of all parameters together, is scaled to this length.

    def __post_init__(self) -> None:
        if not (isinstance(self.optimiser, Adam | SGD) or callable(self.optimiser)):
            raise TypeError(
                "a Stage's optimiser is benchmark.Adam, benchmark.SGD or a function that makes one from "
                "torch.optim, as in lambda parameters: torch.optim.AdamW(parameters, lr=1e-3)"
            )
        if self.clip_norm is not None and not self.clip_norm > 0:
            raise ValueError(f"a Stage's clip_norm is {self.clip_norm}: give a value above 0, or None")
        if self.parameters is not None:  # It may be a generator, such as `layer.parameters()`.
            object.__setattr__(self, "parameters", list(self.parameters))


class NeuralMethod(nn.Module, Declarations):
    """Define `__init__`, `forward` and `loss` for one seed. The engine does batches, devices and scoring."""

    Config: ClassVar[Any] = TrainConfig
    # Attributes (parameters, buffers or layers) that `forward` never reads. They are left out of saved
    # models, copies of the best epoch and the parameter count.
    training_only: ClassVar[Sequence[str]] = ()
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {
        "lr": (3e-4, 1e-3, 3e-3, 1e-2),
        "weight_decay": (0.0, 1e-5, 1e-4, 1e-3),
    }

    def __init__(self, shape: DataShape, config: Any) -> None:
        super().__init__()
        self.shape = shape
        self.config = config

    def forward(self, views: Views) -> Prediction:
        """Predict, in evaluation mode. No row may affect another's prediction.

        With `uses_mask`, define `forward(views, present)`, where `present` is bool [rows, views].
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(views)")

    def loss(self, batch: Batch, progress: Progress) -> Mapping[str, Tensor]:
        """Named scalar terms, already weighted. The engine minimises their sum."""
        raise NotImplementedError(f"{type(self).__name__} must define loss(batch, progress)")

    def stages(self) -> Sequence[Stage]:
        """The course of training. By default, `loss` under Adam at a constant rate."""
        return [Stage(self.config.epochs, Adam(self.config.lr, self.config.weight_decay))]

    def prepare(self, rows: TrainingRows) -> None:
        """Fill buffers from the training rows. Runs once before training, on the CPU, without gradient."""

    def predict(self, views: Sequence[np.ndarray], present: np.ndarray | None = None) -> Prediction:
        """`forward` on NumPy views, in chunks, in evaluation mode and without gradient."""
        return predict_in_chunks(self, views, present)

    def parameter_count(self) -> int:
        return sum(p.numel() for name, p in self.named_parameters() if not is_training_only(self, name))


def predict_in_chunks(
    model: NeuralMethod, views: Sequence[np.ndarray], present: np.ndarray | None, features: bool = True
) -> Prediction:
    like = next(itertools.chain(model.parameters(), model.buffers()))
    chunks = []
    with evaluating(model):
        for start in range(0, len(views[0]), PREDICTION_ROWS):
            rows = slice(start, start + PREDICTION_ROWS)
            chunk = [torch.tensor(view[rows], dtype=like.dtype, device=like.device) for view in views]
            mask = None if present is None else torch.tensor(present[rows], device=like.device)
            prediction = call_forward(model, chunk, mask)
            chunks.append(prediction if features else without_features(prediction))
    return joined(chunks)


def all_present(views: Views) -> Tensor:
    return torch.ones(len(views[0]), len(views), dtype=torch.bool, device=views[0].device)


def call_forward(model: NeuralMethod, views: Views, present: Tensor | None) -> Prediction:
    """Only a method that declares `uses_mask` is given the mask."""
    if not model.uses_mask:
        return model(views)
    return model(views, all_present(views) if present is None else present)


def is_training_only(model: nn.Module, name: str) -> bool:
    """Whether the tensor of this dotted name is, or lies within, one of the model's `training_only`."""
    return any(f"{name}.".startswith(f"{own}.") for own in getattr(model, "training_only", ()))


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode, on copies of the buffers. Whatever the block assigns to an attribute is undone."""
    saved = [(vars(module), dict(vars(module))) for module in model.modules()]
    try:
        with torch.no_grad():
            for attributes, values in saved:
                attributes.update({key: x.clone() for key, x in values.items() if isinstance(x, Tensor)})
                attributes[BUFFERS] = {
                    key: x if x is None else x.clone() for key, x in values[BUFFERS].items()
                }
            model.eval()
            yield
    finally:
        for attributes, values in saved:
            attributes.clear()
            attributes.update(values)
