"""The training loop, for a stack of one seed or several."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from benchmark._api.base import TrainingRows
from benchmark._api.neural import NeuralMethod, Stage
from benchmark._engine import streams
from benchmark._engine.fast.draws import Untraceable
from benchmark._engine.fast.replay import Replay
from benchmark._engine.optimiser import Optimiser
from benchmark._engine.plan import Plan, batch_sizes, worth_compiling
from benchmark._engine.python_state import difference, own_state, reachable_state
from benchmark._engine.step import Inputs, Outcome, Step, make_batch
from benchmark._engine.tensors import Stack, check_registered, move, stacked, tensors_of


class Diverged(ArithmeticError):
    """A loss term is not finite."""

    def __init__(self, epoch: int, term: str) -> None:
        super().__init__(f"loss term {term!r} is not finite in epoch {epoch}")


@dataclass(frozen=True)
class Epoch:
    number: int  # Counted from 1 across all stages.
    losses: dict[str, np.ndarray]  # Term -> [seeds], the mean over the epoch's batches.
    faults: dict[int, str]  # Position in the stack -> the first loss term that was not finite.


class Training:
    """Trains built models in place, model i on `rows[i]`. All must have the same shape.

    Raises `Untraceable`, here or from `epochs`, if the plan traces and the method's code does not allow it.
    """

    def __init__(
        self, models: Sequence[NeuralMethod], rows: Sequence[TrainingRows], plan: Plan, bfloat16: bool = False
    ) -> None:
        assert plan.path != "eager" or len(models) == 1
        self.models, self.plan = models, plan
        self.lr_factor = 1.0
        self.finished = 0  # Epochs.
        self._seeds = [each.seed for each in rows]
        self._device = torch.device(rows[0].device)
        self._count = len(rows[0].labels)
        self._views = [self._joined(parts) for parts in zip(*(each.views for each in rows), strict=True)]
        self._labels = self._joined([each.labels for each in rows])
        self._present = self._joined([_present_of(each) for each in rows])
        for model in models:
            check_registered(model)
            move(model, self._device, self._views[0].dtype)
        self._stages = [list(model.stages()) for model in models]
        self._check_alike()
        self._stack = Stack(models)
        self._steps = [  # [stage][step][seed]
            list(zip(*(_steps_of(m, s, bfloat16) for m, s in zip(models, stages, strict=True)), strict=True))
            for stages in zip(*self._stages, strict=True)
        ]
        self._optimiser: Optimiser | None = None
        self._resumed: Mapping[str, Tensor] = {}
        self._replays: dict[tuple[Step, int], Replay] = {}
        if plan.path != "eager":
            self._prepare_replays()

    @property
    def total(self) -> int:
        return sum(stage.epochs for stage in self._stages[0])

    def epochs(self) -> Iterator[Epoch]:
        """Train the remaining epochs. Nothing is read back from the device within one."""
        start = 0
        for index, stage in enumerate(self._stages[0]):
            if self.finished < start + stage.epochs:
                self._start_optimiser(index, fresh=self.finished == start)
            while self.finished < start + stage.epochs:
                epoch = self._train_epoch(index, self.finished - start + 1)
                self.finished += 1
                yield epoch
            start += stage.epochs

    def optimiser_state(self) -> Mapping[str, Tensor]:
        return self._optimiser.state if self._optimiser else {}

    def resume(self, finished: int, optimiser_state: Mapping[str, Tensor]) -> None:
        """Continue after `finished` epochs. The caller restores the models."""
        self.finished, self._resumed = finished, optimiser_state

    def _joined(self, parts: Sequence[np.ndarray]) -> Tensor:
        """All seeds' rows in one table, so that one gather makes the stack's batch."""
        return torch.from_numpy(np.concatenate(parts)).to(self._device)

    def _check_alike(self) -> None:
        def outline(index: int) -> dict[str, object]:
            model, stages = self.models[index], self._stages[index]
            return {
                **own_state(model),
                **{name: (x.shape, x.requires_grad) for name, x in tensors_of(model).items()},
                "stages": [(s.epochs, s.optimiser, s.min_batch, s.train_mode) for s in stages],
            }

        for other in range(1, len(self.models)):
            if name := difference(outline(0), outline(other)):
                raise Untraceable(f"its seeds differ in {name}", only_stacking=True)

    def _sizes(self, stage: Stage) -> list[int]:
        return batch_sizes(self._count, self.models[0].config.batch_size, stage)

    def _set_mode(self, stage: Stage) -> None:
        for model in self.models:
            model.train(stage.train_mode)

    def _prepare_replays(self) -> None:
        uses: Counter[tuple[Step, int]] = Counter()
        order = self._order(0)
        for stage, steps in zip(self._stages[0], self._steps, strict=True):
            self._set_mode(stage)
            for step, size in itertools.product(steps, self._sizes(stage) if stage.epochs else ()):
                uses[step[0], size] += stage.epochs
                if (step[0], size) not in self._replays:
                    self._replays[step[0], size] = Replay(step, self._stack, self._batch(order, 0, size, 1))
        worthwhile = [k for k, n in uses.items() if worth_compiling(self.plan, n, self._replays[k].elements)]
        self.plan = dataclasses.replace(self.plan, path="traced")
        for step_, size in worthwhile:
            for model in self.models:
                model.train(step_.train_mode)
            try:
                self._replays[step_, size].compile(self._batch(order, 0, size, 1))
            except (MemoryError, torch.OutOfMemoryError):
                raise
            except Exception as error:
                reason = str(error).strip().partition("\n")[0][:120]
                self.plan = dataclasses.replace(
                    self.plan, notice=f"compiling failed ({reason}), so steps are traced"
                )
                return
            self.plan = dataclasses.replace(self.plan, path="compiled")

    def _start_optimiser(self, index: int, fresh: bool) -> None:
        trained = self._steps[index][0][0].trained or ()
        self._optimiser = None  # Free the last stage's state first.
        # Untraced code may give a parameter new storage, and the optimiser must follow it there.
        tensors = self._stack.tensors if self._replays else tensors_of(self.models[0])
        self._optimiser = Optimiser(self._stages[0][index].optimiser, {n: tensors[n] for n in trained})
        for name, value in () if fresh else self._resumed.items():
            self._optimiser.state[name].copy_(value)
        self._resumed = {}

    def _order(self, epoch: int) -> Tensor:
        orders = [torch.from_numpy(streams.batch_order(seed, epoch, self._count)) for seed in self._seeds]
        return stacked(orders).to(self._device)

    def _batch(self, order: Tensor, start: int, size: int, epoch: int) -> Inputs:
        rows = order[..., start : start + size].contiguous()
        flat = rows
        if rows.dim() == 2:
            flat = (rows + self._count * torch.arange(len(rows), device=self._device)[:, None]).view(-1)
        views = [view.index_select(0, flat).view(*rows.shape, -1) for view in self._views]
        labels = self._labels.index_select(0, flat).view(rows.shape)
        present = self._present.index_select(0, flat).view(*rows.shape, -1)
        return Inputs(views, labels, rows, present, views[0].new_full((), epoch))

    def _train_epoch(self, index: int, epoch: int) -> Epoch:
        stage, number = self._stages[0][index], self.finished + 1
        steps, sizes = self._steps[index], self._sizes(stage)
        draws = [streams.step_seeds(seed, number, len(sizes) * len(steps) + 1) for seed in self._seeds]
        draw_seeds = zip(*draws, strict=True)
        self._before_epoch(index, next(draw_seeds))
        self._set_mode(stage)
        lr_factor = self.lr_factor * self._scheduled(index, epoch)
        order, history = self._order(number), []
        assert self._optimiser is not None
        for start, size in zip(itertools.accumulate(sizes, initial=0), sizes, strict=False):
            for step in steps:
                outcome = self._step(step[0], self._batch(order, start, size, epoch), next(draw_seeds))
                self._optimiser.step(outcome.gradients, lr_factor)
                if outcome.terms is not None:
                    self._constrain(index)
                    history.append((outcome.names, outcome.terms))
                del outcome  # Or a wide model would hold two sets of gradients.
        return _summarise(number, history, len(self.models))

    @torch.no_grad()
    def _constrain(self, index: int) -> None:
        for stages in self._stages:
            if hook := stages[index].after_step:
                hook()
        if hook and self._replays:
            self._stack.link()

    def _scheduled(self, index: int, epoch: int) -> float:
        schedules = [stages[index].lr_factor for stages in self._stages]
        factor, *others = (float(schedule(epoch)) if schedule else 1.0 for schedule in schedules)
        if any(other != factor for other in others):
            raise Untraceable("its seeds differ in their learning rate", only_stacking=True)
        return factor

    def _step(self, step: Step, inputs: Inputs, draw_seeds: Sequence[int]) -> Outcome:
        if self._replays:
            return self._replays[step, inputs.labels.shape[-1]](inputs, draw_seeds)
        streams.seed_everything(draw_seeds[0], self._device)
        return step(inputs)

    def _before_epoch(self, index: int, draw_seeds: Sequence[int]) -> None:
        for position, (model, stages) in enumerate(zip(self.models, self._stages, strict=True)):
            if (hook := stages[index].before_epoch) is None:
                continue
            rows = torch.arange(self._count, device=self._device)
            own = slice(position * self._count, (position + 1) * self._count)
            views = [view[own] for view in self._views]
            inputs = Inputs(views, self._labels[own], rows, self._present[own], rows.new_zeros(()))
            streams.seed_everything(draw_seeds[position], self._device)
            before = reachable_state(model, hook) if self._replays else {}
            with torch.no_grad():
                hook(make_batch(inputs, model.shape.classes))
            if self._replays:
                if name := difference(before, reachable_state(model, hook)):
                    raise Untraceable(f"before_epoch changes {name}")
                self._stack.link()


def _present_of(rows: TrainingRows) -> np.ndarray:
    present = getattr(rows, "present", None)
    return np.ones((len(rows.labels), len(rows.views)), bool) if present is None else present


def _steps_of(model: NeuralMethod, stage: Stage, bfloat16: bool) -> list[Step]:
    wanted = {id(p) for p in (model.parameters() if stage.parameters is None else stage.parameters)}
    trained = tuple(name for name, p in tensors_of(model).items() if id(p) in wanted)
    if not trained:
        raise ValueError("a stage has no parameter to train")
    common = (stage.epochs, stage.train_mode, bfloat16)
    steps = [Step(model, loss, trained, *common) for loss in stage.losses or [model.loss]]
    return steps + ([Step(model, stage.after_batch, None, *common)] if stage.after_batch else [])


def _summarise(number: int, history: Sequence[tuple[tuple[str, ...], Tensor]], seeds: int) -> Epoch:
    names = np.array([name for step_names, _ in history for name in step_names])
    values = torch.cat([terms for _, terms in history], -1).cpu().numpy().reshape(seeds, -1)
    bad = ~np.isfinite(values)
    faults = {int(seed): str(names[bad[seed].argmax()]) for seed in np.flatnonzero(bad.any(1))}
    with np.errstate(all="ignore"):
        return Epoch(number, {str(n): values[:, names == n].mean(1) for n in dict.fromkeys(names)}, faults)
