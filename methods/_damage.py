"""The damage that TMUR+ and the augmented MLP meet in training: noise, rescaling, lost and swapped views."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmark import Batch, DataShape, NeuralMethod, Progress, TrainingRows

SPARED = 0.5  # The share of rows that are left alone.
ALSO = 0.1  # The chance of each further kind of damage in a row, and of each further view being lost.
NOISE = (0.03, 3.0)  # The range of its standard deviation.
LARGEST_FACTOR = 8.0


def damaged(views: Sequence[Tensor], present: Tensor) -> tuple[list[Tensor], Tensor]:
    """Damage min-max scaled `views`, and their mask [rows, views]. A row never loses its last view.

    A swapped view is the previous row's, so the rows should be in random order.
    """
    rows, count = present.shape

    def uniform(columns: int) -> Tensor:
        return torch.rand(rows, columns, dtype=views[0].dtype, device=present.device)

    def highest(draws: Tensor) -> Tensor:
        return draws == draws.amax(1, keepdim=True)

    def some_views(chance: float) -> Tensor:
        return present & (highest(uniform(count) * present) | (uniform(count) < chance))

    kinds = (uniform(1) >= SPARED) & (highest(uniform(4)) | (uniform(4) < ALSO))
    noisy, rescaled, lost, swapped = kinds.T.unsqueeze(-1)
    spared_view = highest(uniform(count) * present)  # So that something of the row itself is left.
    others = present & ~spared_view
    swapped = swapped & others & highest(uniform(count) * others) & present.roll(1, 0)
    lost = lost & others & (highest(uniform(count) * others) | (uniform(count) < ALSO))
    noisy = noisy & (some_views(ALSO) | (uniform(1) < 2 / 3))
    deviations = noisy * NOISE[0] * (uniform(1) * math.log(NOISE[1] / NOISE[0])).exp()
    factors = (rescaled * (2 * uniform(count) - 1) * math.log(LARGEST_FACTOR)).exp()
    changed = []
    for v, x in enumerate(views):
        x = torch.where(swapped[:, v, None], x.roll(1, 0), x)
        changed.append(factors[:, v, None] * x + deviations[:, v, None] * torch.randn_like(x))
    return changed, present & ~lost


class Augmented(NeuralMethod):
    """Put before a method among a class's bases, it damages each of that method's batches."""

    traceable = True

    means: Tensor

    def __init__(self, shape: DataShape, config: Any) -> None:
        super().__init__(shape, config)
        self.register_buffer("means", torch.zeros(sum(shape.dims)))

    def prepare(self, rows: TrainingRows) -> None:
        super().prepare(rows)
        self.means.copy_(torch.cat([torch.as_tensor(view.mean(0)) for view in rows.views]))

    def loss(self, batch: Batch, progress: Progress) -> Mapping[str, Tensor]:
        """A lost view gets the training mean, as an absent one does at test time."""
        views, present = damaged(batch.views, batch.present)
        means = self.means.split(list(self.shape.dims))
        filled = [torch.where(present[:, v, None], x, means[v]) for v, x in enumerate(views)]
        return super().loss(dataclasses.replace(batch, views=filled), progress)
