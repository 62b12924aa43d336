"""One run: load, split, train, test once, and save."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from ncf import distributed, run_folder
from ncf.config.settings import Settings
from ncf.data.interactions import Interactions
from ncf.data.sources import load_split
from ncf.data.split import Split
from ncf.errors import NcfError
from ncf.evaluation.evaluators import Evaluator, evaluator_for
from ncf.files import atomic
from ncf.kernels.threads import torch_threads
from ncf.recommender import Recommender
from ncf.reporting.history import write_history
from ncf.results import Result, describe, run_test
from ncf.saved_model import SavedModel, read_model
from ncf.storage import Bundle
from ncf.terminal import say
from ncf.training.engines import choose_device, choose_threads
from ncf.training.limits import check_model_fits
from ncf.training.method import Method, blueprint_of
from ncf.training.stages import Stages
from ncf.training.store import Store
from ncf.training.warm_start import grown


def run(settings: Settings, folder: Path | None, frame: pd.DataFrame | None = None) -> Recommender:
    with _hardware(settings) as device:
        split, earlier = read_data(settings, frame)
        for note in split.data.notes:
            say(note)
        check_model_fits(
            earlier.blueprint if earlier else blueprint_of(settings.model), split.data.rows, settings
        )
        store = Store(folder and folder / run_folder.PROGRESS, settings.cache)
        _refuse_changed_data(store, split)

        scale = (earlier and earlier.scale) or split.scale() if settings.data.feedback == "rating" else None
        method = Method(settings, grown(earlier, split.data, settings.seed) if earlier else None)
        records: list[dict[str, Any]] = []

        def stages(rows: Interactions, evaluator: Evaluator | None = None, suffix: str = "") -> Stages:
            if scale is not None and rows.values is not None:
                rows = replace(rows, values=scale.standard(rows.values))
            return Stages(settings, store, rows, evaluator, records, suffix)

        validation = evaluator_for(split.validation, split.catalogue, settings, scale, device)
        fitted = chosen = method.fit(stages(split.train, validation))

        test = None
        if settings.evaluation.test and len(split.test_rows):
            if settings.refit and validation is not None:
                fitted = method.fit(stages(split.before_test, suffix=" (refit)"))
            evaluator = evaluator_for(split.test, split.data.rows.n_items, settings, scale, device)
            assert evaluator is not None
            test = run_test(fitted, evaluator, store, device)
        if settings.trainer.fit_all and len(split.train) < len(split.data.rows):
            fitted = method.fit(stages(split.data.rows, suffix=" (all rows)"))

        metrics = describe(settings, split, records, method.chosen, validation, chosen, test)
        model = SavedModel(
            fitted.blueprint,
            fitted.model(split.data.rows),
            split.data,
            scale,
            method.fold_in_settings(),
            settings.model_dump(),
        )
        recommender = Recommender(model, metrics)
        if folder is not None:
            distributed.on_leader(lambda: _write(folder, recommender, split, test))
    return recommender


def read_data(settings: Settings, frame: pd.DataFrame | None = None) -> tuple[Split, SavedModel | None]:
    earlier = read_model(Path(settings.init_from)) if settings.init_from else None
    if earlier is not None and (feedback := earlier.config["data"]["feedback"]) != settings.data.feedback:
        raise NcfError(
            f"The model in init_from learned from data.feedback={feedback}, so it continues only on that."
        )
    return load_split(settings.data, frame, earlier.data if earlier else None), earlier


@contextmanager
def _hardware(settings: Settings) -> Iterator[torch.device]:
    device = choose_device(settings.trainer)
    try:
        with torch_threads(choose_threads(settings.trainer)), distributed.joined(device):
            yield device
    except torch.OutOfMemoryError:
        raise NcfError("The GPU ran out of memory. Lower trainer.batch_size or model.factors.") from None


def _refuse_changed_data(store: Store, split: Split) -> None:
    slot = store.slot(run_folder.DATA_SLOT)
    if (began_with := slot.read()) is None:
        slot.write(lambda: Bundle({}, {"fingerprint": split.fingerprint}))
    elif began_with.facts["fingerprint"] != split.fingerprint:
        raise NcfError(
            "The data has changed since this run began. Restore it, or start a new run in another folder."
        )


def _write(folder: Path, recommender: Recommender, split: Split, test: Result | None) -> None:
    shutil.rmtree(folder / run_folder.MODEL, ignore_errors=True)  # left by a kill just before the run's end
    recommender.save(folder / run_folder.MODEL)
    write_history(folder, recommender.metrics["stages"])
    if test is not None:
        with atomic(folder / run_folder.OUTCOMES) as draft:
            test.table(split.data).to_parquet(draft, index=False)
    run_folder.write_metrics(folder, recommender.metrics)
