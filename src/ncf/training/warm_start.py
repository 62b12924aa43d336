"""Start from a saved model on data that has more users and items."""

import torch

from ncf.data.dataset import Dataset
from ncf.data.interactions import fingerprint
from ncf.errors import NcfError
from ncf.models import Network
from ncf.saved_model import SavedModel
from ncf.training.stages import Fitted, typical_new_item


def grown(earlier: SavedModel, data: Dataset, seed: int) -> Fitted:
    """Known ids keep their vectors. New ones start near the average user, or near a rare item."""
    if not isinstance(earlier.model, Network):
        raise NcfError(
            f"init_from needs a neural model. {earlier.blueprint.architecture} is solved afresh each time."
        )
    weights, random = earlier.model.state_dict(), torch.Generator().manual_seed(seed)
    for name, old_ids, ids, typical in [
        ("users", earlier.data.user_ids, data.user_ids, weights["users"].mean(0)),
        (
            "items",
            earlier.data.item_ids,
            data.item_ids,
            typical_new_item(weights["items"], earlier.data.rows),
        ),
    ]:
        table = typical + 0.01 * torch.randn(len(ids), len(typical), generator=random)
        table[ids.get_indexer(old_ids)] = weights[name]
        weights[name] = table
    return Fitted(
        earlier.blueprint, weights, fingerprint(*(weights[name].numpy() for name in sorted(weights)))
    )
