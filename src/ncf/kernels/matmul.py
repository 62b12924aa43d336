"""Matrix products for one thread, without BLAS's cost for each call.

Each sum runs in the same order however the rows are shared out, so results do not depend on the number of
threads. Widths are multiples of LANES.
"""

from numpy import ndarray

from ncf.kernels.jit import inlined, routine
from ncf.kernels.simd import FEATURES, LANES, fill, load, store, zeros
from ncf.kernels.tiles import product_tile, round_joined, round_zipped

HEIGHT = 6
WIDE = 4 if FEATURES & {"avx512f", "neon"} else 2  # vectors across a tile: these CPUs have 32 registers
BLOCK = 256  # rows and depth handled at once, so that the operands stay in cache


def _tiled(paired: bool):  # type: ignore[no-untyped-def]
    wide, double, single = (product_tile(*shape, paired) for shape in [(HEIGHT, WIDE), (8, 2), (8, 1)])

    @routine
    def multiply(
        out: ndarray, left: ndarray, right: ndarray, rows: int, depth: int, width: int, add: bool
    ) -> None:
        column = 0
        while column + WIDE * LANES <= width:
            for row in range(0, rows, HEIGHT):
                wide(out, left, right, row, rows, column, depth, add)
            column += WIDE * LANES
        if column + 2 * LANES <= width:
            for row in range(0, rows, 8):
                double(out, left, right, row, rows, column, depth, add)
            column += 2 * LANES
        if column < width:
            for row in range(0, rows, 8):
                single(out, left, right, row, rows, column, depth, add)

    return multiply


multiply = _tiled(paired=False)
_multiply_pairs = _tiled(paired=True)


def rounding_space(width: int, bfloat16: bool) -> ndarray:
    """Room for a thread's operands in bfloat16. It is empty for float32, which needs none."""
    return zeros(2, BLOCK, max(width, BLOCK) + LANES) if bfloat16 else zeros(0, 0, 0)


@inlined
def _pair_rows(out: ndarray, source: ndarray, first: int, stop: int, column: int, width: int) -> None:
    for row in range(first, stop, 2):
        for offset in range(0, width, LANES):
            below = load(source, row + 1, column + offset) if row + 1 < stop else fill(0)
            store(out, (row - first) // 2, offset, round_zipped(load(source, row, column + offset), below))


@routine
def matmul(
    out: ndarray, left: ndarray, right: ndarray, first: int, stop: int, depth: int, width: int, space: ndarray
) -> None:
    """`out[first:stop, :width] = left[first:stop, :depth] @ right[:depth, :width]`."""
    for start in range(first, stop, BLOCK):
        rows = min(BLOCK, stop - start)
        if len(space) == 0:
            multiply(out[start:], left[start:], right, rows, depth, width, False)
            continue
        lefts, rights = space[0], space[1]
        for low in range(0, depth, 2 * BLOCK):
            high = min(low + 2 * BLOCK, depth)
            for row in range(rows):
                for column in range(low, high, 2 * LANES):
                    beside = load(left, start + row, column + LANES) if column + LANES < high else fill(0)
                    store(
                        lefts, row, (column - low) // 2, round_joined(load(left, start + row, column), beside)
                    )
            _pair_rows(rights, right, low, high, 0, width)
            _multiply_pairs(out[start:], lefts, rights, rows, (high - low + 1) // 2, width, low > 0)


@routine
def matmul_transposed(
    out: ndarray, left: ndarray, right: ndarray, first: int, stop: int, depth: int, width: int, space: ndarray
) -> None:
    """`out[:stop - first, :width] = left[:depth, first:stop].T @ right[:depth, :width]`."""
    for low in range(0, depth, BLOCK):
        high = min(low + BLOCK, depth)
        if len(space) == 0:
            multiply(out, left[low:, first:].T, right[low:], stop - first, high - low, width, low > 0)
            continue
        lefts, rights = space[0], space[1]
        _pair_rows(lefts, left, low, high, first, stop - first)
        _pair_rows(rights, right, low, high, 0, width)
        _multiply_pairs(out, lefts.T, rights, stop - first, (high - low + 1) // 2, width, low > 0)
