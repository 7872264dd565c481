"""Google's MQM files and the files of WMT's quality estimation task, as they are published."""

import csv
import gzip
import io
import zipfile
from collections import defaultdict

import numpy as np
import pytest

from cemt import InputError
from cemt.corpus import Files, Label, Tokenizer, read_batches
from cemt.corpus.judgements import Judgements, labels_are_spans, read_judged
from cemt.corpus.reading import read_lists
from support.corpus import read as read
from support.formats import pick
from support.judgements import bad_words
from support.runs import cli, metrics, read_jsonl

HEADER = ["system", "doc", "doc_id", "seg_id", "rater", "source", "target", "category", "severity"]
# Model-written. The rows of a segment do not stand together.
ROWS = [
    [
        "A",
        "news",
        "1",
        "1",
        "r1",
        "他今天买了书。",
        "He <v>sell</v>s books, today.",
        "Accuracy/Mistranslation",
        "Major",
    ],
    ["A", "news", "2", "2", "r1", "你好", '"Hello," he said', "No-error", "No-error"],
    [
        "A",
        "news",
        "1",
        "1",
        "r1",
        "他今天买了书。",
        "He sells books<v>,</v> today.",
        "Fluency/Punctuation",
        "Minor",
    ],
    [
        "A",
        "news",
        "1",
        "1",
        "r2",
        "他今天买了书。",
        "<v>He</v> sells books, today.",
        "Style/Awkward",
        "Neutral",
    ],
    ["B", "news", "1", "1", "r1", "他<v>今天</v>买了书。", "He bought a book.", "Accuracy/Omission", "Minor"],
    ["B", "news", "2", "2", "r1", "你好", "<v>Good good", "Non_translation", "Major"],
]


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in [HEADER, *rows])


