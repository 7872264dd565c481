"""Ratings, post-edits and word tags: reading them, and training on them."""

import gzip
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import sacrebleu
from scipy.stats import pearsonr
from sklearn.metrics import matthews_corrcoef

import cemt
from cemt.corpus import Files, Tokenizer, mlqe_pe
from cemt.corpus.judgements import Judgements, Label, read_judged
from support.judgements import judged, lines
from support.runs import cli, jsonl, metrics, predictions, read_jsonl


def read(files, scores=(), tags=()):
    [batch] = read_judged(files, Judgements(tuple(scores), tuple(tags)), Tokenizer("none"))
    return batch


def test_ratings_as_people_save_them(write):
    scores = write("scores", "\ufeff0,5\r\n\r\n -1e-1 \r\nNaN\r\nN/A\r\n7\r\n\r\n")
    batch = read(Files(write("mt", "a\n" * 6)), [scores])
    assert np.array_equal(batch.ratings, [0.5, np.nan, -0.1, np.nan, np.nan, 7], equal_nan=True)
    assert (batch.labelled == Label.RATING).tolist() == [True, False, True, False, False, True]


def test_tags_with_and_without_gaps(write):
    mt = write("mt", "a b\na  b\u3000c\n\n\nx y\nun@@ seen\n")
    batch = read(
        Files(mt, subwords="bpe"), tags=[write("tags", "OK BAD\nBAD bad BAD ok BAD OK BAD\nOK\n\n\nBAD\n")]
    )
    assert batch.tags.tolist() == [1, 0, 0, 1, 1, 0, 0, 0]
    assert (batch.labelled == Label.TAGS).tolist() == [True, True, True, True, False, True]


def test_a_line_is_for_a_hypothesis_or_for_a_source(write):
    lists = Files(write("lists", "0 ||| a\n0 ||| b\n1 ||| c\n1 ||| d\n"))
    assert read(lists, [write("each", "1\n2\n3\n4\n")]).ratings.tolist() == [1, 2, 3, 4]
    assert np.array_equal(
        read(lists, [write("top", "1\n3\n")]).ratings, [1, np.nan, 3, np.nan], equal_nan=True
    )
    systems = Files(write("one", "a\nc\n"), other_systems=(write("two", "b\nd\n"),))
    assert read(systems, [write("1", "1\n3\n"), write("2", "2\n4\n")]).ratings.tolist() == [1, 2, 3, 4]
    with pytest.raises(cemt.InputError, match="one file of labels for each system"):
        read(systems, [write("all", "1\n3\n2\n4\n")])


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("scores", "score\n1\n2\n", "labels, line 3: .*mt has 2 sources.*3 lines"),
        ("scores", "1\n", "labels, line 2: .*1 lines"),
        ("scores", "1\ngood\n", "labels, line 2: 'good' is not a number"),
        ("scores", "1\ninf\n", "labels, line 2: 'inf'"),
        ("tags", "OK OK\nOK OK\n", "labels, line 2: there are 2 tags for 1 words"),
        ("tags", "0 1\n1\n", "labels, line 1: '0' is no tag"),
    ],
)
def test_bad_labels(write, kind, text, message):
    with pytest.raises(cemt.InputError, match=message):
        read(Files(write("mt", "a b\nc\n")), **{kind: [write("labels", text)]})


@pytest.fixture
def train(write, tmp_path):
    """Train on these columns of some rows, with five folds."""

    def train(rows, columns, *settings):
        keys = dict(
            zip(
                ("source", "hypotheses", "references", "tags", "scores"), zip(*rows, strict=True), strict=True
            )
        )
        inputs = [
            f"data.train.{key}={write(key, lines(keys[key]))}" for key in ("source", "hypotheses", *columns)
        ]
        folders = f"hydra.run.dir={tmp_path}/run", f"cache_dir={tmp_path}/store"
        return cli("train", "data=files", "data.folds=2", *inputs, *folders, *settings)

    return train


