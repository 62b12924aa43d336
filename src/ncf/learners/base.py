"""What every learner offers. Nothing above this package asks which kind of model it has."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ncf.config.settings import Settings
from ncf.data.dataset import Dataset
from ncf.data.events import Events
from ncf.errors import NcfError
from ncf.models import Blueprint, Fitted
from ncf.system.memory import require_memory
from ncf.system.terminal import say
from ncf.training.plugins import imported
from ncf.training.stages import Stages


class Learner:
    """Fits the model that `settings.model` describes. It keeps no state, and returns its choices."""

    gains_from_gpu = False  # whether trainer.device=auto should take one
    can_use_gpu = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reads_features = imported(settings.model.architecture).reads_features

    def refuse_unread_features(self, known: Dataset) -> None:
        if known.features is not None and not self.reads_features:
            raise NcfError(
                f"model={self.settings.model.name} cannot use item features. Choose model=auto, "
                "model=history or model=content, or leave data.item_features out. "
                "For titles alone, set data.titles."
            )

    def check(self, known: Dataset, device: torch.device) -> None:
        """Refuse, before any work, data that the model cannot use or cannot hold in memory."""

    def fit(self, stages: Stages) -> Fitted:
        """Make every choice on validation. Without an evaluator, the first value of each list serves."""
        raise NotImplementedError

    def refit(self, stages: Stages, validated: Fitted) -> Fitted:
        """Fit from nothing to other events, repeating the choices that made `validated`."""
        raise NotImplementedError

    def update(self, stages: Stages, start: Fitted, validated: Fitted | None) -> Fitted:
        """Bring a saved model up to newer events. `validated` is this same update on fewer of them."""
        return self.refit(stages, start)


class Trained(Learner):
    """A learner by gradient steps. More of them can spoil a good model, so an update must earn them."""

    can_use_gpu = True

    def train_further(self, stages: Stages, start: Fitted, epochs: int | None) -> Fitted:
        """The stage `continue`, for these `epochs` or for as many as validation keeps."""
        raise NotImplementedError

    def must_train(self, start: Fitted, known: Events) -> bool:
        """Whether `start`, grown, would serve the new users badly without at least one epoch."""
        return False

    def update(self, stages: Stages, start: Fitted, validated: Fitted | None) -> Fitted:
        known = stages.known.events
        unchanged = replace(start.grown(stages.known), epochs=start.epochs | {"continue": 0})
        epochs = None if validated is None else validated.epochs["continue"]
        if not self.settings.trainer.epochs:
            return stages.judged(unchanged)
        if epochs is None and stages.evaluator is None:
            epochs = 0
        if epochs == 0 and self.must_train(start, known):
            epochs = 1
        if epochs == 0:
            return unchanged

        trained = self.train_further(stages, unchanged, epochs)
        trained = replace(trained, choices=start.choices, epochs=start.epochs | trained.epochs)
        if stages.evaluator is None:
            return trained
        before, after = (stages.evaluator.judge(each.model).score for each in (unchanged, trained))
        if (after - before).interval[0] > 0:
            return trained
        say("Further training was not shown to help, so the weights stay as they were.")
        return replace(unchanged, score=before.value)


class Updating(Learner):
    """Makes a run an update of a saved model, which knew `before`."""

    def __init__(self, learner: Learner, start: Fitted, before: Dataset) -> None:
        super().__init__(learner.settings)
        self.learner, self.start, self.before = learner, start, before
        self.reads_features = learner.reads_features
        self.gains_from_gpu, self.can_use_gpu = learner.gains_from_gpu, learner.can_use_gpu

    def check(self, known: Dataset, device: torch.device) -> None:
        self.learner.check(known, device)

    def fit(self, stages: Stages) -> Fitted:
        if stages.evaluator is None and self._state(stages.known) == self._state(self.before):
            return self.start.grown(stages.known)
        return self.learner.update(stages, self.start, None)

    def refit(self, stages: Stages, validated: Fitted) -> Fitted:
        return self.learner.update(stages, self.start, None if validated.score is None else validated)

    def _state(self, known: Dataset) -> tuple[int, int, str | None]:
        """What changes when there is anything to learn: the events, or the features of the earlier items."""
        features = known.features and known.features.of(np.arange(self.start.n_items))
        return len(known.events), len(known.events.positives), features.fingerprint if features else None


def outline(blueprint: Blueprint, known: Events) -> Any:
    """The model without storage, or the reason why its arguments make none."""
    try:
        return blueprint.outline(known.n_users, known.n_items)
    except (TypeError, ValueError, RuntimeError) as error:
        raise NcfError(
            f"Cannot build {blueprint.architecture} from {blueprint.arguments}: {error}."
        ) from error


def require_room(needed: float, settings: Settings, known: Events, advice: str, device: torch.device) -> None:
    what = f"model={settings.model.name} on {known.n_users:,} users and {known.n_items:,} items"
    require_memory(needed, what, advice)
    if device.type == "cuda":  # torch keeps the blocks that it has freed, and the driver counts them as used
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        require_memory(needed, f"On the GPU, {what}", advice, torch.cuda.mem_get_info(device)[0] + cached)
