"""Asks Slurm which tasks are still to end. It uses `squeue`, since many clusters have no `sacct`."""

import os
import subprocess
from typing import NamedTuple

import psutil

from benchmark._errors import BenchError

# Any other state, such as SUSPENDED or REQUEUE_HOLD, or one that a later Slurm adds, may yet give a result.
_ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
_ENDED |= {"PREEMPTED", "REVOKED", "TIMEOUT"}
_RUNNING = {"RUNNING", "COMPLETING", "SIGNALING", "RESIZING", "STAGE_OUT"}


class Submitter(NamedTuple):
    """Whose tasks to ask for, and where."""

    user: str
    clusters: str = ""  # The value of sbatch's --clusters, if it was given.


def this_user() -> str:
    return psutil.Process().username()


def live_tasks(submitter: Submitter) -> dict[str, str]:
    """Each of the submitter's tasks that has not ended, as `running` or `queued`."""
    # --all adds hidden partitions, --states=all suspended jobs, and --array gives each task a line.
    command = ["squeue", "--noheader", "--all", "--array", "--states=all", f"--user={submitter.user}"]
    command.append("--format=%i %T")
    if submitter.clusters:
        command.append(f"--clusters={submitter.clusters}")
    # A filter such as SQUEUE_PARTITION would hide tasks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        listing = subprocess.run(
            command, capture_output=True, errors="replace", check=True, timeout=120, env=environment
        ).stdout
    except FileNotFoundError:
        return {}  # The folder was copied off the cluster.
    except subprocess.SubprocessError as error:
        raise BenchError(
            f"squeue failed: {' '.join(str(getattr(error, 'stderr', None) or error).split())}"
        ) from None
    rows = [line.split() for line in listing.splitlines() if line.lstrip()[:1].isdigit()]
    return {task: "running" if state in _RUNNING else "queued" for task, state in rows if state not in _ENDED}
