"""A network's weights as the arrays of `Method.state`, for methods that train networks of their own."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from benchmark._api.neural import is_training_only


def _saved(network: nn.Module) -> dict[str, Tensor]:
    return {name: x for name, x in network.state_dict().items() if not is_training_only(network, name)}


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: x.cpu().numpy().copy() for name, x in _saved(network).items()}


def load_weights(network: nn.Module, state: Mapping[str, np.ndarray]) -> None:
    """`state` may hold other arrays too. The network takes on the precision that was saved."""
    weights = {name: torch.tensor(state[name]) for name in _saved(network)}
    network.load_state_dict(weights, strict=False, assign=True)
