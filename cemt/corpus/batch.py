"""Whole N-best lists as flat arrays: what features and labels are computed from."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields, replace
from enum import IntFlag
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.languages import Languages
from cemt.corpus.limits import (
    MAX_LIST_WORDS,
    MAX_WORDS,
    SHORTER_LISTS,
    by_list,
    by_reference,
    check_limit,
    check_lists,
)
from cemt.corpus.lists import Lists, Scores
from cemt.corpus.pieces import Linker, scores_of_words, word_logprobs
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.files.arrays import Arrays
from cemt.ops.caching import cached_attribute
from cemt.ops.ragged import Ragged, offsets_of

# The fields that have a row for each list, for each hypothesis and for each word.
_BY_LIST = "source", "source_texts", "keys", "documents"
_BY_HYPOTHESIS = (
    *("hypotheses", "texts", "has_eos", "totals", "scores", "end_logprobs", "systems", "cells"),
    *("labelled", "ratings", "hter", "places", "cut_off"),
)
_BY_WORD = (
    *("capitals", "logprobs", "least_logprobs", "first_logprobs", "piece_counts", "word_scores"),
    *("alignment", "phrases", "rules", "tags"),
)
_AS_IN_LISTS = (
    *("keys", "totals", "scores", "systems", "cells", "has_eos", "cut_off"),
    *("documents", "languages", "places"),
)


class Label(IntFlag):
    """The kinds of label that a hypothesis can have. `Batch.labelled` holds these flags."""

    REFERENCE = 1
    RATING = 2
    TAGS = 4
    HTER = 8  # a post-edit, or the distance to one as someone else measured it
    SOURCE_TAGS = 16


@dataclass(frozen=True, eq=False)
class Batch:
    """N-best lists with their sources, labels and whatever the system said of them, as flat arrays.

    Words belong to hypotheses, and hypotheses to lists. A field is None where the input does not have it.
    """

    vocabulary: Vocabulary  # of this batch alone, for both languages
    ids: np.ndarray  # each list's source sentence, counted from 0 in the file
    list_offsets: np.ndarray  # into the hypotheses
    hypotheses: Ragged
    texts: pa.Array  # each hypothesis as it was given
    capitals: np.ndarray  # 1 for each word that starts with one
    source: Ragged | None = None
    source_texts: pa.Array | None = None
    references: Ragged | None = None
    reference_offsets: np.ndarray | None = None  # into the references, for each list
    reference_texts: pa.Array | None = None  # each reference as it is written
    keys: pa.Array | None = None  # the user's id for each list, as JSON
    totals: np.ndarray | None = None  # for each hypothesis; higher is better
    scores: Scores | None = None
    logprobs: np.ndarray | None = None  # for each word, the sum over its pieces
    least_logprobs: np.ndarray | None = None  # for each word, that of its least likely piece
    first_logprobs: np.ndarray | None = None  # for each word, that of its first piece
    piece_counts: np.ndarray | None = None  # for each word; a piece that spans words counts in each
    end_logprobs: np.ndarray | None = None  # for the end of each hypothesis
    alignment: np.ndarray | None = None  # each word's source position, or -1
    phrases: np.ndarray | None = None  # the source span of each word's phrase, as a `pair`, or -1
    rules: np.ndarray | None = None  # 1 for each word that a rule translated
    labelled: np.ndarray | None = None  # for each hypothesis, the `Label`s that it has
    ratings: np.ndarray | None = None  # a person's for each hypothesis, or NaN
    hter: np.ndarray | None = None  # as someone else measured it against the post-edit, or NaN
    tags: np.ndarray | None = None  # 1 for each word that a person tagged OK
    label_errors: pa.Array | None = None  # for each `Label`, why the file's cannot be read, or null
    systems: pa.Array | None = None  # each hypothesis' system, as a table names it
    cells: pa.RecordBatch | None = None  # each hypothesis' whole row of a table
    # For each hypothesis, 1 for each word of its source that a person tagged OK
    source_tags: np.ndarray | None = None
    word_scores: np.ndarray | None = None  # [words, names] in float32: the user's numbers for each word
    word_score_names: tuple[str, ...] = ()  # sorted
    has_eos: np.ndarray | None = None  # for each hypothesis, whether WMT's `<EOS>` was taken off its end
    cut_off: np.ndarray | None = None  # for each hypothesis, whether the system stopped at its length limit
    documents: pa.Array | None = None  # the document that each list is from
    languages: Languages | None = None  # those that a localisation file declares
    places: pa.StructArray | None = None  # where each hypothesis stands in such a file. It is not stored.

    def __len__(self) -> int:
        return len(self.ids)

    @cached_attribute
    def lists(self) -> Ragged:
        """Each list's hypotheses: `lists.rows` is a hypothesis' list, and `lists.positions` its rank."""
        return Ragged.numbering(np.diff(self.list_offsets))

    @cached_attribute
    def list_words(self) -> Ragged:
        """Each list's words, those of all its hypotheses together."""
        return Ragged(self.hypotheses.tokens, self.hypotheses.offsets[self.list_offsets])

    @property
    def word_pairs(self) -> np.ndarray | int:
        """For each list, how many pairs the words of its source make with those of its longest hypothesis."""
        longest = np.maximum.reduceat(self.hypotheses.lengths, self.list_offsets[:-1])
        return 0 if self.source is None else longest * self.source.lengths

    @property
    def compares_systems(self) -> bool:
        """Whether a list has the translations of several of a table's systems, of which none is first."""
        if self.systems is None:
            return False
        firsts = self.systems.take(self.lists.spread(self.list_offsets[:-1]))
        return pc.any(pc.not_equal(self.systems, firsts)).as_py()

    @cached_attribute
    def sourceless(self) -> np.ndarray:
        """A mask of the lists whose source is blank, so that there is nothing to judge them by."""
        return np.zeros(len(self), bool) if self.source is None else self.source.lengths == 0

    @property
    def untranslated(self) -> np.ndarray:
        """A mask of the lists that are a localisation file's segments with no translation yet."""
        if self.languages is None:
            return np.zeros(len(self), bool)
        return np.diff(self.list_words.offsets) == 0

    @property
    def first_texts(self) -> pa.Array:
        """Each list's first hypothesis."""
        return self.texts.take(self.list_offsets[:-1])

    @property
    def first_references(self) -> list[str | None]:
        """Each list's first reference, if it has one."""
        if self.reference_texts is None or self.reference_offsets is None:
            return [None] * len(self)
        missing = ~self.has(Label.REFERENCE)[self.list_offsets[:-1]]
        return self.reference_texts.take(pa.array(self.reference_offsets[:-1], mask=missing)).to_pylist()

    def sample_pairs(self, count: int = 300) -> tuple[pa.Array | None, pa.Array]:
        """The sources and texts of up to `count` random hypotheses, which are the same each time."""
        rows = np.random.default_rng(0).permutation(len(self.texts))[:count]
        sources = None if self.source_texts is None else self.source_texts.take(self.lists.rows[rows])
        return sources, self.texts.take(rows)

    def has(self, label: Label) -> np.ndarray:
        """A mask of the hypotheses with the label. One read without labels counts as having references."""
        flags = (
            np.full(len(self.texts), Label.REFERENCE | Label.HTER) if self.labelled is None else self.labelled
        )
        return (flags & int(label)) > 0

    @classmethod
    def of(cls, lists: Lists, tokenizer: Tokenizer, first_id: int = 0) -> "Batch":
        """Make a batch of lists: find their words, and carry token scores and alignments onto those."""
        check_lists(lists)
        vocabulary = Vocabulary()
        texts = lists.texts
        cut = tokenizer.cut(texts)
        hypotheses = cut.encode(vocabulary)
        columns: dict[str, Any] = {name: getattr(lists, name) for name in _AS_IN_LISTS}
        check_limit(hypotheses.lengths, MAX_WORDS, "the hypothesis has {} words", lists.error)
        words = np.diff(hypotheses.offsets[lists.offsets])
        check_limit(words, MAX_LIST_WORDS, "the list has {} words", by_list(lists), SHORTER_LISTS)
        if lists.logprobs is not None:
            columns |= word_logprobs(lists, cut)
        if lists.word_scores is not None:
            columns["word_scores"] = scores_of_words(lists, cut)
            columns["word_score_names"] = lists.word_score_names
        if lists.sources is not None:
            columns["source_texts"] = lists.sources
            source_cut = tokenizer.cut(columns["source_texts"])
            columns["source"] = source_cut.encode(vocabulary)
            check_limit(columns["source"].lengths, MAX_WORDS, "its source has {} words", by_list(lists))
            if lists.links is not None:
                linker = Linker(lists, cut, source_cut)
                columns["alignment"] = linker.alignment(lists.links)
                if lists.phrases is not None:
                    columns["phrases"], columns["rules"] = linker.phrases(lists.phrases)
        if lists.references is not None:
            columns["reference_texts"] = lists.references.flatten()
            columns["references"] = tokenizer.cut(columns["reference_texts"]).encode(vocabulary)
            columns["reference_offsets"] = offsets_of(pc.list_value_length(lists.references))
            check_limit(
                columns["references"].lengths, MAX_WORDS, "its reference has {} words", by_reference(lists)
            )
        return cls(
            vocabulary,
            np.arange(first_id, first_id + len(lists)),
            lists.offsets,
            hypotheses,
            texts,
            cut.capitals(),
            **columns,
        )

    def identify(self, hypotheses: np.ndarray) -> dict[str, Any]:
        """The columns that say which hypotheses these are: `id`, `rank`, and any `key` and `system`."""
        lists = self.lists.rows[hypotheses]
        key = {} if self.keys is None else {"key": self.keys.take(lists)}
        system = {} if self.systems is None else {"system": self.systems.take(hypotheses)}
        return {"id": self.ids[lists], **key, "rank": self.lists.positions[hypotheses], **system}

    def take(self, lists: np.ndarray) -> "Batch":
        """A batch of only these lists, in this order."""
        taken = self._with_hypotheses(self.lists.take(lists))
        changes: dict[str, Any] = {"ids": self.ids[lists]}
        changes |= {name: values.take(lists) for name, values in self._filled_fields(_BY_LIST)}
        if self.reference_offsets is not None:
            references = Ragged.numbering(np.diff(self.reference_offsets)).take(lists)
            changes["reference_offsets"] = references.offsets
            changes |= {
                name: getattr(self, name).take(references.tokens)
                for name in ("references", "reference_texts")
            }
        return replace(taken, **changes)

    def within(self, ids: range) -> "Batch":
        """A batch of only the lists whose ids are in a range."""
        lists = np.flatnonzero((self.ids >= ids.start) & (self.ids < ids.stop))
        return self if len(lists) == len(self) else self.take(lists)

    def top(self, count: int | None) -> "Batch":
        """A batch with the first `count` hypotheses of each list; None keeps them all."""
        return self if count is None else self.filter(self.lists.positions < count)

    def filter(self, mask: np.ndarray) -> "Batch":
        """A batch of the same lists, with only the hypotheses of a mask."""
        return self if mask.all() else self._with_hypotheses(self.lists.filter(mask))

    def with_texts(self, texts: pa.Array, tokenizer: Tokenizer) -> "Batch":
        """A batch with other texts, whose n-th words keep the token scores and links of the old n-th words.

        Words past the old end count as the last one, so a hypothesis without words must stay so.
        """
        cut = tokenizer.cut(texts)
        old = self.hypotheses
        words = cut.encode(self.vocabulary)
        indices = words.spread(old.offsets[:-1]) + np.minimum(words.positions, words.spread(old.lengths - 1))
        carried = {name: values[indices] for name, values in self._filled_fields(_BY_WORD)}
        return replace(replace(self, **carried), hypotheses=words, texts=texts, capitals=cut.capitals())

    def _with_hypotheses(self, lists: Ragged) -> "Batch":
        rows = lists.tokens
        words = self.hypotheses.token_indices(rows)
        taken = {name: values.take(rows) for name, values in self._filled_fields(_BY_HYPOTHESIS)}
        taken |= {name: values.take(words, axis=0) for name, values in self._filled_fields(_BY_WORD)}
        if self.source_tags is not None and self.source is not None:
            offsets = offsets_of(self.lists.spread(self.source.lengths))
            taken["source_tags"] = Ragged(self.source_tags, offsets).take(rows).tokens
        return replace(self, list_offsets=lists.offsets, **taken)

    def _filled_fields(self, names: Iterable[str]) -> list[tuple[str, Any]]:
        """The names and values of those of these fields that are not None."""
        return [(name, values) for name in names if (values := getattr(self, name)) is not None]

    def to_arrays(self) -> Arrays:
        """The batch as named flat arrays, for the store."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays["vocabulary"] = self.vocabulary.to_arrow()
        arrays["word_score_names"] = arrays["places"] = None
        if self.languages:
            arrays["languages"] = pa.array(astuple(self.languages), pa.string())
        if self.word_scores is not None:
            arrays["word_scores"] = self.word_scores.ravel()
            arrays["word_score_names"] = pa.array(self.word_score_names, pa.string())
        if scores := self.scores:
            arrays |= {
                "scores": scores.ids,
                "score_names": scores.names.to_arrow(),
                "score_values": scores.values,
            }
        if (cells := self.cells) is not None:
            arrays["cells"] = pa.array(cells.schema.names, pa.string())
            arrays |= {f"cells.{index}": column for index, column in enumerate(cells.columns)}
        for name, value in list(arrays.items()):
            if isinstance(value, Ragged):
                arrays[name], arrays[f"{name}.offsets"] = value.arrays
        return {name: value for name, value in arrays.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Batch":
        """The batch that `to_arrays` gave these arrays for."""
        columns = {name: value for name, value in arrays.items() if "." not in name}
        columns |= {
            name: Ragged(columns[name], arrays[f"{name}.offsets"])
            for name in columns
            if f"{name}.offsets" in arrays
        }
        columns["vocabulary"] = Vocabulary.from_arrow(columns["vocabulary"])
        if "languages" in columns:
            columns["languages"] = Languages(*columns["languages"].to_pylist())
        if "scores" in columns:
            names = Vocabulary.from_arrow(columns.pop("score_names"))
            columns["scores"] = Scores(names, columns["scores"], columns.pop("score_values"))
        if "word_scores" in columns:
            columns["word_score_names"] = tuple(columns["word_score_names"].to_pylist())
            columns["word_scores"] = columns["word_scores"].reshape(-1, len(columns["word_score_names"]))
        if "cells" in columns:
            header = columns["cells"].to_pylist()
            columns["cells"] = pa.record_batch([arrays[f"cells.{n}"] for n in range(len(header))], header)
        return cls(**columns)
