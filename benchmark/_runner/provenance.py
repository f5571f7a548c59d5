"""What a record says of the software and the processor that made it."""

import functools
import importlib
import importlib.metadata
import platform

import numpy as np
import torch

from benchmark._engine import processor
from benchmark._version import VERSION


@functools.cache
def versions() -> dict[str, str]:
    try:
        scikit_learn = importlib.metadata.version("scikit-learn")  # Importing it would take a second.
    except importlib.metadata.PackageNotFoundError:
        scikit_learn = importlib.import_module("sklearn").__version__
    return {
        "tmur-bench": VERSION,
        "numpy": np.__version__,
        "scikit-learn": scikit_learn,
        "torch": str(torch.__version__),
        "python": platform.python_version(),
        "processor": processor.name(),
    }
