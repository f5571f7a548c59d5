"""What a card says about how to read a dataset's files. Whatever it leaves out is worked out from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from benchmark._data.names import fold, is_mask, key
from benchmark._encode.encoders import Encoder
from benchmark._encode.items import NOUNS

Side = Literal["columns", "rows"]


@dataclass(frozen=True)
class TextFormat:
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None


@dataclass(frozen=True)
class ViewSpec:
    name: str
    source: str | None = None  # A variable, an element of a cell (`X{2}`) or a file.
    columns: tuple[str, ...] = ()  # Names, patterns (`mfcc_*`) and ranges counted from 1 (`3:10`).
    samples_in: Side | None = None
    dim: int | None = None
    about: str = ""
    transform: Literal["fourier", "profiles"] | None = None
    image: str | None = None  # The column of a raw view, under the key of its kind.
    audio: str | None = None
    text: str | None = None
    encoder: str | None = None  # A name on huggingface.co, or a folder.
    layer: int | None = None

    @classmethod
    def of(cls, kind: str, name: str, column: str) -> "ViewSpec":
        return cls(name, **{kind: column})  # type: ignore[arg-type]

    @property
    def kind(self) -> str:
        """`image`, `audio` or `text`, and nothing for a view of numbers."""
        return next((kind for kind in NOUNS if getattr(self, kind) is not None), "")

    @property
    def column(self) -> str:
        return getattr(self, self.kind)


@dataclass(frozen=True)
class Layout:
    views: tuple[ViewSpec, ...] = ()
    labels: str | None = None
    label_column: str | None = None
    id: str | bool | None = None  # False: no column is an ID.
    group: str | Literal[False] | None = None  # False: rows are independent, even identical ones.
    split: str | None = None
    test_values: tuple[str, ...] = ()
    validation_values: tuple[str, ...] = ()
    count_from: Literal[0, 1] | None = None  # The first row's number, in a split that lists rows.
    ignore: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()  # Features that may give the label away.
    present: str | None = None  # A mask, [samples, views], in which 1 marks a view that is present.
    absent: str | None = None  # Or one that is absent.
    samples_in: Side | None = None
    keep_labels: tuple[str, ...] = ()
    rename_labels: Mapping[str, str] = field(default_factory=dict)
    positive: str | int | None = None  # The class that sensitivity and its like are about.
    text: TextFormat = field(default_factory=TextFormat)
    files: Mapping[str, TextFormat] = field(default_factory=dict)
    matched: set[str] = field(default_factory=set, compare=False)  # The entries of `ignore` met so far.

    def ignores(self, name: str) -> bool:
        found = matching(name, self.ignore)
        self.matched.update(found)
        return bool(found)

    def is_mask(self, name: str, place: str) -> bool:
        """Whether the card calls it the mask or, if it names none, its own name does."""
        carded = self.present or self.absent
        return key(carded) in (key(name), key(place)) if carded else is_mask(name)

    def text_format(self, file: str) -> TextFormat:
        own = next((vars(text) for name, text in self.files.items() if fold(name) == fold(file)), {})
        return replace(self.text, **{name: value for name, value in own.items() if value is not None})


def matching(name: str, patterns: Sequence[str]) -> list[str]:
    return [entry for entry in patterns if fold(name) == fold(entry) or fnmatchcase(fold(name), fold(entry))]


@dataclass(frozen=True)
class Expected:
    """The views that a saved model was trained on."""

    dims: tuple[int, ...]
    names: tuple[str, ...]
    features: tuple[tuple[str, ...] | None, ...]
    encoders: tuple[Encoder | None, ...]  # None for a view of numbers.

    def of_numbers(self) -> "Expected":
        kept = [i for i, encoder in enumerate(self.encoders) if encoder is None]
        return Expected(*(tuple(field[i] for i in kept) for field in vars(self).values()))


def raw_views(layout: Layout, expected: Expected | None) -> list[ViewSpec] | None:
    """Those that a card lists, and those of a model that it does not. None if the files must tell."""
    if not (layout.views or expected):
        return None
    wanted = [view for view in layout.views if view.kind]
    carded = {key(view.name) for view in wanted}
    for name, encoder in zip(expected.names, expected.encoders, strict=True) if expected else ():
        if encoder and key(name) not in carded:
            wanted.append(ViewSpec.of(encoder.kind, name, encoder.column or name))
    return wanted
