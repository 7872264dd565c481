"""A saved model: load it, and score translations."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from cemt.checks import Checker, Critical, Finding
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.whole_input import FEWEST_LINES, check_languages
from cemt.corpus import Batch, Files, Lists, Translations, read_batches
from cemt.corpus.formats.plain import system_scores
from cemt.features import Context, extract
from cemt.features.registry import Columns
from cemt.files.paths import File
from cemt.models import Head, Model
from cemt.models.notices import Notices, Results
from cemt.ops import resolve_device
from cemt.resources.languages import check_direction

_OTHER_LANGUAGE = (
    "A model knows the languages that it was trained on, so use one of this pair. "
    "To score the input all the same, name its language with --{side}-language."
)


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
    Both are None if the source is blank. A critical one of the `findings` keeps `p_correct` under 0.05.
    """

    id: int
    rank: int
    text: str
    head: str
    p_correct: float | None
    words: list[Word]
    score: float | None = None
    findings: list[Finding] = field(default_factory=list)


def results_of(records: pa.RecordBatch) -> list[Result]:
    """The records as objects. Columns that are no field of `Result` are left out."""
    flat = records["words"].flatten()
    columns = dict(zip(flat.type.names, flat.flatten(), strict=True))
    columns["text"], absent = columns["text"].dictionary_decode(), pa.nulls(len(flat))
    words = map(Word, *(columns.get(part.name, absent).to_pylist() for part in fields(Word)))
    names = [part.name for part in fields(Result) if part.name in records.schema.names]
    rows, lengths = (
        records.select(names).drop_columns("words").to_pylist(),
        records["words"].value_lengths().to_pylist(),
    )
    for row in rows:
        row["findings"] = [Finding(**finding) for finding in row["findings"]]
    return [Result(**row, words=list(islice(words, size))) for row, size in zip(rows, lengths, strict=True)]


