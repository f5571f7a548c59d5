"""Tables from a spec: their numbers, their layout, and that they compile."""

import re
import shlex

import numpy as np
import pytest
from manuscripts import HOSTILE, typeset
from scipy import stats

import benchmark
from benchmark._protocol.protocol import Protocol

MAIN = """
[[table]]
name = "main"
caption = "Accuracy with and without conflict"
label = "tab:first"
rows = ["rcml", "mine[hidden=64]", "tmc"]
datasets = ["scene", "pie"]
conditions = ["clean", "conflict"]
metric = "accuracy"
titles = { "mine[hidden=64]" = "Ours" }
"""
MINE = {"settings": {"hidden": 64}, "defaults": {"hidden": 8}}


@pytest.fixture
def stored(runs):
    for dataset, shift in (("pie", 0), ("scene", -20)):
        for method, clean, conflict, more in (
            ("tmc", 80, 60, {}),
            ("rcml", 70, 65, {}),
            ("mine", 90, 50, MINE),
        ):
            seeds = [{"clean": clean + shift + step, "conflict": conflict + shift} for step in (-1, 1)]
            runs.add(method, dataset, seeds, **more)


def cells(runs, name="main"):
    """Each line's entries, without spreads and context."""
    skipped = ("selection", "seeds", "notes", "group")
    return [
        [v for k, v in line.items() if k not in skipped and not k.endswith(" std")]
        for line in runs.table(name)
    ]


def test_only_the_specs_items_are_written_in_the_order_given(stored, runs, spec):
    outcome = spec(MAIN)
    assert sorted(path.name for path in (runs.root / "report").glob("[!.]*")) == [
        *("bench.bib", "main.csv", "main.md", "main.tex", "protocol.tex")
    ]
    assert list(runs.table("main")[0])[:4] == [
        "Method",
        "scene / clean",
        "scene / clean std",
        "scene / conflict",
    ]
    assert cells(runs) == [
        ["RCML", "50.0", "45.0", "70.0", "65.0"],
        ["Ours", "70.0", "30.0", "90.0", "50.0"],
        ["TMC", "60.0", "40.0", "80.0", "60.0"],
    ]
    assert "70.00 ± 1.00" in outcome.out
    latex = runs.text("main.tex")
    assert r"\caption{Accuracy with and without conflict. " in latex
    assert r"\label{tab:first}" in latex
    assert "Selection rule: last" in latex
    assert r"\multicolumn{2}{c}{scene} & \multicolumn{2}{c}{pie}" in latex
    assert re.findall(r"\\textbf\{(\d+)", latex) == ["45", "65", "70", "90"]
    assert re.findall(r"\\underline\{(\d+)", latex) == ["60", "40", "80", "60"]


def test_each_item_has_its_own_rule(stored, runs, spec):
    spec(MAIN + MAIN.replace('"main"', '"best"') + 'selection = "Oracle"')
    assert (cells(runs)[0][1], cells(runs, "best")[0][1]) == ("50.0", "52.0")
    assert "optimistic" in runs.text("best.tex")
    assert "optimistic" not in runs.text("main.tex")


def test_means_groups_and_the_order_of_headings(stored, runs, spec):
    spec(MAIN + 'mean = true\ncolumns = "conditions"\ngroups = { Old = "tmc, rcml" }\nsecond_best = false')
    assert cells(runs) == [
        ["TMC", "60.0", "80.0", "70.0", "40.0", "60.0", "50.0"],
        ["RCML", "50.0", "70.0", "60.0", "45.0", "65.0", "55.0"],
        ["Ours", "70.0", "90.0", "80.0", "30.0", "50.0", "40.0"],
    ]
    assert [line["group"] for line in runs.table("main")] == ["Old", "Old", ""]
    assert runs.text("main.tex").count(r"\midrule") == 2
    assert "underline" not in runs.text("main.tex")


def test_a_transposed_table_of_means_alone(stored, runs, spec):
    spec(MAIN + 'mean = "only"\ntranspose = true\ndigits = 1')
    assert cells(runs) == [["clean", "60.0", "80.0", "70.0"], ["conflict", "55.0", "40.0", "50.0"]]
    assert "averaged over scene and pie" in runs.text("main.md")
    assert "**80.0**" in runs.text("main.md")


