"""Which resources each list's features use, so that none has seen that list's reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from cemt.console import progress, say
from cemt.corpus import Bitext, Text, Tokenizer
from cemt.corpus.text import read_texts
from cemt.errors import InputError
from cemt.files.arrays import writable
from cemt.files.digests import PinnedFiles, file_digest
from cemt.files.paths import File
from cemt.neural.encoder_model import EncoderModel
from cemt.process import release_freed_memory
from cemt.resources import Encoder, LanguageModel, Resources, WordNet
from cemt.resources.arpa import read_arpa
from cemt.resources.wordnet import database_files
from cemt.store.dataset import CROSS_FIT_BLOCKS, Dataset
from cemt.store.entries import Store, digest

_KEPT_WORDS = 4_000_000  # The sets that stay in memory were trained on so many words together, or are two.
_LONG_REFERENCE = 15  # words
_TOO_LONG_FOR_CHANCE = 30  # characters. A sentence this long is not in two corpora by chance.


@dataclass(frozen=True)
class ResourceSet:
    """Resources that are made only if an entry needs them. Equal keys mean equal resources."""

    key: str
    trained_key: str  # that of all but WordNet, which few features read
    make: Callable[[], Resources]


@dataclass(frozen=True, eq=False)
class ResourcePlan:
    """The sets of resources for one model, and which of them each list of the data set uses."""

    resource_sets: Sequence[ResourceSet]  # The first is for new sentences, and is saved with the model.
    resource_set_of: np.ndarray  # for each list
    encoder: Encoder | None = None
    network: EncoderModel | None = None

    @classmethod
    def of(cls, resources: Resources, lists: int) -> "ResourcePlan":
        """Plan to use the same resources, such as a saved model's, for so many lists."""
        fixed = ResourceSet("fixed", "fixed", lambda: resources)
        return cls([fixed], np.zeros(lists, np.int64), resources.encoder, resources.network)


