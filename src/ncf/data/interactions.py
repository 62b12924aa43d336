"""Distinct user-item pairs, stored user by user."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array

from ncf.kernels.sorting import occurrences


@dataclass(frozen=True)
class Interactions:
    """User u's items are `items[starts[u]:starts[u + 1]]`, in ascending order."""

    starts: np.ndarray  # int64
    items: np.ndarray  # int32
    n_items: int
    catalogue: int  # items from this one on occur only in rows held out for the test
    times: np.ndarray | None = None
    values: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.items)

    @property
    def n_users(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def users(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_users, dtype=np.int32), self.counts)

    def users_at(self, positions: np.ndarray) -> np.ndarray:
        return (np.searchsorted(self.starts, positions, side="right") - 1).astype(np.int32)

    def popularity(self) -> np.ndarray:
        return occurrences(self.items, self.n_items)

    @cached_property
    def matrix(self) -> csr_array:
        ones = np.ones(len(self), np.float32)
        return csr_array((ones, self.items, self.starts.astype(np.int32)), shape=(self.n_users, self.n_items))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            np.array([self.n_items, self.catalogue]), self.starts, self.items, self.times, self.values
        )

    def row(self, user: int) -> Self:
        span = slice(*self.starts[user : user + 2])
        times, values = (None if column is None else column[span] for column in (self.times, self.values))
        return replace(
            self,
            starts=np.array([0, span.stop - span.start]),
            items=self.items[span],
            times=times,
            values=values,
        )

    def without(self, positions: np.ndarray) -> Self:
        keep = np.ones(len(self), bool)
        keep[positions] = False
        return replace(
            self,
            starts=self.starts - np.searchsorted(np.sort(positions), self.starts),
            items=self.items[keep],
            times=take(self.times, keep),
            values=take(self.values, keep),
        )


def take(column: np.ndarray | None, index: np.ndarray) -> np.ndarray | None:
    if column is None or index.dtype != np.int32:
        return None if column is None else column[index]
    # torch gathers on every core, and without a 64-bit copy of the index.
    source = torch.from_numpy(np.require(column, requirements="W"))
    return source.index_select(0, torch.from_numpy(index)).numpy()


def fingerprint(*arrays: np.ndarray | None) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(b"-" if array is None else np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]
