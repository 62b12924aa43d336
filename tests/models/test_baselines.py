"""Each solver against its definition, written out densely."""

import numpy as np
import pytest
from support import dataset_of, planted

from ncf.models import ALS, EASE, ItemKNN


@pytest.mark.parametrize("shape", [(60, 30), (15, 50)])
def test_ease_on_tall_and_wide_data(shape):
    rows = dataset_of(planted(*shape, 300)).rows
    model, seen = EASE(*shape, l2=5), rows.matrix.toarray()
    model.fit(rows, 0)
    inverse = np.linalg.inv(seen.T @ seen + 5 * np.eye(shape[1]))
    np.testing.assert_allclose(model.weights, np.eye(shape[1]) - inverse / inverse.diagonal(), atol=1e-5)


@pytest.mark.parametrize("similarity", ["cosine", "jaccard"])
def test_itemknn(similarity):
    rows = dataset_of(planted(40, 30, 300)).rows
    model, seen = ItemKNN(40, 30, similarity, neighbours=99, shrink=2), rows.matrix.toarray()
    model.fit(rows, 0)
    both, counts = seen.T @ seen, seen.sum(0)
    size = (
        np.sqrt(np.outer(counts, counts)) if similarity == "cosine" else np.add.outer(counts, counts) - both
    )
    np.testing.assert_allclose(
        model.scorer()(rows.matrix, None), seen @ (both / (size + 2) * (1 - np.eye(30))), atol=1e-5
    )


@pytest.mark.parametrize("exponent", [None, 0.5])
def test_als_solves_the_normal_equations(exponent):
    rows = dataset_of(planted(40, 30, 300)).rows
    model, seen = (
        ALS(40, 30, factors=5, epochs=5, l2=0.05, missing_weight=0.3, popularity_exponent=exponent),
        rows.matrix.toarray(),
    )
    model.fit(rows, 0)
    if exponent is None:
        weights, ridge = seen[0] + 0.3, 0.05 * (seen[0].sum() + 0.3 * 30)
    else:
        weights, ridge = np.where(seen[0], 1, 0.3 * seen.sum(0) ** 0.5 / (seen.sum(0) ** 0.5).sum()), 0.05
    items = model.items.numpy()
    expected = np.linalg.solve(items.T * weights @ items + ridge * np.eye(5), seen[0] @ items)
    np.testing.assert_allclose(model.new_profile(rows.row(0))[0], expected, atol=1e-3)
