"""Cutting texts into sentences, and those into an encoder's pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import regex
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from cemt.corpus.tokens import MARKUP
from cemt.errors import InputError
from cemt.neural.encoder_files import TOKENIZER

MAX_SENTENCE = 200  # pieces. A longer run without a full stop is cut, as attention's cost is quadratic.
_MIN_SENTENCE = 5  # pieces. A shorter one stays with its neighbour.
_CLOSERS = r"""(?: ?[\p{Pe}\p{Pf}])*["'“]?"""
# A full stop ends no sentence after an initial, a short title such as Dr, or a number that may be an ordinal.
_FULL_STOP = r"(?<!\b(?:\p{L}|\p{Lu}\p{Ll}{1,3}|\d{1,2}))\."
_SENTENCE_END = regex.compile(
    rf"(?:{_FULL_STOP}|[!?…]){_CLOSERS}(?=\s++[^\p{{Ll}},.!?])|[。！？।॥؟۔។።]++{_CLOSERS}|\n"
)
# LaBSE has no piece for these marks.
_PLAIN_MARKS = {"[“”„‟]": '"', "[‘’‚‛`]": "'", "[–—―]": "-", "…": "..."}
_LONGEST_WORD = 100  # characters. WordPiece gives up on more, as in a line of Thai or Khmer.


@dataclass(frozen=True, eq=False)
class Pieces:
    """One text's pieces. Each of its sentences starts with the encoder's [CLS], which covers no character."""

    ids: np.ndarray
    spans: np.ndarray  # [pieces, 2]: where each starts and ends in the text
    sentence_offsets: np.ndarray  # into the pieces

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def sentences(self) -> list[np.ndarray]:
        """The ids of each sentence."""
        return [self.ids[start:end] for start, end in pairwise(self.sentence_offsets)]

    def overlapping(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair of a span of the text and a piece that share a character, as two index arrays."""
        in_text = np.flatnonzero(self.spans[:, 0] < self.spans[:, 1])
        first = self.spans[in_text, 1].searchsorted(starts, "right")
        counts = np.maximum(self.spans[in_text, 0].searchsorted(ends) - first, 0) * (starts < ends)
        spans = np.arange(len(starts)).repeat(counts)
        return spans, in_text[np.arange(len(spans)) + (first - counts.cumsum() + counts)[spans]]


class PieceTokenizer:
    """An encoder's tokenizer. It never truncates, and reads a `[SEP]` in the text as plain characters."""

    def __init__(self, folder: Path, max_length: int) -> None:
        try:
            self._tokenizer = tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception as error:  # The library raises no narrower type.
            raise InputError(f"{folder / TOKENIZER} is damaged: {error}. Download it again.") from None
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        marks = [normalizers.Replace(Regex(pattern), plain) for pattern, plain in _PLAIN_MARKS.items()]
        tokenizer.normalizer = normalizers.Sequence(
            [*filter(None, [normalizers.NFC(), *marks, tokenizer.normalizer])]
        )
        shorten = pre_tokenizers.Split(Regex(f".{{1,{_LONGEST_WORD}}}"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [tokenizer.pre_tokenizer, shorten])])
        if len(special_ids := tokenizer.encode("").ids) != 2:
            raise InputError(
                f"{folder / TOKENIZER} does not mark a text's start and end. Give another encoder."
            )
        self.start_id, self.end_id = special_ids
        self._max_sentence = min(MAX_SENTENCE, max_length - 2)

    def __call__(self, texts: Sequence[str]) -> list[Pieces]:
        """Cut each text. Tags such as `<b>` get no pieces: they are for the checks to judge."""
        texts = [MARKUP.sub(_blank_tag, text) if "<" in text else text for text in texts]
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return [
            self._in_sentences(text, np.array(encoding.ids, np.int32), np.array(encoding.offsets, np.int32))
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def _in_sentences(self, text: str, ids: np.ndarray, spans: np.ndarray) -> Pieces:
        spans, cuts = spans.reshape(-1, 2), [0]
        for end in _SENTENCE_END.finditer(text):
            cut = int(spans[:, 1].searchsorted(end.end(), "right"))
            if min(cut - cuts[-1], len(ids) - cut) >= _MIN_SENTENCE:
                cuts.append(cut)
        starts = np.concatenate(
            [
                np.linspace(start, end, max(-((start - end) // self._max_sentence), 1), False, dtype=np.int64)
                for start, end in pairwise([*cuts, len(ids)])
            ]
        )
        offsets = np.append(starts + np.arange(len(starts)), len(ids) + len(starts))
        return Pieces(np.insert(ids, starts, self.start_id), np.insert(spans, starts, 0, axis=0), offsets)


def _blank_tag(markup: regex.Match) -> str:
    return " " * len(markup[0]) if markup[0].startswith("<") else markup[0]
