"""When a plugin is still the same one, and that two plugins never meet."""

import numpy as np
import pandas as pd
import pytest
from plugin_support import chances, write

from benchmark._plugins.loading import select_one
from benchmark._store import model_file


@pytest.mark.parametrize(
    ("top", "fit", "file"),
    [
        ("import utils", "self.chance = utils.CHANCE", "utils.py"),
        ("", "import utils; self.chance = utils.CHANCE", "utils.py"),
        ("from lib.utils import CHANCE", "self.chance = CHANCE", "lib/utils.py"),
        (
            "sys.path.insert(0, str(HERE / 'src'))",
            "from utils import CHANCE as c; self.chance = c",
            "src/utils.py",
        ),
        ("NAME = 'uti' + 'ls'", "self.chance = importlib.import_module(NAME).CHANCE", "utils.py"),
        ("TEXT = (HERE / 'a.txt').read_text()", "self.chance = float(TEXT[9:])", "a.txt"),
        ("", "self.chance = float(np.loadtxt(HERE / 'a.txt', usecols=2))", "a.txt"),
    ],
)
def test_two_plugins_keep_their_own_files_and_editing_one_repeats_only_its_runs(
    tmp_path, bench, top, fit, file
):
    command = [
        "run",
        "--methods",
        "a,b",
        "--datasets",
        "wdbc",
        "--seeds",
        7,
        "--jobs",
        1,
        "--results",
        tmp_path / "r",
    ]
    for name, chance in (("a", 0.1), ("b", 0.2)):
        command += ["--plugin", write(tmp_path / name, name, top, fit, **{file: f"CHANCE = {chance}\n"})]
    assert bench(*command).code == 0
    assert chances(tmp_path / "r") == {"a": 0.1, "b": 0.2}
    assert bench(*command).out.startswith("0 runs finished, 2 reused")
    (tmp_path / "b" / file).write_text("CHANCE = 0.3\n")
    assert bench(*command).out.startswith("1 runs finished, 1 reused")
    assert chances(tmp_path / "r") == {"a": 0.1, "b": 0.3}


def test_a_method_that_a_helper_makes_depends_on_the_file_that_called_it(tmp_path):
    (tmp_path / "maker.py").write_text(
        "import benchmark as bench\ndef make(size):\n    @bench.register('made')\n"
        "    class Made(bench.Method):\n        width = size\n"
    )
    codes = set()
    for size in (1, 2):
        (tmp_path / "mine.py").write_text(f"import maker\nmaker.make({size})\n")
        codes.add(select_one("made", [tmp_path / "mine.py"]).identity.code)
    assert len(codes) == 2


def test_a_variable_that_training_reads_decides_the_run(tmp_path, bench, monkeypatch):
    plugin = write(tmp_path, fit="self.chance = float(os.getenv('CHANCE', 0.4))")
    command = (
        "run",
        "--plugin",
        plugin,
        "--methods",
        "mine",
        "--datasets",
        "wdbc",
        "--seeds",
        7,
        "--results",
        tmp_path,
    )
    bench(*command)
    monkeypatch.setenv("CHANCE", "0.7")
    bench(*command)
    assert chances(tmp_path) == {"mine": 0.7}


def test_one_name_in_two_files_is_refused(tmp_path, bench):
    first, second = (write(tmp_path / folder) for folder in "ab")
    assert "the name is taken" in bench("methods", "mine", "--plugin", first, "--plugin", second).err


def test_renamed_samples_and_classes_reach_a_reused_run(tmp_path, bench):
    def run_and_export(prefix, classes):
        rows = {
            "id": [f"{prefix}{i}" for i in range(30)],
            "a_1": np.arange(30) % 7,
            "b_1": np.arange(30) ** 0.5,
        }
        pd.DataFrame(rows | {"label": classes * 15}).to_csv(tmp_path / "own.csv", index=False)
        grid = ("--methods", "tmc", "--datasets", tmp_path / "own.csv", "--seeds", 7, "--epochs", 1)
        summary = bench("run", *grid, "--conditions", "noise-3", "--results", tmp_path / "r").out
        return summary, bench("export", "--predictions", "--results", tmp_path / "r").out

    _, before = run_and_export("old", ["ash", "elm"])
    summary, after = run_and_export("new", ["beech", "oak"])
    assert summary.startswith("0 runs finished, 1 reused, 0 failed\n\n")
    assert after == before.replace(",old", ",new").replace("ash", "beech").replace("elm", "oak")


def test_a_renamed_class_reaches_the_kept_model(tmp_path, bench):
    for classes in (["ash", "elm"], ["beech", "oak"]):
        rows = {"a_1": np.arange(30) % 7, "b_1": np.arange(30) ** 0.5, "label": classes * 15}
        pd.DataFrame(rows).to_csv(tmp_path / "own.csv", index=False)
        grid = ("--methods", "tmc", "--datasets", tmp_path / "own.csv", "--seeds", 7, "--epochs", 1)
        bench("run", *grid, "--results", tmp_path / "r")
    (model,) = tmp_path.glob("r/models/*/*/*")
    assert model_file.read(model).description.class_names == ["beech", "oak"]
