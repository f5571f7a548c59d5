"""All the code of one small paper: a method, a way to damage test rows, and a metric."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor
from torch.nn.functional import cosine_similarity, softplus

import benchmark as bench
from benchmark.evidential import dirichlet_loss
from benchmark.layers import ViewHeads


@bench.register("consensus", title="Consensus")
class Consensus(bench.NeuralMethod):
    """Every view gives evidence, and counts for more if it agrees with the other views."""

    min_views = 2
    traceable = True  # All that training changes is in its parameters, so it may be trained faster.

    @dataclass(frozen=True)
    class Config(bench.TrainConfig):
        epochs: int = 50
        lr: float = 1e-2
        sharpness: float = bench.setting(4.0, at_least=0)  # With 0, every view has an equal say.

    def __init__(self, shape: bench.DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes)

    def fuse(self, evidence: Tensor) -> Tensor:
        """Equations 1 and 2 of paper.tex: [views, rows, classes] -> [rows, classes]."""
        shares = (evidence + 1) / (evidence + 1).sum(-1, keepdim=True)
        agreement = cosine_similarity(shares, shares.sum(0) - shares, dim=-1)  # [views, rows]
        weights = (self.config.sharpness * agreement).softmax(0)
        return (weights[..., None] * evidence).sum(0)

    def forward(self, views: bench.Views) -> bench.Prediction:
        evidence = softplus(self.heads(views))
        return bench.Prediction.from_evidence(self.fuse(evidence), per_view=evidence)

    def loss(self, batch: bench.Batch, progress: bench.Progress) -> dict[str, Tensor]:
        evidence, anneal = softplus(self.heads(batch.views)), progress.ramp(self.config.epochs)
        return {
            "views": dirichlet_loss(evidence, batch.one_hot, anneal).mean(),
            "fused": dirichlet_loss(self.fuse(evidence), batch.one_hot, anneal).mean(),
        }


@bench.condition("stuck", at_least=0, at_most=1)
def stuck(test: bench.Rows, train: bench.Rows, level: float, rng: np.random.Generator) -> bench.Rows:
    """In one view of each row, each feature sticks at its training maximum with probability LEVEL."""
    faulty = rng.integers(len(test.views), size=len(test.labels))
    views = tuple(
        np.where((faulty == v)[:, None] & (rng.random(view.shape) < level), 1.0, view)
        for v, view in enumerate(test.views)
    )
    return replace(test, views=views)


@bench.metric(
    "kept_accuracy",
    title="Kept accuracy",
    unit="%",
    higher_is_better=True,
    about="Accuracy on the 80% of the test rows with the highest confidence.",
)
def kept_accuracy(outcome: bench.Outcome) -> float:
    kept = np.argsort(-outcome.confidence, kind="stable")[: round(0.8 * len(outcome.labels))]
    return 100 * np.mean(outcome.predicted[kept] == outcome.labels[kept])
