"""Reading the ARPA format for back-off language models."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.reading import read_lines
from cemt.files.strings import bytes_of, parse_numbers, strings_of
from cemt.ops.launch import prefetch_map
from cemt.ops.ngrams import Ngrams, build_ngrams
from cemt.ops.ragged import offsets_of
from cemt.ops.strings import Spans, join, number_strings, row_spans, split
from cemt.resources.kneser_ney import MARKERS, NEVER, START, UNKNOWN, normalise_unknown

_DEFAULT_UNKNOWN_LOGPROB = -100.0  # for a file without <unk>, as in KenLM


class ArpaFile(NamedTuple):
    """What an ARPA file holds. An n-gram that is there only as the context of a longer one has NaN."""

    vocabulary: Vocabulary
    ngrams: Ngrams
    logprobs: np.ndarray
    backoffs: np.ndarray
    first_line: str


class _Block(NamedTuple):
    """Some lines of one section."""

    order: int
    lines: pa.Array
    first: int  # the number of the first in the file


class _Entries(NamedTuple):
    """The n-grams of one block."""

    words: np.ndarray  # [entries, order]
    strings: pa.Array  # the word for each id in `words`; every block has different ids
    logprobs: np.ndarray
    backoffs: np.ndarray


def read_arpa(file: File, encoding: str) -> ArpaFile:
    """Read an ARPA file, a block of lines at a time."""
    name = name_of(file)
    lines = read_lines(file, encoding)
    opening = next(lines, pa.array([""]))
    blocks = list(prefetch_map(partial(_read_entries, name), _Sections(name).blocks(chain([opening], lines))))
    order = blocks[-1].words.shape[1]
    if order == 2 and not any(block.backoffs.any() or block.words[:, 1:].size for block in blocks):
        order = 1  # A unigram model is written with an empty section of 2-grams.
    vocabulary, tokens = _merge_vocabularies(blocks)
    sizes, orders = np.array([block.words.shape for block in blocks], np.int32).T
    lengths = orders.repeat(sizes)
    ngrams, _, nodes = build_ngrams(
        len(vocabulary), tokens, lengths.cumsum(dtype=np.int32) - lengths, lengths, order
    )
    logprobs = np.full(len(ngrams.keys), np.nan, np.float32)
    backoffs = np.zeros(len(ngrams.keys), np.float32)
    logprobs[[UNKNOWN, START]] = _DEFAULT_UNKNOWN_LOGPROB, NEVER
    for block, first in zip(blocks, offsets_of(sizes), strict=False):
        block_nodes = nodes[min(block.words.shape[1], order) - 1][first : first + len(block.words)]
        logprobs[block_nodes], backoffs[block_nodes] = block.logprobs, block.backoffs
    if (is_missing := np.isnan(logprobs[: len(vocabulary)])).any():
        raise InputError(
            f"{name} has no 1-gram for {list(vocabulary)[is_missing.argmax()]!r}. Write the model again."
        )
    return ArpaFile(vocabulary, ngrams, logprobs, backoffs, opening[0].as_py().strip())


def _merge_vocabularies(blocks: list[_Entries]) -> tuple[Vocabulary, np.ndarray]:
    """Merge the blocks' words into one vocabulary. Return it, and the word ids of all entries in a row."""
    strings = [pa.array(MARKERS), *(block.strings for block in blocks)]
    ids, table = number_strings(row_spans(bytes_of(pa.concat_arrays(strings))))
    firsts = offsets_of(list(map(len, strings)))[1:-1]
    offsets = offsets_of([block.words.size for block in blocks])
    tokens = np.empty(offsets[-1], np.int32)
    for block, first, (start, stop) in zip(blocks, firsts, pairwise(offsets), strict=True):
        tokens[start:stop] = ids[first:].take(block.words.ravel())
    return Vocabulary.from_arrow(strings_of(*join(table.strings))), tokens


