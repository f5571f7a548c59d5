"""The examples of docs/own-data.md, run in order."""

import json
import re
import shlex
from pathlib import Path

import support


def test_the_guide_runs(tmp_path, monkeypatch, bench):
    guide = (support.ROOT / "docs" / "own-data.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    commands = 0
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", guide, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("woods.toml").write_text(code)
        elif language == "sh":
            for line in code.splitlines():
                outcome = bench(*shlex.split(line)[1:])
                assert outcome.code == 0, outcome.err
                commands += 1
    assert commands == 4
    report = json.loads(bench("datasets", "inspect", "woods.toml", "--json").out)
    assert (report["view_dims"], report["n_groups"]) == ([4, 3], 10)
