"""`ncf-train`: Hydra composes the config and runs `train` once, or once for each job of a sweep."""

import math
import os
import re
import shlex
import sys
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ncf.commands import sweep
from ncf.commands.ending import short_errors
from ncf.config.loading import checked, explained, values_of, with_defaults_for_feedback
from ncf.config.quoting import quote_text
from ncf.config.settings import Settings
from ncf.errors import NcfError
from ncf.pipeline.carry_over import settings_for
from ncf.reporting.summary import summary
from ncf.storage import run_folder
from ncf.system.files import write_text
from ncf.system.importing import lasting_imports
from ncf.system.terminal import is_follower, say


@hydra.main(config_path="pkg://ncf.conf", config_name="config", version_base="1.3")
def train(config: DictConfig) -> float:
    """Return the validation score, for sweepers. Higher is better."""
    job = HydraConfig.get()
    folder, overrides = Path(job.runtime.output_dir), list(job.overrides.task)
    if job.mode == RunMode.MULTIRUN:
        return _sweep_job(config, folder, overrides)
    try:
        with short_errors():  # or Hydra would put a line of its own before the message
            if config.resume:
                return _resume(config, overrides)
            if job.sweeper.get("params"):
                raise NcfError(
                    f"experiment={job.runtime.choices['experiment']} is a sweep. Run it with ncf-train -m."
                )
            return _run(settings_for(values_of(config), overrides), folder)
    finally:
        with suppress(OSError):
            if not any(override.startswith("hydra.run.dir=") for override in job.overrides.hydra):
                folder.rmdir()  # Hydra makes it whether or not anything is written there


def _run(settings: Settings, folder: Path) -> float:
    try:
        with nullcontext() if is_follower() else run_folder.claimed(folder, settings):
            with lasting_imports():  # torch is slow to import, and the settings had to be checked first
                from ncf.pipeline.run import run

            metrics = run(settings, folder).metrics
    except KeyboardInterrupt:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            same_folder = shlex.quote(f"hydra.sweep.dir={Path(HydraConfig.get().sweep.dir).absolute()}")
            say(f"Interrupted. To finish the sweep, run the same command with {same_folder}")
        else:
            say(f"Interrupted. To finish this run: ncf-train {shlex.quote(f'resume={folder}')}")
        raise
    return _conclude(metrics, folder)


def _conclude(metrics: dict, folder: Path) -> float:
    if not is_follower():
        print(summary(metrics, folder), flush=True)
    return -math.inf if metrics["score"] is None else metrics["score"]


def _resume(config: DictConfig, overrides: list[str]) -> float:
    folder = Path(config.resume).expanduser().absolute()
    if (folder / run_folder.SWEEP).exists():
        raise NcfError(f"{folder} is a sweep. To finish it, run it again with that hydra.sweep.dir.")
    settings = run_folder.read_settings(folder)
    saved, given = (
        OmegaConf.create(each.model_dump()) for each in (settings, checked(Settings, values_of(config)))
    )
    for key in {override.partition("=")[0].lstrip("+") for override in overrides} - {"resume"}:
        compared = f"{key}.name" if key in ("model", "data", "loss") else key
        if OmegaConf.select(saved, compared) != OmegaConf.select(given, compared):
            raise NcfError(
                f"resume= finishes a run with the settings that it began with, so {key} cannot change."
            )
    if run_folder.is_finished(folder):
        return _conclude(run_folder.read_metrics(folder), folder)
    return _run(settings, folder)


def _sweep_job(config: DictConfig, folder: Path, overrides: list[str]) -> float:
    """A failure is written down and scores worst, so that the other jobs carry on."""
    if run_folder.is_finished(folder):
        return _finished_job(settings_for(values_of(config), overrides), folder)
    if not is_follower():
        (folder / run_folder.FAILURE).unlink(missing_ok=True)
    try:
        if config.resume:
            raise NcfError("resume= finishes a single run. To finish a sweep, run it again.")
        return _run(settings_for(values_of(config), overrides), folder)
    except Exception as error:
        reason = str(error) if isinstance(error, NcfError | OSError) else traceback.format_exc()
        say(f"Job {folder.name} failed: {reason}")
        if not is_follower():
            write_text(folder / run_folder.FAILURE, f"{' '.join(overrides)}\n{reason}\n")
        return -math.inf


def _finished_job(settings: Settings, folder: Path) -> float:
    """The same sweep, run again in its folder, keeps the jobs that it finished."""
    from ncf.data.splitting import load_split
    from ncf.storage.saved_model import read_model

    metrics = run_folder.read_metrics(folder)
    earlier = read_model(Path(settings.init_from)).past if settings.init_from else None
    if (
        run_folder.read_settings(folder) != settings
        or load_split(settings, earlier=earlier).fingerprint != metrics["data"]["fingerprint"]
    ):
        raise NcfError(
            f"{folder} holds a finished run with other settings or data. Choose another hydra.sweep.dir."
        )
    return _conclude(metrics, folder)


def main() -> None:
    multirun = bool({"-m", "--multirun"} & set(sys.argv))
    sys.argv[1:] = with_defaults_for_feedback([quote_text(argument, multirun) for argument in sys.argv[1:]])
    if multirun:  # where Hydra would ignore it
        sys.argv[1:] = [re.sub(r"^hydra\.run\.dir=", "hydra.sweep.dir=", each) for each in sys.argv[1:]]
    elif resuming := [at for at, each in enumerate(sys.argv) if re.match("resume=(?!null$)", each)]:
        sys.argv.insert(resuming[0], "hydra.run.dir=.")  # or Hydra would make a folder that nothing uses
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and we word them
    with short_errors():
        with explained(sys.argv[1:]):
            train()
        if not is_follower():
            sweep.conclude()


if __name__ == "__main__":
    main()
