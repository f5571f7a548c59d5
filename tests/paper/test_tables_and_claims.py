"""The paper's tables and claims, on made-up runs."""

import shlex

import numpy as np
import pytest
from scipy import stats

from benchmark._paper import Need, needs, paper, published
from benchmark._protocol.protocol import Protocol


def about(value, wobble=(0, 1, -1, 0, 0)):
    return [value + step for step in wobble]


def steadily(value):
    """Five seeds, against which `about` differs by a little more or less each time."""
    return [value] * 5


@pytest.mark.parametrize("number", [1, 2, 3, 7])
def test_the_spec_has_the_methods_and_datasets_that_the_paper_prints(number):
    item = paper.ITEMS[f"table{number}"]
    assert (item.methods, item.datasets) == (published.methods(number), published.datasets(number))


def test_the_published_settings_are_the_methods_defaults():
    from benchmark.methods.tmur import TMUR

    assert published.settings() == TMUR.per_dataset


def test_needs_are_merged_and_narrowed():
    assert needs(["Table 1", "table7"], ["TMC"], ["uci", "PIE", "./own.mat"]) == [
        Need("tmc", {}, {}, ["pie", "./own.mat", "uci"])
    ]
    assert [need.method for need in needs(["table3"], ["paper", "mine"])] == [
        *("fuml", "rcml", "tmc", "saeml", "tmur", "mine")
    ]
    assert [need.settings for need in needs(["table4"], None, ["wdbc"])] == [
        *(
            {"beta": 0},
            {"gamma": 0},
            {"attention": False},
            {"routing": "uniform"},
            {"collaborative": False},
            {},
        )
    ]
    assert needs(["table4", "figure4"], ["mine"]) == needs(["table5", "table6"]) == []
    assert [len(need.datasets) for need in needs(["all"]) if need.sweep] == [14]


def test_table5_is_read_from_the_data_without_any_run(runs, report):
    report("table5", "--datasets", "wdbc")
    (line,) = runs.table("table5")
    assert list(line.values())[1:5] == ["569", "3", "2", "10, 10, 10"]


def test_paper_tables_use_shortened_runs_only_where_there_are_no_others(runs, report):
    runs.add("tmc", accuracy=[10], settings={"epochs": 5})
    runs.add("tmc", accuracy=[90])
    runs.add("tmur", accuracy=[20], settings={"epochs": 5}, group="ours")
    report("table1")
    tmc, tmur = runs.table("table1")
    assert (tmc["pie"], tmc["notes"], tmur["pie"]) == ("90.0", "", "20.0")
    assert "Shortened" in tmur["notes"]
    report("table1", "--epochs", "5")
    assert runs.table("table1")[0]["pie"] == "10.0"


def test_table3_averages_draws_and_takes_in_a_plugin(runs, report):
    runs.add("tmc", accuracy=[{"clean": 90, "strength-2": [80, 70], "strength-5": [50, 60]}])
    runs.add("mine", accuracy=[60])
    report("table3")
    assert [(x["Rescaling"], x["TMC"], x["MINE"]) for x in runs.table("table3")] == [
        *(("none", "90.0", "60.0"), ("ρ = 2", "75.0", "60.0"), ("ρ = 5", "55.0", "60.0"))
    ]


def test_ablations_are_set_against_a_full_method_of_their_own_length(runs, report):
    short, scene = {"epochs": 5}, {"dataset": "scene", "defaults": {"beta": 0.0}}
    runs.add("tmur", accuracy=[99], **scene)
    runs.add("tmur", accuracy=[60], settings=short, **scene)
    runs.add("tmur", accuracy=[50], settings=short | {"attention": False}, **scene)
    report("table4")
    table = {line["Variant"]: line for line in runs.table("table4")}
    assert [line["scene"] for line in table.values()] == [
        "60.0",
        "not run",
        "50.0",
        "not run",
        "not run",
        "60.0",
    ]
    assert "No-op" in table["w/o balance loss"]["notes"]


