"""The time left, for grids that are played through on an imagined clock."""

import random
from types import SimpleNamespace

import pytest

from benchmark._runner.forecast import Forecast
from benchmark._runner.workers.schedule import Machine, Schedule


def play(jobs, cores):
    """Each second's forecast. A job first waits out its `delay`, and then trains for its `seconds`."""
    schedule, forecast, started, said = Schedule(jobs, Machine(cores, 1)), Forecast(0), {}, []
    forecast.add(jobs)
    while schedule.waiting or schedule.running:
        now = len(said)
        for turn in iter(schedule.start_next, None):
            started[turn] = now
            forecast.start(turn.job, now)
        for turn in list(schedule.running):
            if (done := (now + 1 - started[turn] - turn.job.delay) / turn.job.seconds) > 0:
                forecast.advance(turn.job, done, now + 1)
            if done >= 1:
                schedule.end(turn)
        said.append(forecast.seconds_left(now + 1))
    return said


def job(cell, seed, cost, seconds, delay=0):
    facts = {"cost": cost, "seconds": seconds, "delay": delay, "memory": 0, "uses_gpu": False}
    return SimpleNamespace(id=(cell, seed), label=cell, **facts)


@pytest.mark.parametrize("seed", range(4))
def test_after_a_tenth_of_the_work_it_is_within_a_third(seed):
    """The machine's speed is unknown, each guess is a little off, and the largest is twice too high."""
    rng, jobs = random.Random(seed), []
    speed = rng.uniform(0.5, 2)
    for cell, cost in enumerate([110, 50, 45, 30, 30, 25, 20, 15, 10, 10]):
        seconds = cost * speed * (rng.uniform(0.85, 1.15) if cell else 0.5)
        jobs += [job(cell, each, cost, seconds, speed * (1 if each else 15)) for each in range(5)]
    said = play(jobs, 2)
    for now in range(len(said) // 10, 9 * len(said) // 10):
        assert said[now] == pytest.approx(len(said) - now - 1, rel=1 / 3)


def test_a_cluster_that_tells_only_of_ended_jobs_gets_a_forecast():
    jobs, forecast = [job(0, seed, 7, 0) for seed in range(4)], Forecast(100)
    forecast.add(jobs)
    assert forecast.seconds_left(110) is None
    forecast.advance(jobs[0], 1, 120)
    assert forecast.seconds_left(120) == pytest.approx(60)
