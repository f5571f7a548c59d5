"""A folder of reports, in which a command replaces only what we wrote and leaves none of its files stale.

A hidden index in the folder lists each file that was written, its hash and its *author*: the default report,
`bench curves`, or one spec. A file that is not listed, or that has been edited since, is the user's.
"""

import hashlib
import json
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmark._analysis.numbers import listed
from benchmark._errors import BenchError
from benchmark._files import atomic, write_json
from benchmark._report.authors import REPORT, SPEC, recognised

log = logging.getLogger("benchmark")

WHOLE = "whole"  # The item that stands for a report that names none.

_INDEX = ".bench-report.json"


class OutputFolder:
    def __init__(self, path: Path, author: str | Path) -> None:
        """`author` is one of `authors`, or the path of a spec."""
        self.path = path
        self._author = author if isinstance(author, str) else SPEC + os.path.relpath(author, path.resolve())
        self._files: dict[str, tuple[str, list[str]]]  # Name -> its author, and the hashes that it may have.
        self.items: list[str]  # Those of the default report that the folder holds.
        try:
            index = json.loads((path / _INDEX).read_bytes())
            self._files = {name: (str(by), list(hashes)) for name, (by, hashes) in index["files"].items()}
            self.items = list(map(str, index["items"]))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            self._files = {file.name: (by, [_hash(file.read_bytes())]) for file, by in recognised(path)}
            self.items = [WHOLE] if "index.html" in self._files else []
        present = {file.name for file in path.glob("*") if file.is_file()}
        self._files = {name: entry for name, entry in self._files.items() if name in present}
        if not any(by == REPORT for by, _ in self._files.values()):
            self.items = []

    @property
    def own_files(self) -> list[str]:
        """Those that this author has written here."""
        return [name for name, (by, _) in self._files.items() if self._is_mine(by)]

    @property
    def spec_items(self) -> set[str]:
        """The names of those that specs have written here."""
        return {Path(name).stem for name, (by, _) in self._files.items() if self._is_a_spec(by)}

    def write(self, files: Mapping[str, bytes], items: Sequence[str] | None = None) -> None:
        """Write all of `files` or none, and remove whatever else this author had written."""
        if foreign := [name for name, content in files.items() if not self._may_replace(name, content)]:
            raise BenchError(
                f"{self.path} holds {listed(foreign)}, which this command did not write or which you have "
                "edited since. Nothing was written: move your own files, or give another --out"
            )
        stems = {Path(name).stem for name in files}
        for name, (by, _) in list(self._files.items()):
            is_stale = self._is_mine(by) or Path(name).stem in stems  # Or another format of what is replaced.
            if is_stale and name not in files:
                if self._is_untouched(name):
                    (self.path / name).unlink()
                else:
                    log.warning(
                        "warning: %s is out of date, and is kept because you edited it", self.path / name
                    )
                del self._files[name]
        # The index comes first and knows both versions of each file, so that an interruption disowns nothing.
        before = {name: self._hashes_on_disk(name) for name in files}
        self._save({name: [*before[name], _hash(content)] for name, content in files.items()}, items)
        for name, content in files.items():
            if before[name] != [_hash(content)]:
                with atomic(self.path / name) as scratch:
                    scratch.write_bytes(content)
        self._save({name: [_hash(content)] for name, content in files.items()}, items)

    def _save(self, hashes: Mapping[str, list[str]], items: Sequence[str] | None) -> None:
        self._files |= {name: (self._author, known) for name, known in hashes.items()}
        index = {
            "items": self.items if items is None else list(items),
            "files": dict(sorted(self._files.items())),
        }
        write_json(self.path / _INDEX, index)

    def _is_mine(self, author: str) -> bool:
        """A spec also takes over from one that has been renamed or removed."""
        is_orphan = author.startswith(SPEC) and not self._is_a_spec(author)
        return author == self._author or (is_orphan and self._author.startswith(SPEC))

    def _is_a_spec(self, author: str) -> bool:
        return author.startswith(SPEC) and (self.path / author.removeprefix(SPEC)).is_file()

    def _hashes_on_disk(self, name: str) -> list[str]:
        return [_hash((self.path / name).read_bytes())] if (self.path / name).is_file() else []

    def _is_untouched(self, name: str) -> bool:
        return name in self._files and any(
            found in self._files[name][1] for found in self._hashes_on_disk(name)
        )

    def _may_replace(self, name: str, content: bytes) -> bool:
        is_free = not os.path.lexists(self.path / name)
        return is_free or self._is_untouched(name) or self._hashes_on_disk(name) == [_hash(content)]


def _hash(content: bytes) -> str:
    """Git may change line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
