"""`cemt score --submission`. The layouts themselves are tested with their writer."""

import pytest

from support.runs import TEST, cli, jsonl, read_jsonl


@pytest.fixture
def score(example_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jsonl(tmp_path / "lists.jsonl", TEST[:8])
    return lambda *options, file="lists.jsonl": cli("score", example_model, "--hypotheses", file, *options)


def rows_of(path):
    return [line.split("\t") for line in path.read_text().splitlines()[3:]]


def test_it_holds_the_figures_of_the_records(score, tmp_path, capsys):
    assert score("--submission", "alone") == 0
    assert capsys.readouterr().out == ""
    assert score("--submission", "new/beside", "-o", "out.jsonl") == 0
    assert score("--submission", "paged", "-o", "out.html") == 0
    records = read_jsonl(tmp_path / "out.jsonl")
    for folder in "alone", "new/beside", "paged":
        rows = rows_of(tmp_path / folder / "sentences/predictions.txt")
        assert [(pair, int(segment), float(value)) for pair, _, segment, value in rows] == [
            ("fr-en", record["id"], record["p_correct"]) for record in records
        ]
        tokens = [row[5] for row in rows_of(tmp_path / folder / "words/predictions.txt")]
        assert tokens == [token for record in records for token in [*record["text"].split(), "<EOS>"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--submission", "full"], "exists already"),
        (["--submission", "lists.jsonl"], "exists already"),
        (["--submission", "new", "--all"], "one translation a source"),
        (["--submission", "new", "-o", "new/out.jsonl"], "would be in the submission"),
        (["--submission", "new", "-o", "lists.jsonl"], "is an input"),
    ],
)
def test_a_refusal_changes_no_file(score, tmp_path, capsys, options, message):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/notes.txt").write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert score(*options) == 1
    assert message in capsys.readouterr().err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "source\tsystem\ttranslation\nun\tA\tone\nun\tB\ta\n", "one translation a source"),
        ("a.jsonl", '{"source": "un", "hypotheses": [{"text": "one"}]}\n{"source": \n', "line 2"),
    ],
)
def test_input_that_fails_leaves_no_folder(score, write, tmp_path, capsys, name, text, message):
    assert score("--submission", "new", file=write(name, text)) == 1
    assert message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"lists.jsonl", name}
