"""Damage to pictures, text and sound, before their encoder."""

import re
from typing import TYPE_CHECKING

import numpy as np

from benchmark import condition

if TYPE_CHECKING:
    from PIL.Image import Image

VERSION = 1

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character counts as a word.


@condition("blur", modality="image", at_least=0, at_most=100)
def blur(picture: "Image", level: float, rng: np.random.Generator) -> "Image":
    """Every picture gets a Gaussian blur with a standard deviation of LEVEL pixels."""
    from PIL.ImageFilter import GaussianBlur

    return picture.filter(GaussianBlur(level))


@condition("salt-and-pepper-image", modality="image", at_least=0, at_most=1)
def salt_and_pepper(picture: "Image", level: float, rng: np.random.Generator) -> "Image":
    """Each pixel of a picture turns black or white with probability LEVEL."""
    from PIL.Image import fromarray

    pixels = np.array(picture)
    hit = rng.random(pixels.shape[:2]) < level
    pixels[hit] = 255 * rng.integers(2, size=(hit.sum(), 1))
    return fromarray(pixels)


@condition("word-drop", modality="text", at_least=0, at_most=1)
def word_drop(text: str, level: float, rng: np.random.Generator) -> str:
    """Each word of a text is dropped with probability LEVEL."""
    words = re.findall(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)\s*", text)
    return "".join(word for word in words if rng.random() >= level).strip()


@condition("audio-noise", modality="audio", at_least=0, at_most=1000)
def audio_noise(samples: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    """Every recording gets white noise whose standard deviation is LEVEL times its root mean square."""
    loudness = np.sqrt(np.square(samples, dtype=float).mean())
    return (samples + level * loudness * rng.standard_normal(len(samples))).astype(np.float32)
