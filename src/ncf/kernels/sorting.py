"""Sort tens of millions of user-item pairs in about the time that it takes to read them."""

import numpy as np
import torch
from numpy import ndarray

from ncf.kernels.jit import kernel
from ncf.kernels.threads import in_parallel, share


def sort_pairs(
    users: ndarray, items: ndarray, new_users: ndarray, new_items: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """The pairs, renumbered and sorted, and where each came from."""
    item_bits, position_bits = len(new_items).bit_length(), len(users).bit_length()
    if len(new_users).bit_length() + item_bits + position_bits > 63:
        users, items = new_users[users], new_items[items]
        order = np.argsort(users.astype(np.int64) << item_bits | items).astype(np.int32)
        return users[order], items[order], order
    # numpy sorts numbers several times faster than it finds their order, so each key carries its position.
    keys, threads = np.empty(len(users), np.int64), torch.get_num_threads()
    in_parallel(_pack, threads, keys, users, items, new_users, new_items, item_bits, position_bits)
    keys.sort()
    users, items, order = (np.empty(len(keys), np.int32) for _ in range(3))
    in_parallel(_unpack, threads, keys, users, items, order, item_bits, position_bits)
    return users, items, order


@kernel
def _pack(
    thread: int,
    threads: int,
    keys: ndarray,
    users: ndarray,
    items: ndarray,
    new_users: ndarray,
    new_items: ndarray,
    item_bits: int,
    position_bits: int,
) -> None:
    for row in range(*share(len(keys), thread, threads)):
        keys[row] = (
            np.int64(new_users[users[row]]) << item_bits | new_items[items[row]]
        ) << position_bits | row


@kernel
def _unpack(
    thread: int,
    threads: int,
    keys: ndarray,
    users: ndarray,
    items: ndarray,
    order: ndarray,
    item_bits: int,
    position_bits: int,
) -> None:
    for row in range(*share(len(keys), thread, threads)):
        pair = keys[row] >> position_bits
        users[row], items[row] = pair >> item_bits, pair & (1 << item_bits) - 1
        order[row] = keys[row] & (1 << position_bits) - 1


@kernel
def occurrences(codes: ndarray, count: int) -> ndarray:
    """`np.bincount`, without its 64-bit copy of the codes."""
    found = np.zeros(count, np.int64)
    for code in codes:
        found[code] += 1
    return found
