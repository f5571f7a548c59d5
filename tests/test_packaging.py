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


def installed(package, target):
    flags = ("--no-deps", "--no-index", "--no-build-isolation", "--no-compile")
    call(sys.executable, "-m", "pip", "install", *flags, "--target", target, package)
    return target


def files_of(site):
    return {path.relative_to(site) for path in site.glob("benchmark/**/*.*") if path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """An install of the wheel, which is built by way of an sdist."""
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    (package,) = folder.glob("*.whl")
    return installed(package, folder / "site")


def test_an_install_from_git_has_the_files_of_the_wheel(tmp_path, target):
    require(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    if call("git", "-C", ROOT, "status", "--porcelain", "benchmark", "methods", "datasets", "reports"):
        pytest.skip("the wheel has changes that git does not")
    assert files_of(installed(f"git+{ROOT.as_uri()}", tmp_path)) == files_of(target)


def test_an_installed_copy_runs_and_reports(tmp_path, target):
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
