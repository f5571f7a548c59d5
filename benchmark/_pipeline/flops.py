"""The floating-point operations of one prediction."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmark._api.neural import NeuralMethod
from benchmark._engine import streams
from benchmark._engine.selection import predict_arrays
from benchmark._engine.torch_internals import counted_flops
from benchmark._pipeline.evaluation import unchecked
from benchmark._pipeline.model import TrainedModel


def flops_of(model: TrainedModel, views: Sequence[np.ndarray]) -> int | None:
    """Those of predicting the first row of `views`. None where they cannot be counted.

    A method that is not neural may work outside PyTorch, where the counter would miss it.
    """
    if model.entry.neural:
        with suppress(Exception, SystemExit):  # It may refuse a single row.
            counts = unchecked(model, [view[:1] for view in views], ["last"], spoilt=True, function=_count)
            return counts["last"] or None  # type: ignore[return-value]
    return None


def _count(
    method: NeuralMethod, views: Sequence[np.ndarray], seed: int, device: str, present: np.ndarray
) -> int:
    """Fused attention is turned off, because it hides its products from the counter."""
    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with streams.predicting(seed, torch.device(device)), sdpa_kernel(SDPBackend.MATH):
            return counted_flops(lambda: predict_arrays(method, views, present))
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)
