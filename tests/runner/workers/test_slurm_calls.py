"""What is said to Slurm's programs, and what is made of their answers. Shell scripts stand in for them."""

import getpass
import importlib.util
import os

import pytest
from runner_support import QUICK
from support import require

from benchmark import BenchError
from benchmark._runner.workers import sbatch, squeue

pytestmark = [pytest.mark.oldest, pytest.mark.skipif(os.name != "posix", reason="it needs a shell")]


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a script on the PATH. Each call adds its arguments and environment to the file that is returned."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith(("SBATCH_", "SLURM_"))]:
        monkeypatch.delenv(name)

    def install(name, body=""):
        calls = tmp_path / f"{name}.calls"
        note = f"{{ echo \"$@\"; env | grep -E '^(SQUEUE|SBATCH|SLURM)_'; }} >> '{calls}'"
        (tmp_path / name).write_text(f"#!/bin/sh\n{note}\n{body}\nexit 0\n")
        (tmp_path / name).chmod(0o755)
        return calls

    return install


def test_squeue_is_asked_for_all_of_one_users_tasks_and_no_others(program, monkeypatch):
    states = "RUNNING PENDING SUSPENDED REQUEUE_HOLD COMPLETING COMPLETED CANCELLED TIMEOUT OUT_OF_MEMORY"
    listing = "".join(f"41_{index} {state}\n" for index, state in enumerate(states.split()))
    calls = program("squeue", f"printf 'CLUSTER: far\n{listing}'")
    monkeypatch.setenv("SQUEUE_PARTITION", "debug")
    live = squeue.live_tasks(squeue.Submitter("ada", "far"))
    assert live == dict.fromkeys(("41_0", "41_4"), "running") | dict.fromkeys(
        ("41_1", "41_2", "41_3"), "queued"
    )
    assert {"--user=ada", "--all", "--array", "--states=all", "--clusters=far"} <= set(
        calls.read_text().split()
    )
    assert "SQUEUE_PARTITION" not in calls.read_text()


def test_a_controller_that_does_not_answer_is_not_taken_for_an_empty_queue(program):
    program("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    with pytest.raises(BenchError, match="Unable to contact"):
        squeue.live_tasks(squeue.Submitter("ada"))


def test_time_limits_are_read_as_sbatch_reads_them():
    limits = {"90": 90, "10:30": 11, "2:00:00": 120, "1-2": 1560, "1-0:30": 1470, "0-1:00:01": 61, "0": 0}
    assert {limit: sbatch.minutes(limit) for limit in limits} == limits


def test_a_gpu_is_recognised_in_each_spelling(program):
    asking = ["gpus=1", "gpus-per-node=a100:2", "gres=gpu", "gres=tmp:10G,gpu:10", "tres-per-task=gres/gpu=1"]
    others = ["gpus=0", "gres=gpu:0", "gres=tmp:10G", "gres-flags=enforce-binding", "partition=gpu"]
    assert [text for text in asking + others if sbatch.asks_for_gpu(dict([text.split("=", 1)]))] == asking


def test_defaults_never_clash_with_the_users_options(program, monkeypatch):
    def options(given, gpu=False):
        return sbatch.with_defaults(given, 2, 3 * 2**30, gpu)

    assert options({}) == {"cpus-per-task": "2", "mem": "6144M", "requeue": True}
    given = {"cpus-per-gpu": "4", "mem-per-gpu": "8G", "no-requeue": True, "gpus": "1"}
    assert options(given, gpu=True) == given
    assert "mem" in options({"mem-bind": "local"})
    assert options({"gres": "tmp:10G"}, gpu=True)["gres"] == "tmp:10G,gpu:1"
    monkeypatch.setenv("SBATCH_MEM_PER_CPU", "4G")
    assert "mem" not in options({})


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ("MaxArraySize = 100001", 1000),
        ("MaxArraySize = 0", 1),
        ("MaxArraySize            = 1001\nSchedulerParameters = defer,max_array_tasks=50", 50),
    ],
)
def test_arrays_keep_within_the_clusters_limit(program, settings, size):
    program("scontrol", f"echo '{settings}'")
    assert sbatch.array_size() == size


@pytest.fixture
def submit(program, tmp_path, bench):
    """Submit to an imitated Slurm, and return the outcome, the scripts, and the record of sbatch's calls."""
    require(importlib.util.find_spec("submitit"), "submitit is not installed")
    calls = program("sbatch", "echo Submitted batch job $$")
    for name in ("srun", "squeue", "scontrol", "sacct"):
        program(name)

    def run(*options, results=tmp_path / "r"):
        outcome = bench("run", *QUICK, "--executor", "slurm", "--detach", "--results", results, *options)
        return outcome, [path.read_text() for path in results.glob("work/slurm/*/*_submission.sh")], calls

    return run


def test_the_options_given_reach_the_job_and_its_step(submit, monkeypatch, tmp_path, bench):
    around = {"SBATCH_PARTITION": "debug", "SBATCH_ACCOUNT": "lab", "SLURM_JOB_ID": "5", "SLURM_CONF": "here"}
    for name, value in around.items():
        monkeypatch.setenv(name, value)
    _, (script,), calls = submit("--methods", "tmc", "--threads", 3, "--slurm", "partition=long")
    assert "#SBATCH --partition=long" in script
    assert "--cpus-per-task=3" in script.partition("\nsrun ")[2]
    assert [name for name in around if name in calls.read_text()] == ["SBATCH_ACCOUNT", "SLURM_CONF"]
    assert around.items() <= dict(os.environ).items()
    bench("status", "--results", tmp_path / "r")
    assert f"--user={getpass.getuser()} " in (tmp_path / "squeue.calls").read_text()


def test_a_method_that_never_uses_a_gpu_asks_for_none(submit):
    _, scripts, _ = submit("--methods", "tmc,logreg", "--device", "cuda")
    assert sorted("--gres=gpu:1" in script for script in scripts) == [False, True]


def test_a_folder_that_slurm_would_misread_is_refused(submit, tmp_path):
    outcome, scripts, _ = submit("--methods", "tmc", results=tmp_path / "20%test")
    assert (outcome.code, scripts) == (2, [])
    assert "would take %t" in outcome.err
