"""The examples of the guides and of the public API's docstrings."""

import doctest
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

import benchmark


def follow(guide, bench):
    """Run a guide's blocks in order. Return what its Python left behind, and its last command's output."""
    text, names, output = (ROOT / "docs" / guide).read_text(encoding="utf-8"), {}, None
    for file, language, code in re.findall(r"(?:`(\w+\.py)`:\n\n)?^```(\w*)\n(.*?)^```$", text, re.S | re.M):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            outcome = bench(*shlex.split(line)[1:])
            assert outcome.code == 0, outcome
            output = outcome.out
    return names, output


def test_add_your_own_method(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    assert follow("add-a-method.md", bench)[1].endswith("all checks passed\n")
    assert benchmark.load_results()["method"].str.startswith("gated").any()


def test_the_python_api(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    names, _ = follow("python.md", bench)
    assert len(pd.read_csv("predictions.csv")) == len(names["uncertainty"]) == 569
    assert names["scores"].min() > 0.8
    assert len(names["accuracy"]) == 4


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


@pytest.mark.parametrize("module", ["evidential", "layers", "_api.prediction", "_estimator.classifier"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"benchmark.{module}"))
    assert (failed, attempted > 0) == (0, True)


def test_the_public_names():
    assert all(getattr(benchmark, name) for name in benchmark.__all__)
    assert sorted(benchmark.__all__) == [
        *(
            "Adam",
            "Batch",
            "BenchError",
            "Config",
            "DataShape",
            "Method",
            "MultiViewClassifier",
            "NeuralMethod",
        ),
        *("Prediction", "Progress", "SGD", "Stage", "TrainConfig", "Trainer", "TrainingRows", "Views"),
        *("load_results", "register", "run", "setting"),
    ]
