"""What every reader returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Log:
    """Interactions as they were read: in any order, repeats included."""

    user_ids: pd.Index  # distinct text, in any order
    item_ids: pd.Index
    users: np.ndarray  # int32 positions in user_ids, one for each row
    items: np.ndarray
    times: np.ndarray | None = None  # int64; only the order matters
    values: np.ndarray | None = None  # float32 ratings or labels
    titles: pd.Series | None = None  # text, indexed by distinct item ids
    notes: list[str] = field(default_factory=list)  # sentences on how it was read and what was skipped


@dataclass
class GivenTest:
    """The test set of a ready-made split. Codes are positions in the log's ids, which cover these too."""

    users: np.ndarray  # int32, distinct
    items: np.ndarray
    values: np.ndarray | None = None
    negatives: np.ndarray | None = None  # int32, a row for each user, padded with -1
