"""A saved model finds the encoder that it was trained with, on any device and after the hub has moved on."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from transformers import BertModel

from cemt import InputError
from cemt.corpus import Tokenizer
from cemt.resources import Encoder
from support.encoders import compare, tiny

NAME, FIRST, SECOND = "someone/encoder", "1" * 40, "2" * 40


def results(encoder):
    return compare(encoder, ("a dog sees the tree", "the cats zzz."))["sentences"]


def restored(saved, device="cpu"):
    return Encoder.restore(json.loads(json.dumps(saved)), Tokenizer(), device)


def old_fingerprint(model):
    """What cemt 0.1 saved of a loaded network."""
    samples = [
        weights.detach().flatten()[:: weights.numel() // 1000 + 1].float().numpy().tobytes()
        for name, weights in model.named_parameters()
        if "pooler" not in name
    ]
    return hashlib.sha256(b"".join(samples)).hexdigest()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Make a commit the latest of NAME, in a cache of the hub that is used offline. Give its folder."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / f"models--{NAME.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)

    def publish(commit, seed):
        (repository / "refs/main").write_text(commit)
        return tiny(repository / "snapshots" / commit, seed)

    return publish


@pytest.fixture
def pretend_gpu(monkeypatch):
    """Accept the device cuda, but leave the network on the CPU."""
    monkeypatch.setattr("cemt.neural.pretrained.torch_device", lambda device: device)
    monkeypatch.setattr(BertModel, "to", lambda model, device: model)


def with_dtypes(folder, stored, named):
    """An encoder whose file holds one dtype, and whose config names another or none."""
    BertModel.from_pretrained(tiny(folder), dtype=getattr(torch, stored)).save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"dtype": named}))
    return str(folder)


DTYPES = pytest.mark.parametrize(
    ("stored", "named"),
    [
        ("float32", "float32"),
        ("float32", "float16"),
        ("float32", "bfloat16"),
        ("float16", "bfloat16"),
        ("float16", "float16"),
        ("bfloat16", None),
    ],
)


def test_the_saved_revision_is_loaded_after_the_hub_has_moved_on(publish):
    first = publish(FIRST, seed=0)
    trained = Encoder.open(NAME, Tokenizer(), "cpu")
    saved = trained.describe()
    assert saved == {"name": NAME, "revision": FIRST, "fingerprint": trained.fingerprint}

    second = publish(SECOND, seed=1)
    pieces = (second / "tokenizer.json").read_text()
    (second / "tokenizer.json").write_text(pieces.replace('"dog"', '"hound"'))
    assert np.array_equal(results(restored(saved)), results(trained))
    assert restored(saved).describe() == saved
    assert Encoder.open(NAME, Tokenizer(), "cpu").revision == SECOND

    shutil.rmtree(first)
    with pytest.raises(InputError, match=f"hf download {NAME} --revision {FIRST}"):
        results(restored(saved))


def test_a_model_without_a_revision_gets_the_latest_if_the_weights_match(publish):
    saved = {"name": NAME, "fingerprint": old_fingerprint(BertModel.from_pretrained(publish(FIRST, seed=0)))}
    publish(SECOND, seed=0)
    assert np.array_equal(results(restored(saved)), results(Encoder.open(NAME, Tokenizer(), "cpu")))
    publish("3" * 40, seed=1)
    with pytest.raises(InputError, match="not the encoder"):
        results(restored(saved))


def test_a_folder_has_no_revision_even_within_the_hubs_cache(publish):
    assert Encoder.open(str(publish(FIRST, seed=0)), Tokenizer(), "cpu").describe()["revision"] is None


@pytest.mark.parametrize("name", ["someone/absent", "/no/such/folder"])
def test_an_unknown_name_is_explained(publish, name):
    with pytest.raises(InputError, match=f"Cannot load the model {name}: .*Give the name"):
        Encoder.open(name, Tokenizer(), "cpu")


@DTYPES
def test_every_device_has_the_same_weights_and_fingerprint(tmp_path, pretend_gpu, stored, named):
    folder = with_dtypes(tmp_path, stored, named)
    on_cpu, on_gpu = (Encoder.open(folder, Tokenizer(), device) for device in ("cpu", "cuda"))
    assert on_cpu.describe() == on_gpu.describe()
    assert on_cpu.fingerprint == old_fingerprint(BertModel.from_pretrained(folder, dtype="float32"))
    assert np.array_equal(results(on_cpu), results(on_gpu))


@DTYPES
@pytest.mark.parametrize("loaded_as", ["float32", "auto"], ids=["trained_on_cpu", "trained_on_gpu"])
def test_an_old_model_gets_the_weights_it_was_trained_with(tmp_path, pretend_gpu, stored, named, loaded_as):
    folder = with_dtypes(tmp_path / "encoder", stored, named)
    network = BertModel.from_pretrained(folder, dtype=loaded_as)
    saved = {"name": folder, "fingerprint": old_fingerprint(network)}
    network.float().save_pretrained(tiny(tmp_path / "as_trained"))
    expected = results(Encoder.open(str(tmp_path / "as_trained"), Tokenizer(), "cpu"))
    for encoder in restored(saved), restored(saved, "cuda"), restored(restored(saved).describe()):
        assert results(encoder) == pytest.approx(expected, abs=1e-6)
        assert encoder.fingerprint == saved["fingerprint"]
