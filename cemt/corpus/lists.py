"""N-best lists as text: what every format is read into, before words are found."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cemt.corpus.escapes import Edit
from cemt.corpus.languages import Languages
from cemt.corpus.spans import Spans
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged, offsets_of

NO_NUMBER = re.compile(r"(?i)^(#?n/?a|nan|none|null|-)?$")
MAX_HYPOTHESES = 20_000
LIST_TOO_LONG = f"a list has more than the limit of {MAX_HYPOTHESES:,} hypotheses. Write shorter lists."


def is_number(value: object) -> bool:
    """Whether the value is a finite real number, and no bool."""
    real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    return real and -1e30 < value < 1e30  # type: ignore[operator]


def is_list(value: object) -> bool:
    """Whether the value is a list, a tuple or an array."""
    return isinstance(value, (list, tuple, np.ndarray))


@dataclass(frozen=True)
class Alignment:
    """Where a translation's words came from. Positions count from 0.

    Attributes:
        links: pairs of a source word and a word of the translation.
        phrases: for each, its first and last source word, its first and last word, and 1 if a rule made it.
        tokenize: how both sentences are cut into these words; `none` is at spaces.
    """

    links: Sequence[tuple[int, int]]
    phrases: Sequence[tuple[int, int, int, int, int]] | None = None
    tokenize: str = "none"


@dataclass(frozen=True)
class Hypothesis:
    """A translation, with whatever the system says about it.

    Attributes:
        score: the system's total; higher is better.
        tokens: the system's subword pieces; by default, the text's space-separated ones.
        token_logprobs: a natural log-probability for each piece, and perhaps one more for the end.
        features: any other numbers, by name.
        alignment: where its words came from.
        word_scores: any other numbers for its words: by name, one for each space-separated token of the text.
        cut_off: true if the system stopped at its limit on length. The checks then find an omission.
    """

    text: str
    score: float | None = None
    tokens: Sequence[str] | None = None
    token_logprobs: Sequence[float] | None = None
    features: Mapping[str, float] | None = None
    alignment: Alignment | None = None
    word_scores: Mapping[str, Sequence[float]] | None = None
    cut_off: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError("`text` must be a string.")
        if self.score is not None and not is_number(self.score):
            raise InputError(f"`score` must be a finite number, not {self.score!r}.")
        if self.features is not None and not (
            isinstance(self.features, Mapping)
            and all(isinstance(k, str) and is_number(v) for k, v in self.features.items())
        ):
            raise InputError("`features` must map names to finite numbers.")
        if self.cut_off not in (None, True, False):
            raise InputError("`cut_off` must be true or false.")
        if not isinstance(self.alignment, Alignment | None):
            raise InputError("`alignment` must be a cemt.Alignment.")
        if self.tokens is not None and not (
            is_list(self.tokens) and all(isinstance(t, str) for t in self.tokens)
        ):
            raise InputError("`tokens` must be a list of strings.")
        if self.token_logprobs is not None:
            if not (
                is_list(self.token_logprobs) and all(is_number(v) and v < 1e-3 for v in self.token_logprobs)
            ):
                raise InputError("`token_logprobs` must be a list of finite log-probabilities, none above 0.")
            if len(self.token_logprobs) != len(self.pieces):
                raise InputError(
                    f"there are {len(self.token_logprobs)} `token_logprobs` for {len(self.pieces)} tokens. "
                    "Give the system's pieces as `tokens`, with one log-probability each."
                )
        if self.word_scores is not None:
            _check_word_scores(self.word_scores, len(self.text.split()))

    @property
    def pieces(self) -> list[str]:
        """The tokens, and an empty one where the log-probabilities include the end of the sentence."""
        pieces = self.text.split() if self.tokens is None else list(self.tokens)
        return (
            [*pieces, ""]
            if self.token_logprobs is not None and len(self.token_logprobs) == len(pieces) + 1
            else pieces
        )

    @property
    def optional_fields(self) -> tuple[str, ...]:
        """The names of what it has, among the fields that a list must have throughout or not at all."""
        names = [name for name in ("score", "token_logprobs", "alignment") if getattr(self, name) is not None]
        return *names, *(f"word_scores.{name}" for name in sorted(self.word_scores or ()))


def _check_word_scores(word_scores: Any, token_count: int) -> None:
    if not isinstance(word_scores, Mapping) or not all(
        isinstance(name, str) and is_list(values) and all(map(is_number, values))
        for name, values in word_scores.items()
    ):
        raise InputError(
            '`word_scores` must map names to lists of finite numbers, as in {"mine": [0.9, 0.2]}.'
        )
    for name, values in word_scores.items():
        if len(values) != token_count:
            raise InputError(
                f"there are {len(values)} `word_scores` named {name[:40]!r} for {token_count} tokens. "
                "Give one for each space-separated token of the text."
            )


# For each source: its translation, or a list of them with the best first.
Translations = Sequence[str | Hypothesis | Sequence[str | Hypothesis]]


def shared_fields(hypotheses: Sequence[Hypothesis]) -> tuple[str, ...]:
    """The optional fields of a list's hypotheses, which must agree. Lists alike in this share a block."""
    first, *others = dict.fromkeys(hypothesis.optional_fields for hypothesis in hypotheses)
    if others:
        name = next(name for name in first + others[0] if (name in first) != (name in others[0]))
        raise InputError(f"some hypotheses have `{name}` and others do not. Give it for all, or for none.")
    return first


