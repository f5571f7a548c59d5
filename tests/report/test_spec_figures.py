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
