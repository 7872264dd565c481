"""What people say of translations: ratings, post-edits and word tags. Any of them may be missing."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import warn
from cemt.corpus.batch import Batch, Label
from cemt.corpus.folders import is_folder
from cemt.corpus.formats.format import ANY_LABEL
from cemt.corpus.label_files import LabelLines, read_ratings
from cemt.corpus.lines import mark_last
from cemt.corpus.lists import Lists
from cemt.corpus.opening import Files, Notify, open_hypotheses
from cemt.corpus.reading import check_and_split, read_lists
from cemt.corpus.sentences import check_one_stdin
from cemt.corpus.tokens import Tokenizer, is_blank
from cemt.corpus.word_tags import Fail, tags_from_spans, tags_from_tokens
from cemt.errors import InputError
from cemt.files.paths import File, is_regular
from cemt.ops.ragged import Ragged, offsets_of

# The field of `Lists` that each label is read from.
_FIELDS = {
    Label.REFERENCE: "references",
    Label.RATING: "ratings",
    Label.TAGS: "tags",
    Label.HTER: "references",
    Label.SOURCE_TAGS: "source_tags",
}


@dataclass(frozen=True)
class Judgements:
    """Files of labels. One file has a line for each hypothesis, or for each source's first.

    Several have a line for each source, and the n-th labels the n-th hypothesis, as of the n-th system.
    """

    scores: tuple[File, ...] = ()
    tags: tuple[File, ...] = ()
    source_tags: tuple[File, ...] = ()

    @property
    def paths(self) -> list[File]:
        """All the files."""
        return [*self.scores, *self.tags, *self.source_tags]


def offered_labels(files: Files, judgements: Judgements) -> Label:
    """The labels that the files may have, judging by their first lines alone."""
    if _is_stream(files):
        return ANY_LABEL  # A stream can be read only once.
    [file, *_], format = open_hypotheses(files, lambda message: None)
    if not format.annotate and not file.shows(r"\S"):
        return ANY_LABEL  # Reading it will say that it is empty.
    reviewed = files.references if format.annotate else ()  # A review gives ratings too.
    label_files = {
        Label.REFERENCE | Label.HTER: files.references,
        Label.RATING: judgements.scores or reviewed,
        Label.TAGS: judgements.tags,
        Label.SOURCE_TAGS: judgements.source_tags,
    }
    return format.labels(file) | sum(label for label, paths in label_files.items() if paths)


def labels_are_spans(files: Files, judgements: Judgements) -> bool:
    """Whether the word tags come from spans of characters, and so say nothing of how to cut the words."""
    if judgements.tags or judgements.source_tags or _is_stream(files):
        return False
    return open_hypotheses(files, lambda message: None)[1].has_spans


def _is_stream(files: Files) -> bool:
    return not all(is_regular(file) or is_folder(file) for file in files.systems)


def read_judged(
    files: Files, judgements: Judgements, tokenizer: Tokenizer, notify: Notify = warn
) -> Iterator[Batch]:
    """Read batches with all their labels. A file of labels replaces those in the file of hypotheses."""
    check_one_stdin(*files.paths, *judgements.paths)
    blocks = read_lists(files, notify)
    layout, blocks = _with_layout(blocks) if judgements.paths else (Ragged.of([]), blocks)
    ratings = read_ratings(judgements.scores, files, layout) if judgements.scores else None
    tag_files = {
        field: LabelLines.read(paths, files, layout)
        for field, paths in (("tags", judgements.tags), ("source_tags", judgements.source_tags))
        if paths
    }
    first_id = first_hypothesis = 0
    for lists, _ in mark_last(blocks):  # Files that end out of step fail before the last batch.
        hypotheses = slice(first_hypothesis, first_hypothesis + len(lists.texts))
        if ratings is not None:
            lists.ratings = ratings[hypotheses]
            lists.label_errors.pop("ratings", None)
        for field, lines in tag_files.items():
            setattr(lists, field, lines.take(hypotheses))
        tag_errors = {
            field: partial(lines.error, first=first_hypothesis) for field, lines in tag_files.items()
        }
        yield from check_and_split(judged(lists, tokenizer, first_id, tag_errors), files)
        first_id += len(lists)
        first_hypothesis = hypotheses.stop


def judged(
    lists: Lists, tokenizer: Tokenizer, first_id: int = 0, tag_errors: Mapping[str, Fail] | None = None
) -> Batch:
    """Make a batch with the lists' labels. Its `labelled` says which labels each hypothesis has.

    Faulty tags from a file of their own raise the error that `tag_errors` makes for their field. Faulty
    labels in the file of hypotheses are only noted in `label_errors`, as the user may have no use for them.
    """
    tag_errors, errors = tag_errors or {}, dict(lists.label_errors)
    has_reference = _fill_references(lists)
    batch = Batch.of(lists, tokenizer, first_id)
    has_reference = batch.lists.spread(has_reference)
    has_hter = False if lists.hter is None else ~np.isnan(lists.hter)
    labelled = Label.REFERENCE * has_reference + Label.HTER * (has_reference | has_hter)
    if lists.ratings is not None:
        labelled += Label.RATING * ~np.isnan(lists.ratings)
    tags = {}
    for label, read_tags in (Label.TAGS, _target_tags), (Label.SOURCE_TAGS, _source_tags):
        field = _FIELDS[label]
        try:
            tags[label], tagged = read_tags(lists, tokenizer, tag_errors.get(field, lists.error))
            labelled += label * tagged
        except InputError as error:
            if field in tag_errors:
                raise
            errors[field] = str(error)
    return replace(
        batch,
        hter=lists.hter,
        ratings=lists.ratings,
        tags=tags.get(Label.TAGS),
        source_tags=tags.get(Label.SOURCE_TAGS),
        labelled=labelled.astype(np.int8),
        label_errors=pa.array([errors.get(_FIELDS[label]) for label in Label], pa.string()),
    )


_Tags = tuple[np.ndarray | None, np.ndarray | bool]  # each word's tag, and which hypotheses have tags


def _target_tags(lists: Lists, tokenizer: Tokenizer, fail: Fail) -> _Tags:
    if lists.tags is not None:
        return tags_from_tokens(lists.tags, lists.texts, tokenizer, fail, "word", lists.has_eos)
    if lists.error_spans is not None:
        return tags_from_spans(lists.error_spans.spans, lists.texts, tokenizer), lists.error_spans.known
    return None, False


def _source_tags(lists: Lists, tokenizer: Tokenizer, fail: Fail) -> _Tags:
    if lists.source_tags is None and lists.omission_spans is None:
        return None, False
    if lists.sources is None:
        raise InputError(f"There are source tags for {lists.file}, but no source. Give the source too.")
    sources = lists.sources.take(Ragged.numbering(np.diff(lists.offsets)).rows)
    if lists.source_tags is not None:
        return tags_from_tokens(lists.source_tags, sources, tokenizer, fail, "source word")
    assert lists.omission_spans is not None
    return tags_from_spans(lists.omission_spans.spans, sources, tokenizer), lists.omission_spans.known


def _fill_references(lists: Lists) -> np.ndarray:
    """Drop the blank references, and return a mask of the lists that have a reference.

    A blank one counts only where there is nothing to translate. A list that has none gets its first
    hypothesis instead, which is no label: resources then learn from the system's output.
    """
    first_hypotheses = lists.texts.take(lists.offsets[:-1])
    substitutes = pa.ListArray.from_arrays(np.arange(len(lists) + 1), first_hypotheses)
    if lists.references is None:
        lists.references = substitutes
        return np.zeros(len(lists), bool)
    texts = lists.references.flatten()
    references = Ragged.numbering(lists.references.value_lengths())
    if lists.sources is None:
        nothing_to_translate = np.logical_and.reduceat(is_blank(lists.texts), lists.offsets[:-1])
    else:
        nothing_to_translate = is_blank(lists.sources)
    references = references.filter(~is_blank(texts) | references.spread(nothing_to_translate))
    remaining = pa.ListArray.from_arrays(references.offsets, texts.take(references.tokens))
    lists.references = pc.if_else(references.lengths > 0, remaining, substitutes)
    return references.lengths > 0


def _with_layout(blocks: Iterator[Lists]) -> tuple[Ragged, Iterator[Lists]]:
    """Read all the blocks. Return each list's hypotheses as their rows in the file, and the blocks again.

    The blocks wait in a temporary file, so that memory stays flat.
    """
    spool = TemporaryFile()  # noqa: SIM115
    sizes, rows = [], []
    for lists in blocks:
        pickle.dump(lists, spool)
        sizes.append(np.diff(lists.offsets))
        rows += [] if lists.rows is None else [lists.rows]

    def replay() -> Iterator[Lists]:
        with spool:
            spool.seek(0)
            yield from (pickle.load(spool) for _ in sizes)

    offsets = offsets_of(np.concatenate([np.empty(0, int), *sizes]))
    return Ragged(np.concatenate(rows) if rows else np.arange(offsets[-1]), offsets), replay()
