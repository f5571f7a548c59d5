"""Small trainings for the tests of the engine."""

import numpy as np
import torch

from benchmark import TrainingRows
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.tensors import tensors_of

CLASSES = 3


def make_rows(seed, count=37, dims=(5, 3, 4), dtype=np.float64, device="cpu"):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(count) % CLASSES
    views = tuple((rng.random((count, d)) + rng.random((CLASSES, d))[labels]).astype(dtype) for d in dims)
    return TrainingRows(views, labels, seed, device)


def fit(cls, config, plan, seeds=(1, 2, 3), **rows):
    tasks = [Task(make_rows(seed, **rows)) for seed in seeds]
    results = [result for _, result in Fitter(cls, config, CLASSES).fit(tasks, plan)]
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def assert_same_models(these, those, tolerance=1e-9):
    for this, that in zip(these, those, strict=True):
        ours, theirs = ({k: v.cpu() for k, v in tensors_of(each.model).items()} for each in (this, that))
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)
