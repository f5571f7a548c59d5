"""Measures the tables of docs/speed.md, and prints their rows in Markdown.

Each figure is the wall time of a whole process with warm caches. Run it on an idle machine: every command
may use all the cores, as it would for a user.
"""

import argparse
import io
import os
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmark import _data
from benchmark._paths import cache_dir
from benchmark._protocol.protocol import SEEDS
from speed.commands import BENCH_RUN, MAIN_METHODS, ROOT, TEN_DATASETS, Checkout

RELEASE = "24b9074"
TARGETS = ("landuse", "main", "paper", "tuned-bbc", "nlc-bbc", "tuned-plain", "start-up")
OTHERS = ("rcml", "tmur", "all-methods", "repeat")

_REPEATS = 5  # Of a command that takes seconds. Its figure is the median.


class Side:
    """One version of the project, with its own cache."""

    def __init__(
        self, name: str, folder: Path, cache: Path, results: Path, options: argparse.Namespace
    ) -> None:
        self.name, self._cache, self._results, self._options = name, cache, results, options
        self.checkout = Checkout(folder, {"BENCH_CACHE_DIR": str(cache)})

    def command(self, methods: str, datasets: str, *more: object) -> list[object]:
        """`bench run` into a new results folder, which is its last argument."""
        grid = ["--methods", methods, "--datasets", datasets, "--device", self._options.device, *more]
        folder = f"{self.name}-{methods}-{datasets}-{uuid.uuid4().hex[:6]}".replace(",", "+")
        return [*BENCH_RUN, *grid, "--results", self._results / folder]

    def time(self, methods: str, datasets: str, *more: object, **variables: str) -> float:
        if self.name in self._options.warm:
            self._warm(methods, datasets, more, variables)
        before = self._libraries()
        timing = self.checkout.python(self.command(methods, datasets, *more), None, **variables).checked()
        if self._libraries() - before:  # A later stage of training compiles only when it begins.
            print(
                f"{self.name}: {methods} on {datasets} took {timing.seconds:.1f} s, compiling",
                file=sys.stderr,
            )
            timing = self.checkout.python(self.command(methods, datasets, *more), None, **variables).checked()
        return timing.seconds

    def _warm(self, methods: str, datasets: str, more: Sequence[object], variables: dict[str, str]) -> None:
        """Start each cell at its full length, which decides what is compiled, and stop it after one epoch."""

        def begin(cell: tuple[str, str]) -> None:
            command = self.command(*cell, *more, "--jobs", 1)
            with tempfile.TemporaryDirectory() as folder:
                self.checkout.python(
                    [*command[:-1], folder],
                    lambda: cell[0] != "paper" and any(Path(folder).glob("work/checkpoints/*/*")),
                    BENCH_CHECKPOINT_SECONDS="0",
                    **variables,
                ).checked()

        places = TEN_DATASETS if datasets == "all" else [datasets]
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            list(pool.map(begin, [(method, place) for method in methods.split(",") for place in places]))

    def _libraries(self) -> set[Path]:
        return set(self._cache.rglob("*.so"))


