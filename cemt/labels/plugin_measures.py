"""Measures from outside cemt: a function of one translation, registered with a decorator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cemt.corpus import Batch, Label
from cemt.errors import InputError
from cemt.labels.comparison import Comparison
from cemt.labels.labelling import MEASURES
from cemt.labels.plugin_calls import as_strings, finite_numbers, one_for_each_row, reporting_failure
from cemt.labels.sentence import SentenceMeasure
from cemt.labels.word import WordMeasure
from cemt.levels import LEVELS, SENTENCE, WORD, Level
from cemt.plugins import is_redefinition, is_valid_name

F = TypeVar("F", bound=Callable[..., Any])

_RECORD_FIELDS = "id", "key", "rank", "system", "position"  # They stand beside the measures in a record.


@dataclass(frozen=True)
class Segment:
    """One hypothesis with its references and its source, as text and as words.

    Words are as cemt compares them, by default in lower case. Without a source, it is empty.
    """

    text: str
    words: list[str]
    references: list[str]
    reference_words: list[list[str]]
    source: str
    source_words: list[str]


def register_sentence_measure(
    name: str, *, lower_is_better: bool, title: str | None = None, batched: bool = False
) -> Callable[[F], F]:
    """Return a decorator that registers a function from a `Segment` to its score.

    Args:
        title: what reports call the score, as in "its WERg is at most 0.3". By default, the name.
        batched: the function takes a list of segments and returns a list of scores, as suits a network.
    """

    def register(function: F) -> F:
        _check_name(name, function, SENTENCE)
        measure = SentenceMeasure(
            title or name, PluginMeasure(name, function, SENTENCE, batched), lower_is_better
        )
        MEASURES[SENTENCE.name][name] = measure
        return function

    return register


def register_word_measure(
    name: str, definition: str, *, level: str = WORD.name, batched: bool = False
) -> Callable[[F], F]:
    """Return a decorator that registers a function from a `Segment` to a tag for each word, True for correct.

    Args:
        definition: completes "A word is correct if …" in reports.
        level: `word` to tag `Segment.words`, or `source_word` to tag `Segment.source_words`.
        batched: the function takes a list of segments and returns a list of their tags.
    """
    if level not in (tagged := [other.name for other in LEVELS.values() if other.has_tags]):
        raise InputError(f"The level of the measure {name} must be {' or '.join(tagged)}, not {level!r}.")

    def register(function: F) -> F:
        _check_name(name, function, LEVELS[level])
        MEASURES[level][name] = WordMeasure(PluginMeasure(name, function, LEVELS[level], batched), definition)
        return function

    return register


def _check_name(name: str, function: Callable[..., Any], level: Level) -> None:
    if not is_valid_name(name) or name in _RECORD_FIELDS:
        raise InputError(f"{name!r} cannot name a measure. Give a name such as 'my_measure' first.")
    for other_level, measures in MEASURES.items():
        if name in measures:
            old = measures[name].function
            if not (
                isinstance(old, PluginMeasure) and old.level is level and is_redefinition(old.func, function)
            ):
                raise InputError(
                    f"There is a {LEVELS[other_level].noun} measure {name} already. Choose another name."
                )


@dataclass(frozen=True)
class PluginMeasure:
    """Calls a plug-in's function on the hypotheses that have references, and checks what it returns."""

    name: str
    func: Callable[..., Any]  # named as in `functools.partial`, so that `module_of` finds the plug-in
    level: Level
    batched: bool

    def __call__(self, comparison: Comparison) -> np.ndarray:
        whole_batch, level, what = comparison.batch, self.level, f"The measure {self.name}"
        referenced = whole_batch.has(Label.REFERENCE)
        rows = level.rows(whole_batch)
        labels = np.zeros(len(rows.tokens))
        if whole_batch.references is None or not referenced.any():
            return labels
        batch = whole_batch.filter(referenced)
        segments = list(_segments(batch))
        with reporting_failure(self.func, what):
            results = self.func(segments) if self.batched else list(map(self.func, segments))
        values = finite_numbers(one_for_each_row(results, batch, level, what), batch, level, what, np.float64)
        if level.has_tags and len(others := values[~np.isin(values, (0, 1))]):
            raise InputError(
                f"{what} gives the tag {others[0]:g}. Give True for correct and False for wrong."
            )
        labels[rows.spread(referenced)] = values
        return labels


def _segments(batch: Batch) -> Iterator[Segment]:
    assert batch.references is not None and batch.reference_texts is not None
    assert batch.reference_offsets is not None
    references, reference_words = (
        batch.reference_texts.to_pylist(),
        as_strings(batch.references, batch.vocabulary),
    )
    sources: Sequence[str] = (
        [""] * len(batch) if batch.source_texts is None else batch.source_texts.to_pylist()
    )
    source_words = [[]] * len(batch) if batch.source is None else as_strings(batch.source, batch.vocabulary)
    words = as_strings(batch.hypotheses, batch.vocabulary)
    for text, hypothesis, n in zip(batch.texts.to_pylist(), words, batch.lists.rows.tolist(), strict=True):
        of_list = slice(*batch.reference_offsets[n : n + 2])
        # The lists are copies, since a list's hypotheses share them and a function may well use them up.
        copies = [list(reference) for reference in reference_words[of_list]]
        yield Segment(text, hypothesis, references[of_list], copies, sources[n], list(source_words[n]))
