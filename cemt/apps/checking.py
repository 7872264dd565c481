"""The findings alone, with no model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt import plugins
from cemt.checks import Checked, Checker, Finding, Languages
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.tags import code_of
from cemt.checks.identification.whole_input import check_languages, identified, in_words
from cemt.corpus import Lists
from cemt.corpus.limits import check_lists
from cemt.corpus.lists import is_list
from cemt.corpus.tokens import is_blank
from cemt.errors import InputError
from cemt.features.context import present
from cemt.models.notices import Results
from cemt.ops.launch import in_turn
from cemt.ops.ragged import Ragged


def check(
    sources: Sequence[str],
    translations: Sequence[str],
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    ignore: Iterable[str] = (),
) -> Results[list[Finding]]:
    """For each translation, what rules find wrong with it, the critical findings first.

    The languages are BCP 47 tags. One that is not given is identified from all the text, as the list's
    `notices` then say. The checks that `ignore` names, such as `number`, are not run.
    """
    if not (is_list(translations) and all(isinstance(text, str) for text in translations)) or sources is None:
        raise InputError('Give the sources and their translations as lists of strings, as in ["il"], ["he"].')
    plugins.load()
    run = CheckRun(Checker.named(source_language, target_language, ignore))
    found = [run.findings(run.met(lists))[1] for lists in Lists.runs(sources, translations).values()]
    return Results((findings for checked in found for findings in checked.to_lists()), run.notices)


class CheckRun:
    """Checks a stream of lists: their first hypotheses, or `all`. Its counts grow as it goes."""

    def __init__(self, checker: Checker, all: bool = False) -> None:
        preload()
        self.checker, self.all = checker, all
        self.notices: list[str] = []
        self.translations = self.hinted = 0  # the latter have hints alone
        self.critical: Counter[str] = Counter()  # translations, by the kind of their first finding
        self._sources = self._blank = 0

    def met(self, lists: Lists) -> Lists:
        """The same lists. The first of an input tell the languages that were not given."""
        check_lists(lists)
        if lists.sources is None:
            raise InputError(f"{lists.file} has no source text to check against. Give it with --source.")
        if not self._sources:
            self._learn_languages(lists.sources, lists.texts.take(lists.offsets[:-1]))
        self._sources += len(lists)
        self._blank += int(is_blank(lists.sources).sum())
        return lists

    def _learn_languages(self, sources: pa.Array, texts: pa.Array) -> None:
        given = self.checker.languages
        found = identified(given, sources, texts)
        if found.source and found.target and code_of(found.source) == code_of(found.target):
            # Unless it is given, one language on both sides more likely shows that nothing was translated.
            found = Languages(given.source if given.target else found.source, given.target)
        self.checker = replace(self.checker, languages=found)
        try:
            check_languages(
                given, sources, texts, "the input", "Are the files swapped, or --{side}-language wrong?"
            )
        except InputError as error:
            self.notices.append(str(error))
        if not (given.source and given.target):
            unchecked = "" if found.target else ", so another language goes unnoticed"
            self.notices.append(
                f"By its start, the text is taken for {in_words(found)}{unchecked}. "
                "To be sure, give --source-language and --target-language."
            )

    def findings(self, lists: Lists) -> tuple[Ragged, Checked]:
        """The hypotheses that are checked in each list, and their findings."""
        shown = Ragged.numbering(np.diff(lists.offsets))
        if not (self.all or lists.systems):  # Of a table's systems none is first.
            shown = shown.filter(shown.positions == 0)
        return shown, self.checker.of_texts(lists.sources, lists.texts.take(shown.tokens), shown.rows)

    def records(self, blocks: Iterable[Lists]) -> Iterator[pa.RecordBatch]:
        """`id`, `key`, `text` and `findings`, with `source` and any `cells` as `with_input` gives them."""
        first = 0
        for lists, shown, checked in in_turn(
            lambda lists: (lists, *self.findings(lists)), map(self.met, blocks)
        ):
            keys = pa.nulls(len(lists), pa.string()) if lists.keys is None else lists.keys
            columns = {"id": first + shown.rows, "key": keys.take(shown.rows)}
            if self.all or lists.systems:
                columns["rank"] = shown.positions
            if lists.systems:
                columns["system"] = lists.systems.take(shown.tokens)
            columns |= {
                "text": checked.texts,
                "findings": checked.to_arrow(),
                "source": present(lists.sources).take(shown.rows),
            }
            if lists.cells is not None:
                columns["cells"] = lists.cells.take(shown.tokens).to_struct_array()
            first += len(lists)
            self._count(checked)
            yield pa.record_batch(columns)

    def _count(self, checked: Checked) -> None:
        self.translations += len(checked.texts)
        self.critical.update(first.kind for first, *_ in checked.findings.values() if first.critical)
        self.hinted += len(checked.findings) - int(checked.is_critical.sum())

    def __str__(self) -> str:
        critical = critical_in_words(self.critical) if self.critical else "None has a critical finding."
        hints = f" Hints alone: {self.hinted:,}." if self.hinted else ""
        blank = f" Blank sources, with nothing to compare: {self._blank:,}." if self._blank else ""
        return f"Translations checked: {self.translations:,}. {critical}{hints}{blank}"


def critical_in_words(kinds: Counter[str]) -> str:
    """As in `3 have a critical finding (number 2, markup 1).`"""
    each = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
    return f"{kinds.total():,} {'has' if kinds.total() == 1 else 'have'} a critical finding ({each})."
