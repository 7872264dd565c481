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
from cemt.ops.launch import in_threads
from cemt.ops.ngrams import Ngrams, build_ngrams
from cemt.ops.ragged import Ragged, offsets_of
from cemt.ops.strings import Spans, join, number_strings, split, whole_rows
from cemt.resources.kneser_ney import MARKERS, NEVER, START, UNKNOWN, marked

Tables = tuple[Vocabulary, Ngrams, np.ndarray, np.ndarray]

_MISSING_UNKNOWN = -100.0  # as KenLM has it


class _Entries(NamedTuple):
    """A block of one section."""

    words: Ragged
    strings: pa.Array  # what the block's own word ids stand for
    logprobs: np.ndarray
    backoffs: np.ndarray


def read_arpa(file: File, encoding: str) -> Tables:
    """Words, n-grams, log10 probabilities and back-off weights. A context that was pruned away gets NaN."""
    return parse_arpa(arpa_lines(file, encoding), name_of(file))


def arpa_lines(file: File, encoding: str) -> pa.ChunkedArray:
    return pa.chunked_array(in_threads(pc.ascii_trim_whitespace, read_lines(file, encoding)), pa.string())


def parse_arpa(lines: pa.ChunkedArray, name: str) -> Tables:
    sections = list(_sections(lines, name))
    blocks = in_threads(partial(_read_entries, name), *zip(*chain.from_iterable(sections), strict=True))
    vocabulary, entries = _joined(blocks)
    order = len(sections)
    if order == 2 and entries.lengths.max(initial=1) == 1 and not any(own.backoffs.any() for own in blocks):
        order = 1  # A unigram model is written with an empty section of 2-grams.
    ngrams, nodes = build_ngrams(
        len(vocabulary), entries.tokens, entries.offsets[:-1], entries.lengths, order
    )
    bounds = entries.lengths.searchsorted(np.arange(order + 1), "right")
    own = np.concatenate(
        [ids[start:stop] for ids, (start, stop) in zip(nodes, pairwise(bounds), strict=True)]
    )
    logprobs, backoffs = np.full(len(ngrams.keys), np.nan, np.float32), np.zeros(len(ngrams.keys), np.float32)
    logprobs[[UNKNOWN, START]] = _MISSING_UNKNOWN, NEVER
    logprobs[own] = np.concatenate([block.logprobs for block in blocks])
    backoffs[own] = np.concatenate([block.backoffs for block in blocks])
    if (absent := np.isnan(logprobs[: len(vocabulary)])).any():
        raise InputError(
            f"{name} has no 1-gram for {list(vocabulary)[absent.argmax()]!r}. Write the model again."
        )
    return vocabulary, ngrams, logprobs, backoffs


def _joined(blocks: list[_Entries]) -> tuple[Vocabulary, Ragged]:
    """The words of all the entries, in one vocabulary."""
    strings = [pa.array(MARKERS), *(block.strings for block in blocks)]
    ids, table = number_strings(whole_rows(bytes_of(pa.concat_arrays(strings))))
    firsts = offsets_of(list(map(len, strings)))[1:-1]
    words = [block.words.renamed(ids[first:]) for block, first in zip(blocks, firsts, strict=True)]
    return Vocabulary.from_arrow(strings_of(*join(table.strings))), Ragged.join(words)


def _sections(lines: pa.ChunkedArray, name: str) -> Iterator[list[tuple[int, pa.Array, int]]]:
    """For each order, its lines in blocks: the order, the lines, and the number of the first."""
    heads = np.flatnonzero(pc.starts_with(lines, "\\")).tolist()
    titles = [lines[head].as_py() for head in heads]
    if titles[:1] != ["\\data\\"]:
        raise InputError(
            f"{name} has no \\data\\ line, so it is not an ARPA file. Give a model in that text format."
        )
    if titles[-1] != "\\end\\":
        raise InputError.at(name, len(lines), "the file stops before \\end\\. Copy or write it again.")
    header = "\n".join(lines[heads[0] : heads[1]].to_pylist())
    sizes = [int(size) for size in re.findall(r"ngram\s+\d+\s*=\s*(\d{1,18})", header)]
    if not sizes or titles[1:-1] != [f"\\{n + 1}-grams:" for n in range(len(sizes))]:
        raise InputError.at(
            name, heads[0] + 1, "the sections are not those that this header lists. Write the model again."
        )
    for order, (size, head, end) in enumerate(zip(sizes, heads[1:], heads[2:], strict=False), 1):
        section = lines[head + 1 : end]
        if (filled := np.count_nonzero(pc.binary_length(section))) != size:
            message = (
                f"there are {filled:,} {order}-grams, but the header says {size:,}. Write the model again."
            )
            raise InputError.at(name, head + 1, message)
        blocks = section.chunks or [pa.array([], pa.string())]
        firsts = head + 2 + offsets_of([len(block) for block in blocks])
        yield [(order, block, first) for block, first in zip(blocks, firsts, strict=False)]


def _fields(lines: pa.Array) -> tuple[Spans, np.ndarray]:
    """What stands between runs of spaces and tabs, and each line's offset into that."""
    data, rows = bytes_of(lines)
    fields, offsets = split((data, rows), (data == ord(" ")) | (data == ord("\t")))
    if len(empty := np.flatnonzero(fields.starts == fields.ends)):
        return fields.take(fields.starts < fields.ends), offsets - empty.searchsorted(offsets)
    return fields, offsets


def _read_entries(name: str, order: int, lines: pa.Array, first: int) -> _Entries:
    def fail(entry: int) -> InputError:
        message = (
            f"this is not a log-probability, {order} word(s) and perhaps a back-off weight. Mend the line."
        )
        return InputError.at(name, first + filled[entry], message)

    def numbers(at: int, rows: np.ndarray) -> np.ndarray:
        strings = strings_of(*join(fields.take(starts[rows] + at)))
        if (bytes_of(strings)[0] == ord("i")).any():
            strings = pc.replace_substring(strings, "-inf", str(NEVER))
        return parse_numbers(strings, lambda i: fail(rows[i]))

    fields, offsets = _fields(lines)
    filled = np.flatnonzero(sizes := np.diff(offsets))
    starts, extra = offsets[filled], sizes[filled] - order - 1
    if (odd := (extra < 0) | (extra > 1)).any():
        raise fail(int(odd.argmax()))
    backoffs = np.zeros(len(starts))
    backoffs[extra == 1] = numbers(order + 1, np.flatnonzero(extra))
    ids, table = number_strings(fields.take(np.stack([starts + 1 + n for n in range(order)], 1).ravel()))
    strings = marked(strings_of(*join(table.strings)))
    words = Ragged(ids, order * np.arange(len(starts) + 1))
    return _Entries(words, strings, numbers(0, np.arange(len(starts))), backoffs)