def test_ratings_alone_teach_which_words_are_bad(train, tmp_path, capsys):
    rows = [(*row[:4], "" if n % 5 == 0 else row[4]) for n, row in enumerate(judged(400))]
    assert train(rows, ["scores"], "correctness/sentence=human", "model=mlp_regressor") == 0
    (shown, said), result = capsys.readouterr(), predictions(tmp_path, "sentence")
    assert "80 of 400 hypotheses have no sentence label" in said and "word level is skipped" in said
    assert list(zip(result["id"], result["target"], strict=True)) == [
        (n, row[4]) for n, row in enumerate(rows) if n % 5
    ]
    figures = metrics(tmp_path)["sentence"]
    assert figures["pearson"] == pytest.approx(pearsonr(result["score"], result["target"])[0])
    assert figures["pearson"] > 0.85 and figures["unlabelled"] == 80
    assert f"Pearson is {figures['pearson']:.3f}" in shown
    good, bad = cemt.load(tmp_path / "run/model").score(
        ["THE CAT SEES"] * 2, [["the cat sees"], ["the zzz blorp"]]
    )
    assert good.score > bad.score + 1


def test_post_edits_and_tags(train, tmp_path):
    rows = [(*row[:2], *(("", "") if n % 10 == 0 else row[2:4]), 50) for n, row in enumerate(judged(300))]
    settings = "correctness/sentence=hter", "correctness/word=tags", "data.pair=xx-en"
    assert train(rows, ["references", "tags", "scores"], *settings) == 0
    labelled, sentences, words = (
        [row for row in rows if row[2]],
        *(predictions(tmp_path, level) for level in ("sentence", "word")),
    )
    expected = [min(sacrebleu.sentence_ter(row[1], [row[2]]).score / 100, 1) for row in labelled]
    assert list(sentences["target"]) == pytest.approx(expected)
    assert list(words["label"]) == [tag == "OK" for row in labelled for tag in row[3].split()]
    assert metrics(tmp_path)["word"]["mcc"] == pytest.approx(matthews_corrcoef(words["label"], words["ok"]))
    assert metrics(tmp_path)["word"]["mcc"] > 0.95

    size, _, *written = (tmp_path / "run/predictions/predictions_mt.txt").read_text().splitlines()
    assert int(size) == sum(path.stat().st_size for path in (tmp_path / "run/model").iterdir())
    assert [line.split("\t") for line in written] == [
        ["xx-en", "cemt", "MT", str(n), str(at), rows[n][1].split()[at], "OK" if ok else "BAD"]
        for n, at, ok in zip(words["id"], words["position"], words["ok"], strict=True)
    ]
    written = [
        line.split("\t")
        for line in (tmp_path / "run/predictions/predictions.txt").read_text().splitlines()[2:]
    ]
    assert [(int(n), float(p)) for _, _, n, p in written] == list(
        zip(sentences["id"], sentences["p_correct"], strict=True)
    )


def test_hter_without_post_edits_is_the_scores(train, tmp_path):
    rows = [(*row[:4], row[3].count("BAD") / 10) for row in judged(200)]
    assert train(rows, ["scores"], "correctness/sentence=hter", "level=sentence") == 0
    result = predictions(tmp_path, "sentence")
    assert list(result["target"]) == [row[4] for row in rows] and metrics(tmp_path)["sentence"]["iroc"] > 0.8


def test_folds_when_only_the_start_is_rated(train, tmp_path):
    rows = [(*row[:4], row[4] if n < 120 else "") for n, row in enumerate(judged(400))]
    assert train(rows, ["scores"], "correctness/sentence=human") == 0
    assert list(predictions(tmp_path, "sentence")["id"]) == list(range(120))


def test_the_wrong_definition_names_the_right_one(train, capsys):
    assert train(judged(50), ["scores", "tags"]) == 1
    said = capsys.readouterr().err
    assert "correctness/sentence=human" in said and "correctness/word=tags" in said


def test_systems_of_which_the_first_is_unrated(tmp_path, write):
    first, second = judged(200), judged(200, 1)
    files = [write(f"mt{n}", lines(row[1] for row in system)) for n, system in enumerate((first, second))]
    scores = write("none", "\n" * 200), write("scores", lines(row[4] for row in second))
    inputs = f"data.train.hypotheses=[{files[0]},{files[1]}]", f"data.train.scores=[{scores[0]},{scores[1]}]"
    folders = f"hydra.run.dir={tmp_path}/run", f"cache_dir={tmp_path}/store"
    assert cli("train", "data=files", *inputs, "correctness/sentence=human", *folders) == 0
    assert (
        set(predictions(tmp_path, "sentence")["rank"]) == {1} and metrics(tmp_path)["sentence"]["iroc"] > 0.8
    )


