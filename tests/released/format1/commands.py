"""The commands that made `format1/` with commit 24b9074. Run in that folder, this repeats them."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PLUGINS = "--plugin plugins/staged.py --plugin plugins/derived.py"
GRID = f"--datasets plants --epochs 3 --device cpu --jobs 1 {PLUGINS}"
RUNS = [
    f"run --methods tmc,tmur,logreg,staged,derived,nested --seeds 7 --set tmur.width=8 {GRID}",
    f"run --methods tmc --seeds 7,101 --sweep tmc.lr=0.05 {GRID}",
    f"tune --methods staged --trials 2 --seeds 7 {GRID}",
]
HELD_OUT = f"run --methods tmc --seeds 7 --validation 0.25 --calibrate {GRID}"
FAILING = f"run --methods nested --seeds 7 --set nested.epochs=101 {GRID}"
FIRST_PLUS = f"run --methods tmur-plus --seeds 7 --set width=4 --set folds=2 {GRID}"
MODELS = {
    "tmc": "--calibrate",
    "logreg": "",
    "tmur-plus": "--set width=4 --set folds=2",
    "staged": "",
    "nested": "",
}
GOLDEN = "run --datasets plants --seeds 7 --epochs 3 --precision float64 --device cpu --jobs 1"


def golden_values(results):
    """By method, the mean probability of the true class under each condition."""
    paths = sorted(Path(results).glob("runs/*/*/*.npz"))
    return {
        p.parts[-3]: np.load(p)["last/true_probability"].mean(1, dtype=float).round(8).tolist() for p in paths
    }


def make():
    def python(command):
        return subprocess.run([sys.executable, *command.split()], stdout=subprocess.PIPE, text=True).stdout

    for command in [*RUNS, HELD_OUT, FAILING]:
        python(f"-m benchmark {command} --results stored")
    python(f"-m benchmark {FIRST_PLUS} --results plus")
    Path("plus.csv").write_text(python("-m benchmark export --results plus"))
    Path("export.csv").write_text(python("-m benchmark export --results stored"))
    Path("samples.csv").write_text(python("-m benchmark export --results stored --predictions"))
    for method, flags in MODELS.items():
        model = f"models/{method}.safetensors"
        python(
            f"-m benchmark fit --method {method} --dataset plants --epochs 3 --out {model} {flags} {PLUGINS}"
        )
        python(f"-m benchmark predict {model} plants --out models/{method}.csv {PLUGINS}")
    with tempfile.TemporaryDirectory() as scratch:
        Path("script.json").write_text(python(f"script.py {scratch}/script"))
        python(f"-m benchmark {GOLDEN} --methods all --results {scratch}/golden")
        Path("golden.json").write_text(json.dumps(golden_values(f"{scratch}/golden")) + "\n")


if __name__ == "__main__":
    make()
