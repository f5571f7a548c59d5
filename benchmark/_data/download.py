"""Downloading a card's file from its mirrors, and verifying it."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmark._data.cards import Release
from benchmark._errors import BenchError
from benchmark._files import atomic

ATTEMPTS = 3
PAUSE_SECONDS = 1.0
TIMEOUT_SECONDS = 30
MAX_BYTES = 4_000_000_000  # For a release whose size is not known.

log = logging.getLogger("benchmark")


class _WrongFile(Exception):
    """The mirror answers, but with something else; asking it again will not help."""


def matches(path: Path, release: Release) -> bool:
    size = path.stat().st_size
    if release.size is not None and size != release.size:
        return False
    start = hashlib.sha256() if release.sha256 else hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: start).hexdigest()
    return found == (release.sha256 or release.git_blob_sha1 or "").lower()


def lock(target: Path) -> Any:
    """Held by whoever may create `target`, in any process."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(target.with_name(f".{target.name}.lock"))


def download(releases: Sequence[Release], target: Path) -> None:
    """Create `target` from the first mirror that serves the right bytes. An existing file is left alone."""
    import requests

    with lock(target):
        if target.exists():
            return None
        pending = {url: release for release in releases for url in release.urls}
        failures = {}
        for attempt in range(ATTEMPTS):
            time.sleep(PAUSE_SECONDS * attempt if pending else 0)
            for url, release in list(pending.items()):
                try:
                    return _fetch(url, release, target)
                except _WrongFile as error:
                    failures[url] = str(error)
                    del pending[url]
                except requests.HTTPError as error:
                    status = error.response.status_code if error.response is not None else 500
                    failures[url] = f"HTTP {status}"
                    if status < 500 and status not in (408, 429):
                        del pending[url]
                except (requests.ConnectionError, requests.Timeout):
                    failures[url] = "no connection"
                except (requests.RequestException, EOFError):
                    failures[url] = "the transfer was cut short"
    causes = dict.fromkeys(f"{urlsplit(url).netloc}: {cause}" for url, cause in failures.items())
    raise BenchError(f"the download failed ({'; '.join(causes)})")


def _fetch(url: str, release: Release, target: Path) -> None:
    import requests
    from tqdm import tqdm

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, atomic(target) as scratch:
        response.raise_for_status()
        declared = response.headers.get("content-length", "")
        total = release.size or (int(declared) if declared.isdecimal() else None)
        bar = tqdm(desc=target.name, total=total, unit="B", unit_scale=True, leave=False, disable=None)
        with bar, scratch.open("wb") as file:
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))
                if file.tell() > (release.size or MAX_BYTES):
                    raise _WrongFile("wrong size")
        if not matches(scratch, release):
            if not declared and scratch.stat().st_size < (release.size or 0):
                raise EOFError  # With no declared length, a dropped connection looks like the end.
            raise _WrongFile("wrong checksum")
    log.info("downloaded %s", target)
