"""Text from bytes."""

from benchmark._errors import BenchError


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was read in."""
    import chardet

    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    try:
        return data.decode(str(encoding)), str(encoding)
    except (LookupError, UnicodeError) as error:
        raise BenchError(
            f'not readable as text ({error}); save it as UTF-8, or set encoding = "..." in a card'
        ) from None
