"""The engine's every use of a name that PyTorch keeps private or calls experimental.

A new release of PyTorch is likeliest to break this module. The slow imports wait until they are needed.
"""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.distributions import Distribution
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

DispatchMode = TorchDispatchMode
UNSAFE_VIEW = aten._unsafe_view.default
CONVERT = aten._to_copy.default
READ_VALUE = aten._local_scalar_dense.default
PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default)
PARAMETERS, SUBMODULES = "_parameters", "_modules"  # Keys of a module's `__dict__`.

_PRODUCT = "aoti_torch_bench_product"  # Inductor would rename it if it began otherwise.


def storage_id(tensor: Tensor) -> int:
    """The same for tensors that share memory, also while tracing, when they have no address."""
    return tensor.untyped_storage()._cdata


def times_written(tensor: Tensor) -> int:
    """Grows with each change in place, except one made through `.data`."""
    return tensor._version


def has_gradient_hook(tensor: Tensor) -> bool:
    return bool(tensor._backward_hooks or tensor._post_accumulate_grad_hooks)


def mutates(operation: Any) -> bool:
    return isinstance(operation, torch._ops.OpOverload) and operation._schema.is_mutable


def is_dropout(module: nn.Module) -> bool:
    return isinstance(module, nn.modules.dropout._DropoutNd)


def copy_all(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(list(targets), list(sources))


def fused_adam(
    values: list[Tensor],
    gradients: list[Tensor],
    first: list[Tensor],
    second: list[Tensor],
    steps: list[Tensor],
    lr: Any,
    weight_decay: float,
    decoupled: bool,
) -> None:
    """`steps` must already count this one. `lr` is a number, or a float32 tensor on the values' device."""
    (torch._fused_adamw_ if decoupled else torch._fused_adam_)(
        values, gradients, first, second, [], steps, lr=lr, beta1=0.9, beta2=0.999,
        weight_decay=weight_decay, eps=1e-8, amsgrad=False, maximize=False,
    )  # fmt: skip


def fused_sgd(
    values: list[Tensor],
    gradients: list[Tensor],
    velocities: list[Tensor],
    lr: Any,
    weight_decay: float,
    momentum: float,
) -> None:
    torch._fused_sgd_(
        values, gradients, velocities, lr=lr, momentum=momentum, weight_decay=weight_decay,
        dampening=0.0, nesterov=False, maximize=False, is_first_step=False,
    )  # fmt: skip


def counted_flops(action: Callable[[], object]) -> int:
    """What `FlopCounterMode` counts. Entering that itself would import Dynamo, which takes over a second."""
    from torch.utils.flop_counter import FlopCounterMode, _FlopCounterMode

    class Counting(_FlopCounterMode):
        __torch_dispatch__ = inspect.unwrap(_FlopCounterMode.__torch_dispatch__)

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False

    counter = FlopCounterMode(display=False)
    with Counting(counter):
        action()
    return int(counter.get_total_flops())


def onednn_linear() -> Any:
    """The operation (x, weight, bias, "none", [], "") -> x @ weight.T + bias. Not in every build."""
    return torch.ops.mkldnn._linear_pointwise.default


def record_graph(function: Callable[..., Any], example: Sequence[Tensor]) -> fx.GraphModule:
    """The tensor operations of `function(*example)`, found without computing anything."""
    from torch._decomp import get_decompositions
    from torch.fx.experimental.proxy_tensor import make_fx

    # BatchNorm's kernel updates its statistics without declaring it, so it is spelt out.
    table: dict[Any, Any] = dict(
        get_decompositions([aten.native_batch_norm, aten.native_batch_norm_backward])
    )
    table[aten.copy.default] = lambda old, new, *_: new.to(old.dtype).expand(old.shape).clone()

    def flat(tensors: list[Tensor]) -> Any:
        return function(*tensors)

    graph = make_fx(flat, table, tracing_mode="fake", _allow_non_fake_inputs=True)(list(example))
    graph.graph.set_codegen(fx.graph.CodeGen())  # Plain positional arguments, with no unpacking per call.
    return graph


@contextmanager
def unvalidated_distributions() -> Iterator[None]:
    validating = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(validating)


@contextmanager
def synchronising_refused() -> Iterator[None]:
    """An operation that waits for a CUDA device raises instead."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


def build_library(
    graph: fx.GraphModule,
    example: Sequence[Tensor],
    options: Mapping[str, Any],
    takes_product: Callable[[fx.Node], bool],
) -> None:
    """Compile with AOTInductor. Options that this release of PyTorch lacks are left out.

    A matrix product for which `takes_product` holds becomes a call of `fast/products.cpp`.
    """
    from unittest import mock

    from torch._inductor import config, ir, lowering
    from torch._inductor.compile_fx import compile_fx_aot
    from torch._inductor.virtualized import V

    def lower(usual: Callable[..., Any], *operands: Any, **keywords: Any) -> Any:
        if not takes_product(V.graph.current_node):
            return usual(*operands, **keywords)
        *bias, left, right = map(ir.ExternKernel.realize_input, operands)
        inputs = [left, right, *map(ir.ExternKernel.require_contiguous, bias)]
        size = [*left.get_size()[:-1], right.get_size()[-1]]
        layout = ir.FixedLayout(torch.device("cpu"), left.get_dtype(), size)
        names: Any = {"python_kernel_name": _PRODUCT, "cpp_kernel_name": _PRODUCT}
        return ir.TensorBox.create(ir.ExternKernelOut(layout, inputs, [] if bias else [0], **names))

    known = config.get_config_copy()
    patches = {name: value for name, value in options.items() if name in known}
    declaration = f"int {_PRODUCT}(AtenTensorHandle, AtenTensorHandle, AtenTensorHandle, AtenTensorHandle)"
    patches["aot_inductor.custom_ops_to_c_shims"] = {aten.mm.default: [declaration]}
    ours = {product: functools.partial(lower, lowering.lowerings[product]) for product in PRODUCTS}
    with mock.patch.dict(lowering.lowerings, ours):
        compile_fx_aot(graph, list(example), config_patches=patches)


def load_library(library: Path, device: torch.device) -> Callable[[list[Tensor]], list[Tensor]]:
    if device.type == "cuda":
        return torch._C._aoti.AOTIModelContainerRunnerCuda(str(library), 1, str(device)).run
    return torch._C._aoti.AOTIModelContainerRunnerCpu(str(library), 1).run
