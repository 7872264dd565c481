"""A soft alignment of the two sides of a passage by the cosines of their states. It has no weights."""

from typing import NamedTuple

import torch
from torch import Tensor

from cemt.neural.batches import PassageBatch

_SHARPNESS = 20.0  # multiplies the cosines before the softmax
_PER_LAYER, _OTHERS = 9, 6  # statistics


class Alignment(NamedTuple):
    weights: Tensor  # [passages, pieces, pieces]: each piece's attention to the other side, which sums to 1
    statistics: Tensor  # [passages, pieces, statistics], each of about unit size


def statistics_count(layers: int) -> int:
    """Return how many statistics `align` gives for the states of so many layers."""
    return _PER_LAYER * layers + _OTHERS


@torch.no_grad()
def align(states: Tensor, batch: PassageBatch) -> Alignment:
    """Align each piece with the other side, from standardised states, [passages, pieces, layers, width]."""
    by_layer = states.transpose(1, 2)
    products = (by_layer @ by_layer.mT).float()  # [passages, layers, pieces, pieces]
    norms = products.diagonal(dim1=2, dim2=3).clamp(min=1e-6).rsqrt()
    cosines = products * norms[..., None] * norms[..., None, :]

    mask, is_source = batch.mask, batch.is_source
    both_real = mask[:, :, None] & mask[:, None]
    opposite = both_real & (is_source[:, :, None] != is_source[:, None])
    beside = both_real & ~opposite & ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
    across = cosines.masked_fill(~opposite[:, None], -2)
    weights = (_SHARPNESS * across).softmax(3) * opposite[:, None]
    top_two = across.topk(2).values.clamp(min=0)
    best, second = top_two.unbind(3)

    def of_partners(values: Tensor) -> Tensor:
        return (weights * values[:, :, None]).sum(3)

    sizes = torch.where(is_source, is_source.sum(1, keepdim=True), batch.is_target.sum(1, keepdim=True))
    places = torch.where(is_source, is_source.cumsum(1), batch.is_target.cumsum(1))[:, None].float()
    partner_places = of_partners(places)
    jumps = (
        partner_places.diff(prepend=torch.zeros_like(partner_places[..., :1])) - 1
    )  # from the piece before
    per_layer = [
        5 * (best - 0.5),
        5 * (second - 0.4),
        5 * (of_partners(best) - best),  # how much better a match its partner has
        5 * (cosines.masked_fill(~beside[:, None], 0).amax(3) - 0.5),  # whether its own side repeats it
        3 * ((weights * weights.mT).sum(3) - 0.5),  # mutual agreement
        weights.sum(2).clamp(max=3) - 1,  # coverage: the attention that it gets
        -torch.special.xlogy(weights, weights).sum(3) - 0.7,  # entropy
        3 * (of_partners(places / sizes[:, None]) - places / sizes[:, None]).abs(),  # how far it has moved
        jumps.abs().log1p() - 0.7,
    ]
    equal = batch.ids[:, :, None] == batch.ids[:, None]
    others = [
        is_source,
        (equal & opposite).any(2),
        (equal & beside).any(2),
        batch.ids.float().log1p() / 2 - 4.5,  # Vocabularies list their commonest pieces first.
        sizes.float().log() - 3,
        3 * (sizes / (mask.sum(1, keepdim=True) - sizes)).log().clamp(-1, 1),
    ]
    statistics = torch.cat([*per_layer, torch.stack([values.float() for values in others], 1)], 1)
    return Alignment(weights.mean(1), statistics.mT * mask[..., None])
