"""NeuMF's logits for many pairs, through the forward pass of the fused step."""

import numpy as np
import torch
from numpy import ndarray

from ncf.kernels.forward import (
    HIDDEN,
    OUTPUT_BIAS,
    USER,
    Weights,
    add_gmf_output,
    add_tower_output,
    join_first_layer,
    later_layers,
)
from ncf.kernels.jit import lean_kernel
from ncf.kernels.matmul import matmul, rounding_space
from ncf.kernels.simd import fill, padded, total, zeros
from ncf.kernels.threads import in_parallel, share

FLOAT32 = rounding_space(0, bfloat16=False)


def product(left: ndarray, right: ndarray, width: int) -> ndarray:
    """`left[:, :len(right)] @ right[:, :width]`. No row of it depends on which other rows are asked for."""
    out = zeros(len(left), width)
    in_parallel(
        _product, torch.get_num_threads(), out, np.ascontiguousarray(left), right, len(right), width, FLOAT32
    )
    return out


def as_columns(vectors: ndarray) -> ndarray:
    """The transpose, padded to serve as the right side of a `product`."""
    columns = zeros(vectors.shape[1], padded(len(vectors)))
    columns[:, : len(vectors)] = vectors.T
    return columns


@lean_kernel
def _product(
    thread: int,
    threads: int,
    out: ndarray,
    left: ndarray,
    right: ndarray,
    depth: int,
    width: int,
    space: ndarray,
) -> None:
    first, stop = share(len(left), thread, threads)
    matmul(out, left, right, first, stop, depth, width, space)


@lean_kernel
def add_logits(
    thread: int,
    threads: int,
    out: ndarray,
    weights: Weights,
    users: ndarray,
    user_terms: ndarray,
    items: ndarray,
    item_terms: ndarray,
    candidates: ndarray,
    scratch: ndarray,
    space: ndarray,
) -> None:
    """Add to `out[user, j]` the logit of `candidates[user, j]`.

    Without candidates, j is the item itself and the GMF term is left out: one `product` gives it faster.
    """
    values, side, every_item = scratch[thread], weights.widths[USER], len(candidates) == 0
    hidden, top, bias = values[HIDDEN], values[len(weights.matrices)], weights.vectors[OUTPUT_BIAS, 0]
    count = len(items) if every_item else candidates.shape[1]
    first, stop = share(len(users), thread, threads)
    for start in range(0, count, len(hidden)):
        rows = min(len(hidden), count - start)
        for user in range(first, stop):
            if side:
                for row in range(rows):
                    item = start + row if every_item else candidates[user, start + row]
                    join_first_layer(weights, hidden, row, user_terms, user, item_terms, item)
                later_layers(weights, values, 0, rows, space)
            for row in range(rows):
                lanes = add_tower_output(fill(0), weights, top, row)
                if not every_item:
                    lanes = add_gmf_output(
                        lanes, weights, users, user, items, candidates[user, start + row], side
                    )
                out[user, start + row] += total(lanes) + bias
