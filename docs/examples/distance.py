from torch import Tensor, nn, zeros

from ncf.models import Network


class Distance(Network):
    """Users like the items that lie near them."""

    def __init__(self, n_users: int, n_items: int, factors: int) -> None:
        super().__init__(n_users, n_items, width=factors)
        self.bias = nn.Parameter(zeros(1))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.bias - (users.unsqueeze(1) - items).square().sum(-1)
