"""Many small networks over the same rows, as batched matrices. One costs less than a step's overhead."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cemt.models.calibration import logit
from cemt.models.network import Network


@dataclass(frozen=True)
class Member:
    """One network of a bank. A row holds the features, and then the labels."""

    features: Sequence[int]  # the columns that it sees
    target: int  # the column that it predicts
    hidden: int
    decay: float  # the L2 penalty on its weights, beside the mean loss
    prior: float  # the share of correct rows in training, which is what it predicts at first


class Bank(nn.Module):
    """Members share no parameter, so each learns exactly what it would alone."""

    mask: Tensor
    decays: Tensor
    targets: Tensor

    def __init__(self, members: Sequence[Member], features: int, seed: int) -> None:
        super().__init__()
        self.members, self.features = members, features
        units = 1 + max(member.hidden for member in members)  # Unit 0 is linear.
        weight, mask = torch.zeros(2, len(members), units, features)
        bias = torch.zeros(len(members), units, 1)
        for k, member in enumerate(members):
            seen, generator = list(member.features), torch.Generator().manual_seed(seed)
            mask[k, : 1 + member.hidden, seen] = 1
            weight[k, 1 : 1 + member.hidden, seen] = (
                torch.randn(member.hidden, len(seen), generator=generator) / len(seen) ** 0.5
            )
            bias[k, 0] = logit(member.prior)
        self.weight = nn.Parameter(weight.clone())  # [members, units, features]
        self.bias = nn.Parameter(bias)  # [members, units, 1]
        self.output = nn.Parameter(torch.zeros(len(members), 1, units - 1))  # [members, 1, hidden]
        self.register_buffer("mask", mask.clone())
        self.register_buffer("decays", torch.tensor([member.decay for member in members]).view(-1, 1, 1))
        self.register_buffer("targets", torch.tensor([member.target for member in members]))

    def forward(self, rows: Tensor) -> Tensor:
        """[rows, columns] to logits, [members, rows]."""
        members, units, _ = self.weight.shape
        sums = torch.addmm(self.bias.flatten(0, 1), self.weight.flatten(0, 1), rows[:, : self.features].T)
        linear, hidden = sums.view(members, units, -1).split([1, units - 1], 1)
        return torch.baddbmm(linear, self.output, hidden.relu()).squeeze(1)

    def labels(self, rows: Tensor) -> Tensor:
        return rows.T[self.targets]

    @torch.no_grad()
    def constrain(self) -> None:
        """Add the penalty to the gradients, and keep at 0 the weights that a member does not have."""
        assert self.weight.grad is not None and self.output.grad is not None
        self.weight.grad.mul_(self.mask).addcmul_(self.weight, self.decays)
        self.output.grad.addcmul_(self.output, self.decays)

    @torch.no_grad()
    def network(self, k: int) -> Network:
        """A copy of member k, over its own features alone."""
        member = self.members[k]
        units = 1 + member.hidden
        parts = (
            self.weight[k, :units, list(member.features)],
            self.bias[k, :units, 0],
            self.output[k, 0, : member.hidden],
        )
        return Network(*(part.detach().cpu().numpy().copy() for part in parts))
