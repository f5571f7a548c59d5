"""The training loop, for a stack of one seed or several."""

import bisect
import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import TrainingRows
from benchmark._api.neural import SGD, Adam, NeuralMethod, Stage
from benchmark._engine import streams
from benchmark._engine.batches import Batches
from benchmark._engine.failures import Outdated, Untraceable
from benchmark._engine.fast.path import FastPath, Steps
from benchmark._engine.fast.stack import check_alike
from benchmark._engine.kernels import TrainingKernels, has_dropout
from benchmark._engine.optimiser import FromTorch, Fused
from benchmark._engine.plan import Plan, batch_sizes
from benchmark._engine.step import Step, StepResult, steps_of
from benchmark._engine.tensors import check_registered, move

log = logging.getLogger("benchmark")


@dataclass(frozen=True)
class Epoch:
    number: int  # Counted from 1 across all stages.
    stage: int  # Counted from 0.
    names: np.ndarray  # The term of each column of `terms`.
    terms: Tensor  # [seeds, the terms of all its steps], still on the device.

    def summary(self, terms: np.ndarray) -> tuple[dict[str, float], str | None]:
        """Of one seed's `terms`: each term's mean, and the first that was not finite."""
        bad = ~np.isfinite(terms)
        with np.errstate(all="ignore"):
            means = {str(name): float(terms[self.names == name].mean()) for name in dict.fromkeys(self.names)}
        return means, str(self.names[bad.argmax()]) if bad.any() else None


