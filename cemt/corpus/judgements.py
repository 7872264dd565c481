"""What people say of translations: ratings, post-edits and word tags. Any of them may be missing."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import partial
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.batch import Batch
from cemt.corpus.lines import filled_count, mark_last, out_of_step
from cemt.corpus.lists import NO_RATING, Lists
from cemt.corpus.reading import Files, finished, read_lists
from cemt.corpus.sentences import check_one_pipe
from cemt.corpus.tokens import Tokenizer, intern
from cemt.errors import InputError
from cemt.files import File, name_of, parse_numbers, read_lines
from cemt.ops.ragged import Ragged

_TAGS = {"OK": 1, "GOOD": 1, "BAD": 0}


class Label(IntFlag):
    """What a hypothesis can be judged by. `Batch.labelled` holds these."""

    REFERENCE = 1
    POST_EDIT = 2  # a reference that is not empty
    RATING = 4
    TAGS = 8
    HTER = 16  # a post-edit, or the distance to one as someone else measured it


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
            own = np.flatnonzero(lists.positions == rank) if size == len(lists) else lists.tokens
            places[own] = starts[rank] + (lists.rows[own] if size == len(lists) else own)
        return cls(pa.concat_arrays(parts), list(map(name_of, paths)), starts, places)

    def take(self, hypotheses: slice) -> pa.Array:
        places = self.places[hypotheses]
        return self.lines.take(pa.array(places, mask=places < 0)).fill_null("")

    def error(self, hypothesis: int, message: str) -> InputError:
        file = self.starts.searchsorted(line := self.places[hypothesis], "right") - 1
        return InputError.at(self.names[file], line - self.starts[file] + 1, message)


def _ratings(column: _Column) -> np.ndarray:
    written = column.take(slice(None))
    given = np.flatnonzero(pc.invert(pc.match_substring_regex(written, NO_RATING)))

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
    """Let a list's first hypothesis stand in for a reference that it lacks, and say which lists have one.

    Resources then learn from the system's own output.
    """
    own = pa.ListArray.from_arrays(np.arange(len(lists) + 1), lists.texts.take(lists.offsets[:-1]))
    given = (
        np.zeros(len(lists), bool)
        if lists.references is None
        else np.asarray(pc.list_value_length(lists.references)) > 0
    )
    if lists.blank_is_missing:
        given &= np.asarray(pc.not_equal(pc.list_element(lists.references, 0), ""))
    if not given.all():
        lists.references = pc.if_else(given, lists.references, own) if given.any() else own
    return given


def _measured(blocks: Iterator[Lists]) -> tuple[Ragged, Iterator[Lists]]:
    """The hypotheses of all the lists, and the blocks again. Meanwhile they wait on disk."""
    waiting, sizes = TemporaryFile(), []  # noqa: SIM115
    for lists in blocks:
        pickle.dump(lists, waiting)
        sizes.append(np.diff(lists.offsets))

    def again() -> Iterator[Lists]:
        with waiting:
            waiting.seek(0)
            yield from (pickle.load(waiting) for _ in sizes)

    return Ragged.numbering(np.concatenate([np.empty(0, int), *sizes])), again()


def read_judged(files: Files, judgements: Judgements, tokenizer: Tokenizer) -> Iterator[Batch]:
    """Batches with all the labels that there are. Those of files replace those among the hypotheses."""
    check_one_pipe(*files.paths, *judgements.paths)
    blocks, sentences, done = read_lists(files), 0, 0
    shape, blocks = _measured(blocks) if judgements.paths else (Ragged.of([]), blocks)
    scores, tags = (
        _Column.read(own, files, shape) if own else None for own in (judgements.scores, judgements.tags)
    )
    ratings = _ratings(scores) if scores else None
    for lists, _ in mark_last(blocks):  # Files that end out of step fail before the last batch.
        own = slice(done, done + len(lists.texts))
        lists.ratings = lists.ratings if ratings is None else ratings[own]
        lists.tags = tags.take(own) if tags else lists.tags
        fail = partial(_shifted, tags, done) if tags else None
        yield from finished(judged(lists, tokenizer, sentences, fail), files)
        sentences, done = sentences + len(lists), own.stop


def judged(
    lists: Lists,
    tokenizer: Tokenizer,
    first_id: int = 0,
    bad_tags: Callable[[int, str], InputError] | None = None,
) -> Batch:
    """A batch with the lists' labels, which says what each hypothesis can be judged by."""
    referenced = _with_references(lists)
    batch = replace(Batch.of(lists, tokenizer, first_id), hter=lists.hter, ratings=lists.ratings)
    assert batch.references is not None and batch.reference_offsets is not None
    edited = referenced & (np.diff(batch.references.offsets[batch.reference_offsets]) > 0)
    labelled = batch.lists.spread(Label.REFERENCE * referenced + Label.POST_EDIT * edited)
    measured = False if lists.hter is None else ~np.isnan(lists.hter)
    labelled += Label.HTER * (batch.lists.spread(edited) | measured)
    if lists.ratings is not None:
        labelled += Label.RATING * ~np.isnan(lists.ratings)
    if lists.tags is not None:
        word_tags, tagged = _word_tags(lists.tags.fill_null(""), batch, bad_tags or lists.error)
        batch = replace(batch, tags=word_tags if tokenizer.mode == "none" else None)
        labelled += Label.TAGS * tagged
    return replace(batch, labelled=labelled.astype(np.int8))


def _shifted(column: _Column, first: int, hypothesis: int, message: str) -> InputError:
    return column.error(first + hypothesis, message)
