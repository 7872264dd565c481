"""A bidirectional GRU tagger over the features of a sentence's words."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class GRUTagger(nn.Module):
    """Judges each word by its own features and by those of the words on both sides of it.

    Args:
        inputs: the number of features of a word.
        hidden: the size of a word's projection, and of the GRU's state in each direction.
        layers: how many GRU layers are stacked.
        dropout: the share of the hidden values that are dropped in training.
    """

    def __init__(self, inputs: int, hidden: int = 32, layers: int = 1, dropout: float = 0.1) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout))
        self.gru = nn.GRU(hidden, hidden, layers, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(inputs + 3 * hidden, 1)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        words = self.project(features)  # [sentences, length, hidden]
        packed = pack_padded_sequence(words, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        context, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=mask.shape[1])
        return self.output(torch.cat([features, words, self.dropout(context)], dim=2)).squeeze(2)
