"""Text from bytes, as editors and spreadsheets save it."""

import codecs
import re

from benchmark._errors import BenchError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text, with every line ending as a line feed."""
    encoding = encoding or guess_encoding(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise BenchError(f"unknown encoding {encoding!r}; use a name such as utf-8 or cp1252") from None
    except UnicodeError as error:
        raise BenchError(
            f'not readable as text ({error}); save it as UTF-8, or set encoding = "..." in a card'
        ) from None
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff")) if "\r" in text else text.lstrip("\ufeff")


def guess_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    if _decodes(data, "utf-8"):
        return "utf-8"
    # Western text has accents here and there; other scripts have whole words of high bytes.
    if not re.search(rb"[\x80-\xff]{3}", data) and _decodes(data, "cp1252"):
        return "cp1252"
    from charset_normalizer import from_bytes

    words = b" ".join(re.findall(rb"[^\s,;]*[\x80-\xff][^\s,;]*", data[:200_000]))
    candidates = ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "cp950", "mac_roman"]
    matches = (match.encoding for match in from_bytes(words, cp_isolation=candidates))
    return next((encoding for encoding in matches if _decodes(data, encoding)), "latin-1")


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True
