"""What people say of translations: ratings, post-edits and word tags. Any of them may be missing."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import warn
from cemt.corpus.batch import Batch, Label
from cemt.corpus.formats import TABLES
from cemt.corpus.formats.table_header import header_of
from cemt.corpus.lines import filled_count, mark_last, out_of_step
from cemt.corpus.lists import NO_NUMBER, Lists
from cemt.corpus.reading import Files, Notify, finished, open_hypotheses, read_lists
from cemt.corpus.sentences import check_one_pipe
from cemt.corpus.tokens import Tokenizer, intern, is_blank
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.reading import read_lines
from cemt.files.strings import parse_numbers
from cemt.ops.ragged import Ragged, offsets_of

_TAGS = {"OK": 1, "GOOD": 1, "BAD": 0}


# The field of `Lists` that each is read from.
_FIELDS = {
    Label.REFERENCE: "references",
    Label.RATING: "ratings",
    Label.TAGS: "tags",
    Label.HTER: "references",
}


@dataclass(frozen=True)
class Judgements:
    """Files of labels. One file has a line for each hypothesis, or for each source's first.

    Several have a line for each source, and the n-th labels the n-th hypothesis, as of the n-th system.
    """

    scores: tuple[File, ...] = ()
    tags: tuple[File, ...] = ()

    @property
    def paths(self) -> list[File]:
        return [*self.scores, *self.tags]


def _all_lines(file: File, encoding: str) -> pa.Array:
    return pa.chunked_array(read_lines(file, encoding), pa.string()).combine_chunks()


@dataclass(frozen=True, eq=False)
class _Column:
    """The lines of label files, one after another, and the one for each hypothesis or -1."""

    lines: pa.Array
    names: list[str]
    starts: np.ndarray  # of each file's lines
    places: np.ndarray

    @classmethod
    def read(cls, paths: tuple[File, ...], files: Files, lists: Ragged) -> "_Column":
        """The tokens of `lists` are the hypotheses' places in their file."""
        parts = [pc.utf8_trim_whitespace(_all_lines(path, files.encoding)) for path in paths]
        starts, places = np.cumsum([0, *map(len, parts)]), np.full(len(lists.tokens), -1)
        sizes = [len(lists.tokens), len(lists)] if len(paths) == 1 == len(files.systems) else [len(lists)]
        if len(paths) > lists.lengths.max(initial=1) or 1 < len(files.systems) != len(paths):
            raise InputError(f"{', '.join(map(name_of, paths))}: give one file of labels for each system.")
        for rank, (path, part) in enumerate(zip(paths, parts, strict=True)):
            filled = filled_count(part)
            if (size := next((own for own in sizes if filled <= own <= len(part)), None)) is None:
                what = (
                    f"{name_of(files.hypotheses)} has {len(lists):,} sources and {len(lists.tokens):,} "
                    f"hypotheses, but this file has {len(part):,} lines"
                )
                raise out_of_step(name_of(path), min(len(part), sizes[0]) + 1, what)
            if size == len(lists):
                places[lists.positions == rank] = starts[rank] + lists.rows[lists.positions == rank]
            else:
                places[:] = lists.tokens
        return cls(pa.concat_arrays(parts), list(map(name_of, paths)), starts, places)

    def take(self, hypotheses: slice) -> pa.Array:
        places = self.places[hypotheses]
        return self.lines.take(pa.array(places, mask=places < 0)).fill_null("")

    def error(self, hypothesis: int, message: str) -> InputError:
        file = self.starts.searchsorted(line := self.places[hypothesis], "right") - 1
        return InputError.at(self.names[file], line - self.starts[file] + 1, message)


def _ratings(column: _Column) -> np.ndarray:
    written = column.take(slice(None))
    given = np.flatnonzero(pc.invert(pc.match_substring_regex(written, NO_NUMBER.pattern)))

    def fail(i: int) -> InputError:
        message = "is not a number. Give one score a line, with no header, or an empty line for none."
        return column.error(given[i], f"{written[given[i]].as_py()[:40]!r} {message}")

    ratings = np.full(len(written), np.nan)
    ratings[given] = parse_numbers(pc.replace_substring(written.take(given), ",", "."), fail)
    return ratings


def _word_tags(
    written: pa.Array, batch: Batch, fail: Callable[[int, str], InputError]
) -> tuple[np.ndarray, np.ndarray]:
    """Each space-separated word's tag, and which hypotheses have tags."""
    tags, strings = intern(pc.utf8_split_whitespace(written))
    tags = tags.filter(np.array(list(map(bool, strings)), bool)[tags.tokens])
    values = np.array([_TAGS.get(own.upper(), -1) for own in strings], np.int8)[tags.tokens]
    if (values < 0).any():
        at = (values < 0).argmax()
        raise fail(
            tags.rows[at], f"{strings[tags.tokens[at]][:40]!r} is no tag. Write OK or BAD for each word."
        )
    tokens = Tokenizer("none").cut(batch.texts).layout()
    gaps = tags.lengths == 2 * tokens.lengths + 1
    tagged = gaps | (tags.lengths == tokens.lengths)
    if (odd := ~tagged & (tags.lengths > 0)).any():
        at = odd.argmax()
        raise fail(
            at,
            f"there are {tags.lengths[at]} tags for {tokens.lengths[at]} words. Give one for each "
            f"space-separated word, or {2 * tokens.lengths[at] + 1} with the gaps.",
        )
    by_token = np.zeros(len(tokens.tokens), np.int8)
    by_token[tokens.spread(tagged)] = values[~tags.spread(gaps) | (tags.positions % 2 == 1)]
    return by_token, tagged


