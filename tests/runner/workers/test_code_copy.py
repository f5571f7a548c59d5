"""A Slurm task, run here without Slurm, trains what was submitted and not what has been edited since."""

import logging
import os
import pickle
import signal
import textwrap
from pathlib import Path

import pytest
from runner_support import assert_same_bits, failures, stored
from support import write_plugin

from benchmark._runner.workers import code_copy, sbatch, squeue

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Slurm's nodes have symbolic links")

METHOD = """
    def prepare(self, rows):
        import late, on_path

        here = Path(__file__).parent
        named, unnamed = here / "tables" / "shift.txt", here / f"part{1 + 1}.txt"
        numbers = [early.SHIFT, late.SHIFT, on_path.SHIFT, *map(np.loadtxt, (named, unnamed))]
        next(self.parameters()).add_(float(sum(numbers)) / 100)
"""
DAMAGE = """
    import dataclasses
    from pathlib import Path

    import benchmark as bench

    SCALE = float((Path(__file__).parent / "scale.txt").read_text())


    @bench.condition("dim")
    def dim(test, train, level, rng):
        import late

        return dataclasses.replace(test, views=tuple(view * level * late.SHIFT for view in test.views))


    @bench.scenario("fade")
    def fade(train, test, level, rng):
        Path(__file__).with_name("diary.log").write_text("faded")
        return dataclasses.replace(train, views=tuple(view * level * SCALE for view in train.views)), test
"""


@pytest.fixture
def submitted(monkeypatch):
    """The tasks that commands hand to sbatch."""
    tasks = []

    def submit(new, *_):
        tasks.extend(pickle.loads(pickle.dumps(new)))
        return [f"1_{index}" for index in range(len(new))]

    monkeypatch.setattr(sbatch, "submit", submit)
    monkeypatch.setattr(sbatch, "array_size", lambda: 1000)
    monkeypatch.setattr(squeue, "live_tasks", lambda _: {})
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return tasks


def test_plugins_of_every_kind_keep_their_helpers_and_files(tmp_path, bench, submitted, monkeypatch):
    edited = {
        "a/early.py": "SHIFT = 1",
        "a/late.py": "SHIFT = 2",
        "a/tables/shift.txt": "3",
        "b/late.py": "SHIFT = 0.5",
        "b/damage.py": textwrap.dedent(DAMAGE),
        "b/scale.txt": "0.9",
        "library/on_path.py": "SHIFT = 4",
    }
    for name, text in (edited | {"a/part2.txt": "5", "a/passwords.txt": "secret"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "library")
    method = write_plugin(
        tmp_path / "a", "mine", METHOD, imports="import early\nfrom benchmark.methods.tmc import TMC"
    )
    edited["a/mine.py"] = method.read_text()
    command = ("run", "--plugin", method, "--plugin", tmp_path / "b" / "damage.py", "--methods", "mine")
    command += ("--datasets", "wdbc", "--seeds", 7, "--epochs", 1, "--conditions", "dim-0.5")
    command += ("--scenarios", "fade-0.5")
    results, local = tmp_path / "a" / "r", tmp_path / "local"
    assert bench(*command, "--results", results, "--executor", "slurm", "--detach").code == 0
    for name in edited:
        (tmp_path / name).write_text("raise SystemExit('edited')")
    for task in submitted:
        task()
    assert not failures(results)
    assert not [path for path in results.rglob("*") if path.is_symlink() or path.name == "passwords.txt"]
    assert [path.read_text() for path in results.glob("work/slurm/*/written/**/diary.log")] == ["faded"]

    for name, text in edited.items():
        (tmp_path / name).write_text(text)
    bench(*command, "--results", local)
    assert_same_bits(stored(results), stored(local))
    ((there, _),), ((here, _),) = stored(results).values(), stored(local).values()
    assert there.scenario_rows == here.scenario_rows != ""
    exported = bench("export", "--results", results).out
    assert [line for line in exported.splitlines() if "dim-0.5,accuracy" in line]
    assert "0 runs to do" in bench(*command, "--results", results, "--dry-run").out


def test_files_beyond_the_limit_are_linked_and_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(code_copy, "_MOST_BYTES", 10)
    (tmp_path / "mine.py").write_text("NAMES = 'large.bin', 'small.bin'")
    (tmp_path / "large.bin").write_bytes(bytes(11))
    (tmp_path / "small.bin").write_bytes(bytes(10))
    taken = code_copy.CodeCopy.take([str(tmp_path / "mine.py")], tmp_path / "r" / "code", tmp_path / "r")
    with taken.mirrored(tmp_path / "written") as mirror:
        links = [
            Path(mirror.of(tmp_path / name)).is_symlink() for name in ("mine.py", "large.bin", "small.bin")
        ]
    assert links == [False, True, False]
    assert (tmp_path / "large.bin").stat().st_size == 11
