"""The second half of a fused step: `ncf.learners.neumf.optimizers` on a thread's share of the weights."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ncf.kernels.backward import Batch, Objective
from ncf.kernels.forward import GMF_OUTPUT, ITEM, OUTPUT_BIAS, TOWER_OUTPUT, USER, USER_TERM, Weights
from ncf.kernels.jit import inlined, routine
from ncf.kernels.matmul import matmul_transposed
from ncf.kernels.simd import LANES, Lanes, fill, load, prefetch, sqrt, store
from ncf.kernels.threads import share
from ncf.kernels.tiles import transpose_tile

LOOK_AHEAD = 12  # rows between asking memory for one and using it


class Optimizer(NamedTuple):
    adaptive: bool
    momentum: float
    memory: float
    gain: float
    epsilon: float
    sizes: ndarray
    tails: ndarray
    fading: ndarray


class Embeddings(NamedTuple):
    """The users' rows, and then the items'."""

    rows: ndarray
    current: ndarray  # for each row, the number of this epoch's steps that it has had
    first_seen: ndarray  # for each row, where in the batch it first occurs


@inlined
def _update(
    optimizer: Optimizer,
    size: float,
    array: ndarray,
    row: int,
    column: int,
    value: Lanes,
    gradient: Lanes,
    first_fade: float,
    second_fade: float,
) -> None:
    if optimizer.adaptive:
        stride = array.shape[1] // 3
        first = load(array, row, column + stride) * first_fade + gradient * (1 - optimizer.momentum)
        second = load(array, row, column + 2 * stride) * second_fade + gradient * gradient * optimizer.gain
        store(array, row, column + stride, first)
        store(array, row, column + 2 * stride, second)
        gradient = first / (sqrt(second) + optimizer.epsilon)
    store(array, row, column, value - gradient * size)


@inlined
def _update_dense(
    optimizer: Optimizer, size: float, array: ndarray, row: int, column: int, gradient: Lanes, l2: float
) -> None:
    value = load(array, row, column)
    _update(
        optimizer,
        size,
        array,
        row,
        column,
        value,
        gradient + value * l2,
        optimizer.momentum,
        optimizer.memory,
    )


@routine
def gather(
    out: ndarray, table: Embeddings, ids: ndarray, first: int, stop: int, optimizer: Optimizer, step: int
) -> None:
    """Copy rows, each moved on by the momentum of the steps that it sat out."""
    rows, width = table.rows, table.rows.shape[1] // 3
    for position in range(first, stop):
        if position + LOOK_AHEAD < stop:
            for column in range(0, 3 * width if optimizer.adaptive else width, 16):
                prefetch(rows, ids[position + LOOK_AHEAD], column)
        row = ids[position]
        if optimizer.momentum == 0:
            for column in range(0, width, LANES):
                store(out, position, column, load(rows, row, column))
            continue
        current = table.current[row]
        fade = optimizer.fading[min(step - current, len(optimizer.fading) - 1), 2]
        drift = optimizer.tails[current] - fade * optimizer.tails[step]
        for column in range(0, width, LANES):
            direction = load(rows, row, column + width) / (
                sqrt(load(rows, row, column + 2 * width)) + optimizer.epsilon
            )
            store(out, position, column, load(rows, row, column) - direction * drift)


@routine
def update_rows(
    table: Embeddings,
    ids: ndarray,
    values: ndarray,
    gradients: ndarray,
    l2: ndarray,
    optimizer: Optimizer,
    step: int,
    owned: ndarray,
    thread: int,
    threads: int,
) -> None:
    """Sum the gradients of each row that this thread owns, and update the row once."""
    width, count = table.rows.shape[1] // 3, 0
    for position, row in enumerate(ids):
        owned[count] = position
        count += np.uint32(row >> 4) % np.uint32(threads) == thread  # neighbours share a cache line
    per_example, size = np.float32(1 / len(ids)), optimizer.sizes[step]
    for position in owned[:count][::-1]:
        table.first_seen[ids[position]] = position
    for position in owned[:count][::-1]:
        row = ids[position]
        first_seen = table.first_seen[row]
        fades = optimizer.fading[min(step + 1 - table.current[row], len(optimizer.fading) - 1)]
        first_fade, second_fade = fades[0], fades[1]
        for column in range(0, width, LANES):
            value = load(values, position, column)
            gradient = load(gradients, position, column) + value * load(l2, 0, column) * per_example
            if position == first_seen:
                _update(optimizer, size, table.rows, row, column, value, gradient, first_fade, second_fade)
            else:
                store(gradients, first_seen, column, load(gradients, first_seen, column) + gradient)
        if position == first_seen:
            table.current[row] = step + 1


@routine
def update_matrices(
    weights: Weights,
    batch: Batch,
    groups: int,
    l2: float,
    optimizer: Optimizer,
    size: float,
    gradient: ndarray,
    space: ndarray,
    thread: int,
    threads: int,
) -> None:
    for index in range(len(weights.matrices)):
        matrix, transposed = weights.matrices[index], batch.transposed[index]
        above, rows = (USER_TERM, groups) if index == USER else (index + 1, groups * batch.group_size)
        width = weights.widths[max(index, ITEM) + 1]
        first, stop = share(weights.widths[index] // LANES, (thread + index) % threads, threads)
        first, stop = first * LANES, stop * LANES
        if first == stop:
            continue
        matmul_transposed(
            gradient, batch.values[index], batch.gradients[above], first, stop, rows, width, space
        )
        for block in range(first, stop, LANES):
            for row in range(block, block + LANES):
                for column in range(0, width, LANES):
                    _update_dense(
                        optimizer, size, matrix, row, column, load(gradient, row - first, column), l2
                    )
            for column in range(0, width, LANES):
                transpose_tile(transposed, matrix, block, column)


@inlined
def _vector_gradient(weights: Weights, batch: Batch, groups: int, vector: int, column: int) -> Lanes:
    size, slopes, gradient = batch.group_size, batch.slopes, fill(0)
    if vector == GMF_OUTPUT:
        users, items, column = batch.values[USER], batch.values[ITEM], weights.widths[USER] + column
        for group in range(groups):
            pull = fill(0)
            for row in range(group * size, (group + 1) * size):
                pull = pull + load(items, row, column) * slopes[row]
            gradient = gradient + pull * load(users, group, column)
    elif vector == TOWER_OUTPUT:
        top = batch.values[len(weights.matrices)]
        for row in range(groups * size):
            gradient = gradient + load(top, row, column) * slopes[row]
    elif vector == OUTPUT_BIAS:
        for row in range(groups * size):
            gradient = gradient + slopes[row]
    else:
        above, rows = (USER_TERM, groups) if vector == ITEM else (vector + 1, groups * size)
        gradients = batch.gradients[above]
        for row in range(rows):
            gradient = gradient + load(gradients, row, column)
    return gradient


@routine
def update_vectors(
    weights: Weights,
    batch: Batch,
    groups: int,
    objective: Objective,
    optimizer: Optimizer,
    size: float,
    thread: int,
    threads: int,
) -> None:
    for vector in range(GMF_OUTPUT, len(weights.matrices)):
        first, stop = share(objective.learned[vector] // LANES, (thread + vector) % threads, threads)
        for column in range(first * LANES, stop * LANES, LANES):
            l2, anchor = objective.decayed[vector], load(objective.anchors[vector:], 0, column)
            gradient = _vector_gradient(weights, batch, groups, vector, column) - anchor * l2
            _update_dense(optimizer, size, weights.vectors[vector:], 0, column, gradient, l2)
