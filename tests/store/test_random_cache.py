"""The random cache gives each row once, in batches that ranks share."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cemt.store.random_cache import RandomCache, RowFiles
from support.rows import on_disk


@given(
    lengths=st.lists(st.integers(0, 40), min_size=1, max_size=30).filter(any),
    batch_size=st.integers(1, 90),
    capacity=st.integers(0, 200),
    ranks=st.integers(1, 3),
)
def test_each_sentence_leaves_once_and_whole_in_equal_steps(
    tmp_path_factory, lengths, batch_size, capacity, ranks
):
    numbers = np.arange(1.0, 1 + sum(lengths))
    rows, half = RowFiles(tmp_path_factory.mktemp("rows"), 1), len(lengths) // 2
    for part, part_lengths in zip(
        np.split(numbers, [sum(lengths[:half])]), (lengths[:half], lengths[half:]), strict=True
    ):
        rows.append(np.c_[part, -part], np.array(part_lengths, int))
    caches = [RandomCache(rows, batch_size, capacity, rank=rank, world_size=ranks) for rank in range(ranks)]
    epochs = list(map(list, caches))
    assert {len(epoch) for epoch in epochs} == {len(caches[0])}
    batches = [batch for epoch in epochs for batch in epoch]
    seen = [
        features[mask, 0].tolist()
        for batch in batches
        for features, mask, weights in zip(batch.features, batch.mask, batch.weights, strict=True)
        if weights.any()
    ]
    assert sorted(seen) == [part.tolist() for part in np.split(numbers, np.cumsum(lengths)) if len(part)]
    assert all(
        torch.equal(batch.features, -batch.targets) and not batch.features[~batch.mask].any()
        for batch in batches
    )
    weighted = [float((batch.features[..., 0] * batch.weights).sum()) for batch in batches]
    assert np.mean(weighted) == pytest.approx(numbers.mean(), rel=1e-4)


def test_the_order_follows_the_seed_and_rows_enter_in_file_order(tmp_path):
    rows = on_disk(tmp_path, np.c_[np.arange(500.0), np.zeros(500)], 1)

    def order(seed):
        return (
            torch.cat([batch.features for batch in RandomCache(rows, 16, 100, lambda: [seed])])
            .flatten()
            .tolist()
        )

    assert order(1) == order(1) != order(2)
    assert max(order(1)[:15]) < 100 and order(1)[:15] != list(range(15))
