"""Read finished runs, and gather those that belong together: seeds into trials, trials into studies."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ncf.config.model import OwnModelSettings, SolvedSettings
from ncf.errors import NcfError
from ncf.evaluation.metrics import PROTOCOLS, Estimate, estimates
from ncf.storage import run_folder
from ncf.system.words import shown

T = TypeVar("T")
# Unless they are given a recency, these ignore the order of events, as the paper's models do.
ORDER_BLIND = ("NeuMF", "SharedNeuMF", "Popularity", "ItemKNN", "EASE", "ALS")
TASK = ("data.", "evaluation.negatives", "evaluation.max_")  # scores compare only where these agree
SPLIT_AND_METRIC = ("evaluation.split", "evaluation.cutoff", "evaluation.days", "evaluation.metric")
REFIT = "trainer.refit"
INCIDENTAL = ("seed", "resume", "cache.", "report.", "tuned.", "evaluation.ks", "data.name", "data.path")
CARRIED_OVER = ("data.known_charges", "data.layout")  # an update has these filled in, and its start has not
METRICS = {"implicit": ("hr@10", "ndcg@10"), "rating": ("mae", "rmse"), "label": ("auc", "log_loss")}
RECENCY = " (with recency)"


def gather(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return list(groups.values())


def flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, node in tree.items():
        if isinstance(node, dict):
            yield from flattened(node, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", str(node) if isinstance(node, list) else node


def differing(settings: list[dict[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.metrics = folder, run_folder.read_metrics(folder)
        settings = run_folder.read_settings(folder)
        config, model = settings.model_dump(), settings.model
        self.layout = {key: value for key, value in config["report"].items() if key != "method"}
        self.solved = isinstance(model, SolvedSettings)
        if self.solved:
            config |= {"trainer": {"refit": settings.trainer.refit}, "loss": {}}
        self.config = dict(flattened(config))
        self.settings = {key: value for key, value in self.config.items() if not key.startswith(INCIDENTAL)}
        self.method = str(self.config.get("report.method", model.name))

        self.feedback = settings.data.feedback
        ranks = self.feedback == "implicit"
        self.ks = sorted({10, *settings.evaluation.ks}) if ranks else []
        asked = settings.evaluation.watched if ranks else METRICS[self.feedback][-1]
        self.metric: str = self.metrics.get("metric", asked)  # what validation chose on
        self.protocol: dict[str, Any] = self.metrics.get("protocol", {})  # empty without a test

        order_blind = model.architecture in ORDER_BLIND or isinstance(model, OwnModelSettings)
        self.recency = order_blind and any(self._half_lives())
        self.time_aware = self.recency or not order_blind

    def _half_lives(self) -> Iterator[Any]:
        for key in ("recency", "half_life"):
            yield self.metrics["chosen"].get(key, self.config.get(f"model.{key}"))
        stages = {stage["stage"] for stage in self.metrics["stages"]}
        stages |= {"finetune"} if {"gmf", "mlp"} <= stages else set()
        yield from (self.config.get(f"trainer.stages.{stage}.recency") for stage in stages)

    @property
    def terms(self) -> dict[str, Any]:
        """What runs must share to be ranked or paired. The fingerprint covers which rows are held out."""
        return {
            "data or split": self.metrics["data"]["fingerprint"],
            "data.repeats": self.config["data.repeats"],
            "validation metric": self.metric,
        }

    @property
    def task(self) -> dict[str, Any]:
        return {key: value for key, value in self.settings.items() if key.startswith(TASK)}

    @property
    def one_answer_each(self) -> bool:
        return self.protocol["split"] != "time" and self.protocol["answers"] == self.protocol["users"]

    def test(self, prefix: str = "") -> dict[str, Estimate]:
        """Estimates such as `sampled.hr@10` or `rmse`; the baseline's with its `prefix`."""
        path = self.folder / run_folder.OUTCOMES
        try:
            table = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise NcfError(f"Cannot read {path}: it is missing or damaged. Repeat that run.") from error
        wanted = table.filter(regex=f"^(user$|{prefix})")
        outcomes = {str(name).removeprefix(prefix): column.to_numpy() for name, column in wanted.items()}
        return dict(flattened(estimates(outcomes, self.ks)))


@dataclass
class Trial:
    """One choice of settings, with a run for each seed."""

    runs: list[Run]

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def recency(self) -> bool:
        """Validation may choose it for some seeds alone."""
        return any(run.recency for run in self.runs)

    @property
    def name(self) -> str:
        return self.first.method + RECENCY * self.recency

    @property
    def score(self) -> float:
        scores = [run.metrics["score"] for run in self.runs]
        return -np.inf if None in scores else float(np.mean(scores))

    @property
    def tested(self) -> bool:
        return all("test" in run.metrics for run in self.runs)

    def by_seed(self, part: str, metric: str) -> list[float]:
        found = (dict(flattened(run.metrics.get(part, {}))) for run in self.runs)
        return [each[metric] for each in found if metric in each]

    @cached_property
    def test(self) -> dict[str, Estimate]:
        """Each user's outcome is averaged over the seeds, so that the users stay the sample."""
        seeds = [run.test() for run in self.runs]
        return {
            metric: Estimate(
                float(np.mean([seed[metric].value for seed in seeds])),
                np.mean([seed[metric].deviations for seed in seeds], axis=0),
            )
            for metric in seeds[0]
            if all(metric in seed for seed in seeds)
        }


