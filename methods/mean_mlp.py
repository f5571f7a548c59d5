"""A reference: each view trains an MLP of its own, and their probabilities are averaged."""

from torch import Tensor

from benchmark import Batch, DataShape, NeuralMethod, Prediction, Progress, Views, register
from benchmark.layers import ViewHeads
from benchmark.methods.mlp import MLP


@register(
    "mean-mlp",
    title="Mean-MLP",
    group="reference",
    fidelity="paper",
    citation="The mean of per-view softmax MLPs.",
)
class MeanMLP(NeuralMethod):
    version = 1
    traceable = True

    Config = MLP.Config

    def __init__(self, shape: DataShape, config: MLP.Config) -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes, config.hidden, config.depth, config.dropout)

    def forward(self, views: Views) -> Prediction:
        probabilities = self.heads(views).softmax(-1)  # [views, rows, classes]
        return Prediction(probabilities.mean(0), view_probabilities=probabilities)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        log_probabilities = self.heads(batch.views).log_softmax(-1)
        return {"views": -(batch.one_hot * log_probabilities).sum((0, 2)).mean()}
