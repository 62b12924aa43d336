"""Every model that ranks, behind one scoring interface."""

from ncf.models.als import ALS
from ncf.models.base import Likeness, Model, Scorer, Solved
from ncf.models.blueprint import Blueprint, Fitted
from ncf.models.content import Content
from ncf.models.counts import Again, Popularity, Trending
from ncf.models.ease import EASE
from ncf.models.fused import Fused
from ncf.models.history.base import HistoryModel
from ncf.models.history.encoders import History, SASRec
from ncf.models.neighbours import Follows, ItemKNN
from ncf.models.network import Network
from ncf.models.neumf import NeuMF, SharedNeuMF

__all__ = [
    "ALS",
    "EASE",
    "Again",
    "Blueprint",
    "Content",
    "Fitted",
    "Follows",
    "Fused",
    "History",
    "HistoryModel",
    "ItemKNN",
    "Likeness",
    "Model",
    "Network",
    "NeuMF",
    "Popularity",
    "SASRec",
    "Scorer",
    "SharedNeuMF",
    "Solved",
    "Trending",
]
