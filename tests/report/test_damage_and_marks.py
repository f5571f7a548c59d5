"""Scenarios, added conditions and a user's metrics in the default report, and what a cell says of itself."""

import numpy as np
from made_up import CONDITIONS

PLUGIN = '''
import benchmark as bench

@bench.metric("claims", title="Rows right", higher_is_better=True)
def right(outcome):
    return outcome.correct.sum()

@bench.metric("lost")
def lost(outcome):
    return None if outcome.clean is None else outcome.clean.correct.sum() - outcome.correct.sum()

@bench.condition("smear")
def smear(test, train, level, rng):
    """Features are smeared by LEVEL."""
'''


def test_a_scenario_has_its_own_table_and_enters_no_clean_mean_rank_or_claim(runs, report):
    for dataset in ("pie", "uci"):
        runs.add("tmur", dataset, [90, 91, 92], group="ours")
        runs.add("tmc", dataset, [70, 72, 71])
    items = ("accuracy", "statistics", "claims", "table1", "oracle", "scenarios")
    report(*items)
    before = {path.name: path.read_bytes() for path in (runs.root / "report").glob("*.csv")}
    for dataset, accuracy in (("pie", 40), ("uci", 50), ("scene", 60)):
        runs.add("tmur", dataset, [accuracy], scenario="label-noise-0.4", group="ours")
        runs.add("specialist", dataset, [99], scenario="label-noise-0.4")
    outcome = report(*items)
    assert {name: (runs.root / "report" / name).read_bytes() for name in before} == before
    table = runs.table("scenario-label-noise-0p4-accuracy")
    assert [(line["Method"], line["uci"], line["Mean"]) for line in table] == [
        *(("SPECIALIST", "99.0", "99.0"), ("TMUR", "50.0", "50.0"))
    ]
    assert "a share 0.4 of the training rows" in runs.text("report.md")
    assert (runs.root / "report" / "scenario-label-noise-curves.pdf").exists()
    assert "Left out" not in outcome.err


def test_a_folder_of_scenarios_alone_shows_each_ones_metrics_and_marks(runs, report):
    def open_set(arrays):
        arrays["unknown"] = np.arange(100) >= 80

    def half_absent(arrays):
        arrays["present"] = np.ones((len(CONDITIONS), 100, 2), bool)
        arrays["present"][:, 50:, 0] = False

    def long_tail(arrays):
        arrays["class_sizes"] = np.array([200, 100, 50, 20])

    switched = {"defaults": {"calibrate": True}, "scenario_defaults": {"calibrate": True}}
    runs.add(accuracy=[60], scenario="open-set-0.3", edit=open_set, uncertainty=None, unknown_classes=[3])
    runs.add(accuracy=[60], scenario="missing-0.3", edit=half_absent, mean_fill=True, **switched)
    runs.add(accuracy=[61], scenario="long-tail-10", edit=long_tail)
    assert "75.00" in report().out
    (views,) = runs.table("scenario-missing-0p3-views")
    assert (views["pie / 1"], views["pie / 2"]) == ("20.0", "100.0")
    assert "mean fill" in views["notes"]
    assert "calibrate=true" in views["notes"]
    (thirds,) = runs.table("scenario-long-tail-10-thirds")
    assert [thirds[f"pie / {part}"] for part in ("head", "middle", "tail")] == ["64.0", "60.0", "60.0"]
    fpr = runs.text("scenario-open-set-0p3-unknown-fpr95.md")
    assert "known rows flagged at the threshold that flags 95% of the unknown" in fpr
    assert "the score is 1 − confidence" in fpr
    assert "rows of known classes" in runs.text("scenario-open-set-0p3-accuracy.md")
    assert report("scenarios", "--metric", "unknown_auroc").out.startswith("Unknown-class AUROC")


def test_added_conditions_and_own_metrics_appear_with_no_further_code(runs, report, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    for record in runs.add("tmur", accuracy=[{"clean": 80, "conflict": 50}] * 2):
        runs.evaluate(record, "smear-0.5", 41)
    report("conditions")
    assert "41.00" in runs.text("report.md")
    report("conditions", "claims", "metrics", "--plugin", tmp_path / "mine.py")
    assert "In the condition smear-0.5, features are smeared by 0.5." in runs.text("report.md")
    assert "Verdict" in runs.table("claims")[0]
    assert [runs.table(name)[0]["pie"] for name in ("claims_2", "smear-0p5-claims", "conflict-lost")] == [
        *("80.0", "41.0", "30.0")
    ]


def test_a_cell_without_a_value_says_why_and_chance_is_flagged(runs, report):
    def spoil(arrays):
        arrays["last/confidence"][CONDITIONS.index("conflict")] = np.nan

    runs.add("fine")
    runs.add("unstable", edit=spoil)
    runs.add("guessing", accuracy=[25, 25])
    report("robustness")
    fine, guessing, unstable = runs.table("conflict-accuracy")
    assert (fine["notes"], unstable["pie"]) == ("", "non-finite")
    assert "under conflict are not finite" in unstable["notes"]
    assert "At chance level" in guessing["notes"]


def test_a_caption_never_adds_up_different_sets_of_seeds(runs, report, shipped_from):
    shipped_from(lambda source: source.add("tmc", accuracy=[80] * 5))
    runs.add("mine", accuracy=[90] * 5, seeds=[7, 1, 2, 3, 4])
    report("accuracy", "--reference")
    text = runs.text("accuracy.md")
    assert all(seeds in text for seeds in ("5 seeds (7, 1, 2, 3, 4)", "5 seeds (3407, 7, 601, 101, 503)"))
    assert "over 9 seeds" not in text


def test_a_mean_prints_the_same_among_the_ranks(runs, report):
    for dataset, accuracy in (
        ("pie", [40, 40, 41]),
        ("uci", [40, 40, 41]),
        ("cub", [40] * 3),
        ("bbc", [40] * 3),
    ):
        runs.add("a", dataset, accuracy)
        runs.add("b", dataset, [30] * 3)
    out = report("accuracy", "statistics").out
    assert out.count("40.17*") == 2  # 40.1667. The mean of the printed values is 40.165.
