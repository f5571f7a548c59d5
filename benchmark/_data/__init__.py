"""Datasets: the built-in ones, and a user's own files.

    sources      a name or a path -> a Dataset
    cards        the TOML cards; `builtin` and `download` find a card's file
    formats/     bytes -> named arrays and tables, with no idea of what they mean
    variables    which arrays are views and labels; `folders` and `columns` decide it for files and tables
    assemble     that draft -> a Dataset, by way of `orient`, `align` and `samples`
    prediction   that draft -> the views that a saved model expects

Importing this package loads NumPy and nothing heavier.
"""

from benchmark._data.cards import Card, cards
from benchmark._data.dataset import DataOptions, Dataset, Unlabelled
from benchmark._data.memory import from_arrays
from benchmark._data.sources import load, load_for_prediction, select

__all__ = [
    "Card",
    "DataOptions",
    "Dataset",
    "Unlabelled",
    "cards",
    "from_arrays",
    "load",
    "load_for_prediction",
    "select",
]
