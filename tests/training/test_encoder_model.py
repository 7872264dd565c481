"""`model=encoder` over a tiny encoder, in a world where a wrong noun is the only error."""

import json
import pickle
import shutil
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest
from pytorch_lightning import Callback
from sklearn.metrics import roc_auc_score

import cemt
from cemt.neural.encoder_model import EncoderModel
from cemt.training.config.parsing import config_of
from support.bilingual import LABELS, NOUNS, bilingual_encoder, encoder_settings, labelled, sentence
from support.paths import FIXTURES
from support.runs import cli, jsonl, read_jsonl

SOURCE = sentence(["house", "river", "bird"])
RIGHT, WRONG = sentence(["house", "river", "bird"], True), sentence(["house", "apple", "bird"], True)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return bilingual_encoder(tmp_path_factory.mktemp("encoder"))


def train(folder, records, *settings):
    folder.mkdir(exist_ok=True)
    data = ["data=files", f"data.train.hypotheses={jsonl(folder / 'train.jsonl', records)}"]
    return cemt.train(
        [*data, f"cache_dir={folder}/store", f"hydra.run.dir={folder}/run", "logger=csv", *settings]
    )


@pytest.fixture(scope="module")
def run(encoder, tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), labelled(300, 0), *encoder_settings(encoder))


def doubtful(words):
    return [word.text for word in words if not word.ok]


def assert_finds_the_wrong_noun(estimator):
    right, wrong = estimator.score([SOURCE, SOURCE], [RIGHT, WRONG])
    assert right.p_correct > 0.5 > wrong.p_correct
    assert doubtful(right.words) == doubtful(right.source_words) == []
    assert (doubtful(wrong.words), doubtful(wrong.source_words)) == (["Apfel"], ["river"])


def with_labels(records, *keys):
    """The records with only some fields of their hypothesis beside its text, and no reference."""
    return [
        {
            "source": record["source"],
            "hypotheses": [{key: record["hypotheses"][0][key] for key in ("text", *keys)}],
        }
        for record in records
    ]


def test_all_levels_are_learned_together(run):
    assert min(run.metrics[level]["iroc"] for level in ("sentence", "word", "source_word")) > 0.95
    assert_finds_the_wrong_noun(run.estimator)
    assert run.metrics["sentence"]["planted"]["kinds"]["dropped_span"]["accepted"] < 0.2
    [log] = run.folder.glob("logs/network/*/metrics.csv")
    assert {"train/loss", "val/loss", "val/sentence_iroc"} <= set(log.read_text().splitlines()[0].split(","))


def test_scoring_gives_the_predictions_of_the_test_whatever_the_neighbours(run, tmp_path):

    tested = pq.read_table(run.folder / "predictions/sentence.parquet").to_pydict()
    records = [labelled(300, 0)[number] for number in tested["id"]]
    files = "--hypotheses", jsonl(tmp_path / "in.jsonl", records[::-1]), "-o", tmp_path / "out.jsonl"
    assert cli("score", run.folder / "model", *files) == 0
    scored = [record["p_correct"] for record in read_jsonl(tmp_path / "out.jsonl")]
    assert scored[::-1] == pytest.approx(tested["p_correct"], abs=1e-4)


def test_a_long_paragraph_is_read_whole_and_its_one_wrong_sentence_is_found(run):
    groups = [Random(seed).sample([noun for noun in NOUNS if noun != "apple"], 4) for seed in range(40)]
    source, right = ([sentence(nouns, german) for nouns in groups] for german in (False, True))
    sources, texts = [" ".join([*source, SOURCE])] * 2, [" ".join([*right, last]) for last in (RIGHT, WRONG)]
    good, bad, short = run.estimator.score([*sources, SOURCE], [*texts, WRONG])
    assert good.p_correct > max(0.5, short.p_correct) and bad.p_correct < good.p_correct - 0.1
    assert min(bad.words, key=lambda word: word.p_correct).text == "Apfel"


def test_odd_texts_get_a_figure_for_every_word(run):
    sources, texts = (
        [SOURCE, SOURCE, "", SOURCE, "\u200b."],
        ["", "<b></b>", RIGHT, f"&lt;b&gt; {RIGHT}", "."],
    )
    empty, tags, sourceless, escaped, dot = run.estimator.score(sources, texts)
    assert empty.p_correct <= 0.001 and sourceless.p_correct is None and dot.p_correct is not None
    assert tags.p_correct < 0.05 and all(word.p_correct is not None for word in tags.words)
    [plain] = run.estimator.score([SOURCE], [RIGHT])
    assert [word.p_correct for word in escaped.words[1:]] == pytest.approx(
        [w.p_correct for w in plain.words], abs=1e-4
    )


