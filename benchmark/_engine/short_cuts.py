"""Two ways to call a user's model many times without a fork for each call, which costs 20 ms.

Each is checked by its behaviour, and gives way to a fork for each call. So the clocks here decide no result.
"""

import math
import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from benchmark._engine import apart
from benchmark._engine.copies import Copied, SmallFile, homes_of

_FORK_SECONDS = 0.01  # A short cut that adds more than this to each call saves nothing.
_FIRST_CALL_SECONDS = 0.1  # Libraries set themselves up.
_MOST_COPY_BYTES = 2**24
_MOST_SITTING_BYTES = 2**26
_REPLICA_FROM_EPOCHS = 8
_CHECK_GROWTH = 1.5

_can_start_again = False


class StartAgain(BaseException):
    """Some epochs may have been scored wrongly. Only a fresh process can train them again."""


@contextmanager
def starting_again(possible: bool) -> Iterator[None]:
    """For a worker, around a job: whether it may end in `StartAgain`."""
    global _can_start_again
    _can_start_again = possible
    try:
        yield
    finally:
        _can_start_again = False


class Replica:
    """Scores a copy of each epoch's model, in one lasting fork for each rule, which never trains.

    A copy misses what a method keeps in odd places, such as a library. So a fork of the training itself must
    give the same answers: in the first epochs, at growing intervals, and at the end.
    """

    def __init__(self, scorers: Mapping[str, Callable[..., Any]]) -> None:
        """Each scorer takes the model, and perhaps whether this is its first epoch."""
        self._scorers = scorers
        self._forks: dict[str, apart.Fork] = {}
        self._epochs = self._unchecked = self._next_check = 0
        self._copy_seconds = 0.0

    def answers(self, model: Any, epochs_left: int) -> dict[str, Any]:
        """What each scorer makes of the model after one more epoch."""
        self._epochs += 1
        if self._epochs == 1 and _can_start_again and epochs_left >= _REPLICA_FROM_EPOCHS:
            self._start(model)
        found = self._of_a_copy(model)
        if found and epochs_left and self._epochs < self._next_check:
            self._unchecked += 1
            return found
        return self._checked(model, found)

    def finish(self, model: Any) -> None:
        if self._unchecked:
            self._checked(model, self._of_a_copy(model))
        self._forks = {}

    def _start(self, model: Any) -> None:
        self._homes = homes_of(type(model))
        with suppress(Exception):
            shared = Copied(model, SmallFile(_MOST_COPY_BYTES), self._homes).shared
            self._known = {id(x): x for x in shared}  # The forks have them too, at the same addresses.
            self._forks = {rule: apart.Fork((self._known, each)) for rule, each in self._scorers.items()}

    def _of_a_copy(self, model: Any) -> dict[str, Any] | None:
        if self._forks:
            with suppress(Exception):
                began = time.process_time()
                copied = Copied(model, SmallFile(_MOST_COPY_BYTES), self._homes)
                copied.shared = list(map(self._for_the_forks, copied.shared))
                self._copy_seconds += time.process_time() - began
                return {rule: fork.call(_score_copy, copied) for rule, fork in self._forks.items()}
        return None

    def _for_the_forks(self, shared: Any) -> int | type | None:
        """Of what has appeared since they were made, only a class can be sent."""
        if id(shared) in self._known:
            return id(shared)
        return shared if isinstance(shared, type) else None

    def _checked(self, model: Any, found: dict[str, Any] | None) -> dict[str, Any]:
        true = {rule: apart.call(scorer, model, self._epochs == 1) for rule, scorer in self._scorers.items()}
        if found != true and self._unchecked:
            raise StartAgain
        if found != true or self._copy_seconds > _FIRST_CALL_SECONDS + _FORK_SECONDS * self._epochs:
            self._forks = {}
        self._unchecked, self._next_check = 0, math.ceil(_CHECK_GROWTH * self._epochs)
        return true


def _score_copy(held: tuple[dict[int, Any], Callable[[Any], Any]], copied: Copied) -> Any:
    known, scorer = held
    copied.shared = [known[x] if isinstance(x, int) else x for x in copied.shared]
    return copied.call(scorer)


class Sitting:
    """Makes a series of calls on a trained model in one fork, while they are small and quick.

    The answers count only once `confirmed`: a second fork gets the calls in reverse order. If an answer is
    the same after the earlier calls as after the later ones, it has taken nothing from either.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._fork: apart.Fork | None = None
        self._answers: list[tuple[bytes, bytes | None]] = []  # To each request. None if the fork died.
        self.is_open = True

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._fork = self._fork or apart.Fork(self._model)
        request, answer = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL), None
        try:
            answer, seconds = self._fork.ask(request)
        finally:
            self._answers.append((request, answer))
        size = sum(len(request) for request, _ in self._answers)
        if seconds > _FIRST_CALL_SECONDS + _FORK_SECONDS * len(self._answers) or size > _MOST_SITTING_BYTES:
            self._fork, self.is_open = None, False
        return apart.unpacked(answer)

    def confirmed(self) -> bool:
        self._fork = None
        if len(self._answers) < 2:
            return True
        with closing(apart.Fork(self._model)) as fork:
            return all(fork.ask(request)[0] == answer for request, answer in reversed(self._answers))
