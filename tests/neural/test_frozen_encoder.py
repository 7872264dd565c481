"""The frozen encoder against transformers, its cache, and how its files are found."""

import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
from transformers import AutoModel, XLMRobertaConfig, XLMRobertaForMaskedLM

from cemt import InputError
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.frozen_encoder import FrozenEncoder
from cemt.neural.int8 import Int8Linear, has_int8
from cemt.neural.state_cache import StateCache
from support.bilingual import bilingual_encoder, labelled
from support.runs import cli

TEXTS = [record["source"] for record in labelled(40, 0)]
needs_int8 = pytest.mark.skipif(not has_int8(), reason="This processor has no fast int8.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return bilingual_encoder(tmp_path_factory.mktemp("encoder"))


def encoder_of(folder, precision=None):
    return FrozenEncoder(EncoderFiles.open(str(folder)), [0, 2, 3], precision=precision)


def sentences_of(encoder):
    return [text.ids for text in encoder.tokenizer(TEXTS)]


def floats(states):
    return states["values"] * states["scales"]


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float32", 0.02), ("bfloat16", 0.08), pytest.param("int8", 0.04, marks=needs_int8)],
)
def test_the_states_are_those_of_transformers(folder, tmp_path, kind, precision, tolerance):
    if kind == "xlm-roberta":  # Its positions start later, and its files hold a whole language model.
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 24}
        config = XLMRobertaConfig(vocab_size=80, initializer_range=0.05, **sizes)
        XLMRobertaForMaskedLM(config).save_pretrained(tmp_path)
        folder = shutil.copy(folder / "tokenizer.json", tmp_path) and tmp_path
    encoder, peer = encoder_of(folder, precision), AutoModel.from_pretrained(folder).eval()
    sentences = sentences_of(encoder)[:8]
    for ids, states in zip(sentences, encoder(sentences), strict=True):
        hidden = peer(
            torch.tensor([[*ids, encoder.tokenizer.end_id]]), output_hidden_states=True
        ).hidden_states
        expected = torch.stack([hidden[layer][0, :-1] for layer in (0, 2, 3)], 1).detach().numpy()
        assert np.abs(floats(states) - expected).max() < tolerance


@needs_int8
def test_int8_is_near_float32_for_rows_of_any_size():
    torch.manual_seed(0)
    linear, rows = (
        torch.nn.Linear(256, 64, bias=True),
        torch.randn(5, 256) * torch.logspace(-3, 3, 5)[:, None],
    )
    with torch.no_grad():
        errors = (Int8Linear(linear)(rows) - linear(rows)).norm(dim=1) / (linear(rows) - linear.bias).norm(
            dim=1
        )
    assert errors.max() < 0.02


@needs_int8
def test_a_sentence_gets_exactly_the_same_states_alone(folder):
    encoder = encoder_of(folder)
    sentences = sentences_of(encoder)
    for ids, states in zip(sentences, encoder(sentences), strict=True):
        assert (encoder([ids])[0] == states).all()


def test_the_cache_encodes_each_sentence_once_over_runs(folder, tmp_path, monkeypatch, capsys):
    encoder = encoder_of(folder)
    sentences, encoded, encode = sentences_of(encoder), [], encoder._encode
    expected = encoder(sentences)
    monkeypatch.setattr(encoder, "_encode", lambda batch: encoded.extend(batch) or encode(batch))
    StateCache(encoder, tmp_path / "encoder-states").add(sentences[:25] * 2)
    states = StateCache(encoder, tmp_path / "encoder-states")(sentences)
    assert len(encoded) == len(set(TEXTS))
    assert np.allclose(floats(np.concatenate(states)), floats(np.concatenate(expected)), atol=0.04)
    assert cli("cache", tmp_path, "--clear") == 0 and "1 entries" in capsys.readouterr().out
    assert not list(tmp_path.rglob("*.sqlite"))


def test_a_moved_encoder_is_found_by_the_variable_and_another_is_refused(folder, tmp_path, monkeypatch):
    saved = EncoderFiles.open(str(folder)).describe() | {"name": str(tmp_path / "gone")}
    with pytest.raises(InputError, match="set CEMT_ENCODER"):
        assert EncoderFiles(**saved).folder
    monkeypatch.setenv("CEMT_ENCODER", str(folder))
    assert EncoderFiles(**saved).folder == folder
    monkeypatch.setenv("CEMT_ENCODER", str(bilingual_encoder(tmp_path, seed=1)))
    with pytest.raises(InputError, match="is not the encoder"):
        assert EncoderFiles(**saved).folder


def test_a_download_states_its_size_first_and_takes_the_pinned_revision(folder, monkeypatch, capsys):
    calls = []

    def download(name, file, revision):
        calls.append((revision, capsys.readouterr().err))
        return folder / file

    metadata = SimpleNamespace(size=1_883_734_344, commit_hash="b" * 40)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: metadata)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert EncoderFiles("some/encoder", "a" * 40).folder == folder
    assert {revision for revision, _ in calls} == {"a" * 40} and "1.9 GB" in calls[0][1]


def test_without_a_connection_the_message_says_what_to_do(monkeypatch):
    def offline(url):
        raise ConnectionError("Name or service not known")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    with pytest.raises(
        InputError, match=rf"hf download some/encoder .*--revision {'a' * 40} .*CEMT_ENCODER=FOLDER"
    ):
        assert EncoderFiles("some/encoder", "a" * 40).folder


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", b"cut off", "is damaged"),
        ("tokenizer.json", b"{", "is damaged"),
        ("config.json", b'{"model_type": "t5"}', "of the type t5"),
        ("config.json", b"{", "is damaged"),
    ],
)
def test_unusable_files_are_named(folder, tmp_path, name, content, message):
    shutil.copytree(folder, tmp_path / "copy")
    (tmp_path / "copy" / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        assert encoder_of(tmp_path / "copy").tokenizer