@dataclass(frozen=True, eq=False)
class Scores:
    """Named numbers for each hypothesis. They may be sparse, and an absent one is 0."""

    names: Vocabulary
    ids: Ragged  # the names that each hypothesis has
    values: np.ndarray  # one for each of `ids.tokens`

    def take(self, hypotheses: np.ndarray) -> "Scores":
        """The scores of only these hypotheses."""
        return Scores(self.names, self.ids.take(hypotheses), self.values[self.ids.token_indices(hypotheses)])

    def counts(self) -> dict[str, int]:
        """How often each name occurs."""
        counts = np.bincount(self.ids.tokens, minlength=len(self.names)).tolist()
        return {name: count for name, count in zip(self.names, counts, strict=True) if count}

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """The scores with these names, as [names, hypotheses]."""
        row = Vocabulary(names).lookup(self.names).astype(np.int64)[self.ids.tokens] + 1
        size = len(self.ids)
        cells = np.bincount(row * size + self.ids.rows, self.values, (len(names) + 1) * size)
        return cells.reshape(-1, size)[1:]


class ErrorSpans(NamedTuple):
    """The characters that people marked as errors. The row of a span is its hypothesis."""

    spans: Spans
    known: np.ndarray  # a mask of the hypotheses whose errors were marked, if only as none


