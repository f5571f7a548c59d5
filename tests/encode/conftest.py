import importlib.util
import os

import pytest
from support import require

from benchmark import BenchError
from benchmark._encode import encoders
from speed.tiny_encoders import write_encoder

if not (importlib.util.find_spec("transformers") or os.environ.get("BENCH_REQUIRE_ALL")):
    collect_ignore_glob = ["test_*.py"]  # As under `make test-oldest`, which leaves out the extra.


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The folder of a tiny encoder for each kind."""
    folder = tmp_path_factory.mktemp("encoders")
    return {kind: write_encoder(kind, folder / kind) for kind in encoders.DEFAULTS}


@pytest.fixture(scope="session")
def real():
    """The folders of the default encoders. They are the one download that tests make, once for a machine."""
    try:
        return {
            kind: encoders.folder_of(kind, name, offline=False) for kind, name in encoders.DEFAULTS.items()
        }
    except BenchError as error:
        return require(False, str(error))


@pytest.fixture
def tiny(models, monkeypatch):
    """In this process, they are the defaults."""
    for kind, folder in models.items():
        monkeypatch.setitem(encoders.DEFAULTS, kind, str(folder))
    return models


@pytest.fixture
def encoded(monkeypatch):
    """The kind of each input that an encoder is given in this process."""
    from benchmark._encode.network import Network

    kinds, pieces = [], Network._pieces
    monkeypatch.setattr(
        Network, "_pieces", lambda self, x: kinds.append(self.encoder.kind) or pieces(self, x)
    )
    return kinds
