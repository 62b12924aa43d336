"""Fit a vector for a new user, with the rest of the network frozen."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits
from torch import Tensor

from ncf.config.training import FoldInSettings
from ncf.data.decay import recency_weights
from ncf.data.events import Pairs
from ncf.kernels.threads import torch_threads
from ncf.models.losses import group_losses

POSITIVES = 256  # a longer history is represented by an even sample of this many
NEGATIVES = 768
EVALUATIONS = 12
PRIOR = 0.25  # the weight of a Gaussian fitted to the trained users

_sharing_out = Lock()  # BLAS's limit holds for the whole process, so callers who set it take turns


def fold_in(model: Any, rows: Pairs, recipe: FoldInSettings) -> Tensor:
    """A vector for each user of `rows`. Each is fitted alone, so it does not depend on the others."""
    threads = min(torch.get_num_threads(), rows.n_users)
    # Idle threads spin, both torch's and those of SciPy's BLAS.
    with torch_threads(1), torch.inference_mode(False):
        trained = model.users.detach()[:: len(model.users) // 2000 + 1]
        centre, spread = trained.mean(0), trained.std(0, correction=0) + 1e-6

        def fit(user: int) -> Tensor:
            return _fit(model, rows.of(np.array([user])), recipe, centre, spread)

        if threads == 1:
            return torch.stack([fit(user) for user in range(rows.n_users)])
        with _sharing_out, threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            return torch.stack(list(pool.map(fit, range(rows.n_users))))


@torch.inference_mode(False)
@torch.enable_grad()
def _fit(model: Any, row: Pairs, recipe: FoldInSettings, centre: Tensor, spread: Tensor) -> Tensor:
    """Minimise the training objective of a `Network` for the one user of `row`.

    Its values, if it has any, take the place of sampled negatives. The result is the same on every call.
    """
    if not len(row):
        return centre
    items, targets = row.items, row.values
    weights = recency_weights(row, recipe.recency, recipe.recency_floor).astype(float) * row.strengths()
    random, table = np.random.default_rng(0), model.items.detach()
    unseen = np.delete(np.arange(row.n_items), items)
    negatives = recipe.negatives if targets is None and len(unseen) else 0
    pool = random.choice(unseen, min(NEGATIVES, len(unseen)) if negatives else 0, replace=False)

    shares = weights / weights.sum()
    kept = np.arange(len(items))
    if len(items) > POSITIVES:
        kept, draws = np.unique(
            np.searchsorted(shares.cumsum(), (np.arange(POSITIVES) + 0.5) / POSITIVES), return_counts=True
        )
        shares = draws / POSITIVES
    vectors = table[np.concatenate([items[kept], pool])][None]
    # Each pair is scored once. Groups then combine the scores, as often as it takes to meet every negative.
    repeats = -(-4 * NEGATIVES // (len(kept) * negatives)) if negatives else 1
    observed = np.tile(np.arange(len(kept)), repeats)
    sampled = len(kept) + random.permutation(len(observed) * negatives).reshape(
        len(observed), negatives
    ) % max(len(pool), 1)
    groups = torch.from_numpy(np.column_stack([observed, sampled]))
    group_targets = torch.ones(len(groups)) if targets is None else torch.from_numpy(targets[kept][observed])
    group_shares = torch.from_numpy(shares[observed] / repeats / (1 + negatives)).float()
    l2 = model.l2_by_column(recipe.l2, recipe.tower_l2)

    # The trained users' spread scales the search, and the prior stands in for early stopping.
    prior = PRIOR / 2 / (len(items) * (1 + negatives))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        offset = torch.from_numpy(point).float().requires_grad_()
        user = centre + spread * offset
        logits = model(user[None], vectors)[0]
        value = (
            group_losses(logits[groups], group_targets, recipe.loss) @ group_shares
            + (l2 * user) @ user / 2
            + prior * offset @ offset
        )
        return value.item(), torch.autograd.grad(value, offset)[0].double().numpy()

    model.eval()
    found = minimize(
        objective, np.zeros(len(centre)), jac=True, method="L-BFGS-B", options={"maxfun": EVALUATIONS}
    )
    return centre + spread * torch.from_numpy(found.x).float()
