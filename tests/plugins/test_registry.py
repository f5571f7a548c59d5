import json
import os

import pytest
from runner_support import QUICK, stored
from support import run_bench, write_plugin

from benchmark._plugins.loading import select_one


def test_the_built_ins_and_their_labels(bench):
    listed = {method["name"]: method for method in json.loads(bench("methods", "--json").out)}

    def having(key, value):
        return {name for name, method in listed.items() if method[key] == value}

    assert having("fidelity", "reconstruction") == {"mamc", "bcm", "tmdlo"}
    assert having("group", "reference") == {
        "logreg",
        "svm",
        "mlp",
        "mean-mlp",
        "augmented-mlp",
        "kernel-ridge",
    }
    assert having("group", "non-trusted") == {"nlc", "mamc", "bcm", "bml", "qmf", "mmdynamics", "pdf"}
    assert len(having("group", "trusted")) == 14
    assert bench("methods").out.count("reconstruction") == 3


def test_a_new_plugin_is_short_conforms_and_runs_in_a_worker(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    assert bench("new", "my_method").code == 0
    plugin = tmp_path / "my_method.py"
    assert len(plugin.read_text().splitlines()) < 40
    checked = bench("check", "my_method", "--plugin", plugin)
    assert (checked.code, "slow" in checked.out) == (0, False)
    assert bench("run", "--plugin", "my_method.py", "--methods", "my_method", *QUICK, "--jobs", "1").code == 0
    assert len(stored(tmp_path / "results")) == 2
    for name in ("my_method", "tmc", "all", "../up", "9lives"):
        assert bench("new", name).code == 2


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("typo", {"body": "def forward(:"}, "SyntaxError"),
        ("needy", {"imports": "import no_such_module"}, "No module named 'no_such_module' (line 6)"),
        ("quits", {"imports": "raise SystemExit"}, "SystemExit"),
        ("plain", {"base": "object"}, "must subclass"),
        ("bare", {"body": "class Config(TMC.Config):\n    size: int = 1"}, "@dataclass"),
        ("lost", {"body": "search_space = {'lrr': [1]}"}, "did you mean 'lr'"),
        ("etf", {}, "the name is taken"),
    ],
)
def test_a_broken_plugin_is_named_with_its_cause(tmp_path, bench, name, options, cause):
    plugin = write_plugin(tmp_path, name, **options)
    outcome = bench("methods", "tmc", "--plugin", plugin)
    assert (outcome.code, "tmc" in outcome.out) == (0, True)
    assert f"{plugin} is broken" in outcome.err
    assert cause in outcome.err


def test_a_broken_plugin_stops_no_other_method(tmp_path, bench):
    command = (
        "run",
        "--plugin",
        write_plugin(tmp_path, "typo", "def ("),
        *QUICK,
        "--results",
        tmp_path / "r",
    )
    alone = bench(*command, "--methods", "typo")
    assert (alone.code, alone.err.count("\n")) == (2, 1)
    assert bench(*command, "--methods", "typo,tmc", "--set", "typo.lr=1", "--jobs", "1").code == 1
    assert len(stored(tmp_path / "r")) == 2


def test_an_entry_point_reaches_the_workers(tmp_path):
    write_plugin(tmp_path, "packaged")
    metadata = tmp_path / "packaged-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: packaged\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[tmur_bench.plugins]\npackaged = packaged\ngone = no_such_module\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    outcome = run_bench(
        "run", "--methods", "packaged", *QUICK, "--results", tmp_path / "r", "--jobs", "1", env=environment
    )
    assert outcome.out.startswith("2 runs finished, 0 reused, 0 failed\n")
    assert "no_such_module is broken" in outcome.err


def test_per_dataset_settings_ignore_letter_case(tmp_path):
    plugin = write_plugin(tmp_path, "cased", "per_dataset = {'WebKB': {'hidden': 16}}")
    assert select_one("cased", [plugin]).config("webkb").hidden == 16


def test_a_method_that_needs_two_views_says_so(tmp_path, bench):
    (tmp_path / "one.csv").write_text(
        "label,a_1,a_2\n" + "".join(f"{i % 2},{i * i % 7},{i % 3}\n" for i in range(20))
    )
    outcome = bench(
        "run", "--methods", "rcml", "--datasets", tmp_path / "one.csv", "--results", tmp_path / "r"
    )
    assert outcome.code == 2
    assert "rcml needs at least 2 views, but one has 1" in outcome.err


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("@bench.condition('noise')\ndef f(test, train, level, rng): ...", "the name is taken"),
        ("@bench.condition('noise-1')\ndef f(test, train, level, rng): ...", "is its level"),
        ("@bench.scenario('mine')\ndef f(train, level): ...", "a function of (train, test, level, rng)"),
        ("@bench.metric\ndef f(outcome): ...", "give the metric a name"),
    ],
)
def test_a_function_that_cannot_be_registered_says_why(tmp_path, bench, definition, cause):
    (tmp_path / "mine.py").write_text(f"import benchmark as bench\n{definition}\n")
    assert cause in bench("plugins", "--plugin", tmp_path / "mine.py").err