def as_spreadsheet(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([HEADER, *rows])
    return "\ufeff" + text.getvalue()


def one_segment(write, *errors, source="x"):
    """The batch of one translation, from each error's rater, target, category and severity."""
    rows = [["A", "news", "1", "1", rater, source, *others] for rater, *others in errors]
    [batch] = read_judged(Files(write("errors.tsv", tsv(rows))), Judgements(), Tokenizer())
    return batch


@pytest.mark.parametrize(
    "text", [tsv(ROWS), as_spreadsheet(ROWS, "\t"), as_spreadsheet(ROWS, ";")], ids=["tsv", "quoted", "csv"]
)
def test_mqm_rows_become_ratings_and_tags(write, text):
    files = Files(write("errors", text))
    [batch] = read_judged(files, Judgements(), Tokenizer())
    assert batch.texts.to_pylist() == [
        "He sells books, today.",
        "He bought a book.",
        '"Hello," he said',
        "Good good",
    ]
    assert batch.source_texts.to_pylist() == ["他今天买了书。", "你好"]
    assert batch.systems.to_pylist() == list("ABAB")
    assert batch.ratings.tolist() == [-(5 + 0.1 + 0) / 2, -1, 0, -25]
    assert bad_words(batch, Tokenizer()) == [["sells", ","], [], [], ["Good", "good"]]
    assert bad_words(batch, Tokenizer(), "source") == [[], ["今", "天"], [], []]
    [spaced] = read_judged(files, Judgements(), Tokenizer("none"))
    assert bad_words(spaced, Tokenizer("none"))[0] == ["sells", "books,"]
    assert labels_are_spans(files, Judgements()) and not labels_are_spans(files, Judgements(tags=("tags",)))


def test_mqm_segments_are_lists_at_any_block_size(read):
    assert pick(read(tsv(ROWS)), "id", "key") == [(0, "news:1")] * 2 + [(1, "news:2")] * 2


@pytest.mark.parametrize(
    ("copy", "category", "bad"),
    [
        ("The oldold ship <v>sank</v> here", "Fluency/Grammar", ["sank"]),
        ("The old ship<v>old ship</v> sank here", "Fluency/Grammar", ["old", "ship"]),
        ("The old ship <v>boat</v> sank here", "Accuracy/Mistranslation", ["ship"]),
        ("The old ship <v>slowly</v> sank here", "Accuracy/Omission", []),
    ],
)
def test_a_raters_corrections_are_no_part_of_the_text(write, caplog, copy, category, bad):
    text = "The old ship sank here"
    batch = one_segment(write, ["r1", copy, category, "Minor"], ["r2", text, "no-error", "no-error"])
    assert batch.texts.to_pylist() == [text] and bad_words(batch, Tokenizer()) == [bad]
    assert "copies of a translation differ" in caplog.text
    assert batch.has(Label.SOURCE_TAGS).all() == ("Omission" not in category)


def test_the_doubled_quotation_marks_of_2020_are_undone(write):
    error = ["r1", '"Er sagte ""<v>ja</v>""."', "Other", "Minor"]
    batch = one_segment(write, error, source='He said ""no"".')
    assert batch.source_texts.to_pylist() + batch.texts.to_pylist() == ['He said "no".', 'Er sagte "ja".']
    assert bad_words(batch, Tokenizer()) == [["ja"]]


def test_what_is_no_mqm_is_refused(write, read):
    with pytest.raises(InputError, match="line 2: the severity is 'Awful'"):
        one_segment(write, ["r1", "a", "Other", "Awful"])
    with pytest.raises(InputError, match="line 1: there is no column 'system'"):
        read("source\ttarget\nx\ta\n", format="mqm")


@pytest.mark.parametrize(
    ("name", "published"),  # From the README of google/wmt-mqm-human-evaluation
    [
        ("ted.zh-en", {"refB": 0.42, "DIDI-NLP": 1.65, "SMU": 2.202, "Online-W": 2.93, "ref": 5.52}),
        ("newstest2021.zh-en", {"ref.A": 4.35, "hyp.NiuTrans": 4.63, "hyp.Online-W": 5.57}),
    ],
)
def test_mqm_system_scores_are_the_published_ones(data, name, published):
    ratings = defaultdict(list)
    for lists in read_lists(Files(data / f"mqm/{name}.tsv.gz")):
        assert not any("v>" in text for text in lists.texts.to_pylist() + lists.sources.to_pylist())
        for system, rating in zip(lists.systems.to_pylist(), lists.ratings, strict=True):
            ratings[system].append(rating)
    assert {system: -np.mean(ratings[system]) for system in published} == pytest.approx(published, abs=0.006)


def test_an_mqm_file_trains_scores_and_evaluates(data, tmp_path, write):
    header, *rows = gzip.decompress((data / "mqm/ted.zh-en.tsv.gz").read_bytes()).decode().splitlines(True)
    train, test = (
        write("train.tsv", "".join([header, *rows[:1500]])),
        write("test.tsv", "".join([header, *rows[-300:]])),
    )
    settings = f"data.train.hypotheses={train}", "correctness/sentence=human", "correctness/word=tags"
    folders = f"cache_dir={tmp_path}/store", f"hydra.run.dir={tmp_path}/run"
    assert cli("train", "data=files", *settings, *folders, "trainer.max_epochs=2") == 0
    assert {"sentence", "word"} <= metrics(tmp_path).keys()
    assert cli("evaluate", tmp_path / "run/model", "--hypotheses", test) == 0
    assert cli("score", tmp_path / "run/model", "--hypotheses", test, "-o", tmp_path / "out") == 0
    translations = {tuple(row.split("\t")[:4]) for row in rows[-300:]}
    assert len(read_jsonl(tmp_path / "out")) == len(translations)


def test_eos_and_its_tag_are_dropped(write):
    text = "a b <EOS>\n<EOS>\nc <EOS> \n"
    files, tags = Files(write("mt", text)), write("tags", "OK BAD OK\nBAD\nOK BAD\n")
    [batch] = read_judged(files, Judgements(tags=(tags,)), Tokenizer("none"))
    assert batch.texts.to_pylist() == ["a b", "", "c"] and batch.take(np.array([2])).has_eos.tolist() == [
        True
    ]
    assert bad_words(batch, Tokenizer("none")) == [["b"], [], []]
    [mostly] = read_lists(Files(write("edited", "a <EOS>\nb\nc\xa0<EOS>\n")))
    assert mostly.texts.to_pylist() == list("abc") and mostly.has_eos.tolist() == [True, False, True]
    for as_text in Files(files.hypotheses, format="plain"), Files(write("other", "a b <EOS>\nc\n")):
        assert next(read_lists(as_text)).texts[0].as_py() == "a b <EOS>"
    with pytest.raises(InputError, match=r"3 tags for 2 words.*<EOS>"):
        list(read_judged(Files(write("bare", "a b\n\nc\n")), Judgements(tags=(tags,)), Tokenizer("none")))


def unpacked(archive, folder):
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


@pytest.mark.parametrize("pair", ["en-cs", "en-ja", "en-mr", "km-en", "ps-en", "en-de", "en-ru", "zh-en"])
def test_wmt22_dev(data, tmp_path, pair):
    folder = data / "wmt22-qe/dev"
    words = {path.suffix: path for path in unpacked(folder / f"{pair}.words.zip", tmp_path / "words")}
    [sentences] = folder.glob(f"{pair}.sentences.*")
    for table in unpacked(sentences, tmp_path / "sentences") if sentences.suffix == ".zip" else [sentences]:
        with (gzip.open if table.suffix == ".gz" else open)(table, "rt", encoding="utf-8") as file:
            z_scores = [float(row[-1]) for row in list(csv.reader(file))[1:]]
        notices = []
        [lists] = read_lists(Files(table), notices.append)
        assert lists.ratings.tolist() == z_scores and lists.sources and not lists.totals and not notices
    judgements = Judgements(scores=(table,), tags=(words[".tags"],))
    [batch] = read_judged(Files(words[".mt"], words[".src"]), judgements, Tokenizer("none"))
    tags = [tag == "OK" for line in words[".tags"].read_text().splitlines() for tag in line.split()[:-1]]
    assert batch.ratings.tolist() == z_scores and batch.tags.tolist() == tags


@pytest.mark.parametrize("pair", ["en-ja", "zh-en"])
def test_wmt22_test_with_and_without_its_labels(data, pair):
    folder = data / "wmt22-qe/test" / pair
    files = Files(folder / "mt.tok.gz", folder / "source.gz")
    [blind] = read_batches(files, Tokenizer("none"))
    [batch] = read_judged(
        files, Judgements((folder / "scores.gz",), (folder / "tags.gz",)), Tokenizer("none")
    )
    assert blind.has_eos.all() and blind.texts == batch.texts
    assert batch.has(Label.RATING).all() and batch.has(Label.TAGS).all()
    assert len(batch.tags) + len(batch) == len(gzip.decompress((folder / "tags.gz").read_bytes()).split())
