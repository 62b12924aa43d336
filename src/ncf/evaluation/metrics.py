"""Metrics and their 95% intervals. Nothing here needs torch, so reports start quickly."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

Z95 = 1.959964
LOWER_IS_BETTER = ("rmse", "mae", "log_loss")
# `sampled` and `full` ranks from 1; or a `rating` or `label`, and its `prediction`.
Outcomes = Mapping[str, np.ndarray]


class Estimate(NamedTuple):
    """A metric, and each user's part in its error. Subtracting two on the same users pairs them."""

    value: float
    deviations: np.ndarray

    @classmethod
    def mean(cls, values: np.ndarray) -> "Estimate":
        return cls(float(values.mean()), values - values.mean())

    @property
    def margin(self) -> float:
        count = len(self.deviations)
        return float(Z95 * np.sqrt((self.deviations**2).sum() / (count * (count - 1)))) if count > 1 else 1.0

    @property
    def interval(self) -> list[float]:
        return [self.value - self.margin, self.value + self.margin]

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.deviations - other.deviations)


def ranking_metrics(ranks: np.ndarray, ks: Iterable[int]) -> dict[str, Estimate]:
    ranks, metrics = ranks.astype(float), {}
    for k in sorted(set(ks)):
        metrics[f"hr@{k}"] = Estimate.mean((ranks <= k) * 1.0)
        metrics[f"ndcg@{k}"] = Estimate.mean((ranks <= k) / np.log2(ranks + 1))
    return metrics | {"mrr": Estimate.mean(1 / ranks)}


def rating_metrics(ratings: np.ndarray, predictions: np.ndarray) -> dict[str, Estimate]:
    errors = predictions.astype(float) - ratings
    squared = Estimate.mean(errors**2)
    rmse = squared.value**0.5
    return {
        "rmse": Estimate(rmse, squared.deviations / (2 * rmse or 1)),
        "mae": Estimate.mean(np.abs(errors)),
    }


def label_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Estimate]:
    """AUC counts a tie as a half and has DeLong's interval. It is left out when only one label occurs."""
    positive = labels == 1
    given_to_truth = np.where(positive, probabilities, 1 - probabilities.astype(float))
    metrics = {"log_loss": Estimate.mean(-np.log(given_to_truth.clip(1e-7)))}
    if positive.all() or not positive.any():
        return metrics

    def share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        others = np.sort(others)
        return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (
            2 * len(others)
        )

    wins = np.where(
        positive,
        share_below(probabilities, probabilities[~positive]),
        1 - share_below(probabilities, probabilities[positive]),
    )
    auc = float(wins[positive].mean())
    return {
        "auc": Estimate(auc, (wins - auc) / np.where(positive, positive.mean(), 1 - positive.mean()))
    } | metrics


def estimates(outcomes: Outcomes, ks: Iterable[int] = ()) -> dict[str, Any]:
    """Estimates by metric or, for ranks, by protocol and then metric. K = 10 is always there."""
    if "rating" in outcomes:
        return rating_metrics(outcomes["rating"], outcomes["prediction"])
    if "label" in outcomes:
        return label_metrics(outcomes["label"], outcomes["prediction"])
    return {
        name: ranking_metrics(outcomes[name], [10, *ks]) for name in ("sampled", "full") if name in outcomes
    }


def values(tree: dict[str, Any]) -> dict[str, Any]:
    return {name: values(node) if isinstance(node, dict) else node.value for name, node in tree.items()}


def intervals(tree: dict[str, Any]) -> dict[str, Any]:
    return {name: intervals(node) if isinstance(node, dict) else node.interval for name, node in tree.items()}


def differences(tree: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return {
        name: differences(node, other[name]) if isinstance(node, dict) else node - other[name]
        for name, node in tree.items()
    }
