"""From Hydra's composed config to checked settings, with a plain message for each kind of mistake."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import yaml
from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ncf.config.model import ModelSettings, NeuMFSettings, for_neumf_only
from ncf.config.settings import Settings
from ncf.errors import NcfError, suggestion

PATHS = ("data.path", "data.titles", "data.item_features", "init_from", "resume")
OWN_FILE = "For a table of your own, write data=file data.path=FILE."
MEANT = {"data.path": OWN_FILE, "out": "Choose the run's folder with hydra.run.dir=DIR."}
Schema = TypeVar("Schema", bound=BaseModel)


def values_of(config: DictConfig) -> dict[str, Any]:
    """Paths become absolute, so that the run can be resumed from anywhere."""
    with explained():
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    for key in PATHS:
        group, _, name = key.rpartition(".")
        section = values.get(group, {}) if group else values
        if not isinstance(section.get(name), bool | None):
            section[name] = str(Path(str(section[name])).expanduser().absolute())
    return values


def with_defaults_for_feedback(overrides: Sequence[str]) -> list[str]:
    """Ratings and labels get NeuMF, since `model=auto` ranks, and ratings get MSE. No config can say that."""

    def given(pattern: str) -> list[int]:
        return [at for at, each in enumerate(overrides) if re.match(pattern, each)]

    predicting = given("data.feedback=(rating|label)$")
    if not predicting or given("(method|experiment|resume)="):
        return list(overrides)
    defaults = [] if given("model=") else ["model=neumf"]
    if "data.feedback=rating" in overrides and not given("loss="):
        defaults.append("loss=mse")
    return [*overrides[: predicting[0]], *defaults, *overrides[predicting[0] :]]


def composed(overrides: Sequence[str], changes: DictConfig | None = None) -> dict[str, Any]:
    overrides = with_defaults_for_feedback(overrides)
    with explained(overrides):
        config = _compose(overrides)
        OmegaConf.set_struct(config, False)
        config.merge_with(changes or {})
    return values_of(config)


def compose_settings(overrides: Sequence[str]) -> Settings:
    return checked(Settings, composed(overrides))


def with_model(settings: Settings, name: str) -> Settings:
    """The same run with one of ncf's own models at its defaults, without the cost of composing a config."""
    model = yaml.safe_load((files("ncf.conf") / "model" / f"{name}.yaml").read_text(encoding="utf-8"))
    return settings.model_copy(update={"model": TypeAdapter(ModelSettings).validate_python(model)})


def _compose(overrides: Sequence[str]) -> DictConfig:
    shared = GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None  # the caller may be a Hydra application too
    try:
        with initialize_config_module("ncf.conf", version_base="1.3"):
            return compose("config", list(overrides))
    finally:
        GlobalHydra.instance().hydra = callers


def checked(schema: type[Schema], values: dict[str, Any]) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A setting that takes a number or a list is tried as both. Only the kind that was given is at fault.
        problems = sorted(error.errors(), key=lambda problem: problem["type"].endswith("_type"))
        by_key: dict[str, str] = {}
        for problem in problems:
            key = _key(problem, values)
            by_key.setdefault(key, _describe(schema, key, problem, values))
        raise NcfError("\n".join(by_key.values())) from None


def _key(problem: ErrorDetails, values: Any) -> str:
    """The dotted key at fault. pydantic's path also names the members of unions, which are not keys."""
    parts = []
    for part in problem["loc"]:
        if isinstance(values, dict) and part in values:
            parts.append(str(part))
            values = values[part]
    return ".".join([*parts, str(problem["loc"][-1])] if problem["type"] == "missing" else parts)


def _describe(schema: type[BaseModel], key: str, problem: ErrorDetails, values: dict[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if problem["type"] == "extra_forbidden":
        others = {*schema.model_fields, *dotted_keys(values)} - {key}
        return f"{key} is not a setting. {suggestion(key, others)}"
    if problem["type"] == "missing":
        return f"{key} is required."
    if isinstance(problem["input"], dict):
        return message
    return f"{key}={problem['input']}: {message}."


def dotted_keys(values: Any, prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from dotted_keys(value, f"{prefix}{name}.")


@contextmanager
def explained(overrides: Sequence[str] = ()) -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into ours."""
    try:
        yield
    except OverrideParseException as error:
        raise NcfError(
            f"Cannot read {error.override!r}. Write key=value, "
            "and put a value with special characters in quotes."
        ) from None
    except MissingConfigException as error:
        group, _, option = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise NcfError(str(error).splitlines()[0]) from None
        advice = OWN_FILE if group.startswith("data") and "." in option else suggestion(option, error.options)
        raise NcfError(f"{group}={option} does not exist. {advice}") from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '([\w.]+)'", str(error)):
            raise NcfError(_unknown_key(unknown[1], overrides)) from None
        raise NcfError(re.split(r"\n\s*(?:full_key|Config search path)", str(error))[0].strip()) from None


def _unknown_key(key: str, overrides: Sequence[str]) -> str:
    if key.startswith("trainer.stages."):
        return f"{key} is not set yet. Add it with a plus: +{key}=..."
    if key in MEANT:
        return f"{key} is not a setting here. {MEANT[key]}"
    matches = (re.fullmatch(r"(model|data|loss|trainer|experiment)=([\w,-]+)", each) for each in overrides)
    options = [[f"{match[1]}={option}" for option in match[2].split(",")] for match in matches if match]
    for groups in product(*options):  # in a sweep, the first job that lacks the key
        keys = {*dotted_keys(OmegaConf.to_container(_compose(groups))), "experiment"}
        if key not in keys:
            break
    section, _, name = key.rpartition(".")
    if (
        "model.members" in keys
        and key.split(".")[0] == "model"
        and key.split(".")[1] in NeuMFSettings.model_fields
    ):
        return for_neumf_only(key, "auto")
    elsewhere = sorted(each for each in keys - {key} if each.rpartition(".")[2] == name)
    siblings = [each.rpartition(".")[2] for each in keys if each.rpartition(".")[0] == section]
    advice = (
        suggestion(name, siblings).replace("mean ", f"mean {section}." if section else "mean ")
        if siblings
        else suggestion(key, keys)
    )
    advice = f"Did you mean {' or '.join(elsewhere)}?" if elsewhere else advice
    return f"{key} is not a setting{' with ' if groups else ''}{' '.join(groups)}. {advice}"
