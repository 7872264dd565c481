"""Shards as one data set, with what only the whole can say: its sources, references and NIST's weights."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from cemt.corpus import Batch, Text, Vocabulary
from cemt.corpus.judgements import Label
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES, Comparison, NistWeights
from cemt.ops.ragged import Ragged, offsets_of
from cemt.store.entries import digest
from cemt.store.shards import Shard


def _renamed(batch: Batch, sentences: Ragged, vocabulary: Vocabulary) -> Ragged:
    """In the ids of a vocabulary, which gains their words and no others of the batch."""
    own = Text(batch.vocabulary, sentences).compact()
    return own.sentences.renamed(vocabulary.add(own.vocabulary))


class Dataset:
    """Lists are numbered through all the shards. Only sources and references are held in memory."""

    def __init__(self, shards: Sequence[Shard], device: str = "cpu") -> None:
        self.shards, self.store, self.device = shards, shards[0].store, device
        self.key = digest([shard.key for shard in shards])
        ids, sources, references, counts = [], [], [], [np.empty(0, np.int64)]
        sizes, words, labelled, vocabularies = [], [], [], (Vocabulary(), Vocabulary())
        for batch in map(Shard.batch, shards):
            ids.append(batch.ids)
            sizes.append(batch.lists.lengths)
            words.append(batch.list_words.lengths)
            flags = (
                np.full(len(batch.texts), Label.REFERENCE | Label.HTER)
                if batch.labelled is None
                else batch.labelled
            )
            labelled.append([batch.lists.sum((flags & int(label)) > 0).astype(np.int32) for label in Label])
            if batch.source is not None:
                sources.append(_renamed(batch, batch.source, vocabularies[0]))
            if batch.references is not None and batch.reference_offsets is not None:
                references.append(_renamed(batch, batch.references, vocabularies[1]))
                counts.append(np.diff(batch.reference_offsets))
        self.ids = np.concatenate(ids)  # each list's id in its own file
        self.sizes, self.words = np.concatenate(sizes), np.concatenate(words)  # of each list
        self.labelled = dict(zip(Label, np.hstack(labelled), strict=True))  # how many of each list have it
        self.slices = [slice(*ends) for ends in pairwise(offsets_of(list(map(len, ids))).tolist())]
        self.sources = Text(vocabularies[0], Ragged.join(sources)) if len(sources) == len(shards) else None
        self.references = Text(vocabularies[1], Ragged.join(references))
        self.reference_lists = Ragged.numbering(np.concatenate(counts)).rows

    def __len__(self) -> int:
        return len(self.ids)

    def lists_of(self, shards: range) -> slice:
        return slice(self.slices[shards[0]].start, self.slices[shards[-1]].stop)

    @cached_property
    def source_ids(self) -> np.ndarray:
        """The same number for identical sources, counted as they appear."""
        return np.arange(len(self)) if self.sources is None else Vocabulary().add(self.sources.spellings())

    @cached_property
    def nist_weights(self) -> NistWeights:
        return NistWeights.count(self.references)

    def compare(self, batch: Batch) -> Comparison:
        return Comparison(batch, lambda: self.nist_weights, self.device, self.post_edited)

    @cached_property
    def post_edited(self) -> bool:
        return bool(self.labelled[Label.HTER].any())

    def unlabelled(self, label: Label) -> int:
        """How many hypotheses lack it."""
        return int(self.sizes.sum() - self.labelled[label].sum())

    def label_of(self, measure: str) -> Label:
        """What a hypothesis must have, to be judged by a measure of either level."""
        needs = (SENTENCE_MEASURES | WORD_MEASURES)[measure].needs
        return Label.RATING if needs == Label.HTER and not self.post_edited else needs
