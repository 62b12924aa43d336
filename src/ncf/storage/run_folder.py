"""A run's folder: what it holds, and who may write there."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from ncf.config.loading import checked
from ncf.config.settings import Settings
from ncf.errors import NcfError
from ncf.storage.migrations import current_metrics, current_run_config
from ncf.system.files import check_format, discard, write_text

FORMAT = 2
CONFIG = "config.yaml"
METRICS = "metrics.json"  # written last: a run that has it is finished
OUTCOMES = "outcomes.parquet"
MODEL = "model"
PROGRESS = "progress"
HISTORY, HISTORY_PLOT = "history.csv", "history.png"
WRITTEN = (MODEL, PROGRESS, OUTCOMES, HISTORY, HISTORY_PLOT)
FAILURE = "error.txt"
SWEEP = "multirun.yaml"  # which Hydra writes beside the folders of a sweep's jobs
DATA_SLOT = "the_data"  # in PROGRESS: the fingerprint of the data that the run began with


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).exists()


def read_metrics(folder: Path) -> dict[str, Any]:
    return _read(folder / METRICS, json.loads, current_metrics)


def write_metrics(folder: Path, metrics: dict[str, Any]) -> None:
    write_text(
        folder / METRICS, json.dumps({"format": FORMAT} | metrics, indent=2, ensure_ascii=False) + "\n"
    )


def read_config(folder: Path) -> dict[str, Any]:
    return _read(folder / CONFIG, yaml.safe_load, current_run_config)


def read_settings(folder: Path) -> Settings:
    if not (folder / CONFIG).exists():
        raise NcfError(f"{folder} has no {CONFIG}, so no run has started there.")
    return checked(Settings, read_config(folder))


def _read(path: Path, parse: Callable[[str], Any], migrate: Callable[[Any, int], Any]) -> dict[str, Any]:
    try:
        content = parse(path.read_text(encoding="utf-8"))
        version = content.pop("format")
        check_format(path, version, FORMAT)
        return migrate(content, version)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise NcfError(f"Cannot read {path}: it is missing, damaged or not from ncf.") from error


def _has_work(folder: Path) -> bool:
    return (folder / MODEL).exists() or any(
        path.stem != DATA_SLOT for path in (folder / PROGRESS).glob("*.safetensors")
    )


def _refuse_other_work(folder: Path, settings: Settings) -> None:
    if is_finished(folder):
        raise NcfError(f"{folder} holds a finished run. Choose another folder, or delete that one.")
    if not (folder / CONFIG).exists():
        for name in WRITTEN:
            if (folder / name).is_file() or any((folder / name).glob("[!.]*")):
                raise NcfError(
                    f"{folder} already has {name}, which a run would replace. Choose another folder."
                )
    elif read_settings(folder) != settings and _has_work(folder):
        raise NcfError(
            f"{folder} holds an unfinished run with other settings. Finish it with resume=, "
            "or choose another folder."
        )


@contextmanager
def claimed(folder: Path, settings: Settings) -> Iterator[None]:
    """Keep other processes out of `folder`, and refuse one that holds another run's work."""
    _refuse_other_work(folder, settings)
    lock, data_slot = FileLock(folder / PROGRESS / ".lock"), folder / PROGRESS / f"{DATA_SLOT}.safetensors"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise NcfError(f"Another process is running in {folder}.") from None
    try:
        if (folder / CONFIG).exists() and read_settings(folder) != settings:
            data_slot.unlink(missing_ok=True)
        for draft in [*folder.glob(".draft-*"), *(folder / PROGRESS).glob(".draft-*")]:
            discard(draft)
        config = {"format": FORMAT} | settings.model_dump()
        write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        yield
    except NcfError:
        if not data_slot.exists() and not _has_work(folder):  # refused before it began: nothing to resume
            discard(folder / CONFIG)
        raise
    finally:
        lock.release()
        if is_finished(folder) or not (folder / CONFIG).exists():
            discard(folder / PROGRESS)
