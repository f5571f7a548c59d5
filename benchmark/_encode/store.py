"""What is slow to compute, kept in SQLite files in the cache."""

import hashlib
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmark._errors import BenchError
from benchmark._paths import cache_dir

_SETTLED_NS = 2 * 10**9  # A file that is younger may change again within one tick of its clock.


class Store:
    """Bytes by key. Each `put` is kept whole or not at all, and several processes may share a store."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database = path, database

    def get(self, key: str) -> bytes | None:
        found = self._database.execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone()
        return found[0] if found else None

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?)", entries)


@contextmanager
def opened(name: str) -> Iterator[Store]:
    path = cache_dir() / "features" / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=600)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value BLOB)")
            yield Store(path, database)
    except sqlite3.Error as error:
        raise BenchError(
            f"cannot use the cache {path} ({error}); delete that file if it is damaged, or set "
            "BENCH_CACHE_DIR to a folder that has room and may be written"
        ) from None


class FileHashes:
    """The SHA-256 of files. Every worker loads the dataset, so an unchanged file is read only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._new: dict[str, bytes] = {}

    def of(self, path: Path) -> str:
        about = path.stat()
        key = ascii((str(path), about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns))
        if known := self._store.get(key):
            return known.hex()
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").digest()
        if time.time_ns() - about.st_ctime_ns > _SETTLED_NS:
            self._new[key] = found
        return found.hex()

    def keep(self) -> None:
        self._store.put(self._new.items())
