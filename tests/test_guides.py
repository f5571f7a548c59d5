"""The examples of the guides and of the public API's docstrings."""

import doctest
import importlib
import subprocess
import sys

import pytest
from support import follow

import benchmark


def test_add_your_own_method(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    assert follow("add-a-method.md", bench)[1].endswith("all checks passed\n")
    assert benchmark.load_results()["method"].str.startswith("gated").any()


def test_conditions_scenarios_and_metrics_of_ones_own(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    follow("damage.md", bench)
    exported = follow("plugins.md", bench)[1]
    assert "tmc[epochs=5],wdbc,7,oracle,fade-0.5,top_confidence," in exported
    assert "tmc[epochs=5],wdbc[few-0.25],7,last,clean,top_confidence," in exported


def test_a_script_can_run_its_own_and_its_imported_methods(tmp_path):
    define = "@benchmark.register({!r})\nclass Mine(TMC): pass\n"
    imports = "import benchmark\nfrom benchmark.methods.tmc import TMC\n"
    (tmp_path / "other.py").write_text(imports + define.format("imported"))
    call = "print(*sorted(set(benchmark.run('inline,imported', 'wdbc', seeds=[7], epochs=1).method)))"
    (tmp_path / "script.py").write_text(f"{imports}import other\n{define.format('inline')}{call}")
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "imported[epochs=1] inline[epochs=1]\n"


@pytest.mark.parametrize(
    "module",
    ["evidential", "layers", "_api.prediction", "_api.rows", "_protocol.thresholds", "_python.classifier"],
)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"benchmark.{module}"))
    assert (failed, attempted > 0) == (0, True)


def test_the_public_names():
    assert all(getattr(benchmark, name) for name in benchmark.__all__)
    assert set(benchmark.__all__) == {
        *("Method", "NeuralMethod", "Config", "TrainConfig", "setting", "DataShape", "TrainingRows", "Views"),
        *("Batch", "Progress", "Stage", "Adam", "SGD", "Trainer", "Prediction", "Rows", "Outcome"),
        *("register", "condition", "scenario", "metric", "BenchError", "MultiViewClassifier"),
        *("run", "load_results", "load_runs", "FinishedRun", "load_dataset", "MultiViewData"),
        *("make_table", "make_figure"),
    }
