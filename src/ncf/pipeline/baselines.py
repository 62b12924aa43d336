"""What a run's model is held against: the best rule of thumb, or the model that an update began with."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ncf.config.loading import with_model
from ncf.config.settings import Settings
from ncf.data.events import Events
from ncf.errors import NcfError
from ncf.evaluation.evaluators import Evaluator, PredictionEvaluator
from ncf.evaluation.metrics import Outcomes
from ncf.learners import learner_for
from ncf.reporting.summary import STARTING_MODEL
from ncf.storage.saved_model import SavedModel
from ncf.training.cache import StageCache
from ncf.training.stages import Stages

NAMES = {"pop": "popularity"}
RULES_SHARE = 20  # of evaluation.max_pairs; the rules have a dozen settings to try
BIAS_DAMPING = 10  # a user's or item's bias is pulled to zero as if by this many average rows


class Baseline(NamedTuple):
    facts: dict[str, Any]  # for metrics.json
    outcomes: Callable[[Evaluator, Stages], Outcomes]
    trending_days: float | None = None  # the half-life of what unknown users are offered


def choose_baseline(stages: Stages, earlier: SavedModel | None) -> Baseline:
    ks = stages.settings.evaluation.ks
    if earlier is not None:
        return Baseline(
            {"name": STARTING_MODEL},
            lambda tester, later: tester.outcomes(earlier.fitted.grown(later.known).model, ks),
            earlier.trending_days,
        )
    if stages.settings.data.feedback != "implicit":
        return Baseline({"name": "mean and bias"}, lambda tester, _: _mean_and_bias(tester))

    return _best_rule(stages)


def _best_rule(stages: Stages) -> Baseline:
    settings, names = stages.settings, _rules(stages.settings, stages.known.events)
    needed = {*names, "trending"} if stages.known.events.calendar else {*names}
    learners = {name: learner_for(with_model(settings, name)) for name in sorted(needed)}
    brief = replace(_aside(stages), evaluator=stages.evaluator and stages.evaluator.cheaper(RULES_SHARE))
    rules = {name: learner.fit(brief) for name, learner in learners.items()}
    best = max(names, key=lambda name: rules[name].score or 0)

    def outcomes(tester: Evaluator, later: Stages) -> Outcomes:
        rule = learners[best].refit(_aside(later), rules[best]) if settings.trainer.refit else rules[best]
        return tester.outcomes(rule.grown(later.known).model, settings.evaluation.ks)

    facts = {
        "name": NAMES.get(best, best),
        "chosen": rules[best].choices,
        "candidates": {NAMES.get(name, name): rules[name].score for name in names},
    }
    return Baseline(facts, outcomes, rules["trending"].choices["half_life"] if "trending" in rules else None)


def _rules(settings: Settings, known: Events) -> list[str]:
    """The paper's protocol ignores order and time, so its baseline does too."""
    applies = {
        "pop": True,
        "trending": known.calendar,
        "again": settings.data.repeats,
        "follows": known.times is not None,
    }
    asked, evaluation = settings.evaluation.baselines, settings.evaluation
    as_in_the_paper = evaluation.watched.startswith("sampled") and not settings.data.repeats
    if not evaluation.test or (asked is None and as_in_the_paper):
        return ["pop"]
    names = [name for name in asked or applies if applies[name]]
    if not names:
        raise NcfError("None of evaluation.baselines applies to this data. Add pop.")
    return names


def _aside(stages: Stages) -> Stages:
    """Rules of thumb cost less than keeping them would, and are none of the run's own stages."""
    nowhere = StageCache(None, stages.settings.cache.model_copy(update={"enabled": False}))
    return replace(stages, cache=nowhere, records=[], quiet=True)


def _mean_and_bias(tester: Evaluator) -> Outcomes:
    assert isinstance(tester, PredictionEvaluator)
    fold = tester.fold
    pairs, answers = fold.known.events.pairs, fold.answers
    assert pairs.values is not None
    users, mean = pairs.users(), pairs.values.mean(dtype=float)
    user_bias = np.zeros(pairs.n_users)
    item_sizes, user_sizes = pairs.popularity() + BIAS_DAMPING, pairs.counts + BIAS_DAMPING
    for _ in range(5):
        item_bias = (
            np.bincount(pairs.items, pairs.values - mean - user_bias[users], pairs.n_items) / item_sizes
        )
        user_bias = (
            np.bincount(users, pairs.values - mean - item_bias[pairs.items], pairs.n_users) / user_sizes
        )
    predictions = mean + user_bias[fold.users[answers.users()]] + np.append(item_bias, 0)[answers.items]
    return tester.of_predictions(predictions if tester.scale else predictions.clip(0.01, 0.99))
