"""Workers start alike, are replaced when spoilt, and never outlive their command."""

import os
import signal
import sys

import psutil
import pytest
from runner_support import assert_same_bits, failures, stored
from support import start_bench, wait_for, write_plugin

from benchmark._engine import devices
from benchmark._engine.devices import Health
from benchmark._runner.workers import launch, pool

pytestmark = pytest.mark.own_template
ONE_EPOCH = ("--datasets", "wdbc", "--epochs", 1)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there is each worker kept")

# Three children: a plain one, a fork that inherits every open file, and a daemon whose parent has ended.
CHILDREN = """
import subprocess, sys

def start_children(folder):
    sleeper = subprocess.Popen(["sleep", "300"])
    if not (fork := os.fork()):
        time.sleep(300)
        os._exit(0)
    detach = "setsid sleep 300 >/dev/null 2>&1 & echo $!"
    daemon = subprocess.run(detach, shell=True, stdout=subprocess.PIPE, text=True).stdout
    for child in (sleeper.pid, fork, int(daemon)):
        Path(folder, f"{child}.child").touch()
"""


def noted(folder):
    return [int(path.stem) for path in folder.glob("*.child")]


def alive(pids):
    found = []
    for pid in pids:
        try:
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.mark.oldest
@on_linux
def test_a_forked_worker_is_set_up_as_a_new_one_and_gives_its_bits(tmp_path, bench, monkeypatch):
    body = f"""
    def prepare(self, rows):
        facts = hash("text"), torch.get_num_threads(), float(torch.tensor(1e-40) * 2)
        Path({str(tmp_path)!r}, f"{{os.getpid()}}.facts").write_text(str(facts))
    """
    command = ("run", "--plugin", write_plugin(tmp_path, "mine", body), "--methods", "mine", *ONE_EPOCH)
    bench(*command, "--seeds", 7, "--results", tmp_path / "forked")
    monkeypatch.setattr(launch, "launcher", lambda threads, _: launch.Spawner(threads))
    bench(*command, "--seeds", 7, "--results", tmp_path / "new")
    assert_same_bits(stored(tmp_path / "forked"), stored(tmp_path / "new"))
    first, second = (path.read_text() for path in tmp_path.glob("*.facts"))
    assert first == second
    assert first.endswith(", 1, 0.0)")
    assert not alive(int(path.stem) for path in tmp_path.glob("*.facts"))


def test_an_error_that_spoils_the_process_fails_one_job(tmp_path, bench):
    body = """
    def prepare(self, rows):
        if rows.seed == 1 or hasattr(torch, "spoilt"):
            torch.spoilt = True
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
    """
    grid = ("--plugin", write_plugin(tmp_path, "mine", body), "--methods", "mine", "--seeds", "1,2,3")
    bench("run", *grid, *ONE_EPOCH, "--jobs", 1, "--results", tmp_path / "r")
    assert (list(failures(tmp_path / "r")), len(stored(tmp_path / "r"))) == ([("mine", 1)], 2)


def test_a_job_that_found_the_gpu_full_beside_others_is_repeated_alone(tmp_path, bench, monkeypatch):
    """The command believes in a GPU, while each worker is told to use its CPU."""
    send, sent = pool.Worker.send, []

    def redirect(worker, order):
        sent.append((order["job"]["runs"][0]["seed"], worker.device))
        send(worker, order | {"device": "cpu"})

    monkeypatch.setattr(devices, "_candidates", lambda _: ["cuda:0"])
    monkeypatch.setattr(pool.Workers, "examine", lambda *_: Health(free=80 * 2**30))
    monkeypatch.setattr(pool.Worker, "send", redirect)
    body = f"""
    def prepare(self, rows):
        tried = Path({str(tmp_path)!r}, f"{{rows.seed}}.tried")
        if rows.seed == 1 or (rows.seed == 2 and not os.path.exists(tried)):
            tried.touch()
            raise torch.OutOfMemoryError("CUDA out of memory")
    """
    grid = ("--plugin", write_plugin(tmp_path, "mine", body), "--methods", "mine,logreg", "--seeds", "1,2,3")
    outcome = bench("run", *grid, *ONE_EPOCH, "--engine", "eager", "--jobs", 6, "--results", tmp_path / "r")
    assert sorted(seed for seed, device in sent if device == "cuda:0") == [1, 1, 2, 2, 3]
    assert sorted(seed for seed, device in sent if device == "cpu") == [1, 2, 3]
    assert (list(failures(tmp_path / "r")), len(stored(tmp_path / "r"))) == ([("mine", 1)], 5)
    assert "no room beside other jobs" in outcome.err


@on_linux
def test_a_worker_that_crashes_takes_its_children_with_it(tmp_path, bench):
    body = f"""
    def prepare(self, rows):
        start_children({str(tmp_path)!r})
        os.kill(os.getpid(), 9)
    """
    plugin = write_plugin(
        tmp_path, "mine", body, imports=f"from benchmark.methods.tmc import TMC\n{CHILDREN}"
    )
    bench(
        "run", "--plugin", plugin, "--methods", "mine", *ONE_EPOCH, "--seeds", 7, "--results", tmp_path / "r"
    )
    assert "killed by SIGKILL" in failures(tmp_path / "r")["mine", 7].error
    assert (len(noted(tmp_path)), alive(noted(tmp_path))) == (3, [])


@on_linux
@pytest.mark.parametrize(
    ("sent", "to_group"),
    [("SIGKILL", False), ("SIGKILL", True), ("SIGTERM", False), ("SIGINT", False)],
)
def test_a_killed_command_leaves_no_process(tmp_path, sent, to_group):
    body = f"""
    def prepare(self, rows):
        start_children({str(tmp_path)!r})
        sum(range(10**12))  # It never lets another thread run.
    """
    on_import = f'Path({str(tmp_path)!r}, f\'{{subprocess.Popen(["sleep", "300"]).pid}}.child\').touch()'
    imports = f"from benchmark.methods.tmc import TMC\n{CHILDREN}\n{on_import}"
    grid = ("--plugin", write_plugin(tmp_path, "mine", body, imports=imports), "--methods", "mine")
    command = start_bench(
        *("run", *grid, *ONE_EPOCH, "--seeds", 7, "--results", tmp_path / "r"),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    family = []
    try:
        wait_for(lambda: len(noted(tmp_path)) >= 5)  # The command and the worker each import it.
        family = [
            *psutil.Process(command.pid).children(recursive=True),
            *map(psutil.Process, noted(tmp_path)),
        ]
        (os.killpg if to_group else os.kill)(command.pid, getattr(signal, sent))
        wait_for(lambda: not alive(member.pid for member in family), seconds=20)
        assert "Traceback" not in command.communicate(timeout=20)[1]
    finally:
        command.kill()
        for member in family:
            if member.is_running():
                member.kill()
    assert not failures(tmp_path / "r")
