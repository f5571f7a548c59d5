"""A neural method that uses every public name meant for one."""

from dataclasses import dataclass

import torch
from shrinkage import FACTOR
from torch.nn.functional import softplus

import benchmark as bench
from benchmark import evidential, layers


@bench.register("staged", title="Staged", group="trusted", fidelity="reconstruction", citation="A, B. 2026.")
class Staged(bench.NeuralMethod):
    @dataclass(frozen=True)
    class Config(bench.TrainConfig):
        batch_size: int = 16
        hidden: int = bench.setting(6, at_least=1, at_most=64)

        def caveat(self):
            return "a fixture"

    per_dataset = {"wdbc": {"hidden": 4}}
    search_space = {"hidden": (6, 3)}
    min_views = 2

    def __init__(self, shape: bench.DataShape, config):
        super().__init__(shape, config)
        self.heads = layers.ViewHeads(shape.dims, shape.classes, config.hidden)
        self.more = layers.PerView(layers.mlp([dim, 4, shape.classes]) for dim in shape.dims)
        self.register_buffer("centre", torch.zeros(shape.dims[0]))
        self.register_buffer("seen", torch.zeros(()))

    def prepare(self, rows: bench.TrainingRows):
        self.centre.copy_(torch.from_numpy(rows.views[0].mean(0)))

    def evidence(self, views: bench.Views):
        views = [views[0] - self.centre, *views[1:]]
        return FACTOR * softplus(self.heads(views) + self.more(views))

    def forward(self, views):
        evidence = self.evidence(views)
        return bench.Prediction.from_evidence(evidential.dempster(evidence), per_view=evidence)

    def loss(self, batch: bench.Batch, progress: bench.Progress):
        evidence = self.evidence(batch.views)
        alpha, (first, second) = evidence + 1, evidential.view_pairs(evidence)
        special = evidential.digamma(alpha) + evidential.trigamma(alpha) + evidential.kl_part(alpha, 1)
        return {
            "loss": evidential.dirichlet_loss(evidence, batch.one_hot, progress.ramp(2)).mean(),
            "fit": evidential.dirichlet_fit(alpha, batch.one_hot).mean(),
            "kl": 0.1 * evidential.dirichlet_kl(alpha, batch.one_hot).mean(),
            "error": evidential.dirichlet_squared_error(alpha, batch.one_hot).mean(),
            "conflict": evidential.conflict(*evidential.opinion(evidence)).mean(),
            "rest": 0.01 * (special.mean() + (first - second).square().mean()),
        }

    def count(self, batch):
        self.seen += len(batch.rows)

    def stages(self):
        return [
            bench.Stage(1, bench.SGD(0.05, 0.9, 1e-4), parameters=self.more.parameters(), min_batch=2),
            bench.Stage(
                self.config.epochs,
                bench.Adam(0.02, 1e-3, True),
                [self.loss],
                lr_factor=lambda epoch: 1 / epoch,
                after_batch=self.count,
                before_epoch=self.count,
            ),
        ]
