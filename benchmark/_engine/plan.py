"""Chooses how a cell is executed.

Rounding depends on the plan, so the plan depends only on shapes, config, flags and whether there is a
compiler: never on timing, free memory or a warm cache. The thresholds were measured on one CPU core.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark._api.base import DataShape
from benchmark._api.neural import NeuralMethod, Stage
from benchmark._engine.fast.compiling import has_compiler

TRACE_FROM_STEPS = 1500  # Over all seeds. Below this, tracing takes longer than it saves.
_TRACE_FROM_PRODUCTS = 10**12  # Parameters × rows, over all steps. Only a trace gets the faster products.
_COMPILE_FROM_STEPS = 10_000  # That one graph takes, over all seeds.
_COMPILE_FROM_ELEMENTS = 10**11  # That its element-wise operations write in all, however few the steps.
_COMPILE_UP_TO_PARAMETERS = 8_000_000  # Above this, time goes to matrix products and the optimiser.
_STACK_UP_TO_PRODUCTS = (
    40_000_000  # Parameters × batch rows. Above this, a stack only spills the CPU's cache.
)
_NO_COMPILER = "no C++ compiler was found, so steps are traced but not compiled"
_STACK_BYTES = {"cpu": 2**30, "cuda": 2**33, "mps": 2**31}


@dataclass(frozen=True)
class Plan:
    path: str  # eager, traced or compiled; "own" for a method that trains itself
    stack: int = 1  # The most seeds that train as one model.
    seeds: int = 1  # In the whole cell: they all share its compiled code.
    compile: str = "none"  # Which graphs: none, worthwhile or all. Once traced, `path` says if any was.
    notice: str = ""  # Why a faster path is not taken.


def batch_sizes(rows: int, batch_size: int, stage: Stage) -> list[int]:
    full, rest = divmod(rows, batch_size)
    return [batch_size] * full + [rest] * (rest > 0 and (rest >= stage.min_batch or not full))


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


def choose_plan(
    model: NeuralMethod, seeds: int, device: str, path: str = "auto", stack: int | None = None
) -> Plan:
    """The plan for `seeds` models like `model`. `path` and `stack` are the user's flags."""
    kind = device.partition(":")[0]
    parameters, steps = sum(p.numel() for p in model.parameters()), count_steps(model, model.stages())
    products = parameters * min(model.config.batch_size, model.shape.rows)
    brief = steps * seeds < TRACE_FROM_STEPS and steps * seeds * products < _TRACE_FROM_PRODUCTS
    if path == "eager" or (path == "auto" and stack is None and brief):
        return Plan("eager", seeds=seeds)
    if stack is None:
        fitting = _STACK_BYTES[kind] // seed_bytes(model.shape, parameters)
        stack = 1 if products > _STACK_UP_TO_PRODUCTS and kind == "cpu" else max(1, fitting)
    stack = min(stack, seeds)
    suits = path == "auto" and kind == "cpu" and parameters <= _COMPILE_UP_TO_PARAMETERS
    expected = path == "compiled" or (suits and steps * seeds >= _COMPILE_FROM_STEPS)
    if not has_compiler():
        return Plan("traced", stack, seeds, notice=_NO_COMPILER if expected else "")
    compile_ = "all" if path == "compiled" else "worthwhile" if suits else "none"
    return Plan("compiled" if expected else "traced", stack, seeds, compile_)


def worth_compiling(plan: Plan, steps: int, elements: int) -> bool:
    """For a graph that takes `steps` steps per seed, each writing `elements` element-wise results."""
    total = steps * plan.seeds
    pays = total >= _COMPILE_FROM_STEPS or total * elements >= _COMPILE_FROM_ELEMENTS
    return plan.compile == "all" or (plan.compile == "worthwhile" and pays)
