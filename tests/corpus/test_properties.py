"""What holds of the readers for any text, and for any damage to a file."""

import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cemt.corpus import Files
from cemt.corpus.reading import read_lists
from support.fuzz import TARGETS

PARTS = [*'0123456789 \t\n\r,;:.-=|"\\{}[]é▁\ufeff', "|||", "nan", "-inf", "1e99", "9" * 20, "null", "@@ "]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(["", *PARTS])), max_size=3)
TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n|\ufeff"), max_size=12)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=300)
@given(seed=st.integers(0, 100), edits=EDITS)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, seed, edits):
    target, seeds = TARGETS[name]
    text = seeds[seed % len(seeds)]
    for share, dropped, added in edits:
        at = int(share * len(text))
        text = text[:at] + added + text[at + dropped :]
    target(text.encode(), tmp_path_factory.getbasetemp())


def as_moses(lists):
    return "".join(f"{n} ||| {text} ||| a= 1 ||| -1\n" for n, texts in enumerate(lists) for text in texts)


def as_jsonl(lists):
    return "".join(json.dumps({"hypotheses": texts}, ensure_ascii=False) + "\n" for texts in lists)


def as_table(lists):
    rows = [(n, rank, text) for n, texts in enumerate(lists) for rank, text in enumerate(texts)]
    csv.writer(out := io.StringIO(), delimiter=";").writerows([("Key", "Rank", "Translation"), *rows])
    return out.getvalue()


@pytest.mark.parametrize("written", [as_moses, as_jsonl, as_table])
@given(lists=st.lists(st.lists(TEXTS.map(str.strip), min_size=1, max_size=3), min_size=1, max_size=4))
@example(lists=[["", "a\u2028b\x85c\fd"], ['"']])
def test_lists_come_back_as_they_were_written(tmp_path_factory, written, lists):
    (file := tmp_path_factory.getbasetemp() / "written").write_bytes(written(lists).encode())
    [result] = read_lists(Files(file))
    texts, offsets = result.texts.to_pylist(), result.offsets
    assert [texts[offsets[n] : offsets[n + 1]] for n in range(len(result))] == lists