def _with_references(lists: Lists) -> np.ndarray:
    """Drop the blank references, and give a mask of the lists that have a reference.

    A blank one counts only where there is nothing to translate. A list that has none gets its first
    hypothesis instead, which is no label: resources then learn from the system's own output.
    """
    firsts = lists.texts.take(lists.offsets[:-1])
    stand_ins = pa.ListArray.from_arrays(np.arange(len(lists) + 1), firsts)
    if lists.references is None:
        lists.references = stand_ins
        return np.zeros(len(lists), bool)
    texts, references = lists.references.flatten(), Ragged.numbering(lists.references.value_lengths())
    if lists.sources is None:
        nothing = np.logical_and.reduceat(is_blank(lists.texts), lists.offsets[:-1])
    else:
        nothing = is_blank(lists.sources)
    references = references.filter(~is_blank(texts) | references.spread(nothing))
    kept = pa.ListArray.from_arrays(references.offsets, texts.take(references.tokens))
    lists.references = pc.if_else(references.lengths > 0, kept, stand_ins)
    return references.lengths > 0


def _measured(blocks: Iterator[Lists]) -> tuple[Ragged, Iterator[Lists]]:
    """Each list's hypotheses, by their places in the file; and the blocks again. They wait on disk."""
    waiting, sizes, rows = TemporaryFile(), [], []  # noqa: SIM115
    for lists in blocks:
        pickle.dump(lists, waiting)
        sizes.append(np.diff(lists.offsets))
        rows += [] if lists.rows is None else [lists.rows]

    def again() -> Iterator[Lists]:
        with waiting:
            waiting.seek(0)
            yield from (pickle.load(waiting) for _ in sizes)

    offsets = offsets_of(np.concatenate([np.empty(0, int), *sizes]))
    return Ragged(np.concatenate(rows) if rows else np.arange(offsets[-1]), offsets), again()


def offered_labels(files: Files, judgements: Judgements) -> Label:
    """The labels that the files may have, as far as their first lines show. It is quick."""
    if "-" in files.systems or not all(Path(file).is_file() for file in files.systems):
        return ~Label(0)  # A stream can be read only once.
    [given, *_], kind = open_hypotheses(files, lambda message: None)
    if not given.shows(r"\S") or kind.startswith("fairseq") or given.shows(r'^\s*[\[{]\s*([{"]|$)'):
        return ~Label(0)  # Any record may bring its own.
    roles = header_of(given).roles if kind in TABLES else {}
    offered = {
        Label.REFERENCE | Label.HTER: files.references or "reference" in roles,
        Label.RATING: judgements.scores or "rating" in roles,
        Label.TAGS: judgements.tags or "tags" in roles,
    }
    return Label(sum(label for label, present in offered.items() if present))


def read_judged(
    files: Files, judgements: Judgements, tokenizer: Tokenizer, notify: Notify = warn
) -> Iterator[Batch]:
    """Batches with all the labels that there are. Those of files replace those among the hypotheses."""
    check_one_pipe(*files.paths, *judgements.paths)
    blocks, sentences, done = read_lists(files, notify), 0, 0
    shape, blocks = _measured(blocks) if judgements.paths else (Ragged.of([]), blocks)
    scores, tags = (
        _Column.read(own, files, shape) if own else None for own in (judgements.scores, judgements.tags)
    )
    ratings = _ratings(scores) if scores else None
    for lists, _ in mark_last(blocks):  # Files that end out of step fail before the last batch.
        hypotheses = slice(done, done + len(lists.texts))
        if ratings is not None:
            lists.ratings = ratings[hypotheses]
            lists.label_errors.pop("ratings", None)
        lists.tags = tags.take(hypotheses) if tags else lists.tags
        fail = partial(_shifted, tags, done) if tags else None
        yield from finished(judged(lists, tokenizer, sentences, fail), files)
        sentences, done = sentences + len(lists), hypotheses.stop


def judged(
    lists: Lists,
    tokenizer: Tokenizer,
    first_id: int = 0,
    bad_tags: Callable[[int, str], InputError] | None = None,
) -> Batch:
    """A batch with the lists' labels. Its `labelled` says which each hypothesis has, for every use of them.

    `bad_tags` makes the error for tags that were given apart. Faults of the file's own are only noted.
    """
    referenced = _with_references(lists)
    batch = replace(Batch.of(lists, tokenizer, first_id), hter=lists.hter, ratings=lists.ratings)
    referenced, errors = batch.lists.spread(referenced), dict(lists.label_errors)
    measured = False if lists.hter is None else ~np.isnan(lists.hter)
    labelled = Label.REFERENCE * referenced + Label.HTER * (referenced | measured)
    if lists.ratings is not None:
        labelled += Label.RATING * ~np.isnan(lists.ratings)
    if lists.tags is not None:
        try:
            word_tags, tagged = _word_tags(lists.tags.fill_null(""), batch, bad_tags or lists.error)
        except InputError as error:
            if bad_tags:
                raise
            errors["tags"] = str(error)
        else:
            batch = replace(batch, tags=word_tags if tokenizer.mode == "none" else None)
            labelled += Label.TAGS * tagged
    noted = pa.array([errors.get(_FIELDS[label]) for label in Label], pa.string())
    return replace(batch, labelled=labelled.astype(np.int8), label_errors=noted)


def _shifted(column: _Column, first: int, hypothesis: int, message: str) -> InputError:
    return column.error(first + hypothesis, message)
