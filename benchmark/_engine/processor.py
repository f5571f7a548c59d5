"""What kind of processor this is."""

import functools
import platform
from pathlib import Path


def name() -> str:
    return _described("model name").partition(":")[2].strip() or platform.processor() or platform.machine()


def instruction_sets() -> str:
    return platform.machine() + _described("flags", "Features")


def has_avx512() -> bool:
    return "avx512f" in _described("flags")


def is_intel() -> bool:
    return "GenuineIntel" in _described("vendor_id") + platform.processor()


def has_narrow_vectors() -> bool:
    """AMD before Zen 5 (family 26) computes 256 bits at a time, which is all that MKL uses on AMD."""
    family = _described("cpu family").partition(":")[2].strip()
    return "AuthenticAMD" in _described("vendor_id") and family.isdigit() and int(family) < 26


@functools.cache
def _described(*fields: str) -> str:
    """Linux's first line about one of `fields`, or nothing on other systems."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line for line in lines if line.startswith(fields)), "")
