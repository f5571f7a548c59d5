"""The ways in which a training fails, and how each is told."""

import re

import torch

from benchmark._api.prediction import BadOutput
from benchmark._errors import BenchError


class Diverged(ArithmeticError):
    """A loss term is not finite."""

    def __init__(self, epoch: int, term: str) -> None:
        super().__init__(f"loss term {term!r} is not finite in epoch {epoch}")


class Untraceable(Exception):
    """A trace would not do what the method's code does. The message says why."""

    def __init__(self, reason: str, only_stacking: bool = False) -> None:
        super().__init__(reason)
        self.only_stacking = only_stacking  # Each seed could still have a trace of its own.


class Outdated(Untraceable):
    """A trace no longer does what the code does, so some of the steps already taken were wrong."""


def cause_of(error: BaseException) -> str:
    """Why a run failed, in one line."""
    text = " ".join(str(error).split())[:300]
    if is_out_of_memory(error):
        return f"out of memory: {text}".rstrip(": ")
    return text if isinstance(error, Diverged | BadOutput | BenchError) else f"{type(error).__name__}: {text}"


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:120]


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def is_device_error(error: BaseException) -> bool:
    """After one, the process can use its GPU no more."""
    named = isinstance(error, RuntimeError) and re.match(
        r"CUDA (driver )?error|cu[A-Z]+ error", str(error), re.I
    )
    return isinstance(error, torch.AcceleratorError) or bool(named)


def is_fatal(error: BaseException) -> bool:
    """Whether it says nothing about the method's code, so that a slower path would be no help."""
    return is_out_of_memory(error) or is_device_error(error)
