"""The few lines that end a run."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from ncf.evaluation.metrics import LOWER_IS_BETTER

RANKING_COLUMNS = ("hr@10", "ndcg@10", "mrr")
FEWEST_FOR_A_VERDICT = 10


def summary(metrics: dict[str, Any], folder: Path) -> str:
    data = metrics["data"]
    lines = [
        f"{metrics['model']['name']} on {data['name']}: {data['users']:,} users, {data['items']:,} items, "
        f"{data['interactions']:,} interactions",
        *aligned(list(_stages(metrics["stages"]))),
    ]
    if chosen := {key: value for key, value in metrics["chosen"].items() if value}:
        lines.append("  with " + ", ".join(f"{key} {value:g}" for key, value in chosen.items()))
    if "test" in metrics:
        lines += ["", *_protocol(metrics), *aligned(_results(metrics)), _verdict(metrics)]
    elif "validation" in metrics:
        found = metrics["validation"].get("sampled", metrics["validation"])
        shown = [
            f"{name.upper()} {value:.4f}"
            for name, value in found.items()
            if "@" not in name or name in RANKING_COLUMNS
        ]
        lines += ["", f"Not tested. Validation: {', '.join(shown)}"]
    else:
        lines += ["", "Not evaluated: no user has enough rows to hold one out."]
    learned = "; the model has learned from every row" if metrics["fit_all"] else ""
    return "\n".join(["", *lines, "", f"Saved in {folder}{learned}"])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _stages(stages: list[dict[str, Any]]) -> Iterator[list[str]]:
    """A line for each stage that made a choice, and one for each repeat of them all on more rows."""
    for repeat, group in groupby(stages, lambda stage: stage["name"].partition(" (")[2].rstrip(")")):
        if not repeat:
            yield from map(_stage, group)
            continue
        fresh = [stage["train_seconds"] for stage in group if not stage["reused"]]
        yield [repeat, "the same again", f"{sum(fresh):.1f} s" if fresh else "reused", ""]


def _stage(stage: dict[str, Any]) -> list[str]:
    epochs = f"epoch {stage['best_epoch']} of {stage['epochs']}"
    engine = f"{stage['engine']} engine, {stage['device']}, {stage['precision']}"
    if stage["engine"] == "solver":
        epochs, engine = "solved", ""
    return [stage["name"], epochs, "reused" if stage["reused"] else f"{stage['train_seconds']:.1f} s", engine]


def _protocol(metrics: dict[str, Any]) -> list[str]:
    protocol, everyone = metrics["protocol"], metrics["data"]["users"]
    users = f"{protocol['users']:,} users"
    if protocol["users"] < protocol["eligible_users"]:
        users = f"a fixed sample of {protocol['users']:,} of {protocol['eligible_users']:,} users"
    lines = [
        f"Test: leave-one-out on {users}, ± 95% interval"
        + ("; chosen on validation" if "validation" in metrics else "")
        + (", then refitted" if protocol["refit"] else "")
    ]
    if left_out := everyone - protocol["eligible_users"]:
        lines.append(f"{left_out:,} users have no row to hold out: trained on, not evaluated.")
    if short := protocol.get("users_short_of_negatives"):
        lines.append(
            f"{short:,} users have fewer than {protocol['negatives']} unseen items, "
            "and rank among those there are."
        )
    return lines


def _results(metrics: dict[str, Any]) -> list[list[str]]:
    contenders = [(metrics["model"]["name"], metrics), (metrics["baseline"]["name"], metrics["baseline"])]

    def cells(values: dict[str, float], intervals: dict[str, list[float]], names: Any) -> list[str]:
        return [f"{values[name]:.4f} ± {intervals[name][1] - values[name]:.4f}" for name in names]

    if "sampled" not in metrics["test"]:
        rows = [
            [name, *cells(found["test"], found["intervals"], metrics["test"])] for name, found in contenders
        ]
        return [["", *map(str.upper, metrics["test"])], *rows]
    protocols = {
        "sampled": f"sampled, {metrics['protocol']['negatives']} negatives",
        "full": "full catalogue",
    }
    rows = [
        [label, name, *cells(found["test"][protocol], found["intervals"][protocol], RANKING_COLUMNS)]
        for protocol, label in protocols.items()
        for name, found in contenders
    ]
    return [["", "", *map(str.upper, RANKING_COLUMNS)], *rows]


def _verdict(metrics: dict[str, Any]) -> str:
    name, differences = metrics["baseline"]["name"], metrics["baseline"]["difference_intervals"]
    if "full" in differences:
        measure, (low, high) = "full-catalogue NDCG@10", differences["full"]["ndcg@10"]
    else:
        metric = next(iter(differences))
        measure, (low, high) = metric.upper(), differences[metric]
        if metric in LOWER_IS_BETTER:
            low, high = -high, -low
    if metrics["protocol"]["users"] < FEWEST_FOR_A_VERDICT:
        return f"Too few users were tested to tell the model from {name}."
    if low > 0:
        return f"The model beats {name} on {measure}."
    if high < 0:
        return f"{name.capitalize()} did better than the model on {measure}."
    return (
        f"{name.capitalize()} did as well as the model: the difference in {measure} is within its interval."
    )
