"""`make speed` and its plain loop. No time is asserted."""

import numpy as np
import pytest
import torch

import benchmark as bench
from speed import plain, table
from speed.commands import Checkout, Timing


def test_each_version_runs_from_its_own_folder_and_cache(tmp_path, monkeypatch, capsys):
    calls = []

    def python(checkout, arguments, stop=None, **_):
        calls.append((checkout.folder, checkout.variables["BENCH_CACHE_DIR"], list(arguments), bool(stop)))
        return Timing("", 30.0 if checkout.folder == tmp_path else 20.0, 0, "", "")

    monkeypatch.setattr(Checkout, "python", python)
    against = ["--against", str(tmp_path), "--against-cache", str(tmp_path / "cache"), "--warm", "now"]
    table.main([*against, "--parts", "landuse", "nlc-bbc", "--bbc-epochs", "3", "--bbc-seeds", "1"])
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| TMUR on LandUse, five seeds | 30.0 | 20.0 | 1.50x | 1.3x: met |",
        "| NLC on BBC, 3 epochs, seeds 3407 | 30.0 | 20.0 | 1.50x | 2x: missed |",
    ]
    before, warming, now = calls[3:]
    assert before[:2] == (tmp_path, str(tmp_path / "cache"))
    assert (before[3], warming[3], now[3]) == (False, True, False)
    assert before[2][:-1] == now[2][:-1]


def test_a_folder_supplies_its_own_package(tmp_path):
    (tmp_path / "benchmark").mkdir()
    (tmp_path / "benchmark" / "__init__.py").write_text("print('the other one')")
    assert Checkout(tmp_path).python(["-P", "-c", "import benchmark"]).out.strip() == "the other one"


def test_the_plain_loop_follows_every_part_of_a_stage():
    class Line(bench.NeuralMethod):
        def __init__(self, shape, config):
            super().__init__(shape, config)
            self.x, self.seen = torch.nn.Parameter(torch.zeros(())), []

        def loss(self, batch, progress):
            return {"slope": 100 * self.x}

        def stages(self):
            return [
                bench.Stage(
                    2,
                    lambda parameters: torch.optim.SGD(parameters, 0.1),
                    lr_factor=lambda epoch: epoch,
                    clip_norm=2.0,
                    before_epoch=lambda batch: self.seen.append(len(batch.labels)),
                    after_step=lambda: self.x.add_(1),
                )
            ]

    model = Line(bench.DataShape((1,), 2, 4), bench.TrainConfig(batch_size=4))
    list(plain.epochs(model, bench.TrainingRows((np.zeros((4, 1), np.float32),), np.arange(4) % 2, 0)))
    assert (model.x.item(), model.seen) == (pytest.approx(-0.2 + 1 - 0.4 + 1), [4, 4])
