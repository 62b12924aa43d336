"""Hold the newest sound model in a folder, and change to a newer one only once that has loaded."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ncf.errors import NcfError
from ncf.serving.recommender import Recommender
from ncf.storage import run_folder
from ncf.storage.finding import finished_models

log = logging.getLogger("ncf.serve")


class Version(NamedTuple):
    """A model's folder as it is now. Writing, replacing or mending any of its files makes another version."""

    folder: Path
    files: frozenset[tuple[str, int, int, int]]

    @classmethod
    def of(cls, folder: Path) -> "Version":
        paths = [
            *folder.glob("*.json"),
            *folder.glob("*.safetensors"),
            *(folder / run_folder.MODEL).glob("*"),
        ]
        stats = ((str(path), path.stat()) for path in paths)
        return cls(folder, frozenset((name, s.st_ino, s.st_size, s.st_ctime_ns) for name, s in stats))


class State(NamedTuple):
    recommender: Recommender
    version: Version
    loaded: datetime
    problem: str | None = None  # why the newest model is not this one


class NewestModel:
    """`state` is replaced whole, so a request that has read it keeps one model to its end."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._refused: Version | None = None
        self.state = self._first_sound(finished_models(folder))

    @contextmanager
    def watching(self, seconds: float) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(seconds):
                self.refresh()

        watcher = threading.Thread(target=watch, name="newest model")
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def refresh(self) -> None:
        version = None
        try:
            version = Version.of(finished_models(self.folder)[0])
            if version == self._refused:
                return
            if version == self.state.version:
                self.state = self.state._replace(problem=None)
            else:
                earlier, self.state = self.state, _load(version)
                _note_lost_users(earlier.recommender, self.state.recommender)
            self._refused = None
        except Exception as error:  # whatever is wrong with the new model, the old one still works
            self._refused, problem = version, str(error) or type(error).__name__
            if problem != self.state.problem:
                log.error(
                    "%s Still serving the model that was loaded from %s.", problem, self.state.version.folder
                )
            self.state = self.state._replace(problem=problem)

    def _first_sound(self, folders: list[Path]) -> State:
        """A restart must not fail on the damaged model that the running server had set aside."""
        problems: list[str] = []
        for version in map(Version.of, folders):
            try:
                state = _load(version)
            except NcfError as error:
                problems.append(str(error))
                self._refused = self._refused or version
                continue
            for problem in problems:
                log.error("%s", problem)
            return state._replace(problem=problems[0] if problems else None)
        raise NcfError(problems[0])


def _load(version: Version) -> State:
    recommender = Recommender.load(version.folder)
    if Version.of(version.folder) != version:
        raise NcfError(f"{version.folder} changed while it was read.")
    log.info("Serving model=%s from %s", recommender.name, version.folder)
    return State(recommender, version, datetime.now(UTC))


def _note_lost_users(earlier: Recommender, later: Recommender) -> None:
    before, now = len(earlier.user_ids), len(later.user_ids)
    if now < before / 2:
        log.warning(
            "It knows %d users, and the model before knew %d. If it was trained without init_from by "
            "mistake, move its folder out.",
            now,
            before,
        )
