"""Wrong training labels where a model is unsure: the noise of TMNR's paper."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

import benchmark as bench
from benchmark import Rows, scenario
from benchmark._api.rows import exact
from benchmark._files import atomic
from benchmark._paths import cache_dir

VERSION = 2

TEACHER_LR = 3e-4  # The rate in TMC's official code.


@scenario("instance-noise", at_least=0, at_most=1)
def instance_noise(train: Rows, test: Rows, level: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """A share LEVEL of the training rows, drawn by TMC's uncertainty, get the wrong class it favours."""
    uncertainty, rivals = _kept_doubts(train)
    count = int(exact(level) * len(rivals))
    chosen = rng.choice(len(rivals), count, replace=False, p=uncertainty / uncertainty.sum())
    labels = train.labels.copy()
    labels[chosen] = rivals[chosen]
    return replace(train, labels=labels), test


def _kept_doubts(train: Rows) -> tuple[np.ndarray, np.ndarray]:
    """`_doubts`, computed once for these rows and shared by every method and level."""
    sha = hashlib.sha256(repr([VERSION, [view.shape for view in train.views]]).encode())
    for array in (*train.views, train.labels):
        sha.update(np.ascontiguousarray(array).data)
    path = cache_dir() / "instance-noise" / f"{sha.hexdigest()[:32]}.npz"
    with suppress(Exception), np.load(path) as file:  # A missing or damaged file is made again.
        return file["uncertainty"], file["rivals"]
    uncertainty, rivals = _doubts(train, int(sha.hexdigest()[:8], 16))
    with suppress(OSError), atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, uncertainty=uncertainty, rivals=rivals)
    return uncertainty, rivals


def _doubts(train: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, TMC's uncertainty and its wrong class of most evidence."""
    import torch

    from benchmark.methods.tmc import TMC

    classes, labels = np.unique(train.labels, return_inverse=True)
    shape = bench.DataShape(tuple(view.shape[1] for view in train.views), len(classes), len(labels))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Rounding, and so the draw, must not depend on who computes it.
    try:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            model = TMC(shape, TMC.Config(lr=TEACHER_LR))
            bench.Trainer(model, bench.TrainingRows(train.views, labels, seed)).run()
            prediction = model.predict(train.views)
    finally:
        torch.set_num_threads(threads)
    wrong = np.where(labels[:, None] == np.arange(len(classes)), -1, prediction.probabilities)
    return np.maximum(np.asarray(prediction.uncertainty), np.finfo(float).tiny), classes[wrong.argmax(1)]
