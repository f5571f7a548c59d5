"""The checks of a condition on pictures, sound or text, at one level. No encoder is needed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmark._check.damage import may_decline
from benchmark._encode import media
from benchmark._errors import BenchError
from benchmark._pipeline.spoiling import UNREPEATABLE, spoil_content
from benchmark._plugins.damage import Damage

_SIDE = 256


def _example(kind: str, form: str) -> Any:
    """`form` is usual, small or plain."""
    rng = np.random.default_rng(0)
    if kind == "text":
        usual = "Two grey owls, one of them young, called from the old barn at 10 o'clock. " * 3
        return {"usual": usual.strip(), "small": "Owl", "plain": "?!"}[form]
    if kind == "audio":
        samples = rng.uniform(-0.5, 0.5, 5 if form == "small" else media.RATE).astype(np.float32)
        return np.zeros_like(samples) if form == "plain" else samples
    pixels = rng.integers(256, size=(3, 2, 3) if form == "small" else (_SIDE, 340, 3), dtype=np.uint8)
    return media.library("PIL.Image").fromarray(np.zeros_like(pixels) if form == "plain" else pixels)


def _spoilt(damage: Damage, form: str = "usual") -> list[str]:
    example = _example(damage.entry.modality, form)
    return [media.fingerprint(spoil_content(damage, [seed], _SIDE, example)) for seed in range(8)]


def contract(damage: Damage) -> str:
    _spoilt(damage)
    return f"tried as {damage.name}"


def repeatability(damage: Damage) -> None:
    if _spoilt(damage) != _spoilt(damage):
        raise BenchError(f"it {UNREPEATABLE}")


def effect(damage: Damage) -> str | None:
    if set(_spoilt(damage)) != {media.fingerprint(_example(damage.entry.modality, "usual"))}:
        return None
    if damage.level == 0:
        return "at level 0, no"
    raise BenchError("it changed nothing: return the changed item")


CHECKS: dict[str, Callable[[Damage], str | None]] = {
    "returns the same kind of item": contract,
    "same seed, same item": repeatability,
    "changes something": effect,
    "a very small item": may_decline(partial(_spoilt, form="small")),
    "a black, silent or wordless item": may_decline(partial(_spoilt, form="plain")),
}
