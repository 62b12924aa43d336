"""Which model a folder stands for. This needs no torch."""

from pathlib import Path

from ncf.errors import NcfError
from ncf.storage import run_folder
from ncf.storage.manifest import MANIFEST, faults_named


def newest_in(folder: Path) -> Path:
    """The last to finish in a folder of runs. Any other stands for itself, and its reader names any fault."""
    with faults_named(folder):
        return folder if _last_written(folder) else next(iter(_finished_in(folder)), folder)


def finished_models(folder: Path) -> list[Path]:
    """The folder itself if it is a run or a model. Otherwise those in it, the last to finish first."""
    if _last_written(folder):
        return [folder.resolve()]
    if not folder.is_dir():
        raise NcfError(f"{folder} is not a folder.")
    if not (finished := _finished_in(folder)):
        raise NcfError(f"{folder} holds no finished run or model.")
    return finished


def _finished_in(folder: Path) -> list[Path]:
    if (folder / run_folder.SWEEP).is_file():
        raise NcfError(f"{folder} is a sweep, whose last job need not be its best. Give one job's folder.")
    marks = {child: _last_written(child) for child in folder.glob("[!.]*") if child.name != "lost+found"}
    finished = [(mark.stat().st_mtime_ns, child.resolve()) for child, mark in marks.items() if mark]
    return [child for _, child in sorted(finished, reverse=True)]


def _last_written(folder: Path) -> Path | None:
    """The file that shows a run or a model to be complete."""
    return next((folder / name for name in (run_folder.METRICS, MANIFEST) if (folder / name).is_file()), None)
