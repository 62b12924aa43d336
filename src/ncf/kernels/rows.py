"""Kernels over each user's row of interactions."""

import numpy as np
from numpy import ndarray

from ncf.kernels.jit import kernel
from ncf.kernels.threads import share

SEARCHES = 256  # run side by side, so that none waits for memory or for a branch


@kernel
def nth_unseen(
    thread: int,
    threads: int,
    items: ndarray,
    draws: ndarray,
    users: ndarray,
    starts: ndarray,
    unseen_before: ndarray,
    catalogue: int,
) -> None:
    """Fill the last columns of `items` as `ncf.data.sampling.UnseenItems.at` describes."""
    first, stop = share(len(users), thread, threads)
    count, skipped = draws.shape[1], items.shape[1] - draws.shape[1]
    height = SEARCHES // max(count, 1) + 1
    ranks, lows, sizes = (
        np.empty(height * count, np.int32),
        np.empty(height * count, np.uint32),
        np.empty(height * count, np.uint32),
    )
    for block in range(first, stop, height):
        rows, longest = min(height, stop - block), 0
        for i in range(rows):
            start = starts[users[block + i]]
            size = starts[users[block + i] + 1] - start
            longest = max(longest, size)
            for j in range(count):
                ranks[i * count + j] = np.uint32(draws[block + i, j]) % np.uint32(max(catalogue - size, 1))
                lows[i * count + j], sizes[i * count + j] = start if size else 0, size
        while longest > 1:
            longest -= longest >> 1
            for k in range(rows * count):
                half = sizes[k] >> np.uint32(1)
                lows[k] += half * np.uint32(unseen_before[lows[k] + half] <= ranks[k])
                sizes[k] -= half
        for i in range(rows):
            start = starts[users[block + i]]
            for j in range(count):
                k = i * count + j
                passed = lows[k] - start + (unseen_before[lows[k]] <= ranks[k]) if sizes[k] else 0
                items[block + i, skipped + j] = ranks[k] + passed


@kernel
def latest_two(
    thread: int,
    threads: int,
    found: ndarray,
    starts: ndarray,
    items: ndarray,
    times: ndarray,
    user_hashes: ndarray,
    item_hashes: ndarray,
) -> None:
    """Fill `found` with the positions of each user's latest row and the one before it, or -1.

    A hash of the two ids breaks ties, so neither the order of the rows nor that of the ids matters.
    """
    for user in range(*share(len(found), thread, threads)):
        latest = before = (np.iinfo(np.int64).min, np.uint64(0), -1)
        for position in range(starts[user], starts[user + 1]):
            if times[position] < before[0]:
                continue
            mixed = (user_hashes[user] + item_hashes[items[position]]) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            row = (times[position], mixed, position)
            if row > latest:
                latest, before = row, latest
            elif row > before:
                before = row
        found[user, 0], found[user, 1] = latest[2], before[2]


@kernel
def weigh_by_age(starts: ndarray, times: ndarray, weight_at_age: ndarray) -> ndarray:
    """Each row's weight, where a user's latest row has age 0. Rows of equal time share their weights."""
    weights = np.empty(len(times), np.float32)
    for user in range(len(starts) - 1):
        own = times[starts[user] : starts[user + 1]]
        order, age = np.argsort(own)[::-1], 0
        while age < len(own):
            stop = age + 1
            while stop < len(own) and own[order[stop]] == own[order[age]]:
                stop += 1
            shared = weight_at_age[age:stop].mean()
            for position in order[age:stop]:
                weights[starts[user] + position] = shared
            age = stop
    return weights
