"""The ARPA format for back-off language models."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

from cemt.corpus.tokens import intern
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files import File, name_of, parse_numbers, read_lines, whole
from cemt.ops.ngrams import Ngrams, build_ngrams
from cemt.ops.ragged import Ragged
from cemt.resources.kneser_ney import MARKERS, NEVER, START, UNKNOWN

_MISSING_UNKNOWN = -100.0  # as KenLM has it


def read_arpa(file: File, encoding: str) -> tuple[Vocabulary, Ngrams, np.ndarray, np.ndarray]:
    """Words, n-grams, log10 probabilities and back-off weights. A context that was pruned away gets NaN."""
    name, vocabulary = name_of(file), Vocabulary(MARKERS)
    lines = pc.ascii_trim_whitespace(pa.chunked_array(list(read_lines(file, encoding)), pa.string()))
    sections = [_read_section(*section, name, vocabulary) for section in _sections(lines, name)]
    entries = Ragged.join([words for words, _, _ in sections])
    ngrams, nodes = build_ngrams(
        len(vocabulary), entries.tokens, entries.offsets[:-1], entries.lengths, len(sections)
    )
    own = np.stack(nodes)[entries.lengths - 1, np.arange(len(entries))]
    logprobs, backoffs = np.full(len(ngrams.keys), np.nan, np.float32), np.zeros(len(ngrams.keys), np.float32)
    logprobs[[UNKNOWN, START]] = _MISSING_UNKNOWN, NEVER
    logprobs[own] = np.concatenate([values for _, values, _ in sections])
    backoffs[own] = np.concatenate([values for _, _, values in sections])
    if (absent := np.isnan(logprobs[: len(vocabulary)])).any():
        raise InputError(
            f"{name} has no 1-gram for {list(vocabulary)[absent.argmax()]!r}. Write the model again."
        )
    return vocabulary, ngrams, logprobs, backoffs


def _sections(lines: pa.ChunkedArray, name: str) -> Iterator[tuple[int, pa.Array, np.ndarray]]:
    """Each order, with its entries and their line numbers."""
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
        filled = head + 1 + np.flatnonzero(pc.binary_length(lines[head + 1 : end]))
        if len(filled) != size:
            message = (
                f"there are {len(filled):,} {order}-grams, "
                f"but the header says {size:,}. Write the model again."
            )
            raise InputError.at(name, head + 1, message)
        yield order, lines.take(filled).combine_chunks(), filled + 1


def _read_section(
    order: int, entries: pa.Array, lines: np.ndarray, name: str, vocabulary: Vocabulary
) -> tuple[Ragged, np.ndarray, np.ndarray]:
    def fail(entry: int) -> InputError:
        message = (
            f"this is not a log-probability, {order} word(s) and perhaps a back-off weight. Mend the line."
        )
        return InputError.at(name, lines[entry], message)

    def numbers(at: int, rows: np.ndarray) -> np.ndarray:
        strings = fields.values.take(np.asarray(fields.offsets)[rows] + at)
        return parse_numbers(pc.replace_substring(strings, "-inf", str(NEVER)), lambda i: fail(rows[i]))

    fields = pc.ascii_split_whitespace(entries)
    extra = np.asarray(pc.list_value_length(fields)) - order - 1
    if (odd := (extra < 0) | (extra > 1)).any():
        raise fail(int(odd.argmax()))
    backoffs = np.zeros(len(entries))
    backoffs[extra == 1] = numbers(order + 1, np.flatnonzero(extra))
    words, strings = intern(pc.list_slice(fields, 1, order + 1))
    return words.renamed(vocabulary.add(strings)), numbers(0, np.arange(len(entries))), backoffs


def write_arpa(
    file: File, vocabulary: Vocabulary, ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray
) -> None:
    """The file is compressed if its name says so."""
    # A tag such as `<a href="…">` is one word here, and the format ends a word at a space.
    words = pc.replace_substring_regex(vocabulary.to_arrow(), r"\s", "\xa0")
    present, parents, last_words = ~np.isnan(logprobs), ngrams.parents, ngrams.last_words
    orders = {n: ngrams.nodes(n) for n in range(1, ngrams.order + 1)}
    with whole(file) as temporary, xopen(temporary, "wt", threads=0, encoding="utf-8", newline="\n") as out:
        out.write("\\data\\\n" + "".join(f"ngram {n}={present[own].sum()}\n" for n, own in orders.items()))
        texts = words
        for n, own in orders.items():
            if n > 1:
                contexts = texts.take(parents[own] - orders[n - 1].start)
                texts = pc.binary_join_element_wise(contexts, words.take(last_words[own]), " ")
            columns = [logprobs[own], texts, *([backoffs[own]] if n < ngrams.order else [])]
            entries = pc.binary_join_element_wise(*(pc.cast(column, pa.string()) for column in columns), "\t")
            out.write("\n".join([f"\n\\{n}-grams:", *entries.filter(present[own]).to_pylist(), ""]))
        out.write("\n\\end\\\n")
