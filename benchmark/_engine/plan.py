"""A plan for training, the sizes from which the pipeline chooses one, and what it leaves to each graph."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark._api.base import DataShape
from benchmark._api.neural import NeuralMethod, Stage

COMPILE_FROM_STEPS = 10_000  # That one graph takes, over all seeds.
_COMPILE_FROM_ELEMENTS = 10**11  # That its element-wise operations write in all, however few the steps.
_TRACE_SCORES_FROM = 750  # Epochs, over all seeds.


@dataclass(frozen=True)
class Plan:
    path: str  # eager, traced, compiled or graph; "own" for a method that trains itself
    stack: int = 1  # The most seeds that train as one model.
    seeds: int = 1  # In the whole cell: they all share its compiled code.
    compile: str = "none"  # Which graphs: none, worthwhile or all. Once traced, `path` says if any was.
    apart: bool = False  # The method is a user's, and has promised nothing: it predicts through `apart`.
    engine: str = "auto"  # The user's flag, for the networks that a method gives to a `Trainer`.
    notice: str = ""  # Why a faster path is not taken.


def batch_sizes(rows: int, batch_size: int, stage: Stage) -> list[int]:
    full, rest = divmod(rows, batch_size)
    sizes = [batch_size] * full
    if rest and (rest >= stage.min_batch or not full):
        sizes.append(rest)
    return sizes


def count_steps(model: NeuralMethod, stages: Sequence[Stage]) -> int:
    """Optimiser steps in one seed's training."""
    return sum(
        stage.epochs
        * len(stage.losses or [None])
        * len(batch_sizes(model.shape.rows, model.config.batch_size, stage))
        for stage in stages
    )


def seed_bytes(shape: DataShape, parameters: int) -> int:
    """One seed's share of memory: its scaled rows twice, and weights, gradients, Adam and a best epoch."""
    return 4 * (int(2.5 * shape.rows * sum(shape.dims)) + 6 * parameters)


def worth_tracing_scores(plan: Plan, epochs: int) -> bool:
    """Whether a trace of `forward` repays itself, in a stage of `epochs`."""
    return plan.path == "graph" or max(plan.seeds, plan.stack) * epochs >= _TRACE_SCORES_FROM


def worth_compiling(plan: Plan, steps: int, elements: int) -> bool:
    """For a graph that takes `steps` steps per seed, each writing `elements` element-wise results."""
    total = steps * plan.seeds
    pays = total >= COMPILE_FROM_STEPS or total * elements >= _COMPILE_FROM_ELEMENTS
    return plan.compile == "all" or (plan.compile == "worthwhile" and pays)
