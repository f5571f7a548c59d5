"""Each route of a matrix product gives what integer arithmetic gives."""

import numpy as np
import pytest
import torch
from engine_support import EAGER, Plain, fit
from hypothesis import given, settings
from hypothesis import strategies as st
from support import require

import benchmark as bench
from benchmark._engine import processor
from benchmark._engine.fast import libraries, products, rewriting
from benchmark._engine.plan import Plan
from benchmark._engine.torch_internals import record_graph

pytestmark = pytest.mark.oldest
with_avx512 = pytest.mark.skipif(not processor.has_avx512(), reason="this processor has no AVX-512")

sizes = st.sampled_from([1, 2, 5, 16, 17, 47, 64, 65, 128, 131, 257, 390])
densities = st.sampled_from([0.0, 0.03, 0.4, 1.0])
LAYOUTS = {
    "rows": lambda x: x,
    "columns": lambda x: x.mT.contiguous().mT,
    "spaced": lambda x: x.repeat_interleave(2, -1)[..., ::2],
    "repeated": lambda x: x[..., :1, :].expand(x.shape),
}
layouts = st.sampled_from(list(LAYOUTS))


@with_avx512
@settings(max_examples=150, deadline=None)
@given(st.tuples(sizes, sizes, sizes), densities, densities, layouts, layouts, st.sampled_from("mbs"))
def test_any_shape_layout_and_sparsity(shape, left_density, right_density, left_layout, right_layout, kind):
    require(libraries.has_compiler(), "there is no C++ compiler")
    rng, (rows, depth, columns) = np.random.default_rng(0), shape

    def whole_numbers(density, *shape):
        shape = (2, *shape) if kind == "s" else shape  # A stack.
        return torch.tensor(rng.integers(-9, 9, shape) * (rng.random(shape) < density)).float()

    left = LAYOUTS[left_layout](whole_numbers(left_density, rows, depth))
    right = LAYOUTS[right_layout](whole_numbers(right_density, depth, columns))
    bias = whole_numbers(1, columns) if kind == "b" else None
    expected = left.double().numpy() @ right.double().numpy() + (0 if bias is None else bias.numpy())
    np.testing.assert_array_equal(products.product(left, right, bias), expected)


@with_avx512
def test_a_value_that_is_not_a_number_is_never_skipped():
    require(libraries.has_compiler(), "there is no C++ compiler")
    sparse, ones = torch.zeros(64, 64), torch.ones(64, 64)
    sparse[3, 5] = torch.nan
    assert products.product(sparse, ones)[3].isnan().all()
    assert products.product(ones, sparse)[:, 5].isnan().all()


@with_avx512
@pytest.mark.parametrize("broken", [False, True])
def test_a_training_uses_it_unless_the_compiler_refuses_it(monkeypatch, broken):
    require(libraries.has_compiler(), "there is no C++ compiler")
    if broken:
        monkeypatch.setattr(products, "_FLAGS", ("--no-such-option",))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    products.load.cache_clear()
    config, rows = bench.TrainConfig(epochs=2), {"count": 128, "dims": (200,), "dtype": np.float32}
    ours, plain = (fit(Plain, config, p, **rows)[0] for p in (Plan("traced", 3, compile="worthwhile"), EAGER))
    assert ("compiling failed" in ours.plan.notice, products.load.cache_info().currsize) == (
        broken,
        not broken,
    )
    torch.testing.assert_close(ours.model.state_dict(), plain.model.state_dict())


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="this torch has no MKL")
@pytest.mark.parametrize(
    ("vendor", "shape", "rerouted"),
    [
        ("GenuineIntel", (128, 256, 256), False),
        ("AuthenticAMD", (128, 256, 256), True),
        ("AuthenticAMD", (1024, 5, 1024), False),
        ("AuthenticAMD", (2048, 5, 2048), True),
    ],
)
def test_without_it_large_products_leave_mkl_except_on_intel(monkeypatch, vendor, shape, rerouted):
    monkeypatch.setattr(processor, "_described", lambda *_: f"vendor_id\t: {vendor}")
    monkeypatch.setattr("platform.processor", lambda: "")
    rng = np.random.default_rng(0)
    left, right = rng.integers(-9, 9, shape[1::-1]).T, rng.integers(-9, 9, shape[1:])
    operands = [torch.tensor(left).float(), torch.tensor(right).float()]
    replay = rewriting.for_replay(record_graph(torch.mm, operands), own_products=False)
    assert ("mkldnn" in replay.__self__.code) == rerouted
    np.testing.assert_array_equal(replay(*operands)[0], left @ right)
