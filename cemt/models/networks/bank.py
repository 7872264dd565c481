"""Many small MLPs that read the same rows, computed together as batched matrix products.

One such MLP costs less than the overhead of a training step, so the paper's study trains dozens at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Member:
    """One MLP of a bank: a linear unit plus a weighted sum of `hidden` rectified units."""

    columns: Sequence[int]  # the inputs that it reads
    hidden: int
    initial_logit: float = 0.0  # its output before training


class Bank(nn.Module):
    """A network with one output for each member.

    Members share no parameter, so each learns exactly what it would alone. The first dimension of every
    parameter is the member. Unit 0 of a member is its linear unit.
    """

    connected: Tensor  # 1 for each weight that a member really has

    def __init__(self, inputs: int, members: Sequence[Member], seed: int = 0) -> None:
        super().__init__()
        self.members = members
        units = 1 + max(member.hidden for member in members)
        weight = torch.zeros(len(members), units, inputs)
        bias = torch.zeros(len(members), units, 1)
        connected = torch.zeros_like(weight)
        for index, member in enumerate(members):
            columns = list(member.columns)
            draws = torch.randn(member.hidden, len(columns), generator=torch.Generator().manual_seed(seed))
            weight[index, 1 : 1 + member.hidden, columns] = draws / len(columns) ** 0.5
            connected[index, : 1 + member.hidden, columns] = 1
            bias[index, 0] = member.initial_logit
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(bias)
        self.output = nn.Parameter(torch.zeros(len(members), 1, units - 1))
        self.register_buffer("connected", connected)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """Return logits of [sentences, length, members]. Each row is judged alone, so no mask is needed."""
        weight = (self.weight * self.connected).flatten(0, 1)
        units = torch.addmm(self.bias.flatten(0, 1), weight, features.flatten(0, 1).T)
        units = units.unflatten(0, self.bias.shape[:2])  # [members, units, rows]
        linear, hidden = units.split([1, self.output.shape[2]], dim=1)
        logits = torch.baddbmm(linear, self.output, hidden.relu())  # [members, 1, rows]
        return logits.squeeze(1).T.unflatten(0, features.shape[:2])

    def weights_of(self, index: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return one member's input weights, biases and output weights, without the bank's padding."""
        member = self.members[index]
        return (
            self.weight[index, : 1 + member.hidden, list(member.columns)],
            self.bias[index, : 1 + member.hidden, 0],
            self.output[index, 0, : member.hidden],
        )
