"""A model as plain data: what to build, and the weights to put in it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ncf.data.dataset import Dataset
from ncf.errors import NcfError
from ncf.models.base import Model
from ncf.system.randomness import seeded

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Blueprint:
    """A model without its weights. It names a class that is already imported, and never imports one."""

    architecture: str
    arguments: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)  # for `Model.configure`

    def outline(self, n_users: int, n_items: int) -> Model:
        """The model with shapes but no storage."""
        with torch.device("meta"):
            return self.construct(n_users, n_items)

    def build(self, n_users: int, n_items: int, seed: int) -> Model:
        with seeded(seed):
            model = self.construct(n_users, n_items)
            model.initialise(seed)
        return model

    def restore(self, n_users: int, n_items: int, weights: Weights) -> Model:
        model = self.outline(n_users, n_items)
        for name, expected in model.state_dict().items():
            if name in weights and weights[name].dtype != expected.dtype:
                raise ValueError(f"{name} holds {weights[name].dtype}, not {expected.dtype}")
        model.load_state_dict(weights, assign=True)
        if any("." in each.architecture() for each in model.modules() if isinstance(each, Model)):
            model = self.build(
                n_users, n_items, seed=0
            )  # a user's model may have tensors that it does not save
            model.load_state_dict(weights)
        return model.eval()

    def construct(self, n_users: int, n_items: int) -> Model:
        if self.architecture not in Model.architectures:
            raise NcfError(
                f"The model is a {self.architecture!r}, which is not part of ncf, and loading "
                "never imports code. If you trust the module that defines it, import it first, "
                "or give ncf-recommend plugin=MODULE."
            )
        model = Model.architectures[self.architecture](n_users, n_items, **self.arguments)
        model.configure(self.options)
        return model


@dataclass(frozen=True)
class Fitted:
    blueprint: Blueprint
    weights: Weights
    n_users: int
    n_items: int
    key: str = ""  # stands for everything that the weights depend on
    score: float | None = None  # on validation
    choices: dict[str, Any] = field(default_factory=dict)  # the settings that validation chose
    epochs: dict[str, int] = field(default_factory=dict)  # by stage, those that validation kept
    facts: dict[str, Any] = field(default_factory=dict)  # for metrics.json
    stand_in: Model | None = None  # to be judged in its place, where it was fitted on validation's answers

    @cached_property
    def model(self) -> Model:
        return self.blueprint.restore(self.n_users, self.n_items, self.weights)

    def with_options(self, **options: Any) -> "Fitted":
        return replace(self, blueprint=replace(self.blueprint, options=self.blueprint.options | options))

    def grown(self, known: Dataset) -> "Fitted":
        """The same model, with a row for each further user and item that `known` numbers after its own."""
        sizes = known.events.n_users, known.events.n_items
        if sizes == (self.n_users, self.n_items) and known.features is None:  # which may have changed
            return self
        weights = {}
        for name, outline in self.blueprint.outline(*sizes).state_dict().items():
            weights[name] = torch.zeros(outline.shape, dtype=outline.dtype)
            weights[name][tuple(map(slice, self.weights[name].shape))] = self.weights[name]
        model = self.blueprint.restore(*sizes, weights)
        model.welcome(self.n_users, self.n_items, known)
        key = self.key + known.fingerprint
        return replace(self, weights=model.state_dict(), n_users=sizes[0], n_items=sizes[1], key=key)