def test_a_blank_cell_is_no_reference(write):
    table = write("rows.csv", "mt,ref,ref2\na,a,\nb,,\nc,,c\n")
    assert (read(Files(table)).labelled & Label.REFERENCE).tolist() == [1, 0, 1]
    beside = Files(table, references=(write("ref", "a\n\nc\n"),))
    assert (read(beside).labelled & Label.REFERENCE).tolist() == [1, 0, 1]


def test_empty_references_are_counted(train, capsys):
    rows = [(*row[:2], row[2] if n % 10 else "", *row[3:]) for n, row in enumerate(judged(60))]
    assert train(rows, ["references"], "level=sentence", "model=direct") == 0
    assert "6 of 60 hypotheses have no sentence label" in capsys.readouterr().err


def test_whether_the_test_has_tags_changes_no_sentence(tmp_path, write):
    def inputs(split, rows):
        columns = zip(("source", "hypotheses", "", "tags", "scores"), zip(*rows, strict=True), strict=True)
        return {
            key: f"data.{split}.{key}={write(split + key, lines(column))}" for key, column in columns if key
        }

    settings = "correctness/sentence=human", "correctness/word=tags", "trainer.max_epochs=2"
    learn, test, result = inputs("train", judged(100)), inputs("test", judged(20, 1)), []
    for name, left_out in ("with", ""), ("without", "tags"):
        files = [*learn.values(), *(setting for key, setting in test.items() if key != left_out)]
        folders = f"hydra.run.dir={tmp_path}/{name}/run", f"cache_dir={tmp_path}/store"
        assert cli("train", "data=files", *files, *settings, *folders) == 0
        result.append(list(predictions(tmp_path / name, "sentence")["p_correct"]))
    assert result[0] == result[1]


@pytest.mark.parametrize(
    ("rating", "setting", "message"),
    [
        (None, "experiment=paper", "experiment=paper judges by references"),
        (None, "data.root=archives", "Give data=mlqe_pe"),
        (3, "level=sentence", "Check that the labels vary"),
    ],
)
def test_ratings_that_cannot_serve(train, capsys, rating, setting, message):
    rows = [(*row[:4], rating or row[4]) for row in judged(50)]
    assert train(rows, ["scores"], "correctness/sentence=human", setting) == 1
    assert message in capsys.readouterr().err


def test_mlqe_pe_ignores_no_file(tmp_path, capsys):
    settings = "data.pair=xx-en", f"data.root={tmp_path}", f"hydra.run.dir={tmp_path}/run"
    assert cli("train", "data=mlqe_pe", *settings, "data.test.hypotheses=mine") == 1
    assert "brings its own splits" in capsys.readouterr().err


