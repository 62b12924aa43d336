"""The numba engine: the fused CPU step for GMF, MLP and NeuMF."""

import numpy as np
import torch

from ncf.config.training import LossSettings, Recipe
from ncf.kernels.backward import Batch, Objective
from ncf.kernels.forward import GMF_OUTPUT, HIDDEN, ITEM, OUTPUT_BIAS, TOWER_OUTPUT, USER
from ncf.kernels.losses import LOSSES
from ncf.kernels.matmul import rounding_space
from ncf.kernels.simd import LANES, padded, zeros
from ncf.kernels.step import Scratch, train_steps
from ncf.kernels.threads import in_parallel
from ncf.kernels.update import Optimizer, Table
from ncf.models import NeuMF
from ncf.models.packing import embedding_columns, pack
from ncf.training.engines.base import Engine
from ncf.training.optimizers import EPSILON, Steps, fading
from ncf.training.sampler import Groups, Sampler

WORK_FOR_A_THREAD = (
    200_000  # multiplications in a step, below which waiting for a thread costs more than it saves
)


class FusedEngine(Engine):
    def __init__(
        self, model: NeuMF, loss: LossSettings, recipe: Recipe, sampler: Sampler, bfloat16: bool = False
    ) -> None:
        super().__init__(model, loss, recipe, sampler)
        self.weights, self.links = pack(model, 3)
        widths, n_matrices = self.weights.widths, len(self.weights.matrices)
        width, examples = (
            int(widths[USER]) + self.weights.gmf_width,
            self.groups_per_step * sampler.group_size,
        )

        self.rows = Table(
            zeros(len(self.current), 3 * width), self.current.numpy(), np.zeros(len(self.current), np.int32)
        )
        self.table = torch.from_numpy(self.rows.rows).view(-1, 3, width)
        l2 = zeros(1, width)
        for theirs, ours in embedding_columns(model):
            self.link_embeddings(theirs, ours)
            l2[0, ours] = self.l2[theirs].numpy()
        self.objective = self._objective(model, l2)

        work = examples * (100 * width + int(widths[ITEM:-1] @ widths[HIDDEN:]))
        self.threads = min(max(work // WORK_FOR_A_THREAD, 1), torch.get_num_threads())
        values = (n_matrices + 3, examples, max(width, widths.max()) + LANES)
        square = (widths.max(), widths.max() + LANES)
        self.batch = Batch(
            zeros(*values), zeros(*values), zeros(examples), sampler.group_size, zeros(n_matrices, *square)
        )
        space = rounding_space(widths.max(), bfloat16)
        self.scratch = Scratch(
            rounding=zeros(self.threads, *space.shape),
            gradient=zeros(self.threads, *square),
            owned=np.zeros((self.threads, padded(examples + 1)), np.int32),
            arrivals=np.zeros(1, np.int64),
        )
        # Compile now, so that the first epoch's time is its own.
        nothing = torch.zeros(0, dtype=torch.int32)
        self.apply(Groups(nothing, nothing, nothing.float()), Steps(zeros(0), zeros(0)), 0)

    def _objective(self, model: NeuMF, l2: np.ndarray) -> Objective:
        learned, decayed = np.zeros(len(self.weights.vectors), np.int64), zeros(len(self.weights.vectors))
        dense, widths = model.dense_parameters(), self.weights.widths
        learned[OUTPUT_BIAS] = LANES * ("bias" in dense)
        learned[GMF_OUTPUT], decayed[GMF_OUTPUT] = (
            self.weights.gmf_width * ("gmf.h" in dense),
            self.decay("gmf.h"),
        )
        if model.mlp is not None and model.mlp.linears:
            learned[ITEM:GMF_OUTPUT] = widths[HIDDEN:]
            learned[TOWER_OUTPUT], decayed[TOWER_OUTPUT] = widths[-1], self.decay("mlp.h")
        scalars = np.float32([self.loss.negative_weight, self.recipe.dense_l2])
        return Objective(LOSSES.index(self.loss.name), scalars[0], l2, scalars[1], learned, decayed)

    def apply(self, groups: Groups, steps: Steps, step: int) -> float:
        widest = self.batch.transposed.shape[1]
        self.batch.transposed[:, :, :widest] = self.weights.matrices[:, :, :widest].mT
        optimizer = Optimizer(
            self.rule.adaptive, *np.float32([*self.rule[1:], EPSILON]), *steps, fading(self.rule)
        )
        examples = groups.users.numpy(), groups.items.flatten().numpy(), groups.targets.numpy()
        arguments = self.rows, self.weights, self.objective, optimizer, self.batch, self.scratch
        return sum(in_parallel(train_steps, self.threads, *arguments, *examples, self.groups_per_step, step))
