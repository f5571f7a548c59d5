"""The fast path of one training: traces each stage's steps, and watches that the traces stay true."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark._api.neural import NeuralMethod
from benchmark._api.torch_internals import copy_all
from benchmark._engine.batches import Batches
from benchmark._engine.failures import Outdated, Untraceable, first_line, is_fatal
from benchmark._engine.fast.recording import Recorded
from benchmark._engine.fast.replay import Replay
from benchmark._engine.fast.stack import Stack, check_alike
from benchmark._engine.optimiser import Fused
from benchmark._engine.plan import Plan, worth_compiling
from benchmark._engine.state import places
from benchmark._engine.state.isolation import python_state
from benchmark._engine.state.snapshot import Snapshot
from benchmark._engine.step import Step, StepResult

log = logging.getLogger("benchmark")

Steps = tuple[Step, ...]  # The same step of each seed.
Runner = Callable[[Tensor, Sequence[int]], StepResult]  # Of a batch's rows, and each seed's draw seed.

_BETWEEN_CHECKS = (20, 2000)  # Batches. The gap grows with those done so far.


class FastPath:
    """Raises `Untraceable`, before a step is taken, once the method's code would do anything else."""

    def __init__(self, models: Sequence[NeuralMethod], batches: Batches, plan: Plan) -> None:
        self.stack, self._batches = Stack(models), batches
        self.plan = dataclasses.replace(plan, path="graph" if plan.path == "graph" else "traced")
        self._epoch = batches.scalar(0)
        self._compiling = True
        self.begin_stage([], 0, None)

    def begin_stage(self, steps: Sequence[Steps], epochs: int, optimiser: Fused | None) -> None:
        """With `optimiser` None, the caller applies the gradients."""
        self._steps, self._epochs, self._optimiser = steps, epochs, optimiser
        self._replays: dict[tuple[Steps, int], Replay] = {}
        self._runners: dict[tuple[Steps, int], Runner] = {}
        self._watched: list[Snapshot] = []
        self._done = self._checked = 0  # Batches.

    def begin_epoch(self, epoch: int, batches: Sequence[Tensor], can_restart: bool) -> None:
        """Call once the hooks have run and the mode is set, so that a trace sees what a step would."""
        self._epoch.fill_(epoch)
        if not self._watched:
            self._trace(batches, can_restart)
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
        if self.stack.is_linked() and not self._changed():
            return
        self.stack.link()
        if name := self._changed():
            raise Untraceable(f"{name} changes during training")

    def recorded(
        self, work: Callable[[], Tensor | None], state: Sequence[Tensor]
    ) -> Callable[[], Tensor | None]:
        """`work` as a graph, if the plan asks for graphs."""
        if self.plan.path != "graph":
            return work
        return Recorded(work, state, self._batches.device, self._refuse_graph)

    def _changed(self) -> str | None:
        return next(filter(None, map(Snapshot.changed, self._watched)), None)

    def _trace(self, batches: Sequence[Tensor], can_restart: bool) -> None:
        self.stack.link()
        watched = [
            python_state(model, steps=tuple(steps[index].function for steps in self._steps))
            for index, model in enumerate(self.stack.models)
        ]
        if len(watched) > 1:
            check_alike([state.describe() for state in watched])
        if not can_restart and watched[0].owners(places.OneWay):  # Tracing would use up its next item.
            raise Untraceable("it holds an iterator or a cache")
        counts = Counter(rows.shape[-1] for rows in batches)
        examples = {rows.shape[-1]: rows for rows in batches}
        for steps in self._steps:
            for size, rows in examples.items():
                self._replays[steps, size] = Replay(steps, self.stack, self._batches.take(rows, self._epoch))
        for (steps, size), replay in self._replays.items():
            if self._compiling and worth_compiling(
                self.plan, counts[size] * self._epochs, replay.trace.elements
            ):
                self._compile(replay, examples[size])
            self._runners[steps, size] = self._runner(replay, examples[size])
        self._watched = watched

    def _compile(self, replay: Replay, rows: Tensor) -> None:
        try:
            replay.compile(self._batches.take(rows, self._epoch))
        except Exception as error:
            if is_fatal(error):
                raise
            self._compiling = False
            self._announce(self.plan.path, f"compiling failed ({first_line(error)}), so steps are traced")
        else:
            self.plan = dataclasses.replace(self.plan, path="compiled")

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
        """Catches what no snapshot sees, such as a file or an environment variable that the loss reads."""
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