@dataclass(eq=False)
class Lists:
    """Whole N-best lists of consecutive sources. A field is None where the input does not have it."""

    file: str
    lines: np.ndarray  # where in the file each hypothesis stands
    offsets: np.ndarray  # into the hypotheses, for each list
    texts: pa.Array
    sources: pa.Array | None = None
    references: pa.ListArray | None = None
    keys: pa.Array | None = None  # the user's ids, as JSON
    totals: np.ndarray | None = None
    scores: Scores | None = None
    tokenised: pa.Array | None = None  # the texts whose tokens are scored and linked, if not `texts`
    tokenised_sources: pa.Array | None = None  # the same for the sources
    pieces: pa.ListArray | None = None
    logprobs: np.ndarray | None = None  # one for each piece
    # Without `pieces`, how many `logprobs` each hypothesis has: its text's pieces, merged or not, and the end
    logprob_counts: np.ndarray | None = None
    # [links, 6]: hypothesis, first and last source piece, first and last target piece, 1 if made by a rule
    links: np.ndarray | None = None
    phrases: np.ndarray | None = None  # as the links, which may be finer
    linked: str | None = None  # the `tokenize` whose words the links count, if they do not count pieces
    # If the links count pieces that the texts may have merged: whether they count the ends of sentences too
    linked_ends: bool | None = None
    ratings: np.ndarray | None = None  # a person's, for each hypothesis, or NaN
    hter: np.ndarray | None = None  # as someone else measured it against the post-edit, or NaN
    tags: pa.Array | None = None  # a person's word tags, as a string for each hypothesis, or null
    source_tags: pa.Array | None = None  # the same for the words of each hypothesis' source
    error_spans: ErrorSpans | None = None  # in the texts; they give the word tags if there are no `tags`
    omission_spans: ErrorSpans | None = None  # the same in the sources
    word_scores: np.ndarray | None = None  # [space-separated tokens, names]
    word_score_names: tuple[str, ...] = ()
    has_eos: np.ndarray | None = None  # for each hypothesis, whether WMT's `<EOS>` was taken off its end
    cut_off: np.ndarray | None = None  # for each hypothesis, whether the system stopped at its length limit
    # Why a field of labels cannot be read from the file. It is an error only if those labels are used.
    label_errors: dict[str, str] = field(default_factory=dict)
    systems: pa.Array | None = None  # each hypothesis' system, as a table names it
    cells: pa.RecordBatch | None = None  # each hypothesis' whole row of a table
    rows: np.ndarray | None = None  # each hypothesis' index among the table's rows
    documents: pa.Array | None = None  # the document that each list is from
    languages: Languages | None = None  # those that a localisation file declares
    places: pa.StructArray | None = None  # where each hypothesis stands in a localisation file
    unit: str = "line"  # what `lines` counts

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def error(self, hypothesis: int, message: str) -> InputError:
        """An error at the line of a hypothesis."""
        return InputError(f"{self.file}, {self.unit} {self.lines[hypothesis]}: {message}")

    def replace_sources(self, sources: pa.Array) -> None:
        """Take other sources. Spans that were marked in the old ones go, unless the text is the same."""
        if self.omission_spans is not None and not sources.equals(self.sources):
            self.omission_spans = None
        self.sources = sources

    def merge(self, merge_texts: Edit, merge_others: Edit | None = None) -> None:
        """Merge the subword pieces of the texts. Token scores and links go on counting the pieces.

        `merge_others` is for the sources and references, if they are to be merged otherwise.
        """
        self.tokenised = self.texts if self.tokenised is None else self.tokenised
        self.texts = merge_texts(self.texts)
        if self.error_spans is not None and not self.texts.equals(self.tokenised):
            self.error_spans = None
        merge_others = merge_others or merge_texts
        if self.sources is not None:
            self.tokenised_sources = self.sources
            self.replace_sources(merge_others(self.sources))
        if self.references is not None:
            offsets = offsets_of(self.references.value_lengths())
            self.references = pa.ListArray.from_arrays(offsets, merge_others(self.references.flatten()))

    @classmethod
    def from_translations(cls, sources: Sequence[str] | None, hypotheses: Translations) -> "Lists | None":
        """Make lists of a Python caller's translations, which must have the same fields; None if empty."""
        if len(runs := cls.runs(sources, hypotheses)) > 1:
            raise InputError("Some lists have fields that others do not. Give each for all, or for none.")
        return runs.get(0)

    @classmethod
    def runs(cls, sources: Sequence[str] | None, hypotheses: Translations) -> dict[int, "Lists"]:
        """Split a caller's translations into runs with the same fields, keyed by each run's first index."""
        nested = (
            [[item] if isinstance(item, str | Hypothesis) else item for item in hypotheses]
            if is_list(hypotheses)
            else None
        )
        if nested is None or not all(is_list(items) and len(items) for items in nested):
            raise InputError(
                'Give a translation or a list of them for each source, as in [["he thinks", "it grows"]].'
            )
        if sources is not None and not (
            is_list(sources) and all(isinstance(source, str) for source in sources)
        ):
            raise InputError('Give the sources as a list of strings, as in ["il croit"].')
        if sources is not None and len(sources) != len(hypotheses):
            raise InputError(
                f"There are {len(sources)} sources but {len(hypotheses)} lists. "
                "Give one list for each source."
            )
        lists = [[h if isinstance(h, Hypothesis) else Hypothesis(h) for h in items] for items in nested]
        runs = {}
        first = 0
        try:
            for _, group in groupby(lists, shared_fields):
                run = list(group)
                last = first + len(run)
                runs[first] = cls.of(run, "the input", range(first + 1, last + 1))
                runs[first].sources = None if sources is None else pa.array(sources[first:last], pa.string())
                first = last
        except UnicodeEncodeError as error:
            raise InputError.not_unicode(error) from None
        return runs

    @classmethod
    def of(cls, lists: Sequence[Sequence[Hypothesis]], file: str, lines: Iterable[int]) -> "Lists":
        """Make a block of lists whose hypotheses all have the same fields. `lines` has one for each list."""
        sizes = [len(hypotheses) for hypotheses in lists]
        flat = [hypothesis for hypotheses in lists for hypothesis in hypotheses]
        texts = pa.array([hypothesis.text for hypothesis in flat], pa.string())
        result = cls(file, np.repeat(list(lines), sizes), offsets_of(sizes), texts)
        if flat[0].score is not None:
            result.totals = np.array([hypothesis.score for hypothesis in flat], np.float64)
        if flat[0].token_logprobs is not None:
            result.pieces = pa.array([hypothesis.pieces for hypothesis in flat], pa.list_(pa.string()))
            result.logprobs = np.concatenate([np.asarray(h.token_logprobs, np.float64) for h in flat])
        if any(hypothesis.features for hypothesis in flat):
            features = [hypothesis.features or {} for hypothesis in flat]
            names = Vocabulary()
            ids = Ragged(
                names.add(name for named in features for name in named), offsets_of(list(map(len, features)))
            )
            result.scores = Scores(
                names, ids, np.array([value for named in features for value in named.values()], np.float64)
            )
        if any(hypothesis.cut_off for hypothesis in flat):
            result.cut_off = np.array([hypothesis.cut_off for hypothesis in flat], bool)
        if flat[0].word_scores:
            result.word_score_names = tuple(sorted(flat[0].word_scores))
            by_name = [hypothesis.word_scores or {} for hypothesis in flat]
            columns = [np.concatenate([row[name] for row in by_name]) for name in result.word_score_names]
            result.word_scores = np.column_stack(columns).astype(np.float64)
        if alignments := [hypothesis.alignment for hypothesis in flat if hypothesis.alignment]:
            result.linked = alignments[0].tokenize
            result.links = _link_rows([alignment.links for alignment in alignments], [0, 0, 1, 1])
            if all(alignment.phrases is not None for alignment in alignments):
                result.phrases = _link_rows([alignment.phrases for alignment in alignments], [0, 1, 2, 3, 4])
        return result


def _link_rows(tuples: Sequence[Any], columns: list[int]) -> np.ndarray:
    """Turn each hypothesis' links or phrases into rows as in `Lists.links`, from these columns."""
    try:
        offsets = offsets_of(list(map(len, tuples)))
        rows = np.array(list(chain.from_iterable(tuples)), np.int32)
        rows = rows.reshape(offsets[-1], columns[-1] + 1)[:, columns]
        if (rows < 0).any() or (rows[:, 1:4:2] < rows[:, :4:2]).any():
            raise ValueError
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "An alignment's links are two positions each, and its phrases four and a flag."
        ) from None
    spans = np.zeros((len(rows), 6), np.int64)
    spans[:, 0] = np.repeat(np.arange(len(tuples)), np.diff(offsets))
    spans[:, 1 : 1 + len(columns)] = rows
    return spans
