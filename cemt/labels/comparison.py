"""A batch beside its references, with the work that several measures share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Tokenizer
from cemt.labels.aligner import Aligner
from cemt.labels.nist import NistWeights
from cemt.labels.scripts import Script, scripts_of
from cemt.ops import Alignments, Ragged, align


@dataclass(frozen=True)
class Conventions:
    """How BLEU, chrF and TER read text. A model saves them, so that its labels keep their meaning."""

    by_script: bool = True  # whether a script without spaces gets a tokeniser of its own
    unescape: bool = False  # whether escapes such as `&apos;` are undone first
    invisible_count: bool = False  # whether zero-width spaces and marks of direction count as text

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "Conventions":
        """Return the conventions for a tokenizer. A user who trusts the spaces has put them in."""
        return cls(by_script=tokenizer.mode != "none")


@dataclass(frozen=True, eq=False)
class Comparison:
    """A batch with all that measures need to label it."""

    batch: Batch
    nist_weights: Callable[[], NistWeights]  # those of the whole data set, which only NIST asks for
    device: str = "cpu"
    post_edited: bool = True  # Otherwise HTER comes from the ratings.
    conventions: Conventions = field(default_factory=Conventions)
    aligner: Callable[[], Aligner] | None = None  # of references with sources, which few measures ask for

    @property
    def ratings(self) -> np.ndarray:
        """Each hypothesis' rating, or NaN."""
        return np.full(len(self.batch.texts), np.nan) if self.batch.ratings is None else self.batch.ratings

    @property
    def references(self) -> Ragged:
        """All references of the batch, as word ids."""
        assert self.batch.references is not None, "the batch was read without its references"
        return self.batch.references

    @property
    def reference_texts(self) -> pa.Array:
        """All references of the batch, as they are written."""
        assert self.batch.reference_texts is not None
        return self.batch.reference_texts

    @property
    def reference_offsets(self) -> np.ndarray:
        """Where each list's references start."""
        assert self.batch.reference_offsets is not None
        return self.batch.reference_offsets

    @cached_property
    def scripts(self) -> np.ndarray:
        """For each list, the `Script` of its references, which chooses the tokeniser."""
        if not self.conventions.by_script:
            return np.full(len(self.batch), Script.SPACED)
        return scripts_of(self.reference_texts, Ragged.numbering(np.diff(self.reference_offsets)))

    def mean_length(self, references: Ragged) -> np.ndarray:
        """Return for each hypothesis the mean length of its references, however they were cut into words."""
        offsets = self.reference_offsets
        return self.batch.lists.spread(np.diff(references.offsets[offsets]) / np.diff(offsets))

    @cached_property
    def choices(self) -> np.ndarray:
        """[references, hypotheses]: the index of a hypothesis' r-th reference, or of its last."""
        offsets, lists = self.reference_offsets, self.batch.lists
        nth = np.arange(np.diff(offsets).max())[:, None]
        return np.minimum(lists.spread(offsets[:-1]) + nth, lists.spread(offsets[1:] - 1))

    @cached_property
    def alignments(self) -> list[Alignments]:
        """The least-cost alignments of all hypotheses, for each row of `choices`."""
        hypotheses = self.batch.hypotheses
        indices = np.arange(len(hypotheses))
        return [
            align(hypotheses, self.references, np.stack([indices, choice]), self.device)
            for choice in self.choices
        ]
