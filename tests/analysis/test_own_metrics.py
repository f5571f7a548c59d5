"""A user's metric, from its file to the export and the report."""

import importlib.metadata
import textwrap

import numpy as np
import pytest
from made_up import CONDITIONS, values

import benchmark
from benchmark._protocol.protocol import Protocol


@pytest.fixture
def plugin(tmp_path):
    def write(body, name="mine"):
        path = tmp_path / f"{name}.py"
        path.write_text(
            "import numpy as np\nimport benchmark as bench\n\n"
            f"@bench.metric({name!r}, unit='%', higher_is_better=True, about='Of {{odd}} rows.')\n"
            f"def measure(outcome):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
        )
        return path

    return write


ERRORS = "return 100 * (outcome.predicted != outcome.labels).mean()"


def test_it_reaches_every_condition_rule_and_scenario(runs, export, plugin):
    (record,) = runs.add(
        accuracy=[{"clean": 80, "strength-2": [10, 30]}], protocol=Protocol(validation=0.125)
    )
    runs.evaluate(record, "blur-0.5", 55)
    runs.add(accuracy=[70], scenario="missing-0.3")
    lines = export("--plugin", plugin(ERRORS))

    def of(metric):
        chosen = [x for x in lines if x["metric"] == metric]
        return {(x["dataset"], x["selection"], x["condition"]): float(x["value"]) for x in chosen}

    assert of("mine") == pytest.approx({key: 100 - value for key, value in of("accuracy").items()})
    assert of("mine")["pie", "validation", "blur-0.5"] == pytest.approx(45)
    assert of("mine")["pie", "last", "strength-2"] == pytest.approx(80)
    assert of("mine")["pie[missing-0.3]", "oracle", "conflict"] == pytest.approx(28)


def test_it_reaches_the_report_and_the_data_frame(runs, report, plugin):
    runs.add(accuracy=[70, 80])
    path = plugin(ERRORS)
    frame = benchmark.load_results(runs.root, metrics="MINE", plugins=path)
    assert frame.query("seed == 3407 and selection == 'last'").value.to_numpy() == pytest.approx(30)
    printed = report("accuracy", "--plugin", path, "--metric", "mine").out
    assert all(words in printed for words in ("mine (%)", "25.00 ± 5.00", "Of {odd} rows."))


def test_an_installed_package_can_bring_one(runs, export, plugin, tmp_path, monkeypatch):
    runs.add(accuracy=[70])
    plugin(ERRORS, "installed")
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info" / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (tmp_path / "theirs-1.dist-info" / "entry_points.txt").write_text("[tmur_bench.plugins]\nx = installed\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.metadata.version("theirs") == "1"
    assert values(export("--metric", "installed", "--selection", "last")) == {
        ("tmc", 3407): pytest.approx(30)
    }


def test_it_gets_every_classes_probability_under_each_condition(runs, export, plugin):
    def keep(arrays):
        arrays["last/all_probabilities"] = np.arange(len(CONDITIONS))[:, None, None] * np.ones((100, 4))

    runs.add(accuracy=[70], edit=keep)
    path = plugin("return outcome.probabilities.max()")
    lines = export("--plugin", path, "--metric", "mine", "--selection", "last")
    assert values(lines, "noise-10") == {("tmc", 3407): 3}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero ("),
        ("return outcome.confidence[1000]", "mine.py, line 6"),
        ("raise SystemExit(0)", "SystemExit"),
        ("return np.nan", "returned nan"),
        ("return float('inf')", "returned inf"),
        ("return '3'", "returned a str"),
        ("return outcome.confidence", "of shape [100]"),
        ("return 1j", "returned a complex"),
    ],
)
def test_one_that_fails_is_named_once_and_the_rest_is_exported(runs, bench, plugin, body, cause):
    runs.add()
    plain = bench("export", "--results", runs.root)
    outcome = bench("export", "--results", runs.root, "--plugin", plugin(body))
    assert (outcome.code, outcome.out) == (0, plain.out)
    assert outcome.err.count("\n") == 1
    assert "the metric mine" in outcome.err
    assert cause in outcome.err


def test_a_failure_in_one_draw_leaves_no_mean_of_the_others_and_none_is_no_failure(
    runs, bench, export, plugin
):
    runs.add(accuracy=[{"clean": 80, "strength-2": [10, 30]}])
    path = plugin("return np.nan if outcome.correct.sum() == 10 else None if outcome.clean is None else 1")
    found = {x["condition"] for x in export("--plugin", path, "--metric", "mine", "--selection", "last")}
    assert found == {*CONDITIONS} - {"clean", "strength-2"}
    path = plugin("return None", "never")
    assert bench("export", "--results", runs.root, "--plugin", path, "--metric", "never").err == ""


def test_it_cannot_change_what_others_see_or_print_into_the_export(runs, export, plugin):
    runs.add()
    before = export()
    body = """
        print("hello")
        seen = (outcome.clean or outcome).confidence.sum() + outcome.labels.sum()
        for each in (outcome, outcome.clean or outcome):
            each.labels[:] = each.confidence[:] = 0
        return seen
    """
    after = export("--plugin", plugin(body, "aaa"), "--plugin", plugin(ERRORS))
    assert [x for x in after if x["metric"] not in ("aaa", "mine")] == before
    first = [x for x in after if (x["seed"], x["selection"]) == ("3407", "last")]
    assert len({x["value"] for x in first if x["metric"] == "aaa"}) == 1
    assert {round(float(x["value"])) for x in first if x["metric"] == "mine"} == {20}


def test_shipped_runs_say_why_they_lack_it(runs, shipped_from, bench, report, plugin):
    shipped_from(lambda source: source.add("rcml"))
    runs.add()
    path = plugin(ERRORS)
    outcome = bench("export", "--results", runs.root, "--reference", "--plugin", path)
    assert outcome.err.count("shipped runs lack mine") == 1
    printed = report("accuracy", "--reference", "--plugin", path, "--metric", "mine").out
    assert "not shipped" in printed
    assert "keep no predictions" in printed


@pytest.mark.parametrize(
    ("body", "name", "cause"),
    [("return (", "mine", "is broken"), (ERRORS, "seconds", "taken"), (ERRORS, "accuracy", "taken")],
)
def test_a_broken_file_or_a_taken_name_gets_one_line(runs, bench, plugin, body, name, cause):
    runs.add()
    outcome = bench("export", "--results", runs.root, "--plugin", plugin(body, name))
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
