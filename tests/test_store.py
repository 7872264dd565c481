from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from conftest import on_disk
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from cemt.corpus import Files, Tokenizer
from cemt.ops.launch import in_turn
from cemt.store import Store, store_corpus
from cemt.store.random_cache import RandomCache


def test_an_entry_is_made_once_and_again_if_cut_off(tmp_path):
    store, made = Store(tmp_path), []

    def get(_=None):
        return store.entry("key", lambda: made.append(1) or {"values": np.arange(3)})["values"].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(get, range(8))) == [[0, 1, 2]] * 8
    assert len(made) == 1
    store.path("key").write_bytes(store.path("key").read_bytes()[:-20])
    assert get() == [0, 1, 2] and len(made) == 2


def test_a_changed_file_is_read_again(tmp_path, write):
    for text in "a b", "a c":
        files = Files(write("hypotheses", text), references=(write("references", "a"),))
        [shard] = store_corpus(Store(tmp_path / "store"), files, Tokenizer())
        assert shard.batch().texts.to_pylist() == [text]


@given(
    size=st.integers(0, 200), batch=st.integers(1, 40), capacity=st.integers(1, 90), ranks=st.integers(1, 3)
)
def test_the_cache_gives_each_row_once_in_equal_steps(tmp_path_factory, size, batch, capacity, ranks):
    rows = on_disk(tmp_path_factory.mktemp("rows"), np.arange(2.0 * size).reshape(size, 2))
    epochs = [list(RandomCache(rows, batch, capacity, 0, rank, ranks)) for rank in range(ranks)]
    assert len(set(map(len, epochs))) == 1
    assert all(len(own) <= batch for epoch in epochs for own in epoch)
    seen = sorted(row for epoch in epochs for own in epoch for row in own.tolist())
    assert seen == [[2 * n, 2 * n + 1] for n in range(size)]


def test_the_order_follows_the_seed_and_the_epoch_also_in_workers(tmp_path):
    cache = RandomCache(on_disk(tmp_path, np.arange(500.0)[:, None]), 16, 100, seed=1)
    first, again = (torch.cat(list(cache)).flatten().tolist() for _ in range(2))
    cache.epoch = 1
    assert first == again != torch.cat(list(cache)).flatten().tolist()
    assert max(first[:16]) < 100  # Rows enter in file order.
    assert sorted(torch.cat(list(DataLoader(cache, None, num_workers=2))).flatten().tolist()) == list(
        range(500)
    )


def test_work_ahead_keeps_its_order_and_does_not_run_away():
    started = []
    results = in_turn(lambda n: started.append(n) or n * n, range(50))
    assert [next(results), next(results)] == [0, 1] and len(started) <= 5
    assert list(results) == [n * n for n in range(2, 50)]
