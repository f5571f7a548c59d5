"""The models of several seeds as one: each tensor is stored once, as [seeds, ...], and shared with them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from benchmark._engine.failures import Untraceable
from benchmark._engine.tensors import slots_of, stacked, tensors_of
from benchmark._engine.torch_internals import storage_id


class Stack:
    """A stack of one seed has no seed axis, and leaves its model's tensors where they are."""

    def __init__(self, models: Sequence[nn.Module]) -> None:
        self.models = models
        self._own = [tensors_of(model) for model in models]
        self.tied = _sharing_memory(self._own)
        if len(models) > 1:
            if self.tied:
                raise Untraceable(f"{self.tied[0]} shares memory with another tensor", only_stacking=True)
            outlines = [{name: (x.shape, x.dtype) for name, x in own.items()} for own in self._own]
            check_alike(outlines)
        self.tensors = {name: stacked([own[name].detach() for own in self._own]) for name in self._own[0]}
        for index, own in enumerate(self._own):
            for name, tensor in own.items():
                tensor.data = self.part(self.tensors[name], index)

    def part(self, tensor: Tensor, index: int) -> Tensor:
        return tensor if len(self.models) == 1 else tensor[index]

    def link(self) -> None:
        """Take in the value of any tensor that a hook has assigned anew, and point the models here again."""
        for index, (model, own) in enumerate(zip(self.models, self._own, strict=True)):
            now = tensors_of(model)
            if name := _difference(
                *({k: (x.shape, x.dtype) for k, x in each.items()} for each in (own, now))
            ):
                raise Untraceable(f"a hook adds, removes or reshapes {name}")
            parts = {name: self.part(tensor, index) for name, tensor in self.tensors.items()}
            moved = [name for name, x in now.items() if x is not own[name] or not x.is_set_to(parts[name])]
            if not moved:
                continue
            # A copy would not follow the tensor that it was made to share memory with.
            holders = Counter(map(storage_id, [*self.tensors.values(), *(now[name] for name in moved)]))
            tied = {*self.tied, *_sharing_memory([now])}
            for name in moved:
                if name in tied or (
                    holders[storage_id(now[name])] > 1 and not now[name].is_set_to(parts[name])
                ):
                    raise Untraceable(f"a hook makes {name} share memory with another tensor")
                if now[name].shape != parts[name].shape:
                    raise Untraceable(f"a hook reshapes {name}")
                if now[name] is not own[name] and isinstance(own[name], nn.Parameter):
                    raise Untraceable(f"a hook replaces {name}")
            for name, holder, key in list(slots_of(model)):
                if name in moved:
                    own[name].data = parts[name].copy_(now[name].detach())
                    holder[key] = own[name]


def check_alike(descriptions: Sequence[dict[str, Any]]) -> None:
    for other in descriptions[1:]:
        if name := _difference(descriptions[0], other):
            raise Untraceable(f"its seeds differ in {name}", only_stacking=True)


def _difference(these: dict[str, Any], those: dict[str, Any]) -> str | None:
    return next((name for name in these | those if these.get(name) != those.get(name)), None)


def _sharing_memory(own: Sequence[dict[str, Tensor]]) -> list[str]:
    """The models' tensors whose memory is also another's."""
    spans = [(name, _span(x)) for each in own for name, x in each.items() if x.numel()]
    starts, ends = np.array([span for _, span in spans], np.uint64).T
    return [name for name, (start, end) in spans if np.count_nonzero((start < ends) & (starts < end)) > 1]


def _span(tensor: Tensor) -> tuple[int, int]:
    """The addresses of its first byte, and of the byte after its last."""
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()
