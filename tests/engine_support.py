"""Small trainings for the tests of the engine."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot

import benchmark as bench
from benchmark._engine.fitting import Fitter, Task
from benchmark._engine.plan import Plan
from benchmark._engine.selection import Judge
from benchmark._engine.tensors import tensors_of

CLASSES = 3
EAGER, STACKED = Plan("eager"), Plan("traced", stack=3)
BRIEF = bench.TrainConfig(epochs=4, batch_size=16, lr=0.02, weight_decay=0.01)


class Plain(bench.NeuralMethod):
    traceable = True

    def __init__(self, shape, config):
        super().__init__(shape, config)
        self.net = nn.Linear(sum(shape.dims), shape.classes)

    def logits(self, views):
        return self.net(torch.cat(list(views), 1))

    def forward(self, views):
        return bench.Prediction(self.logits(views).softmax(1))

    def weight(self, batch, progress):
        return 1.0

    def loss(self, batch, progress):
        weight = self.weight(batch, progress)
        return {
            "fit": (weight * cross_entropy(self.logits(batch.views), batch.labels, reduction="none")).mean()
        }


class Busy(Plain):
    """BatchNorm, attention, every usual draw, a moving average, two stages and two steps per batch."""

    traceable = True

    def __init__(self, shape, config):
        super().__init__(shape, config)
        width = sum(shape.dims)
        self.body = nn.Sequential(nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.Dropout(0.3))
        self.attention = nn.MultiheadAttention(width, 2, dropout=0.2, batch_first=True, bias=False)
        self.unused = nn.Parameter(torch.ones(2))
        self.register_buffer("average", torch.zeros(shape.classes))
        self.register_buffer("weights", torch.ones(shape.rows))
        self.projection = torch.randn(width, width)

    def logits(self, views):
        x = self.body(torch.cat(list(views), 1) @ self.projection.to(views[0].dtype))
        pair = torch.stack([x, x.tanh()], 1)
        return self.net(self.attention(pair, pair, pair)[0].mean(1))

    def loss(self, batch, progress):
        mix = (
            torch.distributions.Beta(0.5, 0.5).sample()
            * torch.distributions.Dirichlet(torch.ones(2)).sample()[0]
        )
        order = torch.randperm(len(batch.labels))
        logits = self.logits([x + mix * x[order] + 0.1 * torch.randn_like(x) for x in batch.views])
        self.average = 0.9 * self.average + 0.1 * logits.detach().mean(0)
        picked = (one_hot(batch.labels, CLASSES) * (logits - self.average).log_softmax(1)).sum(1)
        return {
            "fit": -(self.weights[batch.rows] * picked).mean(),
            "early": (progress.epoch <= 2) * logits.var(),
        }

    def shrink(self, batch, progress):
        return {"shrink": self.logits(batch.views).square().mean()}

    def reweigh(self, batch):
        self.weights = 1 + self.net.weight.sum().sin() * batch.one_hot[:, 0]

    def stages(self):
        return [
            bench.Stage(3, bench.Adam(0.01, 0.1), after_batch=lambda batch: self.logits(batch.views)),
            bench.Stage(
                2,
                bench.SGD(0.01, 0.9),
                losses=[self.loss, self.shrink],
                parameters=list(self.net.parameters()),
                train_mode=False,
                before_epoch=self.reweigh,
            ),
        ]


def make_rows(seed, count=37, dims=(5, 3, 4), dtype=np.float64, device="cpu"):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(count) % CLASSES
    views = tuple((rng.random((count, d)) + rng.random((CLASSES, d))[labels]).astype(dtype) for d in dims)
    return bench.TrainingRows(views, labels, seed, device)


def judged(seed, **rows):
    test = make_rows(seed + 100, **rows | {"count": 23})
    judges = {rule: Judge(test.views, test.labels, rule == "validation") for rule in ("validation", "oracle")}
    return Task(make_rows(seed, **rows), judges)


def fit(cls, config, plan, seeds=(1, 2, 3), scored=False, **rows):
    tasks = [judged(seed, **rows) if scored else Task(make_rows(seed, **rows)) for seed in seeds]
    results = [result for _, result in Fitter(cls, config, CLASSES).fit(tasks, plan)]
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def fit_one(fitter, task, plan):
    ((_, result),) = fitter.fit([task], plan)
    if isinstance(result, BaseException):
        raise result
    return result


def assert_same_models(these, those, tolerance=1e-9):
    for this, that in zip(these, those, strict=True):
        ours, theirs = ({k: v.cpu() for k, v in tensors_of(each.model).items()} for each in (this, that))
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)
