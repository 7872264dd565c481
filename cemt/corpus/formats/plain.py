"""One translation a line."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cemt.corpus.lists import Lists


def read_plain(blocks: Iterator[pa.Array], file: str) -> Iterator[Lists]:
    line = 1
    for texts in blocks:
        yield Lists(file, np.arange(line, line + len(texts)), np.arange(len(texts) + 1), texts)
        line += len(texts)
