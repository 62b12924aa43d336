"""One run: read, split, learn, test once, and save."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ncf.config.settings import Settings
from ncf.data.holdout import EVERYTHING, TEST, VALIDATION
from ncf.data.splitting import load_split
from ncf.evaluation.evaluators import evaluator_for
from ncf.learners import learner_for
from ncf.learners.base import Updating
from ncf.models import Fitted
from ncf.pipeline.baselines import choose_baseline
from ncf.pipeline.hardware import hardware
from ncf.pipeline.progress import open_progress
from ncf.pipeline.results import describe_learning, describe_run, run_test, write_results
from ncf.serving.recommender import Recommender
from ncf.serving.samples import sample_lists
from ncf.storage.saved_model import SavedModel, read_model
from ncf.system.terminal import say
from ncf.training.stages import Stages


def run(
    settings: Settings,
    folder: Path | None,
    frame: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
) -> Recommender:
    learner = learner_for(settings)
    earlier = read_model(Path(settings.init_from)) if settings.init_from else None
    if earlier is not None:
        say(f"Updating {settings.init_from}, which keeps its shape and its choices.")
        learner = Updating(learner, earlier.fitted, earlier.known)

    with hardware(settings, learner) as device:
        split = load_split(settings, frame, earlier.past if earlier else None, items)
        for note in split.notes:
            say(note)
        everything = split.fold(EVERYTHING).known
        learner.refuse_unread_features(everything)
        learner.check(everything, device)
        cache = open_progress(folder, split, settings, device)

        fold = split.fold(VALIDATION)
        stages = Stages(settings, device, cache, fold.known, evaluator_for(fold, settings, split.scale, True))
        fitted = validated = learner.fit(stages)
        baseline = choose_baseline(stages, earlier)
        metrics = describe_learning(validated, stages)

        def carried(model: Fitted, later: Stages, refit: bool) -> Fitted:
            if refit and len(later.known.events) > len(stages.known.events):
                return learner.refit(later, validated)
            return model.grown(later.known)

        test, fold = None, split.fold(TEST)
        tester = evaluator_for(fold, settings, split.scale, False) if settings.evaluation.test else None
        if tester is not None:
            later = replace(stages, known=fold.known, evaluator=None, phase="refit")
            fitted = carried(fitted, later, settings.trainer.refit)
            test = run_test(fitted, baseline, tester, later, split)
        later = replace(stages, known=everything, evaluator=None, phase="all rows")
        fitted = carried(fitted, later, settings.trainer.fit_all)

        metrics = describe_run(stages, split, everything, fitted) | metrics | (test.facts if test else {})
        config = settings.model_dump()
        config["data"] |= split.settled
        saved = SavedModel(fitted, split.complete(), split.scale, baseline.trending_days, config)
        recommender = Recommender(saved, metrics)
        if settings.data.source == "file":
            metrics["samples"] = sample_lists(recommender)
        if folder is not None:
            write_results(folder, saved, metrics, test)
    return recommender
