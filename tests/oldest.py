"""Prints the oldest version that pyproject.toml allows of each library, as pins for pip."""

import re
import tomllib
from pathlib import Path

_UNPINNED = ("dev", "raw")  # transformers needs newer libraries than the oldest that the rest allows.


def pins(project):
    """Users' requirements are pinned. Of the tools for development, only those that run tests are named."""
    extras = project["optional-dependencies"]
    for_users = [
        *project["dependencies"],
        *(x for name in extras if name not in _UNPINNED for x in extras[name]),
    ]
    for requirement in for_users:
        if not re.match(r"[\w.\[\]-]+>=\d", requirement):
            raise SystemExit(f"give {requirement} a minimum in pyproject.toml, as in NAME>=1.2")
    return [*(requirement.replace(">=", "==", 1) for requirement in for_users), "hypothesis", "pytest"]


if __name__ == "__main__":
    text = (Path(__file__).resolve().parent.parent / "pyproject.toml").read_text(encoding="utf-8")
    print(*pins(tomllib.loads(text)["project"]), sep="\n")
