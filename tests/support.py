"""What tests of several areas share."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def require(available, reason):
    """Skip on a user's machine for lack of something that CI must have."""
    if not available:
        (pytest.fail if os.environ.get("BENCH_REQUIRE_ALL") else pytest.skip)(reason)


def real_data():
    folder = Path(os.environ.get("BENCH_DATA_DIR", "no-such-folder"))
    require((folder / "handwritten.mat").exists(), "set BENCH_DATA_DIR to a folder of the real datasets")
    return folder


def start_bench(*arguments, **options):
    """Start a `bench` command in a process of its own."""
    command = [sys.executable, "-m", "benchmark", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run_bench(*arguments, **options):
    process = start_bench(*arguments, **options)
    out, err = process.communicate(timeout=600)
    return Outcome(process.returncode, out, err)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def write_plugin(folder, name, body="pass", base="TMC", imports="from benchmark.methods.tmc import TMC"):
    """A plugin file with one class, whose `body` changes its base."""
    path = Path(folder) / f"{name.replace('-', '_')}.py"
    header = "import os, time\nfrom pathlib import Path\nimport numpy as np\nimport torch\n"
    header += "import benchmark as bench"
    inside = textwrap.indent(textwrap.dedent(body), "    ")
    path.write_text(f"{header}\n{imports}\n\n@bench.register({name!r})\nclass Mine({base}):\n{inside}\n")
    return path


def follow(guide, bench):
    """Run a guide's blocks in order. Return what its Python left behind, and its last command's output."""
    text, names, output = (ROOT / "docs" / guide).read_text(encoding="utf-8"), {"__name__": "cell"}, None
    for file, language, code in re.findall(r"(?:`(\w+\.py)`:\n\n)?^```(\w*)\n(.*?)^```$", text, re.S | re.M):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            outcome = bench(*shlex.split(line)[1:])
            assert outcome.code == 0, outcome
            output = outcome.out
    return names, output
