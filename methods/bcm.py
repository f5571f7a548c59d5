"""BCM: views vote on the bits of a hash code, and the nearest class code in Hamming distance wins.

A reconstruction from a one-sentence description: every formula and size here is ours.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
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
from benchmark.layers import PerView, mlp


def class_codes(classes: int, bits: int) -> Tensor:
    """Rows 1 to K of the first Sylvester-Hadamard matrix with at least `bits` columns and K + 1 rows."""
    matrix = torch.ones(1, 1)
    while len(matrix) < max(bits, classes + 1):
        matrix = torch.cat([torch.cat([matrix, matrix], 1), torch.cat([matrix, -matrix], 1)])
    return matrix[1 : classes + 1].clone()


def fuse(soft_bits: Tensor, confidence_logits: Tensor) -> Tensor:
    """Average each bit over the views, by their confidence in it: [views, rows, bits] -> [rows, bits]."""
    confidence = confidence_logits.detach().sigmoid()
    return (confidence * soft_bits).sum(0) / (confidence.sum(0) + 1e-8)


@register(
    "bcm",
    title="BCM",
    group="non-trusted",
    fidelity="reconstruction",
    citation="Lan, Xu, Su, Ye, Peng, Sun. Multi-view Hashing Classification. ACM MM 2025, 2122–2130.",
)
class BCM(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "standard"
        weight_decay: float = 1e-5
        bits: int = setting(128, at_least=2, at_most=4096)  # Raised to a power of two above the class count.
        hidden: int = setting(512, at_least=1)
        dropout: float = setting(0.2, at_least=0, below=1)
        bit_weight: float = setting(0.1, at_least=0)

    codes: Tensor  # [classes, bits], each ±1

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.register_buffer("codes", class_codes(shape.classes, config.bits))
        width, bits = config.hidden, self.codes.shape[1]
        self.trunks = nn.ModuleList(
            nn.Sequential(mlp([dim, width, width], config.dropout), nn.ReLU()) for dim in shape.dims
        )
        self.bit_heads = PerView(nn.Linear(width, bits) for _ in shape.dims)
        self.confidence_heads = PerView(nn.Linear(width, bits) for _ in shape.dims)

    def hash(self, views: Views) -> tuple[Tensor, Tensor]:
        """Soft bits in (−1, 1), and the logit of each being right: both [views, rows, bits]."""
        features = [trunk(x) for trunk, x in zip(self.trunks, views, strict=True)]
        return self.bit_heads(features).tanh(), self.confidence_heads([x.detach() for x in features])

    def scores(self, code: Tensor) -> Tensor:
        """[..., bits] -> [..., classes]. For a binary code, 8 (1 − 2 · Hamming distance / bits)."""
        return code @ self.codes.T * (8 / code.shape[-1])

    def forward(self, views: Views) -> Prediction:
        fused = fuse(*self.hash(views))
        binary, soft = self.scores(2 * (fused >= 0).to(fused.dtype) - 1), self.scores(fused)
        nearest = binary == binary.amax(-1, keepdim=True)
        decision = soft.masked_fill(~nearest, -math.inf).argmax(-1)  # The soft scores break ties.
        return Prediction((binary + 1e-3 * soft).softmax(-1), decision=decision, features=fused)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        soft_bits, confidence_logits = self.hash(batch.views)
        target = batch.one_hot @ self.codes  # [rows, bits]

        def cross_entropy(code: Tensor) -> Tensor:
            return -(batch.one_hot * self.scores(code).log_softmax(-1)).sum(-1).mean()

        right = soft_bits * target > 0
        return {
            "classification": cross_entropy(fuse(soft_bits, confidence_logits)) + cross_entropy(soft_bits),
            "bits": self.config.bit_weight * (soft_bits - target).square().mean(),
            "calibration": (softplus(confidence_logits) - right * confidence_logits).mean(),
        }
