"""A plugin whose one number shows what it has read."""

from runner_support import stored

METHOD = """
import importlib, json, os, sys
from pathlib import Path
import numpy as np
import benchmark as bench
HERE = Path(__file__).parent
{top}

@bench.register({name!r})
class Constant(bench.Method):
    def fit(self, rows):
        {fit}

    def predict(self, views):
        return bench.Prediction(np.tile([self.chance, 1 - self.chance], (len(views[0]), 1)))
"""


def write(folder, name="mine", top="", fit="self.chance = 0.5", **files):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plugin.py").write_text(METHOD.format(name=name, top=top, fit=fit))
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)
    return folder / "plugin.py"


def chances(results):
    """By method, what its newest run gave the first class."""
    runs = sorted(stored(results).values(), key=lambda run: run[0].created)
    return {record.method.name: round(float(x["last/probabilities"][0, 0]), 3) for record, x in runs}
