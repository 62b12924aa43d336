"""The losses of `ncf.models.losses`, with their slopes worked out by hand."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ncf.kernels.jit import inlined

LOSSES = ("bce", "mse", "bpr", "softmax")
BCE, MSE, BPR, SOFTMAX = range(len(LOSSES))
ONE: Any = np.float32(1)  # keeps the arithmetic in float32


@inlined
def _sigmoid(logit: float) -> tuple[float, float]:
    """The sigmoid, and the number whose logarithm is `softplus(logit) - max(logit, 0)`."""
    small = math.exp(-abs(logit))
    return (ONE if logit > 0 else small) / (ONE + small), ONE + small


@inlined
def replace_with_slopes(logits: ndarray, target: float, loss: int, negative_weight: float) -> float:
    """Turn one group's logits into the loss's slopes with respect to them, and return the loss."""
    value, product = 0.0, 1.0  # one logarithm of a product is cheaper than a sum of logarithms
    if loss == SOFTMAX:
        highest, product = logits[0], 0.0
        for logit in logits:
            highest = max(highest, logit)
        value = highest - logits[0]
        for i in range(len(logits)):
            logits[i] = math.exp(logits[i] - highest)
            product += logits[i]
        for i in range(len(logits)):
            logits[i] = logits[i] / product - (i == 0)
    elif loss == BPR:
        positive, logits[0] = logits[0], 0
        for i in range(1, len(logits)):
            margin = logits[i] - positive
            logits[i], factor = _sigmoid(margin)
            logits[0] -= logits[i]
            value += max(margin, 0)
            product *= factor
    else:
        for i in range(len(logits)):
            logit, wanted = logits[i], target if i == 0 else 0
            if loss == MSE:
                weight = 1 if i == 0 else negative_weight
                logits[i] = 2 * weight * (logit - wanted)
                value += weight * (logit - wanted) ** 2
            else:
                probability, factor = _sigmoid(logit)
                logits[i] = probability - wanted
                value += max(logit, 0) - wanted * logit
                product *= factor
    return value + math.log(product)
