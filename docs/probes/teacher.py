"""Instance noise from a TMC trained at its released rate, to show how much that model decides."""

from dataclasses import replace

import numpy as np
import torch

from benchmark import DataShape, Rows, Trainer, TrainingRows, scenario
from benchmark.methods.tmc import TMC


@scenario("released-teacher", at_least=0, at_most=1)
def released_teacher(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """As instance noise at LEVEL, but the TMC that picks the wrong labels trains at a rate of 3e-4."""
    labels, classes, seed = train.labels.copy(), int(train.labels.max()) + 1, int(rng.integers(2**31))
    shape = DataShape(tuple(view.shape[1] for view in train.views), classes, len(labels))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = TMC(shape, TMC.Config(lr=3e-4))
        Trainer(model, TrainingRows(train.views, train.labels, seed)).run()
    prediction = model.predict(train.views)
    doubt = np.asarray(prediction.uncertainty, dtype=float)
    rivals = np.where(labels[:, None] == np.arange(classes), -1, prediction.probabilities).argmax(1)
    chosen = rng.choice(len(labels), int(level * len(labels)), replace=False, p=doubt / doubt.sum())
    labels[chosen] = rivals[chosen]
    return replace(train, labels=labels), test
