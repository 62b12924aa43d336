"""The first half of a fused step: from a thread's share of the batch to the gradients of its values."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ncf.kernels.forward import (
    GMF_OUTPUT,
    HIDDEN,
    ITEM,
    OUTPUT_BIAS,
    TOWER_OUTPUT,
    USER,
    USER_TERM,
    Weights,
    add_gmf_output,
    add_tower_output,
    join_first_layer,
    later_layers,
)
from ncf.kernels.jit import inlined, routine
from ncf.kernels.losses import replace_with_slopes
from ncf.kernels.matmul import matmul
from ncf.kernels.simd import LANES, fill, load, store, total, where_positive


class Objective(NamedTuple):
    loss: int
    negative_weight: float
    l2: ndarray  # [1, column of an embedding]
    dense_l2: float
    learned: ndarray  # for each vector, how many of its columns are trained
    decayed: ndarray  # for each vector, its L2
    anchors: ndarray  # and the values towards which that pulls


class Batch(NamedTuple):
    """Room for one step. Rows are groups in the USER and USER_TERM arrays, and examples in the others."""

    values: ndarray
    gradients: ndarray  # of the values, before their activation
    slopes: ndarray  # the logits, and then their gradients
    group_size: int
    transposed: ndarray  # a copy of the matrices, for the backward products


@routine
def forward(weights: Weights, batch: Batch, first: int, stop: int, space: ndarray) -> None:
    values, size, side = batch.values, batch.group_size, weights.widths[USER]
    users, items, top = values[USER], values[ITEM], values[len(weights.matrices)]
    if side:
        hidden, user_terms, width = values[HIDDEN], values[USER_TERM], weights.widths[HIDDEN]
        matmul(user_terms, users, weights.matrices[USER], first, stop, side, width, space)
        matmul(hidden, items, weights.matrices[ITEM], first * size, stop * size, side, width, space)
        for group in range(first, stop):
            for row in range(group * size, (group + 1) * size):
                join_first_layer(weights, hidden, row, user_terms, group, hidden, row)
        later_layers(weights, values, first * size, stop * size, space)
    for group in range(first, stop):
        for row in range(group * size, (group + 1) * size):
            lanes = add_gmf_output(fill(0), weights, users, group, items, row, side)
            lanes = add_tower_output(lanes, weights, top, row)
            batch.slopes[row] = total(lanes) + weights.vectors[OUTPUT_BIAS, 0]


@routine
def apply_loss(objective: Objective, batch: Batch, targets: ndarray, first: int, stop: int) -> float:
    """Return the summed loss, and leave the slopes of the batch's mean loss."""
    size, value = batch.group_size, 0.0
    for group in range(first, stop):
        logits = batch.slopes[group * size : (group + 1) * size]
        value += replace_with_slopes(logits, targets[group], objective.loss, objective.negative_weight)
    per_example = np.float32(1 / (len(targets) * size))
    for row in range(first * size, stop * size):
        batch.slopes[row] *= per_example
    return value


@routine
def backward_gmf(weights: Weights, batch: Batch, first: int, stop: int) -> None:
    size, side, output = batch.group_size, weights.widths[USER], weights.vectors[GMF_OUTPUT:]
    users, items = batch.values[USER], batch.values[ITEM]
    user_gradients, item_gradients = batch.gradients[USER], batch.gradients[ITEM]
    for group in range(first, stop):
        for column in range(side, side + weights.gmf_width, LANES):
            weight = load(output, 0, column - side)
            user, pull = load(users, group, column) * weight, fill(0)
            for row in range(group * size, (group + 1) * size):
                store(item_gradients, row, column, user * batch.slopes[row])
                pull = pull + load(items, row, column) * batch.slopes[row]
            store(user_gradients, group, column, pull * weight)


@inlined
def _back_through(
    weights: Weights, batch: Batch, matrix: int, above: int, first: int, stop: int, space: ndarray
) -> None:
    gradients, widths = batch.gradients, weights.widths
    depth = widths[max(matrix, ITEM) + 1]
    matmul(
        gradients[matrix],
        gradients[above],
        batch.transposed[matrix],
        first,
        stop,
        depth,
        widths[matrix],
        space,
    )


@routine
def backward_tower(weights: Weights, batch: Batch, first: int, stop: int, space: ndarray) -> None:
    size, top, output = batch.group_size, len(weights.matrices), weights.vectors[TOWER_OUTPUT:]
    for layer in range(top, ITEM, -1):
        values, gradients = batch.values[layer], batch.gradients[layer]
        for row in range(first * size, stop * size):
            for column in range(0, weights.widths[layer], LANES):
                gradient = (
                    load(output, 0, column) * batch.slopes[row]
                    if layer == top
                    else load(gradients, row, column)
                )
                store(
                    gradients,
                    row,
                    column,
                    where_positive(load(values, row, column) - weights.floor, gradient),
                )
        _back_through(weights, batch, layer - 1, layer, first * size, stop * size, space)
    hidden, user_terms = batch.gradients[HIDDEN], batch.gradients[USER_TERM]
    for group in range(first, stop):
        for column in range(0, weights.widths[HIDDEN], LANES):
            gradient = fill(0)
            for row in range(group * size, (group + 1) * size):
                gradient = gradient + load(hidden, row, column)
            store(user_terms, group, column, gradient)
    _back_through(weights, batch, USER, USER_TERM, first, stop, space)
