"""The time left. A job's cost is a guess, so each cell's is corrected by the pace that it shows."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmark._runner.job import Job

_TELLING_SHARE = 0.02  # Of a job. Less shows no pace.


@dataclass
class _Course:
    cell: str
    cost: float
    started: float | None = None
    first: tuple[float, float] | None = None  # The time and the fraction done, at its first report.
    time: float = 0.0  # Of its latest report.
    done: float = 0.0

    def pace(self) -> float | None:
        """Seconds for a unit of cost. Until it ends, they leave out its start, when it may have compiled."""
        if self.done == 1 and self.started is not None:
            return (self.time - self.started) / self.cost
        if self.first and self.done - self.first[1] >= _TELLING_SHARE:
            return (self.time - self.first[0]) / (self.cost * (self.done - self.first[1]))
        return None


@dataclass
class Forecast:
    """All times are readings of one clock."""

    began: float
    _courses: dict[str, _Course] = field(default_factory=dict)
    _width: int = 1  # The most jobs that have run at once.

    def add(self, jobs: Sequence[Job]) -> None:
        self._courses |= {job.id: _Course(job.label, max(job.cost, 1e-3)) for job in jobs}

    def start(self, job: Job, now: float) -> None:
        self.add([job])
        self._courses[job.id].started = now
        running = sum(each.started is not None and each.done < 1 for each in self._courses.values())
        self._width = max(self._width, running)

    def advance(self, job: Job, fraction: float, now: float) -> None:
        course = self._courses[job.id]
        course.time, course.done = now, min(fraction, 1)
        course.first = course.first or (now, course.done)

    def share_done(self) -> float:
        courses = self._courses.values()
        return sum(each.cost * each.done for each in courses) / (sum(each.cost for each in courses) or 1)

    def seconds_left(self, now: float) -> float | None:
        shown = defaultdict(list)
        for course in self._courses.values():
            if pace := course.pace():
                shown[course.cell].append(pace)
        if not shown:  # A cluster tells only which jobs have ended.
            ended = any(each.done == 1 for each in self._courses.values())
            return (now - self.began) * (1 / self.share_done() - 1) if ended else None
        by_cell = {cell: statistics.fmean(paces) for cell, paces in shown.items()}
        usual = statistics.median_high(by_cell.values())
        unfinished = [each for each in self._courses.values() if each.done < 1]
        left = [x.cost * (1 - x.done) * (x.pace() or by_cell.get(x.cell, usual)) for x in unfinished]
        return max([sum(left) / self._width, *left])
