"""A network's weights as the arrays of `Method.state`, for methods that train networks of their own."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: x.cpu().numpy().copy() for name, x in network.state_dict().items()}


def load_weights(network: nn.Module, state: Mapping[str, np.ndarray]) -> None:
    """`state` may hold other arrays too. The network takes on the precision that was saved."""
    network.load_state_dict({name: torch.tensor(state[name]) for name in network.state_dict()}, assign=True)
