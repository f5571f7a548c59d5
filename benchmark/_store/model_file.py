"""A model file: safetensors, with a description as JSON in its header. Loading runs no code from it."""

import dataclasses
import json
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from safetensors.numpy import save

from benchmark._encode.encoders import Encoder
from benchmark._errors import BenchError
from benchmark._files import atomic, digest
from benchmark._protocol.promise import Promise
from benchmark._store import upgrade
from benchmark._store.parsing import from_json

FORMAT = 3
_HEADER = "tmur-bench"


@dataclass(frozen=True)
class Description:
    """What a saved model says about itself."""

    method: str
    config: dict[str, Any]
    seed: int
    rows: int
    view_dims: list[int]
    view_names: list[str]
    feature_names: list[list[str] | None]
    class_names: list[str]
    precision: str = "float32"
    known: list[int] | None = None  # In an open set, the classes that the method was built for.
    promise: Promise = field(default_factory=Promise)  # With one, the file holds the rows that keep it.
    grouped: bool = False
    encoders: list[Encoder | None] = field(default_factory=list)  # One for each view, if any view is raw.
    scenario: str = ""  # What spoilt the training rows of a run's kept model.


@dataclass(frozen=True)
class ModelFile:
    description: Description
    code: str
    groups: dict[str, Mapping[str, np.ndarray]]  # Such as "state", "scaler0" and "state@oracle".
    rules: list[str] = field(default_factory=lambda: ["last"])  # The selection rules that it can serve.


def check_destination(path: Path) -> None:
    """Fail before training, not after it. An earlier model may be replaced, but no other file."""
    if path.exists() and path.stat().st_size:
        try:
            read(path)
        except BenchError:
            raise BenchError(f"{path} exists and is not a model: choose another name") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def write(path: Path, model: ModelFile) -> None:
    groups = model.groups.items()
    arrays = {f"{p}/{name}": np.asarray(x, order="C") for p, group in groups for name, x in group.items()}
    header: dict[str, Any] = {"format": FORMAT, "code": model.code}
    header |= {"rules": model.rules, "description": dataclasses.asdict(model.description)}
    header["checksum"] = _checksum(header, arrays)
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, {_HEADER: json.dumps(header)}))


def read(path: Path) -> ModelFile:
    newer = False
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[_HEADER])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT
        if not newer and header.pop("checksum") == _checksum(header, arrays):
            groups: dict[str, Any] = defaultdict(dict)
            for name, array in arrays.items():
                prefix, _, rest = name.partition("/")
                groups[prefix][rest] = array
            header = upgrade.model(header)
            about = from_json(Description, header["description"])
            return ModelFile(about, header["code"], groups, header["rules"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError):
        pass
    if newer:
        raise BenchError(f"{path} has model format {header['format']}: upgrade tmur-bench to read it")
    raise BenchError(f"{path} is damaged, or is not a model that bench wrote")


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    sums = {name: [x.shape, zlib.crc32(x.tobytes())] for name, x in arrays.items()}
    return digest(upgrade.checksummed(dict(header), sums, {name: x.dtype.str for name, x in arrays.items()}))