class Estimator:
    """Says how likely each translation, and each of its words, is to be correct."""

    def __init__(
        self, model: Model, device: str = "cpu", *, checker: Checker | None = None, quiet: bool = False
    ) -> None:
        """A `checker` may name other languages for the input than the model's, and checks to ignore."""
        self.model, self.device, self.notices = model, device, Notices(model, quiet)
        checker = checker or Checker()
        self.languages = checker.languages.filled_from(model.languages)
        self.checker = replace(checker, languages=self.languages, tokenizer=model.tokenizer)

    def for_new_call(self) -> "Estimator":
        """The same estimator, collecting the notices of one call apart from those of any other."""
        estimator = copy(self)
        estimator.notices = self.notices.for_new_call()
        return estimator

    def score(
        self,
        sources: Sequence[str] | None,
        hypotheses: Translations,
        *,
        all: bool = False,
    ) -> Results[Result]:
        """One result for each source's first hypothesis, or with `all` for every hypothesis.

        The list's `notices` say what else a reader of the results should know.

        Args:
            sources: the source sentences; None if the model was trained without them.
            hypotheses: for each source, its translation, or a list of them with the best first.
        """
        call = self.for_new_call()
        records = (call.records(batch, all=all) for batch in call.batches(sources, hypotheses))
        return Results([result for part in records for result in results_of(part)], call.notices.finish())

    def batches(self, sources: Sequence[str] | None, hypotheses: Translations) -> list[Batch]:
        """A caller's lists, cut into words as in training."""
        runs, model = self.lists(sources, hypotheses), self.model
        batches = [Batch.of(lists, model.tokenizer, first).top(model.top) for first, lists in runs.items()]
        if batches:
            self._check_languages(batches)
        return batches

    def lists(self, sources: Sequence[str] | None, hypotheses: Translations) -> dict[int, Lists]:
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
        return map(
            self.admitted, read_batches(self.checked(files), self.model.tokenizer, notify=self.notices.add)
        )

    def admitted(self, batch: Batch) -> Batch:
        """The same batch. If it starts a file and is mostly in other languages, that is an error."""
        if not batch.ids[0]:
            self._check_languages([batch])
        return batch

    def _check_languages(self, batches: Sequence[Batch]) -> None:
        check_direction(batches[0], self.model.resources)
        self.notices.of_languages(self.languages)
        if (count := sum(map(len, batches))) >= FEWEST_LINES and "language" not in self.checker.ignored:
            sources, texts = zip(
                *(batch.some_pairs(-(-300 * len(batch) // count)) for batch in batches), strict=True
            )
            joined = None if sources[0] is None else pa.concat_arrays(sources)
            name = f"the input's first {count:,} sentences" if count >= 1000 else "the input"
            check_languages(self.languages, joined, pa.concat_arrays(texts), name, _OTHER_LANGUAGE)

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
        checked, critical = self.checker.of_batch(batch, shown)
        outputs = self.outputs(batch, places, critical, None if all else shown, ranked=ranked)
        words = {"text": cut.words(), "start": starts.tokens, "end": ends.tokens}
        words |= self._named("word", outputs, len(starts.tokens))
        values = outputs["word"] if "word" in outputs else np.full(len(starts.tokens), np.nan)
        ok = (values > starts.spread(self.word_thresholds[places[shown]])) & ~critical.at("word")
        words["ok"] = pa.array(ok, mask=np.isnan(values))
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
                "findings": checked.to_arrow(),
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
        self,
        batch: Batch,
        places: np.ndarray,
        critical: Critical,
        shown: np.ndarray | None = None,
        *,
        ranked: bool = False,
    ) -> Columns:
        """Each level's output for the `shown` hypotheses, or for all. `places` gives each one's head.

        `critical` is what the checker gives for them. An output is NaN where there is nothing to judge.
        """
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
            if answered[wanted].all():
                return self._predict(head, context, rows, critical, ranked)
            own = self._predict(head, context, rows, critical.take(np.flatnonzero(answered[wanted])), ranked)
            masks = {"word": answered[wanted].repeat(batch.hypotheses.lengths[wanted])}
            for level, values in own.items():
                mask = masks.get(level, answered[wanted])
                outputs.setdefault(level, np.empty(len(mask)))[mask] = values
        return outputs

    def _predict(
        self, head: Head, context: Context, rows: np.ndarray | None, critical: Critical, ranked: bool
    ) -> Columns:
        """For the hypotheses of `rows`, or for all."""
        batch = context.batch
        words, word_rows = critical.words, None if rows is None else batch.hypotheses.places(rows)

        def columns_of(level: str) -> Columns:
            features = head.features(level, ranked=ranked)
            if batch.source is None:  # A head whose own features need no source reads an input without one.
                features = [feature for feature in features if "source" not in feature.family.needs]
            return extract(context, features, word_rows if level == "word" else rows)

        outputs = head.predict(
            columns_of, critical, ranked=ranked, watch=partial(self.notices.of_range, batch)
        )
        if (blank := self.model.cannot_judge(batch)).any():
            blank = batch.lists.spread(blank)[slice(None) if rows is None else rows]
            for name, values in outputs.items():
                values[words.spread(blank) if name == "word" else blank] = 0 if name == "merit" else np.nan
        return outputs


def _only(batch: Batch, hypotheses: np.ndarray) -> Batch:
    """Those of a mask, in the lists that keep any."""
    kept = batch.filter(hypotheses)
    return kept if kept.lists.lengths.all() else kept.take(np.flatnonzero(kept.lists.lengths))


def load(
    folder: File,
    device: str = "cpu",
    head: str | None = None,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    ignore: Iterable[str] = (),
) -> Estimator:
    """Open a saved model. It is data alone: no code in the folder is run.

    Each sentence gets the richest head that its inputs support, unless `head` names one for all.
    The input is expected in the model's languages, unless BCP 47 tags name others.
    The checks that `ignore` names, such as `number`, are not run.
    """
    checker = Checker.named(source_language, target_language, ignore)
    preload()
    model = Model.load(folder, device)
    return Estimator(model.only(head) if head else model, resolve_device(device), checker=checker)
