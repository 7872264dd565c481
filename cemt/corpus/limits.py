"""How large a sentence and a list may be. Work grows with the square of both."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES, Lists
from cemt.errors import InputError
from cemt.files.reading import MAX_LINE_CHARACTERS
from cemt.ops.ragged import Ragged

MAX_WORDS = 10_000  # of a sentence
MAX_CHARACTERS = 100_000
MAX_LIST_WORDS = 1_000_000  # of a list's hypotheses together
MAX_LIST_CHARACTERS = 10_000_000
MAX_REFERENCES = 100
SHORTER_SENTENCES = "Split the text into sentences."
SHORTER_LISTS = "Write shorter lists, or split the text into sentences."
LIST_TOO_LARGE = (
    f"the lines of this list pass the limit of {MAX_LINE_CHARACTERS // 10**6} MB. {SHORTER_LISTS}"
)

Fail = Callable[[int, str], InputError]  # makes the error for a row


def check_limit(
    sizes: np.ndarray, limit: int, subject: str, fail: Fail, remedy: str = SHORTER_SENTENCES
) -> None:
    """Raise an error for the first row whose size passes the limit. `subject` is as `it has {} words`."""
    if sizes.max(initial=0) > limit:
        row = int((sizes > limit).argmax())
        raise fail(row, f"{subject.format(f'{sizes[row]:,}')}, and the limit is {limit:,}. {remedy}")


def check_characters(texts: pa.Array, subject: str, fail: Fail) -> None:
    """Raise an error for the first text that has too many characters."""
    if texts.nbytes > MAX_CHARACTERS and pc.max(pc.binary_length(texts)).as_py() > MAX_CHARACTERS:
        check_limit(np.asarray(pc.utf8_length(texts)), MAX_CHARACTERS, f"{subject} has {{}} characters", fail)


def in_file(name: str, first_line: int = 1) -> Fail:
    """A maker of errors for the rows of a file that has one row a line."""
    return lambda row, message: InputError.at(name, first_line + row, message)


def check_words(sentences: Ragged, file: str) -> None:
    """Raise an error for the first sentence of a file that has too many words."""
    check_limit(sentences.lengths, MAX_WORDS, "the sentence has {} words", in_file(file))


def by_list(lists: Lists) -> Fail:
    """A maker of errors for lists, at the line of each one's first hypothesis."""
    return lambda row, message: lists.error(lists.offsets[row], message)


def by_reference(lists: Lists) -> Fail:
    """A maker of errors for references, at the line of each one's list."""
    return lambda row, message: by_list(lists)(pc.list_parent_indices(lists.references)[row].as_py(), message)


def check_lists(lists: Lists) -> None:
    """Check the limits that need no words to be found: those on characters, hypotheses and references."""
    if (sizes := np.diff(lists.offsets)).max() > MAX_HYPOTHESES:
        raise by_list(lists)(int(sizes.argmax()), LIST_TOO_LONG)
    check_characters(lists.texts, "the hypothesis", lists.error)
    if lists.texts.nbytes > MAX_LIST_CHARACTERS:
        sizes = np.add.reduceat(np.asarray(pc.utf8_length(lists.texts)), lists.offsets[:-1])
        check_limit(sizes, MAX_LIST_CHARACTERS, "the list has {} characters", by_list(lists), SHORTER_LISTS)
    if lists.sources is not None:
        check_characters(lists.sources, "its source", by_list(lists))
    if lists.references is not None:
        sizes = np.asarray(pc.list_value_length(lists.references))
        check_limit(sizes, MAX_REFERENCES, "there are {} references", by_list(lists), "Give fewer.")
        check_characters(lists.references.flatten(), "its reference", by_reference(lists))
