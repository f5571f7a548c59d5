"""A run's own outcome and curves, in a notebook and in `bench curves`."""

import numpy as np
import pytest
from made_up import CONDITIONS

from benchmark import BenchError, load_runs
from benchmark._analysis.loading import load
from benchmark._report.figures.curves import learning_curves


def with_curves(first_loss):
    def edit(arrays):
        arrays["curve/loss/_fused $x$"] = np.array([first_loss, 2, np.nan], np.float32)
        arrays["curve/test_accuracy"] = np.array([0.25, 0.5, 0.75], np.float32)
        arrays["last/confidence"][CONDITIONS.index("noise-10")] = np.nan

    return edit


def test_a_run_gives_each_draw_and_says_what_it_lacks(runs):
    runs.add(accuracy=[{"clean": 80, "strength-2": [10, 30]}], edit=with_curves(4))
    runs.add("other")
    (run,) = load_runs(runs.root, methods="tmc")
    assert [run.outcome("strength-2", draw=draw).correct.sum() for draw in (0, 1)] == [10, 30]
    assert run.outcome(selection="oracle").correct.sum() == 82
    assert (run.outcome().ids[1], run.outcome().rows[1]) == ("id,1", 98)
    assert run.curves().test_accuracy.to_dict() == {1: 25, 2: 50, 3: 75}
    for arguments, cause in [
        (["noise-10"], "not finite"),
        (["conflit"], "did you mean 'conflict'"),
        (["clean", "validation"], "it has last, oracle"),
        (["strength-2", "last", 2], "out of range"),
    ]:
        with pytest.raises(BenchError, match=cause):
            run.outcome(*arguments)
    with pytest.raises(BenchError, match="not kept"):
        run.model()


def test_curves_are_means_over_seeds(runs):
    runs.add(accuracy=[80], edit=with_curves(4))
    runs.add(accuracy=[80], seeds=[7], edit=with_curves(8))
    losses, accuracies = learning_curves(load(runs.root)).draw().axes
    assert losses.lines[0].get_ydata().tolist() == [6, 2, None]
    assert [text.get_text() for text in losses.get_legend().get_texts()] == ["_fused $x$"]
    assert accuracies.lines[0].get_xydata().tolist() == [[1, 25], [2, 50], [3, 75]]


def test_the_command_writes_the_file_that_is_named_and_tells_what_has_no_curve(runs, bench, tmp_path):
    runs.add(edit=with_curves(4))
    runs.add("classical")
    outcome = bench("curves", "--results", runs.root, "--log", "--out", tmp_path / "new" / "a.PNG")
    assert (outcome.code, "classical on pie" in outcome.err) == (0, True)
    assert (tmp_path / "new" / "a.PNG").read_bytes().startswith(b"\x89PNG")
    for arguments, cause in ((["--methods", "classical"], "has a curve"), (["--out", "a.svg"], ".pdf file")):
        refused = bench("curves", "--results", runs.root, *arguments)
        assert (refused.code, cause in refused.err) == (2, True)
