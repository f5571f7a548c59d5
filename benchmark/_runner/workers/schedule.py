"""Which job starts next on this machine, and on which device. It decides no result, only the waiting."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchmark._runner.job import Job

_JOBS_PER_GPU = 8  # Their kernels take turns, so more would only hold memory.
_GPU_BUDGET = 0.8  # Of the memory that was free when the command started.
_GPU_MARGIN = 2  # A job's guess of its memory leaves out activations and the allocator's cache.
_EARLY_CELLS = 6  # One job of each of the cells with the longest jobs starts before all others.
_WORTH_SHARING = 0.95  # Costs are rough guesses, and sharing a core spoils its cache.


@dataclass(frozen=True)
class Machine:
    workers: int  # The most jobs at once.
    memory: int  # Free bytes.
    gpus: Mapping[str, int] = field(default_factory=dict)  # Free bytes of each. With 0, jobs run there alone.
    share_cores: bool = False  # There is one worker for each core, and the last jobs may exceed that.


@dataclass(eq=False)
class Turn:
    """One attempt at a job."""

    job: Job
    device: str = "cpu"
    done: float = 0.0  # The fraction.
    early: bool = False
    alone: bool = False  # It gets a GPU to itself.
    shared: bool = False  # Another job has been on its GPU meanwhile.
    again: bool = False  # A short cut has failed its check, so this attempt takes none.


class Schedule:
    def __init__(self, jobs: Sequence[Job], machine: Machine) -> None:
        self._machine = machine
        self.waiting: list[Turn] = []
        self.running: list[Turn] = []
        self.add(jobs)
        # A cell's first job compiles for the rest, and shows their pace.
        firsts = {turn.job.label: turn for turn in reversed(self.waiting)}
        for turn in sorted(firsts.values(), key=_rank)[:_EARLY_CELLS]:
            turn.early = True
        self.waiting.sort(key=_rank)

    def add(self, jobs: Sequence[Job]) -> None:
        self.waiting = sorted([*self.waiting, *map(Turn, jobs)], key=_rank)

    def start_next(self) -> Turn | None:
        """The next job that fits, but first one for a device that stands idle. Alone, any job may try."""
        if len(self.running) >= self._machine.workers and not self._sharing_pays():
            return None
        room = self._machine.memory - sum(turn.job.memory for turn in self.running)
        choices = [
            (turn, device)
            for turn in self.waiting
            if (turn.job.memory <= room or not self.running) and (device := self._place(turn))
        ]
        if not choices:
            return None
        turn, device = min(choices, key=lambda choice: bool(self._on(choice[1])))
        turn.device = device
        self.waiting.remove(turn)
        self.running.append(turn)
        if turn.device != "cpu" and len(together := self._on(turn.device)) > 1:
            for each in together:
                each.shared = True
        return turn

    def end(self, turn: Turn) -> None:
        self.running.remove(turn)

    def repeat_alone(self, turn: Turn) -> None:
        self.waiting.append(Turn(turn.job, alone=True))

    def start_again(self, turn: Turn) -> None:
        self.waiting.insert(0, Turn(turn.job, again=True))

    def _on(self, device: str) -> list[Turn]:
        return [turn for turn in self.running if turn.device == device]

    def _place(self, turn: Turn) -> str | None:
        gpus = self._machine.gpus
        if not (gpus and turn.job.uses_gpu):
            return "cpu"
        fitting = (gpu for gpu in gpus if self._fits(turn, self._on(gpu), gpus[gpu]))
        return min(fitting, key=lambda gpu: sum(map(_left, self._on(gpu))), default=None)

    @staticmethod
    def _fits(turn: Turn, others: Sequence[Turn], free: int) -> bool:
        together = [turn, *others]
        return not others or (
            len(together) <= _JOBS_PER_GPU
            and not any(each.alone for each in together)
            and _GPU_MARGIN * sum(each.job.memory for each in together) <= _GPU_BUDGET * free
        )

    def _sharing_pays(self) -> bool:
        """Five equal jobs keep two cores busy to the end only if the last three run together."""
        cores = self._machine.workers
        if not (self._machine.share_cores and 0 < len(self.waiting) < cores):
            return False
        running, waiting = sorted(map(_left, self.running)), [_left(turn) for turn in self.waiting]
        if len(running) > cores:  # The sharing has begun, and the rest were part of that decision.
            return len(running) + len(waiting) < 2 * cores
        return _together(running + waiting, cores) < _WORTH_SHARING * _in_turn(running, waiting)


def _rank(turn: Turn) -> tuple[bool, float]:
    return not turn.early, -turn.job.cost


def _left(turn: Turn) -> float:
    return turn.job.cost * (1 - min(turn.done, 1))


def _in_turn(running: Sequence[float], waiting: Sequence[float]) -> float:
    """When the last job ends, if each that waits takes the next core to come free."""
    cores = sorted(running)
    for cost in waiting:
        heapq.heapreplace(cores, cores[0] + cost)
    return max(cores)


def _together(costs: Sequence[float], cores: int) -> float:
    """When the last job ends, if all run from now on and share the cores evenly."""
    ordered = sorted(costs)
    return math.fsum(
        (cost - before) * max(1, (len(ordered) - ended) / cores)
        for ended, (before, cost) in enumerate(zip([0.0, *ordered], ordered, strict=False))
    )
