"""Running the encoder and the network over texts, and giving their outputs to the texts' words."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from cemt.corpus import Tokenizer
from cemt.corpus.escapes import unescape
from cemt.files.arrays import Arrays
from cemt.neural.batches import Encode, Pair, PairPassages, encoded
from cemt.neural.frozen_encoder import by_size
from cemt.neural.network import Judgement, QualityNetwork
from cemt.neural.pieces import Pieces, PieceTokenizer
from cemt.ops.ragged import Ragged
from cemt.ops.runs import runs_of_size
from cemt.process import release_freed_memory

_BLOCK_CHARACTERS = 60_000  # of the pairs whose states are in memory at once
_BATCH_PIECES = {"cpu": 1024, "cuda": 32_768}
_NO_PIECE = 3.0  # the logit of a word that the encoder does not see, such as a tag


def pieces_of(texts: Sequence[str], tokenizer: PieceTokenizer) -> dict[str, Pieces]:
    """Cut each distinct text into pieces, with its escapes, such as `&amp;`, undone."""
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, tokenizer(unescape(pa.array(distinct, pa.string())).to_pylist()), strict=True))


@torch.inference_mode()
def judge_pairs(network: QualityNetwork, pairs: Sequence[Pair], device: torch.device) -> Judgement:
    """Return the judgement of each pair, and those of the pieces of all sources and translations in turn."""
    passages = PairPassages(pairs)
    of_passages, of_pieces = torch.empty(2, len(passages.sizes)), torch.empty(2, passages.offsets[-1])
    for rows in by_size(passages.sizes, _BATCH_PIECES[device.type]):
        batch = passages.batch(rows)
        judgement = network.judge(batch.to(device))
        of_passages[:, rows] = torch.stack(judgement[:2]).cpu()
        of_pieces[:, batch.indices[batch.mask]] = torch.stack(judgement[2:]).cpu()[:, batch.mask]
    numbers = torch.tensor([number for number, _ in passages.passages])
    return Judgement(*of_passages, *of_pieces).of_pairs(numbers, torch.from_numpy(passages.sizes))


class Judge:
    """A network that is ready to score, with its encoder."""

    def __init__(
        self, network: QualityNetwork, tokenizer: PieceTokenizer, encode: Encode, device: torch.device
    ) -> None:
        self.network, self.tokenizer, self.encode, self.device = (
            network.to(device).eval(),
            tokenizer,
            encode,
            device,
        )

    def __call__(self, sources: pa.Array, translations: pa.Array, tokenizer: Tokenizer) -> Arrays:
        """Return the arrays of `EncoderModel.judge`."""
        sizes = np.asarray(pc.add(pc.utf8_length(sources), pc.utf8_length(translations)))
        runs = runs_of_size(sizes, _BLOCK_CHARACTERS)
        blocks = []
        for run in runs:
            blocks.append(self._judge_block(sources[run], translations[run], tokenizer))
            if len(runs) > 1:
                release_freed_memory()
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _judge_block(self, sources: pa.Array, translations: pa.Array, tokenizer: Tokenizer) -> Arrays:
        texts = [
            text for pair in zip(sources.to_pylist(), translations.to_pylist(), strict=True) for text in pair
        ]
        pieces = list(map(pieces_of(texts, self.tokenizer).__getitem__, texts))
        states = list(map(encoded(pieces, self.encode).__getitem__, pieces))
        judgement = judge_pairs(self.network, list(zip(states[::2], states[1::2], strict=True)), self.device)
        logits = np.split(judgement.piece_logits.numpy(), np.cumsum(list(map(len, pieces)))[:-1])
        return {
            "logit": judgement.logits.numpy(),
            "quality": judgement.quality.numpy(),
            "intact": judgement.intact.numpy(),
            "source_words": _of_words(pieces[::2], logits[::2], *tokenizer.cut(sources).unescaped_spans()),
            "words": _of_words(pieces[1::2], logits[1::2], *tokenizer.cut(translations).unescaped_spans()),
        }


def _of_words(
    texts: Sequence[Pieces], logits: Sequence[np.ndarray], starts: Ragged, ends: Ragged
) -> np.ndarray:
    """Return for each word of the texts the mean logit of the pieces that overlap it."""
    means = []
    for row, (text, piece_logits) in enumerate(zip(texts, logits, strict=True)):
        words, pieces = text.overlapping(starts[row], ends[row])
        counts, sums = (
            np.bincount(words, weights, len(starts[row])) for weights in (None, piece_logits[pieces])
        )
        means.append(np.where(counts > 0, sums / np.maximum(counts, 1), _NO_PIECE))
    return np.concatenate(means, dtype=np.float32)
