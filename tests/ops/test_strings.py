"""The kernels on bytes, against Python's own strings."""

import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from cemt.files.strings import bytes_of, strings_of
from cemt.ops.strings import find_strings, join, number_strings, row_spans, rows_containing, split

texts = st.lists(st.lists(st.sampled_from(["a", "é", " ", " ", "\0", "abcdefg", "猫"])).map("".join))


@given(texts)
@example(["", "a a\0 a\0\0 abcdefghi abcdefghi\0 a\0 abcdefghi\0"])  # The long ones share a hash.
def test_split_and_number(rows):
    data, offsets = bytes_of(pa.array(["skipped", *rows])[1:])
    pieces, offsets = split((data, offsets), data == ord(" "))
    ids, table = number_strings(pieces)
    strings = strings_of(*join(table.strings)).to_pylist()
    assert strings == list(dict.fromkeys(piece for row in rows for piece in row.split(" ")))
    for n, row in enumerate(rows):
        assert [strings[i] for i in ids[offsets[n] : offsets[n + 1]]] == row.split(" ")
    queries = [*strings, "abcdefgh\0\0", "b"]
    actual = find_strings(table, row_spans(bytes_of(pa.array(queries))))
    assert actual.tolist() == [*range(len(strings)), -1, -1]


@given(texts, st.sampled_from(["a", "é ", "abcdefg", "猫猫"]))
def test_holding(rows, needle):
    actual = rows_containing(bytes_of(pa.array([f"{row}." for row in rows], pa.string())), needle.encode())
    assert actual.tolist() == [needle in row for row in rows]
