"""Reads a network's fused features off the layer that classifies them."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn


@contextmanager
def features_entering(layer: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Gives the `features` keyword of a `Prediction`, once the block has called `layer`.

    Nothing is computed twice, and a subclass may still replace the code that calls the layer.
    """
    found: dict[str, Tensor] = {}
    with layer.register_forward_pre_hook(lambda _, inputs: found.update(features=inputs[0])):
        yield found
