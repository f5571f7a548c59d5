"""The table that `bench run` ends with."""

import subprocess
import sys

import numpy as np

from benchmark._analysis.summary import closing_table
from benchmark._protocol.protocol import Protocol

TUNED = Protocol(trials=4, tuning_fraction=0.2)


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
        "[2] From only 1 of the 2 seeds, and not ranked.",
        "[3] Its outputs are not finite under noise-10: no value there.",
        "[4] Failed runs are left out; bench status gives the causes.",
    ]


def test_ranks_are_among_comparable_shipped_methods_on_the_seeds_asked_for(runs, shipped_from):
    def fill(source):
        for dataset in ("pie", "uci", "cub"):
            source.add("best", dataset, [90, 90], fidelity="reconstruction")
            source.add("uneven", dataset, [70, 99])
            source.add("uneven", dataset, [99, 99], settings={"lr": 0.5})

    shipped_from(fill)
    asked = [
        *runs.add("mine", "pie", [80]),
        *runs.add("mine", "uci", [95]),
        *runs.add("mine", "cub", [95], data="another"),
    ]
    assert closing_table(runs.root, asked, reference=True).split("\n\n")[1].splitlines()[1:] == [
        "mine on pie: rank 2 of 3 with 80.00; the best is best (90.00, a reconstruction)",
        "mine on uci: rank 1 of 3 with 95.00; next is best (90.00, a reconstruction)",
        "mine on cub: no shipped run has its test rows and seeds",
        "mine over these 2: rank 2 of 3 with 87.50; the best is best (90.00, a reconstruction)",
        "Shipped runs on cub are left out: your copy of the data differs.",
    ]


def rank_lines(runs, asked):
    return closing_table(runs.root, asked, reference=True).split("\n\n")[1].splitlines()[1:]


def test_a_score_ties_with_an_equal_one_that_was_rounded_for_shipping(runs, shipped_from):
    def with_41_rows(arrays):
        arrays["unknown"] = np.arange(100) >= 41

    shipped_from(lambda source: source.add("svm", accuracy=[35], edit=with_41_rows))
    asked = runs.add("mine", accuracy=[35], edit=with_41_rows)
    assert rank_lines(runs, asked) == ["mine on pie: rank 1 of 2 with 85.37; tied with svm"]


def test_a_row_that_crashed_on_a_seed_has_no_rank_and_a_rival_needs_every_seed(runs, shipped_from):
    shipped_from(lambda source: (source.add("whole", accuracy=[50, 50]), source.add("part", accuracy=[99])))
    asked = [*runs.add("mine"), *runs.add("twin", accuracy=[99]), *runs.add("twin", seeds=[7], failed=True)]
    assert rank_lines(runs, asked) == [
        "mine on pie: rank 1 of 2 with 85.00; next is whole (50.00)",
        "twin on pie: not ranked, as the table's note says",
    ]


def test_the_commands_own_runs_are_no_shipped_rivals_on_a_users_data(runs, shipped_from):
    shipped_from(lambda source: source.add("svm", accuracy=[50]))
    asked = [*runs.add("mine", accuracy=[60]), *runs.add("mine", "own", [60]), *runs.add("svm", "own", [70])]
    assert "mine on own: no shipped run has its test rows and seeds" in rank_lines(runs, asked)


def test_a_rival_counts_once_by_its_tuned_row(runs, shipped_from):
    shipped_from(lambda source: (source.add(accuracy=[40]), source.add(accuracy=[90], protocol=TUNED)))
    assert rank_lines(runs, runs.add("mine", accuracy=[60])) == [
        "mine on pie: rank 2 of 2 with 60.00; the best is tmc[tuned,trials=4] (90.00)"
    ]


def test_a_method_is_one_row_over_stored_and_drawn_splits(runs):
    stored = Protocol(split="given", validation=0.2174, stored_validation="abc")
    asked = [
        *runs.add(accuracy=[80], protocol=Protocol(validation=0.1)),
        *runs.add("tmc", "own", [60], protocol=stored, data_caveat="its stored split divides 3 patients"),
    ]
    assert closing_table(runs.root, asked, reference=False).splitlines()[1:] == [
        "method               pie    own",
        "tmc[validation=0.1]  80.00  60.00 [1][2]",
        "[1] On the split that is stored with the data.",
        "[2] own: its stored split divides 3 patients.",
    ]


def test_it_imports_nothing_heavy(runs):
    runs.add()
    script = f"""
import sys, pathlib
from benchmark._analysis.summary import closing_table, ResultsFolder
folder = ResultsFolder(pathlib.Path({str(runs.root)!r}))
assert "85.00" in closing_table(folder.root, folder.records(), True)
assert not {{"torch", "scipy", "sklearn", "matplotlib"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
