"""The networks that several methods share."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

__all__ = ["PerView", "ViewHeads", "mlp"]


def mlp(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Linear layers through `widths`, with ReLU and dropout after all but the last."""
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


class PerView(nn.ModuleList):
    """Apply each of the given networks to its own view, and stack the results.

    >>> PerView([nn.Linear(3, 4), nn.Linear(5, 4)])([torch.zeros(8, 3), torch.zeros(8, 5)]).shape
    torch.Size([2, 8, 4])
    """

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        """[views, rows, outputs]"""
        return torch.stack([network(x) for network, x in zip(self, views, strict=True)])


class ViewHeads(nn.Module):
    """One network per view: a linear map, or with `hidden` > 0 an MLP of `depth` hidden layers.

    >>> ViewHeads((3, 5), 4)([torch.zeros(8, 3), torch.zeros(8, 5)]).shape
    torch.Size([2, 8, 4])
    """

    def __init__(
        self, dims: Sequence[int], outputs: int, hidden: int = 0, depth: int = 1, dropout: float = 0.1
    ) -> None:
        super().__init__()
        inner = [hidden] * depth if hidden else []
        self.networks = nn.ModuleList(mlp([dim, *inner, outputs], dropout) for dim in dims)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        """[views, rows, outputs], with no final activation."""
        return torch.stack([network(x) for network, x in zip(self.networks, views, strict=True)])