class Table:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options = options
        results = (options.keep or scratch).resolve()
        self._now = Side("now", ROOT, cache_dir().resolve(), results, options)
        self._before = None
        if options.against != "none":
            folder = Path(options.against)
            folder = folder.resolve() if folder.is_dir() else _unpack(options.against, scratch / "before")
            cache = options.against_cache or cache_dir() / "speed" / Path(options.against).name
            self._before = Side("before", folder, cache.resolve(), results, options)

    def measure(self, part: str) -> None:
        options = self._options
        match part:
            case "landuse":
                self._against_before("TMUR on LandUse, five seeds", 1.3, "tmur", "landuse")
            case "main":
                self._against_before("The main job", 1.3, ",".join(MAIN_METHODS), "all")
            case "paper":
                self._against_before(
                    "The paper's methods on UCI, 5 epochs", 1.5, "paper", "uci", "--epochs", 5
                )
            case "tuned-bbc" | "nlc-bbc":
                method, seeds = part.removesuffix("-bbc"), ",".join(map(str, SEEDS[: options.bbc_seeds]))
                length = ("--epochs", options.bbc_epochs) if options.bbc_epochs else ()
                work = f"{method.upper()} on BBC, {options.bbc_epochs or 'all'} epochs, seeds {seeds}"
                self._against_before(work, 2, method, "bbc", "--seeds", seeds, *length)
            case "tuned-plain":
                self._against_plain("tuned", "handwritten", options.epochs, target=1)
            case "start-up":
                self._start_up()
            case "rcml":
                for dataset in ("handwritten", "scene"):
                    plain = self._against_plain("rcml", dataset)
                    _row(
                        f"rcml on {dataset}, no compiler", plain, self._now.time("rcml", dataset, CXX="none")
                    )
            case "tmur":
                for dataset in ("handwritten", "scene", "landuse"):
                    self._against_plain("tmur", dataset)
            case "all-methods":
                self._all_methods()
            case "repeat":
                command = self._now.command(",".join(MAIN_METHODS), "all", "--epochs", 1)
                self._now.checkout.python(command).checked()
                _row("Repeating a finished main job", None, self._median(command))
                _row("`bench --help`", None, self._median(["-m", "benchmark", "--help"]))

    def _against_before(self, work: str, target: float, *grid: str | int) -> None:
        methods, datasets, *more = map(str, grid)
        before = self._before.time(methods, datasets, *more) if self._before else None
        _row(work, before, self._now.time(methods, datasets, *more), target)

    def _against_plain(self, method: str, dataset: str, epochs: int = 0, target: float = 0) -> float:
        more = ("--epochs", epochs) if epochs else ()
        plain, seeds = self._plain(method, dataset, *more), self._options.plain_seeds
        work = f"{method} on {dataset}{f', {epochs} epochs' * bool(epochs)}, against the plain loop"
        work += f" (scaled from {seeds} of its seeds)" * (
            seeds < len(SEEDS) and not self._script(method, more)
        )
        _row(work, plain, self._now.time(method, dataset, *more), target)
        return plain

    def _script(self, method: str, more: Sequence[object]) -> Path | None:
        return self._options.rcml_script if method == "rcml" and not more else None

    def _plain(self, method: str, dataset: str, *more: object) -> float:
        """Seeds that --plain-seeds leaves out count as the mean of those that ran."""
        python = self._now.checkout.python
        if script := self._script(method, more):
            file = Path(os.environ["BENCH_DATA_DIR"]).resolve() / str(_data.cards()[dataset].path)
            return python([script.resolve(), file]).checked().seconds
        flags = ("--seeds", self._options.plain_seeds, "--device", self._options.device, *more)
        timing = python(["-m", "speed.plain", method, dataset, *flags]).checked()
        each = [float(value) for value in re.findall(r"seconds (\S+)", timing.out)]
        return timing.seconds - sum(each) + len(SEEDS) * statistics.mean(each)

    def _all_methods(self) -> None:
        from benchmark._plugins.loading import select

        more, ratios = ("--epochs", self._options.epochs), []
        for name in (entry.name for entry in select(["all"])[0] if entry.neural):
            plain, ours = self._plain(name, "handwritten", *more), self._now.time(name, "handwritten", *more)
            _row(f"{name} on handwritten, {self._options.epochs} epochs, against the plain loop", plain, ours)
            ratios.append(plain / ours)
        print(f"| Geometric mean of these {len(ratios)} | | | {statistics.geometric_mean(ratios):.2f}x | |")

    def _start_up(self) -> None:
        """The commands take turns, so that a change in the machine's load touches all alike."""
        sides = [side for side in (self._before, self._now) if side]
        times: dict[str, list[float]] = {name: [] for name in ("torch", "before", "now")}
        for _ in range(1 + _REPEATS):  # The first round warms the caches.
            times["torch"].append(self._now.checkout.python(["-c", "import torch"]).checked().seconds)
            for side in sides:
                command = side.command("tmc", "wdbc", "--epochs", 1)
                times[side.name].append(side.checkout.python(command).checked().seconds)
        median = {name: statistics.median(each[1:]) for name, each in times.items() if each}
        imports = median["now"] / median["torch"]
        verdict = f"At most 2.5 times `import torch` ({median['torch']:.2f} s): {imports:.2f}, "
        verdict += "met" if imports <= 2.5 else "missed"
        _row("One epoch of TMC on `wdbc`", median.get("before"), median["now"], verdict)

    def _median(self, command: Sequence[object]) -> float:
        return statistics.median(
            self._now.checkout.python(command).checked().seconds for _ in range(_REPEATS)
        )


def _row(work: str, other: float | None, ours: float, target: float | str = "") -> None:
    if target and not isinstance(target, str):
        target = f"{target:g}x" + (f": {'met' if other / ours >= target else 'missed'}" if other else "")
    cells = [work, _figure(other), _figure(ours), f"{other / ours:.2f}x" if other else "", target or ""]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _figure(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.{1 if seconds >= 10 else 2}f}"


def _unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        sys.exit(f"--against {commit} is neither a folder nor a commit: {archive.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add, seeds = parser.add_argument, range(1, len(SEEDS) + 1)
    add("--parts", nargs="+", choices=(*TARGETS, *OTHERS), default=TARGETS, help="the rows to measure")
    add("--against", default=RELEASE, help="a commit, a folder that holds one, or `none`")
    add("--against-cache", type=Path, help="its cache folder, if not one inside ours")
    add("--warm", nargs="*", choices=("before", "now"), default=("before", "now"), help="whose cache to fill")
    add("--keep", type=Path, metavar="FOLDER", help="leave the results folders here")
    add("--device", default="cpu", help="for every command")
    add("--bbc-epochs", type=int, default=10, help="0 for the full length, which takes hours")
    add("--bbc-seeds", type=int, choices=seeds, default=2, help="how many of the five")
    add("--epochs", type=int, default=50, help="for tuned-plain and all-methods")
    add("--plain-seeds", type=int, choices=seeds, default=len(SEEDS), help="time fewer, and scale up to five")
    add("--rcml-script", type=Path, help="a plain loop for the part rcml, which takes a MAT file")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        table = Table(options, Path(scratch))
        print(f"| Work | `{Path(options.against).name}` or plain loop (s) | Now (s) | Speed-up | Target |")
        print("|---|---:|---:|---:|---|", flush=True)
        for part in options.parts:
            table.measure(part)


if __name__ == "__main__":
    main()