class _Sections:
    """Follows a file's titles, such as `\\2-grams:`, and checks its sections against its header."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.titles: list[tuple[str, int]] = []  # so far, with their line numbers
        self.header = ""
        self.count = 0  # of the entries since the last title

    def blocks(self, parts: Iterable[pa.Array]) -> Iterator[_Block]:
        """Yield the lines of the sections of n-grams: at least one block for each, if only an empty one."""
        line = 1
        for lines in parts:
            lines = pc.ascii_trim_whitespace(lines)
            title_rows = np.flatnonzero(pc.starts_with(lines, "\\")).tolist()
            for title_row, stop in pairwise([-1, *title_rows, len(lines)]):
                if title_row >= 0:
                    self._start_section(lines[title_row].as_py(), line + title_row)
                body = lines[title_row + 1 : stop]
                if len(self.titles) == 1:
                    self.header += "\n".join(["", *body.to_pylist()])
                elif self.titles and self.titles[-1][0] != "\\end\\":
                    self.count += int(np.count_nonzero(pc.binary_length(body)))
                    yield _Block(len(self.titles) - 1, body, line + title_row + 1)
            line += len(lines)
        if not self.titles:
            raise self._no_arpa_file()
        if self.titles[-1][0] != "\\end\\":
            raise InputError.at(self.name, line - 1, "the file stops before \\end\\. Copy or write it again.")

    def _start_section(self, title: str, line: int) -> None:
        """Check the section that this title ends, and that the title is the one that the header calls for."""
        if not self.titles and title != "\\data\\":
            raise self._no_arpa_file()
        sizes = [int(size) for size in re.findall(r"ngram\s+\d+\s*=\s*(\d{1,18})", self.header)]
        expected = [f"\\{n + 1}-grams:" for n in range(len(sizes))] + ["\\end\\"] * bool(sizes)
        order = len(self.titles) - 1  # of the section that ends
        if self.titles and expected[order : order + 1] != [title]:
            message = "the sections are not those that this header lists. Write the model again."
            raise InputError.at(self.name, self.titles[0][1], message)
        if order > 0 and self.count != sizes[order - 1]:
            found = f"there are {self.count:,} {order}-grams, but the header says {sizes[order - 1]:,}"
            raise InputError.at(self.name, self.titles[-1][1], f"{found}. Write the model again.")
        self.titles.append((title, line))
        self.count = 0

    def _no_arpa_file(self) -> InputError:
        return InputError(
            f"{self.name} has no \\data\\ line, so it is not an ARPA file. Give a model in that text format."
        )


def _fields(lines: pa.Array) -> tuple[Spans, np.ndarray]:
    """Split the lines at spaces and tabs. Return all the fields, and the offsets of each line's fields."""
    data, rows = bytes_of(lines)
    fields, offsets = split((data, rows), (data == ord(" ")) | (data == ord("\t")))
    if len(empty := np.flatnonzero(fields.starts == fields.ends)):
        return fields.take(fields.starts < fields.ends), offsets - empty.searchsorted(offsets)
    return fields, offsets


def _read_entries(name: str, block: _Block) -> _Entries:
    """Parse a block of lines, each with a log-probability, `order` words and perhaps a back-off weight."""
    order, lines, first_line = block

    def fail(entry: int) -> InputError:
        message = (
            f"this is not a log-probability, {order} word(s) and perhaps a back-off weight. Mend the line."
        )
        return InputError.at(name, first_line + entry_lines[entry], message)

    def numbers(column: int, rows: np.ndarray) -> np.ndarray:
        strings = strings_of(*join(fields.take(starts[rows] + column)))
        if (bytes_of(strings)[0] == ord("i")).any():
            strings = pc.replace_substring(strings, "-inf", str(NEVER))
        return parse_numbers(strings, lambda i: fail(rows[i]))

    fields, offsets = _fields(lines)
    entry_lines = np.flatnonzero(sizes := np.diff(offsets))
    starts = offsets[entry_lines]
    extra = sizes[entry_lines] - order - 1  # fields after the words
    if (is_malformed := (extra < 0) | (extra > 1)).any():
        raise fail(int(is_malformed.argmax()))
    backoffs = np.zeros(len(starts), np.float32)
    backoffs[extra == 1] = numbers(order + 1, np.flatnonzero(extra))
    ids, table = number_strings(fields.take(np.stack([starts + 1 + n for n in range(order)], 1).ravel()))
    strings = normalise_unknown(strings_of(*join(table.strings)))
    logprobs = numbers(0, np.arange(len(starts))).astype(np.float32)
    return _Entries(ids.reshape(-1, order), strings, logprobs, backoffs)
