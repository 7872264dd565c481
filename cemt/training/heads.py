"""The heads that a run's data can supply, and the lists that each is for."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError
from cemt.features import Feature, Inputs, Selection, inputs_used
from cemt.features.registry import matches
from cemt.models.head import HEADS, choose_heads, head_name
from cemt.store import Shard

# Among several systems these would stand for who is who, which a head without their identities cannot know.
_OF_ORDER = "list_rank", "rank_frequency_*", "centre_top_distance", "agreement*_top"


@dataclass(frozen=True, eq=False)
class HeadInputs:
    """What one head sees of the data."""

    name: str
    inputs: Inputs
    features: Mapping[str, tuple[Feature, ...]]  # by level

    @property
    def used(self) -> set[str]:
        return inputs_used([feature for own in self.features.values() for feature in own], self.inputs)

    @property
    def reads_lists(self) -> bool:
        return self.name.startswith("list")


def possible_heads(trained: Mapping[str, Selection], inputs: Inputs) -> list[HeadInputs]:
    """Richest first. A head needs features at each level, and must use what its name says."""
    head_inputs = []
    for name, absent in HEADS.items():
        unordered = _OF_ORDER if "systems" in inputs.present & absent else ()
        features = {
            level: tuple(
                f for f in own.features if not (f.family.needs & absent or matches(f.name, unordered))
            )
            for level, own in trained.items()
        }
        view = HeadInputs(name, inputs.without(absent), features)
        head_inputs += [view] if head_name(view.used) == name else []
    return head_inputs[:1] + [view for view in head_inputs[1:] if all(view.features.values())]


def heads_of_lists(head_inputs: Iterable[HeadInputs], inputs: Inputs, shards: Sequence[Shard]) -> np.ndarray:
    """The place of the view that scoring would choose for each list, or else of the richest."""
    uses = {view.name: view.used for view in head_inputs}
    return np.concatenate([choose_heads(uses, inputs, shard.batch()) for shard in shards]).clip(0)


def check_alike(inputs: Inputs, used: Set[str], shards: Sequence[Shard], name: str) -> None:
    """Refuse validation or test data that are of another kind than the training data."""
    remedy = "Give all splits the same kind of input, and test on others with `cemt evaluate`."
    for batch in map(Shard.batch, shards):
        if (unfit := choose_heads({"any": used}, inputs, batch) < 0).any():
            raise InputError(f"{name} {inputs.lack(batch, used, unfit)}. {remedy}")
    longest = Inputs.of(map(Shard.batch, shards)).longest
    if "list" in used and not 1 < longest <= inputs.longest_read:
        raise InputError(
            f"{name} has lists of up to {longest} hypotheses, and the training data of up to "
            f"{inputs.longest}. {remedy}"
        )
