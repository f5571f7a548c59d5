"""Reading back what a test's runs stored."""

from pathlib import Path

import numpy as np

from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Failure, Result

QUICK = ("--datasets", "wdbc", "--seeds", "3407,7", "--epochs", "2")


def stored(results, trials=False):
    """Finished runs as {(method, seed, key): (record, arrays)}."""
    folder = ResultsFolder(Path(results))
    records = [record for record in folder.records(trials) if isinstance(record, Result)]
    return {(r.method.name, r.seed, r.key): (r, folder.arrays(r)) for r in records}


def failures(results):
    return {
        (r.method.name, r.seed): r for r in ResultsFolder(Path(results)).records() if isinstance(r, Failure)
    }


def assert_same_bits(these, those):
    assert these
    assert these.keys() == those.keys()
    for key, (_, arrays) in these.items():
        np.testing.assert_equal(arrays, those[key][1])
