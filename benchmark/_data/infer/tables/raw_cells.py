"""Whether cells are the paths of pictures or sound, or are sentences."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from benchmark._data.draft import Block
from benchmark._data.infer.labels import is_missing
from benchmark._encode.items import kind_of

_SAMPLE = 200
_SENTENCE_WORDS = 3


def is_blank(cell: str) -> bool:
    return is_missing(cell) or cell == "None"


def kind_of_paths(cells: Iterable[str]) -> str | None:
    """`image` or `audio`, if most of the cells end like such a file."""
    kinds = Counter(map(kind_of, _sample(cells)))
    return next((kind for kind, count in kinds.items() if count > kinds.total() / 2), None)


def path_columns(table: Block) -> dict[int, str]:
    """The kind of each column of paths."""
    top = table.values[0].tolist()
    worded = [j for j, cell in enumerate(top) if kind_of(cell) or not cell[-1:].isdigit()]
    return {j: kind for j in worded if (kind := kind_of_paths(table.values[:, j]))}


def are_sentences(cells: Iterable[str]) -> bool:
    """Whether most have several words, which are not just the names of a few categories."""
    sample = _sample(cells)
    long = [cell for cell in sample if words_in(cell) >= _SENTENCE_WORDS]
    is_varied = len(set(long)) > min(len(long) / 5, 10) or any(words_in(cell) > 4 for cell in long)
    return len(long) >= len(sample) / 2 and is_varied


def words_in(text: str) -> float:
    """In scripts that have no spaces, about two characters make a word.

    >>> words_in("a grey owl"), words_in("12 March 2020, 10:30"), words_in("灰色のフクロウ")
    (3.0, 1.0, 4.5)
    """
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in text[:200])
    return sum(any(map(str.isalpha, word)) for word in text[:200].split()) + wide / 2


def _sample(cells: Iterable[str]) -> list[str]:
    return list(islice((cell for cell in cells if cell and not is_blank(cell)), _SAMPLE))
