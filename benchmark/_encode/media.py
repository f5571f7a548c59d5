"""A picture or a recording from a file, in the one form that encoders and conditions get."""

import hashlib
import importlib
import re
import warnings
from contextlib import suppress
from typing import IO, Any

import numpy as np

from benchmark._errors import BenchError

RATE = 16_000  # Samples a second.
MAX_PIXELS = 80_000_000
MAX_ELONGATION = 100  # An encoder enlarges the shorter side, and the longer one with it.
MAX_SECONDS = 600
MAX_RATE = 384_000
MAX_CHARACTERS = 100_000

_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # None runs another program.


class Unusable(Exception):
    """A file is broken, or past a limit. The message follows its name."""


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise BenchError(
            f"pictures, sound and text need the extra [raw] ({error}); run `pip install 'tmur-bench[raw]'`, "
            "or in a clone `pip install '.[raw]'`"
        ) from None


def fingerprint(content: Any) -> str:
    values = np.asarray(content)
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()


def read_picture(file: IO[bytes], side: int) -> Any:
    """Upright, in RGB, and shrunk until its shorter side is at most `side`."""
    Image, ImageOps = library("PIL.Image"), library("PIL.ImageOps")
    too_large = f"has more pixels than the limit of {MAX_PIXELS:,}"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_PICTURE_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Unusable(too_large)
            picture.draft(None, (2 * side, 2 * side))  # A large JPEG decodes quicker at a part of its size.
            picture.load()
            with suppress(Exception):  # It turns the picture first, and may then fail to write back odd tags.
                ImageOps.exif_transpose(picture, in_place=True)
            return as_picture(picture, side)
    except Image.DecompressionBombError:
        raise Unusable(too_large) from None
    except Image.UnidentifiedImageError:
        raise Unusable(f"is not a picture in one of the formats {', '.join(_PICTURE_FORMATS)}") from None
    except (Unusable, BenchError):
        raise
    except Exception as error:  # Pillow meets a damaged file with exceptions of many types.
        raise Unusable(f"is damaged ({error})") from None


def as_picture(picture: Any, side: int) -> Any:
    Image = library("PIL.Image")
    short, long = sorted(picture.size)
    if not short or long > MAX_ELONGATION * short:
        raise Unusable(f"is {long} by {short} pixels, past the limit of {MAX_ELONGATION} to 1")
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255.
        values, white = np.asarray(picture), 1 if picture.mode == "F" else 65_535
        if not (values.min() >= 0 and values.max() <= white):
            raise Unusable(f"has values outside 0 to {white}; save it with 8 or 16 bits")
        picture = Image.fromarray(np.rint(values * np.float32(255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    picture = picture.convert("RGB")
    if short <= side:
        return picture
    return picture.resize([round(length * side / short) for length in picture.size], Image.Resampling.BICUBIC)


def read_sound(file: IO[bytes]) -> np.ndarray:
    """float32 [samples] at `RATE`: the mean of the channels."""
    soundfile = library("soundfile")
    try:
        with soundfile.SoundFile(file) as sound:
            rate = sound.samplerate
            if rate > MAX_RATE:
                raise Unusable(f"has {rate:,} samples a second, past the limit of {MAX_RATE:,}")
            if sound.frames > MAX_SECONDS * rate:
                raise Unusable(f"lasts {sound.frames / rate:,.0f} s, past the limit of {MAX_SECONDS} s")
            _check_whole(sound.extra_info)
            blocks = [np.zeros(0, np.float32)]
            while len(block := sound.read(1 << 18, "float32", always_2d=True)):
                blocks.append(block.mean(1))
    except soundfile.LibsndfileError as error:
        raise Unusable(f"is damaged, or not WAV, FLAC, MP3, OGG or AIFF ({error.error_string})") from None
    samples = as_sound(np.concatenate(blocks))
    if rate == RATE:
        return samples
    from scipy.signal import resample_poly

    return resample_poly(samples, RATE, rate).astype(np.float32)


def _check_whole(log: str) -> None:
    """libsndfile reads a WAV or an AIFF as far as it goes, and only logs that its header promised more."""
    if sizes := re.search(r"(?m)^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", log):
        promised, held = map(int, sizes.groups())
        # Some programs miscount a little, and one that writes to a pipe promises about 2 GB or 4 GB.
        if held + 1024 < promised < 2 * 10**9:
            raise Unusable(f"is cut short: it has {held:,} of {promised:,} bytes of sound")


def as_sound(samples: np.ndarray) -> np.ndarray:
    if not len(samples):
        raise Unusable("holds no sound")
    if not np.isfinite(samples).all():
        raise Unusable("has samples that are not finite")
    return np.ascontiguousarray(samples, np.float32)
