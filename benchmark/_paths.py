"""Where the shipped files and the user's cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def shipped(folder: str) -> Path:
    """`methods`, `datasets` or `reports`: beside the package in a checkout, inside it in a wheel."""
    installed = (PACKAGE / "datasets").is_dir()
    return (PACKAGE if installed else PACKAGE.parent) / folder


def cache_dir() -> Path:
    """The folder for downloads and compiled code."""
    if chosen := os.environ.get("BENCH_CACHE_DIR"):
        return Path(chosen)
    import platformdirs  # Only here, since ready-made GPU images tend to lack it.

    return Path(platformdirs.user_cache_dir("tmur-bench"))
