"""Scores all the seeds of a stack in one pass, through a trace of `forward`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmark._api.neural import Batch, NeuralMethod, call_forward, evaluating
from benchmark._engine.batches import Inputs
from benchmark._engine.failures import Untraceable
from benchmark._engine.fast.path import FastPath
from benchmark._engine.selection import Judge, totals
from benchmark._engine.step import Step
from benchmark._engine.tensors import stacked


def stack_scorer(
    fast: FastPath, judges: Sequence[Mapping[str, Judge]], device: torch.device
) -> Callable[[], Tensor | None] | None:
    """A function that gives the `totals` [seeds, rules × 2] of the stack as it then is, during this stage.

    None if the seeds must be scored one by one. That gives the same, so it needs no notice.
    """
    models: Sequence[NeuralMethod] = fast.stack.models  # type: ignore[assignment]
    if len({tuple((rule, len(judge.labels)) for rule, judge in each.items()) for each in judges}) > 1:
        return None
    by_rule: list[list[tuple[Any, Inputs]]] = []
    for rule, first in judges[0].items():
        first(models[0], device, check=True)
        steps = [
            Step(
                m,
                functools.partial(_score, m, first.break_ties),
                position=(rule, first.break_ties),
                scores=True,
            )
            for m in models
        ]
        chunks = [
            _joined(parts) for parts in zip(*(each[rule].chunks(device) for each in judges), strict=True)
        ]
        try:
            replays = {size: fast.replay(steps, x) for size, x in {x.rows.shape: x for x in chunks}.items()}
        except Untraceable:
            return None
        if any(replay.trace.draw or replay.trace.updated for replay in replays.values()):
            return None
        by_rule.append([(replays[chunk.rows.shape], chunk) for chunk in chunks])

    def score() -> Tensor:
        sums = [torch.stack([replay(chunk, []).terms for replay, chunk in parts]).sum(0) for parts in by_rule]
        return torch.cat(sums, -1).view(len(models), -1)

    return fast.recorded(score, []) if by_rule else None


def _score(model: NeuralMethod, break_ties: bool, batch: Batch) -> dict[str, Tensor]:
    with evaluating(model):
        correct, likelihood = totals(
            call_forward(model, list(batch.views), batch.present), batch.labels, break_ties
        )
    return {"correct": correct, "likelihood": likelihood}


def _joined(seeds: Sequence[Inputs]) -> Inputs:
    *columns, epochs = zip(*(inputs.flat() for inputs in seeds), strict=True)
    return Inputs.of([*map(stacked, columns), epochs[0]])
