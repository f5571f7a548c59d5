"""Runs a traced step on a stack, after checking it against the method's own code."""

import math
import weakref
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from benchmark._engine import streams
from benchmark._engine.batches import Inputs
from benchmark._engine.failures import Untraceable
from benchmark._engine.fast.compiling import compiled
from benchmark._engine.fast.rewriting import for_replay
from benchmark._engine.fast.stack import Stack
from benchmark._engine.fast.tracing import Trace, trace
from benchmark._engine.step import Step, StepResult
from benchmark._engine.tensors import stacked, swapped, tensors_of
from benchmark._engine.torch_internals import copy_all

# Relative. Far above rounding, and far below what a wrong trace gives.
_TERM_TOLERANCE, _TOLERANCE = 0.002, 0.02
_NUDGE = 1.001
_PROBE_SEED = 0x5EED_F00D  # No loss would choose it.

_proven: weakref.WeakSet[Trace] = weakref.WeakSet()  # Their gradients were compared for an earlier seed.


class Replay:
    """One step at one batch size, for every seed of a stack at once."""

    def __init__(
        self, steps: Sequence[Step], stack: Stack, inputs: Inputs, shared: bool, own_products: bool
    ) -> None:
        """`steps` has the step of each of the stack's models, and `inputs` is a batch of the stack."""
        self._steps, self._stack = steps, stack
        self._device = inputs.labels.device
        self.trace = trace(steps[0], inputs.of_seed(0), len(steps), shared)
        if tied := next((name for name in self.trace.updated if name in stack.tied), None):
            raise Untraceable(f"a step changes {tied}, which shares memory with another tensor")
        self._graph = for_replay(self.trace.graph, own_products)
        self._tensors = [stack.tensors[name] for name in self.trace.tensors]
        self._probe_seeds = range(_PROBE_SEED, _PROBE_SEED + len(steps))
        self.verify(inputs, gradients=self.trace not in _proven)
        _proven.add(self.trace)

    def compile(self, inputs: Inputs) -> None:
        """Switch to native code. If this raises, the replay stays as it was."""
        plain = self._graph
        example = [*self._tensors, *inputs.flat(), *self.draws(self._probe_seeds)]
        self._graph = compiled(self.trace.graph, example)
        try:
            self.verify(inputs, gradients=True)
        except Exception:
            self._graph = plain
            raise

    def draws(self, seeds: Iterable[int]) -> list[Tensor]:
        """The step's random numbers. Each seed draws from its own stream, as it would alone."""
        if self.trace.draw is None:
            return []
        drawn = []
        for value in seeds:
            streams.seed_torch(value, self._device)
            drawn.append(self.trace.draw())
        return list(map(stacked, zip(*drawn, strict=True)))

    def __call__(self, inputs: Inputs, draws: Sequence[Tensor]) -> StepResult:
        result, updated = self._run(inputs, draws)
        copy_all([self._stack.tensors[name] for name in updated], list(updated.values()))
        return result

    def verify(self, inputs: Inputs, gradients: bool) -> None:
        """The first seed was traced, so compare the last one with its own code. Nothing is changed."""
        if self._agrees(inputs, gradients):
            return
        # Rounding can tip a ReLU or a threshold the other way, but not at two different inputs.
        if not self._agrees(inputs._replace(views=[view * _NUDGE for view in inputs.views]), gradients):
            raise Untraceable("its trace gives other values than its code")

    def _agrees(self, inputs: Inputs, gradients: bool) -> bool:
        last, step = len(self._steps) - 1, self._steps[-1]
        streams.seed_torch(self._probe_seeds[last], self._device)
        ours, updated = self._run(inputs, self.draws(self._probe_seeds))
        drawn = streams.torch_state(self._device)

        buffers = {
            n: x.clone() for n, x in tensors_of(step.model).items() if not isinstance(x, torch.nn.Parameter)
        }
        streams.seed_torch(self._probe_seeds[last], self._device)
        with swapped(step.model, buffers):
            own = Inputs.of([x.clone() for x in inputs.of_seed(last).flat()])
            theirs = step(own, parameters=None if gradients else {})
        if not drawn.equal(streams.torch_state(self._device)):
            raise Untraceable("a step seeds or rewinds torch's random generator")

        def parts(stack_values: Iterable[Tensor]) -> list[Tensor]:
            return [self._stack.part(x, last) for x in stack_values]

        tolerance = _TOLERANCE if step.bfloat16 else _TERM_TOLERANCE
        same = ours.names == theirs.names and all(
            agree(parts([updated.get(name, self._stack.tensors[name])]), [x], _TOLERANCE, 1e-3)
            for name, x in buffers.items()
        )
        if same and ours.terms is not None and theirs.terms is not None:
            same = agree(parts([ours.terms]), [theirs.terms], tolerance, 1e-2)
        if same and gradients:
            same = list(ours.gradients) == list(theirs.gradients) and agree(
                parts(ours.gradients.values()), list(theirs.gradients.values()), _TOLERANCE, 1e-4
            )
        return same

    def _run(self, inputs: Inputs, draws: Sequence[Tensor]) -> tuple[StepResult, dict[str, Tensor]]:
        layout = self.trace
        with torch.inference_mode():
            results = iter(self._graph(*self._tensors, *inputs.flat(), *draws))
        terms = next(results) if layout.terms else None
        gradients = dict(zip(layout.gradients, results, strict=False))
        return StepResult(layout.terms, terms, gradients), dict(zip(layout.updated, results, strict=True))


def agree(found: Sequence[Tensor], expected: Sequence[Tensor], tolerance: float, floor: float) -> bool:
    """Whether the gap is within `tolerance` of the expected size plus `floor`. A seed may have diverged."""
    gap = size = 0.0
    for ours, theirs in zip(found, expected, strict=True):
        ours, theirs = ours.detach().float(), theirs.detach().to_dense().float()
        if not math.isfinite(norm := float(torch.linalg.vector_norm(theirs))):
            finite = theirs.isfinite() & ours.isfinite()
            ours, theirs = ours[finite].double(), theirs[finite].double()
            norm = float(torch.linalg.vector_norm(theirs))
        gap, size = gap + float(torch.dist(ours, theirs)), size + norm
    return gap <= tolerance * (size + floor)
