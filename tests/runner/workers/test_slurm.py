"""Against a real one-node Slurm, which the tests start on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from runner_support import QUICK, assert_same_bits, failures, stored
from support import require, wait_for, write_plugin

PATH = f"{os.environ['PATH']}:/usr/sbin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    programs = [shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")]
    require(all(programs) and os.geteuid() == 0, "a test cluster needs root, and Slurm and munge installed")
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        home = Path(name)
        home.chmod(0o755)
        (home / "key").write_bytes(os.urandom(1024))
        (home / "key").chmod(0o600)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
            "SlurmUser": getpass.getuser(),
            "AuthInfo": f"socket={home}/munge",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MpiDefault": "none",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "StateSaveLocation": home / "state",
            "SlurmdSpoolDir": home / "spool",
            "SlurmctldPidFile": home / "controller.pid",
            "SlurmdPidFile": home / "node.pid",
            "NodeName": "localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
            "PartitionName": "main Nodes=ALL Default=YES State=UP\nPartitionName=hidden Nodes=ALL Hidden=YES",
        }
        (home / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        for folder in ("state", "spool"):
            (home / folder).mkdir()
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        files = [f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "seed")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        daemons = [subprocess.Popen([programs[0], "-F", "-f", f"--socket={home}/munge", *files], **quiet)]
        try:
            wait_for((home / "munge").exists)
            daemons.append(subprocess.Popen([programs[1], "-D"], **quiet))
            daemons.append(subprocess.Popen([programs[2], "-D", "-N", "localhost"], **quiet))
            wait_for(lambda: slurm("sinfo", "--noheader", "--format=%t") == ["idle"])
            yield
        finally:
            slurm("scancel", f"--user={getpass.getuser()}")
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def queued():
    return slurm("squeue", "--noheader", "--array", "--format=%i")


def test_a_followed_array_gives_the_bits_of_local_shards(cluster, tmp_path, bench):
    grid = ("run", "--methods", "tmc", *QUICK, "--conditions", "noise-0.5", "--scenarios", "label-noise-0.2")
    options = ("--executor", "slurm", "--slurm", "partition=hidden", "--slurm", "time=0:10:00")
    results = tmp_path / "50% R&D's $HOME"
    outcome = bench(*grid, *options, "--slurm-setup", f"touch {tmp_path}/set-up", "--results", results)
    assert outcome.out.startswith("2 runs finished, 0 reused, 0 failed\n")
    assert (tmp_path / "set-up").exists()
    assert "wdbc[label-noise-0.2],7,last,noise-0.5,accuracy" in bench("export", "--results", results).out
    for share in ("1/2", "2/2"):
        assert "1 runs finished" in bench(*grid, "--results", tmp_path / "local", "--shard", share).out
    assert_same_bits(stored(results), stored(tmp_path / "local"))


def test_queued_jobs_are_not_submitted_twice_and_keep_their_code(cluster, tmp_path, bench, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Where the jobs start too, so the edited files are within their reach.
    (tmp_path / "sizes.py").write_text("WIDTH = 4\n")
    plugin = write_plugin(tmp_path, "mine", imports="import sizes\nfrom benchmark.methods.tmc import TMC")
    results = ("--results", tmp_path / "r")
    command = (
        "run",
        "--plugin",
        plugin,
        "--methods",
        "mine",
        *QUICK,
        *results,
        "--executor",
        "slurm",
        "--detach",
    )
    assert bench(*command, "--slurm", "hold").out.startswith("2 runs queued")
    tasks = queued()
    assert "2 jobs were already queued" in bench(*command).err
    assert queued() == tasks
    assert "0 finished, 0 running, 2 queued" in bench("status", *results).out

    slurm("scancel", tasks[0])
    wait_for(lambda: len(queued()) == 1)
    assert "submitted 1 jobs" in bench(*command, "--slurm", "hold").err
    plugin.write_text("raise SyntaxError")
    (tmp_path / "sizes.py").write_text("WIDTH = 5\n")
    slurm("scontrol", "release", ",".join(queued()))
    wait_for(lambda: not queued())
    assert (len(stored(tmp_path / "r")), failures(tmp_path / "r")) == (2, {})


def test_a_refused_or_broken_job_says_why(cluster, tmp_path, bench):
    command = (
        "run",
        "--methods",
        "tmc",
        *QUICK,
        "--seeds",
        "7",
        "--executor",
        "slurm",
        "--results",
        tmp_path,
    )
    refused = bench(*command, "--slurm", "partition=nowhere")
    assert (refused.code, "nvalid partition" in refused.err) == (2, True)
    assert bench(*command, "--slurm-setup", "exit 1").code == 1
    assert "ended without a result" in failures(tmp_path)["tmc", 7].error


def test_a_job_near_its_time_limit_is_queued_again_and_resumes(cluster, tmp_path, bench):
    body = f"""
    traceable = True

    def stages(self):
        def stall(epoch):
            while epoch == 2 and not Path({str(tmp_path / "go")!r}).exists():
                time.sleep(0.05)
            return 1.0

        return [bench.Stage(3, bench.Adam(0.01), lr_factor=stall)]
    """
    grid = (
        "run",
        "--plugin",
        write_plugin(tmp_path, "long", body),
        "--methods",
        "long",
        *QUICK,
        *("--engine", "traced"),
        "--seeds",
        "7",
    )
    options = ("--executor", "slurm", "--detach", "--slurm-setup", "export BENCH_CHECKPOINT_SECONDS=0")
    bench(*grid, *options, "--slurm", "time=5", "--results", tmp_path / "r")
    wait_for(lambda: list(tmp_path.glob("r/work/checkpoints/*/*.safetensors")))
    (task,) = queued()
    slurm("scancel", "--signal=USR2", task)  # What Slurm sends shortly before the limit.
    wait_for(lambda: slurm("squeue", "--noheader", "--format=%T") == ["PENDING"])
    (tmp_path / "go").touch()
    slurm("scancel", task)  # Slurm makes a requeued job wait two minutes, so a new one takes its place.
    wait_for(lambda: not queued())
    assert bench(*grid, "--executor", "slurm", "--results", tmp_path / "r").code == 0
    assert "resuming after epoch 1" in "".join(
        log.read_text() for log in tmp_path.glob("r/work/slurm/*/*_log.*")
    )
    bench(*grid, "--results", tmp_path / "local")
    assert_same_bits(stored(tmp_path / "r"), stored(tmp_path / "local"))
