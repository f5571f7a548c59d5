"""Finding a pretrained model's files, and what a run or a saved model knows it by."""

import hashlib
import json
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from benchmark._encode import media, store
from benchmark._encode.items import VERSION
from benchmark._errors import BenchError
from benchmark._files import digest

log = logging.getLogger("benchmark")

DEFAULTS = {
    "image": "facebook/dinov2-small",
    "audio": "facebook/wav2vec2-base-960h",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
}
TOWERS = {"image": "vision", "audio": "audio", "text": "text"}  # Of a model like CLIP, which has several.
DEPTH_KEYS = ("num_hidden_layers", "encoder_layers", "num_layers", "n_layers", "n_layer")

# No other file is downloaded, so neither code nor a pickle ever is.
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_INDEX = "model.safetensors.index.json"
_PROCESSOR = ("preprocessor_config.json", "processor_config.json")
_VOCABULARY = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model")
_TOKENIZER = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
_LEAST_SIDE = 256


@dataclass(frozen=True)
class Encoder:
    """All that decides an item's features."""

    kind: str  # image, audio or text
    name: str  # On huggingface.co, or a folder's absolute path.
    layer: int  # The model is cut after this one. 0 if it is no stack of like layers, and so runs whole.
    weights: str  # The SHA-256 of its file of weights or, if it has several, of their SHA-256s.
    setup: str  # A hash of its other files, and of the version of our own preprocessing.
    side: int = 0  # A picture is shrunk until its shorter side is no longer.
    column: str = ""  # Where a table held the items, so that a saved model finds new ones.

    @property
    def identity(self) -> str:
        """The same on every machine, and under any name."""
        return digest([self.kind, self.weights, self.layer, self.setup])

    def without_folder(self) -> "Encoder":
        """For a table, in which the user's folders have no place."""
        return replace(self, name=Path(self.name).name) if Path(self.name).is_absolute() else self

    def __str__(self) -> str:
        return f"{self.name}{f', layer {self.layer}' if self.layer else ''}, weights {self.weights[:12]}"


def find(kind: str, name: str | None, layer: int | None, offline: bool) -> Encoder:
    """The model of that name or folder, or else the kind's default. It is downloaded only if it is not here.

    The default layer is the last, but for sound the middle one: later ones serve a speech model's own task.
    """
    name = name or DEFAULTS[kind]
    if os.path.isdir(name):  # noqa: PTH112 (pathlib raises on a name that is too long)
        name = str(Path(name).absolute())
    folder = folder_of(kind, name, offline)
    config = _json(folder / "config.json")
    if unsafe := {"quantization_config", "transformers_weights"} & config.keys():
        raise BenchError(f"the encoder {name} has {min(unsafe)} in its config; choose one with plain weights")
    if (folder / "adapter_config.json").exists():  # No hash would cover an adapter's weights.
        raise BenchError(f"the encoder {name} has an adapter; merge it into the weights, and save the model")
    tower = config.get(f"{TOWERS[kind]}_config") or config
    depth = next((tower[key] for key in DEPTH_KEYS if type(tower.get(key)) is int), 0)
    if "depths" in tower:  # A model in stages, like Swin, runs whole whatever number of layers it is told.
        depth = 0
    if layer is None:
        layer = (depth + 1) // 2 if kind == "audio" else depth
    elif not (1 <= layer <= depth or layer == depth):
        has = f"the layers 1 to {depth}" if depth else "no numbered layers"
        raise BenchError(f"the encoder {name} has {has}, so it cannot be cut after layer {layer}")
    with store.opened("files") as known:
        hashes = store.FileHashes(known)
        weights = [hashes.of(file) for file in _weights(folder)]
        setup = {file.name: hashes.of(file) for file in _matching(folder, _settings(kind))}
        hashes.keep()
    whole = hashlib.sha256("".join(weights).encode()).hexdigest() if weights[1:] else weights[0]
    return Encoder(
        kind, name, layer, whole, digest([setup, VERSION]), _side(folder) if kind == "image" else 0
    )


