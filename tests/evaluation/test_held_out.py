"""Storing test predictions on disk."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from cemt.evaluation.held_out import HeldOut


class Lists(SimpleNamespace):
    def __len__(self):
        return len(self.ids)


def test_two_corpora_keep_their_order_and_their_sources_apart(tmp_path):
    data = Lists(ids=np.array([0, 1, 0, 1]), source_ids=np.array([0, 1, 2, 1]))
    held_out = HeldOut(data, np.ones(4, bool), [4], tmp_path / "rows")
    for fold in [1, 2], [0, 3]:
        held_out.add(pa.record_batch({"id": data.ids[fold], "rank": [0, 0], "list": fold}))
    rows = held_out.top().to_pydict()
    assert (rows["id"], rows["source_id"]) == ([0, 1, 0, 1], [0, 1, 2, 1])
