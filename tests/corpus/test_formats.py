"""Each tool's layout: files written here, and the tools' own beside a naive reading."""

import gzip
import html
import json
import math
import random
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from cemt.corpus import Files, Tokenizer, read_batches
from cemt.corpus.formats import FORMATS
from cemt.corpus.reading import read_lists
from cemt.errors import InputError
from support.corpus import column, json_lines, rows
from support.corpus import read as read
from support.formats import pick
from support.runs import RECORDS, cli, read_jsonl

LN2 = math.log(2)


@pytest.mark.parametrize("alignment", ["2-0 2-1 0-2 3-3", "0,0,1,0 .1,0,.3,.6 .5,.5,0,0 1,0,0,0"])
def test_marian(read, alignment):
    line = f"0 ||| un@@ seen cat ||| {alignment} ||| WordScores= -1 -2 -4 -8 ||| F0= -15 F1=-3 ||| -3.75\n"
    result = read(line, "cha@@ t caché\n")
    assert pick(result, "text", "totals", "scores", "logprobs", "end_logprobs", "alignment") == [
        ("unseen cat", -3.75, {"F0": -15, "F1": -3}, [-3, -4], -8, [1, 0])
    ]


def test_marian_without_lists(read):
    result = read("5 ||| 1-0 1-1 ||| WordScores= -1 -2\n ||| 0-0 ||| WordScores= -3\n", "x\n\n")
    assert pick(result, "text", "logprobs", "end_logprobs", "alignment") == [
        ("5", [-1], -2, [-1]),
        ("", [], -3, []),
    ]


def test_merged_pieces_keep_the_sentence_exact(read):
    line = (
        "0 ||| a wheelbarrow. ||| 0-0 1-1 2-2 3-3 4-4 ||| WordScores= -1 -2 -4 -8 -16 ||| F0= -31 ||| -31\n"
    )
    assert pick(read(line, "une brouette.\n"), "logprobs", "end_logprobs", "alignment") == [
        ([-1, -6, -8], -16, [0, 1, 2])
    ]


FAIRSEQ = (
    "2020-01-01 | INFO | loading\n"
    "S-1\tx y\nT-1\tan <<unk>>\nH-1\t-1\tco@@ w .\nD-1\t-1\tcow.\nP-1\t-1 -1 -2 -4\nA-1\t1-0 1-1 0-2\n"
    "H-1\t-2\t\nD-1\t-2\t\nP-1\t-2\nA-1\t\n"
    "S-0\tz\nT-0\tb\nH-0\t-3\tb\nD-0\t-3\tb\nP-0\t-5 -1\nA-0\t0-0\n"
    "Generate test with beam=2\n"
)


@pytest.mark.parametrize(("format", "scale"), [(None, LN2), ("fairseq-0.9", 1)])
def test_fairseq(read, format, scale):
    result = read(FAIRSEQ, format=format)
    assert pick(result, "id", "text", "source", "references", "alignment") == [
        (0, "b", "z", ["b"], [0]),
        (1, "cow.", "x y", ["an <unk>"], [1, 0]),
        (1, "", "x y", ["an <unk>"], []),
    ]
    values = [v for row in result for v in (row["totals"], *row["logprobs"], row["end_logprobs"])]
    assert values == pytest.approx(np.array([-3, -5, -1, -1, -2, -2, -4, -2, -2]) * scale, abs=1e-5)


def test_fairseq_with_files_and_a_skipped_sentence(read, caplog):
    result = read(re.sub(r"(?m)^(\w)-1", r"\1-2", FAIRSEQ), "p\nlong\nq r\n", ["s\nt\nu\n"])
    assert pick(result, "text", "source", "references")[:3] == [
        ("b", "p", ["s"]),
        ("", "long", ["t"]),
        ("cow.", "q r", ["u"]),
    ]
    assert "ids are missing" in caplog.text


def test_sockeye(read):
    first = {
        "sentence_id": 1,
        "translation": "a",
        "score": 1,
        "translations": ["a", "é"],
        "scores": [[1, 9], [2, 9]],
    }
    empty = {"sentence_id": 2, "translation": "", "score": -math.inf}
    flat = first | {"sentence_id": 3, "scores": [3, 4]}
    result = read(
        json_lines(
            *(record | {"key": record["sentence_id"] * 10, "text": "x"} for record in (flat, first, empty))
        )
    )
    assert pick(result, "key", "text", "totals") == [
        (10, "a", -1),
        (10, "é", -2),
        (20, "", 0),
        (30, "a", -3),
        (30, "é", -4),
    ]
    assert set(column(result, "source")) == {"x"}


