"""The network that judges a translation from the encoder's states.

It gives two judgements, of the whole and of each piece. *Quality* is learned from people's labels, and tells
better translations from worse. *Intact* is learned from planted errors, and finds the one changed word that
real training data hardly ever show, such as a lost negation. A logit is the first, less what the
second doubts.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cemt.files.arrays import Arrays
from cemt.neural.alignment import align, statistics_count
from cemt.neural.batches import PassageBatch
from cemt.neural.bert import BertFiles, BertLayer, attend
from cemt.neural.tuned_layers import TunedLayers

HEADS = 4  # of attention: to near neighbours, to far ones, to a piece's partners, and to anything
LOGITS_PER_DEVIATION = 2.5  # A quality is in standard deviations of the training scores, from the threshold.
# These were chosen on validation data.
_SENTENCE_DOUBT, _PIECE_DOUBT = 0.8, 0.4  # the share of the log-probability of `intact` that a logit gets
_PESSIMISM = 0.5  # A passage that is one deviation worse weighs e to this power more in its paragraph.
_LENGTH_COST = 0.3  # the most that a paragraph's quality loses for having many chances to be wrong
_SHORT, _SHORT_DOUBT = 8, 2.0  # Up to so many pieces, `intact` is lowered by so much. That then fades.
_PIECES_AT_THRESHOLD, _PIECES_PER_DEVIATION = 0.75, 0.2  # roughly, as shares of the pieces that are correct


class Judgement(NamedTuple):
    """The network's outputs for passages, or for whole pairs."""

    quality: Tensor  # [passages] or [pairs], as is the next
    intact: Tensor  # a logit
    piece_quality: Tensor  # the logit that a person leaves it as it is, [passages, pieces] or flat
    piece_intact: Tensor

    @property
    def logits(self) -> Tensor:
        return LOGITS_PER_DEVIATION * self.quality + _SENTENCE_DOUBT * functional.logsigmoid(self.intact)

    @property
    def piece_logits(self) -> Tensor:
        return self.piece_quality + _PIECE_DOUBT * functional.logsigmoid(self.piece_intact)

    def of_pairs(self, pairs: Tensor, sizes: Tensor) -> "Judgement":
        """Join the passages of each pair, given each one's pair and its number of pieces.

        The quality is a mean, so that a long good text stays good. A pair is as intact as its worst passage.
        """
        counts = pairs.bincount()
        empty = self.quality.new_zeros(counts.shape)
        weights = sizes * (-_PESSIMISM * self.quality.detach()).exp()
        mean = empty.index_add(0, pairs, weights * self.quality) / empty.index_add(0, pairs, weights)
        return self._replace(
            quality=mean - _LENGTH_COST * (1 - 1 / counts),
            intact=empty.scatter_reduce(0, pairs, self.intact, "amin", include_self=False),
        )