def test_a_mean_never_mixes_scenarios_and_needs_every_dataset(stored, runs, spec):
    runs.add("tmc", "pie", [10, 10], scenario="label-noise-0.4")
    runs.add("tmc", "scene", [20, 20], scenario="label-noise-0.4")
    runs.add("rcml", "pie", [30, 30], scenario="label-noise-0.4")
    start = '[[table]]\nname = "main"\nrows = ["tmc", "rcml"]\nmean = true\n'
    spec(start + 'datasets = ["pie", "scene"]\nscenarios = ["clean", "label-noise-0.40"]')
    expected = [
        ["TMC", "80.0", "10.0", "60.0", "20.0", "70.0", "15.0"],
        ["RCML", "70.0", "30.0", "50.0", "not run", "60.0", "–"],
    ]
    assert cells(runs) == expected
    spec(start + 'datasets = ["pie", "pie[label-noise-0.4]", "scene", "scene[label-noise-0.4]"]')
    assert cells(runs) == expected


@pytest.mark.parametrize(("metric", "holm"), [("accuracy", False), ("accuracy", True), ("u_ece", False)])
def test_significance_marks_and_p_values_are_those_of_the_corrected_test(runs, spec, metric, holm):
    seeds = {
        "base": [80, 82, 84, 86, 88],
        "worse": [70, 73, 74, 77, 78],
        "close": [81, 83, 86, 88, 91],
        "noisy": [90, 70, 95, 72, 99],
        "same": [80, 82, 84, 86, 88],
    }
    for method, accuracy in seeds.items():
        runs.add(method, accuracy=accuracy, uncertainty=0.5)  # U-ECE is then the accuracy less 50.
    spec(f'[[table]]\nname = "t"\nmetric = "{metric}"\nversus = "base"\nholm = {str(holm).lower()}')
    plain = {
        name: stats.ttest_rel(seeds[name], seeds["base"]).statistic for name in ("worse", "close", "noisy")
    }
    p = {name: 2 * stats.t.sf(abs(t) / np.sqrt(1 + 5 / 4), 4) for name, t in plain.items()}
    if not holm:
        found = {line["Method"].lower(): float(line["pie p"]) for line in runs.table("t") if line["pie p"]}
        assert found == pytest.approx(p, rel=1e-4)
    assert p["worse"] < 0.05 / 3 < 0.05 / 2 < p["close"] < 0.05 < p["noisy"]
    lower, higher = ("worse", "better") if metric == "accuracy" else ("better", "worse")
    found = {line["Method"]: re.findall(r"Significantly (\w+)", line["notes"]) for line in runs.table("t")}
    assert found == {"BASE": [], "WORSE": [lower], "CLOSE": [] if holm else [higher], "NOISY": [], "SAME": []}
    assert "corrected t-test" in runs.text("t.tex")


@pytest.mark.parametrize(
    ("seeds", "rivals", "holm", "can_pass"),
    [(5, 1, False, False), (6, 2, False, True), (6, 1, True, True), (6, 2, True, False), (7, 3, True, True)],
)
def test_the_caption_says_when_wilcoxons_test_cannot_pass(runs, spec, seeds, rivals, holm, can_pass):
    """A win on each of n seeds has p = 2 / 2^n, which Holm's method multiplies by the number of rivals."""
    runs.add("base", accuracy=[50] * seeds, seeds=range(seeds))
    for rival in range(rivals):
        runs.add(f"rival{rival}", accuracy=range(60, 60 + seeds), seeds=range(seeds))
    spec(f'[[table]]\nname = "t"\nversus = "base"\ntest = "wilcoxon"\nholm = {str(holm).lower()}')
    assert ("Significantly better" in runs.text("t.csv")) == can_pass
    assert ("not even a win on every seed" in runs.text("t.md")) != can_pass


def test_rows_of_other_splits_or_one_seed_are_not_tested(runs, spec):
    runs.add("base", accuracy=[80, 82, 84])
    runs.add("given", accuracy=[10, 12, 14], protocol=Protocol(split="given"))
    runs.add("lone", accuracy=[10])
    spec('[[table]]\nname = "t"\nversus = "base"')
    assert "Significantly" not in runs.text("t.csv")
    assert "not tested" in runs.text("t.md")


