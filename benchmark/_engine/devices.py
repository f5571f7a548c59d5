"""Which devices a command uses. A GPU counts only once it has computed something."""

import gc
import logging
import os
import re
import subprocess
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch

from benchmark._errors import BenchError, unknown

log = logging.getLogger("benchmark")

_HIDDEN = ("", "-1")  # The usual ways to hide every GPU on purpose.
_MOST_SECONDS_UNASKED = 600  # On the CPU of a machine whose GPU cannot be used.
_INSTALL = "pip install --force-reinstall torch=={} --index-url https://download.pytorch.org/whl/{}"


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


def refuse_long_work_beside_a_gpu(requested: str, device: str, seconds: float) -> None:
    """Call before any training. `device` is what `requested` came to, and the work takes `seconds` there."""
    unasked = device == "cpu" and check_name(requested) == "auto"
    if unasked and seconds > _MOST_SECONDS_UNASKED and _candidates("auto"):
        raise BenchError(
            f"torch {torch.__version__} cannot use this machine's NVIDIA GPU, and the CPU would take about "
            f"{seconds / 60:.0f} minutes, so nothing was trained. {_remedy()}. "
            "To use the CPU, give --device cpu"
        )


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
    listing = "" if os.environ.get("CUDA_VISIBLE_DEVICES") in _HIDDEN else _nvidia_smi("-L")
    return "GPU" in listing or "mismatch" in listing


def _remedy() -> str:
    """What suits the first card and its driver. CUDA 13 needs driver 580, and CUDA 12 driver 525."""
    answer = _nvidia_smi("--query-gpu=driver_version,compute_cap", "--format=csv,noheader")
    if not (found := re.match(r"(\d+)[\d.]*, (\d+\.\d)", answer)):
        return "Install NVIDIA's driver 580 or newer, and check that nvidia-smi lists the card"
    driver, card = int(found[1]), float(found[2])
    if card < 5:
        return f"No build of torch serves a card of compute capability {card}"
    if driver >= 580 and card >= 7.5:
        build = "cu130"
    elif driver >= 525 and card < 10:
        build = "cu126"
    else:
        return f"Update NVIDIA's driver from {driver} to 580"
    if torch.__version__.endswith(f"+{build}"):
        return f"This build suits driver {driver}, so check the card with nvidia-smi"
    return f"For driver {driver}, run `{_INSTALL.format(torch.__version__.partition('+')[0], build)}`"


def _nvidia_smi(*arguments: str) -> str:
    try:
        done = subprocess.run(["nvidia-smi", *arguments], capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")
