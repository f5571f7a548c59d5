"""Chooses how a method is trained. Every command and class that trains gets its plan here.

Rounding depends on the plan, so the plan depends only on shapes, config, flags and whether there is a
compiler: never on timing, free memory or a warm cache. The thresholds were measured on one CPU core.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from benchmark._api.base import DataShape
from benchmark._api.neural import NeuralMethod
from benchmark._engine import streams
from benchmark._engine.fast.libraries import has_compiler
from benchmark._engine.plan import COMPILE_FROM_STEPS, Plan, count_steps, seed_bytes
from benchmark._plugins.entries import MethodEntry

TRACE_FROM_STEPS = 1500  # Over all seeds. Below this, tracing takes longer than it saves.
_TRACE_FROM_PRODUCTS = 10**12  # Parameters × rows, over all steps. Only a trace gets the faster products.
_COMPILE_UP_TO_PARAMETERS = 8_000_000  # Above this, time goes to matrix products and the optimiser.
_STACK_UP_TO_PRODUCTS = 40_000_000  # Parameters × batch rows. Above this, a stack spills the CPU's cache.
_STACK_BYTES = {"cpu": 2**30, "cuda": 2**33, "mps": 2**31}
_NO_COMPILER = "no C++ compiler was found, so steps are traced but not compiled"

# For one seed, besides the two costs below.
_STEP_SECONDS = {"eager": 4e-3, "traced": 2e-3, "compiled": 0.7e-3, "graph": 0.7e-3}
_PRODUCT_SECONDS = 7e-11  # Per parameter and row, forward and backward.
_INPUT_SECONDS = 2e-9  # Per feature and row.
_UPDATE_ROWS = 30  # An optimiser step costs as much as this many rows.
_EXPECTED_SHARE = 0.25  # Of the steps planned for a `Trainer`, since its callers tend to stop early.
_LARGE_TENSOR = 2**16
_FILLS = {Tensor.uniform_, Tensor.normal_, nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_}

_engines = ["auto"]  # Of the `Trainer`s of each method that is training. The innermost is last.


class Estimate(NamedTuple):
    plan: Plan
    seconds: float  # A rough guess for one seed, for ordering and progress only.
    parameters: int  # All that training holds in memory. 0 where a method trains itself.


def plan_for(
    entry: MethodEntry,
    config: Any,
    shape: DataShape,
    seeds: int,
    device: str,
    engine: str = "auto",
    stack: int | None = None,
) -> Estimate:
    """How to train `seeds` models. `engine` and `stack` are the user's flags."""
    cpu, traced = torch.device("cpu"), entry.neural and entry.cls.traceable
    for building in (_Unfilled(), nullcontext()) if traced else ():
        try:
            with entry.running(), streams.borrowed_generators(cpu), building:
                streams.seed_for_building(0, cpu)
                model = entry.cls(shape, config)
                steps = count_steps(model, model.stages())
                plan = choose_plan(model, seeds, device, engine, stack)
        except (Exception, SystemExit):  # If an ordinary build fails too, training will say why.
            continue
        parameters = sum(parameter.numel() for parameter in model.parameters())
        rows = shape.rows / math.ceil(shape.rows / config.batch_size)  # In the mean batch.
        work = _PRODUCT_SECONDS * parameters * (rows + _UPDATE_ROWS) + _INPUT_SECONDS * rows * sum(shape.dims)
        plan = replace(plain(entry) if plan.path == "eager" else plan, engine=engine)
        return Estimate(plan, steps * (_STEP_SECONDS[plan.path] + work), parameters)
    seconds = getattr(config, "epochs", 30) * shape.rows * (5e-5 + 5e-8 * sum(shape.dims))
    return Estimate(replace(plain(entry), engine=engine), seconds, 0)


def plain(entry: MethodEntry) -> Plan:
    """The plan that trains as a script would. Tests show that a built-in's predictions change nothing."""
    return Plan("eager" if entry.neural else "own", apart=not entry.built_in)


def choose_plan(
    model: NeuralMethod, seeds: int, device: str, path: str = "auto", stack: int | None = None
) -> Plan:
    """The plan for `seeds` models like `model`. `path` and `stack` are the user's flags."""
    kind = device.partition(":")[0]
    parameters, steps = sum(p.numel() for p in model.parameters()), count_steps(model, model.stages())
    products = parameters * min(model.config.batch_size, model.shape.rows)
    brief = steps * seeds < TRACE_FROM_STEPS and steps * seeds * products < _TRACE_FROM_PRODUCTS
    if path == "eager" or (path == "auto" and stack is None and brief):
        return Plan("eager")
    if stack is None:
        fitting = _STACK_BYTES[kind] // seed_bytes(model.shape, parameters)
        # Scoring against stored rows costs as much as training, and a stack would keep it all on one core.
        heavy = products > _STACK_UP_TO_PRODUCTS or model.holds_training_rows
        stack = 1 if heavy and kind == "cpu" else max(1, fitting)
    stack = min(stack, seeds)
    if path == "graph":
        return Plan("graph", stack, seeds)
    suits = path == "auto" and kind == "cpu" and parameters <= _COMPILE_UP_TO_PARAMETERS
    expected = path == "compiled" or (suits and steps * seeds >= COMPILE_FROM_STEPS)
    if not has_compiler():
        return Plan("traced", stack, seeds, notice=_NO_COMPILER if expected else "")
    compile_ = "all" if path == "compiled" else "worthwhile" if suits else "none"
    return Plan("compiled" if expected else "traced", stack, seeds, compile_)


def plan_in_place(model: NeuralMethod) -> Plan:
    """How a `Trainer` trains a model that is already built."""
    pays = _EXPECTED_SHARE * count_steps(model, model.stages()) >= TRACE_FROM_STEPS
    engine = _engines[-1]
    if not model.traceable or engine == "eager" or (engine == "auto" and not pays):
        return Plan("eager")
    return Plan("traced", compile="all" if engine == "compiled" and has_compiler() else "none")


@contextmanager
def training(entry: MethodEntry, plan: Plan) -> Iterator[None]:
    """While a method trains. One that has promised nothing may change a network that it gives a `Trainer`."""
    _engines.append(plan.engine if entry.built_in or entry.cls.traceable else "eager")
    try:
        yield
    finally:
        _engines.pop()


class _Unfilled(TorchFunctionMode):
    """Leaves large weights undrawn, so that a wide model is built at once and its memory is never touched.

    The `meta` device would do the same, but takes seconds to import.
    """

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _FILLS and (tensor := args[0] if args else kwargs["tensor"]).numel() >= _LARGE_TENSOR:
            return tensor
        return func(*args, **(kwargs or {}))