def test_plain_runs_make_no_ablation_table_and_the_report_names_the_command(runs_in, bench, tmp_path):
    runs = runs_in(tmp_path / "my $results")
    runs.add("tmur", "scene", defaults={"beta": 0.0})
    outcome = bench("report", "table4", "figure4", "--results", runs.root)
    command = outcome.out.split("items lack: `")[1].split("`")[0]
    assert shlex.split(command) == ["bench", "reproduce", "table4", "figure4", "--results", str(runs.root)]


def test_ours_stands_beside_the_published_value_under_both_rules(runs, report):
    runs.add("tmur", "webkb", [80, 90])
    report("published", "oracle")
    for rule, difference in (("last", "-3.29"), ("oracle", "-1.29")):
        lines = runs.table(f"table1-published-{rule}")
        assert [(x["Source"], x["webkb"]) for x in lines[1:]] == [
            ("published", "88.29"),
            ("difference", difference),
        ]
    assert "12.01" in runs.text("table8-published-oracle.md")
    assert runs.table("oracle-gain")[0]["webkb"] == "2.0"


def test_a_plugins_sweep_gets_a_table_and_a_curve(runs, report):
    runs.ask("mine", sweep={"lr": [0.1, 0.001, 0.01]})
    runs.add("mine", accuracy=[50])
    runs.add("mine", accuracy=[60], settings={"lr": 0.01})
    runs.add("mine", settings={"lr": 0.1}, failed=True)
    report("sweeps")
    lines = [(line["lr"], line["pie"]) for line in runs.table("sweep-mine-lr-table")]
    assert lines == [("0.001", "50.0"), ("0.01", "60.0"), ("0.1", "failed")]
    assert (runs.root / "report" / "sweep-mine-lr.png").exists()


@pytest.fixture
def verdicts(runs, report):
    def read():
        report("claims")
        return {line["Claim"]: line["Verdict"] for line in runs.table("claims") if line["Rule"] == "last"}

    return read


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        (steadily(70), "holds"),
        (steadily(90), "fails"),
        (about(79, (4, -4, 0, 0, 0)), "within seed noise"),
        ([70], "lacks data"),
        (about(70), "lacks data"),  # The difference does not vary.
    ],
)
def test_a_lead_must_be_beyond_the_seed_noise(runs, verdicts, rival, verdict):
    runs.add("tmur", accuracy=about(80))
    runs.add("tmc", accuracy=rival)
    found = verdicts()
    assert found["Best accuracy"] == found["Best accuracy with rescaled views"] == verdict
    assert found["The balance loss helps"] == "lacks data"


def test_a_reconstruction_is_shown_but_decides_no_verdict(runs, verdicts):
    runs.add("tmur", accuracy=about(80))
    runs.add("bcm", accuracy=steadily(90), fidelity="reconstruction")
    assert verdicts()["Best accuracy"] == "lacks data"
    runs.add("tmc", accuracy=steadily(70))
    assert verdicts()["Best accuracy"] == "holds"
    assert "Not judged: −10.00 ± 1.32 points over 1 dataset from BCM" in runs.text("claims.md")


def test_the_csv_has_the_corrected_p_value(runs, report):
    runs.add("tmur", accuracy=about(80))
    runs.add("tmc", accuracy=steadily(79))
    report("claims")
    line = runs.table("claims")[0]
    t = 1 / np.sqrt((1 / 5 + 1 / 4) * 0.5)  # The plain paired test gives p = 0.034.
    assert (line["Verdict"], float(line["Verdict p"])) == (
        "within seed noise",
        pytest.approx(2 * stats.t.sf(t, 4), 1e-5),
    )


def test_a_report_has_the_papers_items_only_if_it_has_the_papers_method(runs, report):
    runs.add("mine")
    runs.add("tmc")
    assert "reproduce" not in report().out
    assert not list((runs.root / "report").glob("[tf][ai][bg]*"))
    runs.add("tmur")
    assert (
        report().out.splitlines()[-1].startswith("Not run: 13 of the paper's datasets. `bench reproduce all")
    )
    assert runs.table("table1")[0]["pie"] == "85.0"


