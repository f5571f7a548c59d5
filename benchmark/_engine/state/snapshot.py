"""The Python state within reach of some code, as it is at one moment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from benchmark._engine.state import places
from benchmark._engine.state.places import Place
from benchmark._engine.state.search import Search
from benchmark._errors import BenchError

Change = tuple[Place, Any, Any]  # A place, what it held, and what it came to hold.


class Snapshot:
    """Covers attributes, class attributes, globals, default arguments and closures, to any depth.

    `home` is the module of the method's class. `kind_of` says how closely each tensor is followed.
    """

    def __init__(
        self,
        roots: Mapping[str, Any],
        home: str,
        kind_of: Callable[[Tensor], type[Place]] = lambda _: places.Values,
    ) -> None:
        self._roots = roots
        self._search = Search(roots, home, kind_of)
        self._found = self._search.found
        self._empty = [container for _, container in self._search.empty]

    def changed(self) -> str | None:
        """The name of something that has changed since."""
        return next((place.changed_part(content) for place, content in self._stale()), None)

    def catch_up(self) -> bool:
        """Move to the present without a new search. That fails once anything refers to something else."""
        links = (places.Keyed, places.Listed)
        if any(self._empty) or not all(p.holds(held) for p, held in self._found if isinstance(p, links)):
            return False
        self._found[:] = [(p, held if isinstance(p, links) else p.read()) for p, held in self._found]
        return True

    def describe(self) -> dict[str, Any]:
        """Values by name, which are equal for another model whose state is the like of this one's."""
        described = {name: [self._search.name_of(root)] for name, root in self._roots.items()}
        for place, content in self._found:
            for name, value in place.describe(content, self._search.name_of).items():
                described.setdefault(name, []).append(value)
        return described

    def owners(self, *kinds: type[Place]) -> list[Any]:
        """The objects that are followed as one of `kinds`."""
        return [place.owner for place, _ in self._found if isinstance(place, kinds)]

    def restore(self, records: Sequence[Change] = ()) -> None:
        """Put everything back as it was. `records` are told of any iterator that had to be replaced."""
        self._replace_spent(records)
        for place, content in list(self._stale()):
            place.write(content)

    def changes(self) -> list[Change]:
        self._replace_spent()
        return [(place, content, place.read()) for place, content in self._stale()]

    @contextmanager
    def revisited(self) -> Iterator[None]:
        """Go back to that moment for a while."""
        self._replace_spent(strict=False)
        changes = [(place, content, place.read()) for place, content in self._stale()]
        try:
            for place, then, _ in changes:
                place.write(then)
            yield
        finally:
            for place, _, now in changes:
                place.write(now)

    def _stale(self) -> Iterator[tuple[Place, Any]]:
        yield from ((place, content) for place, content in self._found if not place.holds(content))
        for name, container in self._search.empty if any(self._empty) else ():
            if container and isinstance(container, dict):
                yield places.Keyed(name, container), {}
            elif container:
                yield places.Listed(name, container), []

    def _replace_spent(self, records: Sequence[Change] = (), strict: bool = True) -> None:
        """Let whatever referred to an iterator that has advanced refer to its spare."""
        for index, (place, content) in enumerate(self._found):
            if not isinstance(place, places.OneWay | places.Sampled) or place.holds(content):
                continue
            spare = content[1] if isinstance(place, places.OneWay) else None
            if spare is not None and _substitute((held for _, held in self._found), place.owner, spare):
                _substitute((after for *_, after in records), place.owner, spare)
                place.owner = spare
            elif strict and not isinstance(place.owner, places.CACHE):
                raise CannotUndo(place)
            self._found[index] = place, place.read()


def _substitute(contents: Iterable[Any], old: Any, new: Any) -> bool:
    """Whether any of the contents referred to `old`."""

    def replaced(value: Any) -> Any:
        if type(value) is tuple and any(replaced(item) is not item for item in value):
            return tuple(map(replaced, value))
        return new if value is old else value

    anywhere = False
    for content in contents:
        if isinstance(content, dict | list):
            for key, value in list(content.items() if isinstance(content, dict) else enumerate(content)):
                content[key] = replaced(value)
                anywhere |= content[key] is not value
    return anywhere


class CannotUndo(BenchError):
    """State has changed that must be put back, and cannot be."""

    def __init__(self, place: Place) -> None:
        super().__init__(
            f"it changes {place.name} while predicting, so test rows could reach training: change "
            "parameters only in a Stage"
            if isinstance(place, places.Sampled)
            else f"it advances the iterator {place.name}, which cannot be wound back, so one seed or "
            "prediction would affect the next: make it in __init__, and advance it only in training"
        )


def difference(these: Mapping[str, Any], those: Mapping[str, Any]) -> str | None:
    """The name of something that differs between two descriptions."""
    return next((name for name in {**these, **those} if these.get(name) != those.get(name)), None)
