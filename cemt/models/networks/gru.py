"""A bidirectional GRU tagger over the features of a sentence's words."""

import torch
from torch import Tensor, nn

_KNOT = 0.5  # in standard deviations
_MEAN_PAST_KNOT = 0.2  # that of relu(x - _KNOT), for a standard normal x


class GRUTagger(nn.Module):
    """Judges each word by its features and by those of the words on both sides of it.

    Args:
        inputs: the number of features of a word.
        hidden: the size of the GRU's state in each direction. A word's projection is four times as large.
        layers: how many GRU layers each direction has.
        dropout: the share of the inputs and hidden values that are dropped in training.
    """

    def __init__(self, inputs: int, hidden: int = 32, layers: int = 1, dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(3 * inputs, 4 * hidden)
        self.left_to_right = nn.GRU(4 * hidden, hidden, layers, batch_first=True)
        self.right_to_left = nn.GRU(4 * hidden, hidden, layers, batch_first=True)
        self.output = nn.Linear(6 * hidden, 1)
        self.shortcut = nn.Linear(3 * inputs, 1, bias=False)
        nn.init.zeros_(self.shortcut.weight)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        # Each feature also enters by how far it is above and below the middle, so its effect can bend.
        tails = torch.cat([features - _KNOT, -_KNOT - features], dim=2).relu() - _MEAN_PAST_KNOT
        features = self.dropout(torch.cat([features, tails], dim=2))
        words = self.dropout(self.project(features).relu())  # [sentences, length, 4 * hidden]
        before, _ = self.left_to_right(words)
        after, _ = self.right_to_left(_reversed(words, mask))
        context = self.dropout(torch.cat([before, _reversed(after, mask)], dim=2))
        return (self.shortcut(features) + self.output(torch.cat([words, context], dim=2))).squeeze(2)


def _reversed(words: Tensor, mask: Tensor) -> Tensor:
    """Reverse each sentence, and leave its padding at the end. On a CPU this is quicker than packing."""
    length = mask.shape[1]
    positions = (mask.sum(1, keepdim=True) - 1 - torch.arange(length, device=mask.device)) % length
    return words.gather(1, positions.unsqueeze(2).expand_as(words))
