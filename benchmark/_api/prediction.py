"""What a method says about a batch of rows."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = Any  # A tensor from `forward`, a NumPy array from `predict`.

_ROW_AXIS = {"view_probabilities": 1, "view_uncertainty": 1}


class BadOutput(ValueError):
    """A method's prediction breaks the interface."""


@dataclass(frozen=True)
class Prediction:
    """Class probabilities, and whatever else the method has. The harness applies no softmax of its own.

    >>> Prediction.from_evidence(torch.tensor([[6.0, 0.0]])).uncertainty
    tensor([0.2500])
    """

    probabilities: Array  # [rows, classes]
    uncertainty: Array | None = None  # [rows], in [0, 1]
    view_probabilities: Array | None = None  # [views, rows, classes]
    view_uncertainty: Array | None = None  # [views, rows]
    routing_weights: Array | None = None  # [rows, experts], the views' experts first
    decision: Array | None = None  # [rows]: the class, where rounding or clamping can tie the probabilities
    uncertainty_score: Array | None = None  # [rows]: ranks the rows, where the uncertainty rounds to 0 or 1
    diagnostics: Mapping[str, Array] = field(default_factory=dict)  # Each [rows, ...]; stored as they are
    features: Array | None = None  # [rows, width]: the fused representation, for an embedding. Not stored.

    @classmethod
    def from_evidence(cls, evidence: Tensor, per_view: Tensor | None = None, **rest: Any) -> "Prediction":
        """The Dirichlet opinion of `evidence` [rows, classes] and of `per_view` [views, rows, classes]."""
        views = (None, None) if per_view is None else opinion(per_view)
        return cls(*opinion(evidence), *views, **{"decision": evidence.argmax(-1), **rest})

    @property
    def classes(self) -> Array:
        """The predicted class of each row."""
        return self.probabilities.argmax(-1) if self.decision is None else self.decision


def opinion(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Probabilities α/S [..., classes] and uncertainty K/S [...], with α = evidence + 1 and S its sum."""
    alpha = evidence + 1
    strength = alpha.sum(-1)
    return alpha / strength.unsqueeze(-1), alpha.shape[-1] / strength


def arrays_of(prediction: Prediction) -> dict[str, Array]:
    """The outputs that are present, by field name, diagnostics aside."""
    values = {f.name: getattr(prediction, f.name) for f in dataclasses.fields(Prediction)}
    return {name: value for name, value in values.items() if value is not None and name != "diagnostics"}


def joined(parts: Sequence[Prediction]) -> Prediction:
    """The predictions of consecutive chunks of rows as one, in NumPy arrays."""
    for part in parts:
        if not isinstance(part, Prediction):
            raise BadOutput(
                f"it returned a {type(part).__name__}: return benchmark.Prediction(probabilities)"
            )

    def join(pick: Callable[[Prediction, str], Array], name: str, axis: int) -> np.ndarray:
        arrays = [_to_numpy(pick(part, name)) for part in parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)

    return Prediction(
        **{name: join(getattr, name, _ROW_AXIS.get(name, 0)) for name in arrays_of(parts[0])},
        diagnostics={name: join(lambda p, key: p.diagnostics[key], name, 0) for name in parts[0].diagnostics},
    )


def without_features(prediction: Any) -> Any:
    """They can be larger than the rows themselves. What is no `Prediction` is left for `joined` to name."""
    return (
        dataclasses.replace(prediction, features=None) if isinstance(prediction, Prediction) else prediction
    )


def reordered(prediction: Prediction, order: np.ndarray) -> Prediction:
    """Row i of the result is row `order[i]` of the prediction."""
    return Prediction(
        **{name: x.take(order, _ROW_AXIS.get(name, 0)) for name, x in arrays_of(prediction).items()},
        diagnostics={
            k: x[order] if x.shape[:1] == order.shape else x for k, x in prediction.diagnostics.items()
        },
    )


def _to_numpy(array: Array) -> np.ndarray:
    return array.detach().cpu().numpy() if torch.is_tensor(array) else np.asarray(array)
