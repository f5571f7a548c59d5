"""One picture, recording or text, known by its content."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from benchmark._encode import media, store

K = TypeVar("K")

VERSION = 1  # Raise it whenever the same item and model come to give other features.
NOUNS = {"image": "pictures", "audio": "recordings", "text": "texts"}  # By kind.

# Some of these cannot be read. They are listed so that a user is told, and their column is not passed over.
_SUFFIXES = {
    "image": "jpg jpeg jpe jfif png bmp gif tif tiff webp pgm ppm pbm heic heif avif",
    "audio": "wav wave flac mp3 ogg oga opus aif aiff m4a aac wma",
}
_KIND_OF = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_CHECK_SIDE = 256


def kind_of(name: str) -> str | None:
    """`image` or `audio`, by a file's suffix."""
    return _KIND_OF.get(os.path.splitext(name)[1].lower())  # noqa: PTH122 (it may be any cell of a table)


@dataclass(frozen=True)
class Item:
    kind: str
    digest: str  # Of its content.
    source: Any  # The text, or a file: anything with the `open` of a `Path`.
    file_hash: str = ""  # The SHA-256 that the file had when it was checked.
    likeness: str = ""  # Shared by copies in another format or with other tags, and texts in another case.
    change: Callable[[Any], Any] | None = None  # Damage, which `digest` then covers.

    def read(self, side: int) -> Any:
        """A text, float32 samples, or an RGB picture whose shorter side is at most `side`."""
        content = self.source
        if self.kind != "text":
            try:
                with self.source.open("rb") as file:
                    # Or the cache would keep one file's features under another's key.
                    if hashlib.file_digest(file, "sha256").hexdigest() != self.file_hash:
                        raise media.Unusable("has been written to meanwhile")
                    file.seek(0)
                    content = (
                        media.read_sound(file) if self.kind == "audio" else media.read_picture(file, side)
                    )
            except OSError as error:
                raise media.Unusable(f"cannot be read ({error.strerror or error})") from None
        return self.change(content) if self.change else content


def text_item(text: str) -> Item:
    if len(text) > media.MAX_CHARACTERS:
        raise media.Unusable(f"has {len(text):,} characters, past the limit of {media.MAX_CHARACTERS:,}")
    text = unicodedata.normalize("NFC", "\n".join(text.strip().splitlines()))
    return Item("text", _hash(text), text, likeness=_hash(" ".join(text.casefold().split())))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def checked_items(kind: str, sources: Mapping[K, Path | str]) -> tuple[dict[K, Item], dict[K, str]]:
    """The items of these files or texts, and what is wrong with the others. A file is decoded once ever."""
    from tqdm import tqdm

    items, faults, decoded = {}, {}, dict[str, bytes]()
    with store.opened("files") as known:
        hashes = store.FileHashes(known)
        for key, source in tqdm(
            sources.items(), f"checking {NOUNS[kind]}", leave=False, disable=None, delay=1
        ):
            try:
                if isinstance(source, str):
                    items[key] = text_item(source)
                    continue
                if not os.path.isfile(source):  # noqa: PTH113 (pathlib raises on a name that is too long)
                    raise media.Unusable("is missing")
                item = Item(kind, file_hash := hashes.of(source), source, file_hash)
                mark = f"decoded {kind} {VERSION} {file_hash}"
                if not (likeness := decoded.get(mark) or known.get(mark)):
                    likeness = decoded[mark] = bytes.fromhex(media.fingerprint(item.read(_CHECK_SIDE)))
                items[key] = replace(item, likeness=likeness.hex())
            except media.Unusable as fault:
                faults[key] = str(fault)
            except OSError as error:
                faults[key] = f"cannot be read ({error.strerror or error})"
        hashes.keep()
        known.put(decoded.items())
    return items, faults
