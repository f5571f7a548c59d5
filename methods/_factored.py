"""An exact shortcut for the linear layers that read a narrow view's projection.

A linear map and LayerNorm take d features to a wide vector that still has only d + 2 degrees of freedom. So
the projected batch is C B, with coordinates C [rows, d + 2] and a basis B [d + 2, width], and a layer that
reads it can compute C (B Wᵀ) instead of (C B) Wᵀ. For 20 features, 128 rows and a width of 256, that is a
quarter of the work.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

WORTHWHILE = 0.75  # The share of the plain multiplications below which the shortcut's extra steps pay.


class Factored(NamedTuple):
    """Matrices [rows, width] side by side, each as coordinates and a basis, or as itself and None."""

    coordinates: Sequence[Tensor]
    bases: Sequence[Tensor | None]


Features = Tensor | Factored


def project(projection: Any, x: Tensor) -> Features:
    """`projection(x)` for a Sequential of Linear and LayerNorm, factored where that is the faster."""
    affine, norm = projection
    (rows, inputs), width = x.shape, affine.out_features
    cheaper = (inputs + 2) * (rows + width) <= WORTHWHILE * rows * width
    if not (cheaper and x.is_cpu):  # A GPU gains more from fewer steps.
        return projection(x)
    ones = x.new_ones(rows, 1)
    x, weight = torch.cat([x, ones], 1), torch.cat([affine.weight.T, affine.bias[None]])
    centred = weight - weight.mean(1, keepdim=True)
    variance = (x @ centred).square().mean(1, keepdim=True)
    coordinates = torch.cat([x * (variance + norm.eps).rsqrt(), ones], 1)
    return Factored([coordinates], [torch.cat([centred * norm.weight, norm.bias[None]])])


def gather(views: Sequence[Features]) -> tuple[Tensor | list[Features], Features]:
    """The views one behind another, [rows, views, width], and side by side, [rows, views · width]."""
    if len(plain := [x for x in views if isinstance(x, Tensor)]) == len(views):
        stacked = torch.stack(plain, 1)
        return stacked, stacked.flatten(1)
    parts = [Factored([x], [None]) if isinstance(x, Tensor) else x for x in views]
    coordinates, bases = [c for x in parts for c in x.coordinates], [b for x in parts for b in x.bases]
    return list(views), Factored(coordinates, bases)


class Linear(nn.Linear):
    """`nn.Linear`, which also reads what `project` and `gather` return."""

    def forward(self, input: Features | list[Features]) -> Tensor:
        if isinstance(input, Tensor):
            return super().forward(input)
        if isinstance(input, list):
            return torch.stack([self.forward(view) for view in input], 1)
        blocks = self.weight.chunk(len(input.bases), 1) if len(input.bases) > 1 else [self.weight]
        total: Tensor = self.bias
        for coordinates, basis, block in zip(*input, blocks, strict=True):
            total = total + linear(coordinates, block if basis is None else linear(basis, block).T)
        return total
