"""All the experts of TMUR+, in time and memory that grow in proportion to the training rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmark import TrainingRows
from benchmark.methods._classical import blocks
from benchmark.methods.tmur_plus.experts import Experts, Ridges, View

CHUNK_ROWS = 256


class Panel(NamedTuple):
    """Experts for each block of the training rows, whose opinions are averaged. Most data is one block."""

    blocks: list[Experts]

    @classmethod
    def fit(cls, rows: TrainingRows, classes: int, weights: np.ndarray | None = None) -> "Panel":
        """The views' `weights` are by default those of their cross-validated accuracy in the first block."""
        fitted = []
        for block in blocks(rows):
            fitted.append(Experts.fit(rows.take(block), classes, weights))
            weights = fitted[0].ridges.weights
        return cls(fitted)

    @property
    def weights(self) -> np.ndarray:
        return self.blocks[0].ridges.weights

    def opinions(self, views: Sequence[np.ndarray], present: np.ndarray) -> list[np.ndarray]:
        """The router's two inputs: each row's ballots and its signs, flattened."""
        found = []
        for start in range(0, len(present), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            each = [experts.consult([x[rows] for x in views], present[rows]) for experts in self.blocks]
            found.append([np.mean(parts, 0) for parts in zip(*each, strict=True)])
        return [np.concatenate(parts).reshape(len(present), -1) for parts in zip(*found, strict=True)]

    def state(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for number, experts in enumerate(self.blocks):
            arrays |= _flat(f"{_prefix(number)}ridges", experts.ridges)
            for v, view in enumerate(experts.views):
                arrays |= _flat(f"{_prefix(number)}view{v}", view)
        return arrays

    @classmethod
    def restored(cls, state: Mapping[str, np.ndarray]) -> "Panel":
        found = []
        for prefix in map(_prefix, range(sum(name.endswith("ridges.weights") for name in state))):
            ridges = _built(Ridges, f"{prefix}ridges", state)
            views = [_built(View, f"{prefix}view{v}", state) for v in range(len(ridges.weights))]
            found.append(Experts(views, ridges))
        return cls(found)

    def parameter_count(self) -> int:
        ridges = [experts.ridges for experts in self.blocks]
        return sum(x.slopes.size + x.joint.size + x.own.size + x.others.size for x in ridges)


def _prefix(block: int) -> str:
    return f"block{block}." if block else ""


def _flat(name: str, part: Any) -> dict[str, np.ndarray]:
    if isinstance(part, np.ndarray):
        return {name: np.array(part, order="C")}
    return {
        k: x for field, inner in part._asdict().items() for k, x in _flat(f"{name}.{field}", inner).items()
    }


def _built(kind: Any, name: str, state: Mapping[str, np.ndarray]) -> Any:
    if name in state:
        return state[name]
    fields = kind.__annotations__.items()
    return kind(*(_built(inner, f"{name}.{field}", state) for field, inner in fields))
