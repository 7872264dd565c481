"""Many small networks over the same rows, as batched matrices. One costs less than a step's overhead."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cemt.models.calibration import logit
from cemt.models.network import Network

_TRUSTED_SHARE = 0.05


@dataclass(frozen=True)
class Member:
    """One network of a bank. A row holds the features, and then the labels."""

    features: Sequence[int]  # the columns that it sees
    target: int  # the column that it predicts
    hidden: int
    decay: float  # the L2 penalty on its weights, beside the mean loss
    prior: float  # the share of correct rows in training, which a classifier predicts at first
    trusted: Sequence[int] = ()  # columns whose weights bear only a part of the penalty


class Bank(nn.Module):
    """Members share no parameter, so each learns exactly what it would alone.

    The loss is log loss, or for `regression` half the squared error of a standardised target.
    """

    mask: Tensor
    decays: Tensor
    shares: Tensor
    targets: Tensor

    def __init__(self, members: Sequence[Member], features: int, seed: int, regression: bool = False) -> None:
        super().__init__()
        self.members, self.features, self.regression = members, features, regression
        units = 1 + max(member.hidden for member in members)  # Unit 0 is linear.
        weight, mask = torch.zeros(2, len(members), units, features)
        bias, shares = torch.zeros(len(members), units, 1), torch.ones(len(members), 1, features)
        for k, member in enumerate(members):
            seen, generator = list(member.features), torch.Generator().manual_seed(seed)
            mask[k, : 1 + member.hidden, seen] = 1
            weight[k, 1 : 1 + member.hidden, seen] = (
                torch.randn(member.hidden, len(seen), generator=generator) / len(seen) ** 0.5
            )
            shares[k, 0, list(member.trusted)] = _TRUSTED_SHARE
            bias[k, 0] = 0 if regression else logit(member.prior)
        self.weight = nn.Parameter(weight.clone())  # [members, units, features]
        self.bias = nn.Parameter(bias)  # [members, units, 1]
        self.output = nn.Parameter(torch.zeros(len(members), 1, units - 1))  # [members, 1, hidden]
        self.register_buffer("mask", mask.clone())
        self.register_buffer("decays", torch.tensor([member.decay for member in members]).view(-1, 1, 1))
        self.register_buffer("shares", shares)
        self.register_buffer("targets", torch.tensor([member.target for member in members]))

    def _units(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The units' outputs, [members, units, rows], and the logits, [members, 1, rows]."""
        units = torch.mm(self.weight.flatten(0, 1), rows[:, : self.features].T)
        units = units.unflatten(0, self.bias.shape[:2])
        units += self.bias
        units[:, 1:].relu_()
        return units, torch.baddbmm(units[:, :1], self.output, units[:, 1:])

    def forward(self, rows: Tensor) -> Tensor:
        """[rows, columns] to logits, [members, rows]."""
        return self._units(rows)[1].squeeze(1)

    def labels(self, rows: Tensor) -> Tensor:
        return rows.T.index_select(0, self.targets)

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        if self.regression:
            return (outputs - labels).square() / 2
        return nn.functional.binary_cross_entropy_with_logits(outputs, labels, reduction="none")

    @torch.no_grad()
    def set_gradients(self, rows: Tensor) -> None:
        """Those of each mean loss and its penalty. At this size, autograd costs as much again."""
        units, logits = self._units(rows)
        errors = (
            (logits if self.regression else logits.sigmoid_())
            .sub_(self.labels(rows).unsqueeze(1))
            .div_(len(rows))
        )
        self.output.grad = torch.bmm(errors, units[:, 1:].mT).addcmul_(self.output, self.decays)
        # `units` becomes the gradient of each unit's input, but for the factor of its output weight.
        units[:, 0] = 1
        units.sign_().mul_(errors)
        factors = nn.functional.pad(self.output, (1, 0), value=1).mT
        self.bias.grad = units.sum(2, keepdim=True).mul_(factors)
        gradient = torch.mm(units.flatten(0, 1), rows[:, : self.features]).view_as(self.weight)
        self.weight.grad = (
            gradient.mul_(factors).mul_(self.mask).addcmul_(self.weight, self.decays * self.shares)
        )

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
