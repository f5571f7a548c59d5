"""Applies gradients: by fused kernels for `bench.Adam` and `bench.SGD`, or by the method's own optimiser."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmark._api.neural import SGD, Adam, OptimiserFactory
from benchmark._engine import torch_internals
from benchmark._engine.step import StepResult


class Fused:
    """Adam and SGD act on each element alone, so one call serves a stack.

    `torch.optim` insists on `.grad` attributes, and costs more for each step than a small model does.
    """

    def __init__(self, rule: Adam | SGD, parameters: Mapping[str, Tensor]) -> None:
        self.rule, self.parameters = rule, parameters
        self.lr: float | Tensor = rule.lr
        slots = ("first", "second") if isinstance(rule, Adam) else ("first",) if rule.momentum else ()
        self._moments = [{name: torch.zeros_like(p) for name, p in parameters.items()} for _ in slots]
        self._counts = next(iter(parameters.values())).new_zeros(len(parameters), dtype=torch.float32)
        self._groups: dict[tuple[str, ...], tuple[Tensor, list[list[Tensor]]]] = {}

    def scale_rate(self, factor: float) -> None:
        if isinstance(self.lr, Tensor):
            self.lr.fill_(self.rule.lr * factor)
        else:
            self.lr = self.rule.lr * factor

    def keep_rate_on_device(self) -> None:
        """A recorded step would freeze a Python number. CUDA's kernels read the rate as float32."""
        if not isinstance(self.lr, Tensor):
            self.lr = self._counts.new_full((), self.lr)

    @torch.no_grad()
    def step(self, gradients: Mapping[str, Tensor]) -> None:
        """Update the parameters that have a gradient. As in `torch.optim`, the others do not decay."""
        if not gradients:
            return
        rule, (updated, (values, counts, *moments)) = self.rule, self._group(tuple(gradients))
        slopes = [gradient.contiguous() for gradient in gradients.values()]  # The kernels ignore strides.
        if isinstance(rule, Adam):
            self._counts += updated
            first, second = moments
            torch_internals.fused_adam(
                values, slopes, first, second, counts, self.lr, rule.weight_decay, rule.decoupled
            )
        else:
            velocities = moments[0] if moments else []
            torch_internals.fused_sgd(values, slopes, velocities, self.lr, rule.weight_decay, rule.momentum)

    def state(self) -> list[Tensor]:
        return [self._counts, *(tensor for moment in self._moments for tensor in moment.values())]

    def load_state(self, state: Sequence[Tensor]) -> None:
        for own, saved in zip(self.state(), state, strict=True):
            own.copy_(saved)

    def _group(self, names: tuple[str, ...]) -> tuple[Tensor, list[list[Tensor]]]:
        """1 for each parameter among `names`, and those parameters' values, step counts and moments."""
        if names not in self._groups:
            counts = dict(zip(self.parameters, self._counts.unbind(), strict=True))
            lists = [[each[name] for name in names] for each in (self.parameters, counts, *self._moments)]
            self._groups[names] = self._counts.new_tensor([name in names for name in counts]), lists
        return self._groups[names]


class FromTorch:
    """One seed's optimiser from `torch.optim`, or any other with that interface."""

    def __init__(self, factory: OptimiserFactory, parameters: Mapping[str, Tensor]) -> None:
        self._parameters = parameters
        self._optimiser = factory(list(parameters.values()))
        if not (hasattr(self._optimiser, "param_groups") and hasattr(self._optimiser, "step")):
            raise TypeError(
                f"a Stage's optimiser function returned {type(self._optimiser).__name__}: "
                "return an optimiser, as in lambda parameters: torch.optim.AdamW(parameters)"
            )
        self.name = type(self._optimiser).__name__
        closure = inspect.signature(self._optimiser.step).parameters.get("closure")
        self.needs_closure = closure is not None and closure.default is closure.empty
        self._rates = [group.get("lr") for group in self._optimiser.param_groups]
        self._factor = 1.0

    def scale_rate(self, factor: float) -> None:
        if factor != self._factor:  # Otherwise leave the rates alone: some optimisers adapt their own.
            for group, rate in zip(self._optimiser.param_groups, self._rates, strict=False):
                if rate is not None:
                    group["lr"] = rate * factor
        self._factor = factor

    def step(self, gradients: Mapping[str, Tensor]) -> None:
        self._give(gradients)
        self._optimiser.step()
        self._give({})

    def search(self, evaluate: Callable[[], StepResult]) -> StepResult:
        """One step of an optimiser that asks for the loss and its gradients as often as it likes."""
        results = []

        def closure() -> Any:
            result = evaluate()
            self._give(result.gradients)
            results.append(result._replace(gradients={}))
            return None if result.terms is None else result.terms.sum()

        self._optimiser.step(closure)
        self._give({})
        return results[0]

    def state(self) -> dict[str, Any]:
        """More than `state_dict`, which leaves out plain attributes and changes dtypes when it is loaded."""
        optimiser, groups = self._optimiser, self._optimiser.param_groups
        attributes = {
            name: value
            for name, value in vars(optimiser).items()
            # LBFGS also lists its parameters, and every optimiser has tables of hooks.
            if not (name in ("state", "param_groups") or name.endswith("_hooks") or callable(value))
            and not any(value is group["params"] for group in groups)
        }
        return {
            "factor": self._factor,
            "attributes": attributes,
            "groups": [{key: value for key, value in group.items() if key != "params"} for group in groups],
            "parameters": [optimiser.state.get(p) for p in self._updated()],
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._factor = state["factor"]
        self._optimiser.__dict__.update(state["attributes"])
        for group, saved in zip(self._optimiser.param_groups, state["groups"], strict=True):
            group.update(saved)
        for parameter, saved in zip(self._updated(), state["parameters"], strict=True):
            if saved is not None:
                self._optimiser.state[parameter] = saved

    def _updated(self) -> list[Tensor]:
        return [parameter for group in self._optimiser.param_groups for parameter in group["params"]]

    def _give(self, gradients: Mapping[str, Tensor]) -> None:
        for name, parameter in self._parameters.items():
            # Two gradients may be one tensor, and an optimiser may write to them.
            parameter.grad = gradients[name].clone() if name in gradients else None
