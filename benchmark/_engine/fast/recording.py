"""Records work on fixed tensors once, and repeats it without Python: as a CUDA graph, or by a stand-in."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmark._engine import torch_internals
from benchmark._engine.failures import first_line, is_fatal
from benchmark._engine.fast.replay import agree

Work = Callable[[], Tensor | None]

_COMPARED_REPLAYS = 3
_TOLERANCE = 0.02  # Relative. The kernels are the same, but a GPU adds in no fixed order.


class Recorded:
    """`work` reads tensors whose addresses never change, and may write to those in `state`.

    If it cannot be recorded, or a first replay differs from it, `on_refusal` hears why, and from then on
    `work` itself is called.
    """

    def __init__(
        self, work: Work, state: Sequence[Tensor], device: torch.device, on_refusal: Callable[[str], None]
    ) -> None:
        self._work, self._state, self._on_refusal = work, state, on_refusal
        self._unproven = _COMPARED_REPLAYS
        self._replay: Callable[[], None] | None = None
        before = self._copy_state()
        try:
            self._replay, self._output = record(work, device)
        except Exception as error:
            if is_fatal(error):
                raise
            on_refusal(f"recording it failed ({first_line(error)})")
        torch_internals.copy_all(state, before)  # Warming up took real steps.

    def __call__(self) -> Tensor | None:
        if self._replay is None:
            return self._work()
        if self._unproven:
            self._unproven -= 1
            return self._compared(self._replay)
        self._replay()
        return None if self._output is None else self._output.clone()  # The next replay overwrites it.

    def _compared(self, replay: Callable[[], None]) -> Tensor | None:
        before = self._copy_state()
        replay()
        replayed = self._moves(before)
        torch_internals.copy_all(self._state, before)
        output = self._work()
        same = agree(replayed, self._moves(before), _TOLERANCE, 0.0)
        if output is not None and self._output is not None:
            same = same and agree([self._output], [output], _TOLERANCE / 10, 1e-2)
        if not same:
            self._replay = None
            self._on_refusal("a replay differs from the plain step")
        return output

    def _copy_state(self) -> list[Tensor]:
        return [tensor.clone() for tensor in self._state]

    def _moves(self, before: Sequence[Tensor]) -> list[Tensor]:
        return [now.double() - then.double() for now, then in zip(self._state, before, strict=True)]


def record(work: Work, device: torch.device) -> tuple[Callable[[], None], Tensor | None]:
    """A function that repeats `work`, and the tensor into which it writes the result."""
    if device.type == "cuda":
        return _record_on_cuda(work, device)
    work()  # As on a GPU, whatever is made on first use is made outside the record.
    with _StandIn() as stand_in:
        output = work()
    return stand_in.replay, output


def _record_on_cuda(work: Work, device: torch.device) -> tuple[Callable[[], None], Tensor | None]:
    with torch.cuda.device(device):
        stream = torch.cuda.Stream()  # The default stream cannot be captured.
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                work()  # Libraries set themselves up on first use, for each stream.
                # Waiting for the device is a CUDA error during a capture, but a plain exception here.
                with torch_internals.synchronising_refused():
                    work()
        finally:
            torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            output = work()
    return graph.replay, output


class _StandIn(torch_internals.DispatchMode):
    """As in a CUDA graph, numbers are frozen, and each result goes into the tensor that it first had."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Callable[..., Any], Any, Any, list[Tensor]]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch_internals.READ_VALUE or torch.Tag.nondeterministic_seeded in func.tags:
            raise RuntimeError(f"{func} cannot be recorded")
        result = func(*args, **(kwargs or {}))
        self._calls.append((func, args, kwargs or {}, _tensors_in(result)))
        return result

    @torch.inference_mode()
    def replay(self) -> None:
        for func, args, kwargs, targets in self._calls:
            for target, value in zip(targets, _tensors_in(func(*args, **kwargs)), strict=True):
                if target.data_ptr() != value.data_ptr():  # A view follows its base by itself.
                    target.copy_(value)


def _tensors_in(result: Any) -> list[Tensor]:
    return [x for x in (result if isinstance(result, list | tuple) else [result]) if isinstance(x, Tensor)]