class ResourcePlanner:
    """Makes plans for a data set: from an external bitext if there is one, or else from its references."""

    def __init__(
        self,
        data: Dataset,
        store: Store,
        tokenizer: Tokenizer,
        bitext: Sequence[File] = (),
        lm: File | None = None,
        encoding: str = "utf-8",
        wordnet: File | None = None,
    ) -> None:
        self.data, self.store, self.tokenizer = data, store, tokenizer
        self.bitext_files, self.lm_file, self.encoding = bitext, lm, encoding
        self._pinned_bitext = PinnedFiles(bitext)
        self._pinned_lm = PinnedFiles([lm] if lm else [])
        code = store.code_key(Resources, Bitext, Text), lm and store.code_key(read_arpa)
        self._settings = digest(tokenizer, encoding, self._pinned_lm.digests, code)
        self._bitext_key = digest(self._pinned_bitext.digests, bool(bitext) and store.code_key(read_texts))
        self.wordnet_folder = wordnet
        self._wordnet_key = digest(
            "wordnet", wordnet and (list(map(file_digest, database_files(wordnet))), store.code_key(WordNet))
        )
        kept_sets = int(_KEPT_WORDS / max(data.sentence_words(data.sizes > 0), 1))
        self._load = lru_cache(min(max(kept_sets, 2), CROSS_FIT_BLOCKS + 1))(self._fit_or_load)
        self._texts: dict[str, Callable[[], Bitext | Text]] = {}  # what each set is trained on, by its key

    def plan(self, train: np.ndarray, val: np.ndarray) -> ResourcePlan:
        """Plan for a model that may learn from the references of these two masks of lists.

        Without a bitext each of `Dataset.cross_fit_blocks` gets resources that were trained on the others.
        All other lists get those of all the blocks.
        """
        if self.bitext_files:
            return ResourcePlan([self._from_bitext(train | val)], np.zeros(len(train), np.int64))
        block_of, counted = self.data.cross_fit_blocks(train), self.data.counted(train)
        if not self._texts and counted.sum() < train.sum():
            say(
                f"The dictionaries and language models learn from {counted.sum():,} of the {train.sum():,} "
                "training sentences, to bound their memory. Those of resources.bitext have no limit."
            )
        seen = [counted, *(counted & (block_of != block) for block in range(CROSS_FIT_BLOCKS))]
        return ResourcePlan([self._from_references(lists) for lists in seen], (1 + block_of) * train)

    def _from_references(self, lists: np.ndarray) -> ResourceSet:
        def text() -> Bitext | Text:
            rows = np.flatnonzero(lists[self.data.reference_lists])
            references, sources = self.data.references.take(rows), self.data.sources
            return (
                references
                if sources is None
                else Bitext(sources.take(self.data.reference_lists[rows]), references)
            )

        return self._resource_set(digest(self.data.key, lists), text)

    def _from_bitext(self, learned_from: np.ndarray) -> ResourceSet:
        """Describe the resources of the bitext, less the pairs with any of the data's sources or references.

        A short test reference may be there by chance. It drops nothing, so that it cannot change the model.
        """

        def overlap() -> dict[str, np.ndarray]:
            sources, references = self.data.sources, self.data.references
            lengths = references.sentences.sum(
                references.sentences.gather(np.array(list(map(len, references.vocabulary))))
            )
            is_dropped = (
                learned_from[self.data.reference_lists] | (lengths >= _TOO_LONG_FOR_CHANCE) | (not sources)
            )
            is_labelled = np.isin(
                self._bitext.target.spelling_hashes(), references.spelling_hashes()[is_dropped]
            )
            if sources:
                is_labelled |= np.isin(self._bitext.source.spelling_hashes(), sources.spelling_hashes())
            return {"usable": (~is_labelled).astype(np.uint8)}

        usable = self.store.entry(
            digest(self._settings, self._bitext_key, self.data.key, learned_from), overlap
        )["usable"]
        names = " and ".join(map(str, self.bitext_files))
        if not usable.any():
            raise InputError(
                f"{names} hold no sentence pair beyond the labelled ones. "
                "Give other parallel text, or none: resources are then trained on the references."
            )
        if not self._texts and not usable.all():
            say(
                f"{len(usable) - usable.sum():,} pairs of {names} are labelled sentences, "
                "and are left out of the resources."
            )
        return self._resource_set(
            digest(self._bitext_key, usable), lambda: self._bitext.take(np.flatnonzero(usable))
        )

    def _resource_set(self, text_key: str, text: Callable[[], Bitext | Text]) -> ResourceSet:
        key = digest("resources", self._settings, text_key)
        self._texts[key] = text
        return ResourceSet(digest(key, self._wordnet_key), key, lambda: self._load(key))

    def _fit_or_load(self, key: str) -> Resources:
        def fit() -> dict[str, np.ndarray]:
            with progress("Training the dictionaries and language models"):
                return Resources.fit(
                    self._texts[key](), self.tokenizer, self._lm, self.data.device
                ).to_arrays()

        arrays = self.store.entry(key, fit)
        release_freed_memory()
        trained = Resources.from_arrays(writable(arrays), self.tokenizer)
        return replace(trained, wordnet=self._wordnet)

    @cached_property
    def _wordnet(self) -> WordNet | None:
        """The WordNet database. It is one entry, which all sets share."""
        if not (folder := self.wordnet_folder):
            return None

        def read() -> dict[str, np.ndarray]:
            with progress("Reading WordNet"):
                return WordNet.read(folder).to_arrays()

        return WordNet.from_arrays(writable(self.store.entry(self._wordnet_key, read)))

    @cached_property
    def _bitext(self) -> Bitext:
        texts = read_texts(self.bitext_files, self.tokenizer, self.encoding)
        self._pinned_bitext.check()
        return Bitext(*texts)

    @cached_property
    def _lm(self) -> LanguageModel | None:
        if self.lm_file is None:
            return None
        read = read_arpa(self.lm_file, self.encoding)
        self._pinned_lm.check()
        model = LanguageModel(read.vocabulary, read.ngrams, read.logprobs, read.backoffs, self.tokenizer)
        if _was_trained_on(model, self.data.references):
            raise InputError(
                f"{self.lm_file} was trained on the references, which makes them look easy. "
                "Give a language model of other text, or none."
            )
        return model


def _was_trained_on(model: LanguageModel, references: Text) -> bool:
    """Tell whether a model has every trigram of nearly all long references, which no other text gives."""
    long = references.take(np.flatnonzero(references.sentences.lengths >= _LONG_REFERENCE)[:1000])
    if len(long) < 10:
        return False
    unknown = model.predict(long).orders < np.minimum(long.sentences.positions + 1, 3)
    return bool(np.mean(long.sentences.sum(unknown) == 0) > 0.9)
