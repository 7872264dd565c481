"""95% intervals by resampling source sentences, which are the true sample."""

import numpy as np
import torch
from torch import Tensor

from cemt.metrics.nce import losses, nce
from cemt.metrics.roc import iroc

_DRAWS, _AT_ONCE = 1000, 100
_LEVELS = 256  # For IROC's interval, scores are rounded to this many quantiles.


def intervals(
    probabilities: Tensor, labels: Tensor, errors: Tensor, sources: Tensor, seed: int
) -> dict[str, list[float]]:
    """Each source is reduced to a few sums once, so a resample is a weighted sum of sources."""
    _, source = torch.unique(sources, return_inverse=True)
    size = int(source.max()) + 1
    edges = torch.from_numpy(np.quantile(probabilities.numpy(), np.arange(1, _LEVELS) / _LEVELS))
    cells = (source * 2 + labels) * _LEVELS + torch.bucketize(probabilities, edges)
    counts = torch.bincount(cells, minlength=size * 2 * _LEVELS).view(size, -1).double()
    sums = torch.stack(
        [torch.bincount(source, own) for own in (losses(probabilities, labels), errors.double())], 1
    )

    rng, draws = np.random.default_rng(seed), []
    for _ in range(_DRAWS // _AT_ONCE):
        weights = torch.from_numpy(rng.multinomial(size, np.full(size, 1 / size), _AT_ONCE)).double()
        (wrong, correct), (loss, misjudged) = (weights @ counts).split(_LEVELS, 1), (weights @ sums).T
        total = correct.sum(1) + wrong.sum(1)
        draws.append(torch.stack([iroc(correct, wrong), misjudged / total, nce(loss, correct.sum(1), total)]))
    bounds = torch.cat(draws, 1).nanquantile(sums.new_tensor([0.025, 0.975]), 1).T
    return dict(zip(("iroc", "cer", "nce"), bounds.tolist(), strict=True))
