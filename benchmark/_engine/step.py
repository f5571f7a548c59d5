"""One step of one seed, written once. The eager path calls it, and the other paths replay its trace."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from benchmark._api.neural import NeuralMethod, Progress, Stage
from benchmark._engine.batches import Inputs
from benchmark._engine.kernels import TrainingKernels
from benchmark._engine.tensors import tensors_of


class StepResult(NamedTuple):
    names: tuple[str, ...]  # Of the loss terms.
    terms: Tensor | None  # [terms]
    gradients: dict[str, Tensor]  # Only of the parameters that the loss reaches.


@dataclass(frozen=True, eq=False)
class Step:
    """A loss and the parameters that it trains. With none, `function` takes the batch alone."""

    model: NeuralMethod
    function: Callable[..., Any]
    trained: Mapping[str, Tensor] = field(default_factory=dict)
    epochs: int = 0
    clip_norm: float | None = None
    bfloat16: bool = False
    position: tuple[int | str, ...] = ()  # Tells it from the model's other steps.
    scores: bool = False  # The function trains nothing, yet returns terms.

    def __call__(
        self,
        inputs: Inputs,
        kernels: AbstractContextManager | None = None,
        parameters: Mapping[str, Tensor] | None = None,
    ) -> StepResult:
        """The gradients are of `parameters`, where those are not the ones that the step trains."""
        batch, like = inputs.batch(self.model.shape.classes), inputs.views[0]
        with torch.set_grad_enabled(bool(self.trained)):
            with kernels or TrainingKernels(self.bfloat16):
                progress = [Progress(inputs.epoch, self.epochs)] if self.trained else []
                named = self.function(batch, *progress)
            if not (self.trained or self.scores):
                return StepResult((), None, {})
            terms = _stack_terms(named, like)
            if self.trained and not terms.requires_grad:
                raise ValueError("no loss term depends on a parameter: is everything detached?")
            gradients = _gradients(terms, self.trained if parameters is None else parameters)
        if self.clip_norm is not None and gradients:
            gradients = _clipped(gradients, self.clip_norm)
        return StepResult(tuple(named), terms.detach(), gradients)


def steps_of(model: NeuralMethod, stage: Stage, bfloat16: bool, index: int) -> list[Step]:
    """What stage `index` does with each batch, in order."""
    wanted = {id(p) for p in (model.parameters() if stage.parameters is None else stage.parameters)}
    trained = {name: p for name, p in tensors_of(model).items() if id(p) in wanted}
    if not trained:
        raise ValueError("a stage has no parameter to train")
    losses = stage.losses or [model.loss]
    steps = [
        Step(model, loss, trained, stage.epochs, stage.clip_norm, bfloat16, (index, number))
        for number, loss in enumerate(losses)
    ]
    if stage.after_batch:
        steps.append(Step(model, stage.after_batch, bfloat16=bfloat16, position=(index, len(steps))))
    return steps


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


def _gradients(terms: Tensor, parameters: Mapping[str, Tensor]) -> dict[str, Tensor]:
    free = {name: parameter for name, parameter in parameters.items() if parameter.requires_grad}
    slopes = torch.autograd.grad(terms.sum(), list(free.values()), allow_unused=True) if free else ()
    return {name: slope for name, slope in zip(free, slopes, strict=True) if slope is not None}


def _clipped(gradients: dict[str, Tensor], limit: float) -> dict[str, Tensor]:
    """As `torch.nn.utils.clip_grad_norm_`. It is part of one seed's step, so each seed has its own norm."""
    norms = [torch.linalg.vector_norm(gradient.to_dense()) for gradient in gradients.values()]
    factor = (limit / (torch.linalg.vector_norm(torch.stack(norms)) + 1e-6)).clamp(max=1)
    return {name: gradient * factor for name, gradient in gradients.items()}
