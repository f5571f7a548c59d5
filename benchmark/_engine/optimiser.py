"""Adam and SGD through PyTorch's fused kernels. They act on each element alone, so one call serves a stack.

`torch.optim` is not used because it insists on `.grad` attributes and costs more per step than a small model.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from benchmark._api.neural import SGD, Adam


class Optimiser:
    def __init__(self, rule: Adam | SGD, parameters: Mapping[str, Tensor]) -> None:
        self._rule = rule
        self._parameters = parameters
        slots = ("first", "second") if isinstance(rule, Adam) else ("first",) if rule.momentum else ()
        self.state = {
            f"{slot}/{name}": torch.zeros_like(p) for slot in slots for name, p in parameters.items()
        }
        self.state |= {
            f"steps/{name}": p.new_zeros((), dtype=torch.float32) for name, p in parameters.items()
        }

    @torch.no_grad()
    def step(self, gradients: Mapping[str, Tensor], lr_factor: float) -> None:
        """Update the parameters that have a gradient. As in `torch.optim`, the others do not decay."""
        if not gradients:
            return

        def slot(kind: str) -> list[Tensor]:
            return [self.state[f"{kind}/{name}"] for name in gradients]

        rule = self._rule
        values = [self._parameters[name] for name in gradients]
        slopes = [gradient.contiguous() for gradient in gradients.values()]  # The kernels ignore strides.
        lr = rule.lr * lr_factor
        if isinstance(rule, Adam):
            steps = slot("steps")
            torch._foreach_add_(steps, 1)
            (torch._fused_adamw_ if rule.decoupled else torch._fused_adam_)(
                values, slopes, slot("first"), slot("second"), [], steps, lr=lr, beta1=0.9, beta2=0.999,
                weight_decay=rule.weight_decay, eps=1e-8, amsgrad=False, maximize=False,
            )  # fmt: skip
        else:
            torch._fused_sgd_(
                values, slopes, slot("first") if rule.momentum else [], lr=lr, momentum=rule.momentum,
                weight_decay=rule.weight_decay, dampening=0.0, nesterov=False, maximize=False,
                is_first_step=False,
            )  # fmt: skip
