"""Saves a long training now and then, so that a killed one loses minutes and ends with the same bits."""

import json
import logging
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import safetensors
from safetensors.torch import save_file
from torch import Tensor

from benchmark._engine.python_state import difference, own_state
from benchmark._engine.selection import History
from benchmark._engine.tensors import restore, tensors_of
from benchmark._engine.training import Training
from benchmark._files import atomic, digest

log = logging.getLogger("benchmark")

_INTERVAL = 120.0  # Seconds.
_MOST_OF_THE_TIME = 0.05  # A wide model is saved less often, so that saving takes at most this share.


class Checkpoint:
    def __init__(
        self, folder: Path, training: Training, histories: Sequence[History], seeds: Sequence[int]
    ) -> None:
        self._path = folder / f"{digest([training.plan.path, list(seeds)])}.safetensors"
        self._training, self._histories = training, histories
        self._start = own_state(training.models[0])
        self._interval = float(os.environ.get("BENCH_CHECKPOINT_SECONDS", _INTERVAL))
        self._due = time.monotonic() + self._interval

    def load(self) -> float:
        """Resume if there is a checkpoint, and return the seconds of training that it holds."""
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                facts = json.loads(file.metadata()["facts"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, KeyError, ValueError, safetensors.SafetensorError):
            return 0.0
        for index, (model, history) in enumerate(zip(self._training.models, self._histories, strict=True)):
            restore(model, _under(tensors, f"{index}/model/"))
            vars(history).update(facts["histories"][index])
            history.states = {rule: _under(tensors, f"{index}/{rule}/") for rule in history.best}
        self._training.resume(facts["finished"], _under(tensors, "optimiser/"))
        log.info("resuming after epoch %d", facts["finished"])
        return facts["seconds"]

    def save_if_due(self, seconds: float) -> None:
        began, training = time.monotonic(), self._training
        if began < self._due:
            return
        # A traced step is known to keep no state in Python. An eager one may, and that cannot be saved.
        if training.plan.path == "eager" and (name := difference(self._start, own_state(training.models[0]))):
            log.warning("it cannot be checkpointed, because it keeps %s in Python and not in a buffer", name)
        else:
            try:
                self._save(seconds)
            except (OSError, safetensors.SafetensorError) as error:
                log.warning("cannot write a checkpoint (%s), so training goes on without one", error)
        self._due = time.monotonic() + max(self._interval, (time.monotonic() - began) / _MOST_OF_THE_TIME)

    def _save(self, seconds: float) -> None:
        training = self._training
        groups = {"optimiser": training.optimiser_state()}
        for index, (model, history) in enumerate(zip(training.models, self._histories, strict=True)):
            groups[f"{index}/model"] = tensors_of(model)
            groups |= {f"{index}/{rule}": state for rule, state in history.states.items()}
        tensors, storages = {}, set()
        for prefix, group in groups.items():
            for name, tensor in group.items():
                storage = tensor.untyped_storage().data_ptr()  # safetensors refuses shared memory.
                shared = storage in storages
                tensors[f"{prefix}/{name}"] = tensor.detach().to("cpu", copy=shared).contiguous()
                storages.add(storage)
        histories = [{k: v for k, v in vars(history).items() if k != "states"} for history in self._histories]
        facts = {"finished": training.finished, "seconds": seconds, "histories": histories}
        with atomic(self._path) as scratch:
            save_file(tensors, scratch, {"facts": json.dumps(facts)})


def _under(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
