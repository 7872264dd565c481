"""A frozen multilingual encoder, which measures how similar a translation is to its source.

A piece is one of the encoder's subword tokens.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cemt.corpus import Tokenizer
from cemt.corpus.escapes import unescape
from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.neural.pretrained import current_revision, load_pretrained, quiet

_MAX_CHUNK_PIECES = 256  # encoded together; a longer text is split into several chunks
_BATCH_PIECES = 1024  # in one forward pass
_BLOCK_HYPOTHESES = 512  # whose states are in memory at once
SIMILARITIES = "cosine", "precision", "recall", "precision_least", "recall_least"
DEPTHS = {"middle": 2 / 3, "last": 1.0}  # the layers that are used, as shares of the encoder's depth


class _States(NamedTuple):
    """The encoder's hidden states for one text."""

    pieces: np.ndarray  # [depths, pieces, width], as unit vectors
    mean: np.ndarray  # [depths, width]
    ends: np.ndarray  # where each piece ends in the text


class _Chunk(NamedTuple):
    """Pieces that are encoded together, with the special ones that the tokenizer puts around a text."""

    ids: list[int]
    special: list[int]  # 1 for those special pieces
    ends: list[int]  # where each piece ends in the text


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A pretrained encoder that is loaded when first used, and computes in float32 on every device.

    A saved model does not hold its weights, only its name, its `revision` and a `fingerprint` of the weights.
    """

    name: str  # on the Hugging Face hub, or a folder
    tokenizer: Tokenizer
    device: str = "cpu"
    fingerprint: str | None = None
    revision: str | None = None  # the commit on the hub; None for a folder, or for the latest commit
    _lock: Lock = field(default_factory=Lock)

    @classmethod
    def open(cls, name: str, tokenizer: Tokenizer, device: str) -> "Encoder":
        """Load the encoder that a name stands for now, and note its revision and fingerprint."""
        folder = Path(name).expanduser()
        name = str(folder.resolve()) if folder.is_dir() else name
        encoder = cls(name, tokenizer, device, revision=current_revision(name))
        object.__setattr__(encoder, "fingerprint", encoder._loaded[2])
        return encoder

    def describe(self) -> dict[str, Any]:
        """Return what a saved model records of its encoder."""
        return {"name": self.name, "revision": self.revision, "fingerprint": self.fingerprint}

    @classmethod
    def restore(cls, saved: dict[str, Any], tokenizer: Tokenizer, device: str) -> "Encoder":
        """Return the encoder that `describe` recorded. Models of cemt 0.1 have no revision."""
        return cls(saved["name"], tokenizer, device, saved["fingerprint"], saved.get("revision"))

    @cached_property
    def _loaded(self) -> tuple[Any, Any, str]:
        """The network, its tokenizer and its fingerprint.

        On a GPU, cemt 0.1 rounded the weights to the dtype that the encoder's config names. A model that was
        trained so has the fingerprint of the rounded weights, and gets those on every device.
        """
        for dtype in "float32", "auto":
            model, piece_tokenizer = load_pretrained(
                self.name, self.device, revision=self.revision, dtype=dtype
            )
            if (
                model.config.is_encoder_decoder
                or not piece_tokenizer.is_fast
                or piece_tokenizer.pad_token is None
            ):
                raise InputError(f"{self.name} is no text encoder. Give a multilingual one of BERT's kind.")
            fingerprint = _fingerprint(model)
            if self.fingerprint in (None, fingerprint):
                return model.float(), piece_tokenizer, fingerprint
            del model  # to make room for the next
        raise InputError(
            f"{self.name} is not the encoder that the model was trained with. Restore it, or train again."
        )

    def _encode(self, texts: list[str]) -> list[_States]:
        """Return each text's hidden states. Chunks are batched by length, so that there is little padding."""
        import torch

        model, tokenizer, _ = self._loaded
        max_pieces = min(
            _MAX_CHUNK_PIECES,
            tokenizer.model_max_length,
            getattr(model.config, "max_position_embeddings", _MAX_CHUNK_PIECES + 2) - 2,
        )
        chunks_by_text = _tokenize(tokenizer, texts, max_pieces)
        chunks = [chunk for text_chunks in chunks_by_text for chunk in text_chunks]
        layers = [round(depth * model.config.num_hidden_layers) for depth in DEPTHS.values()]
        lengths = np.array([len(chunk.ids) for chunk in chunks])
        chunk_states: dict[int, np.ndarray] = {}
        for rows in _batches(lengths):
            inputs = tokenizer.pad(
                {"input_ids": [chunks[row].ids for row in rows]}, padding_side="right", return_tensors="pt"
            )
            with torch.inference_mode():
                hidden = model(**inputs.to(model.device), output_hidden_states=True).hidden_states
            states = torch.stack([hidden[layer] for layer in layers], 1).cpu().numpy()
            chunk_states |= {row: padded[:, : lengths[row]] for row, padded in zip(rows, states, strict=True)}
        in_order = (chunk_states[row] for row in range(len(chunks)))
        encoded = []
        for text_chunks in chunks_by_text:
            states = np.concatenate([next(in_order) for _ in text_chunks], axis=1)
            in_text = np.concatenate([chunk.special for chunk in text_chunks]) == 0
            ends = np.concatenate([chunk.ends for chunk in text_chunks])
            encoded.append(_States(_normalised(states[:, in_text]), states.mean(1), ends[in_text]))
        return encoded

    def compare(self, sources: pa.Array, hypotheses: pa.Array) -> Arrays:
        """Compare each hypothesis with its source.

        Returns:
            `sentences` [hypotheses, depths × SIMILARITIES]: how similar the two texts are.
            `words` [words, depths]: the mean similarity of each word's pieces to their nearest source pieces.
            `vectors` [hypotheses, 2 × width]: the mean states of the hypothesis and of the source.
        """
        starts, _ = self.tokenizer.cut(hypotheses).unescaped_spans()
        sources, hypotheses = unescape(sources), unescape(hypotheses)
        rows: list[tuple[np.ndarray, ...]] = []
        for first in range(0, len(hypotheses), _BLOCK_HYPOTHESES):
            sides = [side[first : first + _BLOCK_HYPOTHESES].to_pylist() for side in (sources, hypotheses)]
            texts = list(dict.fromkeys(sides[0] + sides[1]))
            with self._lock, quiet():
                states = dict(zip(texts, self._encode(texts), strict=True))
            for row, (source, text) in enumerate(zip(*sides, strict=True), first):
                rows.append(_compare(states[source], states[text], starts[row]))
        sentences, words, vectors = zip(*rows, strict=True)
        return {
            "sentences": np.stack(sentences),
            "words": np.concatenate(words),
            "vectors": np.stack(vectors),
        }


