"""Figures from a spec: what they draw, and how they print."""

import re

import numpy as np
import pytest
from manuscripts import HOSTILE, typeset

import benchmark
from benchmark._report.figures.style import line_style


@pytest.fixture
def figure(runs):
    return lambda **keys: benchmark.make_figure(keys, results=runs.root)


def drawn(axes):
    return [line.get_ydata().round(9).tolist() for line in axes.lines]


def ticks(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


def test_a_metric_against_a_conditions_level(runs, figure):
    runs.add("tmc", "pie", [{"clean": 90, "noise-0.1": 80, "noise-1": 60, "noise-10": 30}])
    runs.add("tmc", "uci", [70])
    pie, uci = figure(kind="condition", against="noise").axes
    assert (ticks(pie), drawn(pie), drawn(uci)) == (
        ["clean", "0.1", "1", "10"],
        [[90, 80, 60, 30]],
        [[70] * 4],
    )
    (mean,) = figure(kind="condition", conditions=["noise-10", "noise-1"], mean=True).axes
    assert (ticks(mean), drawn(mean)) == (["1", "10"], [[65, 50]])


def test_a_metric_against_a_scenarios_level_leaves_gaps_open(runs, figure, caplog):
    for scenario, accuracy in (
        ("", 90),
        ("label-noise-0.4", 50),
        ("label-noise-0.2", 70),
        ("missing-0.3", 1),
    ):
        runs.add("tmc", accuracy=[accuracy], scenario=scenario)
    runs.add("rcml", accuracy=[60], scenario="label-noise-0.4")
    (axes,) = figure(kind="scenario", against="label-noise", rows=["tmc", "rcml"]).axes
    np.testing.assert_equal(drawn(axes), [[90, 70, 50], [np.nan, np.nan, 60]])
    assert "--methods rcml --datasets pie --scenarios label-noise-0.2" in caplog.text


def test_a_metric_against_a_setting_beside_a_fixed_row(runs, figure):
    for lr, accuracy in ((0.1, 40), (0.001, 60), (0.01, 80)):
        runs.add("mine", accuracy=[accuracy], settings={"lr": lr})
    runs.add("tmc", accuracy=[55])
    (axes,) = figure(kind="setting", against="lr", rows=["mine", "tmc"]).axes
    assert (ticks(axes), drawn(axes)) == (["0.001", "0.01", "0.1"], [[60, 80, 40], [55] * 3])


@pytest.mark.parametrize("keys", [{}, {"levels": ["clean", 0.2, 0.4, 0.6]}])
def test_a_curve_over_conflict_has_the_standard_level_in_its_place(runs, figure, keys):
    (record,) = runs.add(accuracy=[{"clean": 90, "conflict": 70}])
    runs.evaluate(record, "conflict-0.2", 80)
    runs.evaluate(record, "conflict-0.6", 60)
    (axes,) = figure(kind="condition", against="conflict", **keys).axes
    assert (ticks(axes), drawn(axes)) == (["clean", "0.2", "0.4", "0.6"], [[90, 80, 70, 60]])


def test_a_curve_over_missing_views_ends_at_the_standard_level_once(runs, figure):
    (record,) = runs.add(accuracy=[{"clean": 90, "missing-view": 70}])
    runs.evaluate(record, "missing-view-0.5", 80)
    runs.evaluate(record, "missing-view-1", 70)
    (axes,) = figure(kind="condition", against="missing-view").axes
    assert (ticks(axes), drawn(axes)) == (["clean", "0.5", "1"], [[90, 80, 70]])


def test_a_curve_over_one_setting_names_those_that_it_holds_fixed(runs, spec):
    for dataset, gamma in (("pie", 0.05), ("scene", 0.2)):
        for settings in ({}, {"beta": 0.0}, {"gamma": 0.0}):
            runs.add("tmur", dataset, [80], settings=settings, defaults={"gamma": gamma})
    spec('[[figure]]\nname = "f"\nkind = "setting"\nagainst = "beta"\nrows = "tmur"')
    assert "Held fixed for TMUR: gamma = 0.2 on scene, 0.05 on pie." in runs.text("f.tex")


def test_a_reliability_diagram_pools_the_seeds(runs, figure):
    runs.add("tmc", accuracy=[60, 80], uncertainty=0.25)
    line = figure(kind="reliability", score="uncertainty").axes[0].lines[0]
    assert line.get_xydata().ravel().tolist() == pytest.approx([0.75, 0.7])


def test_densities_peak_at_each_conditions_uncertainty(runs, figure):
    runs.add("tmc", uncertainty={"clean": 0.2, "conflict": 0.7})
    lines = figure(kind="density", conditions=["clean", "conflict"]).axes[0].lines
    assert [line.get_xdata()[line.get_ydata().argmax()] for line in lines] == pytest.approx(
        [0.2, 0.7], abs=0.01
    )


def test_a_rank_diagram_under_a_condition(runs, figure):
    for method, accuracies in {"a": (10, 10), "b": (20, 30), "c": (30, 20), "d": (40, 40)}.items():
        for dataset, accuracy in zip(("pie", "uci"), accuracies, strict=True):
            runs.add(method, dataset, [{"clean": 90, "conflict": accuracy}])
    (axes,) = figure(kind="ranks", conditions="conflict").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "D (1.00)",
        "B (2.50)",
        "C (2.50)",
        "A (4.00)",
    ]


