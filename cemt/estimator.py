"""A saved model: load it, and score translations."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Files, Hypothesis, Lists, read_batches
from cemt.features import Context, Inputs, extract
from cemt.features.registry import Columns
from cemt.files import File
from cemt.models import Model
from cemt.models.network import LIMIT
from cemt.models.pooling import pool
from cemt.models.scorers import Perceptron
from cemt.ops import resolve_device

_FAR = 0.1  # the share of clipped inputs that earns a warning

log = logging.getLogger("cemt")


@dataclass(frozen=True, slots=True)
class Word:
    """`result.text[start:end]` is the word. `p_correct` is as in `Result`."""

    text: str
    start: int
    end: int
    p_correct: float | None
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """One hypothesis.

    `p_correct` is None if the model does not have the level, or gives an uncalibrated `score` instead.
    """

    id: int
    rank: int
    text: str
    head: str
    p_correct: float | None
    words: list[Word]
    score: float | None = None


def results_of(records: pa.RecordBatch) -> list[Result]:
    return [Result(**own | {"words": [Word(**word) for word in own["words"]]}) for own in records.to_pylist()]


class Estimator:
    """Says how likely each translation, and each of its words, is to be correct."""

    def __init__(self, model: Model, device: str = "cpu") -> None:
        self.model, self.device = model, device
        self._said: set[str] = set()
        self._pools = any(predictor.pooled for predictor in model.predictors.values())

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
        batches = self.batches(sources, hypotheses)
        return [result for batch in batches for result in results_of(self.records(batch, all=all))]

    def batches(
        self, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
    ) -> list[Batch]:
        """A caller's lists, cut into words as in training."""
        lists = Lists.given(sources, hypotheses)
        return [Batch.of(lists, self.model.tokenizer).top(self.model.top)] if lists else []

    def read(self, files: Files) -> Iterator[Batch]:
        """The lists of files, cut into words as in training."""
        return read_batches(replace(files, top=files.top or self.model.top), self.model.tokenizer)

    def records(self, batch: Batch, *, all: bool = False) -> pa.RecordBatch:
        """Results as Arrow records, with the fields of `Result`."""
        self.model.inputs.check(Inputs.of([batch]), self.model.used, "the input", start=False)
        return self._records(batch, None if all else batch.list_offsets[:-1])

    def score_batches(
        self, batches: Iterable[Batch], name: str, *, all: bool = False
    ) -> Iterator[pa.RecordBatch]:
        for n, batch in enumerate(batches):
            given = Inputs.of([batch])
            self.model.inputs.check(given, self.model.used, name, start=n == 0)
            self.model.inputs.check_scores(batch, self.model.used, name)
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
        by_word = self._predict("word", context, word_rows, {})
        pooled = pool(starts, by_word["p_correct"]) if self._pools else {}
        by_sentence = self._predict("sentence", context, hypotheses, pooled)
        words = {
            "text": cut.words(),
            "start": starts.tokens,
            "end": ends.tokens,
            "p_correct": pa.nulls(len(starts.tokens), pa.float64()),
        } | by_word
        return pa.record_batch(
            batch.identify(shown)
            | {
                "text": texts,
                "head": pa.repeat(self.model.head, len(shown)),
                "p_correct": pa.nulls(len(shown), pa.float64()),
                **by_sentence,
                "words": pa.LargeListArray.from_arrays(
                    starts.offsets, pa.StructArray.from_arrays(list(words.values()), list(words))
                ),
            }
        )

    def _predict(self, level: str, context: Context, rows: np.ndarray | None, pooled: Columns) -> Columns:
        """The level's `p_correct` or `score`, if the model has it."""
        if (predictor := self.model.predictors.get(level)) is None:
            return {}
        columns = extract(context, predictor.features, rows) | pooled
        if level == "sentence" and isinstance(scorer := predictor.scorer, Perceptron):
            self._check_range(inputs := scorer.inputs(columns))
            return {predictor.output: predictor.finish(scorer.network(inputs))}
        return {predictor.output: predictor(columns)}

    def _check_range(self, inputs: np.ndarray) -> None:
        if inputs.shape[1] >= 10 and np.mean(np.abs(inputs) >= LIMIT) > _FAR:
            self._say_once(
                "These inputs lie far outside the ranges seen in training, so the probabilities may not hold."
            )

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning(message)


def load(folder: File, device: str = "cpu") -> Estimator:
    """Open a saved model. It is data alone: no code in the folder is run."""
    return Estimator(Model.load(folder, device), resolve_device(device))
