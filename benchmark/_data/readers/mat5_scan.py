"""A pass over the tags of a MAT v5 file that keeps none of its data.

SciPy allocates whatever size a tag declares, cannot report the sizes inside a cell, and can crash the
process on a tag of an unknown type. So a file has to pass here first.
"""

import io
import math
import struct
import zlib
from typing import BinaryIO

from benchmark._data.limits import MAX_DEPTH, OBJECT_COST, Budget

_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800
_CHUNK = 1 << 20


def scan(file: BinaryIO, budget: Budget) -> None:
    """Charge every array to the budget. Raises ValueError if the file's structure is broken."""
    end = file.seek(0, io.SEEK_END)
    file.seek(126)
    order = {b"IM": "<", b"MI": ">"}.get(file.read(2))
    if order is None:
        raise ValueError("it has no MAT header")
    while tag := file.read(8):
        kind, size = struct.unpack(order + "II", tag)
        start = file.tell()
        if start + size > end:
            raise ValueError("it is cut short")
        if kind != _COMPRESSED:
            file.seek(start - 8)
        _Element(file, size if kind == _COMPRESSED else None, order, budget).matrix(depth=0)
        file.seek(start + size)


class _Element:
    """One variable, inflated as it is read."""

    def __init__(self, file: BinaryIO, compressed_size: int | None, order: str, budget: Budget) -> None:
        self.file, self.order, self.budget = file, order, budget
        self.inflater = None if compressed_size is None else zlib.decompressobj()
        self.unread = compressed_size or 0
        self.name = ""

    def matrix(self, depth: int) -> None:
        kind, size = self.integers(self.read(8), "I")
        if kind != _MATRIX or depth > MAX_DEPTH:
            raise ValueError("an array is malformed or nested too deeply")
        self.budget.spend(OBJECT_COST, self.name or "a variable")
        if size == 0:
            return
        flags = self.integers(self.read(16), "I")[2]
        array_class = flags & 0xFF
        if array_class == _OPAQUE:
            for _ in range(3):
                self.small_data()
            self.matrix(depth + 1)
            return
        dims = self.integers(self.small_data(), "i")
        name = self.small_data().decode("latin-1")
        self.name = self.name or name
        if len(dims) < 2 or min(dims) < 0:
            raise ValueError("an array has an impossible shape")
        count = math.prod(dims)
        if array_class in (_CELL, _STRUCT, _OBJECT, _FUNCTION):
            self.budget.spend(count * OBJECT_COST, self.name)
            for _ in range(self.members(array_class, count)):
                self.matrix(depth + 1)
        elif array_class == _SPARSE:
            for _ in range(4 if flags & _COMPLEX else 3):
                self.skip_data(paid=0)
        else:
            for _ in range(2 if flags & _COMPLEX and array_class != _CHAR else 1):
                self.budget.spend(count, f"{self.name} ({' x '.join(map(str, dims))})")
                self.skip_data(paid=count)

    def members(self, array_class: int, count: int) -> int:
        if array_class in (_CELL, _FUNCTION):
            return count if array_class == _CELL else 1
        if array_class == _OBJECT:
            self.small_data()
        (name_length,) = self.integers(self.small_data(), "i")
        if name_length <= 0:
            raise ValueError("a struct is malformed")
        return count * (len(self.small_data()) // name_length)

    def tag(self) -> tuple[int, bytes | None]:
        """The size of a data element, and its bytes if the tag itself holds them."""
        raw = self.read(8)
        kind, size = self.integers(raw, "I")
        if kind & 0xFFFF not in _DATA_TYPES or kind >> 16 > 4:
            raise ValueError("it has data of an unknown type")
        return (0, raw[4 : 4 + (kind >> 16)]) if kind >> 16 else (size, None)

    def small_data(self) -> bytes:
        size, inline = self.tag()
        if size > _CHUNK:
            raise ValueError("an array's header is too long")
        return inline or self.read(size + -size % 8)[:size]

    def skip_data(self, paid: int) -> None:
        size, _ = self.tag()
        self.budget.spend(max(size // 8 - paid, 0), self.name)
        for done in range(0, size, _CHUNK):
            self.read(min(_CHUNK, size - done))
        self.read(-size % 8, padding=True)

    def integers(self, raw: bytes, code: str) -> tuple[int, ...]:
        return struct.unpack(f"{self.order}{len(raw) // 4}{code}", raw)

    def read(self, size: int, padding: bool = False) -> bytes:
        data = self.file.read(size) if self.inflater is None else b""
        while self.inflater and len(data) < size and not self.inflater.eof:
            pending = self.inflater.unconsumed_tail
            if not pending:
                pending = self.file.read(min(1 << 16, self.unread))
                self.unread -= len(pending)
            more = self.inflater.decompress(pending, size - len(data))
            if not pending and not more:
                break
            data += more
        if len(data) < size and not padding:  # Some writers leave out the last padding.
            raise ValueError("it is cut short")
        return data