def test_going_on_from_ratings_alone_keeps_the_words_and_learns_the_new_scale(run, tmp_path):
    records = with_labels(labelled(120, 1), "rating")
    for record in records:
        record["hypotheses"][0]["rating"] /= 20
    keys = "model=encoder", f"model.from={run.folder}/model", "correctness/sentence=human"
    adapted = train(tmp_path, records, *keys, "correctness.sentence.threshold=3.5")
    assert (
        list(adapted.metrics) == ["sentence"]
        and "3.5" in adapted.metrics["sentence"]["correctness"]["definition"]
    )
    assert_finds_the_wrong_noun(adapted.estimator)
    seen = [record["source"] for record in labelled(300, 0)[:20]]
    assert "trained on the sources" in adapted.estimator.score(seen, [RIGHT] * 20).notices[0]


def test_going_on_from_tags_alone_keeps_the_sentences_that_are_blended_with_the_words(tmp_path, monkeypatch):
    monkeypatch.setenv("CEMT_ENCODER", str(FIXTURES / "format-5/encoder"))
    start, records = FIXTURES / "format-5/model", with_labels(labelled(160, 6), "tags")
    for record in records:  # These raters also object to every word that is no noun.
        [hypothesis] = record["hypotheses"]
        tags = zip(hypothesis["text"].split(), hypothesis["tags"].split(), strict=True)
        hypothesis["tags"] = " ".join(tag if word in NOUNS.values() else "BAD" for word, tag in tags)
    keys = "model=encoder", f"model.from={start}", "level=word", "correctness/word=tags", "planted.share=0"
    adapted = train(tmp_path, records, *keys, "model.learning_rate=0.01", "model.batch_pieces=200")
    [before], [after] = (each.score([SOURCE], [RIGHT]) for each in (cemt.load(start), adapted.estimator))
    assert "und" in doubtful(after.words) and after.p_correct == pytest.approx(before.p_correct, abs=0.1)


def test_a_share_for_words_needs_their_labels(encoder, tmp_path):
    keys = *encoder_settings(encoder), "model.word_share=0.5", "level=sentence"
    with pytest.raises(cemt.InputError, match="needs labels for words"):
        train(tmp_path, labelled(80, 0), *keys)


@pytest.mark.parametrize(("tuning", "own_weights"), [("adapters", False), ("whole", True)])
def test_tuned_layers_are_trained_and_saved(run, tmp_path, tuning, own_weights):
    keys = (
        "model=encoder",
        f"model.from={run.folder}/model",
        f"model.tuning={tuning}",
        "model.adapted_layers=2",
    )
    tuned = train(tmp_path, labelled(80, 2), *keys, *LABELS, "trainer.max_epochs=1")
    weights = tuned.estimator.model.resources.network.weights
    assert np.abs(weights["tuned.output.weight"]).max() > 0
    assert any("tuned.layers" in name and "norms" in name for name in weights) == own_weights
    assert own_weights or np.abs(weights["tuned.layers.0.linears.up.widen.weight"]).max() > 0
    assert_finds_the_wrong_noun(tuned.estimator)
    with pytest.raises(cemt.InputError, match=f"Go on with model.tuning={tuning}"):
        train(
            tmp_path / "next", labelled(80, 2), "model=encoder", f"model.from={tuned.folder}/model", *LABELS
        )


def with_hidden_faults(count):
    """Records whose rating also falls with a fault that only the system's score shows."""
    rng, records = Random(0), with_labels(labelled(count, 3), "rating")
    for record in records:
        [hypothesis] = record["hypotheses"]
        hypothesis["score"] = -rng.random()
        hypothesis["rating"] += 80 * hypothesis["score"]
    return records


def test_a_regressor_joins_the_systems_score_to_the_network(run, tmp_path):
    keys = (
        "model=encoder",
        f"model.from={run.folder}/model",
        "model.regression=true",
        "correctness/sentence=human",
    )
    joined = train(tmp_path, with_hidden_faults(300), *keys, "trainer.max_epochs=1", "planted.share=0")
    assert joined.metrics["sentence"]["pearson"] > 0.9  # Either alone explains half of the variance.
    hypotheses = [[cemt.Hypothesis(RIGHT, score=-0.25)], [RIGHT]]
    [scored], [plain] = (joined.estimator.score([SOURCE], [each]) for each in hypotheses)
    assert (scored.head, plain.head) == ("single+scores", "single")
    assert scored.score == pytest.approx(70, abs=10) and plain.score == pytest.approx(50, abs=15)


def test_the_bound_on_precision_does_not_rest_on_a_fit_to_its_own_sentences(run, tmp_path, monkeypatch):
    """With 40 scores of pure noise and next to no penalty, a fit to 30 sentences ranks them perfectly."""
    monkeypatch.setattr("cemt.training.learners.encoder._PENALTIES", [1e-6])
    rng, records = Random(0), with_labels(labelled(300, 3), "rating")
    for record in records:
        record["hypotheses"][0] |= {
            "rating": 100 * rng.random(),
            "features": {f"f{n}": rng.random() for n in range(40)},
        }
    keys = "model=encoder", f"model.from={run.folder}/model", "correctness/sentence=human", "planted.share=0"
    noise = train(tmp_path, records, *keys, "trainer.max_epochs=1")
    held_out = noise.estimator.model.heads["single+scores"].validation
    assert noise.metrics["sentence"]["validation"]["iroc"] > 0.99
    assert roc_auc_score(held_out.correct, held_out.confidence) < 0.85


