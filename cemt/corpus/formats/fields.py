"""What several formats have in their lines: `|||` fields, ids, totals, token scores and alignments."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.input import IF_PLAIN, Block, Input
from cemt.corpus.formats.order import in_order
from cemt.corpus.lists import Lists
from cemt.corpus.tokens import intern
from cemt.files.strings import parse_numbers
from cemt.ops.ragged import Ragged

NUMBER = r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*"
_LINK = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?=(\d{1,9})(?:-(\d{1,9}))?(?::rule)?|(\d{1,9})()-(\d{1,9})()")


def head_fields(file: Input) -> list[list[str]]:
    """The `|||` fields of each of the first lines that is not blank."""
    return [[field.strip() for field in line.split("|||")] for line in file.head if line.strip()]


def by_id(file: Input) -> Iterator[tuple[Block, np.ndarray]]:
    """Group `id ||| …` lines into blocks of whole lists, as `in_order` does."""

    def ids(block: Block) -> np.ndarray:
        starts = pc.split_pattern(pc.utf8_slice_codeunits(block.texts, 0, 40), "|||", max_splits=1)
        written = field(starts, 0)
        if (bad := pc.index(pc.match_substring_regex(written, r"^\d{1,18}$"), False).as_py()) >= 0:
            message = f"{written[bad].as_py()!r} is not an id. Lines must start `id ||| text`. {IF_PLAIN}"
            raise file.error(block.lines[bad], message)
        return np.asarray(pc.cast(written, pa.int64()))

    return in_order(((block, ids(block)) for block in file.filled()), file)


def split_fields(block: Block, file: Input, min_fields: int, layout: str) -> pa.ListArray:
    """Each line's fields, which must be as many as the first line's."""
    rows = pc.split_pattern(block.texts, "|||")
    counts = np.asarray(pc.list_value_length(rows))
    first = next((line.count("|||") + 1 for line in file.head if line.strip()), counts[0])
    if first < min_fields:
        raise file.error(block.lines[0], f"there are too few `|||`. Lines must read `{layout}`.")
    if (differs := counts != first).any():
        message = (
            f"there are {counts[differs.argmax()]} fields, but the first line has {first}. "
            "Mend the line if it is cut off, and write a `|` in the text as `&#124;`."
        )
        raise file.error(block.lines[differs.argmax()], message)
    return rows


def field(rows: pa.ListArray, index: int) -> pa.Array:
    """One field of each line, trimmed."""
    return pc.ascii_trim_whitespace(pc.list_element(rows, index))


def tokens_of(field: pa.Array) -> tuple[pa.Array, Ragged]:
    """The space-separated tokens of all lines, and each line's indices into them."""
    split = pc.ascii_split_whitespace(field)
    tokens = split.flatten()
    filled = pc.greater(pc.binary_length(tokens), 0)
    layout = Ragged.numbering(pc.list_value_length(split)).filter(np.asarray(filled))
    return tokens.filter(filled), layout


def numbers(strings: pa.Array, noun: str, lists: Lists, rows: np.ndarray | None = None) -> np.ndarray:
    """Parse strings as finite numbers. `rows` is the hypothesis of each string, unless each has one."""
    return parse_numbers(
        strings,
        lambda i: lists.error(
            i if rows is None else rows[i],
            f"the {noun} {strings[i].as_py()[:40]!r} is not a finite number. Mend the line.",
        ),
    )


def set_logprobs(lists: Lists, field: pa.Array, scale: float | None = 1.0) -> None:
    """Read token scores: logarithms that `scale` makes natural, or with None probabilities."""
    tokens, layout = tokens_of(field)
    values = numbers(tokens, "token score", lists, layout.rows)
    values = np.log(np.maximum(values, 1e-30)) if scale is None else values * scale
    if (above := values > 1e-3).any():
        message = f"the token score {tokens[above.argmax()]} means a probability above 1. Check the format."
        raise lists.error(layout.rows[above.argmax()], message)
    lists.logprobs = values
    lists.logprob_counts = layout.lengths


def links_of(field: pa.Array, lists: Lists) -> np.ndarray:
    """Read phrase links, `0-1=2-3`, or word links, `0-2`. Both give the source first.

    A phrase that a rule translated ends in `:rule`.
    """
    tokens, layout = tokens_of(field)
    links, strings = intern(pa.LargeListArray.from_arrays(layout.offsets, tokens))
    spans = np.empty((len(strings), 5), np.int64)
    for i, string in enumerate(strings):
        match = _LINK.fullmatch(string)
        if match:
            a, b, c, d = match.groups()[:4] if match[1] else match.groups()[4:]
            spans[i] = int(a), int(b or a), int(c), int(d or c), string.endswith(":rule")
        if not match or (spans[i, 1:4:2] < spans[i, :4:2]).any():
            message = f"{string[:40]!r} is not an alignment. Write `0-1=2-3` for phrases, or `0-2` for words."
            raise lists.error(links.rows[(links.tokens == i).argmax()], message)
    return np.column_stack([links.rows, spans[links.tokens]])


def set_attention(lists: Lists, field: pa.Array, ends: bool) -> None:
    """Read a neural system's alignment: links, which count the sentences' `ends` or not, or weights.

    Weights are a comma-separated group for each target piece and the end, over the source's and its end.
    """
    first = pc.index(pc.greater(pc.binary_length(field), 0), True).as_py()
    if first < 0 or re.match(r"\d+-\d+( |$)", field[first].as_py()):
        lists.links = links_of(field, lists)
        lists.linked_ends = ends
        return
    groups, targets = tokens_of(field)
    split = pc.split_pattern(groups, ",")
    sources = Ragged.numbering(pc.list_value_length(split))
    weights = numbers(split.flatten(), "alignment weight", lists, sources.spread(targets.rows))
    weights[sources.offsets[1:] - 1] = -1  # A piece takes the heaviest piece, and the end takes the end.
    heaviest = weights == sources.spread(np.maximum.reduceat(weights, sources.offsets[:-1]))
    source = sources.positions[heaviest][sources.filter(heaviest).offsets[:-1]]
    source = np.where(targets.positions == targets.spread(targets.lengths - 1), sources.lengths - 1, source)
    target = targets.positions
    lists.links = np.column_stack([targets.rows, source, source, target, target, np.zeros_like(target)])
    lists.linked_ends = True