def again(saved: Encoder, name: str | None, offline: bool) -> Encoder:
    """The encoder that a model was trained with, which may since have moved to `name`."""
    found = find(saved.kind, name or saved.name, saved.layer, offline)
    check_same(saved, found)
    return found


def check_same(saved: Encoder, found: Encoder) -> None:
    if found.identity != saved.identity:
        other = "weights" if found.weights != saved.weights else "settings, or another preprocessing"
        raise BenchError(
            f"the model was trained on the features of {saved}, but {found} has other {other}; put the "
            'original files in a folder and name it with encoder = "FOLDER" in a card, or fit the model again'
        )


def folder_of(kind: str, name: str, offline: bool) -> Path:
    if os.path.isdir(name):  # noqa: PTH112
        folder = Path(name)
    elif re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        folder = _from_hub(kind, name, offline)
    else:
        raise BenchError(f"the encoder {name} is neither a folder nor a name like {DEFAULTS[kind]}")
    if lacking := _lacking(kind, folder):
        raise BenchError(f"the encoder {name} has no {lacking}")
    return folder


def _from_hub(kind: str, name: str, offline: bool) -> Path:
    hub, wanted = media.library("huggingface_hub"), [*_settings(kind), *_WEIGHTS, _INDEX]
    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(name, allow_patterns=wanted, local_files_only=True))
        if not _lacking(kind, folder):
            return folder
    by_hand = (
        f"or on another machine run `hf download {name} --local-dir FOLDER`, copy that folder here, and say "
        'encoder = "FOLDER" under the view in a card'
    )
    if offline:
        raise BenchError(
            f"the encoder {name} is not on this machine, and downloads are off (--offline, BENCH_OFFLINE); "
            f"repeat the command once with a network and without those, {by_hand}"
        )
    log.info("downloading the encoder %s from huggingface.co", name)
    try:
        return Path(hub.snapshot_download(name, allow_patterns=wanted))
    except Exception as error:  # The hub's own errors, and those of its HTTP library.
        cause = str(error).strip().partition("\n")[0][:150]
        raise BenchError(
            f"the encoder {name} is no folder, and cannot be downloaded from huggingface.co ({cause}); "
            f"check its name and the network, {by_hand}"
        ) from None


def _lacking(kind: str, folder: Path) -> str:
    if not (folder / "config.json").is_file():
        return "config.json; save it with save_pretrained of transformers"
    if not (weights := _weights(folder)) or not all(file.is_file() for file in weights):
        return "model.safetensors; weights in a pickle (.bin, .pt) are not read, since a pickle can run code"
    needed = _VOCABULARY if kind == "text" else _PROCESSOR
    return "" if _matching(folder, needed) else f"{needed[0]}, which an encoder for {kind} needs"


def _settings(kind: str) -> tuple[str, ...]:
    return ("config.json", *((*_VOCABULARY, *_TOKENIZER) if kind == "text" else _PROCESSOR))


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [file for file in sorted(folder.iterdir()) if any(fnmatchcase(file.name, p) for p in patterns)]


def _weights(folder: Path) -> list[Path]:
    """Just the files that transformers will read."""
    if (folder / _WEIGHTS[0]).is_file():
        return [folder / _WEIGHTS[0]]
    shards = set(_json(folder / _INDEX).get("weight_map", {}).values()) if (folder / _INDEX).is_file() else ()
    return (
        [folder / name for name in sorted(shards)] if all(fnmatchcase(n, _WEIGHTS[1]) for n in shards) else []
    )


def _side(folder: Path) -> int:
    settings = _json(_matching(folder, _PROCESSOR)[0])
    size = settings.get("image_processor", settings).get("size")
    lengths = (
        [size.get(key) for key in ("shortest_edge", "height", "width")] if type(size) is dict else [size]
    )
    return max([_LEAST_SIDE, *(length for length in lengths if type(length) is int)])


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise BenchError(f"{path} is damaged ({error}); download or save the encoder again") from None
