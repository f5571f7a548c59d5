"""A reference: the MLP, trained on rows with the damage that TMUR+ learns from."""

from dataclasses import dataclass
from typing import Literal

from benchmark import Prediction, Views, register
from benchmark.methods._damage import Augmented
from benchmark.methods.mlp import MLP


@register(
    "augmented-mlp",
    title="Augmented MLP",
    group="reference",
    fidelity="paper",
    citation="The MLP, with noise, rescaling, lost views and swapped views added to its training rows.",
)
class AugmentedMLP(Augmented, MLP):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(MLP.Config):
        scaling: Literal["minmax", "standard", "none"] = "minmax"  # The damage is sized for this.

    search_space = {"hidden": (256, 512), "epochs": (200, 600), "lr": (3e-4, 1e-3, 3e-3, 1e-2)}

    def forward(self, views: Views) -> Prediction:
        probabilities = super().forward(views).probabilities
        return Prediction(probabilities, 1 - probabilities.amax(-1))
