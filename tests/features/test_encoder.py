"""The encoder's features, and what stands for vectors and bags in a network."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from sklearn.linear_model import Ridge
from tokenizers.processors import TemplateProcessing
from transformers import BertModel, BertTokenizer

import cemt
from cemt.corpus import Tokenizer
from cemt.models.priors import Prior
from cemt.resources import Encoder
from cemt.resources.encoder import _tokenize
from cemt.training import cross_projections
from cemt.training.cross_projections import Products
from support.encoders import compare, tiny
from support.judgements import GOOD, judged, lines
from support.runs import cli, metrics, predictions

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def test_similarities_equal_those_of_one_sentence_at_a_time(tmp_path):
    encoder = Encoder.open(str(tiny(tmp_path)), Tokenizer(), "cpu")
    model, tokenizer = BertModel.from_pretrained(tmp_path), BertTokenizer.from_pretrained(tmp_path)
    source, text = "a dog sees the tree", "the cats zzz."
    result = compare(encoder, ("a " * 20, "dog"), (source, text))
    with torch.no_grad():
        states = [
            model(**tokenizer(side, return_tensors="pt"), output_hidden_states=True).hidden_states
            for side in (source, text)
        ]
    for depth, layer in enumerate((2, 3)):
        of_source, of_text = (side[layer][0] for side in states)
        cosines = torch.cosine_similarity(of_text[1:-1, None], of_source[None, 1:-1], dim=2).clamp(0)
        precisions, recalls = cosines.amax(1), cosines.amax(0)
        whole = torch.cosine_similarity(of_text.mean(0), of_source.mean(0), dim=0)
        expected = torch.stack([whole, precisions.mean(), recalls.mean(), precisions.min(), recalls.min()])
        assert result["sentences"][1].reshape(2, 5)[depth] == pytest.approx(expected.numpy(), abs=1e-5)
        words = torch.stack([precisions[0], precisions[1:3].mean(), *precisions[3:]])
        assert result["words"][1:, depth] == pytest.approx(words.numpy(), abs=1e-5)
    means = torch.cat([side[2][0].mean(0) for side in states[::-1]])
    assert result["vectors"][1] == pytest.approx(means.numpy(), abs=2e-3)


def test_empty_and_long_texts(tmp_path):
    encoder, long = Encoder.open(str(tiny(tmp_path)), Tokenizer(), "cpu"), "the cat " * 100
    result = compare(encoder, ("", ""), ("a", ""), ("", "a \u200b"), (long + "tree", long + "tree"))
    assert all(np.isfinite(values).all() for values in result.values())
    assert result["words"][-201:] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("count", [27, 28, 29, 56, 57, 300])
def test_a_long_text_is_encoded_as_its_runs_would_be_alone(tmp_path, count):
    """The model has room for 28 pieces between its two special ones."""
    encoder = Encoder.open(str(tiny(tmp_path)), Tokenizer(), "cpu")
    words = np.random.default_rng(count).choice([*GOOD, "zzz", "[SEP]"], count).tolist()
    runs = [" ".join(words[start : start + 28]) for start in range(0, count, 28)]
    _, whole, *alone = encoder._encode(["", " ".join(words), *runs])
    assert whole.pieces == pytest.approx(np.concatenate([run.pieces for run in alone], axis=1), abs=1e-5)
    assert whole.ends.tolist() == (np.cumsum([len(word) + 1 for word in words]) - 1).tolist()
    mean = np.average([run.mean for run in alone], axis=0, weights=[len(run.ends) + 2 for run in alone])
    assert whole.mean == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("template", ["[CLS] $A [SEP]", "$A [SEP] [MASK]", "[CLS] $A", "$A"])
def test_runs_are_those_of_the_tokenizers_overflow(tmp_path, template, side):
    tokenizer = BertTokenizer.from_pretrained(tiny(tmp_path), truncation_side=side)
    special = [(piece, tokenizer.convert_tokens_to_ids(piece)) for piece in ("[CLS]", "[SEP]", "[MASK]")]
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(template, special_tokens=special)
    texts = ["[SEP] the cats zzz. " * 5, *("a " * count for count in range(20))]
    extras = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    expected = tokenizer(texts, truncation=True, max_length=8, return_overflowing_tokens=True, **extras)
    runs = [run for text_runs in _tokenize(tokenizer, texts, 8) for run in text_runs]
    assert [run.ids for run in runs] == expected["input_ids"]
    assert [run.special for run in runs] == expected["special_tokens_mask"]
    assert [run.ends for run in runs] == [[end for _, end in row] for row in expected["offset_mapping"]]


def test_a_multilingual_model_finds_the_wrong_word():
    try:
        encoder = Encoder.open(MULTILINGUAL, Tokenizer(), "cpu")
    except cemt.InputError as error:
        pytest.skip(str(error))
    source = "Le chien mange une pomme rouge."
    result = compare(encoder, (source, "The dog eats a red apple."), (source, "The dog eats a red bicycle."))
    assert result["sentences"][0, 0] > result["sentences"][1, 0] and result["words"][7:, 1].argmin() == 5


def test_training_and_scoring(tmp_path, write, monkeypatch, capsys):
    source, mt, _, tags, scores = zip(*judged(300), strict=True)
    files = {"source": source, "hypotheses": mt, "tags": tags, "scores": scores}
    settings = [f"data.train.{key}={write(key, lines(rows))}" for key, rows in files.items()]
    settings += [
        "data=files",
        "correctness/sentence=human",
        "correctness/word=tags",
        f"cache_dir={tmp_path}/store",
    ]
    settings += [f"resources.encoder={tiny(tmp_path / 'encoder')}", "features.include=[encoder*]"]
    log, compare = str(tmp_path / "encoded"), Encoder.compare

    def logged_compare(self, sources, texts):  # A list in memory would be part of the store's key.
        with Path(log).open("a") as file:
            print(len(sources), file=file)
        return compare(self, sources, texts)

    monkeypatch.setattr(Encoder, "compare", logged_compare)
    assert cli("train", *settings, f"hydra.run.dir={tmp_path}/run") == 0
    assert cli("train", *settings, "seed=1", f"hydra.run.dir={tmp_path}/again") == 0
    # Each run also encodes the errors that it plants in its 30 test sentences.
    encoded = list(map(int, Path(log).read_text().split()))
    assert encoded[0] == 300 and len(encoded) == 3 and metrics(tmp_path)["sentence"]["iroc"] > 0.8
    assert "encoder_vector" in metrics(tmp_path)["sentence"]["features"]

    rows, model = predictions(tmp_path, "sentence"), tmp_path / "run/model"
    results = [cemt.load(model).score([source[n]], [[mt[n]]])[0].p_correct for n in rows["id"][:5]]
    assert results == pytest.approx(rows["p_correct"][:5], abs=1e-3)
    options = "--source", tmp_path / "source", "--hypotheses", tmp_path / "hypotheses"
    assert cli("features", "--model", model, *options, "-o", tmp_path / "table") == 0
    assert len(pq.read_table(tmp_path / "table")["encoder_vector"][0]) == 32
    tiny(tmp_path / "encoder", seed=1)
    capsys.readouterr()
    assert cli("score", model, *options) == 1 and "not the encoder" in capsys.readouterr().err


def test_a_projection_is_ridge_regression_that_has_not_seen_the_row(monkeypatch):
    monkeypatch.setattr(cross_projections, "_PENALTIES", (1e4, 2))
    rng, products = np.random.default_rng(0), Products()
    vectors, blocks = (
        (rng.normal(size=(500, 6)) * [1, 2, 3, 4, 5, 6] + 9).astype(np.float16),
        np.arange(500) // 50,
    )
    targets = vectors[:, 0] + rng.normal(size=500)
    for part in np.array_split(np.arange(500), 3):
        products.add(vectors[part], targets[part], np.ones(len(part)), blocks[part])
    crossed, scaled = products.solve(), (vectors - vectors.mean(0, dtype=float)) / vectors.std(0, dtype=float)
    for trained, rows in (False, blocks >= 0), (True, blocks % 5 != 1):
        expected = Ridge(2 * 6, fit_intercept=False).fit(scaled[rows], (targets - targets.mean())[rows])
        result = crossed(vectors[50:100], blocks[50:100], np.full(50, trained))[0]
        assert result == pytest.approx(expected.predict(scaled[50:100]), abs=1e-3)


def test_a_bag_gets_the_mean_of_its_words():
    prior = Prior(np.array([-7, 5]), np.array([1, 7], np.float32), np.array([2, -1], np.float32))
    better, known = prior(np.array([[-7, 5, 9, 0], [0, 0, 0, 0]], np.int32))
    assert better == pytest.approx([(2 / 4 - 1 / 10) / 3, 0]) and known == pytest.approx(
        [np.log(2 * 8) / 3, 0]
    )
