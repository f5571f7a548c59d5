"""What an outcome gives beyond the fused prediction, and the count of operations."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import benchmark
from benchmark._engine.torch_internals import counted_flops

PLUGIN = """
import torch
import benchmark as bench
from benchmark.layers import ViewHeads

@bench.register("summed")
class Summed(bench.NeuralMethod):
    def __init__(self, shape, config):
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes)

    def forward(self, views):
        each = self.heads(views).exp().clamp(max=1e6)
        fused, shares = each.sum(0), each.sum(-1).T
        return bench.Prediction.from_evidence(
            fused, each, features=fused, routing_weights=shares / shares.sum(1, keepdim=True),
            diagnostics={"total": fused.sum(1)},
        )

    def loss(self, batch, progress):
        return {"fit": torch.nn.functional.cross_entropy(self.heads(batch.views).sum(0), batch.labels)}

@bench.register("plural")
class Plural(Summed):
    def forward(self, views):
        assert len(views[0]) > 1
        return super().forward(views)

@bench.metric("gap", higher_is_better=False)
def gap(outcome):
    outcome.features[:] += 1
    return abs(outcome.features / outcome.features.sum(1, keepdims=True) - outcome.probabilities).max()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("further")


@pytest.fixture
def results(folder, bench):
    if not (folder / "results").exists():
        (folder / "mine.py").write_text(PLUGIN, encoding="utf-8")
        done = bench(
            *("run", "--methods", "summed,plural,logreg", "--datasets", "wdbc", "--seeds", 7, "--epochs", 2),
            *("--conditions", "noise-3", "--plugin", folder / "mine.py", "--results", folder / "results"),
        )
        assert done.code == 0, done.err
    return folder / "results"


@pytest.mark.parametrize(("condition", "draw"), [("clean", 0), ("strength-5", 1), ("noise-3", 0)])
def test_every_output_belongs_to_the_stored_prediction_of_its_row(folder, results, condition, draw):
    (run,) = benchmark.load_runs(results, methods="summed")
    whole = run.outcome(condition, draw=draw, plugins=folder / "mine.py")
    outcome = whole.take(whole.labels == 1).take(np.array([5, 0, 3]))
    evidence = outcome.view_probabilities * (2 / outcome.view_uncertainty[..., None]) - 1
    fused = outcome.probabilities * (2 / outcome.uncertainty[:, None]) - 1
    close = {"rtol": 2e-3, "atol": 1e-4}
    np.testing.assert_allclose(evidence.sum(0), fused, **close)
    np.testing.assert_allclose(outcome.features, fused, **close)
    np.testing.assert_allclose(outcome.diagnostics["total"], fused.sum(1), **close)
    np.testing.assert_allclose(outcome.routing_weights, evidence.sum(-1).T / fused.sum(1)[:, None], **close)


def test_a_metric_reads_features_and_costs_are_absent_where_uncounted(folder, results):
    frame = benchmark.load_results(results, metrics=["flops", "gap"], plugins=folder / "mine.py")
    frame = frame[frame.selection == "last"]
    flops = frame[frame.metric == "flops"]
    assert dict(zip(flops.method, flops.value, strict=True)) == {"summed[epochs=2]": 2 * 30 * 2}
    gaps = frame[frame.metric == "gap"].value
    assert len(gaps) > 10
    assert gaps.max() < 1e-5


def test_only_the_kept_model_needs_torch_and_the_plugin(results):
    program = f"""
import sys, benchmark
(run,) = benchmark.load_runs({str(results)!r}, methods="summed")
clean, spoilt = run.outcome(), run.outcome("conflict")
print(clean.view_probabilities.shape, len(clean.diagnostics), spoilt.routing_weights.shape)
print("torch" in sys.modules)
clean.features
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout == "(3, 114, 2) 1 (114, 3)\nFalse\n"
    assert "needs the method summed" in done.stderr


def test_a_model_that_is_gone_gives_none_and_one_that_differs_is_refused(results, tmp_path):
    shutil.copytree(results, tmp_path / "copy")
    (tmp_path / "edited.py").write_text(PLUGIN.replace("each.sum(0)", "9 * each.sum(0)"), encoding="utf-8")
    (run,) = benchmark.load_runs(tmp_path / "copy", methods="summed")
    with pytest.raises(benchmark.BenchError, match="does not repeat"):
        _ = run.outcome(plugins=tmp_path / "edited.py").features
    shutil.rmtree(tmp_path / "copy" / "models")
    assert (run.outcome().features, run.outcome("conflict").view_uncertainty) == (None, None)


@pytest.mark.oldest
def test_the_count_is_that_of_pytorchs_counter():
    network = torch.nn.Sequential(torch.nn.Conv1d(2, 3, 2), torch.nn.Linear(4, 5))
    with FlopCounterMode(display=False) as counter:
        network(torch.ones(1, 2, 5))
    assert counted_flops(lambda: network(torch.ones(1, 2, 5))) == counter.get_total_flops() == 96 + 120
