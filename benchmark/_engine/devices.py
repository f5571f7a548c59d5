"""Which devices a command uses."""

import logging
import re
import shutil
import subprocess

import torch

from benchmark._errors import BenchError, unknown

log = logging.getLogger("benchmark")


def check_name(requested: str) -> str:
    name = requested.strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise unknown("device", requested, ("auto", "cpu", "cuda", "cuda:0", "mps"))
    return name


def resolve(requested: str) -> list[str]:
    """The devices that `--device` means here. `cuda` means every visible GPU; `auto` never picks `mps`."""
    name = check_name(requested)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() if name != "cpu" else 0)]
    if name == "auto":
        log.info("device: %s", ", ".join(gpus) or "cpu")
        if not gpus and _has_nvidia_gpu():
            log.warning("warning: this machine has an NVIDIA GPU that torch %s cannot use", torch.__version__)
        return gpus or ["cpu"]
    if name == "cpu" or name in gpus or (name == "mps" and torch.backends.mps.is_available()):
        return [name]
    if name == "cuda" and gpus:
        return gpus
    visible = ", ".join(["cpu", *gpus])
    raise BenchError(f"torch {torch.__version__} cannot use the device {name} here: choose from {visible}")


def describe(device: str) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.startswith("cuda") else device


def _has_nvidia_gpu() -> bool:
    if (program := shutil.which("nvidia-smi")) is None:
        return False
    try:
        return b"GPU" in subprocess.run([program, "-L"], capture_output=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return False
