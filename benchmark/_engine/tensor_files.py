"""Nested lists and dictionaries of tensors and numbers in one file, with a checksum and without pickle."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import torch
from safetensors.torch import save_file
from torch import Tensor

from benchmark._engine.torch_internals import storage_id
from benchmark._files import atomic, digest


class Unsavable(Exception):
    """The message says what cannot be saved."""


class Damaged(Exception):
    """The file is not what was written."""


def write(path: Path, value: Any) -> None:
    tensors: dict[str, Tensor] = {}
    names: dict[int, str] = {}
    storages = set()

    def encoded(item: Any) -> Any:
        if isinstance(item, Tensor) and item.layout == torch.strided:
            if id(item) not in names:
                names[id(item)] = name = str(len(names))
                shared = storage_id(item) in storages  # safetensors refuses shared memory.
                tensors[name] = item.detach().to("cpu", copy=shared).contiguous()
                storages.add(storage_id(item))
            return {"tensor": names[id(item)], "on_cpu": item.is_cpu}
        if isinstance(item, dict):
            return {"dict": [[encoded(key), encoded(part)] for key, part in item.items()]}
        if type(item) in (list, tuple):
            return {type(item).__name__: list(map(encoded, item))}
        if item is None or isinstance(item, bool | int | float | str):
            return item
        raise Unsavable(f"its optimiser holds a {type(item).__name__}, which is not a tensor or a number")

    layout = json.dumps(encoded(value))
    with atomic(path) as scratch:
        save_file(tensors, scratch, {"layout": layout, "checksum": _checksum(layout, tensors)})


def read(path: Path, device: torch.device) -> Any:
    """Tensors that were not on the CPU go to `device`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if facts["checksum"] != _checksum(facts["layout"], tensors):
            raise Damaged
    except (OSError, KeyError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise Damaged from error

    def decoded(item: Any) -> Any:
        match item:
            case {"tensor": name, "on_cpu": on_cpu}:
                return tensors[name] if on_cpu else tensors[name].to(device)
            case {"dict": pairs}:
                return {decoded(key): decoded(part) for key, part in pairs}
            case {"list": parts}:
                return list(map(decoded, parts))
            case {"tuple": parts}:
                return tuple(map(decoded, parts))
        return item

    return decoded(json.loads(facts["layout"]))


def _checksum(layout: str, tensors: Mapping[str, Tensor]) -> str:
    def outline(x: Tensor) -> list[Any]:
        return [
            str(x.dtype),
            x.shape,
            zlib.crc32(x.as_strided([x.numel()], [1]).view(torch.uint8).numpy().data),
        ]

    return digest([layout, {name: outline(tensor) for name, tensor in tensors.items()}])
