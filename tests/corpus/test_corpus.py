"""Reading files into batches, and dividing their sources."""

import gzip
import lzma

import numpy as np
import pytest

from cemt.corpus import Batch, Files, Tokenizer, read_batches
from cemt.corpus.splits import Split, complete, folds
from cemt.errors import InputError
from cemt.files.arrays import map_arrays, save_arrays
from support.corpus import batch as batch
from support.corpus import column, json_lines, rows
from support.corpus import read as read


@pytest.mark.parametrize(
    ("text", "scores", "totals"),
    [
        (
            "0 ||| a b  ||| LM0= -2 TM0= 1 3e-1 ||| -4\n1 ||| c  ||| LM0= -5 TM0= 2 4 pp_c= 1 ||| -6\n",
            [{"LM0": -2, "TM0": 1, "TM0:2": 0.3}, {"LM0": -5, "TM0": 2, "TM0:2": 4, "pp_c": 1}],
            [-4, -6],
        ),
        (
            "0||| a b ||| d: 1 lm: -2 -3 ||| -4\n1||| c ||| lm: -5 -6 d: 7 ||| -8\n",
            [{"d": 1, "lm": -2, "lm:2": -3}, {"d": 7, "lm": -5, "lm:2": -6}],
            [-4, -8],
        ),
        (
            "0 ||| a b ||| Glue=1 LM=-2.5 ||| 3\n1 ||| c ||| LM=-1 Pass=2 ||| 4\n",
            [{"Glue": 1, "LM": -2.5}, {"LM": -1, "Pass": 2}],
            [3, 4],
        ),
        (
            "0 ||| a b |||  ||| 0.000\n1 ||| c ||| lm_0=-1.500 tm_0=0.000 ||| -2.000\n",
            [{}, {"lm_0": -1.5}],
            [0, -2],
        ),
        ("0 ||| a b ||| -1 -2\n1 ||| c ||| -3 4\n", [{"1": -1, "2": -2}, {"1": -3, "2": 4}], [None, None]),
    ],
    ids=["labelled", "old labels", "cdec", "Joshua with a failed sentence", "unnamed"],
)
def test_score_layouts(read, text, scores, totals):
    result = read(text)
    assert [(row["id"], row["text"]) for row in result] == [(0, "a b"), (1, "c")]
    assert column(result, "scores") == scores
    assert [row.get("totals") for row in result] == totals


@pytest.mark.parametrize(
    ("line", "alignment"),
    [
        ("a |2-2| b c |0-1| ||| x= 1 ||| -1", [2, 0, 1]),
        (
            "a |2-2,wa=0-0 ,total=-1, LM0= -2| b c |0-1,wa=0-0 1-1 ,total=-3, LM0= -4| ||| x= 1 ||| -1",
            [2, 0, 1],
        ),
        ("a b c ||| x= 1 ||| -1 ||| 2=0 0-1=1-2", [2, 0, 1]),
        ("a b c ||| x= 1 ||| -1 ||| 2-0 1-2 0-2", [2, -1, 0]),
        ("a b c ||| x= 1 ||| -1 ||| 2=0 0-1=1-2 ||| 2-0 1-1 0-2", [2, 1, 0]),
    ],
    ids=["spans", "-tt spans", "phrases", "words", "both"],
)
def test_alignment_layouts(read, line, alignment):
    (row,) = read(f"0 ||| {line}\n", "x y z\n")
    assert (row["text"], row["alignment"]) == ("a b c", alignment)


@pytest.mark.parametrize("count", [1, 100])
def test_alignment_is_found_after_lines_without_links(read, count):
    result = read(
        "0 |||  ||| x= 1 ||| 0 ||| \n" * count + "1 ||| a b ||| x= 1 ||| -1 ||| 1-0 0-1\n", "\nx y\n"
    )
    assert result[-1].get("alignment") == [1, 0]


def test_alignment_follows_pieces_onto_words(read):
    (row,) = read("0 ||| un@@ seen cat. &amp; ||| x= 1 ||| -1 ||| 2-0 2-1 1-2 3-3\n", "cha@@ t caché et\n")
    assert (row["words"], row["alignment"]) == ("unseen cat . &", [1, 0, 0, 2])


