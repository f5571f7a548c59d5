"""The router of TMUR+: from the signs of damage in a row to a weight for each ballot."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from benchmark import Adam, Batch, DataShape, NeuralMethod, Prediction, Progress, Stage, TrainingRows, Views
from benchmark.methods.tmur_plus.experts import JOINT, OTHERS, OWN, SIGNS

SIGN_LIMIT = 4.0  # Standard deviations.
VIEW_BIAS, JOINT_BIAS = -2.0, -1.2  # Before training, the ballots' weights add up to about 2.


class Router(NeuralMethod):
    """Its two inputs are the experts' ballots and signs, flattened. `shape` is that of the data."""

    traceable = True

    low: Tensor  # Each is [views, signs].
    high: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, shape: DataShape, config: Any) -> None:
        views, width = len(shape.dims), config.width
        dims = ((views * (OWN + OTHERS) + JOINT) * shape.classes, views * SIGNS)
        super().__init__(DataShape(dims, shape.classes, shape.rows), config)
        self.decay = config.weight_decay + config.prior / shape.rows
        for name in ("low", "high", "mean", "spread"):
            self.register_buffer(name, torch.ones(views, SIGNS))
        self.embedding = nn.Parameter(torch.zeros(views, width))
        self.entry = nn.Linear(SIGNS, width)
        self.of_view = self._head(3 * width, OWN + OTHERS)
        self.of_all = self._head(2 * width, JOINT)

    def _head(self, inputs: int, outputs: int) -> nn.Sequential:
        last = nn.Linear(self.config.width, outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        return nn.Sequential(
            nn.Linear(inputs, last.in_features), nn.SiLU(), nn.Dropout(self.config.dropout), last
        )

    def prepare(self, rows: TrainingRows) -> None:
        signs = torch.tensor(rows.views[1]).unflatten(1, self.mean.shape)
        self.low[:], self.high[:] = signs.aminmax(dim=0)
        self.mean[:], self.spread[:] = signs.mean(0), signs.std(0, correction=0).clamp(min=1e-3)

    def weights(self, signs: Tensor) -> tuple[Tensor, Tensor]:
        """Of each view's ballots [rows, views, ballots], and of the joint ones [rows, ballots]."""
        seen = signs.unflatten(1, self.mean.shape).clamp(self.low, self.high)  # It must not extrapolate.
        x = ((seen - self.mean) / self.spread).clamp(-SIGN_LIMIT, SIGN_LIMIT)
        if self.training:
            x = x + self.config.noise * torch.randn_like(x)
        codes = nn.functional.silu(self.entry(x) + self.embedding)
        context = torch.cat([codes.mean(1), codes.amax(1)], -1)
        in_context = torch.cat([codes, context.unsqueeze(1).expand(-1, len(self.mean), -1)], -1)
        of_view = softplus(self.of_view(in_context) + VIEW_BIAS) / len(self.mean)
        return of_view, softplus(self.of_all(context) + JOINT_BIAS)

    def pooled(self, inputs: Views) -> tuple[Tensor, Tensor]:
        """Logits, and the share of the weight that each view has alone, with all the rest last."""
        of_view, of_all = self.weights(inputs[1])
        weights = torch.cat([of_view.flatten(1), of_all], 1)
        logits = (weights.unsqueeze(-1) * inputs[0].unflatten(1, (-1, self.shape.classes))).sum(1)
        shared = of_all.sum(1) + of_view[..., OWN:].sum((1, 2))
        shares = torch.cat([of_view[..., :OWN].sum(2), shared[:, None]], 1)
        return logits, shares / shares.sum(1, keepdim=True)

    def forward(self, views: Views) -> Prediction:
        logits, shares = self.pooled(views)
        probabilities = logits.softmax(-1)
        return Prediction(probabilities, 1 - probabilities.amax(-1), routing_weights=shares)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        return {"cross_entropy": cross_entropy(self.pooled(batch.views)[0], batch.one_hot)}

    def stages(self) -> list[Stage]:
        config = self.config

        def cosine(epoch: int) -> float:
            return (1 + math.cos(math.pi * (epoch - 1) / config.epochs)) / 2

        return [Stage(config.epochs, Adam(config.lr, self.decay), lr_factor=cosine)]
