"""Refuse a model that cannot fit in memory, or cannot be built, before any training."""

import torch

from ncf.config.settings import Settings
from ncf.data.interactions import Interactions
from ncf.errors import NcfError
from ncf.memory import require_memory
from ncf.models import EASE, Baseline, Blueprint, Network
from ncf.training.engines import choose_device, choose_runtime

COPIES = (
    11  # the weights, their working copy and two moments, the best epoch, a checkpoint and earlier stages
)
SAMPLER_BYTES_PER_ROW = 40


def check_model_fits(blueprint: Blueprint, rows: Interactions, settings: Settings) -> None:
    try:
        model = blueprint.outline(rows.n_users, rows.n_items)
    except (TypeError, ValueError, RuntimeError) as error:
        raise NcfError(
            f"Cannot build {blueprint.architecture} from {blueprint.arguments}: {error}."
        ) from error
    choose_runtime(model, settings.trainer)
    what = f"model={settings.model.name} on {rows.n_users:,} users and {rows.n_items:,} items"
    if isinstance(model, Baseline):
        advice = (
            "the number of items with data.min_item_interactions"
            if isinstance(model, EASE)
            else "model.factors or model.neighbours"
        )
        require_memory(model.fitting_bytes(), what, advice)
        return
    assert isinstance(model, Network)
    trainer, device = settings.trainer, choose_device(settings.trainer)
    widths = [
        model.users.shape[1],
        *(weight.shape[0] for weight in model.dense_parameters().values() if weight.ndim == 2),
    ]
    weights = COPIES * sum(parameter.nbytes for parameter in model.parameters())
    batch = 8 * min(trainer.batch_size, len(rows) * (1 + trainer.negatives)) * (len(widths) + 3) * max(widths)
    advice = "trainer.batch_size" if batch > weights else "model.factors or model.depth"
    needed = weights + batch + SAMPLER_BYTES_PER_ROW * len(rows)
    require_memory(
        needed, what, advice, torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None
    )