def test_the_papers_models_take_the_network_as_features(run, tmp_path):
    keys = f"resources.network={run.folder}/model", "correctness/sentence=human", "level=sentence"
    features = "features.include=[network_*,total*]", "model.heads=richest", "planted.share=0"
    stacked = train(tmp_path, with_hidden_faults(300), *keys, *features)
    assert stacked.metrics["sentence"]["iroc"] > 0.93
    assert stacked.metrics["sentence"]["importance"]["network_quality"] > 0
    right, wrong = stacked.estimator.score(
        [SOURCE] * 2, [[cemt.Hypothesis(text, score=-0.2)] for text in (RIGHT, WRONG)]
    )
    assert right.p_correct > 0.5 > wrong.p_correct


def test_a_stopped_run_resumes_to_the_same_weights(run, encoder, tmp_path, monkeypatch, capsys):
    def stop(self, trainer, module):
        if trainer.current_epoch == 2:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Callback, "on_validation_start", stop)
        train(tmp_path, labelled(300, 0), *encoder_settings(encoder))
    resumed = train(tmp_path, labelled(300, 0), *encoder_settings(encoder))
    assert "goes on after epoch 2" in capsys.readouterr().err
    expected, weights = (each.estimator.model.resources.network.weights for each in (run, resumed))
    assert all(np.allclose(weights[name], values, atol=1e-5) for name, values in expected.items())


def test_a_saved_model_holds_none_of_the_encoders_weights_and_damage_is_named(run, tmp_path):
    description = json.loads((run.folder / "model/model.json").read_text())
    assert description["network"]["arguments"]["layers"] == [2, 3]
    assert not any("embeddings" in name for name in run.estimator.model.resources.network.weights)
    shutil.copytree(run.folder / "model", tmp_path / "model")
    (tmp_path / "model/network.safetensors").write_bytes(b"")
    with pytest.raises(cemt.InputError, match=r"network\.safetensors is not the file"):
        cemt.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model.tuning=lora"], "frozen, adapters, whole"),
        (["model.hidden=30"], "multiple of 4"),
        (["+model.planted.typo=1"], "A kind under model.planted"),
        (["experiment=paper"], "goes with none of"),
        (["resources.encoder=multilingual"], "resources.network=multilingual"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(cemt.InputError, match=message):
        config_of(["model=encoder", *settings])


def test_what_cannot_be_gone_on_from_is_refused(run, tmp_path):
    with pytest.raises(cemt.InputError, match="has no network"):
        train(tmp_path, labelled(80, 0), "model=encoder", f"model.from={FIXTURES}/format-4/gru")
    with pytest.raises(cemt.InputError, match=r"with model\.from does not use model\.hidden"):
        train(tmp_path, labelled(80, 0), "model=encoder", f"model.from={run.folder}/model", "model.hidden=8")


def test_recalibrating_on_post_edits_gives_a_bound_on_precision(run, tmp_path):
    records = labelled(400, 4)
    file = jsonl(tmp_path / "in.jsonl", [record | with_labels([record])[0] for record in records])
    command = "evaluate", run.folder / "model", "--hypotheses", file, "--recalibrate", tmp_path / "new"
    assert cli(*command) == 1
    assert cli(*command, "--measure", "hter", "--threshold", 0.01) == 0
    estimator = pickle.loads(pickle.dumps(cemt.load(tmp_path / "new")))
    decisions = cemt.filter(estimator, [SOURCE] * 2, [RIGHT, WRONG], precision=0.9)
    assert decisions[0].accept and decisions[0].p_correct > 0.5 > decisions[1].p_correct
    assert "HTER is at most 0.01" in estimator.model.correctness["sentence"]["definition"]


def test_a_model_of_lists_shows_the_network_only_the_hypotheses_that_are_asked_for(
    run, tmp_path, monkeypatch
):
    records = labelled(120, 5)
    for record in records:
        record["hypotheses"] = [record["hypotheses"][0]["text"], record["references"][0], WRONG]
    keys = f"resources.network={run.folder}/model", "features.include=[network_*,list_*]", "planted.share=0"
    estimator = train(tmp_path, records, *keys, "model.heads=richest", "trainer.max_epochs=1").estimator
    lists, judged, judge = [[RIGHT, WRONG], [WRONG, RIGHT]], [], EncoderModel.judge
    firsts = estimator.score([SOURCE] * 2, lists, all=True)[::2]
    monkeypatch.setattr(EncoderModel, "judge", lambda *given: judged.append(len(given[2])) or judge(*given))
    alone = estimator.score([SOURCE] * 2, lists)
    assert judged == [2] and alone[0].head == "list"
    assert [result.p_correct for result in alone] == pytest.approx([r.p_correct for r in firsts], abs=1e-4)