def test_the_papers_spec_is_an_ordinary_one(runs, report):
    runs.add("tmur", accuracy=[90])
    runs.add("tmur", accuracy=[70], settings={"routing": "uniform"})
    report("--spec", paper.SPEC)
    assert {line["Variant"]: line["pie"] for line in runs.table("table4")}["Uniform routing"] == "70.0"


def test_the_router_is_judged_under_each_kind_of_damage(runs, verdicts):
    runs.add("tmur", accuracy=[{"clean": x, "conflict": x - 9, "missing-view": x + 5} for x in about(80)])
    runs.add("tmur", accuracy=steadily(78), settings={"routing": "uniform"})
    found = [verdict for claim, verdict in verdicts().items() if claim.startswith("The router helps")]
    assert found == ["fails", "holds", "holds"]


def test_tuned_rows_are_judged_against_rows_with_as_many_trials(runs, report, verdicts):
    runs.add("tmur", accuracy=about(80), group="ours")
    runs.add("tmur", accuracy=steadily(78), settings={"routing": "uniform"}, group="ours")
    runs.add("rcml", accuracy=steadily(40))
    assert verdicts()["Best accuracy"] == verdicts()["The learned router helps"] == "holds"
    runs.add(
        "rcml", accuracy=steadily(85), protocol=Protocol(trials=8, tuning_fraction=0.2), chosen={"lr": 0.1}
    )
    assert (verdicts()["Best accuracy"], verdicts()["Best accuracy when all are tuned"]) == (
        "holds",
        "lacks data",
    )
    assert "8 trials" in report("lead").out
    assert [line["pie"] for line in runs.table("lead")] == ["40.0", "85.0", "78.0", "80.0"]
    assert [line["Gain"] for line in runs.table("lead-parts")] == ["45.0", "-7.0", "2.0", "40.0", "-5.0"]
    for trials, verdict in ((4, "lacks data"), (8, "fails")):
        runs.add("tmur", accuracy=about(82), protocol=Protocol(trials=trials, tuning_fraction=0.2))
        assert verdicts()["Best accuracy when all are tuned"] == verdict
        report("lead")
        gains = {line["Step"]: line["Gain"] for line in runs.table("lead-parts")}
        assert gains.get("The lead when both are tuned") == ("-3.0" if trials == 8 else None)


@pytest.mark.parametrize(("strongest", "verdict"), [(0.9, "holds"), (0.4, "fails")])
def test_uncertainty_must_rise_at_every_step(runs, verdicts, strongest, verdict):
    for seed, luck in enumerate((0, 0.01, 0.02)):
        levels = {"clean": 0.1, "noise-0.1": 0.2, "noise-1": 0.6 + luck, "noise-10": strongest}
        runs.add("tmur", accuracy=[80], seeds=[seed], uncertainty=levels)
    assert verdicts()["Uncertainty rises with noise"] == verdict


def test_a_lower_u_ece_is_the_better_one(runs, verdicts):
    runs.add("tmur", accuracy=about(80), uncertainty=0.3)
    runs.add("tmc", accuracy=steadily(80), uncertainty=0.9)
    assert verdicts()["Lowest U-ECE"] == "holds"


@pytest.mark.parametrize(
    ("corner", "verdict"),
    [
        (about(81), "holds"),
        (steadily(60), "fails"),
        ([60, 90, 75, 75, 75], "within seed noise"),
        (about(60), "lacks data"),  # The difference does not vary.
        (steadily(60)[:4], "lacks data"),  # The worst point lacks a seed.
    ],
)
def test_sensitivity_is_the_span_of_the_surface(runs, verdicts, corner, verdict):
    runs.ask("tmur", sweep={"beta": [0.0, 0.1], "gamma": [0.0, 0.1]})
    for beta, gamma in ((0.0, 0.0), (0.0, 0.1), (0.1, 0.0), (0.1, 0.1)):
        runs.add(
            "tmur",
            accuracy=corner if beta == gamma > 0 else about(80),
            settings={"beta": beta, "gamma": gamma},
        )
    assert verdicts()["Little sensitivity to β and γ"] == verdict
