"""From the ids of a request to a model's rows."""

import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from ncf.data.ids import Ids, Vocabulary, some, texts
from ncf.errors import NcfError, NcfWarning

Unknown = Literal["error", "popular"]
Warn = Callable[[str], None]  # is told what part of a request was set aside


def python_warning(message: str) -> None:
    warnings.warn(message, NcfWarning, stacklevel=2)


class UnknownIdsError(NcfError):
    """`without_examples` is the message for someone who should not be shown the model's own ids."""

    def __init__(self, cause: str, examples: str = "", mend: str = "") -> None:
        super().__init__(" ".join(filter(None, [cause, examples, mend])))
        self.without_examples = f"{cause} {mend}".strip()


class Lookup:
    def __init__(self, user_ids: pd.Index, item_ids: pd.Index) -> None:
        self.users, self.items = Vocabulary(user_ids), Vocabulary(item_ids)

    def find_users(self, users: Ids | None, unknown: Unknown) -> tuple[np.ndarray, np.ndarray]:
        """The names and the rows of `users`, or of everyone. An unknown user's row is -1."""
        if unknown not in ("error", "popular"):
            raise NcfError(f"unknown={unknown!r} should be 'error' or 'popular'.")
        if users is None:
            return self.users.ids, np.arange(len(self.users))
        names = texts(users)
        rows = self.users.find(names)
        if (rows >= 0).all():
            return self.users.ids[rows], rows
        if unknown == "error":
            mend = "Give a new user's items as history, or set unknown=popular."
            raise UnknownIdsError(f"Unknown users: {_missing(names, rows)}.", _examples(self.users), mend)
        return self.users.respelt(names), rows

    def find_items(self, items: Ids) -> np.ndarray:
        """All of them must be known."""
        names = texts(items)
        rows = self.items.find(names)
        if (rows < 0).any():
            raise UnknownIdsError(f"Unknown items: {_missing(names, rows)}.", _examples(self.items))
        return rows

    def find_some_items(self, items: Ids, role: str, warn: Warn, *, one_needed: bool) -> np.ndarray:
        """An unknown item's row is -1."""
        names = texts(items)
        rows = self.items.find(names)
        if one_needed and not names:
            raise NcfError(f"{role} is empty.")
        if one_needed and (rows < 0).all():
            cause = f"The model knows none of the items in {role}: {_missing(names, rows)}."
            raise UnknownIdsError(cause, _examples(self.items))
        if (rows < 0).any():
            warn(f"Skipped unknown items in {role}: {_missing(names, rows)}. {_examples(self.items)}")
        return rows

    def banned(self, allow: Ids | None, deny: Ids | None, warn: Warn) -> np.ndarray | None:
        """Whether each item is to stay out of every list."""
        if allow is None and deny is None:
            return None
        banned = np.full(len(self.items), allow is not None)
        for role, ids in [("allow", allow), ("deny", deny)]:
            if ids is not None:
                rows = self.find_some_items(ids, role, warn, one_needed=role == "allow")
                banned[rows[rows >= 0]] = role == "deny"
        return banned


def _missing(names: list[str], rows: np.ndarray) -> str:
    return some(np.array(names, object)[rows < 0])


def _examples(known: Vocabulary) -> str:
    return f"The model's ids look like {known.examples()}."