@pytest.mark.parametrize(
    "text",
    [
        "0 ||| a ||| 0.5\n0 ||| b ||| 1.5\n1 |||  ||| 0\n1 ||| c ||| 2.5\n",
        "0 ||| a ||| -0.5\n0 ||| b ||| -1.5\n1 |||  ||| 0\n1 ||| c ||| -2.5\n",
        "-0.5 ||| a\n-1.5 ||| b\n0 ||| \n-2.5 ||| c\n",
        "a\t-0.5\nb\t-1.5\n\t0.0\nc\t-2.5\n",
    ],
    ids=["Nematus on Theano", "Nematus on TensorFlow", "CTranslate2", "OpenNMT-py"],
)
@pytest.mark.parametrize("options", [{"source": "x\ny\n\n"}, {"nbest": 2}])
def test_lists_with_totals(read, text, options):
    result = read(text, **options)
    assert pick(result, "id", "text", "totals") == [
        (0, "a", -0.5),
        (0, "b", -1.5),
        (1, "", 0),
        (1, "c", -2.5),
    ]


@pytest.mark.parametrize(
    "text", [f"0 ||| a b ||| 3 ||| {math.exp(-1)} {math.exp(-2)} 1\n", "-3 ||| a b </s> ||| -1 -2 0\n"]
)
def test_token_scores_of_nematus_and_ctranslate2(read, text):
    assert pick(read(text), "text", "totals", "logprobs") == [("a b", -3, [-1, -2])]


def test_opennmt_alignment_and_bare_lists(read):
    assert column(read("a b ||| 1-0 0-1\t-0.5\n", "x y\n"), "alignment") == [[1, 0]]
    for options in {"format": "opennmt-py"}, {"nbest": 2}:
        assert column(read("a\n\nc\nd\n", "x\ny\n", **options), "id") == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        'key,source,translation,reference,score,rank\n07,x,"a, ""b""",r,-1.5,0\n07,x,c,r,-2,1\n8,y,,s,0,0\n',
        "\ufeffOur test;;\r\nID;Rank;Source;MT;Ref 1;Score;Ref 2\r\n"
        '07;1;x;"a, ""b""";r;-1,5;\r\n07;2;;c;;-2\r\n8;1;y;;s;0;\r\n;;;;;;\r\n',
        "id\tsrc\ttarget\thypothesis\tscore\trank\n"
        '07\tx\tr\tc\t-2\t10\n\n8\ty\ts\t\t0\t1\n07\tx\tr\ta, "b"\t-1.5\t9\n',
        "id\trank\tsrc\tref\ttarget\tscore\n"
        '07\t1\tx\tr\t"a, ""b"""\t-1.5\n07\t2\tx\tr\tc\t-2\n8\t1\ty\ts\t\t0\n',
    ],
    ids=["CSV", "spreadsheet", "TSV", "quoted TSV"],
)
def test_table(read, text):
    assert pick(
        read(text, columns={"score": ["score"]}), "id", "key", "source", "text", "references", "totals"
    ) == [
        (0, "07", "x", 'a, "b"', ["r"], -1.5),
        (0, "07", "x", "c", ["r"], -2),
        (1, "8", "y", "", ["s"], 0),
    ]


def test_quotes_in_tables(read):
    for mark in ",\t":
        assert column(read(f'source{mark}mt\nx{mark}"a\nb"\ny{mark}c\n'), "text") == ["a\nb", "c"]
    assert column(read('source\tmt\nx\t"Yes," he said\ny\t"No\nz\t"Hm"\n'), "text") == [
        '"Yes," he said',
        '"No',
        '"Hm"',
    ]


@pytest.mark.parametrize(
    "text",
    [
        "mt;rating;tags\na b;0,5;OK BAD\nc;;\n",
        json_lines({"hypotheses": [{"text": "a b", "rating": 0.5, "tags": ["OK", "BAD"]}, "c"]}),
    ],
)
def test_labels_from_people(write, text):
    [lists] = read_lists(Files(write("own", text)))
    np.testing.assert_equal(lists.ratings, [0.5, np.nan])
    assert lists.tags.to_pylist() == ["OK BAD", None]


