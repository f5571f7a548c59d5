"""Bad usage gets one line, exit code 2 and no training."""

import subprocess
import sys

import pytest
from runner_support import QUICK


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods tmru", "unknown method 'tmru': did you mean 'tmur'?"),
        ("--datasets wdcb", "did you mean 'wdbc'?"),
        ("--set tmur.betta=1", "tmur: unknown setting 'betta': did you mean 'beta'?"),
        ("--set tmru.beta=1", "did you mean 'tmur'?"),
        ("--set tmur.beta=-1", "beta=-1 is out of range: give a value at least 0"),
        ("--set tmur.dropout=1", "give a value at least 0 and below 1"),
        ("--set tmur.lr=nan", "give a finite number"),
        ("--set tmur.width=2.5", "give a whole number"),
        ("--set tmur.attention=maybe", "give true or false"),
        ("--set tmur.routing=unifrom", "did you mean 'uniform'?"),
        ("--set tmur.beta", "not of the form METHOD.KEY=VALUE"),
        ("--sweep tmur.tau=1,0", "tau=0 is out of range"),
        ("--methods tmc --set tmc.lr=0", "lr=0 is out of range"),
        ("--seeds 1,x", "the seed 'x' is not a whole number"),
        ("--epochs 0", "--epochs"),
        ("--validation 1.5", "--validation"),
        ("--device gpu", "unknown device 'gpu'"),
        ("--device cuda:99", "cannot use the device cuda:99"),
        ("--conditions nois-1", "unknown condition 'nois': did you mean 'noise'?"),
        ("--conditions noise", "needs a level, as in noise-0.5"),
        ("--conditions noise-1x", "is not a number"),
        ("--conditions noisy-view-4", "from 1 to 3"),
        ("--scenarios label-noise-1.5", "give label-noise a level at least 0 and at most 1"),
        ("--scenarios long-tail-0.5", "give long-tail a level at least 1"),
        ("--scenarios open-set-0.3", "it would leave 1 of 2 classes"),
        ("--shard 3/2", "is not a share"),
        ("--detach", "need --executor slurm"),
        ("--split given", "stores no train and test parts"),
        ("--folds 3", "need the kfold split"),
        ("--datasets animal", "bench datasets import animal"),
    ],
)
def test_bad_usage(bench, tmp_path, arguments, message):
    outcome = bench("run", "--methods", "tmur", *QUICK, "--results", tmp_path / "r", *arguments.split())
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not (tmp_path / "r").exists()


def test_a_dry_run_lists_the_grid_and_writes_nothing(bench, tmp_path):
    sweeps = ("--sweep", "tmur.beta=0,0.1", "--sweep", "TMUR.gamma=0,0.05,0.050")
    outcome = bench("run", "--methods", "TMUR,tmc", *QUICK, *sweeps, "--dry-run", "--results", tmp_path / "r")
    assert "tmur[epochs=2, beta=0.1, gamma=0.0] on wdbc" in outcome.out
    assert outcome.out.endswith("10 runs to do, 0 already finished\n")
    assert not (tmp_path / "r").exists()


def test_paper_means_sixteen_methods(bench, tmp_path):
    outcome = bench("run", "--methods", "paper", *QUICK, "--dry-run", "--results", tmp_path)
    assert outcome.out.endswith("32 runs to do, 0 already finished\n")


def test_help_imports_nothing_heavy():
    script = "import sys; from benchmark._cli.main import main; main(['--help']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "reproduce" in output
    assert not {"torch", "numpy", "pandas", "sklearn"} & set(output.split())
