"""Files as people have them give the picture or the sound that they hold."""

import io
import struct
import zlib

import numpy as np
import pytest
import soundfile
from encode.samples import picture, tone
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmark._encode import media

COLOUR = np.asarray(picture(0))
GREY = COLOUR[..., 0]


def stored(image, form="PNG", **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def recorded(samples, rate=16_000, form="WAV", subtype=None):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=form)
    return file.getvalue()


def seen(data):
    return np.asarray(media.read_picture(io.BytesIO(data), 256)).astype(int)


def turned(form, **options):
    """Stored on its side, as a camera does."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return stored(Image.fromarray(np.rot90(COLOUR)), form, exif=exif, **options)


@pytest.mark.parametrize(
    "data",
    [
        *(stored(picture(0), form) for form in ("PNG", "BMP", "TIFF", "PPM")),
        stored(picture(0), "WEBP", lossless=True),
        stored(picture(0).convert("RGBA")),
        stored(picture(0).convert("CMYK"), "TIFF"),
        turned("PNG"),
        turned("TIFF"),
    ],
    ids=len,
)
def test_a_picture_in_any_form(data):
    np.testing.assert_array_equal(seen(data), COLOUR)


def test_a_jpeg_that_is_turned_by_exif():
    assert np.abs(seen(turned("JPEG", quality=100, subsampling=0)) - COLOUR).max() <= 4


def test_an_odd_tag_neither_spoils_a_picture_nor_leaves_it_on_its_side():
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    np.testing.assert_array_equal(seen(stored(Image.fromarray(np.rot90(COLOUR)), exif=exif)), COLOUR)
    np.testing.assert_array_equal(seen(stored(picture(0), exif=b"Exif\0\0no tags at all")), COLOUR)


@pytest.mark.parametrize(
    ("values", "form"),
    [
        (GREY, "PNG"),
        (GREY * np.uint16(257), "PNG"),
        (GREY * np.uint16(257), "TIFF"),
        (GREY / np.float32(255), "TIFF"),
    ],
)
def test_grey_of_any_depth(values, form):
    np.testing.assert_array_equal(seen(stored(Image.fromarray(values), form)), np.dstack([GREY] * 3))


def test_what_is_transparent_is_white_whatever_it_hides():
    shown = GREY > 220
    expected = np.where(shown[..., None], COLOUR, 255)
    np.testing.assert_array_equal(
        seen(stored(Image.fromarray(np.dstack([COLOUR, shown * np.uint8(255)])))), expected
    )
    palette = Image.fromarray(shown.astype(np.uint8)).convert("P")
    palette.putpalette([9, 9, 9, 1, 2, 3])
    np.testing.assert_array_equal(
        seen(stored(palette, transparency=0)), np.where(shown[..., None], (1, 2, 3), 255)
    )


def test_a_large_picture_is_shrunk_and_keeps_its_shape():
    assert seen(stored(Image.new("RGB", (2400, 1200)), "JPEG")).shape == (256, 512, 3)


@pytest.mark.parametrize(
    ("rate", "form", "subtype", "error"),
    [
        (8_000, "WAV", "PCM_U8", 0.02),
        (16_000, "WAV", "FLOAT", 1e-6),
        (44_100, "WAV", "PCM_24", 0.002),
        (22_051, "FLAC", None, 0.002),
        (48_000, "MP3", None, 0.03),
    ],
)
def test_sound_at_any_rate_in_stereo(rate, form, subtype, error):
    stereo = np.column_stack([tone(440, rate, 0.5), tone(700, rate, 0.5)])
    heard = media.read_sound(io.BytesIO(recorded(stereo, rate, form, subtype)))
    assert heard.dtype == np.float32 and abs(len(heard) - 8000) <= 1
    assert (
        np.abs(heard[:8000] - (tone(440, seconds=0.5) + tone(700, seconds=0.5)) / 2)[500:-500].max() < error
    )


@pytest.mark.parametrize("size", [2**31 - 1, 2**32 - 1, 6444])
def test_a_wav_whose_header_only_guesses_its_length(size):
    data = recorded(tone(440))
    assert len(media.read_sound(io.BytesIO(data[:40] + struct.pack("<I", size) + data[44:]))) == 3200


def claiming(width, height):
    """A small PNG whose header claims that size."""
    data = stored(picture(0))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"", "is not a picture"),
        (stored(picture(0), "EPS"), "is not a picture"),
        (stored(picture(0))[:300], "is damaged"),
        (stored(picture(0), "JPEG")[:-30], "is damaged"),
        (claiming(9_000, 9_000), "limit of 80,000,000"),
        (claiming(90_000, 90_000), "limit of 80,000,000"),
        (stored(Image.new("L", (1, 101))), "limit of 100 to 1"),
        (stored(Image.fromarray(GREY.astype(np.float32)), "TIFF"), "outside 0 to 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_picture(data, told):
    with pytest.raises(media.Unusable, match=told):
        seen(data)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"<html>not found</html>", "is damaged, or not WAV"),
        (recorded(tone(440))[:3000], "is cut short"),
        (recorded(tone(440), form="AIFF")[:3000], "is cut short"),
        (recorded(np.zeros(0)), "holds no sound"),
        (recorded(np.array([0, np.nan]), subtype="FLOAT"), "not finite"),
        (recorded(np.zeros(6010), rate=10), "lasts 601 s, past the limit of 600 s"),
        (recorded(np.zeros(10), rate=400_000), "limit of 384,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_recording(data, told):
    with pytest.raises(media.Unusable, match=told):
        media.read_sound(io.BytesIO(data))


@given(st.sampled_from(["PNG", "JPEG", "GIF", "TIFF"]), st.integers(0, 200), st.integers(0, 255))
def test_a_spoilt_byte_gives_a_picture_or_a_reason(form, place, byte):
    data = bytearray(stored(picture(0), form))
    data[place] = byte
    try:
        assert seen(bytes(data)).shape[2] == 3
    except media.Unusable as fault:
        assert str(fault).startswith(("is ", "has "))
