"""A saved model: load it, and score translations."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Hypothesis, Lists
from cemt.features import Context, Inputs, extract
from cemt.features.inputs import MEANINGS, SYSTEM_SCORES
from cemt.files import File
from cemt.models import Model
from cemt.models.network import LIMIT
from cemt.ops import resolve_device

_FAR = 0.1  # the share of clipped inputs that earns a warning

log = logging.getLogger("cemt")


@dataclass(frozen=True, slots=True)
class Word:
    """`result.text[start:end]` is the word. `p_correct` is None if the model has no word level."""

    text: str
    start: int
    end: int
    p_correct: float | None


@dataclass(frozen=True, slots=True)
class Result:
    """One hypothesis. `p_correct` is None if the model has no sentence level."""

    id: int
    rank: int
    text: str
    head: str
    p_correct: float | None
    words: list[Word]


class Estimator:
    """Says how likely each translation, and each of its words, is to be correct."""

    def __init__(self, model: Model, device: str = "cpu") -> None:
        self.model, self.device = model, device
        self._said: set[str] = set()

    def score(
        self,
        sources: Sequence[str] | None,
        hypotheses: Sequence[Sequence[str | Hypothesis]],
        *,
        all: bool = False,
    ) -> list[Result]:
        """One result for each source's first hypothesis, or with `all` for every hypothesis.

        Args:
            sources: the source sentences; None if the model was trained without them.
            hypotheses: for each source, its translations, best first.
        """
        lists = Lists.given(sources, hypotheses)
        batches = [Batch.of(lists, self.model.tokenizer).top(self.model.top)] if lists else []
        records = [
            record
            for table in self.score_batches(batches, "the input", all=all)
            for record in table.to_pylist()
        ]
        return [
            Result(**record | {"words": [Word(**word) for word in record["words"]]}) for record in records
        ]

    def score_batches(
        self, batches: Iterable[Batch], name: str, *, all: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """Results as Arrow records, with the fields of `Result`."""
        for n, batch in enumerate(batches):
            given = Inputs.of([batch])
            self.model.inputs.check(given, self.model.used, name, start=n == 0)
            if "scores" in self.model.used:
                self.model.inputs.check_each(batch, name)
            if unused := given.present & SYSTEM_SCORES - self.model.used:
                self._say_once(
                    f"The model does not use {' or '.join(MEANINGS[need] for need in sorted(unused))}."
                )
            yield self._records(batch, None if all else batch.list_offsets[:-1])

    def _records(self, batch: Batch, hypotheses: np.ndarray | None) -> pa.RecordBatch:
        context, shown = (
            Context(batch, self.model.resources, self.model.inputs, self.device),
            batch.lists.tokens if hypotheses is None else hypotheses,
        )
        texts = batch.texts.take(shown)
        cut = self.model.tokenizer.cut(texts)
        starts, ends = cut.spans()
        word_rows = None if hypotheses is None else batch.hypotheses.places(hypotheses)
        words = {
            "text": cut.words(),
            "start": starts.tokens,
            "end": ends.tokens,
            "p_correct": self._probabilities("word", context, word_rows, len(starts.tokens)),
        }
        return pa.record_batch(
            batch.identify(shown)
            | {
                "text": texts,
                "head": pa.repeat(self.model.head, len(shown)),
                "p_correct": self._probabilities("sentence", context, hypotheses, len(shown)),
                "words": pa.LargeListArray.from_arrays(
                    starts.offsets, pa.StructArray.from_arrays(list(words.values()), list(words))
                ),
            }
        )

    def _probabilities(self, level: str, context: Context, rows: np.ndarray | None, count: int) -> pa.Array:
        if (predictor := self.model.predictors.get(level)) is None:
            return pa.nulls(count, pa.float64())
        inputs = predictor.standardise(extract(context, predictor.features, rows))
        if level == "sentence" and count >= 10 and np.mean(np.abs(inputs) >= LIMIT) > _FAR:
            self._say_once(
                "These inputs lie far outside the ranges seen in training, so the probabilities may not hold."
            )
        return pa.array(predictor(inputs))

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning(message)


def load(folder: File, device: str = "cpu") -> Estimator:
    """Open a saved model. It is data alone: no code in the folder is run."""
    return Estimator(Model.load(folder), resolve_device(device))
