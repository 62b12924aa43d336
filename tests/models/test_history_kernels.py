"""The history model's kernels against torch, and its batches against their definitions."""

import numpy as np
import pytest
import torch

from ncf.data.events import Events
from ncf.learners.history import optimizer
from ncf.learners.history.batches import Epoch, Negatives, inclusion_chances, trainable_rows
from ncf.learners.history.loss import batch_loss
from ncf.learners.history.optimizer import Step, TouchedRows
from ncf.models import Blueprint
from ncf.models.history.fused import FusedPasses
from ncf.models.history.passes import Passes
from ncf.models.history.sequences import Sequences
from ncf.models.history.tables import Descriptions

ITEMS = 50
SHAPE = {"factors": 32, "blocks": 2, "length": 20, "gaps": True, "input_dropout": 0.0, "dropout": 0.0}


def some_events(counts=(1, 2, 45, 0, 7, 30, 3)):
    """With repeats, ties and weights."""
    random, size = np.random.default_rng(0), sum(counts)
    return Events(
        np.cumsum([0, *counts]),
        random.integers(ITEMS, size=size, dtype=np.int32),
        ITEMS,
        times=np.cumsum(random.choice([0, 10**6, 10**11], size)),
        weights=random.uniform(0.5, 3, size).astype(np.float32),
        calendar=True,
    )


def whole_epoch(events, negatives=ITEMS, length=21, repeats=False, seed=0):
    chances = inclusion_chances(events.popularity() + 1.0, negatives)
    return Epoch(events, chances, length, repeats, seed).batch(0, trainable_rows(events))


def scrambled_model():
    """No weight is zero or one, so none hides a mistake."""
    model, random = Blueprint("History", SHAPE).build(1, ITEMS, seed=0), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.detach().add_(0.1 * torch.randn(parameter.shape, generator=random))
    return model


def loss_and_gradients(model, batch, precision, fused):
    loss = batch_loss(model, batch, precision, fused)
    return [loss.detach(), *(each.to_dense() for each in torch.autograd.grad(loss, list(model.parameters())))]


