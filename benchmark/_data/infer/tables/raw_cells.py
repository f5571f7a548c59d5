"""Whether cells are the paths of pictures or sound, or are sentences."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from benchmark._data import names
from benchmark._data.draft import Block
from benchmark._data.infer.labels import is_missing
from benchmark._data.readers.numbers import is_word
from benchmark._encode.items import kind_of

_SAMPLE = 200
_SENTENCE_WORDS = 3
_FILE_NAME = re.compile(r"(?ai)\S\.(?!com$|net$|org$)[a-z][a-z0-9]{1,4}$|^[\w.:-]*[/\\][\w./\\-]+$")


def is_blank(cell: str) -> bool:
    return is_missing(cell) or cell == "None"


def kind_of_paths(cells: Iterable[str]) -> str | None:
    """`image` or `audio`, if most of the cells end like such a file."""
    kinds = Counter(map(kind_of, _sample(cells)))
    return next((kind for kind, count in kinds.items() if count > kinds.total() / 2), None)


def are_file_names(cells: Iterable[str]) -> bool:
    """Whether most name a file of any kind. Such names are never text: a folder's often is the label.

    >>> are_file_names(["Great grey owl/take 1.mp4", "wren/2", "3.txt"]), are_file_names(["See owls.org"] * 3)
    (True, False)
    """
    sample = _sample(cells)
    count = sum(bool(_FILE_NAME.search(cell)) for cell in sample if "://" not in cell)
    return count > max(len(sample) / 2, 2) or bool(kind_of_paths(sample))


def holds_prose(heading: str, cells: Sequence[str]) -> bool:
    """Whether a column is text for an encoder, by its heading or by its cells."""
    if names.has_role(heading):
        return False
    sample = _sample(cells)
    if sum(map(is_word, sample)) <= len(sample) / 2 or are_file_names(sample):
        return False
    return names.is_prose(heading) or are_sentences(sample)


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
