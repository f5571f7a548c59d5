"""Text from bytes, as editors and spreadsheets save it."""

import re

from benchmark._errors import BenchError

# Left to choose among all that it knows, chardet misreads more tables of mostly numbers.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "iso-8859-2", "koi8-r", "mac-roman"),
    *("gb18030", "cp932", "euc-jp", "cp949", "cp950"),
)


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with every line ending as a line feed, and the encoding that it was read in."""
    import chardet

    if not encoding:
        words = re.sub(rb"[0-9.,;-]{2,}", b",", data)  # Numbers would drown the telling letters.
        encoding = (
            chardet.detect(words, max_bytes=len(words) + 1, include_encodings=_ENCODINGS)["encoding"]
            or "utf-8"
        )
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except LookupError:
        raise BenchError(f"unknown encoding {encoding!r}; use a name such as utf-8 or cp1252") from None
    except UnicodeError as error:
        raise BenchError(
            f'not readable as text ({error}); save it as UTF-8, or set encoding = "..." in a card'
        ) from None
    return re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text, encoding