class Training:
    """Trains built models in place, model i on `rows[i]`. All must have the same shape.

    If the plan traces and the method's code does not allow it, `Untraceable` is raised, here or from
    `epochs`, for the caller to start again. Without `can_restart`, the one model goes on eagerly instead.
    """

    def __init__(
        self,
        models: Iterable[NeuralMethod],
        rows: Sequence[TrainingRows],
        plan: Plan,
        bfloat16: bool = False,
        can_restart: bool = True,
    ) -> None:
        assert len(rows) == 1 or (plan.path != "eager" and can_restart)
        self.lr_factor = 1.0
        self.finished = 0  # Epochs.
        self.models: list[NeuralMethod] = []
        self.stages: list[list[Stage]] = []  # [seed][stage]
        dtype = getattr(torch, rows[0].views[0].dtype.name)
        # They may be built one by one, so that `stages` draws from its own seed's stream.
        for model in models:
            check_registered(model)
            move(model, torch.device(rows[0].device), dtype)
            self.models.append(model)
            self.stages.append(list(model.stages()))
        check_alike([{"their stages": list(map(_outline, stages))} for stages in self.stages])
        self.batches = Batches(rows)
        self.steps: list[list[Steps]] = [  # [stage][step][seed]
            list(
                zip(
                    *(steps_of(m, s, bfloat16, i) for m, s in zip(self.models, each, strict=True)),
                    strict=True,
                )
            )
            for i, each in enumerate(zip(*self.stages, strict=True))
        ]
        self.optimisers: list[Any] = []  # One `Fused` for the stack, or a `FromTorch` for each seed.
        self._stage: int | None = None  # The one that the optimisers are for.
        self._resumed: Sequence[Any] = ()
        self._plan, self._can_restart = plan, can_restart
        self.fast = None if plan.path == "eager" else FastPath(self.models, self.batches, plan, can_restart)

    @property
    def plan(self) -> Plan:
        """The path that it has really taken so far."""
        return self.fast.plan if self.fast else self._plan

    @property
    def total(self) -> int:
        return sum(stage.epochs for stage in self.stages[0])

    def epochs(self) -> Iterator[Epoch]:
        """Train the remaining epochs. Nothing is read back from the device within one."""
        ends = list(itertools.accumulate(stage.epochs for stage in self.stages[0]))
        while self.finished < ends[-1]:
            index = bisect.bisect_right(ends, self.finished)
            start = ends[index] - self.stages[0][index].epochs
            if index != self._stage:
                self._begin_stage(index)
            for optimiser, state in zip(self.optimisers, self._resumed, strict=False):
                if self.finished > start:
                    optimiser.load_state(state)
            self._resumed = ()
            epoch = self._train_epoch(index, self.finished - start + 1)
            self.finished += 1
            yield epoch
        self._end_stage()

    def resume(self, finished: int, optimiser_states: Sequence[Any]) -> None:
        """Between two epochs: continue after `finished` of them. The caller restores the models."""
        self.finished, self._resumed, self._stage = finished, optimiser_states, None

    def _end_stage(self) -> None:
        """Free its state now, and not when garbage is next collected."""
        self.optimisers = []
        if self.fast:
            self.fast.begin_stage([], 0, None)

    def _begin_stage(self, index: int) -> None:
        self._stage = index
        stage, trained = self.stages[0][index], [step.trained for step in self.steps[index][0]]
        self._end_stage()
        fused = None
        if isinstance(stage.optimiser, Adam | SGD):
            # Untraced code may give a parameter new storage, and the optimiser must follow it there.
            tensors = self.fast.stack.tensors if self.fast and len(trained) > 1 else trained[0]
            fused = Fused(stage.optimiser, {name: tensors[name] for name in trained[0]})
            self.optimisers = [fused]
        else:
            for seed, stages, parameters in zip(self.batches.seeds, self.stages, trained, strict=True):
                streams.seed_for_building(seed, self.batches.device)
                self.optimisers.append(FromTorch(stages[index].optimiser, parameters))  # type: ignore[arg-type]
        if self.fast:
            self.fast.begin_stage(self.steps[index], stage.epochs, fused)
            if fused is None and self.optimisers[0].needs_closure:
                self._step_aside(Untraceable(f"{self.optimisers[0].name} evaluates the loss by itself"))

    def _train_epoch(self, index: int, epoch: int) -> Epoch:
        stage, steps, number = self.stages[0][index], self.steps[index], self.finished + 1
        sizes = batch_sizes(self.batches.count, self.models[0].config.batch_size, stage)
        count = len(sizes) * len(steps) + 1
        first, *draw_seeds = zip(
            *(streams.step_seeds(s, number, count) for s in self.batches.seeds), strict=True
        )
        self._before_epoch(index, epoch, first)
        batches, scalar = self.batches.shuffled(number, sizes), self.batches.scalar(epoch)
        if self.fast:
            self._attempt(self.fast.begin_epoch, epoch, batches)
        kernels: dict[Step, contextlib.AbstractContextManager] = {}
        results = []
        for (rows, step), seeds in zip(itertools.product(batches, steps), draw_seeds, strict=True):
            if self.fast:
                # A caller of `Trainer` finds the generators as after an eager step.
                if seeds is draw_seeds[-1]:
                    streams.seed_everything(seeds[0], self.batches.device)
                result = self.fast.step(step, rows, seeds)
            else:
                result = self._eager_step(step[0], rows, scalar, seeds[0], kernels)
            if result.terms is not None:
                self._after_step(index, result, seeds)
                results.append((result.names, result.terms))
            del result  # Or a wide model would hold two sets of gradients.
        names = np.array([name for step_names, _ in results for name in step_names])
        return Epoch(number, index, names, torch.cat([x for _, x in results], -1).view(len(self.models), -1))

    def _before_epoch(self, index: int, epoch: int, draw_seeds: Sequence[int]) -> None:
        factors = []
        for position, (model, stages) in enumerate(zip(self.models, self.stages, strict=True)):
            stage = stages[index]
            streams.seed_everything(draw_seeds[position], self.batches.device)
            if stage.before_epoch:
                with torch.no_grad():
                    stage.before_epoch(self.batches.everything(position).batch(model.shape.classes))
            model.train(stage.train_mode)
            factors.append(float(stage.lr_factor(epoch)) if stage.lr_factor else 1.0)
        if len(self.optimisers) < len(factors) and len(set(factors)) > 1:
            raise Untraceable("its seeds differ in their learning rate", only_stacking=True)
        for optimiser, factor in zip(self.optimisers, factors, strict=False):
            optimiser.scale_rate(self.lr_factor * factor)

    def _eager_step(
        self, step: Step, rows: Tensor, epoch: Tensor, seed: int, kernels: dict[Step, Any]
    ) -> StepResult:
        """`kernels` starts each epoch empty. They slow each operation, so a step drops them if it can."""
        optimiser, own = self.optimisers[0], kernels.get(step) or TrainingKernels(step.bfloat16)

        def evaluate() -> StepResult:
            streams.seed_everything(seed, self.batches.device)
            return step(self.batches.take(rows, epoch), own)

        searches = step.trained and isinstance(optimiser, FromTorch) and optimiser.needs_closure
        result = optimiser.search(evaluate) if searches else evaluate()
        if isinstance(optimiser, Fused):
            optimiser.step(result.gradients)
        if step not in kernels:
            kernels[step] = own if own.used or has_dropout(step.model) else contextlib.nullcontext()
        return result

    def _after_step(self, index: int, result: StepResult, draw_seeds: Sequence[int]) -> None:
        """The parts of an update that are never traced: the method's own optimiser, and its constraint."""
        own = isinstance(first := self.optimisers[0], FromTorch) and not first.needs_closure
        if not (own or self.stages[0][index].after_step):
            return
        for position, stages in enumerate(self.stages):
            streams.seed_everything(draw_seeds[position] ^ 1, self.batches.device)
            if own:
                gradients = result.gradients
                if len(self.models) > 1:
                    gradients = {name: gradient[position] for name, gradient in gradients.items()}
                self.optimisers[position].step(gradients)
            if constrain := stages[index].after_step:
                with torch.no_grad():
                    constrain()
        if self.fast:
            self._attempt(self.fast.settle)

    def _attempt(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except Untraceable as error:
            self._step_aside(error)

    def _step_aside(self, error: Untraceable) -> None:
        if self._can_restart or isinstance(error, Outdated):
            raise error
        notice = f"{type(self.models[0]).__name__} is trained untraced, because {error}"
        log.info("%s", notice)
        self._plan, self.fast = dataclasses.replace(self._plan, path="eager", notice=notice), None


def _outline(stage: Stage) -> tuple[Any, ...]:
    """What the seeds of a stack must have in common. Each may have an optimiser of its own."""
    shared = stage.optimiser if isinstance(stage.optimiser, Adam | SGD) else None
    hooks = len(stage.losses or [None]), bool(stage.after_batch), bool(stage.after_step)
    return stage.epochs, shared, stage.min_batch, stage.train_mode, stage.clip_norm, hooks
