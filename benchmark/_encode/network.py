"""Running a frozen model. An item's features never depend on the items that are encoded with it.

Nothing is padded, since some models hear the padding: only inputs of one shape share a pass. On a CPU each
input has a pass and a thread to itself, so that even its last bits are the same.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmark._encode import media
from benchmark._encode.encoders import DEPTH_KEYS, TOWERS, Encoder
from benchmark._errors import BenchError

BATCH = 32  # Inputs that are prepared, encoded and stored together.
WINDOW_TOKENS = 256
WINDOW_SECONDS = 10
_LEAST_SAMPLES = media.RATE // 10  # A shorter sound is followed by silence.


class Piece(NamedTuple):
    """One input: a picture, or a window of a text or a recording."""

    tensors: dict[str, torch.Tensor]  # Each [1, ...].
    weight: int = 1  # Its length.
    heard: float = 1.0  # The share of the output that is not the processor's own padding.


class Network:
    def __init__(self, encoder: Encoder, folder: Path, device: str) -> None:
        self.encoder, self.device = encoder, _working(device)
        self._library = media.library("transformers")
        with self._running():
            self._processor, self._model = self._load(folder)
        self._has_class_token = encoder.kind == "image" and any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in self._model.named_parameters()
        )

    def batches(self, contents: Iterable[Any]) -> Iterator[list[np.ndarray]]:
        """The features of each item, in order and a batch at a time. A long item's are its windows' mean."""
        waiting: list[list[Piece]] = []
        for content in contents:
            with self._running():
                waiting.append(self._pieces(content))
            if sum(map(len, waiting)) >= BATCH:
                yield self._features(waiting)
                waiting = []
        if waiting:
            yield self._features(waiting)

    def _load(self, folder: Path) -> tuple[Any, Any]:
        library, kind = self._library, self.encoder.kind
        local = {"local_files_only": True, "trust_remote_code": False}
        config = library.AutoConfig.from_pretrained(folder, **local)
        tower = getattr(config, f"{TOWERS[kind]}_config", None) or config
        if self.encoder.layer:
            setattr(tower, next(key for key in DEPTH_KEYS if hasattr(tower, key)), self.encoder.layer)
        model, report = library.AutoModel.from_pretrained(
            folder,
            config=config,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # A config could otherwise name a kernel to be downloaded.
            output_loading_info=True,
            **local,
        )
        # A weight that the file lacks is random. As NaN, it shows if the features depend on it.
        for name, weight in model.requires_grad_(False).named_parameters():
            if name in report["missing_keys"]:
                weight.fill_(math.nan)
        part = (
            model.get_encoder()
            if config.is_encoder_decoder
            else getattr(model, f"{TOWERS[kind]}_model", model)
        )
        if kind == "image":
            processor = library.AutoImageProcessor.from_pretrained(folder, backend="pil", **local)
        elif kind == "audio":
            processor = library.AutoFeatureExtractor.from_pretrained(folder, **local)
        else:
            processor = library.AutoTokenizer.from_pretrained(folder, **local)
        return processor, part.eval().to(self.device)

    def _pieces(self, content: Any) -> list[Piece]:
        processor = self._processor
        if self.encoder.kind == "image":
            return [Piece({"pixel_values": processor(content, return_tensors="pt")["pixel_values"]})]
        if self.encoder.kind == "text":
            positions = getattr(self._model.config, "max_position_embeddings", WINDOW_TOKENS)
            most = min(WINDOW_TOKENS, processor.model_max_length, positions)
            windows = processor(content, truncation=True, max_length=most, return_overflowing_tokens=True)
            tokens = [
                ids or [processor.eos_token_id] for ids in windows["input_ids"]
            ]  # A text may lose every word.
            return [Piece({"input_ids": torch.tensor([ids])}, len(ids)) for ids in tokens]
        samples = np.pad(content, (0, max(_LEAST_SAMPLES - len(content), 0)))
        return [
            Piece(
                dict(processor(window, sampling_rate=media.RATE, return_tensors="pt")),
                len(window),
                len(window) / getattr(processor, "n_samples", len(window)),
            )
            for window in np.array_split(samples, math.ceil(len(samples) / (WINDOW_SECONDS * media.RATE)))
        ]

    def _features(self, items: list[list[Piece]]) -> list[np.ndarray]:
        pieces = [piece for item in items for piece in item]
        with self._running():
            pooled = iter(self._apart(pieces) if self.device == "cpu" else self._stacked(pieces))
        found = [
            np.average([next(pooled) for _ in item], 0, [piece.weight for piece in item]).astype(np.float32)
            for item in items
        ]
        if not np.isfinite(found).all():
            raise BenchError(
                f"the encoder {self.encoder.name} gives features that are not finite; its file may lack "
                "weights that its config needs"
            )
        return found

    def _apart(self, pieces: list[Piece]) -> list[np.ndarray]:
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                return [found for (found,) in pool.map(self._pooled, ([piece] for piece in pieces))]
        finally:
            torch.set_num_threads(threads)

    def _stacked(self, pieces: list[Piece]) -> list[np.ndarray]:
        by_shape = defaultdict(list)
        found: dict[int, np.ndarray] = {}
        for i, piece in enumerate(pieces):
            by_shape[tuple(tensor.shape for tensor in piece.tensors.values())].append(i)
        for alike in by_shape.values():
            for start in range(0, len(alike), BATCH):
                chosen = alike[start : start + BATCH]
                found.update(zip(chosen, self._pooled([pieces[i] for i in chosen]), strict=True))
        return [found[i] for i in range(len(pieces))]

    def _pooled(self, pieces: list[Piece]) -> list[np.ndarray]:
        """Of each, the class token if a picture has one, and otherwise the mean over positions."""
        given = {
            key: torch.cat([p.tensors[key] for p in pieces]).to(self.device) for key in pieces[0].tensors
        }
        with torch.inference_mode():
            states = self._model(**given).last_hidden_state  # [pieces, positions, width]
            if states.ndim == 4:  # [pieces, width, rows, columns]
                states = states.flatten(2).transpose(1, 2)
            ends = [1 if self._has_class_token else math.ceil(p.heard * states.shape[1]) for p in pieces]
            return [state[:end].mean(0).cpu().numpy() for state, end in zip(states, ends, strict=True)]

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Quietly, and leaving torch's generator as it was, which even a frozen model may draw from."""
        logging = self._library.logging
        verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity(logging.CRITICAL)
        logging.disable_progress_bar()
        try:
            with torch.random.fork_rng(devices=[]):
                yield
        except Exception as error:  # A model that does not suit fails with an exception of any type.
            cause = " ".join(str(error).split())[:250] or type(error).__name__
            fix = "" if self.device == "cpu" else f", or if {self.device} is at fault, give --device cpu"
            raise BenchError(
                f"{self.encoder.name} does not work as an encoder for {self.encoder.kind} ({cause}); choose "
                f"a model that transformers runs without code from its repository{fix}"
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if has_bars:
                logging.enable_progress_bar()


def _working(device: str) -> str:
    if (name := device.strip().lower()) != "auto":
        return name
    return "cuda" if torch.cuda.is_available() else "cpu"
