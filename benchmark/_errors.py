"""The one exception for bad usage or input, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class BenchError(ValueError):
    """Bad usage or input. The message names the cause and the fix; the command exits with 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> BenchError:
    """The error for a misspelt name: the nearest known one, or else all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return BenchError(f"unknown {kind} {name!r}: {hint}")
