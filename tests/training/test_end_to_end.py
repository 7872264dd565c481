"""Training, scoring and the other commands, as users run them."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cemt
from cemt.store import Store
from support.runs import RECORDS, TEST, TRAIN, WORDNET, cli, jsonl, metrics, predictions, read_jsonl, train


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert train(folder) == 0
    return folder


def test_a_run_holds_its_results(trained):
    for level in "sentence", "word":
        rows, figures = predictions(trained, level), metrics(trained)[level]
        assert figures["iroc"] == pytest.approx(roc_auc_score(rows["label"], rows["p_correct"]))
        assert figures["intervals"]["iroc"][0] < figures["iroc"] < figures["intervals"]["iroc"][1]
        assert figures["iroc"] > 0.75 and figures["nce"] > 0.1 and figures["top"]["sources"] == len(TEST)
        assert EventAccumulator(str(trained / "run/tensorboard" / level)).Reload().Scalars("val/nce")
    shared = ["p_correct", "accepted", "ok", "source_id"]
    assert list(predictions(trained, "sentence")) == ["id", "rank", "label", "target", *shared]
    assert list(predictions(trained, "word")) == ["id", "rank", "position", "label", *shared]


def test_scoring_reproduces_the_predictions(trained, tmp_path):
    model = shutil.copytree(trained / "run/model", tmp_path / "moved")
    assert cli("score", model, "--hypotheses", trained / "test.jsonl", "--all", "-o", tmp_path / "out") == 0
    records = read_jsonl(tmp_path / "out")
    assert [record["p_correct"] for record in records] == predictions(trained, "sentence")["p_correct"]
    assert [word["p_correct"] for r in records for word in r["words"]] == predictions(trained, "word")[
        "p_correct"
    ]
    assert all(r["text"][word["start"] : word["end"]] == word["text"] for r in records for word in r["words"])

    estimator = cemt.load(model)
    for record, given in zip(records[::10], TEST, strict=True):
        [alone] = estimator.score([given["source"]], [[cemt.Hypothesis(**h) for h in given["hypotheses"]]])
        assert alone.p_correct == record["p_correct"]
        assert alone.words == [cemt.Word(**word) for word in record["words"]]


@pytest.mark.skipif(not WORDNET.is_dir(), reason="WordNet is not installed")
def test_a_model_scores_without_its_wordnet_folder(tmp_path):
    folder = shutil.copytree(WORDNET, tmp_path / "wordnet")
    assert train(tmp_path, f"resources.wordnet={folder}", "level=word") == 0
    assert "wordnet_similarity" in metrics(tmp_path)["word"]["features"]
    entries = set((tmp_path / "store").rglob("*.arrow"))
    assert train(tmp_path, "level=word", f"hydra.run.dir={tmp_path}/without") == 0
    assert set((tmp_path / "store").rglob("*.arrow")) == entries
    shutil.rmtree(folder)
    given = ["--hypotheses", tmp_path / "test.jsonl", "--all", "-o", tmp_path / "out"]
    assert cli("score", tmp_path / "run/model", *given) == 0
    scored = [word["p_correct"] for record in read_jsonl(tmp_path / "out") for word in record["words"]]
    assert scored == predictions(tmp_path, "word")["p_correct"]


def test_test_references_change_neither_the_model_nor_a_prediction(trained, tmp_path):
    assert (
        train(
            tmp_path,
            test=[
                r | {"references": other["references"]} for r, other in zip(TEST, RECORDS[300:], strict=False)
            ],
        )
        == 0
    )
    for level in "sentence", "word":
        assert predictions(tmp_path, level)["p_correct"] == predictions(trained, level)["p_correct"]
    assert (tmp_path / "run/model/model.json").read_bytes() == (trained / "run/model/model.json").read_bytes()


def test_a_sweep_extracts_nothing_again_and_the_seed_fixes_the_result(trained, tmp_path):
    entries = set((trained / "store").rglob("*.arrow"))
    files = [f"data.{name}.hypotheses={trained}/{name}.jsonl" for name in ("train", "test")]
    sweep = ["features=all,base", "model.hidden=20,0", "model.heads=richest", f"hydra.sweep.dir={tmp_path}"]
    assert (
        cli("train", "-m", "data=files", *files, f"cache_dir={trained}/store", "trainer.max_epochs=3", *sweep)
        == 0
    )
    assert set((trained / "store").rglob("*.arrow")) == entries
    first = tmp_path / "0_features=all,model.hidden=20/metrics.json"
    assert first.read_bytes() == (trained / "run/metrics.json").read_bytes()
    assert len({path.read_bytes() for path in tmp_path.glob("*/metrics.json")}) == 4


def test_shard_size_changes_nothing(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 150_000)
    assert train(tmp_path) == 0
    assert predictions(tmp_path, "word")["p_correct"] == pytest.approx(
        predictions(trained, "word")["p_correct"], abs=1e-3
    )


def test_folds_test_every_sentence_once(tmp_path):
    assert train(tmp_path, "data.folds=3", "level=sentence", "correctness/sentence=nist", test=None) == 0
    assert predictions(tmp_path, "sentence")["id"] == np.repeat(range(len(TRAIN)), 10).tolist()
    assert metrics(tmp_path)["sentence"]["correctness"]["rate"] == pytest.approx(0.3, abs=0.01)
    assert (tmp_path / "run/model/nist.arrow").exists() and "word" not in metrics(tmp_path)


def test_a_rate_is_over_all_hypotheses_whatever_the_sample(trained, tmp_path):
    assert train(tmp_path, "level=sentence", "model.pool_words=false", "data.sentence_sample=1") == 0
    in_parts, whole = metrics(tmp_path)["sentence"], metrics(trained)["sentence"]
    assert in_parts["correctness"] == whole["correctness"] and in_parts["rows"] == 10 * len(TEST)


def test_folds_keep_the_order_of_the_file_with_repeated_sources(tmp_path):
    assert train(tmp_path, "data.folds=2", "features=base", learn=TRAIN[:40] * 2, test=None) == 0
    rows = predictions(tmp_path, "sentence")
    assert list(zip(rows["id"], rows["rank"], rows["source_id"], strict=True)) == [
        (n, rank, n % 40) for n in range(80) for rank in range(10)
    ]


def test_plain_translations_make_a_model_for_plain_strings(tmp_path):
    plain = [r | {"hypotheses": [{"text": r["hypotheses"][0]["text"]}]} for r in TRAIN]
    assert train(tmp_path, learn=plain, test=None) == 0
    assert metrics(tmp_path)["word"]["left_out"]["frequency_any"].startswith("needs several hypotheses")
    full, empty = cemt.load(tmp_path / "run/model").score(
        ["il croit", "oui"], [["he thinks", "it grows"], [""]]
    )
    assert full.head == "single" and [word.text for word in full.words] == ["he", "thinks"]
    assert 0 < empty.p_correct < 1 and empty.words == []


@pytest.mark.parametrize("bitext", [False, True])
def test_no_row_has_seen_its_own_reference(tmp_path, write, bitext):
    """Each sentence has a word of its own, which a resource could know from its reference alone."""
    source, target = (write(side, "".join(f"{side} {side}{n}\n" for n in range(40))) for side in ("s", "t"))
    given = (
        ["--bitext", write("a", source.read_text() + "s\n"), write("b", target.read_text() + "t\n")]
        if bitext
        else []
    )
    files = ["--source", source, "--hypotheses", target, "--references", target]
    assert cli("features", *files, *given, "--level", "word", "-o", tmp_path / "out") == 0
    table = pq.read_table(tmp_path / "out").to_pydict()
    assert table["lm_unknown"] == [0, 1] * 40 and table["per"] == [1] * 80


def test_resources_of_a_large_text_come_from_an_even_sample(tmp_path, write, monkeypatch, capsys):
    """A hypothesis has its own reference's word, and that of a reference in another block."""
    monkeypatch.setattr("cemt.store.dataset.MAX_COUNTED_WORDS", 60)  # of 200
    references = write("references", "".join(f"w{n}\n" for n in range(100)))
    hypotheses = write("hypotheses", "".join(f"w{n} w{(n + 50) % 100}\n" for n in range(100)))
    files = ["--hypotheses", hypotheses, "--references", references]
    assert cli("features", *files, "--level", "word", "-o", tmp_path / "out") == 0
    own, other = np.reshape(pq.read_table(tmp_path / "out")["lm_unknown"], (100, 2)).T
    known_in_each_block = (1 - other).reshape(10, 10).sum(1)
    assert own.all() and set(known_in_each_block) <= {2, 3, 4}
    assert f"learn from {known_in_each_block.sum():.0f} of the 100" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("resources.arrow", lambda data: data[:-9], "damaged: resources.arrow"),
        ("model.json", lambda data: data.replace(b'"format": 5', b'"format": 6'), "format 6"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(trained, tmp_path, file, damage, message):
    model = shutil.copytree(trained / "run/model", tmp_path / "model")
    (model / file).write_bytes(damage((model / file).read_bytes()))
    with pytest.raises(cemt.InputError, match=message):
        cemt.load(model)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.hiden=3", "hiden"),
        ("+model.hiden=3", "hiden"),
        ("model.hidden=-1", "0 or more"),
        ("features=bogus", "base_dependent"),
        ("features.exclude=[modl1]", "Did you mean model1?"),
        ("correctness.sentence.rate=30", "such as 0.3"),
        ("data.train.source=no/such/file", "no/such/file"),
        ("data.train.source=a=b é", "quote"),
    ],
)
def test_bad_settings_fail_before_any_work(tmp_path, capsys, setting, message):
    assert train(tmp_path, setting) == 1
    error = capsys.readouterr().err
    assert error.startswith("Error: ") and message in error
    assert not (tmp_path / "run").exists() and not Store(tmp_path / "store").folder.exists()


