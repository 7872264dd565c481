"""A frozen multilingual encoder, and what it says of a translation beside its source."""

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
from cemt.resources.pretrained import current_revision, load_pretrained, quiet

_WINDOW = 256  # pieces encoded together; a longer text is cut into several such runs
_BATCH_PIECES, _HYPOTHESES = 1024, 512  # at a time
SIMILARITIES = "cosine", "precision", "recall", "precision_least", "recall_least"
DEPTHS = {"middle": 2 / 3, "last": 1.0}


class _States(NamedTuple):
    pieces: np.ndarray  # [depths, pieces, width], each of length 1
    mean: np.ndarray  # [depths, width]
    ends: np.ndarray  # where each piece ends in the text


class _Run(NamedTuple):
    """Pieces that are encoded together, with the special ones that the tokenizer puts around a text."""

    ids: list[int]
    special: list[int]  # 1 for those special pieces
    ends: list[int]  # where each piece ends in the text


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A pretrained encoder that is loaded when first used, and computes in float32 on every device.

    A model saves not its weights but its name, its `revision`, and a `fingerprint` to know the weights by.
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
        """What a saved model records of its encoder."""
        return {"name": self.name, "revision": self.revision, "fingerprint": self.fingerprint}

    @classmethod
    def restore(cls, saved: dict[str, Any], tokenizer: Tokenizer, device: str) -> "Encoder":
        """The encoder that `describe` recorded. Models of cemt 0.1 have no revision."""
        return cls(saved["name"], tokenizer, device, saved["fingerprint"], saved.get("revision"))

    @cached_property
    def _loaded(self) -> tuple[Any, Any, str]:
        """The network, its tokenizer and its fingerprint.

        On a GPU, cemt 0.1 rounded the weights to the dtype that the encoder's config names. A model that was
        trained so has the fingerprint of the rounded weights, and gets those on every device.
        """
        for dtype in "float32", "auto":
            model, pieces = load_pretrained(self.name, self.device, revision=self.revision, dtype=dtype)
            if model.config.is_encoder_decoder or not pieces.is_fast or pieces.pad_token is None:
                raise InputError(f"{self.name} is no text encoder. Give a multilingual one of BERT's kind.")
            fingerprint = _fingerprint(model)
            if self.fingerprint in (None, fingerprint):
                return model.float(), pieces, fingerprint
            del model  # to make room for the next
        raise InputError(
            f"{self.name} is not the encoder that the model was trained with. Restore it, or train again."
        )

    def _encode(self, texts: list[str]) -> list[_States]:
        """Runs of pieces go through the model in order of length, so that little is padding."""
        import torch

        model, tokenizer, _ = self._loaded
        most = min(
            _WINDOW,
            tokenizer.model_max_length,
            getattr(model.config, "max_position_embeddings", _WINDOW + 2) - 2,
        )
        runs_by_text = _tokenize(tokenizer, texts, most)
        runs = [run for text_runs in runs_by_text for run in text_runs]
        layers = [round(depth * model.config.num_hidden_layers) for depth in DEPTHS.values()]
        lengths = np.array([len(run.ids) for run in runs])
        found: dict[int, np.ndarray] = {}
        for rows in _batches(lengths):
            inputs = tokenizer.pad(
                {"input_ids": [runs[row].ids for row in rows]}, padding_side="right", return_tensors="pt"
            )
            with torch.inference_mode():
                hidden = model(**inputs.to(model.device), output_hidden_states=True).hidden_states
            states = torch.stack([hidden[layer] for layer in layers], 1).cpu().numpy()
            found |= {row: padded[:, : lengths[row]] for row, padded in zip(rows, states, strict=True)}
        encoded, in_order = [], (found[row] for row in range(len(runs)))
        for text_runs in runs_by_text:
            states = np.concatenate([next(in_order) for _ in text_runs], axis=1)
            in_text = np.concatenate([run.special for run in text_runs]) == 0
            ends = np.concatenate([run.ends for run in text_runs])
            encoded.append(_States(_unit(states[:, in_text]), states.mean(1), ends[in_text]))
        return encoded

    def compare(self, sources: pa.Array, hypotheses: pa.Array) -> Arrays:
        """Each hypothesis beside its source.

        Gives `sentences` [hypotheses, depths × SIMILARITIES], `words` [words, depths] with each word's mean
        similarity to the likest source pieces, and `vectors` [hypotheses, many].
        """
        starts, _ = self.tokenizer.cut(hypotheses).unescaped_spans()
        sources, hypotheses = unescape(sources), unescape(hypotheses)
        rows: list[tuple[np.ndarray, ...]] = []
        for first in range(0, len(hypotheses), _HYPOTHESES):
            sides = [own[first : first + _HYPOTHESES].to_pylist() for own in (sources, hypotheses)]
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


def _tokenize(tokenizer: Any, texts: list[str], most: int) -> list[list[_Run]]:
    """Cut each text into runs of at most `most` pieces, special ones included.

    The tokenizer's `return_overflowing_tokens` is meant to do this, but some releases silently lose pieces.
    """
    found = tokenizer(texts, truncation=False, return_offsets_mapping=True, return_special_tokens_mask=True)
    columns = found["input_ids"], found["special_tokens_mask"], found["offset_mapping"]
    return [
        _split(_Run(ids, special, [end for _, end in offsets]), most, tokenizer.truncation_side)
        for ids, special, offsets in zip(*columns, strict=True)
    ]


def _split(whole: _Run, most: int, side: str) -> list[_Run]:
    """Cut a text's pieces into runs that each repeat its special pieces. The short run is on that `side`."""
    if len(whole.ids) <= most:
        return [whole]
    first, last = whole.special.index(0), len(whole.ids) - whole.special[::-1].index(0)
    size = most - (len(whole.ids) - (last - first))
    if side == "left":
        spans = [(max(stop - size, first), stop) for stop in range(last, first, -size)]
    else:
        spans = [(start, min(start + size, last)) for start in range(first, last, size)]
    return [
        _Run(*(column[:first] + column[start:stop] + column[last:] for column in whole))
        for start, stop in spans
    ]


def _batches(lengths: np.ndarray) -> Iterator[list[int]]:
    order = np.argsort(-lengths, kind="stable").tolist()
    while order:
        size = max(_BATCH_PIECES // max(lengths[order[0]], 1), 1)
        yield order[:size]
        order = order[size:]


def _compare(source: _States, own: _States, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pieces are matched greedily (Zhang et al., 2020). A piece belongs to the word that it ends in."""
    cosines = own.pieces @ source.pieces.mT
    precisions, recalls = cosines.max(2, initial=0), cosines.max(1, initial=0)
    means = [best.sum(1) / max(best.shape[1], 1) for best in (precisions, recalls)]
    least = [best.min(1, initial=1) * bool(best.size) for best in (precisions, recalls)]
    holds = starts.searchsorted(own.ends) - 1 == np.arange(len(starts))[:, None]  # [words, pieces]
    words = np.where(
        holds.any(1, keepdims=True),
        holds @ precisions.T / np.maximum(holds.sum(1, keepdims=True), 1),
        means[0],
    )
    vector = np.concatenate([own.mean[0], source.mean[0]])
    sentence = np.stack([(_unit(own.mean) * _unit(source.mean)).sum(1), *means, *least], 1).ravel()
    return sentence.astype(np.float32), words.astype(np.float32), vector.astype(np.float16)
