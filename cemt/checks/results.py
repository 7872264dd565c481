"""The findings of many translations, and which translations and words the critical ones cover."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.checks.findings import FINDING, Finding
from cemt.corpus import Tokenizer
from cemt.ops.launch import lazy
from cemt.ops.ragged import Ragged, offsets_of

_LAST = 1e6  # more than any two merits differ


class Critical(NamedTuple):
    """Masks of what the critical findings of some hypotheses cover."""

    sentences: np.ndarray
    empty: np.ndarray  # the hypotheses that say nothing at all
    words: Ragged  # for each word of each hypothesis, whether it is in a finding's span

    def at(self, level: str) -> np.ndarray:
        return self.words.tokens if level == "word" else self.sentences

    def demoted(self, merits: np.ndarray) -> np.ndarray:
        """The hypotheses' merits, with those that have a critical finding last and the empty very last."""
        return merits - _LAST * self.sentences - _LAST * self.empty

    def take(self, hypotheses: np.ndarray) -> "Critical":
        return Critical(self.sentences[hypotheses], self.empty[hypotheses], self.words.take(hypotheses))

    @classmethod
    def nothing(cls, lengths: np.ndarray) -> "Critical":
        """For hypotheses of these lengths that have no finding."""
        words = Ragged(np.zeros(lengths.sum(), bool), offsets_of(lengths))
        return cls(np.zeros(len(lengths), bool), np.zeros(len(lengths), bool), words)

    @classmethod
    def join(cls, parts: list["Critical"]) -> "Critical":
        sentences, empty, words = zip(*parts, strict=True)
        return cls(np.concatenate(sentences), np.concatenate(empty), Ragged.join(words))


@dataclass(frozen=True, eq=False)
class Checked:
    """Translations with their findings."""

    texts: pa.Array
    findings: dict[int, list[Finding]]  # by row, in order, where there are any

    @lazy
    def is_critical(self) -> np.ndarray:
        """A mask of the translations that have a critical finding."""
        mask = np.zeros(len(self.texts), bool)
        mask[list(self.findings)] = [findings[0].critical for findings in self.findings.values()]
        return mask

    def to_lists(self) -> list[list[Finding]]:
        return [self.findings.get(row, []) for row in range(len(self.texts))]

    def to_arrow(self) -> pa.Array:
        """A list of findings for each translation."""
        counts = np.zeros(len(self.texts), np.int64)
        counts[list(self.findings)] = list(map(len, self.findings.values()))
        flat = [astuple(finding) for findings in self.findings.values() for finding in findings]
        return pa.LargeListArray.from_arrays(offsets_of(counts), pa.array(flat, FINDING))

    def critical(self, tokenizer: Tokenizer, lengths: np.ndarray) -> Critical:
        """`lengths` says how many words the tokenizer finds in each translation."""
        masks, rows = Critical.nothing(lengths), np.flatnonzero(self.is_critical).tolist()
        if rows:
            masks.sentences[rows] = True
            starts, ends = tokenizer.cut(self.texts.take(rows)).spans()
            for place, row in enumerate(rows):
                for finding in (finding for finding in self.findings[row] if finding.critical):
                    masks.empty[row] |= finding.kind == "empty"
                    inside = np.maximum(starts[place], finding.start) < np.minimum(ends[place], finding.end)
                    masks.words[row][inside] = True
        return masks
