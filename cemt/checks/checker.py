"""Running the checks with a user's settings."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cemt.checks.critical import Critical
from cemt.checks.identification.tags import code_of, english
from cemt.checks.languages import Languages
from cemt.checks.pairs import Pairs
from cemt.checks.registry import CHECKS, run_checks
from cemt.checks.results import Checked
from cemt.corpus import Batch, Tokenizer
from cemt.errors import InputError


@dataclass(frozen=True)
class Checker:
    languages: Languages = field(default_factory=Languages)
    ignored: frozenset[str] = frozenset()  # the checks that are not run, by name
    tokenizer: Tokenizer = field(default_factory=Tokenizer)  # which has cut the batches

    @classmethod
    def named(cls, source: str | None, target: str | None, ignore: Iterable[str] = ()) -> "Checker":
        """From a user's own language tags and names of checks, which must exist."""
        languages, ignored = (
            Languages(source, target),
            frozenset([ignore] if isinstance(ignore, str) else ignore),
        )
        for tag in filter(None, (source, target)):
            # Every code of two letters has a name, but many of three have none.
            if len(code := code_of(tag)) == 2 and code not in english().languages:
                raise InputError(
                    f"The tag {tag!r} names no language. It must be a BCP 47 tag, such as zh, ja or uk."
                )
        names = [check.__name__ for check in CHECKS]
        for name in sorted(ignored - {*names}):
            raise InputError(f"A check to ignore must be one of {', '.join(names)}, not {name!r}.")
        return cls(languages, ignored)

    def of_texts(
        self, sources: pa.Array | None, translations: pa.Array, source_of: np.ndarray | None = None
    ) -> Checked:
        """`source_of` has each translation's row of `sources`, if they do not go one to one."""
        pairs = Pairs.of(sources, translations, self.languages, source_of)
        return Checked(translations, run_checks(pairs, self.ignored))

    def of_batch(self, batch: Batch, hypotheses: np.ndarray) -> tuple[Checked, Critical]:
        """The findings of some hypotheses, and what the critical ones cover."""
        lists, source_of = np.unique(batch.lists.rows[hypotheses], return_inverse=True)
        sources = None if batch.source_texts is None else batch.source_texts.take(lists)
        checked = self.of_texts(sources, batch.texts.take(hypotheses), source_of)
        return checked, Critical.of(checked, batch, hypotheses, self.tokenizer)
