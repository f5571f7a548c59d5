"""Progress on stderr: a line per finished job, and on a terminal a bar, with the time left."""

import logging
import sys
import time
from collections.abc import Sequence

from tqdm import tqdm

from benchmark._runner.job import Job, seed_label

log = logging.getLogger("benchmark")

_QUIET_SECONDS = 60  # Without a terminal, say something at least this often.
_ANEW = "the cell is trained anew, and the earlier runs stay on disk; --trust would have reused them"
_PLAINLY = "each seed is trained plainly"


class ProgressDisplay:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._total = sum(job.cost for job in jobs)
        self._count, self._finished = len(jobs), 0
        self._done: dict[str, float] = {}
        self._noticed: set[tuple[str, str]] = set()
        self._began = self._spoke = time.monotonic()
        shown = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        self._bar = tqdm(
            total=self._total, bar_format="{percentage:3.0f}%|{bar}| {desc}", disable=not shown, leave=False
        )

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, jobs: Sequence[Job]) -> None:
        self._total += sum(job.cost for job in jobs)
        self._count += len(jobs)
        self._bar.total = self._total

    def advance(self, job: Job, fraction: float) -> None:
        self._done[job.id] = job.cost * min(fraction, 1)

    def refresh(self) -> None:
        state = f"{self._finished}/{self._count} jobs done, {self._time_left()}"
        if not self._bar.disable:
            self._bar.n = min(sum(self._done.values()), self._total)
            self._bar.set_description_str(state)
        elif time.monotonic() - self._spoke > _QUIET_SECONDS:
            self._say(logging.INFO, state)

    def notice(self, job: Job, text: str) -> None:
        if (job.runs[0].method.name, text) not in self._noticed:
            self._noticed.add((job.runs[0].method.name, text))
            self._say(logging.WARNING, f"{job.label}: {text}")

    def finish(self, job: Job) -> None:
        self.advance(job, 1)
        self._finished += 1
        causes: dict[str, list[str]] = {}
        verdict = job.verdict()
        for run in job.wanted:
            if cause := job.cause(run):
                outcome = f"failed: {cause}"
            else:
                outcome = verdict.get(run.key) or ("repeats" if job.repeats else "done")
            causes.setdefault(outcome, []).append(seed_label(run))
        for outcome, seeds in causes.items():
            text = f"[{self._finished}/{self._count}] {job.label}, {'seeds' if seeds[1:] else 'seed'}"
            text += f" {','.join(seeds)} {outcome}"
            if outcome in ("done", "repeats"):
                self._say(
                    logging.INFO, f"{text} ({self._time_left()})" if self._finished < self._count else text
                )
            elif outcome in verdict.values() and job.if_different:
                self._say(logging.WARNING, f"{text}, so {_ANEW if job.repeats else _PLAINLY}")
            else:
                self._say(logging.WARNING, text)

    def _time_left(self) -> str:
        done = sum(self._done.values())
        if not done:
            return "starting"
        return (
            f"about {tqdm.format_interval((time.monotonic() - self._began) * (self._total / done - 1))} left"
        )

    def _say(self, level: int, text: str) -> None:
        self._spoke = time.monotonic()
        with tqdm.external_write_mode(file=sys.stderr):
            log.log(level, "%s", text)
