"""The training rows of a stack's seeds on their device, and the batches that are taken from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import TrainingRows
from benchmark._api.neural import Batch
from benchmark._engine import streams
from benchmark._engine.tensors import stacked


class Inputs(NamedTuple):
    """A batch. In a stack of several seeds, all but `epoch` have a leading seed axis."""

    views: Sequence[Tensor]
    labels: Tensor
    rows: Tensor
    present: Tensor
    epoch: Tensor

    @classmethod
    def of(cls, flat: Sequence[Tensor]) -> "Inputs":
        return cls(flat[:-4], *flat[-4:])

    def flat(self) -> list[Tensor]:
        return [*self.views, self.labels, self.rows, self.present, self.epoch]

    def of_seed(self, index: int) -> "Inputs":
        return (
            self if self.rows.dim() == 1 else Inputs.of([*(x[index] for x in self.flat()[:-1]), self.epoch])
        )

    def batch(self, classes: int) -> Batch:
        """One seed's inputs as its method sees them."""
        one_hot = self.labels[:, None] == torch.arange(classes, device=self.labels.device)
        return Batch(tuple(self.views), self.labels, one_hot.to(self.views[0].dtype), self.rows, self.present)


class Batches:
    """All seeds' rows lie in one table, so that one gather makes the stack's batch."""

    def __init__(self, rows: Sequence[TrainingRows]) -> None:
        self.seeds = [each.seed for each in rows]
        self.device = torch.device(rows[0].device)
        self.count = len(rows[0].labels)  # For each seed.
        columns = zip(*((*each.views, each.labels, each.present) for each in rows), strict=True)
        self._columns = [torch.from_numpy(np.concatenate(parts)).to(self.device) for parts in columns]
        self._starts = self.count * torch.arange(len(rows), device=self.device)[:, None]
        self.dtype = self._columns[0].dtype

    def shuffled(self, epoch: int, sizes: Sequence[int]) -> Sequence[Tensor]:
        """The rows of each of an epoch's batches: [seeds, size], or [size] for one seed."""
        orders = [torch.from_numpy(streams.batch_order(seed, epoch, self.count)) for seed in self.seeds]
        return stacked(orders).to(self.device)[..., : sum(sizes)].split(list(sizes), -1)

    def take(self, rows: Tensor, epoch: Tensor) -> Inputs:
        if rows.dim() == 1:
            *views, labels, present = (column.index_select(0, rows) for column in self._columns)
        else:
            flat = (rows + self._starts).view(-1)
            *views, labels, present = (
                x.index_select(0, flat).unflatten(0, rows.shape) for x in self._columns
            )
        rows = rows.clone(memory_format=torch.contiguous_format)
        return Inputs(views, labels, rows, present, epoch.clone())

    def everything(self, position: int) -> Inputs:
        """All the rows of one seed."""
        *views, labels, present = (x.narrow(0, position * self.count, self.count) for x in self._columns)
        return Inputs(views, labels, torch.arange(self.count, device=self.device), present, self.scalar(0))

    def scalar(self, value: float) -> Tensor:
        return self._columns[0].new_full((), value)
