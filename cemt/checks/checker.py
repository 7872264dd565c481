"""Running the checks with a user's settings."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from cemt.checks import registry
from cemt.checks.critical import Critical
from cemt.checks.findings import Finding
from cemt.checks.identification.tags import code_of, english
from cemt.checks.pairs import Pairs
from cemt.checks.results import Checked
from cemt.corpus import Batch, Lists, Tokenizer
from cemt.corpus.languages import Languages
from cemt.errors import InputError


@dataclass(frozen=True)
class Checker:
    """Runs the checks with a user's languages and ignored checks."""

    languages: Languages = field(default_factory=Languages)
    ignored: frozenset[str] = frozenset()  # names of checks to skip, and kinds of findings to drop
    tokenizer: Tokenizer = field(default_factory=Tokenizer)  # the one that the batches were made with
    given: Languages = field(default_factory=Languages)  # those that the user named, which overrule a file's

    @classmethod
    def named(cls, source: str | None, target: str | None, ignore: Iterable[str] = ()) -> "Checker":
        """Build a checker from a user's language tags and names to ignore, after validating them."""
        languages = Languages(source, target)
        for tag in filter(None, (source, target)):
            # Every code of two letters has a name, but many of three have none.
            if len(code := code_of(tag)) == 2 and code not in english().languages:
                raise InputError(
                    f"The tag {tag!r} names no language. It must be a BCP 47 tag, such as zh, ja or uk."
                )
        ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
        _validate_ignored(ignored)
        return cls(languages, ignored, given=languages)

    def for_input(self, declared: Languages | None) -> "Checker":
        """Return the checker for a file that may declare its languages."""
        if declared is None:
            return self
        return replace(self, languages=self.given.filled_from(declared).filled_from(self.languages))

    def of_hypotheses(
        self,
        lists: Lists | Batch,
        hypotheses: np.ndarray,
        sources: pa.Array | None,
        source_of: np.ndarray | None = None,
        texts: pa.Array | None = None,
    ) -> Checked:
        """Check some of the hypotheses of lists.

        Args:
            source_of: each one's row of `sources`, if they do not go one to one.
            texts: edited versions of them, to check in their place.
        """
        translations = lists.texts.take(hypotheses) if texts is None else texts
        pairs = Pairs.of(sources, translations, self.languages, source_of)
        if lists.cut_off is not None:
            pairs = replace(pairs, cut_off=lists.cut_off[hypotheses])
        findings = registry.run_checks(pairs, self.ignored)
        if lists.places is not None:  # A localisation file may make some placeholders optional.
            findings = _without_optional(findings, pairs, lists.places.field("optional").take(hypotheses))
        return Checked(translations, findings)

    def of_batch(self, batch: Batch, hypotheses: np.ndarray) -> tuple[Checked, Critical]:
        """Check some of a batch's hypotheses. Return their findings, and what the critical ones cover."""
        lists, source_of = np.unique(batch.lists.rows[hypotheses], return_inverse=True)
        sources = None if batch.source_texts is None else batch.source_texts.take(lists)
        checked = self.for_input(batch.languages).of_hypotheses(batch, hypotheses, sources, source_of)
        return checked, Critical.of(checked, batch, hypotheses, self.tokenizer)


def _without_optional(
    findings: dict[int, list[Finding]], pairs: Pairs, optional: pa.Array
) -> dict[int, list[Finding]]:
    """Drop the findings that an optional placeholder is lost or added."""

    def is_optional(row: int, finding: Finding) -> bool:
        if finding.kind != "markup" or not (placeholders := optional[row].as_py()):
            return False
        lost = pairs.source.strings[pairs.source.text_of[row]][finding.source_start : finding.source_end]
        return lost + pairs.target.strings[row][finding.start : finding.end] in placeholders.split()

    kept = {
        row: [finding for finding in found if not is_optional(row, finding)]
        for row, found in findings.items()
    }
    return {row: found for row, found in kept.items() if found}


def _validate_ignored(ignored: frozenset[str]) -> None:
    """Refuse a name that is no check or kind. Only warn if it may be a plug-in's undeclared kind."""
    checks = registry.CHECKS
    names = dict.fromkeys(name for check in checks for name in (check.name, *(check.kinds or ())))
    undeclared = [check.name for check in checks if check.kinds is None]
    for name in sorted(ignored - names.keys()):
        if not undeclared:
            raise InputError(f"A check to ignore must be one of {', '.join(names)}, not {name!r}.")
        logging.getLogger("cemt").warning(
            f"No check is named {name!r}, so it is taken for a kind of finding of {' or '.join(undeclared)}. "
            f"The known names are {', '.join(names)}."
        )
