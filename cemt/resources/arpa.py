"""Reading the ARPA format for back-off language models."""

import re
from collections.abc import Iterator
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
from cemt.ops.launch import thread_map
from cemt.ops.ngrams import Ngrams, build_ngrams
from cemt.ops.ragged import Ragged, offsets_of
from cemt.ops.strings import Spans, join, number_strings, row_spans, split
from cemt.resources.kneser_ney import MARKERS, NEVER, START, UNKNOWN, normalise_unknown

ArpaTables = tuple[Vocabulary, Ngrams, np.ndarray, np.ndarray]

_DEFAULT_UNKNOWN_LOGPROB = -100.0  # for a file without <unk>, as in KenLM


class _Entries(NamedTuple):
    """The n-grams of one block of lines, all of the same order."""

    words: Ragged
    strings: pa.Array  # the word for each id in `words`; every block has different ids
    logprobs: np.ndarray
    backoffs: np.ndarray


def read_arpa(file: File, encoding: str) -> ArpaTables:
    """Read an ARPA file. Return its vocabulary, n-grams, log10 probabilities and back-off weights.

    An n-gram that the file has only as the context of a longer one gets the probability NaN.
    """
    return parse_arpa(arpa_lines(file, encoding), name_of(file))


def arpa_lines(file: File, encoding: str) -> pa.ChunkedArray:
    """Return all the lines of a file, without the white space around them."""
    return pa.chunked_array(thread_map(pc.ascii_trim_whitespace, read_lines(file, encoding)), pa.string())


def parse_arpa(lines: pa.ChunkedArray, name: str) -> ArpaTables:
    """Parse the lines of an ARPA file into what `read_arpa` returns. `name` is the file's, for messages."""
    sections = list(_sections(lines, name))
    blocks = thread_map(partial(_read_entries, name), *zip(*chain.from_iterable(sections), strict=True))
    vocabulary, entries = _merge_vocabularies(blocks)
    order = len(sections)
    if (
        order == 2
        and entries.lengths.max(initial=1) == 1
        and not any(block.backoffs.any() for block in blocks)
    ):
        order = 1  # A unigram model is written with an empty section of 2-grams.
    ngrams, nodes = build_ngrams(
        len(vocabulary), entries.tokens, entries.offsets[:-1], entries.lengths, order
    )
    bounds = entries.lengths.searchsorted(np.arange(order + 1), "right")
    entry_nodes = np.concatenate(
        [ids[start:stop] for ids, (start, stop) in zip(nodes, pairwise(bounds), strict=True)]
    )
    logprobs = np.full(len(ngrams.keys), np.nan, np.float32)
    backoffs = np.zeros(len(ngrams.keys), np.float32)
    logprobs[[UNKNOWN, START]] = _DEFAULT_UNKNOWN_LOGPROB, NEVER
    logprobs[entry_nodes] = np.concatenate([block.logprobs for block in blocks])
    backoffs[entry_nodes] = np.concatenate([block.backoffs for block in blocks])
    if (is_missing := np.isnan(logprobs[: len(vocabulary)])).any():
        raise InputError(
            f"{name} has no 1-gram for {list(vocabulary)[is_missing.argmax()]!r}. Write the model again."
        )
    return vocabulary, ngrams, logprobs, backoffs


def _merge_vocabularies(blocks: list[_Entries]) -> tuple[Vocabulary, Ragged]:
    """Merge the blocks' words into one vocabulary. Return it, and the word ids of every entry."""
    strings = [pa.array(MARKERS), *(block.strings for block in blocks)]
    ids, table = number_strings(row_spans(bytes_of(pa.concat_arrays(strings))))
    firsts = offsets_of(list(map(len, strings)))[1:-1]
    words = [block.words.map_ids(ids[first:]) for block, first in zip(blocks, firsts, strict=True)]
    return Vocabulary.from_arrow(strings_of(*join(table.strings))), Ragged.join(words)


def _sections(lines: pa.ChunkedArray, name: str) -> Iterator[list[tuple[int, pa.Array, int]]]:
    """Check the file against its header, and yield the section of each order as a list of blocks.

    A block is its order, its lines, and the line number of the first.
    """
    title_lines = np.flatnonzero(pc.starts_with(lines, "\\")).tolist()
    titles = [lines[title_line].as_py() for title_line in title_lines]
    if titles[:1] != ["\\data\\"]:
        raise InputError(
            f"{name} has no \\data\\ line, so it is not an ARPA file. Give a model in that text format."
        )
    if titles[-1] != "\\end\\":
        raise InputError.at(name, len(lines), "the file stops before \\end\\. Copy or write it again.")
    header = "\n".join(lines[title_lines[0] : title_lines[1]].to_pylist())
    sizes = [int(size) for size in re.findall(r"ngram\s+\d+\s*=\s*(\d{1,18})", header)]
    if not sizes or titles[1:-1] != [f"\\{n + 1}-grams:" for n in range(len(sizes))]:
        raise InputError.at(
            name,
            title_lines[0] + 1,
            "the sections are not those that this header lists. Write the model again.",
        )
    for order, (size, title_line, end) in enumerate(
        zip(sizes, title_lines[1:], title_lines[2:], strict=False), 1
    ):
        section = lines[title_line + 1 : end]
        if (count := np.count_nonzero(pc.binary_length(section))) != size:
            message = (
                f"there are {count:,} {order}-grams, but the header says {size:,}. Write the model again."
            )
            raise InputError.at(name, title_line + 1, message)
        blocks = section.chunks or [pa.array([], pa.string())]
        firsts = title_line + 2 + offsets_of([len(block) for block in blocks])
        yield [(order, block, first) for block, first in zip(blocks, firsts, strict=False)]


def _fields(lines: pa.Array) -> tuple[Spans, np.ndarray]:
    """Split the lines at spaces and tabs. Return all the fields, and the offsets of each line's fields."""
    data, rows = bytes_of(lines)
    fields, offsets = split((data, rows), (data == ord(" ")) | (data == ord("\t")))
    if len(empty := np.flatnonzero(fields.starts == fields.ends)):
        return fields.take(fields.starts < fields.ends), offsets - empty.searchsorted(offsets)
    return fields, offsets


def _read_entries(name: str, order: int, lines: pa.Array, first_line: int) -> _Entries:
    """Parse a block of lines, each with a log-probability, `order` words and perhaps a back-off weight."""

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
    backoffs = np.zeros(len(starts))
    backoffs[extra == 1] = numbers(order + 1, np.flatnonzero(extra))
    ids, table = number_strings(fields.take(np.stack([starts + 1 + n for n in range(order)], 1).ravel()))
    strings = normalise_unknown(strings_of(*join(table.strings)))
    words = Ragged(ids, order * np.arange(len(starts) + 1))
    return _Entries(words, strings, numbers(0, np.arange(len(starts))), backoffs)
