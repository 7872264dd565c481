"""A trained network with its encoder, as a saved model holds it. torch is imported on first use."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cemt.corpus import Tokenizer
from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.neural.encoder_files import EncoderFiles

if TYPE_CHECKING:
    from cemt.neural.judge import Judge
    from cemt.neural.network import QualityNetwork


@dataclass(frozen=True, eq=False)
class EncoderModel:
    """The network that `model=encoder` trains. Its outputs are features, which a model's heads calibrate.

    Attributes:
        arguments: those of `QualityNetwork`.
        weights: all that was trained. The encoder's frozen weights stay in its files.
        words: cuts texts into the words that get a logit.
        cache_folder: where the encoder's states are stored, in training.
    """

    encoder: EncoderFiles
    arguments: Mapping[str, Any]
    weights: Arrays = field(repr=False)
    words: Tokenizer
    device: str = "cpu"
    cache_folder: Path | None = None
    _lock: Lock = field(default_factory=Lock, repr=False)

    def __reduce__(self) -> tuple:
        """Pickle the fields alone. The copy loads its encoder anew."""
        return type(self), (
            self.encoder,
            self.arguments,
            self.weights,
            self.words,
            self.device,
            self.cache_folder,
        )

    def judge(self, sources: pa.Array, translations: pa.Array) -> Arrays:
        """Judge each translation of its source.

        Returns:
            `logit`, `quality` and `intact` for each translation, as `cemt.neural.network` defines them.
            `words` and `source_words`: a logit for each word of that side.
        """
        with self._lock:
            return self._judge(sources, translations, self.words)

    @cached_property
    def _judge(self) -> "Judge":
        from cemt.neural.frozen_encoder import FrozenEncoder
        from cemt.neural.judge import Judge
        from cemt.neural.pretrained import torch_device
        from cemt.neural.state_cache import StateCache

        network = self.network()
        encoder = FrozenEncoder(self.encoder, network.state_layers, torch_device(self.device))
        encode = StateCache(encoder, self.cache_folder) if self.cache_folder else encoder
        return Judge(network, encoder.tokenizer, encode, encoder.device)

    def network(self, **changes: Any) -> "QualityNetwork":
        """Build the trained network. Changed arguments may add parts to it, which are then untrained."""
        from cemt.neural.bert import BertFiles
        from cemt.neural.network import QualityNetwork

        bert = BertFiles(self.encoder.folder)
        try:
            network = QualityNetwork(bert, **{**self.arguments, **changes})
            network.load_trained(self.weights, whole=not changes.get("tuned"))
        except (KeyError, RuntimeError, TypeError) as error:
            raise InputError(f"The model's network is damaged: {error}. Copy or train it again.") from None
        return network

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the encoder, the arguments, the weights and how words are cut."""
        state = hashlib.sha256(repr((self.encoder.fingerprint, self.arguments, self.words)).encode())
        for name in sorted(self.weights):
            state.update(self.weights[name].tobytes())
        return state.hexdigest()

    def describe(self) -> dict[str, Any]:
        """Return all but the weights, as plain data."""
        return {"encoder": self.encoder.describe(), "arguments": self.arguments}

    @classmethod
    def restore(
        cls, description: Mapping[str, Any], weights: Arrays, words: Tokenizer, device: str
    ) -> "EncoderModel":
        """Return the model that `describe` and its `weights` stand for."""
        return cls(EncoderFiles(**description["encoder"]), description["arguments"], weights, words, device)
