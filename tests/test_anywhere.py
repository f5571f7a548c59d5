"""The command works from a bare checkout, and in a console that lacks most characters."""

import os
import shutil
import site
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import oldest
import pytest
import sklearn
from runner_support import stored
from support import ROOT, run_bench, write_plugin

from benchmark._version import VERSION

ONE_EPOCH = ("--datasets", "wdbc", "--seeds", 7, "--epochs", 1)
RARE = (
    "chardet",
    "openpyxl",
    "platformdirs",
    "pydantic",
    "submitit",
    "tenacity",
)  # On ready-made GPU images.


@pytest.mark.oldest
@pytest.mark.skipif(os.name != "posix", reason="it makes symbolic links")
def test_a_checkout_runs_with_no_metadata_and_only_common_libraries(tmp_path, monkeypatch):
    checkout, home = tmp_path / "checkout", tmp_path / "python"
    for folder in ("benchmark", "methods", "datasets", "reports"):
        shutil.copytree(ROOT / folder, checkout / folder)
    venv.create(home, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": home}))
    for entry in (entry for folder in site.getsitepackages() for entry in Path(folder).glob("*")):
        if entry.suffix not in (".dist-info", ".pth") and entry.name not in ("benchmark", *RARE):
            (libraries / entry.name).symlink_to(entry)
    monkeypatch.setattr(sys, "executable", str(home / "bin" / "python"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert run_bench("--version", cwd=checkout).out == f"bench, version {VERSION}\n"
    outcome = run_bench("run", "--methods", "tmc", *ONE_EPOCH, cwd=checkout)
    assert outcome.code == 0, outcome.err
    ((record, _),) = stored(checkout / "results").values()
    assert (record.versions["tmur-bench"], record.versions["scikit-learn"]) == (VERSION, sklearn.__version__)


def test_nothing_fails_to_print_in_cp1252(tmp_path, monkeypatch):
    body = """
    def prepare(self, rows):
        print("γ → 0")
        raise ValueError("β is too large")
    """
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    grid = ("--plugin", write_plugin(tmp_path, "mine", body), "--methods", "mine", *ONE_EPOCH)
    assert r"\u03b3 \u2192 0" in run_bench("run", *grid, "--results", tmp_path / "r", encoding="cp1252").err
    status = run_bench("status", "--results", tmp_path / "r", encoding="cp1252")
    assert (status.code, r"\u03b2 is too large" in status.out) == (0, True)


def test_every_requirement_has_a_minimum_that_becomes_its_pin():
    project = {"dependencies": ["a>=1.2", "b>=3,<4"], "optional-dependencies": {"x": ["c>=5"], "dev": ["d"]}}
    assert oldest.pins(project) == ["a==1.2", "b==3,<4", "c==5", "hypothesis", "pytest"]
    with pytest.raises(SystemExit, match="give e a minimum"):
        oldest.pins(project | {"dependencies": ["e"]})
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert any(pin.startswith("torch==") for pin in oldest.pins(ours))
