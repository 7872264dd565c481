import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cemt import example
from cemt.corpus import Files, Tokenizer
from cemt.features import select
from cemt.levels import LEVELS
from cemt.ops.launch import prefetch_map
from cemt.store import Store, Table, store_corpus
from support.store import examples_of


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


@pytest.mark.parametrize("level", LEVELS)
def test_a_sample_has_the_rows_that_whole_lists_have(tmp_path, write, monkeypatch, level):
    """Families that need no list see the sample alone, and several shards are stored as one."""
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 100_000)
    files = Files(
        write("lists.jsonl", b"\n".join(gzip.decompress(example.NBEST.read_bytes()).split(b"\n")[:60]))
    )
    tables = []
    for whole in False, True:
        examples, every = examples_of(tmp_path, files, whole, 2)
        features, measures = (
            select(level, examples.inputs).features,
            [{"sentence": "nist", "word": "wer", "source_word": "source_aligned"}[level]],
        )
        tables.append(Table.join(list(examples.tables(level, features, measures, every, sample="word"))))
        assert len(examples.shard_ranges) < len(examples.data.shards)
    count = sum(len(t.ranks) for t in examples.tables("sentence", [], [], every, sample=level))
    assert count == 60 * (4 if level == "sentence" else 3)
    assert len(set(zip(tables[0].lists, tables[0].ranks, strict=True))) == 3 * 60
    for name, values in (tables[1].features | tables[1].labels).items():
        assert (tables[0].features | tables[0].labels)[name] == pytest.approx(values, abs=1e-5), name


def test_the_rows_in_hand_do_not_grow_with_the_lists(tmp_path, write, monkeypatch):
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr("cemt.store.examples._RANGE_ROWS", 1000)
    for count, depth in (40, 10), (40, 100), (400, 10):
        lists = "".join(f"{n} ||| a b{rank}\n" for n in range(count) for rank in range(depth))
        files = Files(write("lists", lists), references=(write("references", "a\n" * count),))
        for whole, each in (False, 5), (True, depth):
            examples, every = examples_of(tmp_path, files, whole, 4)
            sizes = [
                len(t.ranks)
                for t in examples.tables("word", [], ["per"], every, sample=None if whole else "word")
            ]
            assert sum(sizes) == 2 * count * each and max(sizes) < 1200


def test_work_ahead_keeps_its_order_and_does_not_run_away():
    started = []
    results = prefetch_map(lambda n: started.append(n) or n * n, range(50))
    assert [next(results), next(results)] == [0, 1] and len(started) <= 5
    assert list(results) == [n * n for n in range(2, 50)]
