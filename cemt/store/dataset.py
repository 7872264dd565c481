"""Shards as one data set, with what needs all of them: its sources, references and NIST's weights."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from cemt.corpus import Batch, Bitext, Label, Text, Tokenizer, Vocabulary
from cemt.corpus.splits import blocks
from cemt.errors import InputError
from cemt.labels import Aligner, Comparison, Conventions, NistWeights, needed_by
from cemt.levels import LEVELS
from cemt.ops.hashing import distinct
from cemt.ops.ragged import Ragged, offsets_of
from cemt.resources import Resources
from cemt.store.entries import digest
from cemt.store.shards import Shard

CROSS_FIT_BLOCKS = 10
MAX_COUNTED_WORDS = 1_500_000  # of the training sentences that resources and priors are counted from
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # The fractions of its multiples spread evenly, in step with no period.


def _renamed(batch: Batch, sentences: Ragged, vocabulary: Vocabulary) -> Ragged:
    """Rewrite sentences in the ids of another vocabulary, which gains their words and no others."""
    text = Text(batch.vocabulary, sentences).compact()
    return text.sentences.map_ids(vocabulary.add(text.vocabulary))


class Dataset:
    """The lists of several shards, numbered through them all. Only sources and references are held in memory.

    Args:
        nist_weights: a saved model's, in place of those of these references.
        resources: a saved model's, whose dictionaries then align references with their sources. Without them,
            dictionaries are trained on these sentences if a measure needs them.
    """

    def __init__(
        self,
        shards: Sequence[Shard],
        device: str = "cpu",
        nist_weights: NistWeights | None = None,
        conventions: Conventions | None = None,
        resources: Resources | None = None,
    ) -> None:
        self._nist_weights, self._resources = nist_weights, resources
        self.conventions = conventions or Conventions()
        self._label_errors: dict[Label, str] = {}
        self.shards, self.device = shards, device
        self.store = shards[0].store
        self.key = digest([shard.key for shard in shards])
        ids, sources, references, counts = [], [], [], [np.empty(0, np.int64)]
        sizes, words, labelled, sourceless = [], [], [], []
        source_vocabulary, target_vocabulary = Vocabulary(), Vocabulary()
        for batch in map(Shard.batch, shards):
            ids.append(batch.ids)
            sizes.append(batch.lists.lengths)
            words.append(batch.list_words.lengths)
            labelled.append([batch.lists.sum(batch.has(label)).astype(np.int32) for label in Label])
            sourceless.append(batch.sourceless)
            if batch.label_errors:
                errors = zip(Label, batch.label_errors.to_pylist(), strict=True)
                self._label_errors = {label: error for label, error in errors if error} | self._label_errors
            if batch.source is not None:
                sources.append(_renamed(batch, batch.source, source_vocabulary))
            if batch.references is not None and batch.reference_offsets is not None:
                references.append(_renamed(batch, batch.references, target_vocabulary))
                counts.append(np.diff(batch.reference_offsets))
        self.ids = np.concatenate(ids)  # each list's id in its file
        self.sizes, self.words = np.concatenate(sizes), np.concatenate(words)  # of each list
        self.labelled = dict(zip(Label, np.hstack(labelled), strict=True))  # how many of each list have it
        self.sourceless = np.concatenate(sourceless)  # a mask of the lists whose source is blank
        self.slices = [slice(*ends) for ends in pairwise(offsets_of(list(map(len, ids))).tolist())]
        self.sources = Text(source_vocabulary, Ragged.join(sources)) if len(sources) == len(shards) else None
        self.references = Text(target_vocabulary, Ragged.join(references))
        self.reference_lists = Ragged.numbering(np.concatenate(counts)).rows

    def __len__(self) -> int:
        return len(self.ids)

    def lists_of(self, shards: range) -> slice:
        """Return the lists that a range of shards holds."""
        return slice(self.slices[shards[0]].start, self.slices[shards[-1]].stop)

    def batches_of(self, lists: np.ndarray) -> Iterator[Batch]:
        """Yield these lists, which are in order, as a batch for each shard that has any."""
        for shard, of_shard in zip(self.shards, self.slices, strict=True):
            if len(indices := lists[(of_shard.start <= lists) & (lists < of_shard.stop)] - of_shard.start):
                yield shard.batch().take(indices)

    def first_pairs(self, lists: np.ndarray) -> tuple[list[str], list[str]]:
        """Return the sources and first hypotheses of lists that are in order. An absent source is blank."""
        sources: list[str] = []
        texts: list[str] = []
        for batch in self.batches_of(lists):
            sources += [""] * len(batch) if batch.source_texts is None else batch.source_texts.to_pylist()
            texts += batch.first_texts.to_pylist()
        return sources, texts

    def sample(self, lists: np.ndarray, words: int, seed: int) -> np.ndarray:
        """Draw lists with a source from a mask, until their hypotheses' mean lengths sum to `words`."""
        drawn = np.random.default_rng(seed).permutation(np.flatnonzero(lists & ~self.sourceless))
        return np.sort(drawn[: np.cumsum(self.words[drawn] / self.sizes[drawn]).searchsorted(words) + 1])

    @cached_property
    def source_ids(self) -> np.ndarray:
        """A number for each list's source, the same for identical ones, in order of appearance."""
        return np.arange(len(self)) if self.sources is None else distinct(self.sources.spelling_hashes())[0]

    def sentence_words(self, lists: np.ndarray) -> float:
        """Return the sum of the mean lengths of the hypotheses of a mask of lists."""
        return float((self.words / self.sizes)[lists].sum())

    def cross_fit_blocks(self, train: np.ndarray) -> np.ndarray:
        """Return the block of each list of a mask, and `CROSS_FIT_BLOCKS` for the others.

        What is counted from labels, such as a dictionary, is made for each block from the other blocks.
        """
        block_of = np.full(len(self), CROSS_FIT_BLOCKS)
        block_of[train] = blocks(self.source_ids[train], CROSS_FIT_BLOCKS)
        return block_of

    def counted(self, train: np.ndarray) -> np.ndarray:
        """Return a mask of the lists, among those of a mask, that resources and priors are counted from.

        Their tables grow with the text, so of a large one they take an even sample of the sources.
        """
        share = MAX_COUNTED_WORDS / max(self.sentence_words(train), 1)
        return train & (self.source_ids * _GOLDEN_RATIO % 1 < share)

    @cached_property
    def nist_weights(self) -> NistWeights:
        """NIST's information weights: the saved model's, or else those of these references."""
        return self._nist_weights or NistWeights.count(self.references.take(self._true_references))

    @cached_property
    def aligner(self) -> Aligner:
        """The aligner of the saved model, or else one that is trained on these sources and references."""
        if self._resources:
            return Aligner.of(self._resources)
        assert self.sources is not None
        rows = self._true_references
        pairs = Bitext(self.sources.take(self.reference_lists[rows]), self.references.take(rows))
        return Aligner.of(Resources.fit(pairs, Tokenizer(), device=self.device))  # The text is cut already.

    @property
    def _true_references(self) -> np.ndarray:
        """The indices of the references, without the hypotheses that stand in for missing ones."""
        return np.flatnonzero(self.labelled[Label.REFERENCE][self.reference_lists] > 0)

    def compare(self, batch: Batch, aligner: Callable[[], Aligner] | None = None) -> Comparison:
        """Prepare a batch of this data set for labelling. An `aligner` takes the place of the data set's."""
        return Comparison(
            batch,
            lambda: self.nist_weights,
            self.device,
            self.post_edited,
            self.conventions,
            aligner or (lambda: self.aligner),
        )

    @cached_property
    def post_edited(self) -> bool:
        """Whether any hypothesis has a post-edit, or an HTER that was measured against one."""
        return bool(self.labelled[Label.HTER].any())

    def label_of(self, measure: str) -> Label:
        """Return the kind of label that a measure needs. Raise InputError if the files' could not be read."""
        label = needed_by(measure, self.post_edited)
        if label in self._label_errors:
            raise InputError(self._label_errors[label])
        return label

    def counts(self, measure: str) -> np.ndarray:
        """Return for each list how many hypotheses a model can be trained or tested on under a measure."""
        return self.labelled[self.label_of(measure)] * ~self.sourceless

    def unlabelled(self, measure: str) -> int:
        """Return how many hypotheses a measure cannot use, for lack of a label or a source."""
        return int(self.sizes.sum() - self.counts(measure).sum())

    def left_out(self, measure: str, level: str) -> str | None:
        """Return a notice of the `unlabelled` hypotheses, or None if there are none."""
        if not (count := self.unlabelled(measure)):
            return None
        lack = f"{LEVELS[level].noun} label" + " or no source" * bool(self.sourceless.any())
        return f"{count:,} of {self.sizes.sum():,} hypotheses have no {lack}, and are left out."
