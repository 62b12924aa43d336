"""Paired tests over users: between runs, or between a run and its baseline."""

import math
from collections.abc import Iterator

from ncf.errors import NcfError
from ncf.evaluation.metrics import LOWER_IS_BETTER, Z95, Estimate
from ncf.reporting.document import Measure, Table, heading
from ncf.reporting.overview import recency_note
from ncf.reporting.runs import Study, Trial

Contender = tuple[str, dict[str, Estimate]]
PROTOCOLS = ("sampled", "full")


def p_value(difference: Estimate) -> float:
    """Two-sided, from the same normal approximation as the interval, so that the two always agree."""
    if not difference.margin:
        return float(difference.value == 0)
    return math.erfc(abs(difference.value) * Z95 / difference.margin / math.sqrt(2))


def verdict(metric: str, difference: Estimate) -> str:
    if abs(difference.value) <= difference.margin:
        return "tie"
    return "better" if (difference.value < 0) == (metric in LOWER_IS_BETTER) else "worse"


def _paired(study: Study, contenders: list[Contender], trials: list[Trial]) -> Table:
    (reference, theirs), rows = contenders[0], []
    for metric in (metric for metric in study.metrics(PROTOCOLS) if metric in theirs):
        for place, (name, ours) in enumerate(contenders):
            result, difference = ours[metric], ours[metric] - theirs[metric]
            row = {"metric": heading(metric), "run": name, "test": Measure(result.value, result.margin)}
            if place:
                row["difference"] = Measure(difference.value, difference.margin, "+.4f")
                row |= {
                    "p": Measure(p_value(difference), style=".2g"),
                    "verdict": verdict(metric, difference),
                }
            rows.append(row)
    protocol = study.first.metrics["protocol"]
    note = (
        f"Paired with {reference} over {protocol['users']:,} users, whose outcomes are averaged over seeds."
    )
    note += " ± is the 95% interval, and a difference inside it is a tie."
    if "negatives" in protocol:
        note += f" Ranks are among {protocol['negatives']} negatives or, where full, the whole catalogue."
    return Table("comparison", f"Paired test on {study.label}", rows, note + recency_note(trials))


def compare(study: Study, named: list[tuple[str, Trial]]) -> Table:
    """Each trial against the first."""
    first = named[0][1].first
    for run in (run for _, trial in named for run in trial.runs):
        if any(
            run.metrics[key]["fingerprint"] != first.metrics[key]["fingerprint"]
            for key in ("data", "protocol")
        ):
            raise NcfError(
                f"{first.folder} and {run.folder} were tested on different rows or candidates, so they"
                " cannot be paired. Give them the same data and evaluation settings, or report each alone."
            )
    return _paired(study, [(name, trial.test) for name, trial in named], [trial for _, trial in named])


def against_baseline(study: Study) -> Iterator[Table]:
    """Only validation's winner is put to the test, so that the test chooses nothing."""
    best = study.ranked[0]
    if study.tested:
        baseline = (best.first.metrics["baseline"]["name"], best.first.test("baseline_"))
        name = best.name + ", rank 1" * (len(study.trials) > 1)
        yield _paired(study, [baseline, (name, best.test)], [best])
