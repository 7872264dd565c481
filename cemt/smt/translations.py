"""The decoder's results, as lines of an N-best file or as Python objects."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.escapes import escape
from cemt.corpus.lists import Alignment, Hypothesis, Lists, Scores
from cemt.corpus.vocabulary import Vocabulary
from cemt.ops.hashing import distinct
from cemt.ops.ragged import Ragged, offsets_of
from cemt.smt.decoder import Derivations
from cemt.smt.scores import PHRASE_SCORES
from cemt.smt.sources import Sources

_DECIMALS = 4


def _format_alignments(rows: Ragged, table: np.ndarray, layout: str) -> pa.Array:
    """Return a string for each hypothesis: its rows of the table, each formatted by `layout`.

    Each distinct row is formatted only once.
    """
    keys = np.zeros(len(table), np.int64)
    for column in table.T:
        keys = keys << 14 | column  # A position is below 2^14, and the rule flag and four of them fit.
    ids, first = distinct(keys)
    strings = pa.array(
        [layout.format(*row[:4], ":rule" * any(row[4:])) for row in table[first].tolist()], pa.string()
    )
    return pc.binary_join(pa.LargeListArray.from_arrays(rows.offsets, strings.take(ids)), " ")


@dataclass(frozen=True, eq=False)
class Translations:
    """The N-best lists of some sentences."""

    sources: Sources
    derivations: Derivations
    texts: pa.Array
    names: tuple[str, ...]  # of the system's scores
    tokenize: str

    def _features(self) -> dict[str, np.ndarray]:
        """Return the scores that have a weight and the search's statistics, as named columns."""
        scores, statistics = self.derivations.scores(), self.derivations.statistics()
        features = {name: scores[name] for name in self.names}
        return features | {f"search_{name}": values for name, values in statistics.items()}

    @cached_property
    def _phrases(self) -> tuple[Ragged, np.ndarray]:
        """Each hypothesis' phrases, and a row for each: first and last source and target word, rule flag."""
        used, options = self.derivations.phrases, self.derivations.options
        used = used.filter(
            options.phrases.words.lengths[used.tokens] > 0
        )  # An omission has no words to link.
        source = options.starts[used.tokens] - used.spread(
            self.derivations.lists.spread(self.sources.words.offsets[:-1])
        )
        ends = offsets_of(sizes := options.phrases.words.lengths[used.tokens])
        first = ends[:-1] - used.spread(ends[used.offsets[:-1]])
        rules = options.phrases.scores[used.tokens, PHRASE_SCORES.index("rules")] > 0
        return used, np.stack(
            [source, source + options.lengths[used.tokens] - 1, first, first + sizes - 1, rules]
        ).T

    def _links(self) -> tuple[Ragged, np.ndarray]:
        """Return each hypothesis' linked words, and a row for each: source position and target position."""
        words = self.derivations.word_indices
        phrases = self._phrases[1]
        within = self.derivations.options.phrases.links[words.tokens]
        source = np.repeat(phrases[:, 0], phrases[:, 3] - phrases[:, 2] + 1) + within
        return words.filter(within >= 0), np.stack([source[within >= 0], words.positions[within >= 0]]).T

    def lines(self) -> pa.Array:
        """Return a line for each hypothesis, in the N-best layout of Moses.

        A line is `id ||| text ||| scores ||| total ||| phrase alignment ||| word alignment ||| tokenize=…`.
        """

        def numbers(values: np.ndarray) -> pa.Array:
            return pc.cast(values.round(_DECIMALS) + 0, pa.string())

        scores = [part for name, values in self._features().items() for part in (f"{name}=", numbers(values))]
        return pc.binary_join_element_wise(
            numbers(self.sources.first + self.derivations.lists.rows),
            escape(self.texts),
            pc.binary_join_element_wise(*scores, " "),
            numbers(self.derivations.totals),
            _format_alignments(*self._phrases, "{}-{}={}-{}{}"),
            _format_alignments(*self._links(), "{}-{}"),
            f"tokenize={self.tokenize}",
            " ||| ",
        )

    def lists(self) -> Lists:
        """Return the lists as a reader of their `lines` would, for a confidence model."""
        lists, features = self.derivations.lists, self._features()
        ids = Ragged.numbering(np.full(len(self.texts), len(features)))
        ids = Ragged(ids.positions.astype(np.int32), ids.offsets)
        (linked, links), (used, phrases) = self._links(), self._phrases
        return Lists(
            self.sources.name,
            self.sources.first + 1 + lists.rows,
            lists.offsets,
            self.texts,
            self.sources.texts,
            totals=self.derivations.totals,
            scores=Scores(Vocabulary(features), ids, np.column_stack(list(features.values())).ravel()),
            links=np.column_stack([linked.rows, links.repeat(2, axis=1), np.zeros_like(linked.rows)]),
            phrases=np.column_stack([used.rows, phrases]),
            linked=self.tokenize,
        )

    def hypotheses(self) -> list[list[Hypothesis]]:
        """Return each sentence's list of hypotheses, with their scores and alignments."""

        def split(rows: Ragged, items: list) -> list[list]:
            return [items[start:stop] for start, stop in pairwise(rows.offsets.tolist())]

        features = self._features()
        named = [
            dict(zip(features, row, strict=True)) for row in np.stack(list(features.values()), 1).tolist()
        ]
        links, phrases = (
            split(rows, list(map(tuple, table.tolist()))) for rows, table in (self._links(), self._phrases)
        )
        columns = self.texts.to_pylist(), self.derivations.totals.tolist(), named, links, phrases
        hypotheses = [
            Hypothesis(text, total, features=scores, alignment=Alignment(words, spans, self.tokenize))
            for text, total, scores, words, spans in zip(*columns, strict=True)
        ]
        return split(self.derivations.lists, hypotheses)
