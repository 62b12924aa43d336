"""An epoch of a `HistoryModel`. Threads and processes each take parts of a batch, and sum their gradients."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ncf.data.dataset import Dataset
from ncf.kernels.threads import torch_threads
from ncf.learners.history.batches import Epoch, inclusion_chances, trainable_rows
from ncf.learners.history.loss import batch_loss
from ncf.learners.history.optimizer import Gradients, Optimizer, Step
from ncf.models import HistoryModel
from ncf.storage.bundles import prefixed
from ncf.system import distributed
from ncf.training.stages import Runtime

WARM_UP = 0.03  # the share of training over which the rate rises; it then falls to zero
SMOOTHING = 0.7  # at the peak rate, the share of earlier epochs in the weights that validation sees
ROWS_IN_A_PART = {"cpu": 2048, "cuda": 2**16}
FEWEST_TO_SHARE = 2048  # rows of a batch; with fewer, two threads mostly wait for the interpreter
LOGITS_IN_A_PART = {"cpu": 2**23, "cuda": 2**27}


class HistoryRecipe(NamedTuple):
    epochs: int
    batch_size: int
    negatives: int
    lr: float
    weight_decay: float
    hidden_ids: float
    repeats: bool


def rate_at(progress: float) -> float:
    """As a share of the peak rate."""
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


def parts_in_a_batch(recipe: HistoryRecipe, device: str) -> int:
    """The same for any number of threads, so that the result is too."""
    most_rows = max(min(ROWS_IN_A_PART[device], LOGITS_IN_A_PART[device] // recipe.negatives), 64)
    parts = max(-(-recipe.batch_size // most_rows), 2 if device == "cpu" else 1)
    return parts + -parts % distributed.size()


class HistoryTrainer:
    def __init__(self, model: HistoryModel, known: Dataset, recipe: HistoryRecipe, runtime: Runtime) -> None:
        model.prepare(known)
        events = known.events.positives
        self.model, self.events, self.recipe, self.runtime = model, events, recipe, runtime
        self.examples, self.lr = trainable_rows(events), recipe.lr
        self.precision, self.fused = getattr(torch, runtime.precision), runtime.engine == "numba"
        self.optimizer = Optimizer(model, self.precision, self.fused)
        self.unsmoothed = {name: weights.detach().clone() for name, weights in model.named_parameters()}
        popularity = events.popularity()
        # An item that only features describe has had no chance to be chosen, so it is no negative.
        eligible = (popularity > 0) | (model.descriptions is None)
        self.chances = inclusion_chances(np.sqrt(popularity + 1.0) * eligible, recipe.negatives)
        self.parts = parts_in_a_batch(recipe, runtime.device)
        # A last few rows, too few to give each part one, sit the epoch out.
        self.firsts = range(0, self.examples - self.parts + 1, max(recipe.batch_size, self.parts))

    def epoch(self, number: int, seed: int, advance: Callable[[int], object]) -> float:
        self.model.train()
        epoch = Epoch(self.events, self.chances, self.model.length + 1, self.recipe.repeats, seed)
        totals = torch.zeros(2, dtype=torch.float64, device=self.optimizer.momenta.device)
        threads = min(torch.get_num_threads(), self.parts) if self.recipe.batch_size >= FEWEST_TO_SHARE else 1
        with self._smoothed(number), self._workers(threads) as for_each:
            for step, first in enumerate(self.firsts, (number - 1) * len(self.firsts) + 1):
                rows = min(self.firsts.step, self.examples - first)
                bounds = first + np.arange(self.parts + 1) * rows // self.parts
                firsts, stops = (distributed.share(each).tolist() for each in (bounds[:-1], bounds[1:]))
                results = list(for_each(partial(self._part, epoch), firsts, stops))
                jobs = self.optimizer.jobs([gradients for gradients, _ in results], self._step(step), threads)
                list(for_each(call, jobs))
                totals += sum(tally for _, tally in results)
                advance(rows)
        distributed.average(self.model.buffers())
        loss, weight = distributed.add_up(totals).tolist()
        return loss / max(weight, 1)

    def state(self) -> dict[str, Tensor]:
        return (
            prefixed("model/", self.model.state_dict())
            | prefixed("unsmoothed/", self.unsmoothed)
            | prefixed("optimizer/", self.optimizer.state())
        )

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, held in self.state().items():
            held.copy_(state[name])

    def _part(self, epoch: Epoch, first: int, stop: int) -> tuple[Gradients, Tensor]:
        """The gradients, and the loss beside the weight of its targets."""
        batch = epoch.batch(first, stop)
        loss = batch_loss(self.model, batch, self.precision, self.fused, self.recipe.hidden_ids)
        tally = torch.stack([loss.detach(), loss.new_tensor(batch.target_weights.sum())])
        return self.optimizer.gradients(loss), tally

    def _step(self, number: int) -> Step:
        height = rate_at((number - 0.5) / (self.recipe.epochs * len(self.firsts)))
        return Step(number, self.lr * height, self.recipe.weight_decay * height / len(self.firsts))

    @contextmanager
    def _smoothed(self, number: int) -> Iterator[None]:
        """Between epochs the model holds an average of its recent weights, and after the last one its own.

        A high rate leaves weights noisy, which would mislead early stopping and spoil the epoch kept.
        """
        share = SMOOTHING * rate_at(number / self.recipe.epochs) if number > 1 else 0.0
        parameters = {name: weights.detach() for name, weights in self.model.named_parameters()}
        earlier = {name: weights.clone() for name, weights in parameters.items()}
        for name, weights in parameters.items():
            weights.copy_(self.unsmoothed[name])
        yield
        for name, weights in parameters.items():
            self.unsmoothed[name].copy_(weights)
            weights.lerp_(earlier[name], share)

    @contextmanager
    def _workers(self, threads: int) -> Iterator[Callable[..., Any]]:
        """A `map` over parts. Threads that take whole parts share every step, and never spin."""
        if self.runtime.device != "cpu" or not self.model.trains_side_by_side:
            yield map
            return
        with torch_threads(1), ThreadPoolExecutor(threads, initializer=_start_worker) as pool:
            yield pool.map


def _start_worker() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
