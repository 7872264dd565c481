"""The levels at which a translation is judged: as a sentence, by its words, or by the words of its source.

Data structures name a level by its `name`. Code that treats levels differently asks `LEVELS[name]`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch
from cemt.ops import Ragged


@dataclass(frozen=True)
class Level:
    """What one row of features, labels and predictions stands for.

    Attributes:
        name: as in the config, `metrics.json` and a saved model.
        noun: what messages call one row.
        rows: gives each hypothesis' rows, in the order that features and labels have them.
        texts: gives, for some hypotheses, the text that their rows are cut from.
        has_tags: whether labels are right-or-wrong tags, one a word. If not, they are scores to threshold.
        field: the list in a scored record that holds this level's rows; None if the record is the row.
        sample: which sample of each N-best list is trained on, `data.word_sample` or `data.sentence_sample`.
        human_measure: the measure that takes people's labels as they are.
        headline: the figure by which the shared tasks rank systems at this level.
        always_shown: whether records list these rows even if the model does not judge them.
    """

    name: str
    noun: str
    rows: Callable[[Batch], Ragged]
    texts: Callable[[Batch, np.ndarray], pa.Array]
    has_tags: bool
    field: str | None
    sample: str
    human_measure: str
    headline: str
    always_shown: bool = True


def _hypotheses(batch: Batch) -> Ragged:
    return Ragged.numbering(np.ones(len(batch.texts), np.int64))


def _words(batch: Batch) -> Ragged:
    return batch.hypotheses


def _source_words(batch: Batch) -> Ragged:
    """A list's source once for each of its hypotheses. Without a source there are no rows."""
    if batch.source is None:
        return Ragged.numbering(np.zeros(len(batch.texts), np.int64))
    return batch.source.take(batch.lists.rows)


def _translations(batch: Batch, hypotheses: np.ndarray) -> pa.Array:
    return batch.texts.take(hypotheses)


def _sources(batch: Batch, hypotheses: np.ndarray) -> pa.Array:
    assert batch.source_texts is not None, "a model of source words reads the source"
    return batch.source_texts.take(batch.lists.rows[hypotheses])


SENTENCE = Level(
    "sentence",
    noun="sentence",
    rows=_hypotheses,
    texts=_translations,
    has_tags=False,
    field=None,
    sample="sentence",
    human_measure="human",
    headline="spearman",
)
WORD = Level(
    "word",
    noun="word",
    rows=_words,
    texts=_translations,
    has_tags=True,
    field="words",
    sample="word",
    human_measure="tags",
    headline="mcc",
)
SOURCE_WORD = Level(
    "source_word",
    noun="source word",
    rows=_source_words,
    texts=_sources,
    has_tags=True,
    field="source_words",
    sample="word",
    human_measure="source_tags",
    headline="mcc",
    always_shown=False,
)
LEVELS = {level.name: level for level in (SENTENCE, WORD, SOURCE_WORD)}
