"""The optimiser's step on the rows of a table that a batch touched."""

import math

import numpy as np
from numpy import ndarray

from ncf.kernels.jit import lean_kernel

RUN = 64  # rows that go to one thread, so that two seldom write to one cache line


@lean_kernel
def update_rows(
    thread: int,
    threads: int,
    table: ndarray,
    squares: ndarray,
    updated_at: ndarray,
    slots: ndarray,
    rows: ndarray,
    gradients: ndarray,
    step: int,
    size: float,
    shrinkage: float,
    memory: float,
    epsilon: float,
) -> None:
    """Update this thread's share of the `rows`. `gradients` is overwritten.

    `slots` is -1 for every row, before and after.
    """
    width = table.shape[1]
    for position, row in enumerate(rows):
        if row // RUN % threads != thread:
            continue
        first = slots[row]
        if first < 0:
            slots[row] = position
            continue
        for column in range(width):
            gradients[first, column] += gradients[position, column]
    gain, rate, floor = np.float32(1 - memory), np.float32(size), np.float32(epsilon)
    log_memory = math.log(memory)
    for position, row in enumerate(rows):
        if row // RUN % threads != thread or slots[row] != position:
            continue
        elapsed = step - updated_at[row]
        fade, kept = math.exp(np.float32(log_memory * elapsed)), math.exp(np.float32(-shrinkage * elapsed))
        for column in range(width):
            gradient = gradients[position, column]
            square = squares[row, column] * fade + gain * gradient * gradient
            table[row, column] = table[row, column] * kept - rate * gradient / (math.sqrt(square) + floor)
            squares[row, column] = square
        slots[row], updated_at[row] = -1, step
