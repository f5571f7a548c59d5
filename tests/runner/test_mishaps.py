"""Crashes, kills and full disks lose nothing that had finished."""

import signal

import psutil
import pytest
from runner_support import QUICK, assert_same_bits, failures, stored
from support import run_bench, start_bench, wait_for, write_plugin

resource = pytest.importorskip("resource")

FAULTS = {
    "raises": ("raise KeyError('oops')", "KeyError: 'oops'"),
    "exits": ("raise SystemExit(3)", "SystemExit: 3"),
    "greedy": ("torch.empty(2**60, dtype=torch.uint8)", "out of memory"),
    "killed": ("os.kill(os.getpid(), 9)", "killed by SIGKILL"),
    "diverges": ("return terms | {'extra': 1 / (progress.epoch - 2)}", "'extra' is not finite in epoch 2"),
}


def test_each_failure_keeps_its_cause_and_the_others_go_on(tmp_path, bench):
    command = [
        "run",
        "--methods",
        f"tmc,{','.join(FAULTS)}",
        *QUICK,
        "--seeds",
        "7",
        "--results",
        tmp_path / "r",
    ]
    for name, (line, _) in FAULTS.items():
        body = f"""
        def loss(self, batch, progress):
            print('chatter')
            terms = super().loss(batch, progress)
            if not Path({str(tmp_path / "mended")!r}).exists():
                {line}
            return terms
        """
        command += ["--plugin", write_plugin(tmp_path, name, body)]
    outcome = bench(*command, "--jobs", "1")
    assert (outcome.code, outcome.out.splitlines()[0]) == (1, "1 runs finished, 0 reused, 5 failed")
    status, failed = bench("status", "--results", tmp_path / "r").out, failures(tmp_path / "r")
    for name, (_, cause) in FAULTS.items():
        assert cause in failed[name, 7].error
        assert cause in status
    assert "raises.py" in failed["raises", 7].traceback
    exported = bench("export", "--results", tmp_path / "r").out.splitlines()[1:]
    assert {line.partition(",")[0] for line in exported} == {"tmc[epochs=2]"}

    (tmp_path / "mended").touch()
    assert bench(*command, "--jobs", "1").out.startswith("5 runs finished, 1 reused, 0 failed\n")
    assert not failures(tmp_path / "r")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_after_an_interruption_the_same_command_does_only_the_rest(tmp_path, bench, sent, code):
    body = f"""
    def prepare(self, rows):
        while rows.seed == 7 and not Path({str(tmp_path / "go")!r}).exists():
            Path({str(tmp_path / "stalled")!r}).touch()
            time.sleep(0.05)
    """
    command = (
        "run",
        "--plugin",
        write_plugin(tmp_path, "stalls", body),
        "--methods",
        "stalls",
        *QUICK,
        "--jobs",
        "1",
    )
    results = tmp_path / "r"

    def summary():
        return bench("status", "--results", results).out.rstrip().rpartition("\n")[2]

    process = start_bench(
        *command, "--results", results, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        wait_for((tmp_path / "stalled").exists)
        wait_for(lambda: summary().startswith("1 finished, 1 running"))
        workers = psutil.Process(process.pid).children()
        process.send_signal(sent)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == code
    wait_for(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    assert summary() == "1 finished, 0 running, 0 queued, 1 interrupted, 0 failed"

    (tmp_path / "go").touch()
    assert bench(*command, "--results", results).out.startswith("1 runs finished, 1 reused, 0 failed\n")
    assert summary() == "2 finished, 0 running, 0 queued, 0 interrupted, 0 failed"
    bench(*command, "--results", tmp_path / "whole")
    assert_same_bits(stored(results), stored(tmp_path / "whole"))


def test_a_disk_that_takes_no_more_stops_the_command_and_harms_nothing(tmp_path, bench):
    command = ("run", "--methods", "tmc", *QUICK, "--results", tmp_path, "--jobs", "1")
    bench(*command, "--seeds", "3407")
    before = stored(tmp_path)
    outcome = run_bench(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert (outcome.code, "Traceback" in outcome.err) == (1, False)
    assert f"cannot write to {tmp_path}" in outcome.err
    assert_same_bits(stored(tmp_path), before)
    assert not list(tmp_path.rglob("*.partial"))
    assert bench(*command).out.startswith("1 runs finished, 1 reused, 0 failed\n")