@pytest.mark.parametrize(
    ("text", "tokens", "logprobs", "words", "end"),
    [
        ("un@@ seen cat", None, [-1, -2, -4], [-3, -4], 0),
        ("un@@ seen cat", None, [-1, -2, -4, -8], [-3, -4], -8),
        ("▁un seen ▁cat", None, [-1, -2, -4], [-3, -4], 0),
        ("unseen cat.", ["▁un", "seen", "▁cat", ".", "</s>"], [-1, -2, -4, -8, -16], [-3, -4, -8], -16),
        ("a &amp; b", None, [-1, -2, -4], [-1, -2, -4], 0),
        ("cat.", None, [-4], [-3, -1], 0),
        ("", [], [-2], [], -2),
    ],
)
def test_logprobs_follow_pieces_onto_words(read, text, tokens, logprobs, words, end):
    record = {"hypotheses": [{"text": text, "tokens": tokens, "token_logprobs": logprobs}]}
    (row,) = read(json_lines(record), subwords="bpe" if "@@" in text else "sentencepiece")
    assert (row["logprobs"], row["end_logprobs"]) == (words, end)


def test_json_lines(read):
    hypotheses = [{"text": "A b", "score": -1, "features": {"lm": 2}}, {"text": "", "score": -3}]
    result = read(
        json_lines(
            {"key": "k", "source": "X", "references": ["r", "s"], "hypotheses": hypotheses},
            {"key": 7, "source": "", "references": [""], "hypotheses": [{"text": "c", "score": 0}]},
        )
    )
    names = "id", "key", "source", "references", "words", "totals", "scores"
    assert [[row[name] for name in names] for row in result] == [
        [0, "k", "x", ["r", "s"], "a b", -1, {"lm": 2}],
        [0, "k", "x", ["r", "s"], "", -3, {}],
        [1, 7, "", [""], "c", 0, {}],
    ]


@pytest.mark.parametrize("hypotheses", ["a\n\nc\n", "0 ||| a\n1 ||| \n\n2 ||| c\n\n"])
def test_empty_lines_shift_nothing(read, hypotheses):
    result = read(hypotheses, "\ny\nz\n\n\n", ["p\nq\n\n", "s\n\nu"])
    assert column(result, "text") == ["a", "", "c"]
    assert column(result, "source") == ["", "y", "z"]
    assert column(result, "references") == [["p", "s"], ["q", ""], ["", "u"]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeffé\nb\n", {}),
        ("é\r\nb\r\n", {}),
        ("é\nb", {}),
        ("é\nb\n".encode("latin-1"), {"encoding": "latin-1"}),
        ("é\r\nb\r\n".encode("utf-16"), {"encoding": "utf-16"}),
        (gzip.compress("é\nb\n".encode(), mtime=0), {"name": "nbest.gz"}),
        (lzma.compress("é\nb\n".encode()), {"name": "nbest.xz"}),
    ],
    ids=["BOM", "CRLF", "no final newline", "latin-1", "utf-16", "gz", "xz"],
)
def test_ways_to_store_text(read, content, options):
    assert column(read(content, **options), "text") == ["é", "b"]


def test_only_a_line_feed_ends_a_line(read):
    assert column(read("a\u2028b\x85c\fd\re\nf\n\n\n", "x\ny\n"), "words") == ["a b c d e", "f"]


def test_top_keeps_the_start_of_each_list(read):
    assert column(read("0 ||| a\n0 ||| b\n0 ||| c\n1 ||| d\n", top=2), "text") == ["a", "b", "d"]


GOOD = "0 ||| a ||| 1 ||| -1\n"


@pytest.mark.parametrize(
    ("hypotheses", "source", "message"),
    [
        ("a\nb\n", "x\n", "nbest, line 2: .*source ends after 1 "),
        (GOOD, "x\n\nz\n", "source, line 2: .*nbest ends after 1 .* has 3"),
        (GOOD * 2 + "1 ||| a ||| 1 ||| -1\n", "x\n", "nbest, line 3: .*source has only 1 "),
        ("1 ||| a\n", None, "nbest, line 1: the id is 1, where 0"),
        ("0 ||| a\n\n2 ||| b\n", None, "nbest, line 3: the id is 2, where 1"),
        ("0 ||| a\nx ||| b\n", None, "nbest, line 2: 'x' is not an id"),
        ("x ||| a\n", None, "nbest, line 1: .*--format plain"),
        (GOOD + "0 ||| a ||| 1", None, "nbest, line 2: there are 3 fields"),
        (GOOD + "0 ||| a ||| 1,5 ||| -1\n", None, "nbest, line 2: the score '1,5'"),
        (GOOD + "0 ||| a ||| 1 ||| nan\n", None, "nbest, line 2: the total 'nan'"),
        (GOOD + "1 ||| a ||| 1 2 ||| -1\n", None, "nbest, line 2: there are 2 unnamed"),
        ("0 ||| a ||| 1 ||| -1 ||| 1-0\n", "x\n", "nbest, line 1: the alignment points past"),
        ('{"hypotheses": ["a"]}\n{"hyp\n', None, "nbest, line 2: this is not JSON"),
        ('{"hypotheses": ["a"]}\n{"hypotheses": []}\n', None, "nbest, line 2: there are no `hypotheses`"),
        ('{"hypotheses": [{"text": "a", "score": 1}, "b"]}\n', None, "nbest, line 1: some .* `score`"),
        (b"a\n\xe9\n", None, "nbest, line 2: this is not utf-8 .*--encoding"),
        ("a\n".encode("utf-16"), None, "nbest, line 1: this is not utf-8 .*--encoding"),
    ],
)
def test_errors_name_the_file_and_line(read, hypotheses, source, message):
    with pytest.raises(InputError, match=message):
        read(hypotheses, source)


