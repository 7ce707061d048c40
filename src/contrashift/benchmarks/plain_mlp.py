"""The MLP as an ordinary `torch.nn` loop: what the engines are tested and timed against."""

import math

import numpy as np
import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.models.mlp import MlpSettings
from contrashift.models.mlp.network import Network, network_class, starting_network, visiting_order


class _SmoothUnit(nn.Module):
    """The smooth unit, written independently of the one in `network.py`, which it checks."""

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        t = nn.functional.hardtanh(z / 2)
        return z * (2 + 3 * t - t**3) / 4


class PlainMlp(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.smooth = network.smooth
        unit = _SmoothUnit if network.smooth else nn.ReLU
        self.p = nn.Embedding.from_pretrained(torch.tensor(network.p), freeze=False)
        self.q = nn.Embedding.from_pretrained(torch.tensor(network.q), freeze=False)
        self.layers = nn.Sequential(
            _linear(np.concatenate([network.w_p, network.w_q]), network.b_1),
            unit(),
            _linear(network.w_2, network.b_2),
            unit(),
            _linear(network.w_3[:, None], network.b_3),
        )

    def forward(self, users: torch.Tensor, items: torch.Tensor) -> torch.Tensor:
        return self.layers(torch.cat([self.p(users), self.q(items)], dim=1))[:, 0]

    def network(self) -> Network:
        p, q, w_1, b_1, w_2, b_2, w_3, b_3 = (value.detach().numpy() for value in self.parameters())
        w_p, w_q = np.split(w_1.T, 2)
        return network_class(self.smooth)(p, q, w_p, w_q, b_1, w_2.T, b_2, w_3[0], b_3)


def train_plainly(
    ratings: Ratings, settings: MlpSettings, removed: Ints, dtype: type = np.float32
) -> Network:
    """Train with torch. A removed rating leaves its batch, and the others keep their weight."""
    mlp = PlainMlp(starting_network(ratings, settings).astype(dtype))
    adam = torch.optim.Adam(
        mlp.parameters(), settings.learning_rate, eps=settings.epsilon, fused=True
    )
    steps = settings.epochs * math.ceil(len(ratings) / settings.batch_size)
    schedule = LambdaLR(adam, lambda step: 2 - 2 * step / steps if settings.smooth else 1)
    users, items = torch.tensor(ratings.users).long(), torch.tensor(ratings.items).long()
    values = torch.tensor(ratings.values.astype(dtype))
    kept = torch.ones(len(ratings), dtype=torch.bool)
    kept[torch.tensor(removed, dtype=torch.long)] = False
    for epoch in range(settings.epochs):
        order = torch.tensor(visiting_order(ratings, settings, epoch))
        for whole in order.split(settings.batch_size):
            batch = whole[kept[whole]]
            scores = mlp(users[batch], items[batch])
            loss = nn.functional.mse_loss(scores, values[batch], reduction="sum") / len(whole)
            adam.zero_grad()
            loss.backward()
            adam.step()
            schedule.step()
    return mlp.network()


def _linear(weights: np.ndarray, bias: np.ndarray) -> nn.Linear:
    layer = nn.Linear(weights.shape[0], weights.shape[1], device="meta")
    layer.weight = nn.Parameter(torch.tensor(weights.T.copy()))
    layer.bias = nn.Parameter(torch.tensor(bias))
    return layer