def test_missing_cells_are_marked_with_commands_that_name_all_they_need(stored, runs, spec, tmp_path):
    plugin = tmp_path / "my plugin.py"
    plugin.write_text("")
    outcome = spec(
        """[[table]]
        name = "main"
        rows = ["tmc", "etmc[epochs=3,calibrated]", "mine[ hidden = 32 ]"]
        datasets = "pie"
        conditions = ["clean", "noise-0.50"]""",
        *("--plugin", plugin),
    )
    assert [line[1:] for line in cells(runs)] == [["80.0", "not evaluated"], *[["not run", "not run"]] * 2]
    commands = [shlex.split(command) for command in re.findall("what was not run: (.*)", outcome.err)]
    same = ["--datasets", "pie", "--conditions", "noise-0.5", "--seeds", "3407,7"]
    end = ["--plugin", str(plugin), "--results", str(runs.root)]
    assert commands == [
        ["bench", "run", "--methods", "tmc", *same, *end],
        ["bench", "run", "--methods", "etmc", *same, "--epochs", "3", "--calibrate", *end],
        ["bench", "run", "--methods", "mine", *same, "--set", "mine.hidden=32", *end],
    ]
    assert "unlike mine[hidden=64]" in outcome.err
    assert all("bench run --methods etmc" in runs.text(f"main.{suffix}") for suffix in ("md", "tex"))


def test_a_row_of_another_length_never_stands_in_unless_asked(runs, spec):
    runs.add("tmc", settings={"epochs": 5})
    text = '[[table]]\nname = "main"\nrows = "tmc"'
    spec(text)
    assert cells(runs) == [["TMC", "not run"]]
    spec(text, "--epochs", "5")
    assert cells(runs) == [["TMC [epochs=5]", "85.0"]]


def test_hostile_text_compiles_in_two_columns_and_prints_as_typed(runs, spec):
    runs.add("mine", title=HOSTILE, caveat=HOSTILE, citation=f"{HOSTILE} 2020")
    runs.add("tmc", accuracy=[50, 60], citation="Müller, O'Neil et al. A 100% {Title. R&D 2021.")
    spec(
        f"""[[table]]
        name = "main"
        caption = '''{HOSTILE}'''
        conditions = ["clean", "conflict"]
        titles = {{ pie = '''{HOSTILE}''', conflict = '[a]', clean = '(b)' }}
        titles_latex = {{ tmc = '$x^2$ \\textsc{{raw}}' }}
        rows = ["mine", "tmc"]
        groups = {{ '{HOSTILE}' = "mine" }}
        notes = '''{HOSTILE}'''
        versus = "tmc"
        cite = true"""
    )
    text = typeset(runs.root / "report", ["protocol", "main"])
    assert text.count(r"\input{x}") >= 7
    assert "A 100% {Title" in text
    assert "textsc" not in text
    assert "[?]" not in text


def test_a_very_wide_table_fits_the_page(runs, spec):
    for dataset in ("pie", "scene", "uci", "cub", "bbc"):
        runs.add("tmc", dataset)
    spec('[[table]]\nname = "wide"\nconditions = "clean,conflict,noise-1"\nmetrics = ["accuracy", "u_ece"]')
    assert typeset(runs.root / "report", ["wide"]).count("85.00") == 15


def test_each_gives_an_item_for_every_stored_name_that_fits(stored, runs, spec):
    for scenario, dataset in (("missing-0.3", "pie"), ("missing-0.5", "scene"), ("label-noise-0.4", "pie")):
        runs.add("tmc", dataset, [40], scenario=scenario)
    spec(
        """only_stored = true
        [[table]]
        name = "{scenario}-{metric}"
        caption = "{metric} in {scenario}"
        each = ["scenarios", "metric"]
        scenarios = ["*", "!label-*"]
        metric = ["accuracy", "unknown_*"]"""
    )
    assert sorted(path.stem for path in (runs.root / "report").glob("*.csv")) == [
        *("missing-0p3-accuracy", "missing-0p5-accuracy")
    ]
    assert runs.text("missing-0p5-accuracy.md").startswith("# Accuracy (%) in missing-0.5")
    assert runs.table("missing-0p5-accuracy")[0].keys() & {"pie", "scene"} == {"scene"}


def test_a_stacked_table_has_a_block_for_each_dataset(stored, runs, spec):
    spec(MAIN + "stack = true")
    assert cells(runs)[::3] == [["scene", "RCML", "50.0", "45.0"], ["pie", "RCML", "70.0", "65.0"]]


def test_python_gives_what_the_command_writes(stored, runs, spec, tmp_path):
    spec(MAIN)
    table = benchmark.make_table(tmp_path / "paper.toml", results=runs.root)
    assert (table.latex, table.markdown) == (runs.text("main.tex"), runs.text("main.md"))
    assert table.frame.loc["Ours", "pie / conflict"] == 50
    frame = benchmark.make_table({"rows": ("tmc", "etmc"), "datasets": "pie"}, results=runs.root).frame
    assert frame["pie"].tolist() == pytest.approx([80, float("nan")], nan_ok=True)
    assert frame.loc["etmc", "notes"] == "pie: not run."
