"""fairseq's generate and interactive: tagged lines among those of its log.

Once a sentence come `S-id source` and `T-id reference`. Then for each hypothesis come `H-id score pieces`,
`D-id score text`, `P-id token scores` and `A-id alignment`. Tabs part the fields.
"""

import math
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.fields import NUMBER, numbers, set_attention, set_logprobs
from cemt.corpus.formats.input import Block, Input, option
from cemt.corpus.formats.order import Numbered, in_order
from cemt.corpus.lists import Lists

_TAGS = "STHDPA"
_SKIPPED = "H-0\t0"  # for a sentence that fairseq left out as too long


def is_fairseq(file: Input) -> bool:
    """Whether the first lines have fairseq's scored `H-` lines."""
    scored = re.compile(rf"H-\d+\t{NUMBER}(\t|$)")
    matches = [bool(scored.match(line)) for line in file.head if line.strip()]
    return any(matches) and (all(matches) or file.shows(r"^[SDP]-\d+\t"))


def _split_at_tab(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """What comes before the first tab, and after it."""
    rows = pc.split_pattern(pc.binary_join_element_wise(texts, "", "\t"), "\t", max_splits=1)
    return pc.list_element(rows, 0), pc.ascii_trim_whitespace(pc.list_element(rows, 1))


def _numbered(block: Block) -> Numbered:
    return block, np.asarray(
        pc.cast(_split_at_tab(pc.utf8_slice_codeunits(block.texts, 2, 21))[0], pa.int64())
    )


def read_fairseq(file: Input, scale: float = math.log(2)) -> Iterator[Lists]:
    """Read fairseq's output. Multiplying by `scale` makes its logarithms natural."""
    tags_in_file = {tag for tag in _TAGS if file.shows(rf"^{tag}-\d+(\t|$)")}
    if "H" not in tags_in_file and file.shows(r"\S"):
        raise file.error(1, "no line near the start reads `H-0`, a score and a text. Check the format.")
    if "D" not in tags_in_file and "H" in tags_in_file and scale != 1:
        message = (
            f"there are no D- lines. If fairseq is older than 0.10, give {option('format', 'fairseq-0.9')}."
        )
        file.warn_once(1, message)
    blocks = map(_numbered, file.filled(rf"^[{_TAGS}]-\d{{1,18}}(\t|$)"))
    for block, offsets in in_order(blocks, file, filler=_SKIPPED, lines_each=len(_TAGS)):
        yield _lists(_Tagged(block, offsets, file), tags_in_file, scale)


class _Tagged:
    """The lines of whole sentences, each split into its tag, such as `H`, and its value."""

    def __init__(self, block: Block, offsets: np.ndarray, file: Input) -> None:
        self.block = block
        self.offsets = offsets
        self.file = file
        self.tags = pc.utf8_slice_codeunits(block.texts, 0, 1)
        self.values = _split_at_tab(block.texts)[1]
        self.skipped = np.asarray(pc.equal(block.texts, _SKIPPED))

    def indices(self, tag: str) -> np.ndarray:
        return np.flatnonzero(pc.equal(self.tags, tag))

    def one_each(self, tag: str, starts: np.ndarray) -> pa.Array:
        """The value of the one line with this tag from each start to the next."""
        indices = self.indices(tag)
        bounds = indices.searchsorted(np.append(starts, len(self.tags)))
        if (miscounted := np.diff(bounds) != ~self.skipped[starts]).any():
            message = (
                f"{np.diff(bounds)[miscounted.argmax()]} {tag}- lines go with this one, where one is due. "
                "Give the whole output of one run."
            )
            raise self.file.error(self.block.lines[starts[miscounted.argmax()]], message)
        rows = pa.array(np.append(indices, 0)[bounds[:-1]], mask=self.skipped[starts])
        return self.values.take(rows).fill_null("")


def _lists(tagged: _Tagged, tags_in_file: set[str], scale: float) -> Lists:
    heads = tagged.indices("H")
    starts = tagged.offsets[:-1]
    offsets = heads.searchsorted(tagged.offsets)
    lines = tagged.block.lines
    if not (sizes := np.diff(offsets)).all():
        raise tagged.file.error(lines[starts[sizes.argmin()]], "this has no H- line. Give the whole output.")
    scores, texts = _split_at_tab(tagged.values.take(heads))
    lists = Lists(tagged.file.name, lines[heads], offsets, texts)
    lists.totals = numbers(scores, "score", lists) * scale
    if "D" in tags_in_file:
        lists.tokenised = texts
        lists.texts = _split_at_tab(tagged.one_each("D", heads))[1]
    if "P" in tags_in_file:
        set_logprobs(lists, tagged.one_each("P", heads), scale)
    if "A" in tags_in_file:
        set_attention(lists, tagged.one_each("A", heads), ends=False)
    if "S" in tags_in_file:
        lists.sources = tagged.one_each("S", starts)
    if "T" in tags_in_file:
        references = pc.replace_substring(tagged.one_each("T", starts), "<<unk>>", "<unk>")
        lists.references = pa.ListArray.from_arrays(np.arange(len(lists) + 1), references)
    return lists