@pytest.mark.parametrize(("name", "module"), [("nbest.gz", gzip), ("nbest.xz", lzma)])
def test_cut_off_archive(read, name, module):
    with pytest.raises(InputError, match=f"{name} is cut off"):
        read(module.compress(b"a b c\n" * 20)[:-12], name=name)


def test_take_and_top(batch):
    all_rows = rows(batch)
    assert rows(batch.take(np.array([2, 0]))) == all_rows[4:] + all_rows[:3]
    assert rows(batch.top(1)) == [all_rows[0], all_rows[3], all_rows[4]]


def test_array_round_trip(batch, tmp_path):
    save_arrays(tmp_path / "batch", batch.to_arrays())
    assert rows(Batch.from_arrays(map_arrays(tmp_path / "batch"))) == rows(batch)


@pytest.mark.parametrize(
    ("name", "source", "lists", "hypotheses"),
    [
        ("formats/moses-labelled/nbest.txt", "source.txt", 40, 248),
        ("formats/moses-old-labels/nbest.txt", None, 2, 200),
        ("formats/moses-segmentation/nbest.txt", "source.txt", 1, 100),
        ("formats/moses-alignment/written-nbest.txt", "written-source.txt", 3, 7),
        ("formats/cdec/kbest.txt", None, 2, 9),
        ("joshua-bn-en/output.gold", "input.bn", 100, 862),
        ("hansard-fr-en/nbest.gz", "source.fr", 100, 9597),
        ("newstest2010-fr-en/nbest.gz", "source.fr", 500, 113_004),
    ],
)
def test_real_samples(data, name, source, lists, hypotheses):
    batches = list(read_batches(Files(data / name, source and (data / name).with_name(source)), Tokenizer()))
    assert np.concatenate([batch.ids for batch in batches]).tolist() == list(range(lists))
    assert sum(len(batch.hypotheses) for batch in batches) == hypotheses


SOURCES = np.concatenate([np.arange(100), np.arange(0, 100, 3)])
ALL, NONE = np.ones(len(SOURCES), bool), np.zeros(len(SOURCES), bool)


def parts(split):
    """The sources of each part. Together they must hold every source once."""
    result = [sorted(set(SOURCES[mask].tolist())) for mask in (split.train, split.val, split.test)]
    assert sorted(result[0] + result[1] + result[2]) == list(range(100))
    return result


def test_splits_are_disjoint_and_seeded():
    first, again, other = (parts(complete(SOURCES, Split(ALL, NONE, NONE), seed)) for seed in (1, 1, 2))
    assert list(map(len, first)) == [80, 10, 10]
    assert first == again != other


def test_a_test_source_leaves_the_training_data():
    test = np.arange(len(SOURCES)) >= 100
    assert parts(complete(SOURCES, Split(~test, NONE, test), 0))[2] == list(range(0, 100, 3))


def test_folds_are_contiguous():
    held_out = [parts(split)[2] for split in folds(SOURCES, Split(ALL, NONE, NONE), 5, 0)]
    assert held_out == np.arange(100).reshape(5, 20).tolist()


def test_too_few_sources():
    with pytest.raises(InputError, match="too few"):
        complete(SOURCES % 2, Split(ALL, NONE, NONE), 0)
    with pytest.raises(InputError, match="5 folds"):
        folds(SOURCES % 4, Split(ALL, NONE, NONE), 5, 0)
