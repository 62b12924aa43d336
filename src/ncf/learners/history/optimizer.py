"""Muon for the matrices of linear layers, RMSprop for the rows of tables, and Adam for the rest."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ncf.kernels.touched_rows import update_rows
from ncf.system import distributed

MOMENTUM = 0.9
MEMORY = 0.98  # of squared gradients
ROW_MEMORY = 0.999  # longer, since a rare item has few
EPSILON = 1e-6
MATRIX_STEP = 0.2  # the root mean square of an orthogonalised step, which is about that of Adam's
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Jordan et al., "Muon", 2024
NUMBERS_FOR_A_JOB = 2**18  # of a table's gradient; fewer are not worth another thread

Job = Callable[[], None]


class Gradients(NamedTuple):
    dense: Tensor  # of all the dense parameters, end to end
    tables: list[Tensor]  # sparse, with a row as often as it was read


class Step(NamedTuple):
    number: int  # from 1
    rate: float
    shrinkage: float  # weights are multiplied by exp(-shrinkage)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values brought near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + EPSILON)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


class TouchedRows:
    """A table whose rows catch up on their decay when they are next read, so a step's cost is the batch's."""

    def __init__(self, weights: Tensor, fused: bool) -> None:
        self.weights, self.squares = weights.detach(), torch.zeros_like(weights)
        self.updated_at = weights.new_zeros(len(weights), dtype=torch.int64)
        self.slots = np.full(len(weights), -1, np.int32) if fused else None

    def jobs(self, rows: Tensor, gradients: Tensor, step: Step, threads: int) -> list[Job]:
        """The update, in pieces that change different rows."""
        size = step.rate * math.sqrt(1 - ROW_MEMORY**step.number)
        shrinkage = step.shrinkage if self.weights.shape[1] > 1 else 0.0  # a bias does not decay
        if self.slots is None:
            return [partial(self._update, rows, gradients, step.number, size, shrinkage)]
        state = self.weights.numpy(), self.squares.numpy(), self.updated_at.numpy(), self.slots
        change = rows.numpy(), gradients.numpy(), step.number, size, shrinkage, ROW_MEMORY, EPSILON
        count = min(threads, gradients.numel() // NUMBERS_FOR_A_JOB + 1)
        return [partial(update_rows, share, count, *state, *change) for share in range(count)]

    def _update(self, rows: Tensor, gradients: Tensor, number: int, size: float, shrinkage: float) -> None:
        # Unlike index_add, this sums in a fixed order on a GPU.
        summed = torch.sparse_coo_tensor(
            rows[None], gradients, self.weights.shape, check_invariants=False
        ).coalesce()
        rows, gradients = summed.indices()[0], summed.values()
        elapsed = (number - self.updated_at[rows])[:, None]
        squares = self.squares[rows] * ROW_MEMORY**elapsed + (1 - ROW_MEMORY) * gradients.square()
        kept = self.weights[rows] * torch.exp(-shrinkage * elapsed)
        self.weights[rows] = kept - size * gradients / (squares.sqrt() + EPSILON)
        self.squares[rows], self.updated_at[rows] = squares, number


class Optimizer:
    def __init__(self, model: nn.Module, precision: torch.dtype, fused: bool) -> None:
        self.precision = precision
        modules = list(model.modules())
        sparse = {
            each.weight
            for each in modules
            if isinstance(each, nn.Embedding | nn.EmbeddingBag) and each.sparse
        }
        linear = {each.weight for each in modules if isinstance(each, nn.Linear)}
        learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.sparse = [parameter for parameter in learned if parameter in sparse]
        self.tables = [TouchedRows(parameter, fused) for parameter in self.sparse]

        # Matrices of one shape lie together and are orthogonalised at once. The others come last.
        by_shape = defaultdict(list)
        for parameter in learned:
            if parameter in linear:
                by_shape[parameter.shape].append(parameter)
        self.stacks = [torch.Size([len(stack), *shape]) for shape, stack in by_shape.items()]
        self.dense = [parameter for stack in by_shape.values() for parameter in stack]
        self.in_matrices = sum(parameter.numel() for parameter in self.dense)
        self.dense += [parameter for parameter in learned if parameter not in sparse | linear]
        self.sizes = [parameter.numel() for parameter in self.dense]
        self.momenta = self.dense[0].new_zeros(sum(self.sizes))
        self.squares = self.dense[0].new_zeros(sum(self.sizes) - self.in_matrices)

    def gradients(self, loss: Tensor) -> Gradients:
        found = torch.autograd.grad(loss, self.dense + self.sparse, materialize_grads=True)
        dense, tables = found[: len(self.dense)], found[len(self.dense) :]
        return Gradients(
            torch.cat([each.flatten() for each in dense]),
            [each if each.is_sparse else each.to_sparse(1) for each in tables],
        )

    def jobs(self, parts: list[Gradients], step: Step, threads: int) -> list[Job]:
        """What applies the sum of these gradients and of the other processes'. They may run side by side."""
        gradient = distributed.add_up(sum((part.dense for part in parts[1:]), parts[0].dense))
        jobs: list[Job] = [partial(self._update_dense, gradient, step)]
        for index, table in enumerate(self.tables):
            rows = torch.cat([part.tables[index]._indices()[0] for part in parts])
            values = torch.cat([part.tables[index]._values() for part in parts])
            jobs += table.jobs(distributed.end_to_end(rows), distributed.end_to_end(values), step, threads)
        return jobs

    def state(self) -> dict[str, Tensor]:
        state = {"momenta": self.momenta, "squares": self.squares}
        for index, table in enumerate(self.tables):
            state |= {f"squares.{index}": table.squares, f"updated_at.{index}": table.updated_at}
        return state

    @torch.no_grad()
    def _update_dense(self, gradient: Tensor, step: Step) -> None:
        directions = self._directions(gradient, step).split(self.sizes)
        for parameter, direction in zip(self.dense, directions, strict=True):
            if parameter.ndim > 1:
                parameter.mul_(math.exp(-step.shrinkage))
            parameter.sub_(direction.view_as(parameter), alpha=step.rate)

    def _directions(self, gradient: Tensor, step: Step) -> Tensor:
        self.momenta.lerp_(gradient, 1 - MOMENTUM)
        directions = gradient.lerp(self.momenta, MOMENTUM)  # Nesterov's look ahead
        *stacks, others = directions.split([*(shape.numel() for shape in self.stacks), len(self.squares)])
        for stack, shape in zip(stacks, self.stacks, strict=True):
            matrices = stack.view(shape)
            matrices.copy_(orthogonalised(matrices.to(self.precision)))
            matrices.mul_(MATRIX_STEP * math.sqrt(max(shape[1:])))
        self.squares.lerp_(gradient[self.in_matrices :].square(), 1 - MEMORY)
        unbiased = math.sqrt(1 - MEMORY**step.number) / (1 - MOMENTUM**step.number)
        others.copy_(self.momenta[self.in_matrices :] * unbiased / (self.squares.sqrt() + EPSILON))
        return directions