@pytest.mark.parametrize(
    "text",
    [
        "Translation\nis hard\n",
        "Translation, he said, is hard.\nYes.\n",
        "a\t-0.5\nb\n",
        "Steel\nH-1\t5\n",
        "[Applause]\n-0.5\n12\n",
        "{0} files\n",
        "Hello.\nScore, rating\nYes, sir\n",
        "Hello.\nSource, translation\nYes, sir\n",
        "Hello.\nSource,translation\nYes.\n",
        "English, German\nYes, sir\n",
        "No, it\nHi, Mr\n",
    ],
)
def test_plain_files_stay_plain(read, text):
    assert column(read(text), "text") == text.splitlines()


def test_several_systems(read, write):
    result = read("a\nb\n", "x\ny\n", other_systems=(write("second", "c\n\n\n"),))
    assert pick(result, "id", "text", "scores") == [
        (0, "a", {"system_1": 1}),
        (0, "c", {"system_2": 1}),
        (1, "b", {"system_1": 1}),
        (1, "", {"system_2": 1}),
    ]
    with pytest.raises(InputError, match="second ends after 1"):
        read("a\nb\n", other_systems=(write("second", "c\n"),))
    with pytest.raises(InputError, match="second is in the format moses"):
        read("a\n", other_systems=(write("second", "0 ||| c\n"),))


@pytest.mark.parametrize("ordered", [0, 10])
def test_ids_out_of_order(read, ordered):
    ids = [n for n in range(ordered, 30) for _ in range(3)]
    random.Random(0).shuffle(ids)
    lines = [(n, f"w{i}") for i, n in enumerate([*range(ordered), *ids])]
    result = read("".join(f"{n} ||| {text}\n" for n, text in lines))
    assert pick(result, "id", "text") == sorted(lines, key=lambda line: line[0])


def test_a_list_that_was_given_out_cannot_go_on(write, monkeypatch):
    files = Files(write("nbest", "0 ||| a\n1 ||| b\n0 ||| c\n"))
    assert [lists.texts.to_pylist() for lists in read_lists(files)] == [["a", "c", "b"]]
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 1)
    with pytest.raises(InputError, match=r"line 3: the id 0 comes again.*sort -s"):
        list(read_lists(files))


def test_standard_input_is_sorted():
    command = [sys.executable, "-c", "from cemt.cli import main; main()", "smt", "bleu", "--hypotheses", "-"]
    text = "S-1\tx\nT-1\te f g h\nH-1\t-1\te f g h\nS-0\ty\nT-0\ta b c d\nH-0\t-1\ta b c d\n"
    assert "100.0" in subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ("-1 ||| a\n-2 ||| b\n", None, "--nbest N"),
        ("a\t-1.0\nb\t-2.0\nc\t-1.0\n", "x\ny\n", "--nbest N"),
        ("0 ||| a ||| 1\n1 ||| b ||| 2\n", None, "--format nematus.*--format moses"),
        ("0 ||| a b ||| WordScores= -1 ||| F0= -1 ||| -1\n", None, "line 1: there are 1 token scores for 2"),
        ("0 ||| a ||| WordScores= 2 -1 ||| F0= -1 ||| -1\n", None, "line 1: .*probability above 1"),
        ("0 ||| a ||| 900-0 ||| F0= -1 ||| -1\n", "x\n", "line 1: the alignment points past"),
        (FAIRSEQ.replace("P-0\t-5 -1\n", ""), None, "line 14: 0 P- lines"),
        (FAIRSEQ * 2, None, "2 S- lines"),
        (FAIRSEQ + "S-2\tx\n", None, "line 19: this has no H- line"),
        ('{"sentence_id": 2, "translation": "a", "score": 1}\n', None, "the id is 2, where 1 is due"),
        ('{"sentence_id": 1, "translation": "a"}\n', None, "line 1: there is no `score`"),
        ('{"hypotheses": [{"text": "a", "rating": "good"}]}\n', None, "`rating` must be a number"),
        ("Translation, please\nYes, sir\n", None, "--column translation=NAME.*--format plain"),
        ("source,reference\nx,a\n", None, "line 1: no column holds the translations"),
        ('{"a": 1}\nHello\n', None, "line 1: .*--format plain"),
        ("source,mt,translation\nx,a,b\n", None, "columns 2 and 3"),
        ('source,mt\nx,"a\nb"\ny,c, d\n', None, "line 4: .*3 cells"),
        ('source,mt\nx,"a\n', None, "line 2: cannot read this row"),
    ],
)
def test_bad_input(read, text, source, message):
    with pytest.raises(InputError, match=message):
        read(text, source)


def merged(pieces):
    return html.unescape(pieces.replace("@@ ", "").strip())


