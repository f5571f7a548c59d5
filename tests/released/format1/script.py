"""Uses the Python API, and prints what it got as JSON. Its argument is an empty results folder."""

import json
import sys
from pathlib import Path

from sklearn.datasets import load_iris

import benchmark as bench

HERE = Path(__file__).parent

table = bench.run(
    ["tmc", "derived"],
    HERE / "plants",
    seeds=[7],
    epochs=2,
    settings={"tmc.lr": 0.05},
    precision="float64",
    results=sys.argv[1],
    plugins=[HERE / "plugins" / "derived.py"],
    device="cpu",
    jobs=1,
)
assert table.equals(bench.load_results(sys.argv[1], reference=False, bins=15))
X, y = load_iris(return_X_y=True)
model = bench.MultiViewClassifier("tmc", view_sizes=[2, 2], epochs=5, calibrate=True, device="cpu").fit(X, y)
loss = table.query("metric == 'log_loss' and selection == 'last' and condition == 'noise-1'")
values = [*loss.value, *model.predict_proba(X[::50]).ravel(), *model.predict_uncertainty(X[::50])]
print(json.dumps({"rows": list(loss.method), "values": values}))
