"""The order and places of jobs, played through on an imagined machine."""

import random
from types import SimpleNamespace

import pytest

from benchmark._runner.workers.schedule import Machine, Schedule

GB = 2**30


def job(cost=1.0, memory=GB, uses_gpu=True, label="a cell"):
    return SimpleNamespace(label=label, cost=cost, memory=memory, uses_gpu=uses_gpu)


def fill(schedule):
    return list(iter(schedule.start_next, None))


def play(jobs, machine):
    """The time at which all have ended, if the jobs that run share the cores evenly, and the most at once."""
    schedule, clock, most = Schedule(jobs, machine), 0.0, 0
    while fill(schedule) or schedule.running:
        running = schedule.running
        most = max(most, len(running))
        first = min(running, key=lambda turn: turn.job.cost * (1 - turn.done))
        work = first.job.cost * (1 - first.done)
        clock += work * max(1, len(running) / machine.workers)
        for turn in running:
            turn.done += work / turn.job.cost
        schedule.end(first)
    assert not schedule.waiting
    return clock, most


@pytest.mark.parametrize(("count", "cores"), [(5, 2), (3, 2), (4, 2), (5, 4), (10, 4)])
def test_equal_jobs_leave_no_core_idle(count, cores):
    clock, _ = play([job() for _ in range(count)], Machine(cores, 100 * GB, share_cores=True))
    assert clock == pytest.approx(count / cores)


def test_a_limit_on_workers_or_memory_is_never_exceeded_to_share_cores():
    five = [job() for _ in range(5)]
    assert play(five, Machine(2, 100 * GB)) == play(five, Machine(2, 2 * GB, share_cores=True)) == (3, 2)


def test_sharing_cores_never_delays_the_end():
    rng = random.Random(0)
    for _ in range(300):
        jobs, cores = [job(rng.lognormvariate(0, 1)) for _ in range(rng.randint(1, 12))], rng.randint(1, 5)
        shared, most = play(jobs, Machine(cores, 100 * GB, share_cores=True))
        assert shared <= play(jobs, Machine(cores, 100 * GB))[0] + 1e-9
        assert most < max(2, 2 * cores)


def test_the_longest_job_that_fits_in_memory_goes_first_and_any_may_try_alone():
    huge, long, wide, short = job(9, 50 * GB), job(5, 3 * GB), job(4, 3 * GB), job(1, GB)
    schedule = Schedule([short, wide, long, huge], Machine(4, 4 * GB))
    (turn,) = fill(schedule)
    assert turn.job is huge
    schedule.end(turn)
    assert [turn.job for turn in fill(schedule)] == [long, short]


def test_a_second_core_starts_another_cell_and_does_not_wait_for_the_first_to_compile():
    jobs = [job(cost, label=label) for label, cost in (("short", 1), ("long", 9)) for _ in range(3)]
    started = fill(Schedule(jobs, Machine(4, 100 * GB)))
    assert [turn.job.label for turn in started] == ["long", "short", "long", "long"]


def test_stacks_share_each_gpu_within_its_memory():
    machine = Machine(64, 500 * GB, {"cuda:0": 20 * GB, "cuda:1": 10 * GB, "cuda:2": GB, "mps": 0})
    places = [turn.device for turn in fill(Schedule([job(memory=2 * GB) for _ in range(20)], machine))]
    assert [places.count(gpu) for gpu in machine.gpus] == [4, 2, 1, 1]
    assert len(fill(Schedule([job() for _ in range(20)], Machine(64, 500 * GB, {"cuda:0": 80 * GB})))) == 8


def test_a_method_that_never_uses_the_gpu_runs_on_the_cpu_meanwhile():
    jobs = [job(9), job(8), job(7), job(1, uses_gpu=False)]
    turns = fill(Schedule(jobs, Machine(3, 100 * GB, {"cuda:0": 80 * GB})))
    assert [(turn.job.cost, turn.device) for turn in turns] == [(9, "cuda:0"), (1, "cpu"), (8, "cuda:0")]


def test_a_crowded_job_gets_the_gpu_to_itself():
    schedule = Schedule([job(2), job(1)], Machine(4, 100 * GB, {"cuda:0": 80 * GB}))
    crowded, other = fill(schedule)
    assert crowded.shared
    schedule.end(crowded)
    schedule.repeat_alone(crowded)
    assert not fill(schedule)
    schedule.end(other)
    (again,) = fill(schedule)
    assert (again.job, again.shared) == (crowded.job, False)
