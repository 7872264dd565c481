"""How large a sentence and a list may be. Work grows with the square of both."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES, Lists
from cemt.errors import InputError
from cemt.files.reading import MAX_LINE_CHARACTERS
from cemt.ops.ragged import Ragged

MAX_WORDS, MAX_CHARACTERS = 10_000, 100_000  # of a sentence
MAX_LIST_WORDS, MAX_LIST_CHARACTERS = 1_000_000, 10_000_000  # of a list's hypotheses together
MAX_REFERENCES = 100
SHORTER_SENTENCES = "Split the text into sentences."
SHORTER_LISTS = "Write shorter lists, or split the text into sentences."
LIST_TOO_LARGE = (
    f"the lines of this list pass the limit of {MAX_LINE_CHARACTERS // 10**6} MB. {SHORTER_LISTS}"
)

Fail = Callable[[int, str], InputError]  # makes the error for a row


def check_most(sizes: np.ndarray, most: int, what: str, fail: Fail, remedy: str = SHORTER_SENTENCES) -> None:
    """`what` reads as in `its source has {} words`."""
    if sizes.max(initial=0) > most:
        row = int((sizes > most).argmax())
        raise fail(row, f"{what.format(f'{sizes[row]:,}')}, and the limit is {most:,}. {remedy}")


def check_characters(texts: pa.Array, what: str, fail: Fail) -> None:
    if texts.nbytes > MAX_CHARACTERS and pc.max(pc.binary_length(texts)).as_py() > MAX_CHARACTERS:
        check_most(np.asarray(pc.utf8_length(texts)), MAX_CHARACTERS, f"{what} has {{}} characters", fail)


def in_file(name: str, first: int = 1) -> Fail:
    return lambda row, message: InputError.at(name, first + row, message)


def check_words(sentences: Ragged, file: str) -> None:
    check_most(sentences.lengths, MAX_WORDS, "the sentence has {} words", in_file(file))


def by_list(lists: Lists) -> Fail:
    return lambda row, message: lists.error(lists.offsets[row], message)


def by_reference(lists: Lists) -> Fail:
    return lambda row, message: by_list(lists)(pc.list_parent_indices(lists.references)[row].as_py(), message)


def check_lists(lists: Lists) -> None:
    """All that shows before the words are found."""
    if (sizes := np.diff(lists.offsets)).max() > MAX_HYPOTHESES:
        raise by_list(lists)(int(sizes.argmax()), LIST_TOO_LONG)
    check_characters(lists.texts, "the hypothesis", lists.error)
    if lists.texts.nbytes > MAX_LIST_CHARACTERS:
        sizes = np.add.reduceat(np.asarray(pc.utf8_length(lists.texts)), lists.offsets[:-1])
        check_most(sizes, MAX_LIST_CHARACTERS, "the list has {} characters", by_list(lists), SHORTER_LISTS)
    if lists.sources is not None:
        check_characters(lists.sources, "its source", by_list(lists))
    if lists.references is not None:
        sizes = np.asarray(pc.list_value_length(lists.references))
        check_most(sizes, MAX_REFERENCES, "there are {} references", by_list(lists), "Give fewer.")
        check_characters(lists.references.flatten(), "its reference", by_reference(lists))
