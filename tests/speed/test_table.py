"""The parts of `make speed`. No time is asserted."""

from speed import plain, table
from speed.commands import ROOT, python


def test_a_folder_supplies_its_own_package(tmp_path):
    (tmp_path / "benchmark").mkdir()
    (tmp_path / "benchmark" / "__init__.py").write_text("print('the other one')")
    assert python(["-c", "import benchmark"], tmp_path).out.strip() == "the other one"


def test_a_command_is_stopped_at_its_limit():
    assert python(["-c", "import time; time.sleep(60)"], limit=0.2).code is None


def test_the_plugin_runs_and_its_memory_is_measured(tmp_path):
    (file := tmp_path / "mine.py").write_text(table._PLUGIN.format(False))
    timing = table.run(ROOT, None, "copy", "wdbc", "--plugin", file, "--epochs", 1, "--seeds", 7)
    assert ("copy[epochs=1]" in timing.out, 0.1 < timing.peak < 100) == (True, True)


def test_the_yardstick_learns(capsys):
    plain.main("rcml", "wdbc", "100")
    assert float(capsys.readouterr().out.split()[1]) > 80  # The larger class is 63%.
