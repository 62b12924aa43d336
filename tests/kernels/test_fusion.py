"""The fusion's terms against their definition."""

import numpy as np
import pytest
import torch

from ncf.kernels.fusion import FLAT, add_terms, only, terms_at


def defined(scores):
    centred = scores.astype(float) - scores.astype(float).mean(1, keepdims=True)
    standard = centred / centred.std(1, keepdims=True).clip(min=1e-30)
    return standard, np.sign(standard) * np.log1p(np.abs(standard))


@pytest.mark.parametrize("items", [1, 3, 16, 37, 20_001])
def test_both_kernels_give_the_defined_terms(items):
    random = np.random.default_rng(items)
    rows = [random.normal(size=items), random.pareto(1, items), 1e-22 * random.random(items), [0.1] * items]
    scores, is_new = np.array(rows, np.float32), random.random(items) < 0.3
    standard, flat = defined(scores)

    totals = np.ones_like(scores)
    add_terms(torch.from_numpy(totals), torch.from_numpy(scores), [0.5, 2, 3, -1], is_new)
    expected = 1 + np.where(is_new, 3 * flat - 1, 0.5 * standard + 2 * flat)
    np.testing.assert_allclose(totals, expected, rtol=2e-5, atol=2e-5)

    terms = np.empty((scores.size, 2), np.float32)
    terms_at(terms, scores, *np.nonzero(np.ones_like(scores)))
    np.testing.assert_allclose(terms, np.stack([standard.ravel(), flat.ravel()], 1), rtol=2e-5, atol=2e-5)


def test_a_score_that_is_not_a_number_shows_in_the_total():
    totals, scores = torch.zeros(1, 40), torch.arange(40.0)[None]
    scores[0, 7] = np.nan
    add_terms(totals, scores, only(FLAT))
    assert totals.isnan().any()
