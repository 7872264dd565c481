"""Files as people have them, through every command; swapped files; and the limits."""

import gzip
import subprocess
import sys
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cemt
from cemt.corpus import Bitext, Files, Tokenizer, read_batches
from cemt.corpus.judgements import Judgements, Label, read_judged
from cemt.corpus.subwords import restore
from cemt.corpus.text import read_texts
from support.runs import RECORDS, cli, jsonl, read_jsonl

SOME = RECORDS[:20]
TEXTS = {
    "source": "".join(f"{record['source']}\n" for record in SOME),
    "plain": "".join(f"{record['hypotheses'][0]['text']} café\n" for record in SOME),
    "reference": "".join(f"{record['references'][0]} café\n" for record in SOME),
}
TEXTS = {name: text.encode("latin-1", "ignore").decode("latin-1") for name, text in TEXTS.items()}
LISTS = "--source {source} --hypotheses {plain}"
COMMANDS = {
    "score": f"score {{model}} {LISTS}",
    "label": f"label {LISTS} --references {{reference}} --measure chrf --measure hter",
    "features": f"features {LISTS} --references {{reference}} --level word",
    "bleu": "smt bleu --hypotheses {plain} --references {reference}",
    "dictionary": "smt dictionary {source} {reference}",
    "lm": "smt lm train {reference}",
}
WAYS = {  # of saving a text, and the encoding to name
    "Windows": (lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(), "utf-8"),
    "old Mac": (lambda text: text.replace("\n", "\r").encode(), "utf-8"),
    "no final newline": (lambda text: text[:-1].encode(), "utf-8"),
    "trailing empty lines": (lambda text: f"{text}\n \n".encode(), "utf-8"),
    "joined, each with a mark": (lambda text: text.replace("\n", "\n\ufeff", 3).encode(), "utf-8"),
    "NFD": (lambda text: normalize("NFD", text).encode(), "utf-8"),
    "odd spaces": (lambda text: spaced(text, "\xa0\u2028\x85\f").encode(), "utf-8"),
    "Latin-1": (lambda text: text.encode("latin-1"), "latin-1"),
    "UTF-16, compressed": (lambda text: gzip.compress(text.encode("utf-16")), "utf-16"),
}


def spaced(text, spaces):
    for space in spaces * 9:
        text = text.replace(" ", space, 1)
    return text


@pytest.fixture
def run(example_model, tmp_path, monkeypatch):
    """A command's exit status and result, on the texts as `save` writes them, at odd relative paths."""
    monkeypatch.chdir(tmp_path)

    def run(command, *options, save=str.encode, **texts):
        paths = {name: f"{name} é=1,2" for name in TEXTS}
        for name, text in (TEXTS | texts).items():
            (tmp_path / paths[name]).write_bytes(save(text))
        words = [word.format(model=example_model, **paths) for word in COMMANDS[command].split()]
        if status := cli(*words, *options, "-o", "out"):
            return status, None
        if command == "score":
            result = read_jsonl(tmp_path / "out")
            return 0, [
                [record["p_correct"], *(word["p_correct"] for word in record["words"])] for record in result
            ]
        if command == "features":
            return 0, pq.read_table("out").to_pydict()
        return 0, (tmp_path / "out").read_text()

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_the_way_of_saving_changes_no_result(run, command):
    status, clean = run(command)
    assert status == 0 and "nan" not in str(clean)
    for way, (save, encoding) in WAYS.items():
        result = run(command, "--encoding", encoding, save=save)[1]
        if command == "features":
            assert [name for name in clean if clean[name] != result[name]] in ([], ["text"]), way
        else:
            assert result == clean, way


