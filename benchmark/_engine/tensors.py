"""A model's tensors by name: reading, swapping and restoring them, and moving them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from benchmark._api.neural import BUFFERS, is_training_only
from benchmark._engine.torch_internals import PARAMETERS, SUBMODULES


def slots_of(model: nn.Module) -> Iterator[tuple[str, dict[str, Any], str]]:
    """(name, holder, key) of each parameter, buffer and plain tensor attribute. Tied ones share a name."""
    names: dict[int, str] = {}
    for prefix, module in model.named_modules():
        attributes = vars(module)
        for holder in (attributes[PARAMETERS], attributes[BUFFERS], attributes):
            for key, value in list(holder.items()):
                if isinstance(value, Tensor):
                    yield names.setdefault(id(value), f"{prefix}.{key}" if prefix else key), holder, key


def tensors_of(model: nn.Module) -> dict[str, Tensor]:
    return {name: holder[key] for name, holder, key in slots_of(model)}


def kept_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The tensors that a prediction may need: all but the model's `training_only`."""
    return {name: tensor for name, tensor in tensors_of(model).items() if not is_training_only(model, name)}


def check_registered(model: nn.Module) -> None:
    """Refuse layers and parameters in plain containers, which nothing would train or move."""
    known = {id(parameter) for parameter in model.parameters()}

    def hides_parameters(value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            return any(map(hides_parameters, value.values() if isinstance(value, dict) else value))
        held = value.parameters() if isinstance(value, nn.Module) else [value]
        return any(isinstance(p, nn.Parameter) and p.requires_grad and id(p) not in known for p in held)

    for module in model.modules():
        for key, value in vars(module).items():
            if key != SUBMODULES and hides_parameters(value):
                raise ValueError(
                    f"{type(module).__name__}.{key} holds parameters that would never be trained: "
                    "use nn.ModuleList, nn.ModuleDict or nn.ParameterList"
                )


def snapshot(model: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.detach().clone() for name, tensor in kept_tensors(model).items()}


def restore(model: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Load a `snapshot`, in place where shapes allow, so that a stack stays linked to its models."""
    for name, holder, key in list(slots_of(model)):
        if name not in tensors:
            continue
        if holder[key].shape == tensors[name].shape:
            holder[key].detach().copy_(tensors[name])
        else:
            holder[key].data = tensors[name].to(holder[key].device, copy=True)


def move(model: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """`Module.to`, for plain tensor attributes too. The fused optimisers need contiguous parameters."""
    model.to(device, dtype)
    for _, holder, key in list(slots_of(model)):
        tensor = holder[key]
        if isinstance(tensor, nn.Parameter):
            tensor.data = tensor.data.contiguous()
        else:
            holder[key] = tensor.to(device, dtype if tensor.is_floating_point() else None)


@contextmanager
def swapped(model: nn.Module, tensors: dict[str, Tensor]) -> Iterator[None]:
    """Give the model `tensors` for a while. Afterwards `tensors` holds whatever the model assigned."""
    slots = [(name, holder, key, holder[key]) for name, holder, key in slots_of(model) if name in tensors]
    try:
        for name, holder, key, _ in slots:
            holder[key] = tensors[name]
        yield
    finally:
        for name, holder, key, original in slots:
            tensors[name], holder[key] = holder[key], original


def stacked(tensors: Sequence[Tensor]) -> Tensor:
    """One tensor per seed as one. A stack of one seed has no seed axis."""
    return tensors[0] if len(tensors) == 1 else torch.stack(list(tensors))
