import logging
import os
import sys
import tempfile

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

pytest.register_assert_rewrite("support")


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
