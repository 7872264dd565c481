"""The monotonicity of the word alignment."""

from cemt.features.context import Context
from cemt.features.monotonicity import order
from cemt.features.registry import Columns, family

_FEATURES = {
    "alignment_backward_share": "the share of the steps between aligned words that go back in the source",
    "alignment_mean_jump": "the mean of log(1 + how far an aligned word jumps from the source's order)",
    "alignment_mean_diagonal": "the mean distance between a word's relative position and its source word's",
    "alignment_unaligned_share": "the share of the words that have no source word",
    "alignment_coverage": "the share of the source words that some word is aligned to",
}


@family("sentence", "source_target", _FEATURES, needs=["resources"], uses=["alignment"])
def monotonicity(context: Context) -> Columns:
    return dict(zip(_FEATURES, order(context)[1], strict=True))
