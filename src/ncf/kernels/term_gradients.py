"""The gradient of items' weighted sums of term vectors."""

import numpy as np
from numpy import ndarray

from ncf.kernels.jit import kernel


@kernel
def term_gradients(
    terms: ndarray, weights: ndarray, to_items: ndarray, n_terms: int
) -> tuple[ndarray, ndarray]:
    """The terms that these items have and their gradients: in order, so that the update reads in order."""
    is_touched, slots = np.zeros(n_terms, np.bool_), np.empty(n_terms, np.int32)
    for term in terms.ravel():
        is_touched[term] = True
    touched = np.flatnonzero(is_touched)
    for slot, term in enumerate(touched):
        slots[term] = slot
    gradients = np.zeros((len(touched), to_items.shape[1]), np.float32)
    for item in range(len(terms)):
        for place in range(terms.shape[1]):
            weight, slot = weights[item, place], slots[terms[item, place]]
            if weight != 0:
                for column in range(to_items.shape[1]):
                    gradients[slot, column] += weight * to_items[item, column]
    return touched, gradients