def test_a_finished_run_is_kept_and_an_unfinished_one_resumes(tmp_path):
    assert train(tmp_path, "level=sentence") == 0
    before = metrics(tmp_path)
    assert train(tmp_path, "level=sentence") == 1 and metrics(tmp_path) == before
    (tmp_path / "run/metrics.json").unlink()
    assert train(tmp_path, "level=word") == 1 and (tmp_path / "run/model").exists()
    assert train(tmp_path, "level=sentence") == 0 and metrics(tmp_path) == before


def test_a_sweep_keeps_no_job_of_other_inputs_and_a_run_keeps_hidden_files(tmp_path, capsys):
    sweep = "-m", "features=base", f"hydra.sweep.dir={tmp_path}/sweep"
    (hidden := tmp_path / "sweep/0/.old-model").mkdir(parents=True)
    assert train(tmp_path, *sweep) == train(tmp_path, *sweep) == 0 and hidden.exists()
    assert train(tmp_path, *sweep, learn=TRAIN[1:]) == 1 and "already holds a run" in capsys.readouterr().err


def test_a_language_model_of_the_references_is_refused(tmp_path, capsys):
    long = [r | {"references": [r["references"][0] * 3]} for r in TRAIN]
    cemt.LanguageModel.train([r["references"][0] for r in long]).write_arpa(tmp_path / "lm")
    assert train(tmp_path, f"resources.lm={tmp_path}/lm", learn=long, test=None) == 1
    assert "trained on the references" in capsys.readouterr().err