@pytest.mark.parametrize("command", COMMANDS)
def test_what_cannot_be_read_is_named(run, capsys, tmp_path, command):
    for save, message in [
        (lambda text: text.encode("latin-1"), "--encoding"),
        (lambda text: text.encode("utf-16"), "--encoding"),
        (lambda text: gzip.compress(text.encode())[:-40], "cut off"),
        (lambda text: (text + "a " * 10_001).encode(), "the limit is 10,000"),
        (lambda text: (text + "a" * 100_001).encode(), "the limit is 100,000"),
    ]:
        assert run(command, save=save)[0] == 1 and message in capsys.readouterr().err
    if command != "lm":
        name = "plain" if command == "score" else "reference"
        short = {name: TEXTS[name].partition("\n")[2]}
        assert run(command, **short)[0] == 1 and "same sentences" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["score", "label", "features"])
def test_swapped_files_are_named(run, capsys, command):
    source, plain = TEXTS["source"], TEXTS["plain"]
    lists = "".join(f"{n} ||| {text} ||| -1 -2\n" for n, text in enumerate(plain.splitlines()))
    for hypotheses in plain, lists:
        assert run(command, source=hypotheses, plain=source)[0] == 1 and "swapped" in capsys.readouterr().err
    assert run(command, plain=source)[0] == 0  # an untranslated copy
    mixed = [a.splitlines(True)[:1] + b.splitlines(True)[1:] for a, b in [(plain, source), (source, plain)]]
    assert run(command, source="".join(mixed[0]), plain="".join(mixed[1]))[0] == 0


def test_one_swapped_sentence_is_scored(example_model):
    [result] = cemt.load(example_model).score(SOME[0]["references"], [[SOME[0]["source"]]])
    assert 0 < result.p_correct < 1


@pytest.mark.parametrize("labels", ["references", "ratings"])
def test_swapped_files_are_named_in_training(tmp_path, write, capsys, labels):
    source, plain, reference = (write(name, text) for name, text in TEXTS.items())
    settings = [f"data.train.references=[{reference}]"]
    if labels == "ratings":
        pairs = [(record["source"], *record["references"]) for record in RECORDS]
        sides = [write(f"side{n}", "\n".join(side)) for n, side in enumerate(zip(*pairs, strict=True))]
        scores = write("scores", "".join(f"{n}\n" for n in range(len(SOME))))
        settings = [f"data.train.scores={scores}", "correctness/sentence=human"]
        settings.append("resources.bitext=[{},{}]".format(*sides))
    settings += [f"data.train.source={plain}", f"data.train.hypotheses={source}"]
    assert (
        cli("train", "data=files", *settings, f"cache_dir={tmp_path}/s", f"hydra.run.dir={tmp_path}/r") == 1
    )
    assert "swapped" in capsys.readouterr().err


