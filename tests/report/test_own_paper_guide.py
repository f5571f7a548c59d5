"""The example of docs/own-paper.md."""

import re
import shlex
from pathlib import Path

from manuscripts import typeset
from support import ROOT

import benchmark


def test_the_guide_leads_from_runs_to_a_manuscript(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    guide, names = (ROOT / "docs" / "own-paper.md").read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", guide, re.S | re.M):
        if language == "toml":
            Path("paper.toml").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            quickly = ["--jobs", "1", "--engine", "eager"] if "bench run" in code else []
            assert bench(*shlex.split(code)[1:], *quickly).code == 0
    exported = benchmark.load_results(metrics=["accuracy"]).query(
        "selection == 'last' and method == 'tmc[epochs=5]'"
    )
    expected = exported.query("dataset == 'digits' and condition == 'conflict'").value.mean()
    assert abs(names["table"].frame.loc["TMC [epochs=5]", "Digits / conflict"] - expected) < 1e-4
    assert f"{expected:.2f}" in typeset(Path("generated"), ["protocol", "main", "noise"])
