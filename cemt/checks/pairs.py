"""What a check is given: many translations, with their sources and languages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks.inline.prose import without_inline
from cemt.corpus.languages import Languages
from cemt.corpus.tokens import is_blank
from cemt.ops.caching import cached_attribute


@dataclass(frozen=True, eq=False)
class Side:
    """The sources, or the translations. The hypotheses of a list share one source, which is held once."""

    texts: pa.Array  # as they were given
    language: str | None  # a BCP 47 tag
    text_of: np.ndarray  # for each pair, its row of `texts`

    @cached_attribute
    def prose(self) -> pa.Array:
        """The texts with spaces in place of tags, placeholders and URLs. Offsets are those of `texts`."""
        return without_inline(self.texts)

    @cached_attribute
    def strings(self) -> list[str]:
        """`texts` as Python strings."""
        return self.texts.to_pylist()

    @cached_attribute
    def prose_strings(self) -> list[str]:
        """`prose` as Python strings."""
        return self.prose.to_pylist()

    @cached_attribute
    def blank(self) -> np.ndarray:
        """A mask of the pairs that have no text on this side."""
        return is_blank(self.texts)[self.text_of]

    def has(self, pattern: str, *, prose: bool = False) -> np.ndarray:
        """Return a mask of the pairs whose text, or its `prose`, matches a regular expression of RE2's."""
        return np.asarray(pc.match_substring_regex(self.prose if prose else self.texts, pattern))[
            self.text_of
        ]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Translations with their sources. A source that is not given is blank.

    A check is quick if it finds the few suspects with array operations, and reads only those in Python.
    """

    source: Side
    target: Side
    cut_off: np.ndarray | None = None  # a mask of those that the system stopped at its length limit

    @classmethod
    def of(
        cls,
        sources: pa.Array | Sequence[str] | None,
        translations: pa.Array | Sequence[str],
        languages: Languages,
        source_of: np.ndarray | None = None,
    ) -> "Pairs":
        """Pair up texts. `source_of` has each translation's row of `sources`, unless they are parallel."""
        rows = np.arange(len(translations))
        if sources is None:
            sources = [""]
            source_of = np.zeros_like(rows)
        return cls(
            Side(pa.array(sources, pa.string()), languages.source, rows if source_of is None else source_of),
            Side(pa.array(translations, pa.string()), languages.target, rows),
        )

    def __len__(self) -> int:
        return len(self.target.texts)

    def each(self, mask: np.ndarray | None = None, *, prose: bool = False) -> Iterator[tuple[int, str, str]]:
        """Yield the row, source and translation of the pairs of a mask, or of all.

        With `prose`, the texts have spaces in place of their tags, placeholders and URLs.
        """
        rows = range(len(self)) if mask is None else np.flatnonzero(mask).tolist()
        if rows:
            sources, translations = (
                side.prose_strings if prose else side.strings for side in (self.source, self.target)
            )
            for row, source in zip(rows, self.source.text_of[rows].tolist(), strict=True):
                yield row, sources[source], translations[row]
