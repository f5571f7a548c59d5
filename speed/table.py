"""Measures the table of docs/speed.md, and prints it in Markdown. Run it on an idle machine."""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmark._data import cards
from benchmark._paths import cache_dir
from speed.commands import BENCH_RUN, MAIN_METHODS, ROOT, Timing, python, write_noise

_PARTS = ("main", "landuse", "plugin", "memory")
_PLUGIN = """import benchmark as bench
from benchmark.methods.rcml import RCML

@bench.register("copy")
class Copy(RCML):
    traceable = {}
"""


def checked(timing: Timing) -> Timing:
    if timing.code != 0:
        sys.exit(f"a timed command failed:\n{timing.err}")
    return timing


def run(folder: Path, cache: Path | None, methods: str, datasets: object, *more: object) -> Timing:
    """`bench run` on a CPU. With a `cache`, a command that has added compiled code to it is run again."""
    with tempfile.TemporaryDirectory() as scratch:
        place = cache or Path(scratch, "cache")
        place.mkdir(parents=True, exist_ok=True)
        if not (place / "datasets").is_symlink():  # Downloads are shared, and never timed.
            (place / "datasets").symlink_to(cache_dir().resolve() / "datasets")
        before = set(place.glob("compiled/*.so"))
        grid = ["--methods", methods, "--datasets", datasets, "--device", "cpu", "--results", scratch, *more]
        caches = {"BENCH_CACHE_DIR": place, "TORCHINDUCTOR_CACHE_DIR": place / "inductor"}
        timing = checked(python([*BENCH_RUN, *grid, "--offline"], folder, **caches))  # type: ignore[arg-type]
    compiled = cache and set(cache.glob("compiled/*.so")) - before
    return run(folder, cache, methods, datasets, *more) if compiled else timing


def medians(commands: Sequence[Callable[[], Timing]], repeats: int) -> list[float]:
    """The commands take turns, so that a change in the machine's speed touches all alike."""
    rounds = [[command().seconds for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(part: str, sides: dict[Path, Path], options: argparse.Namespace, scratch: Path) -> None:
    """`sides` has the folder of each version with its cache, the earlier first."""
    if part == "main":
        commands = [partial(run, folder, None, MAIN_METHODS, "all") for folder in sides]
        _row("The main job, from an empty cache", *medians(commands, options.repeats))
    elif part == "landuse":
        commands = [partial(run, *side, "tmur", "landuse") for side in sides.items()]
        _row("TMUR on LandUse, five seeds", *medians(commands, options.repeats))
    elif part == "plugin":
        commands = [partial(lambda: checked(python(shlex.split(options.yardstick))))]
        for traceable in (False, True):
            (file := scratch / f"rcml_{traceable}.py").write_text(_PLUGIN.format(traceable))
            commands.append(partial(run, ROOT, sides[ROOT], "copy", "handwritten", "--plugin", file))
        yardstick, plain, traced = medians(commands, options.repeats)
        _row("RCML as a plugin on HandWritten, against the yardstick", yardstick, plain)
        _row("The same with `traceable = True`", yardstick, traced)
    else:
        for multiple, shape in ((1, "NUS's shape"), (10, "ten times its rows")):
            file = write_noise(cards()["nus"], scratch / "noise.npz", multiple)
            epoch = ("--seeds", 7, "--epochs", 1, "--engine", "traced")
            before, after = (run(*side, "tmur", file, *epoch).peak for side in sides.items())
            print(f"| Peak memory of a worker, on {shape} | {before:.2f} GB | {after:.2f} GB | |", flush=True)


def _row(work: str, before: float, after: float) -> None:
    print(f"| {work} | {before:.1f} s | {after:.1f} s | {before / after:.2f} |", flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=_PARTS, default=_PARTS, help="the rows to measure")
    add("--against", default="a3034f3", help="the commit to compare with")
    add("--repeats", type=int, default=3, help="each time is the median of this many")
    add(
        "--yardstick", default="-m speed.plain rcml handwritten", help="Python's arguments for the plain loop"
    )
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (earlier := scratch / "earlier").mkdir()
        archive = subprocess.run(
            ["git", "archive", options.against], cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive.stdout, check=True)
        sides = {earlier: cache_dir() / "speed" / "earlier", ROOT: cache_dir() / "speed" / "checkout"}
        print(f"| Work | `{options.against}` or yardstick | This version | Times as fast |")
        print("|---|---:|---:|---:|")
        for part in options.parts:
            measure(part, sides, options, scratch)


if __name__ == "__main__":
    main()