def trials_of(runs: list[Run]) -> list[Trial]:
    """Jobs that repeat both the settings and the seed count once."""
    groups = gather(runs, lambda run: (run.method, frozenset(run.settings.items())))
    return [Trial(list({run.config["seed"]: run for run in group}.values())) for group in groups]


@dataclass
class Study:
    """Trials whose scores can be compared: they share the data and the way in which it is evaluated."""

    label: str
    trials: list[Trial]

    @property
    def first(self) -> Run:
        return self.trials[0].first

    @property
    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda trial: -trial.score)

    @property
    def tested(self) -> bool:
        return all(trial.tested for trial in self.trials)

    @cached_property
    def varied(self) -> list[str]:
        """The settings that differ, but for those that merely follow from `method=` or `model=`."""

        def within(kind: Callable[[Run], Hashable]) -> list[str]:
            groups = gather((trial.first for trial in self.trials), kind)
            return [key for runs in groups for key in differing([run.settings for run in runs])]

        across_models = within(lambda run: (run.config.get("report.method"), run.solved))
        keys = within(lambda run: run.method) + [key for key in across_models if not key.startswith("model.")]
        if REFIT in differing([trial.first.settings for trial in self.trials]):
            keys.append(REFIT)
        # An experiment may look a stage's settings up from the ones that it sweeps.
        swept = [key for key in keys if not key.startswith("trainer.stages.")]
        places = {(trial.name, *map(trial.first.settings.get, swept)) for trial in self.trials}
        return list(dict.fromkeys(swept if len(places) == len(self.trials) else keys))

    def choices(self, trial: Trial) -> dict[str, Any]:
        """What tells `trial` from the others. None where a setting does not apply to it."""
        settings = {key: "null" if value is None else value for key, value in trial.first.settings.items()}
        return {"model": trial.name} | {key: settings.get(key) for key in self.varied}

    @property
    def protocol(self) -> str:
        """`sampled` or `full`: the one on which validation chose. Ratings and labels have none."""
        return self.first.metric.rpartition(".")[0]

    @property
    def test_protocols(self) -> tuple[str, ...]:
        """Sampled negatives say little where a user has several answers."""
        if self.first.feedback != "implicit":
            return ("",)
        return PROTOCOLS if self.first.one_answer_each else ("full",)

    def metrics(self, protocol: str | None = None) -> list[str]:
        """The main metrics, under validation's protocol or another. The one that it chose on comes last."""
        decisive = self.first.metric.rpartition(".")[2]
        names = [name for name in METRICS[self.first.feedback] if name != decisive]
        return [under(protocol or self.protocol, name) for name in [*names, decisive]]

    def best(self, place: Callable[[Trial], Hashable]) -> list[Trial]:
        """One trial for each place. Validation chooses among those that differ in other settings."""
        return [max(rivals, key=lambda trial: trial.score) for rivals in gather(self.trials, place)]


def under(protocol: str, name: str) -> str:
    return f"{protocol}.{name}" if protocol else name


def studies_of(runs: list[Run]) -> list[Study]:
    groups = gather(runs, lambda run: str([run.terms, run.task, run.layout]))
    studies = []
    for group in groups:
        name = group[0].config["data.name"]
        namesakes = [other[0].config for other in groups if other[0].config["data.name"] == name]
        keys = [key for key in differing(namesakes) if key.startswith(TASK + SPLIT_AND_METRIC)]
        values = group[0].config | {"evaluation.metric": group[0].metric}
        details = ", ".join(f"{key}={shown(values.get(key))}" for key in keys if key not in CARRIED_OVER)
        studies.append(Study(f"{name} ({details})" if details else name, trials_of(group)))
    return studies


def find_jobs(folder: Path) -> tuple[list[Run], dict[Path, str]]:
    """The finished runs at or under `folder`, and what became of the other jobs."""
    if not folder.is_dir():
        raise NcfError(f"{folder} is not a folder. Give the folder of a run or of a sweep.")
    marks = (run_folder.METRICS, run_folder.FAILURE, run_folder.PROGRESS)
    jobs = {path.parent for mark in marks for path in folder.rglob(mark)}
    if not jobs:
        raise NcfError(f"{folder} holds no run. Give a folder that ncf-train wrote.")
    runs, failures = [], {}
    for job in sorted(jobs, key=lambda job: (job.parent, len(job.name), job.name)):  # 9 before 10
        if (failure := job / run_folder.FAILURE).exists():
            failures[job] = failure.read_text(encoding="utf-8", errors="replace")
        elif run_folder.is_finished(job):
            runs.append(Run(job))
        else:
            failures[job] = "\nIt has not finished."
    return runs, failures
