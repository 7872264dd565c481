"""Layers of the pretrained encoder that are trained further, and read both sides of a passage together."""

from functools import partial

import torch
from torch import Tensor, nn

from cemt.neural.batches import PassageBatch
from cemt.neural.bert import BertFiles, attend


class Adapter(nn.Module):
    """A frozen linear layer plus a trained one of low rank, which starts at zero (LoRA; Hu et al., 2022)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.narrow = nn.Linear(frozen.in_features, rank, bias=False)
        self.widen = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.widen.weight)

    def forward(self, states: Tensor) -> Tensor:
        return self.frozen(states) + self.widen(self.narrow(states))


class TunedLayers(nn.Module):
    """Runs the encoder's layers after `first`, up to `last`, and gives `hidden` numbers for each piece.

    Those start at zero, so a trained network that gains such layers goes on from where it was.

    Args:
        rank: that of the adapters. Without one, the layers' own weights are trained.
    """

    def __init__(self, bert: BertFiles, hidden: int, first: int, last: int, rank: int | None) -> None:
        super().__init__()
        layers = [bert.layer(number) for number in range(first + 1, last + 1)]
        for layer in layers:
            if rank:
                layer.replace_linears(partial(Adapter, rank=rank))
            else:
                layer.requires_grad_()
        self.layers = nn.ModuleList(layers)
        self.target_mark = nn.Parameter(torch.zeros(bert.width))
        self.output = nn.Linear(bert.width, hidden, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, states: Tensor, batch: PassageBatch) -> Tensor:
        """Map the states of layer `first`, [passages, pieces, width], to [passages, pieces, hidden]."""
        states = states + batch.is_target[..., None] * self.target_mark
        for layer in self.layers:
            states = layer(states, partial(attend, mask=batch.mask[:, None, None]))
        return self.output(states)