def test_label_passes_keys_on_and_keeps_its_inputs(tmp_path):
    given = jsonl(
        tmp_path / "in", [{"key": 7, "hypotheses": [{"text": "b a a"}, {"text": ""}], "references": ["a b"]}]
    )
    assert cli("label", "--hypotheses", given, "-o", given) == 1
    assert cli("label", "--hypotheses", given, "-o", tmp_path / "out") == 0
    assert read_jsonl(tmp_path / "out") == [
        {
            "id": 0,
            "key": 7,
            "rank": 0,
            "werg": 2 / 3,
            "nist": 2 / 3,
            "pos": [0, 0, 0],
            "wer": [0, 1, 0],
            "per": [1, 1, 0],
        },
        {"id": 0, "key": 7, "rank": 1, "werg": 1, "nist": 0, "pos": [], "wer": [], "per": []},
    ]


def test_scoring_reads_standard_input_and_imports_no_training_library(trained):
    command = [
        sys.executable,
        "-X",
        "importtime",
        Path(sys.executable).with_name("cemt"),
        "score",
        trained / "run/model",
    ]
    text = gzip.compress((trained / "test.jsonl").read_bytes())
    done = subprocess.run([*command, "--hypotheses", "-"], input=text, capture_output=True, check=True)
    assert len(done.stdout.splitlines()) == len(TEST)
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "numba" in imported and not imported & {"torch", "hydra", "pytorch_lightning", "torchmetrics"}


REAL = {
    "newstest2010-fr-en": (
        "source.fr",
        "nbest.gz",
        ["reference.en"],
        "resources.bitext=[{0}/bitext.fr,{0}/bitext.en]",
        0.63,
        0.78,
    ),
    "hansard-fr-en": (
        "source.fr",
        "nbest.gz",
        ["reference.en"],
        "resources.lm={0}/english.arpa.gz",
        0.5,
        0.7,
    ),
    "joshua-bn-en": ("input.bn", "output.gold", [f"reference.en.{n}" for n in range(4)], "seed=0", 0.5, 0.7),
}


@pytest.mark.parametrize("name", REAL)
def test_real_lists(data, tmp_path, name):
    (source, hypotheses, references, extra, *floors), folder = REAL[name], data / name
    files = [
        f"data.train.source={folder / source}",
        f"data.train.hypotheses={folder / hypotheses}",
        extra.format(folder),
    ]
    files.append(f"data.train.references=[{','.join(str(folder / file) for file in references)}]")
    places = [f"cache_dir={tmp_path}/store", f"hydra.run.dir={tmp_path}/run"]
    quick = "model.heads=richest", "planted.share=0"
    assert cli("train", "data=files", *files, "data.tokenize=none", "data.folds=5", *quick, *places) == 0
    for figures, floor in zip(metrics(tmp_path).values(), floors, strict=True):
        assert figures["iroc"] >= floor and figures["nce"] > 0
    inputs = ["--source", folder / source, "--hypotheses", folder / hypotheses]
    assert cli("score", tmp_path / "run/model", *inputs, "-o", tmp_path / "out") == 0
    assert len(read_jsonl(tmp_path / "out")) == (folder / source).read_bytes().count(b"\n")
    shutil.rmtree(tmp_path / "store")
