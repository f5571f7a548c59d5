import gc
import logging
import os
import sys
import tempfile
import types
from unittest import mock

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ["BENCH_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
if os.environ.get("BENCH_DATA_DIR"):
    os.environ["BENCH_DATA_DIR"] = os.path.realpath(os.environ["BENCH_DATA_DIR"])
_CACHE = tempfile.TemporaryDirectory(prefix="bench-cache-")
os.environ["BENCH_CACHE_DIR"] = _CACHE.name

# What a template imports, or each of its workers would.
_FOR_BUILT_INS = "scipy.io, sklearn.datasets, sklearn.linear_model, torch._dynamo"
_FOR_PLUGINS = "scipy.io, torch.utils.flop_counter"

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def _templates():
    templates = {}
    yield templates
    for each in templates.values():
        for template in each.values():
            template.abandon()


@pytest.fixture(autouse=True)
def _shared_template(request, monkeypatch, _templates):
    """Commands in this process fork their workers from lasting templates, or each would import torch anew.

    That of a user's code has imported less, because its workers fork often and a large fork is slow.
    """
    if sys.platform != "linux" or request.node.get_closest_marker("own_template"):
        return
    from benchmark._runner.workers import launch, pool

    plain_start, plain_take, preloaded = launch._START, pool.Workers.take, _FOR_BUILT_INS

    def take(workers, device, fresh=False):
        nonlocal preloaded
        preloaded = _FOR_PLUGINS if fresh else _FOR_BUILT_INS
        return plain_take(workers, device, fresh)

    def launcher(threads, older):
        key = threads, str({name: x for name, x in os.environ.items() if name != "PYTEST_CURRENT_TEST"})
        for stale in [*_templates][1:] if key not in _templates else ():
            for template in _templates.pop(stale).values():
                template.abandon()
        templates = _templates.setdefault(key, {})

        def start():
            with mock.patch.object(launch, "_START", f"import {preloaded}\n{plain_start}"):
                return templates.setdefault(preloaded, launch.Forker(threads, older)).start()

        return types.SimpleNamespace(start=start, warm_up=bool, abandon=bool, close=bool)

    monkeypatch.setattr(launch, "launcher", launcher)
    monkeypatch.setattr(pool.Workers, "take", take)


def pytest_configure(config):
    config.addinivalue_line("markers", "own_template: its commands start and end their own worker template")
    config.addinivalue_line(
        "markers", "whole_check: `bench check` takes all the steps that it would for a user"
    )


def pytest_collection_finish():
    """Or each full collection of garbage would scan all that the tests have imported."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def bench(capsys, monkeypatch, request):
    """Run a `bench` command in this process and return its exit code and output."""
    from support import Outcome

    from benchmark._cli.main import main

    def run(*arguments):
        if arguments[:1] == ("check",) and not request.node.get_closest_marker("whole_check"):
            monkeypatch.setattr("benchmark._check.twice._LEAST_STEPS", 100)
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def _forget_plugins():
    """Each test starts with the built-in methods alone, and with logging as a library user has it."""
    path = list(sys.path)
    yield
    sys.path[:] = path
    logger = logging.getLogger("benchmark")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)
    if registry := sys.modules.get("benchmark._plugins.registry"):
        for entries in registry.BY_KIND.values():
            for name in [
                name for name, entry in entries.items() if not entry.module.startswith("benchmark.")
            ]:
                del entries[name]
        scopes = sys.modules["benchmark._plugins.scopes"]
        for scope in list(scopes._scopes.values()):
            scopes.forget(scope)
    for name, module in list(sys.modules.items()):
        if f"{os.sep}pytest-of-" in (getattr(module, "__dict__", {}).get("__file__") or ""):
            del sys.modules[name]
