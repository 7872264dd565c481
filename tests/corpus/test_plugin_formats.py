"""Formats that users register."""

import pytest

from cemt import Hypothesis, InputError
from cemt.corpus import FORMATS, register_format
from support.corpus import read as read
from support.formats import pick


@pytest.fixture(autouse=True)
def arrows():
    before = set(FORMATS)

    @register_format("arrows", recognise=lambda lines: lines[0].split("\t")[1] == "=>")
    def read_arrows(lines):
        for line in lines:
            source, _, *translations = line.split("\t")
            pairs = (translation.split("@") for translation in translations)
            yield source, [Hypothesis(text, float(score)) for text, score in pairs]

    yield
    for name in set(FORMATS) - before:
        del FORMATS[name]


def test_it_is_recognised_before_tables_and_plain_lines(read):
    text = "x\t=>\ta@-1\tb@-2\r\ny\t=>\tc@-3\r\n"
    expected = [(0, "x", "a", -1), (0, "x", "b", -2), (1, "y", "c", -3)]
    for options in {}, {"name": "output.tsv"}, {"format": "arrows"}:
        assert pick(read(text, **options), "id", "source", "text", "totals") == expected


def test_other_files_are_read_as_before(read):
    assert pick(read("a b\n"), "text") == pick(read("src\tmt\nx\ta b\n"), "text") == [("a b",)]


def test_a_reader_may_yield_records(read):
    @register_format("pieces", preprocessed=True)
    def read_pieces(lines):
        return ({"key": n, "hypotheses": line, "references": ["r"]} for n, line in enumerate(lines))

    rows = read("a@@ b c\nd\n", format="pieces")
    assert pick(rows, "key", "text", "references") == [(0, "ab c", ["r"]), (1, "d", ["r"])]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y\t=>\tc@high", "not in the format arrows .ValueError"),
        ("y\t=>\tc@nan", "`score` must be a finite number"),
        ("y\t=>", "at least one hypothesis"),
    ],
)
def test_an_error_names_the_line(read, line, message):
    with pytest.raises(InputError, match=f"nbest, line 2: .*{message}"):
        read(f"x\t=>\ta@-1\n{line}\n")


def test_a_name_that_is_taken_or_left_out_is_refused():
    with pytest.raises(InputError, match="already a format named moses"):
        register_format("moses")(lambda lines: [])
    with pytest.raises(InputError, match="needs a lower-case name"):
        register_format(lambda lines: [])
