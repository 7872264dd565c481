"""The heads that a run's data can supply, and the lists that each is for."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError
from cemt.features import Feature, Inputs, Selection, inputs_used
from cemt.features.registry import matches
from cemt.models.head_kinds import HEADS, HeadKind, choose_heads
from cemt.store import Shard

# In a list of several systems, rank says whose translation it is. A head that is not told so must not guess.
_FEATURES_OF_RANK = "list_rank", "rank_frequency_*", "centre_top_distance", "agreement*_top"


@dataclass(frozen=True, eq=False)
class HeadInputs:
    """What one head sees of the data."""

    name: str
    inputs: Inputs
    features: Mapping[str, tuple[Feature, ...]]  # by level

    @property
    def used(self) -> set[str]:
        """The inputs that its features read."""
        return inputs_used(
            [feature for features in self.features.values() for feature in features], self.inputs
        )

    @property
    def reads_lists(self) -> bool:
        return HEADS[self.name].reads_lists


def possible_heads(selections: Mapping[str, Selection], inputs: Inputs) -> list[HeadInputs]:
    """Return the heads, richest first, whose features read what their kind says and exist at every level."""
    heads = []
    for name, kind in HEADS.items():
        hidden = _FEATURES_OF_RANK if "systems" in inputs.present & kind.absent else ()
        features = {
            level: tuple(
                feature
                for feature in selection.features
                if not (feature.family.needs & kind.absent or matches(feature.name, hidden))
            )
            for level, selection in selections.items()
        }
        head = HeadInputs(name, inputs.without(kind.absent), features)
        if HeadKind.reading(head.used) == kind:
            heads.append(head)
    return heads[:1] + [head for head in heads[1:] if all(head.features.values())]


def heads_of_lists(heads: Iterable[HeadInputs], inputs: Inputs, shards: Sequence[Shard]) -> np.ndarray:
    """Return, for each list, the index of the head that scoring would choose, or else of the richest."""
    used = {head.name: head.used for head in heads}
    return np.concatenate([choose_heads(used, inputs, shard.batch()) for shard in shards]).clip(0)


def check_alike(inputs: Inputs, used: Set[str], shards: Sequence[Shard], name: str) -> None:
    """Refuse validation or test data that are of another kind than the training data."""
    remedy = "Give all splits the same kind of input, and test on others with `cemt evaluate`."
    for batch in map(Shard.batch, shards):
        if (unfit := choose_heads({next(iter(HEADS)): used}, inputs, batch) < 0).any():
            raise InputError(f"{name} {inputs.lack(batch, used, unfit)}. {remedy}")
    longest = Inputs.of(map(Shard.batch, shards)).longest
    if "list" in used and not 1 < longest <= inputs.longest_read:
        raise InputError(
            f"{name} has lists of up to {longest} hypotheses, and the training data of up to "
            f"{inputs.longest}. {remedy}"
        )
