"""Neural Collaborative Filtering. `fit` trains on a DataFrame, and `load` opens a saved model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ncf.errors import NcfError

if TYPE_CHECKING:
    from ncf.api import Recommender, fit, load

__all__ = ["NcfError", "Recommender", "fit", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `ncf-train --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("ncf.api"), name)
    raise AttributeError(f"module 'ncf' has no attribute {name!r}")
