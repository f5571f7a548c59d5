"""Saves a long training now and then, so that a killed one loses minutes and ends with the same bits."""

import logging
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

import safetensors

from benchmark._engine import tensor_files
from benchmark._engine.loop import Training
from benchmark._engine.selection import History
from benchmark._engine.tensors import restore, tensors_of
from benchmark._files import digest

log = logging.getLogger("benchmark")

_INTERVAL = 120.0  # Seconds.
_MOST_OF_THE_TIME = 0.05  # A wide model is saved less often, so that saving takes at most this share.


class Checkpoint:
    def __init__(self, folder: Path, training: Training, histories: Sequence[History]) -> None:
        self._path = folder / f"{digest([training.plan.path, training.batches.seeds])}.safetensors"
        self._training, self._histories = training, histories
        self._possible = True
        self._interval = float(os.environ.get("BENCH_CHECKPOINT_SECONDS", _INTERVAL))
        self._due = time.monotonic() + self._interval

    def load(self) -> float:
        """After the first epoch: resume a checkpoint whose own was the same, and return its seconds."""
        training = self._training
        if not self._path.exists():
            return 0.0
        try:
            saved = tensor_files.read(self._path, training.batches.device)
        except tensor_files.Damaged:
            log.warning("warning: its checkpoint is damaged, so training starts again")
            return 0.0
        if saved.get("first") != self._first_epoch():  # Something that the method reads has changed.
            return 0.0
        for model, history, seed in zip(training.models, self._histories, saved["seeds"], strict=True):
            restore(model, seed["tensors"])
            for module, mode in zip(model.modules(), seed["modes"], strict=True):
                module.training = mode
            vars(history).update(seed["history"])
        training.resume(saved["finished"], saved["optimisers"])
        log.info("resuming after epoch %d", saved["finished"])
        return saved["seconds"]

    def save_if_due(self, seconds: float) -> None:
        began = time.monotonic()
        if began < self._due or not self._possible:
            return
        try:
            self._save(seconds)
        except tensor_files.Unsavable as error:
            self._possible = False
            log.warning("it cannot be checkpointed, because %s", error)
        except (OSError, safetensors.SafetensorError) as error:
            log.warning("cannot write a checkpoint (%s), so training goes on without one", error)
        self._due = time.monotonic() + max(self._interval, (time.monotonic() - began) / _MOST_OF_THE_TIME)

    def _save(self, seconds: float) -> None:
        training = self._training
        seeds = [
            {
                "tensors": tensors_of(model),
                "modes": [module.training for module in model.modules()],
                "history": vars(history),
            }
            for model, history in zip(training.models, self._histories, strict=True)
        ]
        optimisers = [optimiser.state() for optimiser in training.optimisers]
        saved = {"finished": training.finished, "seconds": seconds, "seeds": seeds, "optimisers": optimisers}
        tensor_files.write(self._path, saved | {"first": self._first_epoch()})

    def _first_epoch(self) -> list[str]:
        """Its loss terms, rounded, since a GPU's last digits vary."""
        curves = (curve for each in self._histories for name, curve in each.curves.items() if "loss/" in name)
        return [f"{curve[0]:.5g}" for curve in curves if not math.isnan(curve[0])]
