"""Tags of source words from references, against worked examples and MLQE-PE's published tags."""

import gzip
import tarfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import matthews_corrcoef

from cemt import example
from cemt.corpus import Batch, Files, Lists, Tokenizer
from cemt.labels import Aligner, Comparison, label, label_records
from cemt.resources import Dictionary
from cemt.store import Dataset, ResourcePlanner, Table, spool
from support.store import examples_of

FORWARD = {"le": {"the": 0.9}, "chat": {"cat": 0.9}, "chien": {"dog": 0.9}, "voit": {"sees": 0.9}}
FORWARD |= {"du": {"of": 0.5, "the": 0.4}, "ne": {"no": 0.9}}


def aligner():
    """The two directions must number their words alike, as those of one bitext do."""
    forward = Dictionary.of(FORWARD)
    cells = forward.table.cells
    table = type(forward.table).of(cells.tokens, cells.rows, forward.table.probabilities)
    return Aligner(forward, Dictionary(forward.target, forward.source, table, forward.tokenizer))


def batch_of(sources, hypotheses, references):
    return Batch.of(
        replace(Lists.from_translations(sources, hypotheses), references=pa.array(references)), Tokenizer()
    )


EXAMPLES = [
    ("le chat voit le chien", "the cat sees the dog", ["the cat sees the dog"], [1, 1, 1, 1, 1]),
    ("le chat voit le chien", "the cat sees", ["the cat sees the dog"], [1, 1, 1, 0, 0]),
    ("le chat voit le chien", "sees the dog", ["the cat sees the dog"], [0, 0, 1, 1, 1]),  # the first `le`
    ("le chat voit le chien", "the dog sees the cat", ["the cat sees the dog"], [1, 1, 1, 1, 1]),  # moved
    ("le chat ne voit", "the cat", ["the cat sees"], [1, 1, 1, 0]),  # The reference drops `ne` too.
    ("du chat", "of cat", ["of the cat"], [0, 1]),  # One of its two words is missing.
    ("le chat voit Anna", "the cat sees Anne", ["the cat sees Anna"], [1, 1, 1, 0]),  # by spelling
    ("le lapin voit", "the hare sees", ["the rabbit sees"], [1, 0, 1]),  # by what is left over
    ("le chat", "the dog", ["a small cat too", "the dog"], [1, 1]),  # the nearest reference
    ("le chat", "", ["the cat"], [0, 0]),
    ("", "the", ["the cat"], []),
]


def test_worked_examples_alone_and_together(monkeypatch):
    monkeypatch.setattr("cemt.labels.aligner._PAIRS_AT_ONCE", 60)
    for examples in [EXAMPLES, *([each] for each in EXAMPLES)]:
        sources, hypotheses, references, expected = zip(*examples, strict=True)
        comparison = Comparison(
            batch_of(sources, [[h, h] for h in hypotheses], references), None, aligner=aligner
        )
        assert label(comparison, "source_aligned").tolist() == [tag for tags in expected for tag in tags * 2]


def test_records_have_a_tag_for_each_source_word():
    with spool([batch_of(["a b", "a", "b"], [["x"], ["x"], ["z"]], [["x y"], ["x"], ["y"]])]) as shards:
        records = label_records(Dataset(shards).compare(shards[0].batch()), ["source_aligned"])
    assert records["source_aligned"].to_pylist() == [[1, 0], [1], [0]]


def test_training_and_evaluation_agree_and_test_references_change_no_other_label(tmp_path, write):
    lines = gzip.decompress(example.NBEST.read_bytes()).split(b"\n")[:24]
    train = np.arange(24) < 20

    def labelled(test_lines):
        files = Files(write("lists.jsonl", b"\n".join(lines[:20] + test_lines)), top=3)
        examples, _ = examples_of(tmp_path, files, True, 0)
        data = examples.data
        examples = replace(examples, plan=ResourcePlanner(data, data.store, Tokenizer()).plan(train, ~train))
        tables = (examples.tables("source_word", [], ["source_aligned"], lists) for lists in (train, ~train))
        return examples, *(Table.join(list(split)).labels["source_aligned"].tolist() for split in tables)

    examples, of_train, of_test = labelled(lines[20:])
    assert set(of_test) == {0, 1}
    with spool(examples.data.batches_of(np.flatnonzero(~train))) as shards:
        data = Dataset(shards, resources=examples.plan.resource_sets[0].make())
        assert label(data.compare(shards[0].batch()), "source_aligned").tolist() == of_test
    assert labelled(lines[:4])[1] == of_train


@pytest.mark.parametrize(("pair", "least"), [("ro-en", 0.55)])
def test_labels_from_post_edits_are_near_the_published_ones(data, pair, least):
    """The dictionaries here have only these 1,000 sentences to learn from."""
    with tarfile.open(data / f"mlqe-pe/post-editing/dev/{pair}-dev.tar.gz") as archive:
        files = {
            member.name.rpartition(".")[2]: archive.extractfile(member)
            .read()
            .decode()
            .rstrip("\n")
            .split("\n")
            for member in archive
            if member.isfile()
        }
    lists = Lists.from_translations(files["src"], [[text] for text in files["mt"]])
    batch = Batch.of(replace(lists, references=pa.array([[text] for text in files["pe"]])), Tokenizer("none"))
    with spool([batch]) as shards:
        tags = label(Dataset(shards).compare(batch), "source_aligned")
    published = [int(tag == "OK") for line in files["source_tags"] for tag in line.split()]
    assert matthews_corrcoef(published, tags) > least
