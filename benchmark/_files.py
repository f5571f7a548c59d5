"""Writing files so that they appear whole or not at all, under names that are safe everywhere."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has written it without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, allow_nan=False) + "\n", encoding="utf-8")


def digest(value: Any, length: int = 16) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def safe_name(text: str) -> str:
    """A file name for any text. Text that had to change gains a hash, so two never collide."""
    name = re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-")[:60]
    return name if name == text and name else f"{name}-{digest(text, 6)}".lstrip("-")
