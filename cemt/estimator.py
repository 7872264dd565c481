"""A saved model: load it, and score translations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Files, Hypothesis, Lists, read_batches
from cemt.corpus.formats.plain import system_scores
from cemt.features import Context, extract
from cemt.features.registry import Columns
from cemt.features.sentence.wordless import WORDLESS
from cemt.files import File
from cemt.models import Head, Model
from cemt.models.notices import Notices
from cemt.models.pooling import pool
from cemt.models.scorers import Perceptron
from cemt.ops import resolve_device
from cemt.resources.languages import check_direction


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
    texts, *numbers = records["words"].flatten().flatten()
    words = map(Word, *(own.to_pylist() for own in [texts.dictionary_decode(), *numbers]))
    rows, lengths = records.drop_columns("words").to_pylist(), records["words"].value_lengths().to_pylist()
    return [Result(**own, words=list(islice(words, size))) for own, size in zip(rows, lengths, strict=True)]


class Estimator:
    """Says how likely each translation, and each of its words, is to be correct."""

    def __init__(self, model: Model, device: str = "cpu", *, quiet: bool = False) -> None:
        self.model, self.device, self._notices = model, device, Notices(model, quiet)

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
        return [
            Batch.of(lists, self.model.tokenizer, first).top(self.model.top)
            for first, lists in self.lists(sources, hypotheses).items()
        ]

    def lists(
        self, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
    ) -> dict[int, Lists]:
        """As `Lists.runs`. To a model of several systems, as many translations are one from each."""
        runs = Lists.runs(sources, hypotheses)
        for lists in runs.values():
            if not lists.scores and "systems" in self.model.inputs.present:
                lists.scores = system_scores(lists.offsets, len(self.model.inputs.score_names))
        return runs

    def save(self, folder: File) -> None:
        """Write the model as a new folder, which appears only when whole."""
        self.model.save(folder)

    def read(self, files: Files) -> Iterator[Batch]:
        """The lists of files, cut into words as in training."""
        return read_batches(self.checked(files), self.model.tokenizer)

    def checked(self, files: Files) -> Files:
        """The files, to be read as in training. Several systems must come in its order."""
        self._notices.of_systems(files)
        return replace(files, top=files.top or self.model.top)

    def records(self, batch: Batch, *, all: bool = False, ranked: bool = False) -> pa.RecordBatch:
        """Results as Arrow records, with the fields of `Result`.

        If `ranked`, they also have a `merit`, which compares only within a list.
        """
        shown = batch.lists.tokens if all else batch.list_offsets[:-1]
        texts, places = batch.texts.take(shown), self.model.choose(batch, whole=ranked)
        cut = self.model.tokenizer.cut(texts)
        starts, ends = cut.spans()
        outputs = self.outputs(batch, places, None if all else shown, ranked=ranked)
        words = {"text": cut.words(), "start": starts.tokens, "end": ends.tokens}
        words |= self._named("word", outputs, len(starts.tokens))
        return pa.record_batch(
            batch.identify(shown)
            | {
                "text": texts,
                "head": pa.array(list(self.model.heads), pa.string()).take(places[shown]),
                **self._named("sentence", outputs, len(shown)),
                **({"merit": outputs["merit"]} if ranked else {}),
                "words": pa.LargeListArray.from_arrays(
                    starts.offsets, pa.StructArray.from_arrays(list(words.values()), list(words))
                ),
            }
        )

    def _named(self, level: str, outputs: Columns, rows: int) -> Columns:
        predictor = self.model.richest.predictors.get(level)
        return {"p_correct": pa.nulls(rows, pa.float64())} | (
            {predictor.output: outputs[level]} if predictor else {}
        )

    def outputs(
        self, batch: Batch, places: np.ndarray, shown: np.ndarray | None = None, *, ranked: bool = False
    ) -> Columns:
        """Each level's output for the `shown` hypotheses, or for all. `places` gives each one's head."""
        check_direction(batch, self.model.resources)
        self._notices.of_sources(batch)
        wanted = np.zeros(len(places), bool)
        wanted[slice(None) if shown is None else shown] = True
        outputs: Columns = {}
        for place, (name, head) in enumerate(self.model.heads.items()):
            if not (answered := (places == place) & wanted).any():
                continue
            read = places == place if name.startswith("list") else answered
            part = _only(batch, read)
            self._notices.of_scores(name, part)
            rows = None if answered[read].all() else np.flatnonzero(answered[read])
            context = Context(part, self.model.resources, head.inputs, self.device)
            own = self._predict(head, context, rows, ranked)
            if answered[wanted].all():
                return own
            masks = {"word": answered[wanted].repeat(batch.hypotheses.lengths[wanted])}
            for level, values in own.items():
                mask = masks.get(level, answered[wanted])
                outputs.setdefault(level, np.empty(len(mask)))[mask] = values
        return outputs

    def _predict(self, head: Head, context: Context, rows: np.ndarray | None, ranked: bool) -> Columns:
        words, outputs, pooled = context.batch.hypotheses, {}, {}
        if predictor := head.predictors.get("word"):
            words, word_rows = (words, None) if rows is None else words.take_with_places(rows)
            raw = predictor.scorer(extract(context, predictor.features, word_rows))
            outputs["word"] = predictor.finish(raw)
            if any(own.pooled for own in head.parts.values()):
                pooled = pool(words, predictor.as_trained(raw) if predictor.as_trained else outputs["word"])
        ranker, wordless = head.ranker if ranked else None, np.zeros(1)
        if "source" in head.inputs.present and context.batch.source is not None:
            [wordless] = extract(context, [WORDLESS], rows).values()
        if predictor := head.predictors.get("sentence"):
            features = [*predictor.features, *(ranker.features if ranker else ())]
            columns = extract(context, features, rows) | pooled
            if isinstance(scorer := predictor.scorer, Perceptron):
                self._notices.of_range(inputs := scorer.inputs(columns), len(context.batch))
                outputs["sentence"] = predictor.finish(scorer.network(inputs))
            else:
                outputs["sentence"] = predictor(columns)
            outputs["sentence"] = predictor.unless_wordless(outputs["sentence"], wordless)
            if ranked:
                merits = ranker(columns) if ranker else predictor.confidence(outputs["sentence"])
        elif ranked:
            merits = words.mean(outputs["word"])
        return outputs | ({"merit": np.where(wordless > 0, -np.inf, merits)} if ranked else {})


def _only(batch: Batch, hypotheses: np.ndarray) -> Batch:
    """Those of a mask, in the lists that keep any."""
    kept = batch.filter(hypotheses)
    return kept if kept.lists.lengths.all() else kept.take(np.flatnonzero(kept.lists.lengths))


def load(folder: File, device: str = "cpu", head: str | None = None) -> Estimator:
    """Open a saved model. It is data alone: no code in the folder is run.

    Each sentence gets the richest head that its inputs support, unless `head` names one for all.
    """
    model = Model.load(folder, device)
    return Estimator(model.only(head) if head else model, resolve_device(device))
