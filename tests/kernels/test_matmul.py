import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncf.kernels.matmul import matmul, matmul_transposed, rounding_space
from ncf.kernels.simd import LANES, zeros
from ncf.kernels.tiles import HAS_BFLOAT16


@numba.njit
def both_products(plain, transposed, left, left_transposed, right, rows, depth, width, space):
    matmul(plain, left, right, 0, rows, depth, width, space)
    matmul_transposed(transposed, left_transposed, right, 0, rows, depth, width, space)


@pytest.mark.parametrize("bfloat16", [False, True][: 1 + HAS_BFLOAT16])
@given(rows=st.integers(1, 300), depth=st.integers(1, 600), vectors=st.integers(1, 9))
def test_products_match_numpy_and_write_nowhere_else(bfloat16, rows, depth, vectors):
    random, width = np.random.default_rng(0), vectors * LANES
    # Small integers are exact in bfloat16.
    left, right = random.integers(-4, 5, (rows, depth)), random.integers(-4, 5, (depth, width))
    operands = [np.pad(np.float32(matrix), (0, LANES), constant_values=7) for matrix in (left, left.T, right)]
    results = zeros(2, rows + 8, width + LANES)
    both_products(
        *results, *map(np.ascontiguousarray, operands), rows, depth, width, rounding_space(320, bfloat16)
    )
    for result in results:
        np.testing.assert_array_equal(result, np.pad(left @ right, [(0, 8), (0, LANES)]))