def _fingerprint(model: Any) -> str:
    """Hash up to a thousand values of each parameter, as float32. Saved models rely on the exact result."""
    state = hashlib.sha256()
    for name, weights in model.named_parameters():
        if "pooler" not in name:  # It is unused, and random where the files lack it.
            state.update(weights.flatten()[:: weights.numel() // 1000 + 1].float().cpu().numpy().tobytes())
    return state.hexdigest()


def _tokenize(tokenizer: Any, texts: list[str], max_pieces: int) -> list[list[_Chunk]]:
    """Split each text into chunks of at most `max_pieces` pieces, special ones included.

    The tokenizer's `return_overflowing_tokens` is meant to do this, but some releases silently lose pieces.
    """
    encoded = tokenizer(texts, truncation=False, return_offsets_mapping=True, return_special_tokens_mask=True)
    columns = encoded["input_ids"], encoded["special_tokens_mask"], encoded["offset_mapping"]
    return [
        _split(_Chunk(ids, special, [end for _, end in offsets]), max_pieces, tokenizer.truncation_side)
        for ids, special, offsets in zip(*columns, strict=True)
    ]


def _split(text: _Chunk, max_pieces: int, side: str) -> list[_Chunk]:
    """Split a text's pieces into chunks, each with the special pieces. The short chunk is on that `side`."""
    if len(text.ids) <= max_pieces:
        return [text]
    first, last = text.special.index(0), len(text.ids) - text.special[::-1].index(0)
    size = max_pieces - (len(text.ids) - (last - first))
    if side == "left":
        spans = [(max(stop - size, first), stop) for stop in range(last, first, -size)]
    else:
        spans = [(start, min(start + size, last)) for start in range(first, last, size)]
    return [
        _Chunk(*(column[:first] + column[start:stop] + column[last:] for column in text))
        for start, stop in spans
    ]


def _batches(lengths: np.ndarray) -> Iterator[list[int]]:
    """Yield the indices of the chunks in batches of about `_BATCH_PIECES` pieces, longest first."""
    order = np.argsort(-lengths, kind="stable").tolist()
    while order:
        size = max(_BATCH_PIECES // max(lengths[order[0]], 1), 1)
        yield order[:size]
        order = order[size:]


def _compare(source: _States, hypothesis: _States, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return one hypothesis' part of each array of `Encoder.compare`. `starts` are those of its words.

    Pieces are matched greedily (Zhang et al., 2020). A piece belongs to the word that it ends in.
    """
    cosines = hypothesis.pieces @ source.pieces.mT
    precisions, recalls = cosines.max(2, initial=0), cosines.max(1, initial=0)
    means = [best.sum(1) / max(best.shape[1], 1) for best in (precisions, recalls)]
    minima = [best.min(1, initial=1) * bool(best.size) for best in (precisions, recalls)]
    in_word = starts.searchsorted(hypothesis.ends) - 1 == np.arange(len(starts))[:, None]  # [words, pieces]
    words = np.where(
        in_word.any(1, keepdims=True),
        in_word @ precisions.T / np.maximum(in_word.sum(1, keepdims=True), 1),
        means[0],
    )
    vector = np.concatenate([hypothesis.mean[0], source.mean[0]])
    sentence = np.stack(
        [(_normalised(hypothesis.mean) * _normalised(source.mean)).sum(1), *means, *minima], 1
    ).ravel()
    return sentence.astype(np.float32), words.astype(np.float32), vector.astype(np.float16)
