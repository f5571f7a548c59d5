"""TMC: each view gives evidence, and Dempster's rule fuses it."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import softplus

from benchmark import (
    Batch,
    DataShape,
    NeuralMethod,
    Prediction,
    Progress,
    TrainConfig,
    Views,
    register,
    setting,
)
from benchmark.evidential import dempster, dirichlet_loss
from benchmark.layers import ViewHeads


@register(
    "tmc",
    title="TMC",
    group="trusted",
    fidelity="official",
    citation="Han, Zhang, Fu, Zhou. Trusted Multi-View Classification. ICLR 2021.",
)
class TMC(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500
        batch_size: int = 200
        lr: float = 3e-3  # The released 3e-4 leaves low-dimensional datasets untrained.
        weight_decay: float = 1e-5
        anneal_epochs: int = setting(50, at_least=1)
        hidden: int = setting(0, at_least=0)
        depth: int = setting(1, at_least=1)
        kl_weight: float = setting(1.0, at_least=0, added=True)

    search_space = {"hidden": (0, 256), "lr": (1e-3, 3e-3, 1e-2, 3e-2)}

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes, config.hidden, config.depth)

    def evidence(self, views: Views) -> Tensor:
        """[views, rows, classes]"""
        return softplus(self.heads(views))

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        return Prediction.from_evidence(dempster(evidence), per_view=evidence)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        evidence = self.evidence(batch.views)
        anneal = self.config.kl_weight * progress.ramp(self.config.anneal_epochs)
        return {
            "views": dirichlet_loss(evidence, batch.one_hot, anneal).sum(0).mean(),
            "fused": dirichlet_loss(dempster(evidence), batch.one_hot, anneal).mean(),
        }
