"""Progress on stderr: a line per finished job, and on a terminal a bar, with the time left."""

import logging
import sys
import time
from collections.abc import Sequence

from tqdm import tqdm

from benchmark._runner.forecast import Forecast
from benchmark._runner.job import Job, seed_label

log = logging.getLogger("benchmark")

_QUIET_SECONDS = 60  # Without a terminal, say something at least this often.
_BAR_SECONDS = 0.2
_ANEW = "the cell is trained anew, and the earlier runs stay on disk; --trust would have reused them"
_PLAINLY = "each seed is trained plainly"


class ProgressDisplay:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._count = self._finished = 0
        self._noticed: set[tuple[str, str]] = set()
        self._spoke = time.monotonic()
        self._forecast = Forecast(self._spoke)
        self.add(jobs)
        shown = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
        self._bar = tqdm(
            total=1, bar_format="{percentage:3.0f}%|{bar}| {desc}", disable=not shown, leave=False
        )

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, jobs: Sequence[Job]) -> None:
        self._count += len(jobs)
        self._forecast.add(jobs)

    def start(self, job: Job) -> None:
        self._forecast.start(job, time.monotonic())

    def advance(self, job: Job, fraction: float) -> None:
        self._forecast.advance(job, fraction, time.monotonic())

    def refresh(self) -> None:
        if time.monotonic() - self._spoke < (_QUIET_SECONDS if self._bar.disable else _BAR_SECONDS):
            return
        state = f"{self._finished}/{self._count} jobs done, {self._time_left()}"
        if self._bar.disable:
            self._say(logging.INFO, state)
        else:
            self._spoke, self._bar.n = time.monotonic(), self._forecast.share_done()
            self._bar.set_description_str(state)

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
        left = self._forecast.seconds_left(time.monotonic())
        return "starting" if left is None else f"about {tqdm.format_interval(left)} left"

    def _say(self, level: int, text: str) -> None:
        self._spoke = time.monotonic()
        with tqdm.external_write_mode(file=sys.stderr):
            log.log(level, "%s", text)
