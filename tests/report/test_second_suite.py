"""The multimodal suite has tables of its own, and changes no other."""

import math
import re

import pytest
from browsing import chromium, opened, table, ticked

from benchmark._protocol.protocol import Protocol

GIVEN, TUNED = Protocol(split="given"), Protocol(trials=4, tuning_fraction=0.2)
METHODS = ("tmur", "tmc", "rcml", "etmc", "mlp")


def first_suite(runs):
    for dataset in ("pie", "cub"):
        for method, accuracy in zip(METHODS, (90, 80, 70, 60, 50), strict=True):
            runs.add(method, dataset, [accuracy])
        runs.add("tmc", dataset, [81], protocol=TUNED)


def both_suites(runs):
    first_suite(runs)
    for method, accuracy in zip(METHODS, (80, 90, 70, 50, 60), strict=True):
        runs.add(method, "rosmap", [accuracy], protocol=GIVEN)
        if method != "mlp":
            runs.add(method, "brca", [150 - accuracy - 10])


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.md") if path.name != "report.md"}


def test_it_changes_no_table_of_the_first(runs_in, tmp_path, bench):
    items = ("accuracy", "statistics", "oracle", "table1", "table5", "table6", "lead", "claims")
    for fill in (first_suite, both_suites):
        fill(runs := runs_in(tmp_path / fill.__name__))
        assert bench("report", *items, "--results", runs.root, "--settings", "best").code == 0
    alone, beside = (tables_in(tmp_path / name / "report") for name in ("first_suite", "both_suites"))
    assert len(alone) >= len(items)
    assert {name: text.replace(b"both_suites", b"first_suite") for name, text in beside.items()} == alone


def test_its_own_tables_say_what_was_not_run_and_whether_the_order_holds(shipped_from, runs, report):
    shipped_from(both_suites)
    runs.add("mine", "pie", [99])
    assert "left out" not in report("multimodal", "--reference").err
    found = {line["Method"]: (line["rosmap"], line["brca"]) for line in runs.table("multimodal-accuracy")}
    assert (found["TMC"], found["MLP"], len(found)) == (("90.0", "50.0"), ("60.0", "not run"), 5)

    line = runs.table("multimodal-order")[0]
    rho = 1 - 6 * 4 / (5 * 24)  # Two pairs of neighbours change places.
    margin = 1.959964 * math.sqrt((1 + rho**2 / 2) / 2)
    expected = [5, rho, math.tanh(math.atanh(rho) - margin), math.tanh(math.atanh(rho) + margin)]
    assert line["Datasets"] == "rosmap"
    assert [float(line[key]) for key in ("Methods", "ρ", "From", "To")] == pytest.approx(expected, abs=1e-4)


def test_its_name_narrows_reports_exports_and_specs(shipped_from, runs, report, export, tmp_path):
    shipped_from(both_suites)
    assert {line["dataset"] for line in export("--reference", "--datasets", "Multimodal")} == {
        "rosmap",
        "brca",
    }
    report("accuracy", "--reference", "--datasets", "pie,multimodal")
    assert {"pie", "rosmap", "brca"} <= runs.table("accuracy")[0].keys()

    report("multimodal", "--reference", "--datasets", "brca")
    assert len(runs.table("multimodal-accuracy")) == 4

    runs.add("mine", "brca", [99])
    assert "`bench report multimodal`" in report("accuracy", "--reference").err
    spec = tmp_path / "paper.toml"
    spec.write_text('[[table]]\nname = "any"\n[[table]]\nname = "named"\ndatasets = "multimodal"\n')
    report("--spec", spec, "--reference")
    shown = {name: {"pie", "rosmap", "brca"} & runs.table(name)[0].keys() for name in ("any", "named")}
    assert shown == {"any": {"pie", "brca"}, "named": {"rosmap", "brca"}}


def test_a_shipped_row_that_lacks_a_dataset_does_not_narrow_the_ranks(shipped_from, runs, report):
    shipped_from(lambda source: (first_suite(source), source.add("slow", "pie", [99])))
    report("statistics", "--reference")
    text = runs.text("ranks-accuracy.md")
    assert "Over the 2 datasets on which all 5 methods compete" in text
    assert re.search("Not ranked.*: SLOW", text)


def test_the_leaderboard_shows_one_suite_at_a_time(shipped_from, runs, report):
    shipped_from(both_suites)
    report("accuracy", "--reference")
    with chromium() as browser, opened(browser, runs.root / "report" / "index.html") as page:
        assert (ticked(page), list(table(page))[:2]) == (["pie", "cub"], ["tmur", "tmc[tuned,trials=4]"])
        page.get_by_role("button", name="Multimodal").click()
        assert ticked(page) == ["rosmap", "brca"]
        assert table(page)["mlp"][-1] == "not run"
        assert "tmc" in table(page)
