"""`make gpu-check`, rehearsed on a CPU."""

import numpy as np
import pytest
import torch
from support import write_plugin
from torch.nn.functional import dropout

from benchmark._plugins.loading import select_one
from speed import agreement, gpu_check
from speed.commands import Timing


def test_a_rehearsal_without_datasets_writes_one_file(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(gpu_check, "MAIN_METHODS", "tmc")
    out = tmp_path / "found.md"
    options = ["--device", "cpu", "--methods", "tmc,svm", "--datasets", "wdbc,msrcv1", "--jobs", "1"]
    code = gpu_check.main([*options, "--out", str(out)])
    text = out.read_text(encoding="utf-8")
    assert code == 0, text
    for expected in (
        "no GPU ran",
        "| tmc | 0, 0 |",
        "Real datasets: wdbc.",
        "settings: msrcv1.",
    ):
        assert expected in text
    assert ("10 of 10 runs; 10 graph" in text, "svm" in text) == (True, False)


def test_a_crash_costs_one_method_and_a_time_limit_the_rest(tmp_path, monkeypatch):
    check = gpu_check.Check(type("Options", (), {"seconds": 1}), "cpu", tmp_path)
    line = '{"method": "%s", "found": {"device": [true, "0"]}}\n'
    answers = iter([Timing(1, 0, -11, line % "a", "trace\nSegfault"), Timing(1, 0, None, line % "c", "")])
    monkeypatch.setattr(gpu_check, "python", lambda *_, **__: next(answers))
    found = {name: cells["device"][1] for name, cells in check._compare("abcde", 0).items()}
    late = "stopped at the time limit"
    assert found == {"a": "0", "b": "exit code -11: Segfault", "c": "0", "d": late, "e": late}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_method_that_differs_on_the_device_is_caught(tmp_path, dtype):
    body = """
    def prepare(self, rows):
        if rows.device == "cpu:0":
            next(self.parameters())[0].add_(0.05)
    """
    entry = select_one("mine", [write_plugin(tmp_path, "mine", body)])
    assert agreement.compare(entry, "cpu", "device", dtype) == (True, "0")
    agrees, text = agreement.compare(entry, "cpu:0", "device", dtype)
    assert (agrees, text.startswith("differs by")) == (False, True)


def test_neither_a_fallback_nor_a_nan_counts_as_agreement():
    def trained(value, path="graph"):
        return agreement.Trained({"x": np.array([value, 200.0])}, path, "it drew")

    assert agreement.verdict(trained(1 + 1e-9), trained(1), "graph", "float64") == (True, "1e-09")
    assert agreement.verdict(trained(1, "eager"), trained(1), "graph", "float64") == (
        False,
        "fell back to eager: it drew",
    )
    assert not agreement.verdict(trained(np.nan), trained(np.nan), "graph", "float64")[0]


@pytest.mark.parametrize(
    "draw",
    [
        lambda device: torch.randint(9, (40,), device=device),
        lambda device: torch.rand(40, device=device),
    ],
)
def test_draws_for_another_device_come_from_the_cpus_generator(draw):
    torch.manual_seed(0)
    draw("cpu")
    expected = torch.get_rng_state()
    torch.manual_seed(0)
    with agreement.DrawsOnCpu():
        assert draw("meta").is_meta
    assert torch.equal(torch.get_rng_state(), expected)


def test_the_dropout_that_a_gpu_would_call_draws_the_cpus_mask():
    ones = torch.ones(50, 7, dtype=torch.float64)
    torch.manual_seed(0)
    expected = dropout(ones, 0.3)
    torch.manual_seed(0)
    with agreement.DrawsOnCpu():
        torch.testing.assert_close(torch.native_dropout(ones, 0.3, True)[0], expected)
