"""TMUR+, our own variant: closed-form experts, weighed by how damaged each view of a row looks.

The router learns its weights from damaged copies of rows that the experts had not been fitted on, which also
calibrates it.
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from benchmark import Method, Prediction, TrainConfig, Trainer, TrainingRows, register, setting
from benchmark.methods._classical import search_sample, stratified_folds
from benchmark.methods._damage import damaged
from benchmark.methods._plus_experts import Experts
from benchmark.methods._plus_router import Router
from benchmark.methods._weights import load_weights, weights_of

LESSONS, MOST_COPIES = 12_000, 12  # The rows that the router should learn from, and the most of any one.
CHUNK_ROWS = 256


def opinions(experts: Experts, views: Sequence[np.ndarray], present: np.ndarray) -> list[np.ndarray]:
    """The router's two inputs."""
    chunks = [slice(start, start + CHUNK_ROWS) for start in range(0, len(present), CHUNK_ROWS)]
    found = [experts.consult([x[rows] for x in views], present[rows]) for rows in chunks]
    return [np.concatenate(parts).reshape(len(present), -1) for parts in zip(*found, strict=True)]


@register(
    "tmur-plus",
    title="TMUR+",
    group="ours",
    fidelity="paper",
    citation="This project's variant of TMUR. It is not in the paper.",
)
class TMURPlus2(Method):
    version = 2

    @dataclass(frozen=True)
    class Config(TrainConfig):
        folds: int = setting(5, at_least=2)
        epochs: int = 15  # This and the rest are the router's.
        lr: float = 1e-2
        prior: float = setting(1.5, at_least=0)  # Over the number of rows, it adds to `weight_decay`.
        width: int = setting(32, at_least=1)
        dropout: float = setting(0.0, at_least=0, below=1)
        noise: float = setting(0.1, at_least=0)

    search_space = {"lr": (3e-3, 1e-2, 3e-2), "prior": (0.5, 1.5, 5.0)}
    uses_mask = True
    uses_gpu = False
    holds_training_rows = True

    experts: Experts
    router: Router

    def fit(self, rows: TrainingRows) -> None:
        rows = search_sample(rows)
        self.experts = Experts.fit(rows, self.shape.classes)
        self.router = Router(self.shape, self.config)
        *inputs, labels = map(np.concatenate, zip(*self.lessons(rows), strict=True))
        lessons = TrainingRows(tuple(inputs), labels, rows.seed)
        self.router.prepare(lessons)
        Trainer(self.router, lessons).run()

    def lessons(self, rows: TrainingRows) -> Iterator[list[np.ndarray]]:
        """For each fold, the router's inputs and labels for damaged copies of the rows that it leaves out."""
        copies = min(math.ceil(LESSONS / len(rows.labels)), MOST_COPIES)
        folds, everything = stratified_folds(rows, self.config.folds), np.arange(len(rows.labels))
        for fitted, scored in folds or [(everything, everything)]:  # Perhaps no row can be left out.
            part = dataclasses.replace(rows.take(fitted), groups=None)
            experts = Experts.fit(part, self.shape.classes, self.experts.ridges.weights)
            unseen = rows.take(
                np.concatenate([scored[torch.randperm(len(scored)).numpy()] for _ in range(copies)])
            )
            views, present = damaged([torch.tensor(x) for x in unseen.views], torch.tensor(unseen.present))
            yield [*opinions(experts, [x.numpy() for x in views], present.numpy()), unseen.labels]

    def predict(self, views: Sequence[np.ndarray], present: np.ndarray | None = None) -> Prediction:
        present = np.ones((len(views[0]), len(views)), bool) if present is None else present
        return self.router.predict(opinions(self.experts, views, present))

    def state(self) -> dict[str, np.ndarray]:
        return self.experts.state() | weights_of(self.router)

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.experts, self.router = Experts.restored(state), Router(self.shape, self.config)
        load_weights(self.router, state)

    def parameter_count(self) -> int:
        ridges = self.experts.ridges
        duals = ridges.slopes, ridges.joint, ridges.own, ridges.others
        return self.router.parameter_count() + sum(array.size for array in duals)
