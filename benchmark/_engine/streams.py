"""Random streams. Each is a function of the seed and of a position in training, so none has state to save,
and a seed's draws cannot depend on its companions in a stack."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_BUILD, _ORDER, _STEPS, _PREDICT = range(4)


def batch_order(seed: int, epoch: int, rows: int) -> np.ndarray:
    return np.random.default_rng([seed, _ORDER, epoch]).permutation(rows)


def step_seeds(seed: int, epoch: int, count: int) -> list[int]:
    return np.random.SeedSequence([seed, _STEPS, epoch]).generate_state(count).tolist()


def seed_for_building(seed: int, device: torch.device) -> None:
    seed_everything(int(np.random.SeedSequence([seed, _BUILD]).generate_state(1)[0]), device)


def seed_for_predicting(seed: int, device: torch.device) -> None:
    seed_torch((seed + _PREDICT) % 2**32, device)


def seed_torch(value: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(value)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(value)
    elif device.type == "mps":
        torch.mps.manual_seed(value)


def seed_everything(value: int, device: torch.device) -> None:
    """Also seed the global generators of Python and NumPy, which a plugin may use."""
    seed_torch(value, device)
    random.seed(value)
    np.random.seed(value)  # noqa: NPY002


@contextmanager
def borrowed_generators() -> Iterator[None]:
    """Leave the calling program's CPU generators as they were."""
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        torch.set_rng_state(states[0])
        random.setstate(states[1])
        np.random.set_state(states[2])  # noqa: NPY002