def word_of(pieces):
    """Each BPE piece's word, and last the end's."""
    return np.cumsum([0] + [not piece.endswith("@@") for piece in pieces.split()])


def sample(data, name, source):
    """What is read of a sample, its lines and its source's."""
    path = data / "formats" / name
    source = source and path.with_name(source)
    result = [row for batch in read_batches(Files(path, source), Tokenizer("none")) for row in rows(batch)]
    return result, path.read_text().splitlines(), source and source.read_text().splitlines()


@pytest.mark.parametrize(
    ("name", "source", "count", "sign"),
    [
        ("moses-labelled/nbest.txt", "source.txt", 248, 1),
        ("moses-old-labels/nbest.txt", None, 200, 1),
        ("moses-segmentation/nbest.txt", "source.txt", 100, 1),
        ("moses-segmentation/nbest-plain.txt", "source.txt", 100, 1),
        ("moses-alignment/written-nbest.txt", "written-source.txt", 7, 1),
        ("cdec/kbest.txt", None, 9, 1),
        ("cdec/kbest-words.txt", None, 4, 1),
        ("../joshua-bn-en/output.gold", "input.bn", 862, 1),
        ("marian/nbest.txt", "source.txt", 150, 1),
        ("nematus/nbest.txt", "source.txt", 150, -1),
    ],
)
def test_samples_with_ids(data, name, source, count, sign):
    result, lines, _ = sample(data, name, source)
    assert len(result) == count
    for row, line in zip(result, lines, strict=True):
        id, text, *more = line.split("|||")
        assert (row["id"], row["text"]) == (int(id), merged(re.sub(r" \|\d+-\d+\|", "", text)))
        assert row["totals"] == pytest.approx(sign * float(more[:2][-1]), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("1best-wordscores", 30),
        ("nbest-align-wordscores-normalised", 90),
        ("nbest-align", 90),
        ("nbest-soft-align", 9),
        ("nbest-wordscores", 90),
    ],
)
def test_marian_samples(data, write, name, count):
    folder = data / "formats/marian-alignment-wordscores"
    sources = (
        (folder / "source.txt").read_text().splitlines()[: min(count, 90) // (1 if "1best" in name else 3)]
    )
    files = Files(folder / f"{name}.txt", write("source", "\n".join(sources)))
    result = [row for batch in read_batches(files, Tokenizer("none")) for row in rows(batch)]
    assert len(result) == count
    for n, (row, line) in enumerate(zip(result, files.hypotheses.read_text().splitlines(), strict=True)):
        fields = line.split(" ||| ")
        id, text, *more = [n, *fields] if "1best" in name else fields
        assert (row["id"], row["text"]) == (int(id), merged(text))
        assert "1best" in name or row["totals"] == pytest.approx(float(more[-1]), abs=1e-6)
        words, source_words = word_of(text), word_of(sources[int(id)])
        if "wordscores" in name:
            values = list(map(float, re.search(r"WordScores=([^|]*)", line)[1].split()))
            assert [*row["logprobs"], row["end_logprobs"]] == pytest.approx(
                np.bincount(words, values), abs=1e-6
            )
        if "align" in name:
            if "soft" in name:
                links = [
                    (np.argmax(json.loads(f"[{weights}]")[:-1]), t)
                    for t, weights in enumerate(more[0].split())
                ]
            else:
                links = [tuple(map(int, link.split("-"))) for link in more[0].split()]
            assert row["alignment"] == [
                min(
                    (source_words[s] for s, t in links if t == first and s < len(source_words) - 1),
                    default=-1,
                )
                for first in words.searchsorted(range(words[-1]))
            ]


def test_fairseq_samples(data):
    result, lines, sources = sample(data, "fairseq/written-generate.txt", "written-source.txt")
    tagged = {
        tag: sorted((line[2:].split("\t") for line in lines if line[0] == tag), key=lambda fields: fields[0])
        for tag in "HP"
    }
    assert len(result) == 6
    assert result == sample(data, "fairseq/written-generate.txt", None)[0]
    for row, (id, score, text), (_, values) in zip(result, tagged["H"], tagged["P"], strict=True):
        assert (row["id"], row["text"], row["source"]) == (int(id), merged(text), sources[int(id)].lower())
        assert row["totals"] == pytest.approx(float(score) * LN2, abs=1e-6)
        values = np.array(values.split(), float) * LN2
        pieces = text.replace("bicycle", "bi@@ cycle")
        assert [*row["logprobs"], row["end_logprobs"]] == pytest.approx(
            np.bincount(word_of(pieces), values), abs=1e-6
        )
    assert column(result, "alignment")[1:4] == [[0, 1, 2, 3, 4], [0, 1, 2, 2, 3, 4], [0, 1, 2, 2, 3, 4]]

    [row], lines, _ = sample(data, "fairseq/interactive-from-docs.txt", None)
    values = np.bincount(word_of(lines[4].split("\t")[2]), np.array(lines[6].split()[1:], float) * LN2)
    assert (row["text"], row["totals"]) == (lines[5].split("\t")[2], pytest.approx(-1.533327 * LN2, abs=1e-5))
    assert [*row["logprobs"], row["end_logprobs"]] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(("name", "count"), [("ctranslate2", 8), ("opennmt-py", 6), ("sockeye", 11)])
def test_samples_without_fields(data, name, count):
    suffix = "jsonl" if name == "sockeye" else "txt"
    result, lines, _ = sample(data, f"{name}/written-nbest.{suffix}", "written-source.txt")
    if name == "sockeye":
        expected = [
            (record["sentence_id"] - 1, text, -cost)
            for record in map(json.loads, lines)
            for text, [cost] in zip(
                record.get("translations", [""]), record.get("scores", [[0]]), strict=True
            )
        ]
    else:
        halves = [line.split("\t") if "\t" in line else line.split("|||")[::-1] for line in lines]
        expected = [(n // 2, text, float(score)) for n, (text, score) in enumerate(halves)]
    assert len(result) == count
    assert pick(result, "id", "text", "totals") == [(n, merged(text), round(v, 6)) for n, text, v in expected]


@pytest.mark.parametrize("kind", ["systems", "table"])
def test_train_label_and_score(tmp_path, write, kind):
    records = [record for record in RECORDS[:150] if len(record["hypotheses"]) > 1]
    triples = [
        (record["source"], record["references"][0], [h["text"] for h in record["hypotheses"][:2]])
        for record in records
    ]
    if kind == "table":
        lines = [
            f"s{n}\t{s}\t{r}\t{text}\t{rank}\n"
            for n, (s, r, texts) in enumerate(triples)
            for rank, text in enumerate(texts)
        ]
        table = write(
            "all.tsv.gz", gzip.compress("".join(["key\tsource\treference\tmt\trank\n", *lines]).encode())
        )
        settings, options, references = (
            [f"data.train.hypotheses={table}"],
            ["--hypotheses", table, "--all"],
            [],
        )
    else:
        columns = zip(*((s, r, *texts) for s, r, texts in triples), strict=True)
        s, r, a, b = (write(name, "\n".join(texts)) for name, texts in zip("srab", columns, strict=True))
        settings = [
            f"data.train.source={s}",
            f"data.train.references={r}",
            f"data.train.hypotheses=[{a},{b}]",
        ]
        options, references = ["--source", s, "--hypotheses", a, "--hypotheses", b], ["--references", r]
    folders = f"cache_dir={tmp_path}/store", f"hydra.run.dir={tmp_path}/run"
    assert cli("train", "data=files", *settings, *folders, "trainer.max_epochs=1") == 0
    assert cli("score", tmp_path / "run/model", *options, "-o", tmp_path / "scores") == 0
    assert (
        cli("label", *(word for word in options if word != "--all"), *references, "-o", tmp_path / "labels")
        == 0
    )
    scores, labels = read_jsonl(tmp_path / "scores"), read_jsonl(tmp_path / "labels")
    assert column(scores, "text") == [text for *_, texts in triples for text in texts]
    assert (
        pick(scores, "id", "rank") == pick(labels, "id", "rank") == [divmod(n, 2) for n in range(len(scores))]
    )
    assert all(0 < record["p_correct"] < 1 for record in scores)
    assert [record.get("key") for record in (scores[-1], labels[-1])] == [
        None if references else f"s{len(triples) - 1}"
    ] * 2


@pytest.mark.parametrize("format", FORMATS)
def test_any_format_on_the_wrong_file(write, format):
    if format not in ("xliff", "tmx", "xlsx"):  # An empty file is no XML, and no zip.
        assert not list(read_lists(Files(write("empty", ""), format=format, nbest=1)))
    for text in "a b\n", "\n", "0 ||| a\n", "|||\n", "[1]\n", "{}\n", "mt\n", FAIRSEQ:
        with suppress(InputError):
            files = Files(write("nbest", text), format=format, nbest=1)
            assert all(len(batch) for batch in read_batches(files, Tokenizer()))