def texts_of(file):
    return [text for batch in read_batches(Files(file), Tokenizer()) for text in batch.texts.to_pylist()]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a ||| b\nc\nd\n", ["a ||| b", "c", "d"]),
        ("a\n\n", ["a", ""]),
        ("Run 3\n\nSource;Translation;Score\nx;a;-1,5\n  \ny;b;-2\n; ;\n", ["a", "b"]),
        ("source,mt\rx,a\ry,b\r", ["a", "b"]),
        ("\ufeff0 ||| a\n\ufeff1 ||| b\n", ["a", "b"]),
    ],
)
def test_odd_files(write, content, expected):
    assert texts_of(write("file", content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My lists\n0 ||| a\n1 ||| b\n", "line 1: this is not a record"),
        ('# run 3\n{"hypotheses": ["a"]}\n{"hypotheses": ["b"]}\n', "line 1: this is not a record"),
        ("0 ||| a ||| 1 ||| -1\n0 ||| a ||| b ||| 1 ||| -1\n", "line 2: .*&#124;"),
        ("1 ||| a\nb\n", "line 2: .*--format plain"),
        ("0 ||| a ||| 1 ||| -inf\n", "line 1: the total '-inf' is not a finite"),
        ("0 ||| a\n" * 20_001, "line 1: .* 20,000 hypotheses"),
        (f"0 ||| {'a ' * 5000}\n" * 201, "line 1: the list has 1,005,000 words"),
        (f"0 ||| {'a' * 90_000}\n" * 112, "line 1: the list has 10,080,000 characters"),
        (f"mt,source\n{'a' * 200_000},b\n", "line 2: a cell passes the limit"),
        ('[{"hypotheses": ' + "[" * 100_000, "line 1: this nests too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(write, content, message):
    with pytest.raises(cemt.InputError, match=message):
        texts_of(write("file", content))


@pytest.mark.parametrize(
    "text",
    [
        "▁ is a block character",
        "▁foo marks the start.",
        "▁▂▃▅ sales rose",
        "▁foo is how the first piece of any word is written",
        "@@ -1,2 +1,2 @@ def x@@ y",
        "that was great@@",
    ],
)
def test_text_with_marks_is_kept(text):
    assert restore(pa.array([text, "▁a b ▁c", "a@@ b c@@"])).to_pylist() == [text, "ab c", "ab c"]


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ("▁Kran ken ver sicher ung .", "Krankenversicherung."),
        ("▁ 我们 是 学生 。", "我们是学生。"),
        ("▁a x@@ ▁b", "ax@@ b"),
    ],
)
def test_pieces_with_few_marks_are_merged(pieces, text):
    assert restore(pa.array([pieces])).to_pylist() == [text]


def test_hter_needs_no_post_edit(tmp_path):
    records = [{"hypotheses": [{"text": "a", "hter": 0.25}, {"text": "b"}]}]
    [batch] = read_judged(Files(jsonl(tmp_path / "in", records)), Judgements(), Tokenizer())
    assert batch.labelled.tolist() == [Label.HTER, 0] and batch.hter[0] == 0.25


def test_paragraphs_come_a_few_at_a_time(write):
    file = write("text", "".join(f"w{n} " * 5000 + "\n" for n in range(6)))
    batches = list(read_batches(Files(file, file), Tokenizer()))
    assert max(map(len, batches)) == 2
    assert np.concatenate([batch.ids for batch in batches]).tolist() == list(range(6))
    pairs = Bitext(*read_texts([["a b c d e", "", "f"], ["g h", "", "i"]], Tokenizer())).segmented(3)
    assert pairs.source.spelling_hashes().tolist() == list(map(hash, ["ab", "cde", "", "f"]))
    assert pairs.target.spelling_hashes().tolist() == list(map(hash, ["g", "h", "", "i"]))


def test_a_long_paragraph_and_a_long_list_are_scored(example_model, tmp_path):
    words = " ".join(record["references"][0] for record in RECORDS).split()
    paragraph = {
        "source": " ".join(record["source"] for record in RECORDS[:400]),
        "hypotheses": [" ".join(words[:5000])],
    }
    long = {
        "source": RECORDS[0]["source"],
        "hypotheses": [" ".join(words[n // 2 :][:8]) for n in range(10_000)],
    }
    file = jsonl(
        tmp_path / "in", [paragraph | {"references": [" ".join(words[3:5003])]}, long | {"references": ["a"]}]
    )
    for command in ["score", example_model, "--all"], ["label"]:
        assert cli(*command, "--hypotheses", file, "-o", tmp_path / "out") == 0
        assert len(read_jsonl(tmp_path / "out")) == 10_001


@pytest.mark.skipif(sys.platform != "linux", reason="It caps memory as Linux does.")
def test_bombs_are_refused_under_a_memory_cap(write):
    """Each file would unpack to 4 GB."""
    line = b"0 ||| " + b"a " * 20_000 + b"\n"
    files = [
        write(f"{n}.gz", gzip.compress(content * (4_000_000 // len(content))) * 1000)
        for n, content in enumerate([b"a ", line])
    ]
    script = """
import resource, sys
from cemt.corpus import Files, Tokenizer, read_batches
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
for file in sys.argv[1:]:
    try:
        next(read_batches(Files(file), Tokenizer()))
    except ValueError as error:
        print(error)
"""
    result = subprocess.run(
        [sys.executable, "-c", script, *files], capture_output=True, text=True, check=True
    )
    assert result.stdout.count("the limit of 50") == 2
