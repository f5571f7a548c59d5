"""The command's handles on its workers. It imports little, so that they can start before torch loads."""

import contextlib
import json
import queue
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark._runner.workers import launch
from benchmark._runner.workers.descendants import children, kill_trees

if TYPE_CHECKING:
    from benchmark._engine.devices import Health

_EXAMINE_SECONDS = 300  # A driver that is broken may hang, but a cold network file system is slow too.

Events = queue.Queue[tuple["Worker", dict[str, Any]]]


class Worker:
    """It serves one device for life, so that it holds memory on no other."""

    def __init__(self, link: launch.Link, device: str, events: Events) -> None:
        self.device, self._link = device, link
        self._reader = threading.Thread(target=self._forward, args=(events,), daemon=True)
        self._reader.start()

    def send(self, order: Mapping[str, Any]) -> None:
        place = {"device": self.device, "folder": str(Path.cwd()), "path": sys.path}
        with contextlib.suppress(OSError):  # If it has died, that arrives as an event.
            self._link.send(f"{json.dumps({**place, **order})}\n".encode())

    def stop(self, wait: bool = True) -> None:
        """End it, with whatever it has started."""
        self._link.end()
        if wait:
            self._reader.join(launch.PATIENCE)

    def _forward(self, events: Events) -> None:
        code = None
        for line in self._link.lines():
            with contextlib.suppress(ValueError, TypeError):  # A line cut short, or printed during start-up.
                if "exit" in (event := dict(json.loads(line))):
                    code = event["exit"]
                else:
                    events.put((self, event))
        events.put((self, {"died": _describe(code)}))


def _describe(code: int | None) -> str:
    if code is None:
        return "the worker could not start, or was killed"
    if code >= 0:
        return f"the worker exited with code {code}"
    name = {each.value: each.name for each in signal.Signals}.get(-code, f"signal {-code}")
    return f"the worker was killed by {name}" + (
        ", which usually means out of memory" if name == "SIGKILL" else ""
    )


class Workers:
    """The workers of one command. They all end with the `with` block."""

    def __init__(self, threads: int) -> None:
        self.events: Events = queue.Queue()
        self.threads = threads
        self._older = [child.pid for child in children()]  # Such as the `tee` of `2> >(tee log)`.
        self._launcher = launch.launcher(threads, self._older)
        self._idle: list[Worker] = []
        self._alive: list[Worker] = []
        self._health: dict[str, Health] = {}

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self._launcher.abandon()
        for wait in (False, True):
            for worker in self._alive:
                worker.stop(wait)
        self._launcher.close()
        if kind and issubclass(kind, KeyboardInterrupt):
            kill_trees(children(besides=self._older))  # What a plugin started inside this process.

    def warm_up(self) -> None:
        """Have torch imported for the workers while the command plans."""
        self._launcher.warm_up()

    def take(self, device: str, fresh: bool = False) -> Worker:
        idle = [each for each in self._idle if each.device == device]
        if idle and not fresh:
            self._idle.remove(idle[-1])
            return idle[-1]
        if idle:  # It would only hold memory.
            self.retire(idle[0])
        return self._adopt(self._launcher.start(), device)

    def copy(self, device: str) -> Worker:
        """A worker that is a fork of this process."""
        return self._adopt(launch.copy_of_this_process(), device)

    def call(
        self, device: str, function: str, each: Sequence[Mapping[str, Any]], again: bool = False
    ) -> list[Any]:
        """What `module:function` returns for each set of arguments, each in a fresh worker, side by side."""
        started = [self.take(device, fresh=True) for _ in each]
        for worker, arguments in zip(started, each, strict=True):
            worker.send({"call": function, "arguments": arguments, "again": again})
        answers: dict[Worker, dict[str, Any]] = {}
        while not answers.keys() >= set(started):
            sender, event = self.events.get()
            if event.keys() & {"answer", "again", "died"}:
                answers.setdefault(sender, event)
        for worker in started:
            self.retire(worker)
        if death := next((answers[w]["died"] for w in started if "died" in answers[w]), None):
            raise ChildProcessError(death)
        if any("again" in answers[worker] for worker in started):
            return self.call(device, function, each, again=True)
        return [answers[worker]["answer"] for worker in started]

    def _adopt(self, link: launch.Link, device: str) -> Worker:
        self._alive.append(Worker(link, device, self.events))
        return self._alive[-1]

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def retire(self, worker: Worker) -> None:
        worker.stop()
        self._idle = [other for other in self._idle if other is not worker]
        self._alive = [other for other in self._alive if other is not worker]

    def vacate(self, device: str) -> None:
        """End the idle workers of a device, each of which holds some of its memory."""
        for worker in [each for each in self._idle if each.device == device]:
            self.retire(worker)

    def examine(self, device: str) -> "Health":
        """Have a worker try the device, once, so that the command holds none of it. Not while jobs run."""
        from benchmark._engine.devices import Health

        if device not in self._health:
            worker = self.take(device)
            worker.send({"examine": True})
            event = self._answer(worker)
            health = self._health[device] = Health(*event.get("health") or [event["died"]])
            (self.retire if health.fault else self.give_back)(worker)
        return self._health[device]

    def _answer(self, worker: Worker) -> dict[str, Any]:
        while True:
            try:
                sender, event = self.events.get(timeout=_EXAMINE_SECONDS)
            except queue.Empty:
                return {"died": f"it gave no answer in {_EXAMINE_SECONDS} seconds"}
            if "died" in event:
                self.retire(sender)
            if sender is worker and event.keys() & {"health", "died"}:
                return event
