"""What a card says about how to read a dataset's files. Whatever it leaves out is worked out from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from benchmark._data.names import fold


@dataclass(frozen=True)
class TextFormat:
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None


@dataclass(frozen=True)
class ViewSpec:
    name: str
    source: str | None = None  # A variable, an element of a cell (`X{2}`) or a file.
    columns: tuple[str, ...] = ()  # Names, patterns (`mfcc_*`) and ranges counted from 1 (`3:10`).
    samples_in: str | None = None
    dim: int | None = None
    about: str = ""
    transform: str | None = None


@dataclass(frozen=True)
class Layout:
    views: tuple[ViewSpec, ...] = ()
    labels: str | None = None
    label_column: str | None = None
    id: str | bool | None = None  # False: no column is an ID.
    group: str | None = None
    split: str | None = None
    test_values: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    samples_in: str | None = None
    keep_labels: tuple[str, ...] = ()
    rename_labels: Mapping[str, str] = field(default_factory=dict)
    text: TextFormat = field(default_factory=TextFormat)
    files: Mapping[str, TextFormat] = field(default_factory=dict)

    def ignores(self, name: str) -> bool:
        return any(fold(name) == fold(entry) or fnmatchcase(fold(name), fold(entry)) for entry in self.ignore)

    def text_format(self, file: str) -> TextFormat:
        own = next((vars(text) for name, text in self.files.items() if fold(name) == fold(file)), {})
        return replace(self.text, **{key: value for key, value in own.items() if value is not None})


@dataclass(frozen=True)
class Expected:
    """The views that a saved model was trained on."""

    dims: tuple[int, ...]
    names: tuple[str, ...]
    features: tuple[tuple[str, ...] | None, ...]
