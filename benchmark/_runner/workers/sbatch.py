"""Submits tasks as one Slurm job array, through submitit. The rules here are those of sbatch's manual."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmark._errors import BenchError

Options = Mapping[str, str | bool]  # Without their dashes. A flag's value is True.

_ARRAY_SIZE = 1000  # Slurm's default MaxArraySize is 1001.
_MINUTES = 240  # The default time limit. A job that reaches it is queued again, and resumes.
_REQUEUES = 20
_WARNING_SECONDS = 20  # Before the time limit, to queue again.
_MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")  # They exclude each other.
_GPU_COUNTS = ("gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task")
_GPU_LISTS = ("gres", "tres-per-task")
_ODD_VARIABLES = {"time": "SBATCH_TIMELIMIT", "mem": "SBATCH_MEM_PER_NODE", "array": "SBATCH_ARRAY_INX"}
_CLIENT_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")  # They say how to reach Slurm.


def value_of(option: str, given: Options) -> str:
    """An option as the user set it, with `--slurm` or in the environment. Empty if neither."""
    return str(given.get(option, os.environ.get(_variable(option), "")))


def asks_for_gpu(given: Options) -> bool:
    counts = [value_of(option, given) for option in _GPU_COUNTS]
    listed = [item for option in _GPU_LISTS for item in value_of(option, given).split(",")]
    counts += [item for item in listed if re.match(r"(gres[/:])?(gpu|mps|shard)\b", item)]
    return any(count and not re.search(r"(^|[:=])0$", count) for count in counts)


def with_defaults(given: Options, threads: int, memory: int, gpu: bool) -> dict[str, str | bool]:
    """The options for jobs that need at most `memory` bytes."""
    options: dict[str, str | bool] = {}
    if not value_of("cpus-per-gpu", given):
        options["cpus-per-task"] = str(threads)
    if not any(value_of(option, given) for option in _MEMORY_OPTIONS):
        options["mem"] = f"{max(2048, 2 * memory // 2**20)}M"
    if not value_of("no-requeue", given):
        options["requeue"] = True  # Where JobRequeue=0, a job could not resume after its time limit.
    options |= given
    if gpu and not asks_for_gpu(given):
        options["gres"] = ",".join(filter(None, [value_of("gres", given), "gpu:1"]))
    return options


def minutes(limit: str) -> int:
    """A time limit in any of Slurm's spellings."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", limit):
        raise BenchError(f"--slurm time={limit} is not a time limit: give minutes, H:MM:SS or DAYS-HOURS")
    days, _, clock = limit.rpartition("-")
    parts = clock.split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
    return int(days or 0) * 24 * 60 + math.ceil(seconds / 60)


def array_size() -> int:
    """The most tasks that this cluster takes in one array."""
    try:
        settings = subprocess.run(
            ["scontrol", "show", "config"], capture_output=True, errors="replace", check=True, timeout=120
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return _ARRAY_SIZE  # If that is too many, sbatch will say so.
    limits = re.findall(r"\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", settings)
    return max(1, min([_ARRAY_SIZE, *map(int, limits)]))  # With 0 there are no arrays, and one task is none.


def submit(
    tasks: Sequence[Callable[[], None]], options: Options, setup: Sequence[str], logs: Path
) -> list[str]:
    """Return each task's ID as `squeue` writes it."""
    try:
        import submitit
        from submitit.core.utils import FailedJobError, FailedSubmissionError
    except ImportError:
        raise BenchError("--executor slurm needs submitit: pip install submitit") from None
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise BenchError("--executor slurm needs sbatch and srun, which are not on this machine's PATH")
    if pattern := re.search(r"%\d*[%AabJjNnrSstux]|\\", str(logs)):
        raise BenchError(f"Slurm would take {pattern[0]} in {logs} for a pattern: choose another --results")
    others = dict(options)
    # srun inherits neither the processors (since 22.05) nor, after --export=NONE, what `setup` exports.
    step = ["--ntasks=1", "--export=ALL"]
    step += [f"--cpus-per-task={options['cpus-per-task']}"] if "cpus-per-task" in options else []
    executor = submitit.SlurmExecutor(
        str(logs), max_num_timeout=_REQUEUES, python=shlex.quote(sys.executable)
    )
    executor.update_parameters(
        time=minutes(str(others.pop("time", _MINUTES))),  # submitit computes with it before it requeues.
        job_name=others.pop("job-name", "tmur-bench"),
        signal_delay_s=_WARNING_SECONDS,
        additional_parameters=others,
        setup=list(setup),
        srun_args=step,
        wckey=None,
    )
    try:
        with _environment_for(options):
            return [job.job_id for job in executor.submit_array(tasks)]
    except (FailedJobError, FailedSubmissionError) as error:
        raise BenchError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from None


def _variable(option: str) -> str:
    return _ODD_VARIABLES.get(option, f"SBATCH_{option.upper().replace('-', '_')}")


@contextmanager
def _environment_for(options: Options) -> Iterator[None]:
    """Hide the variables that would override the script's options, and those of a job that we run inside."""
    hidden = {_variable(option) for option in (*options, "array", "signal", "wait")}
    if options.keys() & set(_MEMORY_OPTIONS):
        hidden |= set(map(_variable, _MEMORY_OPTIONS))
    if "SLURM_JOB_ID" in os.environ:
        inherited = (name for name in os.environ if name.startswith(("SLURM_", "SRUN_")))
        hidden |= {name for name in inherited if not name.startswith(_CLIENT_VARIABLES)}
    saved = {name: os.environ.pop(name) for name in hidden if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(saved)
