"""Datasets: the built-in ones, and a user's own files.

    sources      a name or a path -> a Dataset; `files` chooses the reader
    cards        the TOML cards; `builtin` and `download` find a card's file
    readers/     bytes -> named arrays and rows of cells, with no idea of what they mean
    infer/       `arrays/` and `tables/` say which of those are views, labels, IDs, masks and splits. That is
                 a `draft`, which `assemble` makes a Dataset, and `prediction` the views that a model expects
                 `infer.raw_views` has `_encode` turn pictures, sound and text into features
    groups       rows that belong together; `infer.grouping` finds them in a user's files
    pitfalls     what in a Dataset would mislead a benchmark

Importing this package, or loading a bundled dataset, loads NumPy and nothing heavier.
"""

from benchmark._data.cards import Card, cards, suites
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.sources import card_at, load, load_for_prediction, select

__all__ = [
    "Card",
    "DataOptions",
    "Dataset",
    "Unlabelled",
    "card_at",
    "cards",
    "load",
    "load_for_prediction",
    "select",
    "suites",
]
