"""The less obvious ways in which something decides a plugin's result."""

import ast
import subprocess
import sys

import pytest
from plugin_support import chances, write
from runner_support import failures, stored

from benchmark._plugins.loading import select_one
from benchmark._plugins.slicing import code_for
from benchmark._plugins.syntax import parsed

GRID = ("--datasets", "wdbc", "--seeds", 7, "--jobs", 1)


@pytest.fixture
def run(tmp_path, bench):
    def command(*plugins, methods="mine", more=(), verb="run"):
        given = [part for plugin in plugins for part in ("--plugin", plugin)]
        return bench(verb, *given, "--methods", methods, *GRID, "--results", tmp_path / "r", *more)

    return command


def sliced(source):
    return ast.unparse(code_for(parsed(source), "Mine", lambda _: False))


@pytest.mark.parametrize(
    ("imports", "door", "kept"),
    [
        ("import benchmark as b", "b.condition", False),
        ("from benchmark import metric as m", "m", False),
        ("import benchmark", "benchmark.scenario", False),
        ("from losses import table", "table.register", True),
        ("from losses import metric", "metric", True),
    ],
)
def test_only_our_own_decorators_mark_another_plugin(imports, door, kept):
    source = f"from benchmark import register\n{imports}\n@{door}('x')\ndef other(): return 42\n"
    assert ("42" in sliced(source + "@register('mine')\nclass Mine: pass\n")) == kept


def test_the_arguments_of_a_scripts_run_are_no_part_of_its_method():
    script = "import benchmark as b\n@b.register('mine')\nclass Mine: pass\nb.run(['mine'], {})\n"
    assert sliced(script.format("conditions=['noise-2']")) == sliced(script.format("seeds=[1]"))
    assert sliced(script.format("seeds=prepare(1)")) != sliced(script.format("seeds=prepare(2)"))


def test_two_plugins_of_one_folder_keep_their_own_helpers(tmp_path, run):
    for name, chance in (("a", 0.1), ("b", 0.2)):
        top = f"sys.path.insert(0, str(HERE / 'for_{name}'))\nimport utils"
        helper = {f"for_{name}/utils.py": f"CHANCE = {chance}\n"}
        write(tmp_path, name, top, "self.chance = utils.CHANCE", **helper).rename(tmp_path / f"{name}.py")
    run(tmp_path / "a.py", tmp_path / "b.py", methods="a,b")
    assert chances(tmp_path / "r") == {"a": 0.1, "b": 0.2}


@pytest.mark.parametrize("order", [1, -1])
def test_a_plugin_that_another_imports_keeps_its_own_scope(tmp_path, order):
    base = write(tmp_path, "base").rename(tmp_path / "base.py")
    child = write(tmp_path, "child", "import base")
    assert select_one("base", [base, child][::order]).scope.file == base


def test_a_scripts_own_method_does_not_get_the_helper_of_a_plugin(tmp_path):
    fit = "import utils; self.chance = utils.CHANCE"
    other = write(tmp_path / "other", "other", "import utils", fit, **{"utils.py": "CHANCE = 0.2\n"})
    script = write(tmp_path / "own", "mine", "", fit, **{"utils.py": "CHANCE = 0.1\n"})
    call = f"bench.run(['other', 'mine'], ['wdbc'], seeds=[7], plugins=[{str(other)!r}], jobs=1)"
    script.write_text(f"{script.read_text()}\nif __name__ == '__main__':\n    {call}\n")
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, capture_output=True)
    assert chances(tmp_path / "results") == {"mine": 0.1, "other": 0.2}


def test_a_method_that_another_trains_by_name(tmp_path, run):
    inner = "bench.MultiViewClassifier('base').fit(list(rows.views), rows.labels)"
    outer = write(tmp_path / "a", fit=f"self.chance = {inner}.predict_proba(list(rows.views))[0, 0]")
    for chance in (0.1, 0.25):
        base = write(tmp_path / "b", "base", fit=f"self.chance = {chance}")
        run(outer, base)
        assert chances(tmp_path / "r") == {"mine": chance}
    assert run(outer, base).out.startswith("0 runs finished, 1 reused")


def test_a_forced_run_that_fails_takes_the_old_number_out_of_the_tables(tmp_path, run):
    plugin = write(tmp_path, fit="assert not (HERE / 'stop').exists(); self.chance = 0.5")
    run(plugin)
    (tmp_path / "stop").touch()
    assert run(plugin, more=["--force"]).code == 1
    assert (stored(tmp_path / "r"), list(failures(tmp_path / "r"))) == ({}, [("mine", 7)])


def test_tuning_again_leaves_only_the_final_run_of_the_present_winner(tmp_path, run):
    fit = "self.chance = 0.1 if self.config.pick == int((HERE / 'x').read_text()) else 0.9"
    plugin = write(tmp_path, top="from dataclasses import dataclass", fit=fit)
    space = "    search_space = {'pick': (0, 1)}\n    @dataclass(frozen=True)\n"
    space += "    class Config(bench.Config):\n        pick: int = 0\n"
    plugin.write_text(plugin.read_text().replace("    def fit", f"{space}    def fit"))
    picks = []
    for value in "010":
        (tmp_path / "x").write_text(value)
        run(plugin, verb="tune", more=["--trials", 2])
        ((record, _),) = stored(tmp_path / "r").values()
        picks.append(record.chosen["pick"])
    assert picks[0] == picks[2] != picks[1]
