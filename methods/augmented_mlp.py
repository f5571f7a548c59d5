"""A reference: the MLP, trained on rows with the damage that TMUR+ learns from."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from benchmark import Batch, DataShape, Prediction, Progress, TrainingRows, Views, register
from benchmark.methods._damage import damaged
from benchmark.methods.mlp import MLP


@register(
    "augmented-mlp",
    title="Augmented MLP",
    group="reference",
    fidelity="paper",
    citation="The MLP, with noise, rescaling, lost views and swapped views added to its training rows.",
)
class AugmentedMLP(MLP):
    version = 1

    @dataclass(frozen=True)
    class Config(MLP.Config):
        scaling: Literal["minmax", "standard", "none"] = "minmax"  # The damage is sized for this.

    search_space = {name: values for name, values in MLP.search_space.items() if name != "scaling"}

    means: Tensor

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.register_buffer("means", torch.zeros(sum(shape.dims)))

    def prepare(self, rows: TrainingRows) -> None:
        self.means.copy_(torch.cat([torch.as_tensor(view.mean(0)) for view in rows.views]))

    def forward(self, views: Views) -> Prediction:
        probabilities = super().forward(views).probabilities
        return Prediction(probabilities, 1 - probabilities.amax(-1))

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        """A lost view gets the training mean, as an absent one does at test time."""
        views, present = damaged(batch.views, batch.present)
        means = self.means.split(list(self.shape.dims))
        filled = [torch.where(present[:, v, None], x, means[v]) for v, x in enumerate(views)]
        return super().loss(dataclasses.replace(batch, views=filled), progress)
