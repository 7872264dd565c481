"""A saved model: load it, and score translations."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from itertools import islice

import numpy as np
import pyarrow as pa

from cemt import plugins
from cemt.checks import Checker, Critical, Finding, Languages
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.whole_input import MIN_LINES, check_languages
from cemt.corpus import Batch, Files, Lists, Translations, read_batches
from cemt.corpus.formats.plain import system_scores
from cemt.corpus.sharding import InputShard, sentence_ids
from cemt.features import Context, extract
from cemt.features.registry import Columns
from cemt.files.paths import File
from cemt.levels import LEVELS, SENTENCE, Level
from cemt.models import HEADS, Head, Model
from cemt.models.notices import Notices, Results
from cemt.ops import resolve_device
from cemt.ops.launch import prefetch_map
from cemt.ops.runs import runs_of_size
from cemt.resources.direction import check_direction

# How many words are scored at a time: few enough that their features stay small, or an encoder takes seconds.
_WORDS_PER_STEP, _WORDS_PER_NETWORK_STEP = 160_000, 3000
_PAIRS_PER_WORD = 30  # So many pairs of a word and a source word take the memory of one word's features.
_UNSCORED_PER_WORD = 4  # So do so many words of hypotheses that are only compared with the scored ones.
_OTHER_LANGUAGE = (
    "A model knows the languages that it was trained on, so use one of this pair. "
    "To score the input all the same, name its language with --{side}-language."
)


@dataclass(frozen=True, slots=True)
class Word:
    """A word of a translation or of its source, in whose text `start` and `end` are offsets.

    `p_correct` is as in `Result`. For a source word it is the probability that the word was translated right.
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
    Both are None if the source is blank, or a localisation file has no translation of it.
    A critical one of the `findings` keeps `p_correct` under 0.05.
    `source_words` is empty unless the model has that level.
    """

    id: int
    rank: int
    text: str
    head: str
    p_correct: float | None
    words: list[Word]
    score: float | None = None
    findings: list[Finding] = field(default_factory=list)
    source_words: list[Word] = field(default_factory=list)


def results_of(records: pa.RecordBatch) -> list[Result]:
    """Turn Arrow records into `Result`s. Columns that are no field of `Result` are left out."""
    word_fields = [level.field for level in LEVELS.values() if level.field in records.schema.names]
    names = [part.name for part in fields(Result) if part.name in records.schema.names]
    rows = records.select(names).drop_columns(word_fields).to_pylist()
    for name in word_fields:
        for row, words in zip(rows, _words_of(records[name]), strict=True):
            row[name] = words
    for row in rows:
        row["findings"] = [Finding(**finding) for finding in row["findings"]]
    return [Result(**row) for row in rows]


def _words_of(column: pa.Array) -> list[list[Word]]:
    """Turn a column of lists of words into `Word`s, a field at a time, which is quicker than by rows."""
    flat = column.flatten()
    values = dict(zip(flat.type.names, flat.flatten(), strict=True))
    values["text"] = values["text"].dictionary_decode()
    absent = pa.nulls(len(flat))
    words = map(Word, *(values.get(part.name, absent).to_pylist() for part in fields(Word)))
    return [list(islice(words, length)) for length in column.value_lengths().to_pylist()]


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

    def for_new_call(self, languages: Languages | None = None) -> "Estimator":
        """Return a copy that collects the notices of one call apart, which may name its own languages."""
        estimator = copy(self)
        estimator.notices = self.notices.for_new_call()
        if languages:
            estimator.languages = languages.filled_from(self.languages)
            estimator.checker = replace(
                self.checker, languages=estimator.languages, given=languages.filled_from(self.checker.given)
            )
        return estimator

    def for_level(self, level: str) -> "Estimator":
        """Return a copy with only one level's learned outputs, as `Head.for_level`. It shares the notices."""
        estimator = copy(self)
        heads = {name: head.for_level(level) for name, head in self.model.heads.items()}
        estimator.model = replace(self.model, heads=heads)
        return estimator

    def score(
        self,
        sources: Sequence[str] | None,
        hypotheses: Translations,
        *,
        all: bool = False,
    ) -> Results[Result]:
        """Return a result for each source's first hypothesis, or with `all` for every hypothesis.

        The list's `notices` say what else a reader of the results should know.

        Args:
            sources: the source sentences; None if the model was trained without them.
            hypotheses: for each source, its translation, or a list of them with the best first.
        """
        call = self.for_new_call()
        records = prefetch_map(partial(call.records, all=all), call.batches(sources, hypotheses, all=all))
        return Results([result for part in records for result in results_of(part)], call.notices.finish())

    def batches(
        self, sources: Sequence[str] | None, hypotheses: Translations, *, all: bool = True
    ) -> list[Batch]:
        """Return a caller's lists as batches, cut into words as in training.

        The batches are sized for scoring `all` hypotheses, or else only the first of each list.
        """
        model = self.model
        runs = self.lists(sources, hypotheses)
        batches = [Batch.of(lists, model.tokenizer, first).top(model.top) for first, lists in runs.items()]
        if batches:
            self._check_languages(batches)
        return list(self._in_steps(batches, all))

    def lists(self, sources: Sequence[str] | None, hypotheses: Translations) -> dict[int, Lists]:
        """Return a caller's lists as `Lists.runs` does.

        For a model of several systems, a list of that many translations is taken as one from each system.
        """
        runs = Lists.runs(sources, hypotheses)
        for lists in runs.values():
            if not lists.scores and "systems" in self.model.inputs.present:
                lists.scores = system_scores(lists.offsets, self.model.inputs.score_names)
        return runs

    def save(self, folder: File) -> None:
        """Write the model as a new folder, which appears only when whole."""
        self.model.save(folder)

    def read(self, files: Files, shard: InputShard | None = None, *, all: bool = True) -> Iterator[Batch]:
        """Yield the lists of files, or of one shard of them, as `batches` returns a caller's."""
        files = self.checked(files)
        ids = sentence_ids(files, shard)
        whole = read_batches(files, self.model.tokenizer, notify=self.notices.add, ids=ids)
        batches = filter(len, (self.admitted(batch).within(ids) for batch in whole))
        return self._in_steps(batches, all)

    def batches_of(self, lists: Lists, first_id: int) -> Iterator[Batch]:
        """Yield the batches of one block of a longer input, whose lists have the ids from `first_id` on."""
        batch = Batch.of(lists, self.model.tokenizer, first_id).top(self.model.top)
        return self._in_steps([self.admitted(batch)], all=True)

    def _in_steps(self, batches: Iterable[Batch], all: bool) -> Iterator[Batch]:
        """Split batches into parts of bounded size, so that memory stays low, and results stream."""
        size = _WORDS_PER_NETWORK_STEP if self.model.resources.network else _WORDS_PER_STEP
        for batch in batches:
            words = batch.list_words.lengths
            firsts = batch.hypotheses.lengths[batch.list_offsets[:-1]]
            scored = words if all or batch.compares_systems else firsts
            costs = scored + (words - scored) // _UNSCORED_PER_WORD + 1
            if not self.model.resources.network:
                costs += batch.word_pairs // _PAIRS_PER_WORD
            if costs.sum() <= size:
                yield batch
            else:
                yield from (batch.take(np.arange(run.start, run.stop)) for run in runs_of_size(costs, size))

    def admitted(self, batch: Batch) -> Batch:
        """Return the batch, or refuse it if it starts a file and is mostly in other languages."""
        if batch.languages:
            self.notices.of_languages(self.checker.for_input(batch.languages).languages)
        if not batch.ids[0]:
            self._check_languages([batch])
        return batch

    def _check_languages(self, batches: Sequence[Batch]) -> None:
        check_direction(batches[0], self.model.resources)
        self.notices.of_languages(self.languages)
        if (count := sum(map(len, batches))) >= MIN_LINES and "language" not in self.checker.ignored:
            sources, texts = zip(
                *(batch.sample_pairs(-(-300 * len(batch) // count)) for batch in batches), strict=True
            )
            joined = None if sources[0] is None else pa.concat_arrays(sources)
            name = f"the input's first {count:,} sentences" if count >= 1000 else "the input"
            # What a file declares is left to the check of each translation.
            undeclared = self.languages.without(batches[0].languages or Languages())
            expected = self.checker.given.filled_from(undeclared)
            check_languages(expected, joined, pa.concat_arrays(texts), name, _OTHER_LANGUAGE)

    def checked(self, files: Files) -> Files:
        """Return the files with training's `top`. Several systems must come in training's order."""
        self.notices.of_systems(files)
        return replace(files, top=files.top or self.model.top, languages=self.checker.given)

    def records(self, batch: Batch, *, all: bool = False, ranked: bool = False) -> pa.RecordBatch:
        """Return the results of each list's first hypothesis, or of `all`, as Arrow records.

        They have the fields of `Result`. If `ranked`, they also have a `merit`, which compares within a list.
        """
        shown = batch.lists.tokens if all else batch.list_offsets[:-1]
        heads = self.model.choose(batch, whole=ranked)
        checked, critical = self.checker.of_batch(batch, shown)
        outputs = self.outputs(batch, heads, critical, None if all else shown, ranked=ranked)
        words = {
            level.field: self._word_column(level, level.texts(batch, shown), outputs, heads[shown], critical)
            for level in LEVELS.values()
            if level.field and (level.always_shown or level.name in self.model.richest.predictors)
        }
        return pa.record_batch(
            batch.identify(shown)
            | {
                "text": batch.texts.take(shown),
                "head": pa.array(list(self.model.heads), pa.string()).take(heads[shown]),
                **self._output_columns(SENTENCE.name, outputs, len(shown)),
                **({"merit": outputs["merit"]} if ranked else {}),
                **words,
                "findings": checked.to_arrow(),
            }
        )

    def _word_column(
        self, level: Level, texts: pa.Array, outputs: Columns, heads: np.ndarray, critical: Critical
    ) -> pa.Array:
        """Return the list of words of each text, with their outputs at a level if the model has it."""
        cut = self.model.tokenizer.cut(texts)
        starts, ends = cut.spans()
        count = len(starts.tokens)
        values = outputs[level.name] if level.name in outputs else np.full(count, np.nan)
        ok = (values > starts.spread(self.thresholds(level.name)[heads])) & ~critical.at(level.name)
        words = {
            "text": cut.words(),
            "start": starts.tokens,
            "end": ends.tokens,
            **self._output_columns(level.name, outputs, count),
            "ok": pa.array(ok, mask=np.isnan(values)),
        }
        return pa.LargeListArray.from_arrays(
            starts.offsets, pa.StructArray.from_arrays(list(words.values()), list(words))
        )

    def thresholds(self, level: str) -> np.ndarray:
        """Return for each head the confidence above which a row of a level is `ok`, or NaN without it."""
        predictors = (head.predictors.get(level) for head in self.model.heads.values())
        return np.array([predictor.ok_above if predictor else np.nan for predictor in predictors])

    def _output_columns(self, level: str, outputs: Columns, rows: int) -> Columns:
        """Return `p_correct`, which is null unless the model gives it, and `score` if it gives that."""
        columns = {"p_correct": pa.nulls(rows, pa.float64())}
        if predictor := self.model.richest.predictors.get(level):
            columns[predictor.output] = pa.array(outputs[level], from_pandas=True)
        return columns

    def outputs(
        self,
        batch: Batch,
        heads: np.ndarray,
        critical: Critical,
        shown: np.ndarray | None = None,
        *,
        ranked: bool = False,
    ) -> Columns:
        """Return each level's outputs for the `shown` hypotheses, or for all; NaN if the source is blank.

        Args:
            heads: for each hypothesis of the batch, the index of the head that judges it.
            critical: what the checker gives for the shown hypotheses.
        """
        self.notices.of_sources(batch)
        wanted = np.zeros(len(heads), bool)
        wanted[slice(None) if shown is None else shown] = True
        outputs: Columns = {}
        for index, (name, head) in enumerate(self.model.heads.items()):
            judged = (heads == index) & wanted
            if not judged.any():
                continue
            read = heads == index if HEADS[name].reads_lists else judged
            part = _only(batch, read)
            self.notices.of_scores(name, part)
            hypotheses = None if judged[read].all() else np.flatnonzero(judged[read])
            context = Context(part, self.model.resources, head.inputs, self.device)
            if judged[wanted].all():
                return self._predict(head, context, hypotheses, critical, ranked)
            findings = critical.take(np.flatnonzero(judged[wanted]))
            for output, values in self._predict(head, context, hypotheses, findings, ranked).items():
                rows = _for_each_row(output, critical, judged[wanted])
                outputs.setdefault(output, np.empty(len(rows)))[rows] = values
        return outputs

    def _predict(
        self, head: Head, context: Context, hypotheses: np.ndarray | None, critical: Critical, ranked: bool
    ) -> Columns:
        """Return one head's outputs for some of the hypotheses of the context's batch, or for all."""
        batch = context.batch

        @cache
        def wanted_context() -> Context:
            """A network takes long, so it is not shown the rest of each list."""
            if hypotheses is None:
                return context
            return replace(context, batch=_only(batch, np.isin(np.arange(len(batch.texts)), hypotheses)))

        def columns_of(level: str) -> Columns:
            features = head.features(level, ranked=ranked)
            if batch.source is None:  # A head whose own features need no source reads an input without one.
                features = [feature for feature in features if "source" not in feature.family.needs]
            rows = None if hypotheses is None else LEVELS[level].rows(batch).token_indices(hypotheses)
            by_network = [feature for feature in features if feature.family.needs == {"network", "source"}]
            others = (
                [feature for feature in features if feature not in by_network] if by_network else features
            )
            return extract(context, others, rows) | (
                extract(wanted_context(), by_network) if by_network else {}
            )

        outputs = head.predict(
            columns_of, critical, ranked=ranked, watch=partial(self.notices.of_range, batch)
        )
        if (blank := self.model.cannot_judge(batch)).any():
            blank = batch.lists.spread(blank)[slice(None) if hypotheses is None else hypotheses]
            for output, values in outputs.items():
                values[_for_each_row(output, critical, blank)] = np.nan if output in LEVELS else 0
        return outputs


def _for_each_row(output: str, critical: Critical, values: np.ndarray) -> np.ndarray:
    """Repeat each hypothesis' value for each of its rows in an output: a level's, or the merits."""
    return critical.rows(output).spread(values) if output in LEVELS else values


def _only(batch: Batch, hypotheses: np.ndarray) -> Batch:
    """Return the hypotheses of a mask, without the lists that are then empty."""
    part = batch.filter(hypotheses)
    return part if part.lists.lengths.all() else part.take(np.flatnonzero(part.lists.lengths))


def load(
    folder: File,
    device: str | None = None,
    head: str | None = None,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    ignore: Iterable[str] = (),
) -> Estimator:
    """Open a saved model, or the ready-made one by its name, `"multilingual"`.

    A model is data alone: no code in its folder is run, and none is imported for it.
    Without a `device`, a model with an encoder's network takes a GPU if there is one, and others the CPU.
    Each sentence gets the richest head that its inputs support, unless `head` names one for all.
    The input is expected in the model's languages, unless BCP 47 tags name others.
    The checks that `ignore` names, such as `number`, are not run.
    """
    plugins.load()
    checker = Checker.named(source_language, target_language, ignore)
    preload()
    model = Model.load(folder, device or "cpu")
    if (network := model.resources.network) and not device:
        model = replace(model, resources=replace(model.resources, network=replace(network, device="auto")))
    return Estimator(model.only(head) if head else model, resolve_device(device or "cpu"), checker=checker)
