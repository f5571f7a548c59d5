"""ETMC: TMC with one more branch, the pseudo-view, which sees all the views at once."""

import torch
from torch import Tensor

from benchmark import DataShape, Prediction, Views, register
from benchmark.evidential import dempster
from benchmark.methods.tmc import TMC


def with_pseudo_view(views: Views) -> Views:
    return [*views, torch.cat(list(views), -1)]


@register(
    "etmc",
    title="ETMC",
    group="trusted",
    fidelity="official",
    citation="Han, Zhang, Fu, Zhou. Trusted Multi-View Classification with Dynamic Evidential Fusion. "
    "IEEE TPAMI 2023.",
)
class ETMC(TMC):
    version = 1
    traceable = True

    def __init__(self, shape: DataShape, config: TMC.Config) -> None:
        super().__init__(DataShape((*shape.dims, sum(shape.dims)), shape.classes, shape.rows), config)
        self.shape = shape

    def evidence(self, views: Views) -> Tensor:
        """[views + 1, rows, classes], the pseudo-view last."""
        return super().evidence(with_pseudo_view(views))

    def forward(self, views: Views) -> Prediction:
        evidence = self.evidence(views)
        return Prediction.from_evidence(dempster(evidence), per_view=evidence[:-1])
