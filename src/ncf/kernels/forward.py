"""NeuMF's weights as the kernels hold them, and the forward pass that training and scoring share."""

from typing import NamedTuple

from numpy import ndarray

from ncf.kernels.jit import inlined, routine
from ncf.kernels.matmul import matmul
from ncf.kernels.simd import LANES, Lanes, at_least, load, store

# The first tower layer is two matrices, so a user's half is computed once for all of that user's items.
# Matrix m reads values[m]. From ITEM on, it writes values[m + 1].
USER, ITEM, HIDDEN = 0, 1, 2
USER_TERM = -1  # the last of the values: the user's half of the first layer
GMF_OUTPUT, TOWER_OUTPUT, OUTPUT_BIAS = -3, -2, -1  # the last of the vectors; vector m is matrix m's bias


class Weights(NamedTuple):
    """Every width is padded with zeros to a multiple of LANES. Padding gets no gradient, so it stays zero.

    A row of an embedding table is the tower's part and then the GMF part. In training, each row of every
    array is followed by the optimiser's two moments for it, which makes the array three times as wide.
    """

    matrices: ndarray  # [matrix, input, output]
    vectors: ndarray
    widths: ndarray  # of each of the values
    gmf_width: int
    floor: float  # of the activation: 0 for ReLU, and minus infinity for the tower without a hidden layer


@inlined
def join_first_layer(
    weights: Weights, out: ndarray, row: int, user_terms: ndarray, user: int, item_terms: ndarray, item: int
) -> None:
    for column in range(0, weights.widths[HIDDEN], LANES):
        user_term = load(user_terms, user, column) + load(weights.vectors, ITEM, column)
        store(out, row, column, at_least(user_term + load(item_terms, item, column), weights.floor))


@routine
def later_layers(weights: Weights, values: ndarray, first: int, stop: int, space: ndarray) -> None:
    widths = weights.widths
    for layer in range(HIDDEN, len(weights.matrices)):
        out, width = values[layer + 1], widths[layer + 1]
        matmul(out, values[layer], weights.matrices[layer], first, stop, widths[layer], width, space)
        for column in range(0, width, LANES):
            bias = load(weights.vectors, layer, column)
            for row in range(first, stop):
                store(out, row, column, at_least(load(out, row, column) + bias, weights.floor))


@inlined
def add_tower_output(lanes: Lanes, weights: Weights, top: ndarray, row: int) -> Lanes:
    output = weights.vectors[TOWER_OUTPUT:]
    for column in range(0, weights.widths[-1], LANES):
        lanes = lanes + load(top, row, column) * load(output, 0, column)
    return lanes


@inlined
def add_gmf_output(
    lanes: Lanes, weights: Weights, users: ndarray, user: int, items: ndarray, item: int, start: int
) -> Lanes:
    output = weights.vectors[GMF_OUTPUT:]
    for column in range(0, weights.gmf_width, LANES):
        weighted = load(users, user, start + column) * load(output, 0, column)
        lanes = lanes + weighted * load(items, item, start + column)
    return lanes
