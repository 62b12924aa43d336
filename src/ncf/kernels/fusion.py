"""The terms of a fusion: each user's scores as standard scores, and those with their extremes flattened.

torch would take ten passes over the scores, which is more than the members of a large catalogue need.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from ncf.kernels.jit import inlined, lean_kernel
from ncf.kernels.lanes import highest
from ncf.kernels.simd import LANES, at_least, fill, load, total
from ncf.kernels.threads import by_rows, share

# A member's weights. A known item has two terms: its standard score, and that with its extremes flattened.
# An item without events has a constant and only the flattened score, since an extreme one is a guess.
LINEAR, FLAT, NEW_FLAT, NEW_CONSTANT, TERMS = range(5)

single: Any = np.float32  # keeps the arithmetic in float32
LEAST_REACH = 1e-30  # scores that differ by less count as nearly equal
FRACTION_BITS = 23
ROOT_OF_A_HALF = int(np.float32(0.5**0.5).view(np.int32))


@inlined
def _standardising(scores: ndarray, row: int) -> tuple[float, float]:
    """The row's mean, and the factor that gives it a deviation of 1."""
    whole = scores.shape[1] - scores.shape[1] % LANES
    first, sums, reaches = scores[row, 0], fill(0), fill(LEAST_REACH)
    for column in range(0, whole, LANES):
        offsets = load(scores, row, column) - first  # so that a row of equal scores is exactly its mean
        sums, reaches = sums + offsets, at_least(at_least(offsets, fill(0) - offsets), reaches)
    summed, reach = total(sums), highest(reaches)
    for score in scores[row, whole:]:
        summed, reach = summed + (score - first), max(reach, abs(score - first))

    # A history that has long faded gives scores whose own squares would be too small for a float32.
    mean, scale, squares = first + summed / single(scores.shape[1]), single(1) / reach, fill(0)
    for column in range(0, whole, LANES):
        centred = (load(scores, row, column) - mean) * scale
        squares = squares + centred * centred
    squared = total(squares)
    for score in scores[row, whole:]:
        squared += ((score - mean) * scale) ** 2
    return mean, single(scale * math.sqrt(scores.shape[1] / max(squared, 0.5)))  # less only below LEAST_REACH


@inlined
def _flattened(standard: float) -> float:
    """sign(z)·log(1 + |z|), because some members' best items are a hundred deviations out.

    The logarithm is a power of two and a short series, which unlike `math.log1p` compile to vector code.
    """
    bits = single(single(1) + abs(standard)).view(np.int32)
    power = np.int32(bits - ROOT_OF_A_HALF) >> FRACTION_BITS
    rest = np.int32(bits - (power << FRACTION_BITS)).view(np.float32)
    ratio = (rest - single(1)) / (rest + single(1))
    square = ratio * ratio
    series = single(2) + square * (single(2 / 3) + square * (single(2 / 5) + square * single(2 / 7)))
    return math.copysign(single(np.int32(power)) * single(math.log(2)) + ratio * series, standard)


@lean_kernel
def _add_terms(
    thread: int, threads: int, totals: ndarray, scores: ndarray, weights: ndarray, is_new: ndarray
) -> None:
    linear, flat = weights[LINEAR], weights[FLAT]
    new_flat, new_constant = weights[NEW_FLAT], weights[NEW_CONSTANT]
    for row in range(*share(len(scores), thread, threads)):
        (mean, factor), own, summed = _standardising(scores, row), scores[row], totals[row]
        for item in range(len(own)):
            standard = (own[item] - mean) * factor
            flattened = _flattened(standard)
            known, new = linear * standard + flat * flattened, new_constant + new_flat * flattened
            summed[item] += new if is_new[item] else known


def add_terms(totals: Tensor, scores: Tensor, weights: ArrayLike, is_new: ndarray | None = None) -> None:
    """Add the terms of `scores` to `totals`, with a weight for each of the TERMS."""
    is_new = np.zeros(totals.shape[1], bool) if is_new is None else is_new
    if scores.shape != (len(totals), len(is_new)):
        raise ValueError("the scores do not match the items")
    arrays = (np.ascontiguousarray(each, np.float32) for each in (scores.numpy(), weights))
    by_rows(_add_terms, len(totals), totals.numpy(), *arrays, is_new)


def only(term: int, weight: float = 1) -> ndarray:
    """The weights of a single term."""
    return weight * np.eye(TERMS, dtype=np.float32)[term]


@lean_kernel
def terms_at(terms: ndarray, scores: ndarray, rows: ndarray, items: ndarray) -> None:
    """The LINEAR and the FLAT term of some scores, whose `rows` ascend."""
    mean, factor = single(0), single(0)
    for at in range(len(rows)):
        if at == 0 or rows[at] != rows[at - 1]:
            mean, factor = _standardising(scores, rows[at])
        terms[at, LINEAR] = (scores[rows[at], items[at]] - mean) * factor
        terms[at, FLAT] = _flattened(terms[at, LINEAR])
