"""Weighted matrix factorisation over all entries: iALS and eALS."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from ncf.data.interactions import Interactions
from ncf.kernels.als import solve_rows
from ncf.kernels.score import as_columns, product
from ncf.kernels.simd import padded, zeros
from ncf.kernels.threads import in_parallel
from ncf.models.base import Baseline, Scorer

STEPS_IN_A_SWEEP = 4  # of conjugate gradients; each sweep starts from the last one's solution
STEPS_FROM_NOTHING = 50


class ALS(Baseline):
    """iALS (Rendle et al. 2021) or, with a `popularity_exponent`, eALS (He et al. 2016).

    iALS adds `missing_weight` to every entry's weight, and scales each row's L2 by that row's total weight.
    eALS shares `missing_weight` out among the items by popularity, and gives an observed entry weight 1.
    """

    def __init__(
        self,
        n_users: int,
        n_items: int,
        factors: int,
        epochs: int,
        l2: float,
        missing_weight: float,
        popularity_exponent: float | None,
    ) -> None:
        super().__init__()
        self.epochs, self.l2, self.missing_weight, self.exponent = (
            epochs,
            l2,
            missing_weight,
            popularity_exponent,
        )
        self.users: Tensor = nn.Buffer(torch.zeros(n_users, factors))
        self.items: Tensor = nn.Buffer(torch.zeros(n_items, factors))
        self.item_weights = nn.Buffer(torch.zeros(n_items))

    def fit(self, rows: Interactions, seed: int) -> None:
        if self.exponent is None:
            self.item_weights[: rows.catalogue] = self.missing_weight
        else:
            shares = torch.from_numpy(rows.popularity()[: rows.catalogue] ** self.exponent)
            self.item_weights[: rows.catalogue] = self.missing_weight * shares / shares.sum()
        shape = rows.catalogue, self.items.shape[1]
        self.items[: rows.catalogue] = torch.from_numpy(
            np.random.default_rng(seed).normal(0, 0.1 / shape[1] ** 0.5, shape)
        )
        by_item, everyone = rows.matrix.T.tocsr(), torch.ones(rows.n_users)
        for _ in range(self.epochs):
            self.users = self._solve(
                self.users, everyone, self.items, self.item_weights, rows.matrix, STEPS_IN_A_SWEEP
            )
            self.items = self._solve(
                self.items, self.item_weights, self.users, everyone, by_item, STEPS_IN_A_SWEEP
            )

    def new_profile(self, row: Interactions) -> Tensor:
        start = torch.zeros(1, self.items.shape[1])
        return self._solve(
            start, torch.ones(1), self.items, self.item_weights, row.matrix, STEPS_FROM_NOTHING
        )

    def _solve(
        self,
        start: Tensor,
        scales: Tensor,
        others: Tensor,
        other_scales: Tensor,
        observed: csr_array,
        steps: int,
    ) -> Tensor:
        """Entry (row, other), when missing, weighs `scales[row] * other_scales[other]`."""
        counts, targets = np.diff(observed.indptr), np.ones(observed.nnz, np.float32)
        if self.exponent is None:
            weights, ridges = targets, self.l2 * (counts + (scales * other_scales.sum()).numpy())
        else:
            weights = 1 - np.repeat(scales.numpy(), counts) * other_scales.numpy()[observed.indices]
            ridges = np.full(len(counts), self.l2)
        # The term that all rows share is diagonal in its eigenbasis: cheap, and a preconditioner.
        spectrum, basis = torch.linalg.eigh(others.T @ (others * other_scales[:, None]))
        spare = padded(len(basis)) - len(basis)
        spectrum, basis = (
            nn.functional.pad(spectrum.clamp(min=0), (0, spare)),
            nn.functional.pad(basis, (0, spare)),
        )
        rows, threads = start @ basis, torch.get_num_threads()
        in_parallel(
            solve_rows,
            threads,
            rows.numpy(),
            (others @ basis).numpy(),
            observed.indptr.astype(np.int64),
            observed.indices.astype(np.int32, copy=False),
            weights,
            targets,
            spectrum.numpy(),
            scales.numpy(),
            np.maximum(ridges, self.l2).astype(np.float32),
            steps,
            zeros(threads, 4, rows.shape[1]),
        )
        return rows @ basis.T

    def profiles(self, users: np.ndarray, history: Interactions) -> Tensor:
        return self.users[torch.from_numpy(users)]

    def embeddings(self) -> tuple[Tensor, Tensor]:
        return self.users, self.items

    def scorer(self) -> Scorer:
        columns = as_columns(self.items.numpy())

        def score(users: Tensor, items: Tensor | None) -> Tensor:
            if items is None:
                return torch.from_numpy(product(users.numpy(), columns, columns.shape[1]))[
                    :, : len(self.items)
                ]
            return torch.stack([(self.items[column] * users).sum(1) for column in items.T], 1)

        return score
