"""TMUR+, our own variant: closed-form experts, weighed by how damaged each view of a row looks.

The router learns its weights from damaged copies of rows that the experts had not been fitted on, which also
calibrates it. Read on in this order:

    panel       the experts of each block of rows, averaged
    experts     their ballots, and the signs of damage
    gaussians   how a row's noise and scale are measured
    encoding    how a view is scaled
    kernels     how views are weighed and whitened
    router      from signs to a weight for each ballot
"""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from benchmark import Method, Prediction, TrainConfig, Trainer, TrainingRows, register, setting
from benchmark.methods._classical import stratified_folds
from benchmark.methods._damage import damaged
from benchmark.methods._weights import load_weights, weights_of
from benchmark.methods.tmur_plus.panel import Panel
from benchmark.methods.tmur_plus.router import Router

LESSONS, MOST_COPIES = 12_000, 12  # The rows that the router should learn from, and the most of any one.


@register(
    "tmur-plus",
    title="TMUR+",
    group="ours",
    fidelity="paper",
    citation="This project's variant of TMUR. It is not in the paper.",
)
class TMURPlus2(Method):
    version = 3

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

    experts: Panel
    router: Router

    def fit(self, rows: TrainingRows) -> None:
        self.experts = Panel.fit(rows, self.shape.classes)
        self.router = Router(self.shape, self.config)
        *inputs, labels = map(np.concatenate, zip(*self.lessons(rows), strict=True))
        lessons = TrainingRows(tuple(inputs), labels, rows.seed)
        self.router.prepare(lessons)
        Trainer(self.router, lessons).run()

    def lessons(self, rows: TrainingRows) -> Iterator[list[np.ndarray]]:
        """For each fold, the router's inputs and labels for damaged copies of the rows that it leaves out."""
        copies = min(math.ceil(LESSONS / len(rows.labels)), MOST_COPIES)
        share = min(LESSONS / len(rows.labels), 1)  # Each lesson costs a pass over the training rows.
        folds, everything = stratified_folds(rows, self.config.folds), np.arange(len(rows.labels))
        for fitted, scored in folds or [(everything, everything)]:  # Perhaps no row can be left out.
            part = dataclasses.replace(rows.take(fitted), groups=None)
            experts = Panel.fit(part, self.shape.classes, self.experts.weights)
            count = math.ceil(share * len(scored))
            orders = [torch.randperm(len(scored))[:count].numpy() for _ in range(copies)]
            unseen = rows.take(scored[np.concatenate(orders)])
            views, present = damaged([torch.tensor(x) for x in unseen.views], torch.tensor(unseen.present))
            yield [*experts.opinions([x.numpy() for x in views], present.numpy()), unseen.labels]

    def predict(self, views: Sequence[np.ndarray], present: np.ndarray | None = None) -> Prediction:
        present = np.ones((len(views[0]), len(views)), bool) if present is None else present
        return self.router.predict(self.experts.opinions(views, present))

    def state(self) -> dict[str, np.ndarray]:
        return self.experts.state() | weights_of(self.router)

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self.experts, self.router = Panel.restored(state), Router(self.shape, self.config)
        load_weights(self.router, state)

    def parameter_count(self) -> int:
        return self.router.parameter_count() + self.experts.parameter_count()
