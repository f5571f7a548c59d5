"""The private names of PyTorch that the engine relies on exist, and no other module uses any."""

import ast
import importlib
import operator

import pytest
import torch
from support import ROOT

from benchmark._api.neural import BUFFERS
from benchmark._engine import torch_internals

pytestmark = pytest.mark.oldest

SOURCE = ROOT / "benchmark" / "_engine" / "torch_internals.py"


def is_private(dotted):
    return any(part == "experimental" or (part[0] == "_" and part[-2:] != "__") for part in dotted.split("."))


def names_in(file):
    """(module, attribute) for all that the file imports from torch, or spells out from `torch` or `aten`."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.split(".")[0] == "torch":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Attribute) and "(" not in (text := ast.unparse(node)):
            start, _, rest = text.partition(".")
            if start in ("torch", "aten"):
                yield "torch", f"ops.{text}" if start == "aten" else rest


@pytest.mark.parametrize(("module", "name"), sorted(set(names_in(SOURCE))))
def test_each_name_exists(module, name):
    if name.endswith("RunnerCuda") and not torch.backends.cuda.is_built():
        pytest.skip("this torch has no CUDA")
    try:
        found = operator.attrgetter(name)(importlib.import_module(module))
    except AttributeError:
        found = importlib.import_module(f"{module}.{name}")
    assert found is not None


def test_the_private_attributes_mean_what_the_engine_takes_them_to():
    layer = torch.nn.Sequential(torch.nn.BatchNorm1d(2))
    assert list(vars(layer)[torch_internals.SUBMODULES]) == ["0"]
    assert list(vars(layer[0])[torch_internals.PARAMETERS]) == ["weight", "bias"]
    assert "running_mean" in vars(layer[0])[BUFFERS]
    x = torch.ones(2)
    assert (
        torch_internals.storage_id(x)
        == torch_internals.storage_id(x[1:])
        != torch_internals.storage_id(layer[0].bias)
    )
    assert torch_internals.times_written(x) + 1 == torch_internals.times_written(x.add_(1))
    assert not torch_internals.has_gradient_hook(layer[0].weight)
    layer[0].weight.register_hook(print)
    assert torch_internals.has_gradient_hook(layer[0].weight)
    assert [
        torch_internals.mutates(op) for op in (torch.ops.aten.add_.Tensor, torch.ops.aten.add.Tensor)
    ] == [True, False]
    assert [torch_internals.is_dropout(m) for m in (torch.nn.Dropout(), layer)] == [True, False]
    with torch_internals.unvalidated_distributions():
        assert torch.distributions.Normal(0.0, -1.0).scale == -1


def test_no_other_module_uses_a_private_name():
    files = [file for folder in ("benchmark", "methods") for file in (ROOT / folder).rglob("*.py")]
    assert {file for file in files if any(is_private(".".join(name)) for name in names_in(file))} == {SOURCE}
