"""One step of one seed, written once. The eager path calls it, and the other paths replay its trace."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmark._api.neural import Batch, NeuralMethod, Progress
from benchmark._engine.kernels import TrainingKernels
from benchmark._engine.tensors import tensors_of


class Inputs(NamedTuple):
    """A batch. In a stack of several seeds, all but `epoch` have a leading seed axis."""

    views: Sequence[Tensor]
    labels: Tensor
    rows: Tensor
    present: Tensor
    epoch: Tensor

    def flat(self) -> list[Tensor]:
        return [*self.views, self.labels, self.rows, self.present, self.epoch]

    @classmethod
    def of(cls, flat: Sequence[Tensor]) -> "Inputs":
        return cls(flat[:-4], *flat[-4:])


class Outcome(NamedTuple):
    names: tuple[str, ...]  # Of the loss terms.
    terms: Tensor | None  # [terms]
    gradients: dict[str, Tensor]  # Only of the parameters that the loss reaches.


def make_batch(inputs: Inputs, classes: int) -> Batch:
    labels = inputs.labels
    one_hot = labels[:, None] == torch.arange(classes, device=labels.device)
    return Batch(tuple(inputs.views), labels, one_hot.to(inputs.views[0].dtype), inputs.rows, inputs.present)


@dataclass(frozen=True)
class Step:
    """A loss and the parameters that it trains, or with `trained` None, a hook that runs without gradient."""

    model: NeuralMethod
    function: Callable[..., Any]
    trained: tuple[str, ...] | None
    epochs: int
    train_mode: bool
    bfloat16: bool

    def __call__(self, inputs: Inputs) -> Outcome:
        batch = make_batch(inputs, self.model.shape.classes)
        # Fused attention hides its dropout inside one kernel, where a seed's own draws cannot be supplied.
        with TrainingKernels(self.bfloat16), sdpa_kernel(SDPBackend.MATH):
            if self.trained is None:
                with torch.no_grad():
                    self.function(batch)
                return Outcome((), None, {})
            with torch.enable_grad():
                named = self.function(batch, Progress(inputs.epoch, self.epochs))
        tensors = tensors_of(self.model)
        trained = [name for name in self.trained if tensors[name].requires_grad]
        with torch.enable_grad():
            terms = _stack_terms(named, inputs.views[0])
            if not terms.requires_grad:
                raise ValueError("no loss term depends on a parameter: is everything detached?")
            slopes = torch.autograd.grad(terms.sum(), [tensors[n] for n in trained], allow_unused=True)
        gradients = {name: slope for name, slope in zip(trained, slopes, strict=True) if slope is not None}
        return Outcome(tuple(named), terms.detach(), gradients)


def _stack_terms(named: Any, like: Tensor) -> Tensor:
    if not isinstance(named, Mapping) or not named:
        raise TypeError(f'loss() must return named terms such as {{"fit": term}}, not {type(named).__name__}')
    terms = []
    for name, term in named.items():
        term = term.to(like.dtype) if isinstance(term, Tensor) else like.new_full((), term)
        if term.numel() != 1:
            raise ValueError(f"loss term {name!r} has shape {list(term.shape)}: reduce it, as with .mean()")
        terms.append(term.reshape(()))
    return torch.stack(terms)
