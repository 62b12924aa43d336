"""An update reads its data, and trains, as the model that it starts from did. This needs no torch."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ncf.config.data import Source
from ncf.config.loading import checked, composed
from ncf.config.settings import Settings
from ncf.config.training import Recipe
from ncf.config.unused import refuse_unused_keys
from ncf.errors import NcfError
from ncf.storage.finding import newest_in
from ncf.storage.manifest import read_manifest

OF_ONE_FILE = {"source", "name", "path", "titles", "item_features"}
OF_ONE_RUN = {"epochs", "patience", "min_steps"}


def settings_for(values: dict[str, Any], overrides: Sequence[str]) -> Settings:
    settings = _with_carried_keys(values, overrides)
    refuse_unused_keys(settings, overrides)
    return settings


def _with_carried_keys(values: dict[str, Any], overrides: Sequence[str]) -> Settings:
    """A key keeps the saved model's value unless `overrides` name it or a config changes it."""
    if not values["init_from"] or values["resume"]:
        return checked(Settings, values)
    start = newest_in(Path(values["init_from"]))
    earlier = read_manifest(start)[1]["config"]
    given = {override.partition("=")[0].lstrip("+") for override in overrides}
    source = ["data=file"] if values["data"]["source"] == "file" else []
    defaults = composed([*source, "model=pop"])  # the model is not compared, and this one is quick to compose
    defaults["data"] = {key: field.default for key, field in Source.model_fields.items()} | defaults["data"]

    def carried(section: str, keys: set[str]) -> dict[str, Any]:
        return {
            key: earlier[section][key]
            for key in keys & values[section].keys() & earlier[section].keys()
            if not any(f"{each}.".startswith(f"{section}.{key}.") for each in given)
            and values[section][key] == defaults[section].get(key, ...)
        }

    for architecture in _own_architectures(earlier["model"]):
        named = architecture in _own_architectures(values["model"])
        if not named and architecture.rpartition(".")[0] not in sys.modules:
            raise NcfError(
                f"The model in init_from uses {architecture!r}, and loading never imports code. "
                "If you trust that module, give its model= again."
            )
    data = values["data"] | carried("data", earlier["data"].keys() - OF_ONE_FILE)
    if data["feedback"] != earlier["data"]["feedback"]:
        raise NcfError(
            f"The model in init_from learned from data.feedback={earlier['data']['feedback']}, "
            "and continues only on that."
        )
    same_loss = "loss" not in given and values["loss"] == defaults["loss"]
    return checked(
        Settings,
        values
        | {
            "init_from": str(start),
            "data": data,
            "model": earlier["model"],
            "loss": earlier["loss"] if same_loss else values["loss"],
            "trainer": values["trainer"] | carried("trainer", Recipe.model_fields.keys() - OF_ONE_RUN),
        },
    )


def _own_architectures(model: dict[str, Any]) -> Iterator[str]:
    if "." in str(model.get("architecture")):
        yield model["architecture"]
    for member in filter(None, model.get("members", {}).values()):
        yield from _own_architectures(member)
