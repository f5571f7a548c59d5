"""Which devices a command uses. A GPU counts only once it has computed something."""

import gc
import logging
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch

from benchmark._errors import BenchError, unknown

log = logging.getLogger("benchmark")

_HIDDEN = ("", "-1")  # The usual ways to hide every GPU on purpose.


class Health(NamedTuple):
    fault: str = ""  # Why the device cannot be used.
    free: int = 0  # Bytes of a CUDA device's own memory.


def check_name(requested: str) -> str:
    name = requested.strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise unknown("device", requested, ("auto", "cpu", "cuda", "cuda:0", "mps"))
    return name


def examine(device: str) -> Health:
    """Try a product, a kernel of torch's own and a read back. This process then holds a context there."""
    with warnings.catch_warnings(record=True) as heard:  # Of an old card or driver, torch warns, then fails.
        warnings.simplefilter("always")
        try:
            ones = torch.ones(8, 8, device=device)
            if (total := (ones @ ones).relu().sum().item()) != 8**3:
                return Health(f"a test product came to {total}, not {8**3}")
            return Health(free=torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else 0)
        except Exception as error:  # By build and driver: AssertionError, RuntimeError, OSError and others.
            said = [str(error).strip().partition("\n")[0], *(str(each.message) for each in heard[:1])]
            return Health(" ".join("; ".join(said).split())[:400] or type(error).__name__)


def resolve(requested: str, examine: Callable[[str], Health] = examine, most: int | None = None) -> list[str]:
    """The working devices that `--device` means here, up to `most` of them.

    `cuda` means every visible GPU, and `auto` never picks `mps`. A caller that leaves the training to other
    processes passes an `examine` that runs in one of them.
    """
    name = check_name(requested)
    working: list[str] = []
    faults: dict[str, list[str]] = {}
    for device in _candidates(name):
        if len(working) == most:
            break
        if device != "cpu" and (fault := examine(device).fault):
            faults.setdefault(fault, []).append(device)
        else:
            working.append(device)
    causes = "; ".join(f"{', '.join(places)}: {fault}" for fault, places in faults.items())
    cannot = f"torch {torch.__version__} cannot use"
    if not working and name != "auto":
        raise BenchError(f"{cannot} the device {name} here ({causes}): mend that, or give --device cpu")
    if faults:
        instead = "the others are" if working else "the CPU is"
        log.warning(
            "warning: this machine has an NVIDIA GPU that %s, so %s used (%s)", cannot, instead, causes
        )
    if name == "auto":
        log.info("device: %s", ", ".join(working) or "cpu")
    return working or ["cpu"]


def first(requested: str) -> str:
    """The one device on which this process itself will train or predict."""
    return resolve(requested, most=1)[0]


def occupy(device: str) -> None:
    """Make a GPU this process's default, or a bare "cuda" in a plugin would mean the first one."""
    if device.startswith("cuda"):
        with suppress(Exception):  # The job then meets the same error, and records it.
            torch.cuda.set_device(device)


def release(device: str) -> bool:
    """Give back a GPU's cached memory, and say whether it still works. After a CUDA error it never will."""
    if not device.startswith("cuda"):
        return True
    gc.collect()
    try:
        torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return not examine(device).fault


def describe(device: str) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.startswith("cuda") else device


def _candidates(name: str) -> list[str]:
    if name not in ("auto", "cuda"):
        return [name]
    with warnings.catch_warnings(action="ignore"):  # Trying the device gives the cause, once.
        count = torch.cuda.device_count()
    # A GPU that torch does not count is tried too, to learn why.
    return [f"cuda:{index}" for index in range(count or int(name == "cuda" or _has_nvidia_gpu()))]


def _has_nvidia_gpu() -> bool:
    """A driver that does not match its library fails to list the cards, and that counts too."""
    if (program := shutil.which("nvidia-smi")) is None or os.environ.get("CUDA_VISIBLE_DEVICES") in _HIDDEN:
        return False
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, timeout=10, check=False).stdout
    except (OSError, subprocess.SubprocessError):
        return False
    return b"GPU" in listing or b"mismatch" in listing
