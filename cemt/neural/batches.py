"""Pairs of a source and a translation, as the padded tensors that the network reads."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cemt.neural.passages import Encoded, passages
from cemt.neural.pieces import Pieces
from cemt.ops.ragged import offsets_of

Encode = Callable[[Sequence[np.ndarray]], list[np.ndarray]]  # a `FrozenEncoder`, or a `StateCache`
Pair = tuple[Encoded, Encoded]  # a source and its translation


class PassageBatch(NamedTuple):
    """A row for each passage: its source's pieces, then its translation's, then padding."""

    values: Tensor  # [passages, pieces, layers, width], in int8
    scales: Tensor  # [passages, pieces, layers, 1]
    ids: Tensor  # [passages, pieces], as are the next three
    is_source: Tensor
    is_target: Tensor
    indices: Tensor  # each piece's place when the pairs' sources and translations all lie end to end
    pairs: Tensor  # [passages]: the pair that each is from

    @property
    def mask(self) -> Tensor:
        """Where there is a piece, and no padding."""
        return self.is_source | self.is_target

    def to(self, device: torch.device) -> "PassageBatch":
        return PassageBatch(*(tensor.to(device) for tensor in self))


def encoded(texts: Iterable[Pieces], encode: Encode) -> dict[Pieces, Encoded]:
    """Return the states of each text. One that comes several times, as a source does, is encoded once."""
    distinct = list(dict.fromkeys(texts))
    states = iter(encode([sentence for text in distinct for sentence in text.sentences]))
    by_text = ([*islice(states, len(text.sentence_offsets) - 1)] for text in distinct)
    return {
        text: Encoded(text, np.concatenate(parts) if len(parts) > 1 else parts[0])
        for text, parts in zip(distinct, by_text, strict=True)
    }


class PairPassages:
    """The passages of some pairs, from which batches are taken."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.offsets = offsets_of([len(side) for pair in pairs for side in pair])  # of each text's pieces
        self.passages = [
            (number, passage) for number, pair in enumerate(pairs) for passage in passages(*pair)
        ]
        self.sizes = np.array([passage.size for _, passage in self.passages])

    def batch(self, rows: Sequence[int] | None = None) -> PassageBatch:
        """Return some of the passages, or all, as one batch."""
        rows = range(len(self.passages)) if rows is None else rows
        shape, dtype = (len(rows), self.sizes[rows].max()), self.pairs[0][0].states.dtype
        values, scales = (
            np.zeros(shape + dtype[name].shape, dtype[name].base) for name in ("values", "scales")
        )
        ids, indices, sides = np.zeros((3, *shape), np.int64)
        for row, (number, passage) in enumerate(self.passages[index] for index in rows):
            place = slice(0)
            for side, (text, span) in enumerate(zip(self.pairs[number], passage, strict=True)):
                place = slice(place.stop, place.stop + span.stop - span.start)
                values[row, place], scales[row, place] = (
                    text.states["values"][span],
                    text.states["scales"][span],
                )
                ids[row, place], sides[row, place] = text.pieces.ids[span], side + 1
                indices[row, place] = self.offsets[2 * number + side] + np.arange(span.start, span.stop)
        numbers = np.array([self.passages[index][0] for index in rows])
        return PassageBatch(
            *map(torch.from_numpy, (values, scales, ids, sides == 1, sides == 2, indices, numbers))
        )
