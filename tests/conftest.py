import logging
import os
import sys
import tempfile
import types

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

_PRELOADED = "scipy.io, sklearn.datasets, sklearn.linear_model, torch._dynamo"  # Or each worker imports them.

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def _templates():
    templates = {}
    yield templates
    for template in templates.values():
        template.abandon()


@pytest.fixture(autouse=True)
def _shared_template(request, monkeypatch, _templates):
    """Commands in this process fork their workers from one template, or each would import torch anew."""
    if sys.platform != "linux" or request.node.get_closest_marker("own_template"):
        return
    from benchmark._runner.workers import launch

    def launcher(threads, older):
        key = (
            threads,
            str({name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}),
        )
        for stale in [*_templates][1:] if key not in _templates else ():
            _templates.pop(stale).abandon()
        template = _templates.setdefault(key, launch.Forker(threads, older))
        return types.SimpleNamespace(start=template.start, warm_up=bool, abandon=bool, close=bool)

    monkeypatch.setattr(launch, "launcher", launcher)
    monkeypatch.setattr(launch, "_START", f"import {_PRELOADED}\n{launch._START}")


def pytest_configure(config):
    config.addinivalue_line("markers", "own_template: its commands start and end their own worker template")


@pytest.fixture
def bench(capsys):
    """Run a `bench` command in this process and return its exit code and output."""
    from support import Outcome

    from benchmark._cli.main import main

    def run(*arguments):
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
