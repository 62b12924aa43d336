"""Fit the members, keep those that earn their place, and judge the fusion on users it was not fitted to."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ncf.config.model import FusedSettings
from ncf.config.settings import Settings
from ncf.data.dataset import Dataset
from ncf.data.queries import Queries
from ncf.errors import NcfError
from ncf.kernels.fusion import FLAT, LINEAR, NEW_FLAT, TERMS
from ncf.learners.base import Learner, Trained
from ncf.learners.fusion.blending import Shortlists, blend, shares, shortlists
from ncf.learners.fusion.members import Members, fused_from, members_of, with_members
from ncf.models import Fitted, Model, Scorer
from ncf.training.stages import Stages

FEWEST_USERS = 30  # with an answer on their shortlist; below that, the fixed weights serve
LEAST_WORTH = 0.003  # of a member, in loss for each user; one that adds less is not refitted or served
LEAST_WORTH_OF_A_NETWORK = 0.01
GROUPS = 4  # of users, each of which is judged with the weights that the others gave


class FusionLearner(Learner):
    def __init__(self, settings: Settings, learner_for: Callable[[Settings], Learner]) -> None:
        super().__init__(settings)
        assert isinstance(settings.model, FusedSettings)
        self.fixed_weights = settings.model.fixed_weights
        self.learners = {
            name: learner_for(settings.model_copy(update={"model": member}))
            for name, member in settings.model.named_members().items()
        }
        self.reads_features = any(learner.reads_features for learner in self.learners.values())
        self.can_use_gpu = any(learner.can_use_gpu for learner in self.learners.values())
        self.gains_from_gpu = any(learner.gains_from_gpu for learner in self.learners.values())

    def fit(self, stages: Stages) -> Fitted:
        members, facts = self._fit_members(stages)
        fixed = self._fixed(members, stages.known)
        lists = None
        if stages.evaluator is not None:
            lists = shortlists([member.model for member in members.values()], stages.evaluator.fold)
        if lists is None or lists.n_users < FEWEST_USERS:
            fused, how = stages.judged(fused_from(stages.known, members, fixed)), "fixed"
            portions = fixed[:, FLAT] / fixed[:, FLAT].sum()
        else:
            kept = _worth_keeping(lists, fixed, [facts[name]["network"] for name in members])
            fused, weights, how = _blended(stages, members, lists, fixed, kept)
            portions = shares(lists, weights)
        for name, share in zip(members, portions.tolist(), strict=True):
            facts[name]["share"] = share
        return replace(fused, facts={"fusion": {"weights": how, "members": facts}})

    def refit(self, stages: Stages, validated: Fitted) -> Fitted:
        def refitted(name: str, member: Fitted, weighted: bool) -> Fitted:
            if weighted:
                return self._with_room(name, stages).refit(replace(stages, member=name), member)
            return member.grown(stages.known)

        return with_members(stages.known, validated, refitted)

    def update(self, stages: Stages, start: Fitted, validated: Fitted | None) -> Fitted:
        checked = members_of(validated) if validated else {}

        def updated(name: str, member: Fitted, weighted: bool) -> Fitted:
            if weighted:
                learner = self._with_room(name, stages)
                return learner.update(replace(stages, member=name), member, checked.get(name))
            return member.grown(stages.known)

        return stages.judged(with_members(stages.known, start, updated))

    def _with_room(self, name: str, stages: Stages) -> Learner:
        """The events have grown since the member was last checked."""
        self.learners[name].check(stages.known, stages.device)
        return self.learners[name]

    def _fixed(self, members: Members, known: Dataset) -> np.ndarray:
        fixed = np.zeros((len(members), TERMS))
        fixed[:, FLAT] = [self.fixed_weights.get(name, 0) for name in members]
        if not fixed.any():
            fixed[:, FLAT] = 1
        if known.features is not None:
            fixed[:, NEW_FLAT] = [member.model.reads_features for member in members.values()]
        return fixed

    def _fit_members(self, stages: Stages) -> tuple[Members, dict[str, dict[str, Any]]]:
        """A member that the data does not suit, or that is too large for it, is left out."""
        members, facts = {}, dict[str, dict[str, Any]]()
        for name, learner in self.learners.items():
            started = time.perf_counter()
            try:
                learner.check(stages.known, stages.device)
            except NcfError as error:
                facts[name] = {"left_out": str(error)}
                continue
            members[name] = learner.fit(replace(stages, member=name))
            facts[name] = {
                "score": members[name].score,
                "seconds": time.perf_counter() - started,
                "network": isinstance(learner, Trained),
                "chosen": members[name].choices,
            }
        if not members:
            reasons = (f"{name}: {each['left_out']}" for name, each in facts.items())
            raise NcfError("\n".join(["No member of the fusion suits this data.", *reasons]))
        return members, facts


def _blended(
    stages: Stages, members: Members, lists: Shortlists, fixed: np.ndarray, kept: list[int]
) -> tuple[Fitted, np.ndarray, str]:
    """The fusion, every member's weights, and how those came about."""
    evaluator = stages.evaluator
    assert evaluator is not None
    fusion = partial(fused_from, stages.known, members)

    def weights_from(some: Shortlists) -> np.ndarray:
        weights = np.zeros_like(fixed)
        weights[kept] = blend(some.of_members(kept), fixed[kept]).weights if some.n_users else fixed[kept]
        return weights

    groups = evaluator.fold.users[lists.users] % GROUPS
    others = [weights_from(lists.where(groups != group)) for group in range(GROUPS)]
    stand_in = CrossFitted([fusion(weights).model for weights in others])
    score = evaluator.judge(stand_in).score

    best = max(members, key=lambda name: members[name].score or 0)
    lead = evaluator.judge(members[best].model).score - score
    if lead.interval[0] > 0 and stages.known.features is None:  # alone, it might not rank new items
        weights = np.zeros_like(fixed)
        weights[list(members).index(best), LINEAR] = 1
        return replace(fusion(weights), score=members[best].score), weights, "best member"
    weights = weights_from(lists)
    return replace(fusion(weights), score=score.value, stand_in=stand_in), weights, "learned"


def _worth_keeping(lists: Shortlists, fixed: np.ndarray, trained: list[bool]) -> list[int]:
    """Drop the weakest member while it is worth less than it costs. One that can rank new items stays."""
    costs = np.where(trained, LEAST_WORTH_OF_A_NETWORK, LEAST_WORTH) * lists.n_users
    kept = list(range(len(fixed)))
    while len(kept) > 1:
        returns = blend(lists.of_members(kept), fixed[kept]).worths / costs[kept]
        featured = fixed[kept, NEW_FLAT] > 0
        if featured.sum() == 1:
            returns[featured] = np.inf
        if returns.min() >= 1:
            break
        del kept[returns.argmin()]
    return kept


class CrossFitted(Model):
    """Scores each user with the fusion that was fitted without their group. It is never saved."""

    def __init__(self, fusions: list[Model]) -> None:
        super().__init__()
        self.fusions = fusions

    def scorer(self) -> Scorer:
        scorers = [fusion.scorer() for fusion in self.fusions]

        def score(queries: Queries, candidates: Tensor | None) -> Tensor:
            groups = [np.flatnonzero(queries.users % GROUPS == group) for group in range(GROUPS)]
            parts = [
                scorer(queries.part(rows), None if candidates is None else candidates[rows])
                for scorer, rows in zip(scorers, groups, strict=True)
                if len(rows)
            ]
            return torch.cat(parts)[np.argsort(np.concatenate(groups))]

        return score
