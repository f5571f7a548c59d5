"""The package works once installed outside the checkout."""

import os
import shutil
import site
import subprocess
import sys

import pytest
from support import ROOT, require


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_and_reports(tmp_path, source):
    if source == "wheel":
        call(
            sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT
        )  # By way of an sdist.
        (package,) = tmp_path.glob("*.whl")
    else:
        require(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
        package = f"git+{ROOT.as_uri()}"
    target = tmp_path / "site"
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        target,
        package,
    )
    assert {path.name for path in target.iterdir() if not path.name.endswith(".dist-info")} == {
        "benchmark",
        "bin",
    }

    # The libraries are borrowed from this environment, with -S to leave its editable install behind.
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": os.pathsep.join([str(target), *site.getsitepackages()])},
    }
    where = call(
        sys.executable, "-S", "-c", "import benchmark.methods.tmur as m; print(m.__file__)", **options
    )
    assert where.startswith(str(target))
    bench = (sys.executable, "-S", target / "bin" / "bench")
    call(*bench, "new", "mine", **options)
    grid = (
        "--plugin",
        "mine.py",
        "--methods",
        "tmur,mine",
        "--datasets",
        "wdbc",
        "--seeds",
        7,
        "--epochs",
        1,
    )
    call(*bench, "run", *grid, "--jobs", 1, **options)
    assert "TMUR" in call(*bench, "report", "accuracy", "--latex", **options)
    assert r"\toprule" in (tmp_path / "results" / "report" / "accuracy.tex").read_text()
    assert "tmur,pie,3407,last,clean,accuracy" in call(
        *bench, "export", "--reference", "--methods", "tmur", **options
    )