def archive(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as out:
        for name, text in files.items():
            member = tarfile.TarInfo(f"any/{name}")
            member.size = len(text.encode())
            out.addfile(member, io.BytesIO(text.encode()))


def mlqe_root(root, flipped=False):
    """Archives in MLQE-PE's layout. `flipped` changes every label of the test split."""
    for seed, (folder, name) in enumerate(mlqe_pe.SPLITS.values()):
        source, mt, edit, tags, rating = zip(*judged(200 if seed == 0 else 60, seed), strict=True)
        if flipped and folder == "test":
            edit, rating, tags = (
                edit[::-1],
                rating[::-1],
                [line.replace("BAD", "OK").replace("OK", "BAD", 1) for line in tags],
            )
        table = [
            "index\toriginal\tz_mean",
            *(f'{n}\t"{text}\t{z}' for n, (text, z) in enumerate(zip(source, rating, strict=True))),
        ]
        pieces = [text.replace("blorp", "bl@@ orp") for text in mt]
        rated = {
            f"{name}.xxen.df.short.tsv": lines(table),
            f"word-probas/mt.{name}.xxen": lines(pieces),
            f"word-probas/word_probas.{name}.xxen": lines(
                " ".join(f"-0.{len(piece)}" for piece in [*text.split(), "."]) for text in pieces
            ),
        }
        gaps = [f"OK {line.replace(' ', ' OK ')} OK" for line in tags]
        edited = {
            f"{name}.{end}": lines(column)
            for end, column in (
                ("src", source),
                ("mt", mt),
                ("pe", edit),
                ("hter", ["0.5"] * len(mt)),
                ("tags", gaps),
            )
        }
        archive(root / f"direct-assessments/{folder}/xx-en-{folder}.tar.gz", rated)
        archive(root / f"post-editing/{folder}/xx-en-{folder}.tar.gz", edited)
    return root


def run_mlqe(folder, root, pair, *settings):
    folders = f"hydra.run.dir={folder}/run", f"cache_dir={folder}/store"
    return cli("train", "data=mlqe_pe", f"data.pair={pair}", f"data.root={root}", *folders, *settings)


def test_the_test_labels_change_no_prediction(tmp_path):
    result = []
    for name in "plain", "flipped":
        assert run_mlqe(tmp_path / name, mlqe_root(tmp_path / name / "root", name == "flipped"), "xx-en") == 0
        result.append(
            [list(predictions(tmp_path / name, level)["p_correct"]) for level in ("sentence", "word")]
        )
    assert result[0] == result[1]
    assert list(predictions(tmp_path / "plain", "sentence")["target"]) == [row[4] for row in judged(60, 2)]


def test_bad_archives(tmp_path, capsys):
    root = mlqe_root(tmp_path / "root")
    assert (
        run_mlqe(tmp_path / "a", root, "yy-en") == 1
        and "yy-en-train.tar.gz does not exist" in capsys.readouterr().err
    )
    path = root / "post-editing/dev/xx-en-dev.tar.gz"
    path.write_bytes(path.read_bytes()[:300])
    assert (
        run_mlqe(tmp_path / "b", root, "xx-en") == 1
        and "xx-en-dev.tar.gz is cut off" in capsys.readouterr().err
    )


@pytest.mark.parametrize("genuine", [True, False])
def test_downloads_are_checked(data, tmp_path, monkeypatch, genuine):
    served = data / "mlqe-pe"
    if not genuine:
        (path := tmp_path / "served/direct-assessments/train/ro-en-train.tar.gz").parent.mkdir(parents=True)
        path.write_bytes(gzip.compress(b"other"))
        served = tmp_path / "served"
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(mlqe_pe, "URL", f"http://127.0.0.1:{server.server_port}/")
        try:
            if genuine:
                [rated, _] = mlqe_pe.archives("ro-en", None, tmp_path / "cache")["test"]
                assert (
                    rated.read_bytes() == (served / "direct-assessments/test/ro-en-test.tar.gz").read_bytes()
                )
            else:
                with pytest.raises(cemt.InputError, match="checksum is wrong"):
                    mlqe_pe.archives("ro-en", None, tmp_path / "cache")
        finally:
            server.shutdown()


def test_mlqe_pe(data, tmp_path):
    assert (
        run_mlqe(tmp_path, data / "mlqe-pe", "et-en", "correctness/sentence=hter", "model=mlp_regressor") == 0
    )
    with tarfile.open(data / "mlqe-pe/post-editing/test/et-en-test.tar.gz") as files:
        published = list(map(float, files.extractfile("et-en-test20/test20.hter")))
    result, figures = predictions(tmp_path, "sentence"), metrics(tmp_path)
    assert list(result["target"]) == pytest.approx(published)
    assert figures["sentence"]["pearson"] > 0.6 and figures["word"]["mcc"] > 0.37
    [test] = (tmp_path / "store/mlqe-pe").glob("et-en-test-*.jsonl")
    some = jsonl(tmp_path / "some.jsonl", read_jsonl(test)[:50])
    assert cli("score", tmp_path / "run/model", "--hypotheses", some, "-o", tmp_path / "scores") == 0
    assert [record["score"] for record in read_jsonl(tmp_path / "scores")] == pytest.approx(
        result["score"][:50], abs=1e-5
    )
