"""Downloading a card's file from its mirrors, and verifying it."""

import hashlib
import logging
import os
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from benchmark._data.cards import Release
from benchmark._data.readers.archive import check_archive
from benchmark._data.readers.values import reading
from benchmark._errors import BenchError

ATTEMPTS = 3
PAUSE_SECONDS = 0.5
TIMEOUT_SECONDS = 30
MAX_BYTES = 4_000_000_000  # For a release whose size is not known.

log = logging.getLogger("benchmark")


def matches(path: Path, release: Release) -> bool:
    if release.members:
        return _members_match(path, release)
    size = path.stat().st_size
    if release.size is not None and size != release.size:
        return False
    start = hashlib.sha256() if release.sha256 else hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: start).hexdigest()
    return found == (release.sha256 or release.git_blob_sha1 or "").lower()


def _members_match(path: Path, release: Release) -> bool:
    """The checksum is that of what `sha256sum` prints for the members, in the order of their names."""
    try:
        members = sorted(members_of(path, release.members).items())
    except BenchError:
        return False
    listing = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in members)
    return hashlib.sha256(listing.encode()).hexdigest() == (release.sha256 or "").lower()


def members_of(path: Path, pattern: str) -> dict[str, bytes]:
    """The files of a ZIP archive whose paths end in `pattern`, by their names."""
    with reading("a ZIP archive"), zipfile.ZipFile(path) as archive:
        check_archive(path, archive)
        found = [name for name in archive.namelist() if PurePosixPath(name).match(pattern)]
        return {PurePosixPath(name).name: archive.read(name) for name in found}


def lock(target: Path) -> Any:
    """Held by whoever may create `target`, in any process."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(target.with_name(f".{target.name}.lock"))


def download(releases: Sequence[Release], target: Path, check: Callable[[Path], object] = id) -> None:
    """Create `target`, unless it exists, from the first mirror that serves the right bytes.

    `check` raises BenchError to turn down the file of a release that is only a candidate.
    """
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

    retrying = Retrying(
        retry=retry_if_exception_type(ConnectionError),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_fixed(PAUSE_SECONDS),
        reraise=True,
    )
    with lock(target), tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        if target.exists():
            return
        scratch, failures = Path(folder) / target.name, []
        for url, release in [(url, each) for each in releases for url in each.urls]:
            try:
                retrying(_fetch, url, release, scratch)
                if release.candidate:
                    check(scratch)
            except (BenchError, ConnectionError) as error:
                failures.append(f"{urlsplit(url).netloc}: {str(error).replace(str(scratch), 'its file')}")
            else:
                scratch.replace(target)
                log.info("downloaded %s", target)
                return
    raise BenchError(f"the download failed ({'; '.join(dict.fromkeys(failures))})")


def _fetch(url: str, release: Release, path: Path) -> None:
    """Raises ConnectionError where asking again may help, and BenchError where it will not."""
    import requests
    from tqdm import tqdm

    bar = tqdm(desc=path.name, total=release.size, unit="B", unit_scale=True, leave=False, disable=None)
    try:
        with (
            bar,
            path.open("wb") as file,
            requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
        ):
            if (status := response.status_code) >= 400:
                raise (ConnectionError if status >= 500 or status in (408, 429) else BenchError)(
                    f"HTTP {status}"
                )
            for chunk in response.iter_content(1 << 16):
                bar.update(file.write(chunk))
                if file.tell() > (release.size or MAX_BYTES):
                    raise BenchError("wrong size")
            file.flush()
            os.fsync(file.fileno())
    except (requests.ConnectionError, requests.Timeout):
        raise ConnectionError("no connection") from None
    except requests.RequestException:
        raise ConnectionError("the transfer was cut short") from None
    if "content-length" not in response.headers and path.stat().st_size < (release.size or 0):
        raise ConnectionError("the transfer was cut short")
    if not matches(path, release):
        raise BenchError("wrong checksum")
