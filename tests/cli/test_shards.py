"""`--shard K/N`: the parts' outputs, joined in order, are the whole input's."""

import gzip
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.jobs import needs_slurm
from support.localisation import xliff_of
from support.paths import FIXTURES, ROOT
from support.runs import RECORDS, cli, jsonl

MODEL = FIXTURES / "format-1/mlp"
LISTS = [record | {"hypotheses": record["hypotheses"][:4]} for record in RECORDS[:40]]
PAIRS = [(record["source"], record["hypotheses"][0]["text"]) for record in LISTS]


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    """So that shards skip some blocks, and start inside others."""
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 1500)


def outputs(folder, command, count, ending="jsonl"):
    """The output of the whole input, and those of its shards."""
    whole, parts = folder / f"whole.{ending}", [folder / f"{index}.{ending}" for index in range(count)]
    assert cli(*command, "-o", whole) in (0, 3)
    for index, part in enumerate(parts):
        assert cli(*command, "--shard", f"{index}/{count}", "-o", part) in (0, 3)
    return whole.read_bytes(), [part.read_bytes() for part in parts]


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        (["score", MODEL], "jsonl"),
        (["score", MODEL, "--all"], "csv"),
        (["filter", MODEL, "--threshold", 0.3], "tsv"),
        (["select", MODEL], "txt"),
        (["select", MODEL, "--recombine"], "csv"),
        (["highlight", MODEL], "txt"),
        (["check"], "jsonl"),
        (["check", "--all"], "csv"),
    ],
)
def test_the_parts_make_the_whole(tmp_path, command, ending):
    whole, parts = outputs(tmp_path, [*command, "--hypotheses", jsonl(tmp_path / "lists", LISTS)], 3, ending)
    assert b"".join(parts) == whole and all(parts)


def test_plain_lines_are_shared_evenly_and_compressed_parts_join(tmp_path, write):
    source, texts = (
        write(name, "\n".join(side)) for name, side in zip("ab", zip(*PAIRS, strict=True), strict=True)
    )
    whole, parts = outputs(
        tmp_path, ["score", MODEL, "--source", source, "--hypotheses", texts], 7, "jsonl.gz"
    )
    assert gzip.decompress(b"".join(parts)) == gzip.decompress(whole)
    assert {gzip.decompress(part).count(b"\n") for part in parts} == {5, 6}


def test_a_folder_of_localisation_files(tmp_path, write):
    (tmp_path / "locale").mkdir()
    for name, pairs in ("a", PAIRS[:9]), ("b", PAIRS[9:]):
        write(f"locale/{name}.xliff", xliff_of(pairs, "fr", "en"))
    whole, parts = outputs(tmp_path, ["check", tmp_path / "locale"], 3)
    assert b"".join(parts) == whole and whole.count(b"\n") == 40


@pytest.mark.parametrize("command", [["score", MODEL], ["check"]])
def test_more_shards_than_sentences_leave_some_empty(tmp_path, command):
    whole, parts = outputs(
        tmp_path, [*command, "--hypotheses", jsonl(tmp_path / "lists", LISTS[:2])], 4, "csv"
    )
    assert b"".join(parts) == whole and parts.count(b"") == 2


def test_parquet_parts_are_tables_of_one_schema(tmp_path):
    whole, parts = outputs(
        tmp_path, ["score", MODEL, "--hypotheses", jsonl(tmp_path / "lists", LISTS)], 2, "parquet"
    )
    whole, *parts = (pq.read_table(pa.BufferReader(data)) for data in (whole, *parts))
    assert pa.concat_tables(parts).to_pylist() == whole.to_pylist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "--shard", "2/2"], "K from 0 to N - 1"),
        (["score", "--shard", "1"], "takes K/N"),
        (["score", "--shard", "0/2", "-o", "out.xlsx"], "could not be joined"),
        (["score", "--shard", "0/2", "--submission", "out"], "Leave out --shard"),
        (["highlight", "--shard", "0/2", "-o", "out.html"], "could not be joined"),
        (["filter", "--shard", "0/2", "--least", 3], "all sentences together"),
        (["filter", "--shard", "0/2", "--threshold", 0.5, "--min-accepted", 0.5], "all sentences together"),
        (["score", "--shard", "0/2", "--source", "-"], "standard input is a stream"),
        (["score", "--shard", "0/9", "--source", "short"], "short has only 39 lines"),
        (["score", "--shard", "8/9", "--target-language", "ja"], "mostly in English"),
    ],
)
def test_what_cannot_be_shared_is_refused(tmp_path, write, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 20_000)
    write("short", "a\n" * 39)
    assert cli(*arguments, MODEL, "--hypotheses", jsonl(tmp_path / "lists", LISTS)) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.glob("out*"))


@needs_slurm
def test_a_slurm_array_whose_failed_shard_is_run_again_alone(tmp_path, write):
    lists = jsonl(tmp_path / "lists", LISTS)
    score = f"{sys.executable} -m cemt score {MODEL} --hypotheses {lists}"
    script = write(
        "score.sh", f"#!/bin/sh\n{score} --shard $SLURM_ARRAY_TASK_ID/3 -o part$SLURM_ARRAY_TASK_ID\n"
    )

    def submit(tasks):
        command = ["sbatch", "--wait", f"--array={tasks}", f"--export=ALL,PYTHONPATH={ROOT}", script]
        return subprocess.run(command, cwd=tmp_path, timeout=240).returncode

    (tmp_path / "part1").mkdir()  # That shard cannot write its output.
    assert submit("0-2") == 1
    (tmp_path / "part1").rmdir()
    assert submit("1") == 0
    whole = subprocess.check_output(score.split(), cwd=ROOT)
    assert b"".join((tmp_path / f"part{index}").read_bytes() for index in range(3)) == whole
