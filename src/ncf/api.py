"""The Python interface, over the same code as the commands."""

import json
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import OmegaConf

from ncf.config.loading import composed, dotted_keys
from ncf.errors import NcfError
from ncf.pipeline.carry_over import settings_for
from ncf.pipeline.run import run
from ncf.serving.recommender import Recommender
from ncf.storage.run_folder import claimed

__all__ = ["Recommender", "fit", "load"]

COLUMNS = ("user", "item", "time", "rating", "event", "quantity", "title")
GROUPS = ("model", "loss", "trainer", "experiment")


def fit(
    interactions: pd.DataFrame, *overrides: str, out: str | Path | None = None, **settings: Any
) -> Recommender:
    """Train, evaluate, and return a recommender that has learned from every row.

    `overrides` are those of `ncf-train`. Keywords name columns (`user="CustomerID"`), choose from a group
    (`model="ease"`) or change settings (`seed=1`, `trainer={"epochs": 5}`).
    `item_features` is a DataFrame or a file with a row for each item. With `out`, the run is written
    to that folder as `ncf-train` would write it.
    """
    if not isinstance(interactions, pd.DataFrame):
        raise NcfError(
            "ncf.fit takes a pandas DataFrame. For a file, run ncf-train data=file data.path=FILE."
        )
    if isinstance(settings.get("data"), str):
        raise NcfError(
            'The DataFrame is the data. Change its settings with a dict, such as data={"min_rating": 4}.'
        )
    if settings.get("time", "") is None:
        settings["time"] = "none"
    items = settings.pop("item_features", None)
    if isinstance(settings.get("data"), dict):
        settings["data"] = dict(settings["data"])
        items = settings["data"].pop("item_features", items)
    if items is not None and not isinstance(items, pd.DataFrame):
        settings["data"], items = settings.get("data", {}) | {"item_features": items}, None
    choices, changes = ["data=file"], OmegaConf.create()
    for key, given_value in settings.items():
        value = json.loads(json.dumps(given_value, default=partial(_plain, key)))
        if key in GROUPS and isinstance(value, str):
            choices.append(f"{key}={value}")
        else:
            OmegaConf.update(changes, f"data.{key}" if key in COLUMNS else key, value)
    if feedback := OmegaConf.select(changes, "data.feedback"):  # it decides the default model
        choices.append(f"data.feedback={feedback}")
    given = [*choices, *overrides]
    checked = settings_for(composed(given, changes), [*given, *dotted_keys(OmegaConf.to_container(changes))])
    if checked.resume:
        raise NcfError("To finish an interrupted fit, call it again with the same `out`.")
    if out is None:
        return run(checked, None, interactions, items)
    with claimed(Path(out), checked):
        return run(checked, Path(out), interactions, items)


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Path | date):
        return str(value)
    raise NcfError(
        f"{key}= cannot hold a {type(value).__name__}. Give a number, text, a path, a list or a dict."
    )


def load(folder: str | Path) -> Recommender:
    """Open the model in a run's folder or its `model/`, or the newest in a folder of runs."""
    return Recommender.load(folder)
