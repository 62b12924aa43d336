"""The torch engine: any network, on any device, over any number of processes."""

import torch
from torch import Tensor

from ncf import distributed
from ncf.config.training import LossSettings, Recipe
from ncf.models import Network
from ncf.models.packing import Link
from ncf.training.engines.base import Engine
from ncf.training.losses import group_losses
from ncf.training.optimizers import Steps, update
from ncf.training.sampler import Groups, Sampler


class AutogradEngine(Engine):
    def __init__(
        self,
        model: Network,
        loss: LossSettings,
        recipe: Recipe,
        sampler: Sampler,
        bfloat16: bool = False,
        compiled: bool = False,
    ) -> None:
        super().__init__(model, loss, recipe, sampler)
        self.bfloat16 = bfloat16
        self.forward = torch.compile(model) if compiled else model
        self.table, self.links = model.users.new_zeros(len(self.current), 3, model.users.shape[1]), []
        self.link_embeddings(slice(None), slice(None))

        # The dense parameters become views of one array, which one update serves.
        dense = model.dense_parameters()
        self.parameters, sizes = list(dense.values()), [parameter.numel() for parameter in dense.values()]
        self.dense = self.table.new_zeros(3, sum(sizes))
        self.dense_l2 = self.table.new_zeros(sum(sizes))
        for (name, parameter), held, l2 in zip(
            dense.items(), self.dense.split(sizes, 1), self.dense_l2.split(sizes), strict=True
        ):
            held = held.view(3, *parameter.shape)
            parameter.data = held[0].copy_(parameter.detach())
            self.links.append(Link(name, slice(None), held))
            l2.fill_(self.decay(name))

    def apply(self, groups: Groups, steps: Steps, step: int) -> float:
        ids = torch.cat([groups.users[:, None], groups.items], 1).long()
        batches = zip(
            ids.split(self.groups_per_step), groups.targets.split(self.groups_per_step), strict=True
        )
        losses = [
            self._step(*batch, index, float(steps.sizes[index])) for index, batch in enumerate(batches, step)
        ]
        distributed.average(self.model.buffers())
        return float(distributed.add_up(torch.stack(losses).double().sum()))

    def _step(self, ids: Tensor, targets: Tensor, step: int, size: float) -> Tensor:
        """`ids` holds a user and then that user's items in each row."""
        rows, places = ids.unique(return_inverse=True)
        held = self.table.index_select(0, rows)
        state = held.transpose(0, 1)
        self.catch_up(state, self.current.index_select(0, rows), step)

        loss, row_gradient, dense_gradient = self._gradients(
            state[0], distributed.share(places), distributed.share(targets), len(ids)
        )
        if distributed.size() > 1:
            both = distributed.add_up(torch.cat([row_gradient.flatten(), dense_gradient]))
            row_gradient, dense_gradient = (
                both[: row_gradient.numel()].view_as(row_gradient),
                both[row_gradient.numel() :],
            )

        update(self.rule, state, row_gradient, size)
        update(self.rule, self.dense, dense_gradient.addcmul_(self.dense[0], self.dense_l2), size)
        self.table.index_copy_(0, rows, held)
        self.current.index_fill_(0, rows, step + 1)
        return loss

    def _gradients(
        self, vectors: Tensor, places: Tensor, targets: Tensor, groups: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        user_places, item_places = places[:, 0], places[:, 1:].flatten()
        shape, examples = (len(places), places.shape[1] - 1, vectors.shape[1]), groups * (places.shape[1] - 1)
        users = vectors.index_select(0, user_places).requires_grad_()
        items = vectors.index_select(0, item_places).view(shape).requires_grad_()
        if self.bfloat16:
            with torch.autocast(vectors.device.type, torch.bfloat16):
                logits = self.forward(users, items).float()
        else:
            logits = self.forward(users, items)
        loss = group_losses(logits, targets, self.loss).sum()
        inputs = [users, items, *self.parameters]
        to_users, to_items, *to_dense = torch.autograd.grad(loss / examples, inputs, materialize_grads=True)

        row_gradient = vectors.new_zeros(vectors.shape)
        row_gradient.index_add_(0, user_places, to_users.addcmul(users.detach(), self.l2, value=1 / groups))
        to_items = to_items.addcmul(items.detach(), self.l2, value=1 / examples)
        row_gradient.index_add_(0, item_places, to_items.flatten(end_dim=1))
        dense_gradient = torch.cat([gradient.flatten() for gradient in to_dense] or [self.dense_l2])
        return loss.detach(), row_gradient, dense_gradient
