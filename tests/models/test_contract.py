"""What every model and baseline promises."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import train

import ncf
from ncf.models import Network

DATA = ["data.users=1000", "data.items=200", "data.interactions=20000"]
NEURAL = ["model.factors=8", "trainer.epochs=10", "trainer.patience=null", "trainer.lr=0.01"]
LEARNERS = [
    "model=neumf",
    "model=neumf model.pretrain=false",
    "model=neumf loss=mse loss.negative_weight=0.5",
    "model=neumf loss=softmax trainer.optimizer=rmsprop",
    "model=neumf model.gmf_factors=12 model.layers=[8,24,6]",
    "model=neumf_shared model.factors=32 trainer.batch_size=1024",
    "model=neumf model.ials={factors:10,epochs:5,l2:0.01,missing_weight:0.3,share:[0.3,0.7]}",
    "model=gmf",
    "model=mf",
    "model=mf loss=bpr",
    *(f"model=mlp model.factors=16 model.depth={depth}" for depth in range(1, 5)),
    "model=mlp model.depth=2 model.dropout=0.1 model.batch_norm=true trainer.batch_size=1024",
    "model=itemknn",
    "model=itemknn model.similarity=jaccard",
    "model=ease model.l2=50",
    "model=ials model.factors=10",
    "model=eals model.factors=10 model.missing_weight=50 model.l2=2 model.popularity_exponent=0.3",
]
IMPERSONAL = ["model=pop", "model=mlp model.depth=0"]


@pytest.mark.parametrize("overrides", LEARNERS + IMPERSONAL)
def test_it_learns_saves_and_reloads(overrides, tmp_path):
    neural = any(name in overrides for name in ("mf", "mlp"))
    trained = train(*DATA, *(NEURAL if neural else []), *overrides.split())
    ours, popular = (
        found["test"]["sampled"]["hr@10"] for found in (trained.metrics, trained.metrics["baseline"])
    )
    assert ours == pytest.approx(popular, abs=0.04) if overrides in IMPERSONAL else ours > popular + 0.15

    trained.save(tmp_path / "model")
    loaded = ncf.load(tmp_path / "model")
    lists = loaded.recommend()
    pd.testing.assert_frame_equal(lists, trained.recommend(), check_exact=True)
    assert len(lists) == 10_000
    assert not loaded.known.matrix[
        loaded.user_ids.get_indexer(lists["user"]), loaded.item_ids.get_indexer(lists["item"])
    ].any()

    score, profiles = loaded.model.scorer(), loaded.model.profiles(np.arange(7), loaded.known)
    items = torch.randint(200, (7, 5), generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(
        score(profiles, items), score(profiles, None).gather(1, items), atol=1e-4, rtol=1e-4
    )
    if isinstance(loaded.model, Network):
        torch.testing.assert_close(
            score(profiles, items), loaded.model(profiles, loaded.model.items[items]), atol=1e-4, rtol=1e-4
        )

    history = ["3", "13", "23", "33", "43", "53"]  # one taste
    new = loaded.recommend(history=history)["item"]
    assert not new.isin(history).any()
    if overrides in LEARNERS:
        assert new.str.endswith("3").sum() >= 3  # chance gives one
        assert loaded.similar_items("3", k=5)["item"].str.endswith("3").sum() >= 3
