"""Keeps seeds apart from each other, and predictions apart from training.

Each seed starts from the classes, globals, default arguments and closures as no seed has touched them. What
it changes there is its own: that is taken out when another seed starts, and put in when its model predicts.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from benchmark._engine.state import places
from benchmark._engine.state.authorship import is_built_in
from benchmark._engine.state.snapshot import Change, Snapshot
from benchmark._engine.tensors import tensors_of

_LARGE_PARAMETER = 2**22  # Elements.


@dataclass
class _Current:
    """The last seed's changes stay until another's turn, so that a program can read what its plugin noted."""

    changes: list[Change]
    to_undo: list[Change]


_current = _Current([], [])
_by_model: dict[int, list[Change]] = {}
_guards: dict[int, Snapshot] = {}  # By model, while it trains: one search serves all its epochs.
_open: list[Snapshot] = []  # A method may train another inside its own `fit`.


class Apart:
    """A block that builds and trains models of one class."""

    def __init__(self, cls: type) -> None:
        self._cls = cls
        self.models: list[Any] = []  # Those to which the block's changes belong.

    def __enter__(self) -> "Apart":
        _switch_to([])
        self.shared = Snapshot({self._cls.__name__: self._cls}, self._cls.__module__)
        _open.append(self.shared)
        return self

    def __exit__(self, *_: object) -> None:
        _open.pop()
        _guards.clear()
        if _open:
            return
        _current.changes = _current.to_undo = self.shared.changes()
        for model in self.models:
            _by_model[id(model)] = _current.changes
            weakref.finalize(model, _by_model.pop, id(model), None)


def attend_to(model: Any) -> None:
    """Put in what the model's training changed outside the model."""
    if id(model) in _by_model:
        _switch_to(_by_model[id(model)])


@contextmanager
def untouched(model: Any) -> Iterator[None]:
    """Undo all that the block changes within reach of the model's code."""
    attend_to(model)
    if is_built_in(type(model)):
        yield
        return
    before = _guards.get(id(model))
    if before is None or not before.catch_up():
        before = _everything(model)
    if _open:
        _guards[id(model)] = before
    try:
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            yield
    finally:
        before.restore([*_current.changes, *_current.to_undo])


def python_state(model: Any, **others: Any) -> Snapshot:
    """The state within reach of a model and of `others`, apart from the values of the model's own tensors."""
    own = set(map(id, tensors_of(model).values())) if isinstance(model, nn.Module) else set()
    return Snapshot(
        {"": model, **others},
        type(model).__module__,
        lambda x: places.Outline if id(x) in own else places.Values,
    )


def _everything(model: Any) -> Snapshot:
    parameters = model.parameters() if isinstance(model, nn.Module) else ()
    large = {id(p) for p in parameters if p.numel() >= _LARGE_PARAMETER}
    return Snapshot(
        {"": model}, type(model).__module__, lambda x: places.Sampled if id(x) in large else places.Values
    )


def _switch_to(changes: list[Change]) -> None:
    if changes is _current.changes or _open:
        return
    for place, before, after in _current.to_undo:
        place.undo(before, after)
    _current.changes, _current.to_undo = changes, []
    for place, before, after in changes:
        found = place.read()
        place.redo(before, after)
        _current.to_undo.insert(0, (place, found, place.read()))
