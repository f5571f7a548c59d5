"""The interface that any method meets: fit on training rows, then predict."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchmark._api.config import Config
from benchmark._api.holding_out import hold_out
from benchmark._api.prediction import Prediction


@dataclass(frozen=True)
class DataShape:
    """All that a method knows of the data when it is built."""

    dims: tuple[int, ...]  # The width of each view.
    classes: int
    rows: int  # The number of training rows.


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The rows that a method may learn from, already scaled as its config asks."""

    views: tuple[np.ndarray, ...]  # Each [rows, features], float32 unless the run asks for float64.
    labels: np.ndarray  # int64 [rows], counted from 0.
    seed: int  # Seeds every random choice of the method's own.
    device: str = "cpu"
    groups: np.ndarray | None = None  # int64 [rows]: rows of one group stay together in `hold_out`.
    present: np.ndarray = None  # type: ignore[assignment]  # bool [rows, views]. Default: all are.

    def __post_init__(self) -> None:
        shape, present = (len(self.labels), len(self.views)), self.present
        # After `dataclasses.replace` with other rows or views, a mask that hides nothing still holds.
        if present is None or (present.shape != shape and present.all()):
            object.__setattr__(self, "present", np.ones(shape, bool))

    def hold_out(self, fraction: float) -> tuple["TrainingRows", "TrainingRows"]:
        """Split into (kept, held-out) rows, stratified. Every class keeps a row."""
        kept, held = hold_out(self.labels, fraction, self.seed, self.groups)
        return self.take(kept), self.take(held)

    def take(self, rows: np.ndarray) -> "TrainingRows":
        """The rows at these positions, or under this boolean mask."""
        return dataclasses.replace(
            self,
            views=tuple(view[rows] for view in self.views),
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            present=self.present[rows],
        )


class Declarations:
    """What both kinds of method declare about themselves."""

    Config: ClassVar[Any] = Config
    per_dataset: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # Dataset name -> settings that differ.
    per_scenario: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # Likewise, by a name such as "label-noise".
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}  # Setting -> the values that `bench tune` tries.
    min_views: ClassVar[int] = 1
    uses_mask: ClassVar[bool] = False  # True to get the mask, and zeros in place of absent views.
    uses_gpu: ClassVar[bool] = True  # False if it ignores `rows.device`, so that it need not wait for a GPU.
    transductive: ClassVar[bool] = False  # True if test rows may affect each other. Tables then say so.
    holds_training_rows: ClassVar[bool] = False  # True if a saved model would reveal training rows.
    # True lets the engine trace, stack and compile a network, or those that a `Method` gives to a `Trainer`.
    # It promises that all that they change, and all in which their seeds differ, is in parameters and
    # buffers. `bench check` tests that. It is not inherited.
    traceable: ClassVar[bool] = False

    shape: DataShape
    config: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.traceable = vars(cls).get("traceable", False)


class Method(Declarations):
    """A method that trains itself. One instance serves one seed."""

    def __init__(self, shape: DataShape, config: Any) -> None:
        self.shape = shape
        self.config = config

    def fit(self, rows: TrainingRows) -> Iterator[None] | None:
        """Learn from `rows`.

        A method with epochs may `yield` after each. The harness then calls `predict` on a copy of it, and
        keeps the copies of its best epochs, for the `validation` and `oracle` rules.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit(rows)")

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        """Predict for scaled `views`, each [rows, features]. No row may affect another's prediction."""
        raise NotImplementedError(f"{type(self).__name__} must define predict(views)")

    def state(self) -> dict[str, np.ndarray] | None:
        """The numeric arrays that `load_state` needs.

        With None, a saved model keeps the training rows instead, and is fitted again when loaded.
        """
        return None

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        """Restore what `state` returned, on a newly built instance."""
        raise NotImplementedError(f"{type(self).__name__} defines state(), so it needs load_state(state)")

    def parameter_count(self) -> int | None:
        """The number of fitted parameters, where that has a meaning."""
        return None
