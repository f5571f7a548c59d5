"""Runs a traced step on a stack, after checking it against the method's own code."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark._engine import streams
from benchmark._engine.fast.compiling import compiled
from benchmark._engine.fast.draws import Untraceable
from benchmark._engine.fast.tracing import trace
from benchmark._engine.step import Inputs, Outcome, Step
from benchmark._engine.tensors import Stack, stacked, swapped, tensors_of

log = logging.getLogger("benchmark")

_TOLERANCE = 0.02  # Relative. Far above rounding, and far below what a wrong trace gives.


class Replay:
    """One step at one batch size, for every seed of a stack at once."""

    def __init__(self, steps: Sequence[Step], stack: Stack, inputs: Inputs) -> None:
        """`steps` has the step of each of the stack's models, and `inputs` is a batch of the stack."""
        self._steps, self._stack = steps, stack
        self._device = inputs.labels.device
        self._trace = trace(steps[0], self._of_seed(inputs, 0), len(steps))
        self._graph: Callable[..., Sequence[Tensor]] = self._trace.graph.forward
        self._tensors = [stack.tensors[name] for name in self._trace.tensors]
        self.elements = self._trace.elements
        self._verify(inputs)

    def compile(self, inputs: Inputs) -> None:
        """Switch to native code. If this raises, the replay stays as it was."""
        plain = self._graph
        self._graph = compiled(self._trace.graph, self._arguments(inputs, range(len(self._steps))))
        try:
            self._verify(inputs)
        except Exception:
            self._graph = plain
            raise

    def __call__(self, inputs: Inputs, draw_seeds: Sequence[int]) -> Outcome:
        outcome, updated = self._run(inputs, draw_seeds)
        if updated:
            torch._foreach_copy_([self._stack.tensors[name] for name in updated], list(updated.values()))
        return outcome

    def _arguments(self, inputs: Inputs, draw_seeds: Sequence[int]) -> list[Tensor]:
        draws = []
        if self._trace.draw:
            for value in draw_seeds:
                streams.seed_torch(value, self._device)
                draws.append(self._trace.draw())
        return [*self._tensors, *inputs.flat(), *map(stacked, zip(*draws, strict=True))]

    def _run(self, inputs: Inputs, draw_seeds: Sequence[int]) -> tuple[Outcome, dict[str, Tensor]]:
        layout = self._trace
        with torch.inference_mode():
            results = iter(self._graph(*self._arguments(inputs, draw_seeds)))
        terms = next(results) if layout.terms else None
        gradients = dict(zip(layout.gradients, results, strict=False))
        return Outcome(layout.terms, terms, gradients), dict(zip(layout.updated, results, strict=True))

    def _of_seed(self, inputs: Inputs, index: int) -> Inputs:
        return Inputs.of([*(self._stack.part(x, index) for x in inputs.flat()[:-1]), inputs.epoch])

    def _verify(self, inputs: Inputs) -> None:
        """The first seed was traced, so compare the last one's loss, gradients and buffers."""
        if self._device.type == "meta":
            return
        last = len(self._steps) - 1
        ours, updated = self._run(inputs, range(last + 1))
        step = self._steps[last]
        own = tensors_of(step.model)
        buffers = {name: x.clone() for name, x in own.items() if not isinstance(x, torch.nn.Parameter)}
        streams.seed_torch(last, self._device)
        mine = self._of_seed(inputs, last)
        with swapped(step.model, buffers):
            theirs = step(Inputs.of([x.clone() for x in mine.flat()]))

        def agree(stack_values: Sequence[Tensor], values: Sequence[Tensor], floor: float = 0.0) -> bool:
            parts = [self._stack.part(x, last) for x in stack_values]
            gap = sum(_size(a.float() - b.float()) for a, b in zip(parts, values, strict=True))
            return not gap > _TOLERANCE * (sum(map(_size, values)) + floor)

        same = (
            (ours.names, list(ours.gradients)) == (theirs.names, list(theirs.gradients))
            and (ours.terms is None or theirs.terms is None or agree([ours.terms], [theirs.terms], 1e-3))
            and agree(list(ours.gradients.values()), list(theirs.gradients.values()), 1e-4)
            and all(agree([updated.get(n, self._stack.tensors[n])], [x], 1e-3) for n, x in buffers.items())
        )
        if not same:
            raise Untraceable("its trace gives other values than its code")


def _size(tensor: Tensor) -> float:
    return float(torch.linalg.vector_norm(tensor.detach().float()))
