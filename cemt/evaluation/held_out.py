"""The test rows of one level, which wait on disk until every fold has given its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from cemt.store import Dataset


class HeldOut:
    """Its parts come in the file's order. `source_id` is the first tested `id` with the same source."""

    def __init__(self, data: Dataset, tested: np.ndarray, ends: Sequence[int], folder: Path) -> None:
        """`tested` is a mask of the lists, and `ends` says where each stretch of them ends."""
        folder.mkdir()
        first = np.full(len(data), np.iinfo(np.int32).max, np.int32)
        np.minimum.at(first, data.source_ids[tested], data.ids[tested])
        self._folder, self._source_ids, self._ends = folder, first[data.source_ids], ends
        self._files: dict[int, list[Path]] = defaultdict(list)  # each fold's rows, by stretch

    def add(self, part: pa.RecordBatch) -> None:
        """Rows of one stretch, from one fold and head."""
        lists = part["list"].to_numpy()
        stretch = int(np.searchsorted(self._ends, lists.max(initial=0), "right"))
        path = self._folder / f"{stretch}-{len(self._files[stretch])}.arrow"
        feather.write_feather(pa.table(part).append_column("source_id", [self._source_ids[lists]]), path)
        self._files[stretch].append(path)

    def __iter__(self) -> Iterator[pa.Table]:
        for _, paths in sorted(self._files.items()):
            table = pa.concat_tables(feather.read_table(path, use_threads=False) for path in paths)
            yield table.sort_by([("id", "ascending"), ("rank", "ascending")]) if len(paths) > 1 else table

    def top(self) -> pa.Table:
        """The rows of first hypotheses."""
        return pa.concat_tables(table.filter(pc.equal(table["rank"], 0)) for table in self)
