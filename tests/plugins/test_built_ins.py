"""A built-in is a plugin whose code is as released. An edited one is a user's."""

import json
import os
import shutil
import subprocess
import sys

from runner_support import stored
from support import ROOT, run_bench

from benchmark._plugins import built_in, syntax
from benchmark._plugins.loading import select


def test_the_lock_lists_the_code_as_it_is():
    """If this fails, see whether a `version` must go up, and then run `make lock`."""
    assert json.loads((ROOT / "methods" / "built-in.lock").read_text()) == built_in.hashes()


def test_built_ins_are_known_by_a_listed_version():
    for entry in select(["all"])[0]:
        versions = built_in.versions(entry.module)
        assert (entry.built_in, entry.identity.code, entry.cls.version) == (True, versions[-1], len(versions))


def test_a_fingerprint_sees_code_and_nothing_else():
    sources = [
        "x = 1",
        "x = 1.0",
        "x = True",
        "x = '1'",
        "y = 1",
        "x = f'{y}'",
        "x = f'{y!r}'",
        "x = [1]",
        "x = 0",
    ]
    assert len({syntax.fingerprint(syntax.parsed(source)) for source in sources}) == len(sources)
    assert syntax.fingerprint(syntax.parsed('"""One."""\nx = (1)  # One.')) == syntax.fingerprint(
        syntax.parsed("x=1")
    )


NOTEBOOK = """
import pathlib
import benchmark as bench

def run_after(old, new):
    file = pathlib.Path("methods/tmc.py")
    file.write_text(file.read_text().replace(old, new))
    bench.run("rcml", "wdbc", seeds=[7], epochs=1, jobs=1)

run_after("import Tensor", "import Tensor  # Mine.")
run_after("# Mine.", "# Still mine.")
run_after("return softplus(", "return 9 * softplus(")
"""


def test_an_edit_in_a_clone_gives_the_edited_result_untraced_and_keeps_the_first(tmp_path):
    for folder in ("benchmark", "methods", "datasets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], capture_output=True, text=True, **place)
    assert "tmc.py has been edited since this program loaded it" in done.stderr
    grid = ("--methods", "rcml", "--datasets", "wdbc", "--seeds", 7, "--epochs", 1, "--engine", "traced")
    assert run_bench("run", *grid, **place).out.startswith("1 runs finished")
    first, edited = sorted(stored(tmp_path / "results").values(), key=lambda run: run[0].created)
    assert (first[0].method.code, edited[0].plan["path"]) == (
        built_in.versions("benchmark.methods.rcml")[-1],
        "eager",
    )
    assert edited[1]["last/uncertainty"][0].mean() < first[1]["last/uncertainty"][0].mean() / 2