class QualityNetwork(nn.Module):
    """Compares each piece with its partners on the other side, and runs a small Transformer over both sides.

    Args:
        layers: the encoder's layers whose states are compared.
        hidden, depth: the Transformer's width, and its number of layers.
        word_share: how much of a passage's quality `judge` takes from its pieces.
        tuned: the `first`, `last` and `rank` of `TunedLayers`, if some of the encoder's layers are trained.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        bert: BertFiles,
        layers: Sequence[int],
        hidden: int,
        depth: int,
        word_share: float = 0.0,
        tuned: dict | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        # A batch has the states of these layers, in this order.
        self.state_layers = sorted({*layers, *([tuned["first"]] if tuned else [])})
        self.compared, self.dropout = [self.state_layers.index(layer) for layer in layers], dropout
        self.word_share = word_share
        self.register_buffer("mean", torch.zeros(len(layers), bert.width))
        self.register_buffer("deviation", torch.ones(len(layers), bert.width))
        self.project = nn.Linear(len(layers) * bert.width, hidden, bias=False)
        self.tuned = TunedLayers(bert, hidden, **tuned) if tuned else None
        self.tuned_input = self.state_layers.index(tuned["first"]) if tuned else 0
        self.compare = nn.Linear(4 * hidden, hidden)
        self.read_statistics = nn.Linear(3 * statistics_count(len(layers)), hidden)
        self.norm = nn.LayerNorm(hidden)
        self.transformer = nn.ModuleList(_small_layer(hidden) for _ in range(depth))
        self.piece_outputs = nn.Linear(hidden, 4)  # quality and intact, for each of the two sides
        self.passage_outputs = nn.Sequential(
            nn.Linear(2 * hidden + 6, hidden), nn.GELU(), nn.Linear(hidden, 2)
        )

    def standardise_like(self, batch: PassageBatch) -> None:
        """Take the states' means and deviations from a sample, or a few dimensions would rule the cosines."""
        states = (batch.values[batch.mask] * batch.scales[batch.mask])[:, self.compared]
        self.mean, self.deviation = states.mean(0), states.std(0).clamp(min=1e-3)

    def trained_weights(self) -> Arrays:
        """Return the state as arrays, without the encoder's weights that are frozen."""
        frozen = {name for name, weights in self.named_parameters() if not weights.requires_grad}
        state = self.state_dict().items()
        return {name: tensor.float().cpu().numpy().copy() for name, tensor in state if name not in frozen}

    def load_trained(self, weights: Arrays, whole: bool = True) -> None:
        """Take the result of `trained_weights`, which may lack some unless it must be `whole`."""
        names = self.trained_weights() if whole else weights
        self.load_state_dict({name: torch.tensor(weights[name]) for name in names}, strict=False)

    def judge(self, batch: PassageBatch) -> Judgement:
        """Return the outputs for scoring."""
        return self.for_scoring(self(batch), batch)

    def for_scoring(self, judgement: Judgement, batch: PassageBatch) -> Judgement:
        """Turn the outputs of `forward` into those for scoring.

        A passage's quality is blended with that of its pieces, which carries over better to new languages.
        A passage of a word or two must be more surely intact than a sentence: it has no room for a free
        translation, so a small doubt means more.
        """
        sizes = batch.mask.sum(1)
        correct = (judgement.piece_quality.sigmoid() * batch.mask).sum(1) / sizes
        by_pieces = (correct - _PIECES_AT_THRESHOLD) / _PIECES_PER_DEVIATION
        return judgement._replace(
            quality=judgement.quality.lerp(by_pieces, self.word_share),
            intact=judgement.intact - _SHORT_DOUBT * (_SHORT / sizes).clamp(max=1).square(),
        )

    def forward(self, batch: PassageBatch) -> Judgement:
        all_states = batch.values.float().mul_(batch.scales)
        states = all_states if len(self.compared) == all_states.shape[2] else all_states[:, :, self.compared]
        states = torch.addcmul(-self.mean / self.deviation, states, 1 / self.deviation)
        alignment = align(states, batch)

        vectors = self.project(self._dropped(states.flatten(2)))  # [passages, pieces, hidden]
        partners = alignment.weights @ vectors
        compared = torch.cat([vectors, partners, (vectors - partners).abs(), vectors * partners], 2)
        with_neighbours = functional.pad(alignment.statistics, (0, 0, 1, 1)).unfold(1, 3, 1).flatten(2)
        hidden = self._dropped(
            functional.gelu(self.compare(compared) + self.read_statistics(with_neighbours))
        )
        if self.tuned:
            hidden = hidden + self.tuned(all_states[:, :, self.tuned_input], batch)
        hidden, biases = self.norm(hidden), _attention_biases(batch, alignment.weights)
        for layer in self.transformer:
            hidden = layer(hidden, partial(attend, mask=biases))

        of_source, of_target = self.piece_outputs(hidden).float().chunk(2, 2)
        piece_quality, piece_intact = torch.where(batch.is_source[..., None], of_source, of_target).unbind(2)
        sides = torch.stack([batch.is_source, batch.is_target], 1).float()  # [passages, 2, pieces]
        sizes = sides.sum(2, keepdim=True)
        doubts = 4 * torch.stack([-piece_quality, -piece_intact], 2).sigmoid()
        pooled = torch.cat([sides / sizes @ torch.cat([hidden, doubts], 2), sizes.log() - 3], 2)
        quality, intact = self.passage_outputs(pooled.flatten(1)).float().unbind(1)
        worst_piece = -(-piece_intact).masked_fill(~batch.mask, -torch.inf).logsumexp(1)
        return Judgement(quality, intact + worst_piece, piece_quality, piece_intact)

    def _dropped(self, vectors: Tensor) -> Tensor:
        """Drop the same dimensions throughout a passage, so that its two sides can still be compared."""
        if not self.training:
            return vectors
        return vectors * functional.dropout(torch.ones_like(vectors[:, :1]), self.dropout)


def _small_layer(width: int) -> BertLayer:
    shapes = {"attention_in": (1, 3), "attention_out": (1, 1), "up": (1, 2), "down": (2, 1)}
    linears = {name: nn.Linear(inputs * width, outputs * width) for name, (inputs, outputs) in shapes.items()}
    return BertLayer(linears, [nn.LayerNorm(width), nn.LayerNorm(width)], HEADS)


def _attention_biases(batch: PassageBatch, alignment: Tensor) -> Tensor:
    """Return where each head looks before it has learned anything, as [passages, heads, pieces, pieces]."""
    places = torch.arange(alignment.shape[1], device=alignment.device)
    distances = (places[:, None] - places).abs() + 20.0 * (
        batch.is_source[:, :, None] != batch.is_source[:, None]
    )
    biases = torch.stack([-0.7 * distances, -0.15 * distances, (alignment + 0.002).log(), 0 * distances], 1)
    return biases.masked_fill_(~batch.mask[:, None, None], -torch.inf)
