"""The ending of an output chooses its format."""

import csv
import gzip
import json
import subprocess
import sys
import time

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cemt
from cemt.files.atomic import atomic_open
from cemt.report.writers import WRITERS, writer
from support.runs import cli, read_jsonl

HEADER = ["id", "Notes, mine", "source", "mt", "score", "accept", "reference"]
ROWS = [
    ["007", "=1+1", "il croit", " he thinks", "-0.5", "ask Jo", "he thinks"],
    ["007", "", "il dort", 'he "sleeps"\nnow', "n/a", "", ""],
]


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([HEADER, *ROWS])
    return tmp_path / "in.csv"


def rows_of(path):
    """Read by another library than wrote it, where there is one."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert not [cell for row in sheet for cell in row if cell.data_type == "f"]
        return [["" if value is None else value for value in row] for row in sheet.values]
    with (gzip.open if path.suffix == ".gz" else open)(
        path, "rt", encoding="utf-8-sig", newline=""
    ) as stream:
        rows = list(csv.reader(stream, delimiter="\t" if ".tsv" in path.name else ","))
    return [[cell.replace("'=", "=") for cell in row] for row in rows]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("command", [["score"], ["filter", "--threshold", 0], ["select"]], ids=lambda c: c[0])
def test_a_table_out_keeps_the_columns_of_a_table_in(example_model, table, tmp_path, name, command):
    assert cli("score", example_model, "--hypotheses", table, "-o", tmp_path / "out.jsonl") == 0
    for _ in range(2):  # An output of ours may be replaced.
        assert cli(*command, example_model, "--hypotheses", table, "-o", tmp_path / name) == 0
    header, *rows = rows_of(tmp_path / name)
    assert header[:9] == [*HEADER, "head", "p_correct"] and [row[:7] for row in rows] == ROWS
    assert [float(row[8]) for row in rows] == [
        record["p_correct"] for record in read_jsonl(tmp_path / "out.jsonl")
    ]
    assert ("cemt_accept" in header) == (command[0] == "filter")


def test_results_of_an_earlier_run_are_replaced(example_model, write, tmp_path):
    table = write("in.csv", "source,mt\nil croit,he thinks\n")
    for source, name, threshold in (table, "once.csv", 0), (tmp_path / "once.csv", "twice.csv", 1):
        assert (
            cli(
                "filter",
                example_model,
                "--hypotheses",
                source,
                "--threshold",
                threshold,
                "-o",
                tmp_path / name,
            )
            == 0
        )
    once, twice = rows_of(tmp_path / "once.csv"), rows_of(tmp_path / "twice.csv")
    assert once[0] == twice[0] and (once[1][-2], twice[1][-2]) == ("true", "false")


def test_plain_lines_in_every_format(example_model, write, tmp_path):
    inputs = (
        example_model,
        "--source",
        write("s", "un\ndeux\n"),
        "--hypotheses",
        write("t", "one\ntwo\n"),
        "-o",
    )
    for name in "a.jsonl", "a.txt", "a.json", "a.csv", "a.html":
        assert cli("score", *inputs, tmp_path / name) == 0
    records = read_jsonl(tmp_path / "a.jsonl")
    assert records == read_jsonl(tmp_path / "a.txt") == json.loads((tmp_path / "a.json").read_text())
    assert rows_of(tmp_path / "a.csv")[:2] == [
        ["id", "key", "rank", "source", "text", "head", "p_correct", "findings"],
        ["0", "", "0", "un", "one", "single", str(records[0]["p_correct"]), ""],
    ]
    assert (tmp_path / "a.html").read_text().startswith("<!doctype html>")
    assert cli("select", *inputs, tmp_path / "b.csv", "--recombine") == 0
    assert rows_of(tmp_path / "b.csv")[1] == ["0", "", "un", "one", "false", ""]


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.xlsx", "a.parquet"])
def test_an_empty_input_gives_an_empty_file_of_the_format(example_model, write, tmp_path, name):
    assert cli("score", example_model, "--hypotheses", write("t", ""), "-o", (out := tmp_path / name)) == 0
    assert json.loads(out.read_text()) == [] if name == "a.json" else len(rows_of(out)) == 1


def test_source_words_are_nested_where_a_format_allows_and_otherwise_listed(tmp_path):
    words = [[("=un", False), ("chat", True), ("noir", False)], [], [("x", None)], [("deux", False)]]
    lists = [[{"text": text, "ok": ok} for text, ok in row] for row in words]
    word = pa.struct({"text": pa.dictionary(pa.int32(), pa.string()), "ok": pa.bool_()})
    records = pa.record_batch({"id": range(4), "source_words": pa.array(lists, pa.large_list(word))})
    for ending, write in WRITERS.items():
        with (tmp_path / f"out.{ending}").open("wb") as out:
            write([records], out, [])
    assert [record["source_words"] for record in read_jsonl(tmp_path / "out.jsonl")] == lists
    assert [row[-1] for row in rows_of(tmp_path / "out.parquet")] == ["source_words", *lists]
    for name in "out.csv", "out.tsv", "out.xlsx":
        assert [row[-1] for row in rows_of(tmp_path / name)] == [
            "doubtful_source_words",
            "=un noir",
            "",
            "",
            "deux",
        ]


def test_a_registered_writer_is_chosen_by_its_ending(example_model, table, tmp_path, monkeypatch):
    monkeypatch.setitem(WRITERS, "count", None)  # so that it is removed afterwards

    @writer("count")
    def write_count(records, out, columns):
        out.write(b"%d" % sum(map(len, records)))

    assert cli("score", example_model, "--hypotheses", table, "-o", tmp_path / "out.count") == 0
    assert (tmp_path / "out.count").read_text() == "2"


def test_labels_as_a_table(table, tmp_path):
    assert cli("label", "--hypotheses", table, "-o", tmp_path / "out.csv") == 0
    header, first, second = rows_of(tmp_path / "out.csv")
    assert header == [*HEADER, "werg", "nist", "pos", "wer", "per"]
    assert (first[7], first[-1], second[7:]) == ("0", "1 1", [""] * 5)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(
            ("score", name)
            for name in ("mine.xlf", "mine.xlsx", "mine.PO", "mine.docx", "mine.pdf", "mine.tmx.gz")
        ),
        ("filter --threshold 0.5", "mine.html"),
        ("filter --threshold 0.5 --table csv", "mine.jsonl"),
        ("score", "mine.xlsx.gz"),
        ("score", "mine.csv.GZ"),
        ("highlight", "mine.csv"),
        ("select", "mine.sdlxliff"),
        ("evaluate", "mine.csv"),
        ("features --model", "mine.csv"),
    ],
)
def test_a_format_that_cannot_be_written_is_refused(example_model, table, write, capsys, command, name):
    mine = write(name, "mine")
    assert cli(*command.split(), example_model, "--hypotheses", table, "-o", mine) == 1
    assert name in capsys.readouterr().err and mine.read_text() == "mine"


def test_a_workbook_of_the_users_is_kept(example_model, table, tmp_path, capsys):
    openpyxl.Workbook().save(mine := tmp_path / "mine.xlsx")
    assert cli("score", example_model, "--hypotheses", table, "-o", mine) == 1
    assert "would be lost" in capsys.readouterr().err


def test_python_heeds_the_ending_too(example_model, tmp_path):
    with pytest.raises(cemt.InputError, match=r"no \.xlf form"):
        cemt.highlight(cemt.load(example_model), ["un"], [["one"]], output=tmp_path / "mine.xlf")


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_live_one_writes(tmp_path):
    out, other = tmp_path / "out[1].csv", tmp_path / ".0123456789ab-other.csv"
    other.touch()
    program = (
        "import sys\nfrom cemt.files.atomic import atomic_open\nwith atomic_open(sys.argv[1]):\n    input()"
    )
    with subprocess.Popen([sys.executable, "-c", program, out], stdin=subprocess.PIPE) as process:
        while len(list(tmp_path.iterdir())) < 3:
            time.sleep(0.05)
        live = set(tmp_path.iterdir())
        with atomic_open(out):
            pass
        assert set(tmp_path.iterdir()) == {*live, out}
        process.kill()
    with atomic_open(out):
        pass
    assert set(tmp_path.iterdir()) == {out, other}


def test_a_second_run_keeps_the_users_columns_that_are_named_as_ours(example_model, table, tmp_path):
    for source, name in (table, "once.csv"), (tmp_path / "once.csv", "twice.csv"):
        assert cli("filter", example_model, "--hypotheses", source, "--least", 1, "-o", tmp_path / name) == 0
    header, *rows = rows_of(tmp_path / "twice.csv")
    assert header == [*HEADER, "head", "p_correct", "cemt_accept", "findings"]
    assert [row[:7] for row in rows] == ROWS
