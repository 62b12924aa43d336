"""The few lines that end a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ncf.evaluation.metrics import LOWER_IS_BETTER
from ncf.reporting.learning import learning_lines, shown_choices
from ncf.reporting.samples import sample_lines
from ncf.system.words import aligned, counted

ONE_ANSWER = ["hr@10", "ndcg@10", "mrr"]
MANY_ANSWERS = ["hr@10", "ndcg@10", "recall@10", "precision@10", "map@10"]
FEWEST_FOR_A_VERDICT = 10
STARTING_MODEL = "the starting model"  # the baseline of an update
MANY_REPEATS, MOSTLY_TIED = 0.2, 0.5


def summary(metrics: dict[str, Any], folder: Path) -> str:
    data = metrics["data"]
    lines = [
        f"{metrics['model']['name']} on {data['name']}: {data['users']:,} users, {data['items']:,} items, "
        f"{data['interactions']:,} interactions",
        *data["meaning"],
        *learning_lines(metrics),
    ]
    if "test" in metrics:
        lines += ["", *_protocol(metrics), *aligned(_results(metrics)), *_lists(metrics), _verdict(metrics)]
    elif "validation" in metrics:
        lines += ["", _validation(metrics)]
    else:
        lines += ["", "Not evaluated: there is no row that could be held out."]
    if "samples" in metrics:
        lines += ["", *sample_lines(metrics["samples"])]
    learned = "; the model has learned from every row" if metrics["fit_all"] else ""
    return "\n".join(["", *lines, "", f"Saved in {folder}{learned}"])


def _validation(metrics: dict[str, Any]) -> str:
    protocol = metrics["metric"].rpartition(".")[0]
    found = metrics["validation"].get(protocol, metrics["validation"])
    figures = [
        f"{name.upper()} {value:.4f}"
        for name, value in found.items()
        if "@" not in name or name in ONE_ANSWER
    ]
    return f"Not tested. Validation{f', {protocol}' if protocol else ''}: {', '.join(figures)}"


def _protocol(metrics: dict[str, Any]) -> Iterator[str]:
    protocol = metrics["protocol"]
    by_time = protocol["split"] == "time"
    noun = "returning users" if by_time else "users"
    users = f"{protocol['users']:,} {noun}"
    if protocol["users"] < protocol["eligible_users"]:
        users = f"a fixed sample of {protocol['users']:,} of {protocol['eligible_users']:,} {noun}"
    kind = "leave-one-out" if protocol["answers"] == protocol["users"] else "the given test rows"
    if by_time:
        kind = f"the {counted(protocol['days'], 'day')} from {protocol['cutoff']} until {protocol['until']},"
    yield (
        f"Test: {kind} on {users}, ± 95% interval"
        + ("; chosen on validation" if "validation" in metrics else "")
        + (f" from {protocol['validation_from']}" if by_time and "validation" in metrics else "")
        + (", then refitted" if protocol["refit"] and "validation" in metrics else "")
    )
    if "reason" in protocol:
        yield f"{'By time' if by_time else 'Leave-one-out'}, because {protocol['reason']}."
    if metrics["baseline"]["name"] == STARTING_MODEL:
        yield "Only new events are held out, so compare with the starting model's row, not with its own run."
    yield from _time_remarks(protocol) if by_time else _leave_one_out_remarks(metrics)
    if (
        not protocol["repeats"]
        and protocol.get("repeat_share", 0) >= MANY_REPEATS
        and "full" in metrics["test"]
    ):
        whole = "what they took in the window" if by_time else "the events"
        yield (
            f"{protocol['repeat_share']:.0%} of {whole} "
            "are repeats, which lists leave out. To offer and count them, set data.repeats=true."
        )


def _time_remarks(protocol: dict[str, Any]) -> Iterator[str]:
    yield (
        f"The window also has {protocol['first_time_users']:,} first-time users, who are not tested, and "
        f"{protocol['unknown_items']:,} unknown items, which count as misses."
    )


def _leave_one_out_remarks(metrics: dict[str, Any]) -> Iterator[str]:
    protocol = metrics["protocol"]
    left_out = metrics["data"]["users"] - protocol["eligible_users"]
    if left_out > 0:
        yield f"{left_out:,} users have no row to hold out: trained on, not evaluated."
    if protocol.get("users_short_of_negatives"):
        yield (
            f"{protocol['users_short_of_negatives']:,} users have fewer than {protocol['negatives']} unseen "
            "items, and rank among those there are."
        )
    if protocol.get("tied_share", 0) > MOSTLY_TIED:
        yield (
            f"{protocol['tied_share']:.0%} of the held-out events share their time with a training event, "
            "so this mostly tests completing a basket."
        )


def _results(metrics: dict[str, Any]) -> list[list[str]]:
    contenders = [(metrics["model"]["name"], metrics), (metrics["baseline"]["name"], metrics["baseline"])]

    def cells(values: dict[str, float], intervals: dict[str, list[float]], names: Any) -> list[str]:
        return [f"{values[name]:.4f} ± {intervals[name][1] - values[name]:.4f}" for name in names]

    if "full" not in metrics["test"]:
        rows = [
            [name, *cells(found["test"], found["intervals"], metrics["test"])] for name, found in contenders
        ]
        return [["", *map(str.upper, metrics["test"])], *rows]
    protocol, protocols, columns = metrics["protocol"], {"full": "full catalogue"}, MANY_ANSWERS
    if protocol["split"] != "time" and protocol["answers"] == protocol["users"]:
        protocols, columns = (
            {"sampled": f"sampled, {protocol['negatives']} negatives"} | protocols,
            ONE_ANSWER,
        )
    rows = [
        [label, name, *cells(found["test"][key], found["intervals"][key], columns)]
        for key, label in protocols.items()
        for name, found in contenders
    ]
    return [["", "", *map(str.upper, columns)], *rows]


def _lists(metrics: dict[str, Any]) -> Iterator[str]:
    full, baseline = metrics["test"].get("full", {}), metrics["baseline"]
    if "coverage@10" in full:
        yield (
            f"The top tens cover {full['coverage@10']:.1%} of the catalogue. "
            f"On average, {full['popularity@10']:.1%} of all users have a listed item."
        )
    if "new_items" in metrics["test"] and metrics["protocol"]["users_of_new_items"] >= FEWEST_FOR_A_VERDICT:
        items, users = (metrics["protocol"][key] for key in ("new_items", "users_of_new_items"))
        where = f"{items:,} items without events, for the {users:,} users who took any"
        yield _new_items(metrics["test"]["new_items"], where)
    elif "new_items" in metrics.get("validation", {}):
        where = "items without events on validation, as too few users took any in the test"
        yield _new_items(metrics["validation"]["new_items"], where)
    if len(baseline.get("candidates", {})) > 1 and "validation" in metrics:
        settings = shown_choices(baseline["chosen"])
        yield (
            f"Of {', '.join(baseline['candidates'])}, the best rule of thumb on validation was "
            f"{baseline['name']}{f' with {settings}' if settings else ''}."
        )


def _new_items(found: dict[str, float], where: str) -> str:
    return (
        f"New items: NDCG@10 {found['ndcg@10']:.4f} among the {where}. "
        f"{found['listed@10']:.1%} of those taken were in the user's whole top ten."
    )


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
    subject = f"model={name}" if name in ("again", "follows") else name.capitalize()  # those are no nouns
    if low > 0:
        return f"The model beats {name} on {measure}."
    if high < 0:
        return f"{subject} did better than the model on {measure}."
    return f"{subject} did as well as the model: the difference in {measure} is within its interval."