@pytest.mark.parametrize(
    ("negatives", "repeats", "precision", "tolerance"),
    [(20, False, torch.float32, 1e-4), (ITEMS, True, torch.float32, 1e-4), (20, False, torch.bfloat16, 0.05)],
)
def test_the_kernels_give_the_gradients_of_autograd(negatives, repeats, precision, tolerance):
    model, batch = scrambled_model(), whole_epoch(some_events(), negatives, repeats=repeats)
    wanted = loss_and_gradients(model, batch, torch.float32, fused=False)
    for ours, theirs in zip(loss_and_gradients(model, batch, precision, fused=True), wanted, strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


@pytest.mark.parametrize("repeats", [False, True])
def test_the_loss_is_the_weighted_cross_entropy_over_items_that_may_come_next(repeats):
    events, model = some_events([12]), scrambled_model()
    batch = whole_epoch(events, repeats=repeats)
    items, weights = batch.sequences.items, batch.sequences.weights
    users = model(model.vectors_of(items)[0], Passes(batch.sequences)).detach()
    wanted = 0
    for row, target in enumerate(items[1:]):
        logits = model.item_vectors() @ users[row] + model.biases.weight.detach()[:, 0]
        if not repeats:
            logits[np.setdiff1d(items[: row + 1], target)] = -torch.inf
        wanted -= logits.log_softmax(0)[target].item() * weights[row + 1] / weights.mean()
    assert batch_loss(model, batch, torch.float32, fused=True).item() == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("kind", [Passes, FusedPasses])
def test_dropout_keeps_the_mean_and_its_gradient_drops_the_same_numbers(kind):
    passes = kind(Sequences(np.array([0, 500]), np.zeros(500), None, None), np.random.default_rng(0))
    branch, gain = torch.ones(500, 32, requires_grad=True), torch.ones(32)
    stream = torch.zeros_like(branch, requires_grad=True)
    summed, normalised = passes.add_and_normalise(stream, branch, gain, 0.25)
    assert summed.mean().item() == pytest.approx(1, abs=0.02)
    assert (summed == 0).float().mean(0).sub(0.25).abs().max() < 0.07
    (summed + normalised * torch.arange(32)).sum().backward()
    torch.testing.assert_close(branch.grad, stream.grad * summed.detach())
    assert not torch.equal(summed, passes.add_and_normalise(stream, branch, gain, 0.25)[0])


@pytest.mark.parametrize("threads", [1, 3])
def test_both_row_updates_agree_and_leave_other_rows_alone(threads, monkeypatch):
    monkeypatch.setattr(optimizer, "NUMBERS_FOR_A_JOB", 10)
    random = torch.Generator().manual_seed(0)
    start = torch.randn(300, 5, generator=random)
    tables = [TouchedRows(start.clone(), fused) for fused in (True, False)]
    for number in range(1, 9):
        rows, gradients = torch.randint(200, (120,), generator=random), torch.randn(120, 5, generator=random)
        for table in tables:
            for job in table.jobs(rows, gradients.clone(), Step(number, 0.1, 0.05), threads):
                job()
    torch.testing.assert_close(tables[0].weights, tables[1].weights, atol=1e-4, rtol=1e-4)
    assert torch.equal(tables[0].weights[200:], start[200:])


def test_features_have_the_gradient_of_autograd():
    random, described = torch.Generator().manual_seed(0), Descriptions(9, 30, 4, 6)
    described.terms.random_(20, generator=random)
    described.weights[:, :3].normal_(generator=random)
    vectors = described.vectors.weight
    vectors.detach().normal_(generator=random)
    items = np.array([3, 0, 3, 8])
    plain = (vectors[described.terms[items]] * described.weights[items, :, None]).sum(1)
    ours, theirs = (
        torch.autograd.grad(each.square().sum(), vectors)[0] for each in (described(items), plain)
    )
    torch.testing.assert_close(ours.to_dense(), theirs)


def test_corrected_negatives_are_distinct_and_stand_for_the_whole_catalogue():
    negatives = Negatives(inclusion_chances(np.arange(1.0, 101) ** 3, 40), np.random.default_rng(0))
    stood_for = np.zeros(100)
    for phase in (np.arange(2000) + 0.5) / 2000:
        items, corrections = negatives.draw(phase)
        assert len(set(items[:40])) == 40
        np.add.at(stood_for, items, np.exp(corrections) / 2000)
        columns = negatives.columns(np.arange(100), phase, items)
        assert np.array_equal(columns[items[:40]], np.arange(40)) and (columns >= 0).sum() == 40
    np.testing.assert_allclose(stood_for[25:], 1, rtol=0.05)


def test_an_epoch_holds_each_event_once_in_order_and_shuffles_only_ties():
    events = Events(
        np.array([0, 1, 60]), np.arange(60, dtype=np.int32), 60, np.arange(60) // 3, calendar=True
    )
    orders = set()
    for seed in range(3):
        sequences = whole_epoch(events, length=10, seed=seed).sequences
        assert sorted(sequences.items) == list(range(1, 60)) and sequences.longest == 10
        for piece in np.split(sequences.items, sequences.starts[1:-1]):
            assert set(np.diff(piece // 3)) <= {0, 1}
        orders.add(tuple(whole_epoch(events, length=100, seed=seed).sequences.items))
    assert len(orders) == 3


def test_items_from_before_a_piece_are_no_rivals():
    events = Events(np.array([0, 40]), np.arange(40, dtype=np.int32), ITEMS, np.arange(40))
    batch = whole_epoch(events, length=10)
    for first in batch.sequences.starts[:-1]:
        barred = batch.negatives[batch.known_columns[batch.known_rows == first]]
        assert sorted(barred) == list(range(batch.sequences.items[first] + 1))
