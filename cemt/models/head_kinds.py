"""The kinds of head, and which of them judges a list.

A network trained on long N-best lists says nothing true of a single translation. So a model has a separately
trained *head* for each kind of input: with or without a list, and with or without the system's scores.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass

import numpy as np

from cemt.corpus import Batch
from cemt.features import Inputs
from cemt.features.inputs import FROM_SYSTEM


@dataclass(frozen=True)
class HeadKind:
    """What a head reads, beside the text of the source and of one translation."""

    reads_lists: bool
    reads_scores: bool  # and all else that a system gives, such as alignments

    @property
    def absent(self) -> frozenset[str]:
        """The inputs that it does without."""
        of_lists = frozenset() if self.reads_lists else frozenset({"list", "systems"})
        return of_lists if self.reads_scores else of_lists | FROM_SYSTEM

    @classmethod
    def reading(cls, inputs: Set[str]) -> "HeadKind":
        """Return the kind of a head whose features read these inputs."""
        return cls("list" in inputs, bool(inputs & FROM_SYSTEM))


# From the richest to the plainest.
HEADS = {
    "list+scores": HeadKind(reads_lists=True, reads_scores=True),
    "list": HeadKind(reads_lists=True, reads_scores=False),
    "single+scores": HeadKind(reads_lists=False, reads_scores=True),
    "single": HeadKind(reads_lists=False, reads_scores=False),
}


def choose_heads(used: Mapping[str, Set[str]], inputs: Inputs, batch: Batch) -> np.ndarray:
    """Return, for each list, the index in `used` of the richest head that can judge it, or -1.

    A list of one hypothesis goes to a head for lists only if no other head can judge it.

    Args:
        used: for each head, richest first, which of the `inputs` its features read.
        inputs: those of the training data.
    """
    chosen, alone = np.full(len(batch), -1), batch.lists.lengths == 1
    for index, (name, head_inputs) in reversed(list(enumerate(used.items()))):
        passed_over = alone & (chosen >= 0) & HEADS[name].reads_lists
        chosen[inputs.offered(batch, head_inputs) & ~passed_over] = index
    if batch.scores and batch.totals is not None and (chosen < 0).any():
        # Joshua writes no scores and a total of 0 for a sentence that it fails on. That must not stop a file.
        failed = batch.lists.sum((batch.scores.ids.lengths > 0) | (batch.totals != 0)) == 0
        chosen[failed & (chosen < 0)] = chosen.max()
    return chosen
