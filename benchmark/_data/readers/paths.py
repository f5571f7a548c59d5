"""Finding the files that a table names."""

import os
from collections.abc import Sequence
from pathlib import Path

from benchmark._data.names import fold


class Finder:
    """Paths are relative to `folder`, and may be as Windows or macOS would find them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listed: dict[Path, dict[str, list[str]]] = {}

    def find(self, cell: str) -> Path:
        """It need not exist."""
        path = self._folder / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (pathlib may raise)
        return self._spelt(path)

    def _spelt(self, path: Path) -> Path:
        """In the letter case and Unicode form that it has on disk."""
        if os.path.exists(path) or len(path.parts) > 64 or path.parent == path:  # noqa: PTH110 (likewise)
            return path
        parent = self._spelt(path.parent)
        if parent not in self._listed:
            self._listed[parent] = {}
            for entry in parent.iterdir() if os.path.isdir(parent) else ():  # noqa: PTH112 (likewise)
                self._listed[parent].setdefault(fold(entry.name), []).append(entry.name)
        alike = self._listed[parent].get(fold(path.name), [])
        return parent / (alike[0] if len(alike) == 1 else path.name)


def missing_files(place: str, cells: Sequence[str], folder: Path) -> str:
    """For a column of which not one file is there."""
    archives = sorted(path.name for path in folder.glob("*.zip"))
    fix = f"unpack {archives[0]} there, or correct them" if archives else "correct them"
    if "://" in cells[0]:
        fix = "download the files, since no URL is fetched"
    return (
        f"{place}: none of its {len(cells)} files is there, such as {cells[0][:200]}; paths are relative to "
        f"{folder}, so {fix}"
    )
