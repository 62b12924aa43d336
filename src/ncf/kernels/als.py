"""One half-sweep of alternating least squares, by conjugate gradients."""

import numpy as np
from numpy import ndarray

from ncf.kernels.jit import lean_kernel
from ncf.kernels.simd import LANES, fill, load, store, total

RESIDUAL, DIRECTION, IMAGE, DIAGONAL = range(4)


@lean_kernel
def solve_rows(
    thread: int,
    threads: int,
    rows: ndarray,
    others: ndarray,
    starts: ndarray,
    columns: ndarray,
    weights: ndarray,
    targets: ndarray,
    spectrum: ndarray,
    scales: ndarray,
    ridges: ndarray,
    steps: int,
    scratch: ndarray,
) -> None:
    """Move each row x towards the solution of (scale·diag(spectrum) + ridge + Σ weight·y·yᵀ) x = Σ target·y.

    The sums run over the vectors y of `others` that the row has observed.
    """
    work, width = scratch[thread], rows.shape[1]
    residual, direction, image, diagonal = work[RESIDUAL], work[DIRECTION], work[IMAGE], work[DIAGONAL]
    for row in range(thread, len(rows), threads):
        solution, previous = rows[row], 0.0
        for k in range(width):
            diagonal[k] = scales[row] * spectrum[k] + ridges[row]
            direction[k] = solution[k]
        for step in range(steps + 1):
            for k in range(width):
                image[k] = diagonal[k] * direction[k]
            for entry in range(starts[row], starts[row + 1]):
                other, lanes = columns[entry], fill(0)
                for k in range(0, width, LANES):
                    lanes = lanes + load(others, other, k) * load(work, DIRECTION, k)
                pull = weights[entry] * total(lanes) - (targets[entry] if step == 0 else np.float32(0))
                for k in range(0, width, LANES):
                    store(work, IMAGE, k, load(work, IMAGE, k) + load(others, other, k) * pull)
            if step == 0:
                for k in range(width):
                    residual[k] = -image[k]
            else:
                curvature = fill(0)
                for k in range(0, width, LANES):
                    curvature = curvature + load(work, DIRECTION, k) * load(work, IMAGE, k)
                length = np.float32(previous / total(curvature))
                for k in range(width):
                    solution[k] += length * direction[k]
                    residual[k] -= length * image[k]
            lanes = fill(0)
            for k in range(0, width, LANES):
                lanes = lanes + load(work, RESIDUAL, k) * load(work, RESIDUAL, k) / load(work, DIAGONAL, k)
            if total(lanes) < 1e-12:
                break
            keep, previous = np.float32(total(lanes) / previous if step else 0), total(lanes)
            for k in range(width):
                direction[k] = residual[k] / diagonal[k] + keep * direction[k]