@pytest.mark.parametrize("metric", ["accuracy", "brier"])
def test_a_heatmap_is_darkest_where_the_metric_is_best(runs, figure, metric):
    for (lr, epochs), accuracy in {(0.1, 5): 40, (0.1, 9): 90, (0.01, 5): 60}.items():
        runs.add("mine", accuracy=[accuracy], settings={"lr": lr, "epochs": epochs})
    (axes,) = figure(kind="heatmap", against=["lr", "epochs"], metric=metric, titles={"lr": "Rate"}).axes
    assert (axes.get_ylabel(), ticks(axes)) == ("Rate", ["5", "9"])
    if metric == "accuracy":
        assert [text.get_text() for text in axes.texts] == ["60.00", "not\nrun", "40.00", "90.00"]
    middling, _, worst, best = axes.collections[0].get_facecolors()[:, :3].sum(1)
    assert best < middling < worst


def test_curves_leave_out_a_row_without_epochs(runs, figure):
    curve = {"curve/loss/fit": np.array([3.0, 1.0]), "curve/test_accuracy": np.array([0.5, 0.75])}
    runs.add("mine", edit=lambda arrays: arrays.update(curve))
    runs.add("classical")
    assert [drawn(axes) for axes in figure(kind="curves").axes] == [[[3, 1]], [[50, 75]]]
    losses, _ = figure(kind="curves", log=True).axes
    assert {"1", "2"} <= {label.get_text() for label in losses.get_yticklabels()}


def test_an_embedding_keeps_rows_of_like_predictions_together(runs, figure):
    runs.add("mine", accuracy=[100])
    (axes,) = figure(kind="embedding").axes
    clouds = np.array([line.get_xydata() for line in axes.lines])  # [classes, rows, 2]
    nearest = np.linalg.norm(clouds[:, :, None] - clouds.mean(1), axis=-1).argmin(-1)
    assert (nearest == np.arange(4)[:, None]).mean() > 0.9


def test_a_case_is_found_by_id_or_number_in_the_first_seed_that_tests_it(runs, figure):
    def opinions(arrays):
        arrays["last/view_probabilities"][:, 1] = [[0.1, 0.2, 0.3, 0.4], [0, 1, 0, 0]]
        arrays["last/view_uncertainty"][:, 1] = [0.9, 0.1]
        arrays["last/probabilities"][1] = [0.1, 0.7, 0.2, 0]

    runs.add("mine", accuracy=[80], views=True, edit=opinions)
    runs.add("mine", accuracy=[80], views=True, edit=opinions, seeds=[7], first_row=100)
    for axes in figure(kind="case", samples=["id,1", 98, 198]).axes:
        assert [bar.get_width() for bar in axes.patches[:6]] == pytest.approx([0.2, 1, 0.7, 0.4, 0, 0.2])
        assert axes.lines[0].get_xdata() == pytest.approx([0.9, 0.1, 0.25])
        assert [text.get_text() for text in axes.texts] == ["z"]
    under = figure(kind="case", samples=98, conditions="conflict").axes
    assert [axes.get_xlabel() for axes in under] == ["clean", "conflict"]
    with pytest.raises(benchmark.BenchError, match="no seed has 300 among its test rows"):
        figure(kind="case", samples=[300])


def test_ours_stands_out_and_a_shared_length_leaves_the_titles(runs, figure):
    for method in ("mine", "tmc"):
        runs.add(method, settings={"epochs": 20})
    made = figure(kind="condition", against="noise", ours="mine", rows=["tmc[epochs=20]", "mine[epochs=20]"])
    rival, ours = made.axes[0].lines
    assert ours.get_linewidth() > 1.5 * rival.get_linewidth()
    legend = [(text.get_text(), text.get_weight()) for text in made.legends[0].get_texts()]
    assert legend == [("TMC", "normal"), ("MINE", "bold")]
    table = benchmark.make_table({"ours": "mine"}, results=runs.root)
    assert (r"\textbf{{MINE}}" in table.latex, "epochs=20" in table.latex) == (True, False)
    assert "MINE [epochs=20]" in table.frame.index


def test_lines_differ_without_colour():
    looks = [line_style(index) for index in range(42)]
    assert len({(str(look["linestyle"]), look["marker"]) for look in looks}) == 42


@pytest.mark.oldest
def test_every_kind_is_a_vector_pdf_of_column_width_even_without_runs(runs, spec):
    runs.add("mine", title=HOSTILE, citation="Someone. A Title. Venue 2020.")
    runs.add("tmc", uncertainty=None)
    kinds = {
        "condition": 'against = "noise"',
        "scenario": 'against = "missing"\nlevels = [0.1, 0.2]',
        "setting": 'against = "lr"',
        "reliability": "",
        "heatmap": 'against = ["lr", "epochs"]',
        "curves": "",
        "embedding": 'rows = "etmc"',
        "case": "samples = 0",
        "density": "",
        "ranks": 'datasets = "uci"',
    }
    items = [
        f"[[figure]]\nname = '{k}'\nkind = '{k}'\ncaption = '{HOSTILE}'\n{keys}\n"
        for k, keys in kinds.items()
    ]
    spec("rows = ['mine', 'tmc', 'etmc']\n" + "".join(items))
    for kind in kinds:
        pdf = (runs.root / "report" / f"{kind}.pdf").read_bytes()
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.4 * 72)
        assert b"/Subtype /Image" not in pdf
        assert b"/Type3" not in pdf
    assert "1 $-$ confidence stands in (TMC)" in runs.text("density.tex")
    assert typeset(runs.root / "report", kinds).count(r"\input{x}") >= len(kinds)
