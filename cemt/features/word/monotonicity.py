"""Where a word's source word lies, beside those of its neighbours."""

from cemt.features.context import Context
from cemt.features.lexicon import alignment
from cemt.features.monotonicity import order
from cemt.features.registry import Columns, family

_FEATURES = {
    "alignment_jump": "log(1 + how far its source word is from the one after the previous aligned word's)",
    "alignment_next_jump": "log(1 + how far the next aligned word or the end jumps from the source's order)",
    "alignment_backward": "1 if its source word stands before the previous aligned word's",
    "alignment_diagonal": "the distance between its relative position and its source word's",
    "alignment_unaligned": "1 if it has no source word",
}


@family("word", "source_target", _FEATURES, needs=["resources"], uses=["alignment"])
def monotonicity(context: Context) -> Columns:
    return dict(zip(_FEATURES, [*order(context)[0], alignment(context) < 0], strict=True))
