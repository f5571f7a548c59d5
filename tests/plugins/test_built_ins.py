"""A built-in is a plugin whose code is as released. An edited one is a user's."""

import json
import os
import shutil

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


def test_an_edit_in_a_clone_gives_the_edited_result_and_keeps_the_first(tmp_path):
    for folder in ("benchmark", "methods", "datasets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    grid = ("--methods", "rcml", "--datasets", "wdbc", "--seeds", 7, "--epochs", 1)

    def run_after(file, old, new):
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
        return run_bench("run", *grid, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}).out

    run_bench("run", *grid, cwd=tmp_path)
    assert run_after("methods/tmc.py", "import Tensor", "import Tensor  # Mine.").startswith(
        "0 runs finished"
    )
    assert run_after("methods/tmc.py", "return softplus(", "return 9 * softplus(").startswith(
        "1 runs finished"
    )
    first, edited = sorted(stored(tmp_path / "results").values(), key=lambda run: run[0].created)
    assert edited[1]["last/uncertainty"][0].mean() < first[1]["last/uncertainty"][0].mean() / 2
