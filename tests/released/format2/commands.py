"""The commands that made this folder with commit a3034f3. Only the paths in one traceback were changed."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PLUGINS = "--plugin plugins/staged.py --plugin plugins/derived.py --plugin plugins/study.py"
MACHINE = f"--epochs 3 --device cpu --jobs 1 {PLUGINS}"
GRID = f"--datasets plants {MACHINE}"
BUILT_IN = [
    f"run --methods tmc,tmur,logreg --seeds 7,101 --set tmur.width=8 --conditions noise-0.5 {GRID}",
    f"run --methods tmc --seeds 7 --sweep tmc.kl_weight=0.5,1 {GRID}",
    f"run --methods tmc --seeds 7 --validation 0.25 --calibrate {GRID}",
    f"run --methods tmc --seeds 7 --scenarios label-noise-0.2,open-set-0.3 {GRID}",
    f"tune --methods tmc --trials 2 --seeds 7 {GRID}",
    f"run --methods logreg --seeds 7 --split given --datasets parted.csv {MACHINE}",
    f"run --methods logreg --seeds 7 --split random --datasets parted.csv {MACHINE}",
]
OWN = [
    f"run --methods staged,derived,nested --seeds 7 --conditions fade-0.5 {GRID}",
    f"run --methods logreg --seeds 7 --scenarios few-0.5 {GRID}",
    f"tune --methods staged --trials 2 --seeds 7 {GRID}",
]
FAILING = f"run --methods nested --seeds 7 --set nested.epochs=101 {GRID}"
SECOND_PLUS = f"run --methods tmur-plus --seeds 7 --set width=4 --set folds=2 {GRID}"
FIRST_PLUS = f"{SECOND_PLUS} --set version=1"
JOINED = f"run --methods staged --seeds 101 {GRID}"  # Into a copy of format 1's runs of that plugin.
MODELS = {
    "tmc": "--method tmc --calibrate",
    "logreg": "--method logreg",
    "plus-1": "--method tmur-plus --set width=4 --set folds=2 --set version=1",
    "plus-2": "--method tmur-plus --set width=4 --set folds=2",
    "staged": "--method staged",
    "nested": "--method nested",
}
GOLDEN = "run --datasets plants --seeds 7 --epochs 3 --precision float64 --device cpu --jobs 1"


def bench(command):
    return subprocess.run(
        [sys.executable, "-m", "benchmark", *command.split()], stdout=subprocess.PIPE, text=True
    ).stdout


def copy_inputs():
    shutil.copytree("../format1/plants", "plants")
    shutil.copytree("../format1/plugins", "plugins", dirs_exist_ok=True)
    rng, labels = np.random.default_rng(0), np.arange(60) % 2
    columns = {f"{v}_{j}": (rng.normal(size=60) + labels).round(3) for v in ("scan", "blood") for j in (1, 2, 3)}
    parts = np.repeat(["train", "val", "test"], [36, 10, 14])
    pd.DataFrame({"split": parts, "label": labels, **columns}).to_csv("parted.csv", index=False)
    for kind in ("runs/staged", "requests"):
        shutil.copytree(f"../format1/stored/{kind}", f"joined/{kind}")


def make():
    copy_inputs()
    for command in [*BUILT_IN, *OWN, FAILING]:
        bench(f"{command} --results stored")
    for command in (FIRST_PLUS, SECOND_PLUS):
        bench(f"{command} --results plus")
    bench(f"{JOINED} --results joined")
    for strength, seeds in (("0.01", "7,101,503"), ("10", "7,101")):  # Seed 503 is left with the older file.
        Path("plugins/strength.txt").write_text(strength)
        bench(f"run --methods reader --seeds {seeds} {GRID} --results reread")
    for folder in ("stored", "plus", "joined", "reread"):
        Path(f"{folder}.csv").write_text(bench(f"export --results {folder}"))
        shutil.rmtree(f"{folder}/work", ignore_errors=True)
    Path("samples.csv").write_text(bench("export --results stored --predictions"))
    for name, flags in MODELS.items():
        bench(f"fit {flags} --dataset plants --epochs 3 --out models/{name}.safetensors {PLUGINS}")
        bench(f"predict models/{name}.safetensors plants --out models/{name}.csv {PLUGINS}")
    kept = {}
    for path in sorted(Path().glob("*/models/*/plants/7-*.safetensors")):
        printed = bench(f"predict {path} plants {PLUGINS}")
        kept[path.as_posix()] = "".join(printed.splitlines(keepends=True)[:6])
    Path("kept.json").write_text(json.dumps(kept, indent=1) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        bench(f"{GOLDEN} --methods augmented-mlp,bml,qmf,tmnr,tmur-plus,uimc --results {scratch}")
        golden = {
            path.parts[-3]: np.load(path)["last/true_probability"].mean(1, dtype=float).round(8).tolist()
            for path in sorted(Path(scratch).glob("runs/*/*/*.npz"))
        }
        Path("golden.json").write_text(json.dumps(golden) + "\n")


if __name__ == "__main__":
    make()
