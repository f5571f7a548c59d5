"""The graph path: through the stand-in on a CPU, and as a CUDA graph where there is a GPU."""

import numpy as np
import pytest
import torch
from engine_support import BRIEF, EAGER, Busy, Plain, assert_same_models, fit

import benchmark as bench
from benchmark._engine.fast import recording
from benchmark._engine.plan import Plan
from benchmark.methods.tmur import TMUR

GRAPH = Plan("graph", 3)
CPU = torch.device("cpu")
DEVICES = [
    "cpu",
    pytest.param(
        "cuda:0",
        marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU that torch can use"),
    ),
]
SMALL_TMUR = TMUR.Config(epochs=5, batch_size=16, width=8, expert_width=8, dropout=0.4)


@pytest.mark.oldest
@pytest.mark.parametrize("device", DEVICES)
def test_graphs_train_and_score_as_the_plain_loop_does_for_each_seed_alone(device):
    together, alone = (fit(TMUR, SMALL_TMUR, plan, scored=True, device=device) for plan in (GRAPH, EAGER))
    assert [(each.plan.path, each.plan.notice) for each in together] == [("graph", "")] * 3
    assert_same_models(together, alone, 1e-6)  # The rate is float32 in a graph.
    for ours, theirs in zip(together, alone, strict=True):
        assert list(ours.history.curves) == list(theirs.history.curves)
        for name, curve in theirs.history.curves.items():
            np.testing.assert_allclose(ours.history.curves[name], curve, atol=1e-6)
        for rule, best in theirs.history.best.items():
            assert ours.history.best[rule] == pytest.approx(best, abs=1e-5)


def test_graphs_serve_buffers_hooks_and_stages():
    results = fit(Busy, BRIEF, GRAPH, count=32, scored=True)
    assert results[0].plan.path == "graph"
    assert_same_models(results, fit(Busy, BRIEF, EAGER, count=32), 1e-6)


def test_an_epoch_reads_from_the_device_once(monkeypatch):
    def counted(name):
        real = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda *arguments: reads.append(name) or real(*arguments))

    def reads_in(epochs):
        reads.clear()
        fit(Plain, bench.TrainConfig(epochs=epochs, batch_size=37), GRAPH, scored=True)
        return len(reads)

    reads = []
    for name in ("cpu", "tolist", "item", "__float__", "__bool__"):
        counted(name)
    reads_in(1)  # A first trace reads more.
    assert reads_in(9) - reads_in(5) == 4


def test_recording_takes_no_step_and_results_outlive_the_next_replay():
    total, refusals = torch.zeros(()), []
    recorded = recording.Recorded(lambda: 2 * total.add_(1), [total], CPU, refusals.append)
    assert [float(each) for each in [recorded() for _ in range(6)]] == [2, 4, 6, 8, 10, 12]
    assert not refusals


def test_work_that_reads_a_value_is_not_recorded():
    total, refusals = torch.ones(()), []
    recorded = recording.Recorded(lambda: total.add_(total.item()).clone(), [total], CPU, refusals.append)
    assert [float(recorded()) for _ in range(3)] == [2, 4, 8]
    assert "recording it failed" in refusals[0]


@pytest.mark.parametrize("fault", ["stale batch", "no update"])
def test_a_replay_that_differs_falls_back_with_a_notice_and_loses_nothing(monkeypatch, fault):
    def faulty(self):
        skipped = {"stale batch": "index_select", "no update": "_fused_adam"}[fault]
        self._calls = [call for call in self._calls if skipped not in str(call[0])]
        real(self)

    real = recording._StandIn.replay
    monkeypatch.setattr(recording._StandIn, "replay", faulty)
    results = fit(Plain, BRIEF, GRAPH, count=32)
    assert results[0].plan.path == "traced" and "a replay differs" in results[0].plan.notice
    assert_same_models(results, fit(Plain, BRIEF, EAGER, count=32), 1e-6)


def test_a_cuda_error_while_recording_is_not_retried(monkeypatch):
    def crash(*_):
        attempts.append(1)
        raise torch.AcceleratorError("operation failed due to a previous error during capture")

    attempts = []
    monkeypatch.setattr(recording, "record", crash)
    with pytest.raises(torch.AcceleratorError):
        fit(Plain, BRIEF, GRAPH)
    assert attempts == [1]
