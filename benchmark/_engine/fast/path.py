"""The fast path of one training: traces each stage's steps, and watches that the traces stay true."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark._api.neural import NeuralMethod
from benchmark._engine.batches import Batches, Inputs
from benchmark._engine.failures import Outdated, Untraceable, first_line, is_fatal
from benchmark._engine.fast.products import Unbuilt
from benchmark._engine.fast.recording import Recorded
from benchmark._engine.fast.replay import Replay
from benchmark._engine.fast.stack import Stack
from benchmark._engine.optimiser import Fused
from benchmark._engine.plan import Plan, worth_compiling
from benchmark._engine.step import Step, StepResult
from benchmark._engine.torch_internals import copy_all

log = logging.getLogger("benchmark")

Steps = tuple[Step, ...]  # The same step of each seed.
Runner = Callable[[Tensor, Sequence[int]], StepResult]  # Of a batch's rows, and each seed's draw seed.

_BETWEEN_CHECKS = (20, 2000)  # Batches. The gap grows with those done so far.


class FastPath:
    """Raises `Untraceable`, before a step is taken, once the method's code would do anything else."""

    def __init__(self, models: Sequence[NeuralMethod], batches: Batches, plan: Plan, alike: bool) -> None:
        """`alike` says that the class, config and shapes decide the models, so that traces can be shared."""
        self.alike = alike
        self.stack, self._batches = Stack(models), batches
        self.plan = dataclasses.replace(plan, path="graph" if plan.path == "graph" else "traced")
        self._epoch = batches.scalar(0)
        self._compiling = plan.compile != "none"
        self.begin_stage([], 0, None)

    def begin_stage(self, steps: Sequence[Steps], epochs: int, optimiser: Fused | None) -> None:
        """With `optimiser` None, the caller applies the gradients."""
        self._steps, self._epochs, self._optimiser = steps, epochs, optimiser
        self._replays: dict[tuple[Steps, int], Replay] = {}
        self._runners: dict[tuple[Steps, int], Runner] = {}
        self._traced: list[bool] = []
        self._done = self._checked = 0  # Batches.

    def begin_epoch(self, epoch: int, batches: Sequence[Tensor]) -> None:
        """Call once the hooks have run and the mode is set, so that a trace sees what a step would."""
        self._epoch.fill_(epoch)
        if not self._traced:
            self._trace(batches)
        self.settle()
        soonest, latest = _BETWEEN_CHECKS
        gap = soonest if epoch == self._epochs else min(max(soonest, 2 * self._checked), latest)
        if self._done - self._checked >= gap:
            self._checked = self._done
            self._compare(batches[0])
        self._done += len(batches)

    def step(self, steps: Steps, rows: Tensor, draw_seeds: Sequence[int]) -> StepResult:
        return self._runners[steps, rows.shape[-1]](rows, draw_seeds)

    def settle(self) -> None:
        """Call after any of the method's code has run untraced."""
        self.stack.link()
        if self._traced and self._switches() != self._traced:
            raise Untraceable("it freezes a parameter, or switches a layer's mode, within a stage")

    def replay(self, steps: Sequence[Step], inputs: Inputs) -> Replay:
        try:
            return Replay(steps, self.stack, inputs, self.alike, own_products=self._compiling)
        except (Unbuilt, OSError) as error:
            self._stop_compiling(error)
            return Replay(steps, self.stack, inputs, self.alike, own_products=False)

    def recorded(
        self, work: Callable[[], Tensor | None], state: Sequence[Tensor]
    ) -> Callable[[], Tensor | None]:
        """`work` as a graph, if the plan asks for graphs."""
        if self.plan.path != "graph":
            return work
        return Recorded(work, state, self._batches.device, self._refuse_graph)

    def _switches(self) -> list[bool]:
        """What a trace takes as fixed, in the first model: every seed runs the same code."""
        model = self.stack.models[0]
        return [*(x.requires_grad for x in model.parameters()), *(x.training for x in model.modules())]

    def _trace(self, batches: Sequence[Tensor]) -> None:
        self.stack.link()
        counts = Counter(rows.shape[-1] for rows in batches)
        examples = {rows.shape[-1]: rows for rows in batches}
        for steps in self._steps:
            for size, rows in examples.items():
                inputs = self._batches.take(rows, self._epoch)
                self._replays[steps, size] = self.replay(steps, inputs)
        for (steps, size), replay in self._replays.items():
            if self._compiling and worth_compiling(
                self.plan, counts[size] * self._epochs, replay.trace.elements
            ):
                self._compile(replay, examples[size])
            self._runners[steps, size] = self._runner(replay, examples[size])
        self._traced = self._switches()

    def _compile(self, replay: Replay, rows: Tensor) -> None:
        try:
            replay.compile(self._batches.take(rows, self._epoch))
        except Exception as error:
            if is_fatal(error):
                raise
            self._stop_compiling(error)
        else:
            self.plan = dataclasses.replace(self.plan, path="compiled")

    def _stop_compiling(self, error: Exception) -> None:
        self._compiling = False
        self._announce(self.plan.path, f"compiling failed ({first_line(error)}), so steps are traced")

    def _runner(self, replay: Replay, example: Tensor) -> Runner:
        optimiser = self._optimiser

        def run(rows: Tensor, draws: Sequence[Tensor]) -> StepResult:
            result = replay(self._batches.take(rows, self._epoch), draws)
            if optimiser is None:
                return result
            optimiser.step(result.gradients)
            return result._replace(gradients={})  # Or a wide model would hold two sets of gradients.

        def plain(rows: Tensor, draw_seeds: Sequence[int]) -> StepResult:
            return run(rows, replay.draws(draw_seeds))

        if self.plan.path != "graph":
            return plain
        fixed_rows = example.clone(memory_format=torch.contiguous_format)
        fixed_draws = [draw.clone() for draw in replay.draws(self._batches.seeds)]
        if optimiser is None:
            self._refuse_graph("its optimiser is not bench.Adam or bench.SGD")
            return plain
        if any(draw.device != fixed_rows.device for draw in fixed_draws):
            self._refuse_graph("it draws random numbers on the CPU")
            return plain
        optimiser.keep_rate_on_device()
        state = [*self.stack.tensors.values(), *optimiser.state()]
        recorded = self.recorded(lambda: run(fixed_rows, fixed_draws).terms, state)

        def replayed(rows: Tensor, draw_seeds: Sequence[int]) -> StepResult:
            fixed_rows.copy_(rows)
            copy_all(fixed_draws, replay.draws(draw_seeds))
            return StepResult(replay.trace.terms, recorded(), {})

        return replayed

    def _compare(self, rows: Tensor) -> None:
        """Catches a loss that has come to depend on something outside the model's tensors."""
        for steps in self._steps:
            try:
                self._replays[steps, rows.shape[-1]].verify(self._batches.take(rows, self._epoch), False)
            except Untraceable as error:
                raise Outdated("its loss came to differ from its trace during training") from error

    def _refuse_graph(self, reason: str) -> None:
        if self.plan.path == "graph":
            self._announce("traced", f"steps are traced but not replayed as a graph, because {reason}")

    def _announce(self, path: str, notice: str) -> None:
        log.info("%s", notice)
        self.plan = dataclasses.replace(self.plan, path=path, notice=notice)
