"""The test predictions of one level, stored on disk so that memory does not grow with the test set."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from cemt.store import Dataset


class HeldOut:
    """Collects predictions from several folds and heads, and iterates over them in the file's order.

    Each row gains a `source_id`: the first tested `id` that has the same source.

    Args:
        tested: a mask of the data set's lists.
        ends: where each block of lists ends. A block's rows are read and sorted together.
        folder: a new folder for the rows.
    """

    def __init__(self, data: Dataset, tested: np.ndarray, ends: Sequence[int], folder: Path) -> None:
        folder.mkdir()
        first_ids = np.full(len(data), np.iinfo(np.int32).max, np.int32)
        np.minimum.at(first_ids, data.source_ids[tested], data.ids[tested])
        self._source_ids = first_ids[data.source_ids]
        self._folder = folder
        self._ends = ends
        self._files: dict[int, list[Path]] = defaultdict(list)  # by block

    def add(self, rows: pa.RecordBatch) -> None:
        """Store `prediction_rows` that all belong to one block."""
        lists = rows["list"].to_numpy()
        block = int(np.searchsorted(self._ends, lists.max(initial=0), "right"))
        path = self._folder / f"{block}-{len(self._files[block])}.arrow"
        feather.write_feather(pa.table(rows).append_column("source_id", [self._source_ids[lists]]), path)
        self._files[block].append(path)

    def __iter__(self) -> Iterator[pa.Table]:
        for _, paths in sorted(self._files.items()):
            table = pa.concat_tables(feather.read_table(path, use_threads=False) for path in paths)
            yield table.sort_by([("id", "ascending"), ("rank", "ascending")]) if len(paths) > 1 else table

    def top(self) -> pa.Table:
        """Return the rows of top hypotheses."""
        return pa.concat_tables(table.filter(pc.equal(table["rank"], 0)) for table in self)
