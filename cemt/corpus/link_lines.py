"""Word alignments as fast_align writes them: a line of `source-target` token positions for each pair.

An uncertain link carries its probability, as in `1-2:0.9`.
"""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.corpus.lines import Lines, out_of_step
from cemt.corpus.sentences import lines_of
from cemt.corpus.spacing import SpacedBitext, split_tokens
from cemt.errors import InputError
from cemt.files.paths import File
from cemt.ops.hashing import distinct, pair
from cemt.ops.links import Links
from cemt.ops.ragged import Ragged

# The alignment of one pair: a line, or its links as (source position, target position)
Alignment = str | Iterable[tuple[int, int]]
Choices = Iterable[tuple[Alignment, float]]  # several alignments of one pair, each with its probability

_NAME = "the alignments"
_LINK = regex.compile(r"([0-9]{1,9})-([0-9]{1,9})(?::((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?))?")
_ROUNDING = 1e-6


def format_links(links: Links) -> pa.Array:
    """Write the links as a line for each sentence pair."""
    ids, first = distinct(pair(links.source, links.target))
    names = map("{}-{}".format, links.source[first].tolist(), links.target[first].tolist())
    written = pa.array(names, pa.large_string()).take(ids)
    return pc.binary_join(pa.LargeListArray.from_arrays(links.offsets, written), pa.scalar(" ", written.type))


def _link_strings(alignment: Alignment, line: int) -> list[str]:
    """The distinct links of an alignment in memory, as a file would have them."""
    try:
        links = alignment.split() if isinstance(alignment, str) else [f"{i}-{j}" for i, j in alignment]
    except (TypeError, ValueError):
        message = f"{alignment!r:.80} is not an alignment. Give a list of (source position, target position)."
        raise InputError.at(_NAME, line, message) from None
    return list(dict.fromkeys(links))


def choices_as_line(choices: Choices, line: int) -> str:
    """Write several alignments of one pair as one line, each link with its alignment's probability.

    Links that several alignments share are added up when the line is read.
    """
    try:
        weighted = [(alignment, float(probability)) for alignment, probability in choices]
    except (TypeError, ValueError):
        message = f"cannot read {choices!r:.80}. Give a list of (alignment, probability)."
        raise InputError.at(_NAME, line, message) from None
    if not all(p >= 0 for _, p in weighted) or sum(p for _, p in weighted) > 1 + _ROUNDING:
        message = "these are not probabilities. Give each alignment 0 or more, and all together at most 1."
        raise InputError.at(_NAME, line, message)
    return " ".join(
        f"{link}:{min(p, 1)}" for alignment, p in weighted for link in _link_strings(alignment, line)
    )


def _open(alignments: File | Sequence[Alignment], encoding: str) -> Lines:
    if isinstance(alignments, str | os.PathLike):
        return Lines.open(alignments, encoding)
    lines = [
        alignment if isinstance(alignment, str) else " ".join(_link_strings(alignment, n))
        for n, alignment in enumerate(alignments, 1)
    ]
    return lines_of(lines, _NAME)


def _read_lines(file: Lines, text: SpacedBitext) -> pa.Array:
    """Read a line for each sentence pair. Empty pairs at the end may have none."""
    source, target = text.source.tokens, text.target.tokens
    lines = file.take(len(source))
    file.expect_end(text.source.name, len(source))
    if (source.lengths + target.lengths)[len(lines) :].any():
        problem = f"{file.name} ends after {len(lines):,} sentences, but this file has {len(source):,}"
        raise out_of_step(text.source.name, len(lines) + 1, problem)
    return lines


def _parse(links: Ragged, strings: list[str], name: str) -> np.ndarray:
    """Each link's source position, target position and probability, as three rows."""
    matches = map(_LINK.fullmatch, strings)
    fields = [list(map(float, match.groups("1"))) if match else [0, 0, np.inf] for match in matches]
    values = np.array(fields, np.float64).reshape(-1, 3)[links.tokens].T
    if (bad := values[2] > 1).any():
        raise InputError.at(
            name,
            links.rows[bad.argmax()] + 1,
            f"{strings[links.tokens[bad.argmax()]]!r:.80} is not a link. Write a source and a target "
            "position from 0, as in 1-2, with a probability from 0 to 1 if uncertain, as in 1-2:0.9.",
        )
    return values


def read_links(
    alignments: File | Sequence[Alignment], text: SpacedBitext, encoding: str = "utf-8"
) -> tuple[Links, np.ndarray]:
    """Read the links between the text's tokens, and their probabilities.

    The probabilities of a repeated link add up, to 1 at most.
    """
    file = _open(alignments, encoding)
    link_ids, strings = split_tokens(_read_lines(file, text))
    rows = link_ids.rows
    values = _parse(link_ids, strings, file.name)
    source, target = values[:2].astype(np.int32)
    sources, targets = text.source.tokens.lengths[rows], text.target.tokens.lengths[rows]
    if (outside := (source >= sources) | (target >= targets)).any():
        n = outside.argmax()
        raise InputError.at(
            file.name,
            rows[n] + 1,
            f"the link {source[n]}-{target[n]} points past a pair of {sources[n]} and {targets[n]} tokens. "
            "Count the space-separated tokens from 0, and put the source position first.",
        )
    links = Links.of(len(text.source.tokens), rows, source, target)
    return links, np.minimum(np.bincount(links.find(rows, source, target), values[2]), 1.0)
