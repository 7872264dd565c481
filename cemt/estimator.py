"""A saved model: load it, and score translations."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Files, Hypothesis, Lists, read_batches
from cemt.corpus.formats.plain import system_scores
from cemt.features import Context, extract
from cemt.features.registry import Columns
from cemt.files import File
from cemt.models import Head, Model
from cemt.models.notices import Notices, Results
from cemt.ops import resolve_device
from cemt.resources.languages import check_direction


@dataclass(frozen=True, slots=True)
class Word:
    """`result.text[start:end]` is the word. `p_correct` is as in `Result`.

    `ok` is the model's own decision, at the threshold that told right from wrong best on validation data.
    """

    text: str
    start: int
    end: int
    p_correct: float | None
    score: float | None = None
    ok: bool | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """One hypothesis.

    `p_correct` is None if the model does not have the level, or gives an uncalibrated `score` instead.
    Both are None if the source is blank.
    """

    id: int
    rank: int
    text: str
    head: str
    p_correct: float | None
    words: list[Word]
    score: float | None = None


def results_of(records: pa.RecordBatch) -> list[Result]:
    """The records as objects. Columns that are no field of `Result` are left out."""
    flat = records["words"].flatten()
    columns = dict(zip(flat.type.names, flat.flatten(), strict=True))
    columns["text"], absent = columns["text"].dictionary_decode(), pa.nulls(len(flat))
    words = map(Word, *(columns.get(field.name, absent).to_pylist() for field in fields(Word)))
    names = [field.name for field in fields(Result) if field.name in records.schema.names]
    rows, lengths = (
        records.select(names).drop_columns("words").to_pylist(),
        records["words"].value_lengths().to_pylist(),
    )
    return [Result(**row, words=list(islice(words, size))) for row, size in zip(rows, lengths, strict=True)]


class Estimator:
    """Says how likely each translation, and each of its words, is to be correct."""

    def __init__(self, model: Model, device: str = "cpu", *, quiet: bool = False) -> None:
        self.model, self.device, self.notices = model, device, Notices(model, quiet)

    def for_new_call(self) -> "Estimator":
        """The same estimator, collecting the notices of one call apart from those of any other."""
        estimator = copy(self)
        estimator.notices = self.notices.for_new_call()
        return estimator

    def score(
        self,
        sources: Sequence[str] | None,
        hypotheses: Sequence[Sequence[str | Hypothesis]],
        *,
        all: bool = False,
    ) -> Results[Result]:
        """One result for each source's first hypothesis, or with `all` for every hypothesis.

        The list's `notices` say what else a reader of the results should know.

        Args:
            sources: the source sentences; None if the model was trained without them.
            hypotheses: for each source, its translations, best first.
        """
        call = self.for_new_call()
        records = (call.records(batch, all=all) for batch in call.batches(sources, hypotheses))
        return Results([result for part in records for result in results_of(part)], call.notices.finish())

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
                lists.scores = system_scores(lists.offsets, self.model.inputs.score_names)
        return runs

    def save(self, folder: File) -> None:
        """Write the model as a new folder, which appears only when whole."""
        self.model.save(folder)

    def read(self, files: Files) -> Iterator[Batch]:
        """The lists of files, cut into words as in training."""
        return read_batches(self.checked(files), self.model.tokenizer, notify=self.notices.add)

    def checked(self, files: Files) -> Files:
        """The files, to be read as in training. Several systems must come in its order."""
        self.notices.of_systems(files)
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
        values = outputs["word"] if "word" in outputs else np.full(len(starts.tokens), np.nan)
        words["ok"] = pa.array(
            values > starts.spread(self.word_thresholds[places[shown]]), mask=np.isnan(values)
        )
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

    @property
    def word_thresholds(self) -> np.ndarray:
        """For each head, the output above which a word is `ok`."""
        predictors = (head.predictors.get("word") for head in self.model.heads.values())
        return np.array([predictor.ok_above if predictor else np.nan for predictor in predictors])

    def _named(self, level: str, outputs: Columns, rows: int) -> Columns:
        predictor = self.model.richest.predictors.get(level)
        return {"p_correct": pa.nulls(rows, pa.float64())} | (
            {predictor.output: pa.array(outputs[level], from_pandas=True)} if predictor else {}
        )

    def outputs(
        self, batch: Batch, places: np.ndarray, shown: np.ndarray | None = None, *, ranked: bool = False
    ) -> Columns:
        """Each level's output for the `shown` hypotheses, or for all. `places` gives each one's head.

        It is NaN where there is nothing to judge.
        """
        check_direction(batch, self.model.resources)
        self.notices.of_sources(batch)
        wanted = np.zeros(len(places), bool)
        wanted[slice(None) if shown is None else shown] = True
        outputs: Columns = {}
        for place, (name, head) in enumerate(self.model.heads.items()):
            if not (answered := (places == place) & wanted).any():
                continue
            read = places == place if name.startswith("list") else answered
            part = _only(batch, read)
            self.notices.of_scores(name, part)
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
        """For the hypotheses of `rows`, or for all."""
        batch = context.batch
        words, word_rows = (
            (batch.hypotheses, None) if rows is None else batch.hypotheses.take_with_places(rows)
        )

        def columns_of(level: str) -> Columns:
            features = head.features(level, ranked=ranked)
            if batch.source is None:  # A head whose own features need no source reads an input without one.
                features = [feature for feature in features if "source" not in feature.family.needs]
            return extract(context, features, word_rows if level == "word" else rows)

        outputs = head.predict(columns_of, words, ranked=ranked, watch=partial(self.notices.of_range, batch))
        if (blank := self.model.cannot_judge(batch)).any():
            blank = batch.lists.spread(blank)[slice(None) if rows is None else rows]
            for name, values in outputs.items():
                values[words.spread(blank) if name == "word" else blank] = 0 if name == "merit" else np.nan
        return outputs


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
