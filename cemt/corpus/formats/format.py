"""What cemt needs to know about a format of hypothesis files."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cemt.corpus.batch import Label
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation.notes import Verdict
from cemt.corpus.lists import Lists

ANY_LABEL = ~Label(0)


def any_label(file: Input) -> Label:
    """For a format in which any record may bring labels, so that the first lines rule none out."""
    return ANY_LABEL


def no_label(file: Input) -> Label:
    """For a format that has no place for labels."""
    return Label(0)


@dataclass(frozen=True)
class Format:
    """How one kind of file is recognised and read.

    Attributes:
        name: as in `--format` and `data.format`.
        read: turns a file into blocks of whole N-best lists.
        recognises: says from a file's first lines whether it is in this format. None if it must be named.
        labels: gives the labels that a file may hold, as far as its first lines show.
        has_columns: whether `--column` applies.
        preprocessed: whether the text is as a decoder writes it, with subword pieces and Moses' escapes.
        one_a_line: whether a line is just a translation, so that several systems' files can make lists.
        ends_in_eos: whether each translation ends in WMT's `<EOS>`, which is taken off.
        has_spans: whether errors are marked as spans of characters, which need no spaces between words.
        generic: whether many kinds of file pass its test, so that all other formats are tried first.
        annotate: for a localisation file, yields the parts of its copy with cemt's verdicts in it.
        plugin_functions: the functions that a plug-in registered. A cached corpus depends on their code.
    """

    name: str
    read: Callable[[Input], Iterator[Lists]]
    recognises: Callable[[Input], bool] | None = None
    labels: Callable[[Input], Label] = any_label
    has_columns: bool = False
    preprocessed: bool = False
    one_a_line: bool = False
    ends_in_eos: bool = False
    has_spans: bool = False
    generic: bool = False
    annotate: Callable[[Input, Iterable[Verdict]], Iterator[bytes]] | None = None
    plugin_functions: tuple[Callable, ...] = ()


def json_with(*patterns: str) -> Callable[[Input], bool]:
    """A test for JSON objects whose first lines hold all the patterns."""

    def test(file: Input) -> bool:
        if not re.match(r'[\[\s]*+\{\s*"', "\n".join(file.head[:10])):
            return False
        head = "\n".join(file.head)
        return all(re.search(pattern, head) for pattern in patterns)

    return test


def opens_with(pattern: bytes) -> Callable[[Input], bool]:
    """A test for files whose first bytes match, after any byte-order mark."""
    return lambda file: bool(re.match(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?" + pattern, file.opening))


def xml_with(root: bytes) -> Callable[[Input], bool]:
    return opens_with(rb"(?s:\s*+(?:<[?!].*?)?<(?:\w+:)?%b[\s>])" % root)
