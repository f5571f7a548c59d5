"""Random streams. Each is a function of the seed and of a position in training, so none has state to save,
and a seed's draws cannot depend on its companions in a stack."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

_BUILD, _ORDER, _STEPS, _PREDICT, _SHOWN = range(5)


def batch_order(seed: int, epoch: int, rows: int) -> np.ndarray:
    return np.random.default_rng([seed, _ORDER, epoch]).permutation(rows)


def showing_order(seed: int, rows: int) -> np.ndarray:
    """That in which a method is shown the rows to predict, so that a file's order can tell it nothing."""
    return np.random.default_rng([seed, _SHOWN]).permutation(rows)


def step_seeds(seed: int, epoch: int, count: int) -> list[int]:
    return np.random.SeedSequence([seed, _STEPS, epoch]).generate_state(count).tolist()


def seed_for_building(seed: int, device: torch.device) -> None:
    seed_everything(int(np.random.SeedSequence([seed, _BUILD]).generate_state(1)[0]), device)


@contextmanager
def predicting(seed: int, device: torch.device, protect: bool = False) -> Iterator[None]:
    """Seed a prediction that draws at random. With `protect`, training's generators stay untouched."""
    with borrowed_generators(device) if protect else nullcontext():
        seed_everything((seed + _PREDICT) % 2**32, device)
        yield


def seed_torch(value: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(value)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(value)
    elif device.type == "mps":
        torch.mps.manual_seed(value)


def torch_state(device: torch.device) -> torch.Tensor:
    """Where torch's generators stand, for the CPU and for `device`."""
    others = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return torch.cat([torch.get_rng_state(), *others])


def seed_everything(value: int, device: torch.device) -> None:
    """Also seed the global generators of Python and NumPy, which a plugin may use."""
    seed_torch(value, device)
    random.seed(value)
    np.random.seed(value)  # noqa: NPY002


@contextmanager
def borrowed_generators(device: torch.device) -> Iterator[None]:
    """Leave the global generators as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
