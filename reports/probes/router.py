"""Two changes to TMUR that show why its router does not help with damaged rows."""

import torch
from torch import Tensor

from benchmark import register
from benchmark.methods._damage import Augmented
from benchmark.methods.tmur import TMUR


@register("tmur-unrouted")
class Unrouted(TMUR):
    """It trains as TMUR does, and then predicts with equal weights."""

    def routing_weights(self, logits: Tensor) -> Tensor:
        return super().routing_weights(logits if self.training else torch.zeros_like(logits))


@register("tmur-augmented")
class AugmentedTMUR(Augmented, TMUR):
    """It trains on rows with the damage that TMUR+ learns from."""
