"""The table that `bench run` ends with."""

import subprocess
import sys

import numpy as np

from benchmark._analysis.summary import closing_table


def test_it_holds_the_requested_runs_and_says_what_is_amiss(runs):
    def spoil(arrays):
        arrays["last/uncertainty"][3] = np.nan

    runs.add("unasked")
    runs.add(accuracy=[40], seeds=[601])
    asked = [
        *runs.add(accuracy=[80, 85]),
        *runs.add(dataset="uci", accuracy=[26, 24], scenario="missing-0.3"),
        *runs.add("mine", accuracy=[70], settings={"lr": 0.1}, edit=spoil),
        *runs.add("mine", "uci", [70], settings={"lr": 0.1}, scenario="missing-0.3", failed=True),
    ]
    assert closing_table(runs.root, asked, reference=False).splitlines() == [
        "Accuracy (%), mean over 2 seeds. Selection rule: last (the model after the final epoch).",
        "method        pie           uci[missing-0.3]",
        "tmc           82.50         25.00 [1]",
        "mine[lr=0.1]  70.00 [2][3]  failed [4]",
        "[1] At chance level: on clean rows it does no better than guessing.",
        "[2] From only 1 of the 2 seeds.",
        "[3] Its outputs are not finite under noise-10: no value there.",
        "[4] Failed runs are left out; bench status gives the causes.",
    ]


def test_ranks_are_among_comparable_shipped_methods_on_the_shared_seeds(runs, shipped_from):
    def fill(source):
        for dataset in ("pie", "uci", "cub"):
            source.add("best", dataset, [90, 90], fidelity="reconstruction")
            source.add("uneven", dataset, [70, 99])
            source.add("uneven", dataset, [99, 99], settings={"lr": 0.5})

    shipped_from(fill)
    asked = [
        *runs.add("mine", "pie", [80, 40], seeds=[3407, 12]),
        *runs.add("mine", "uci", [95]),
        *runs.add("mine", "cub", [95], data="another"),
    ]
    assert closing_table(runs.root, asked, reference=True).split("\n\n")[1].splitlines()[1:] == [
        "mine on pie: rank 2 of 3 with 80.00; the best is best (90.00, a reconstruction)",
        "mine on uci: rank 1 of 3 with 95.00; next is best (90.00, a reconstruction)",
        "mine on cub: no shipped run can be compared with it",
        "mine over these 2: rank 2 of 3 with 87.50; the best is best (90.00, a reconstruction)",
        "Shipped runs on cub are left out: your copy of the data differs.",
    ]


def test_it_imports_nothing_heavy(runs):
    runs.add()
    script = f"""
import sys, pathlib
from benchmark._analysis.summary import closing_table, ResultsFolder
folder = ResultsFolder(pathlib.Path({str(runs.root)!r}))
assert "85.00" in closing_table(folder.root, folder.records(), True)
assert not {{"torch", "pandas", "scipy", "sklearn", "matplotlib"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
