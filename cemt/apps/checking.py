"""Running the checks alone, with no model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt import plugins
from cemt.apps.records import critical_kinds, with_origin
from cemt.checks import Checked, Checker, Finding, Languages
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.tags import code_of
from cemt.checks.identification.whole_input import check_languages, identified, in_words
from cemt.corpus import Lists
from cemt.corpus.limits import check_lists
from cemt.corpus.lists import is_list
from cemt.corpus.reading import ALL_IDS, numbered
from cemt.corpus.tokens import is_blank
from cemt.errors import InputError
from cemt.models.notices import Results
from cemt.ops.launch import prefetch_map
from cemt.ops.ragged import Ragged


def check(
    sources: Sequence[str],
    translations: Sequence[str],
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    ignore: Iterable[str] = (),
) -> Results[list[Finding]]:
    """Return what the rules find wrong with each translation, the critical findings first.

    The languages are BCP 47 tags. One that is not given is identified from all the text, as the list's
    `notices` then say. The checks that `ignore` names, such as `number`, are not run.
    """
    if not (is_list(translations) and all(isinstance(text, str) for text in translations)) or sources is None:
        raise InputError('Give the sources and their translations as lists of strings, as in ["il"], ["he"].')
    plugins.load()
    run = CheckRun(Checker.named(source_language, target_language, ignore))
    blocks = [
        run.findings(run.admit(lists), ALL_IDS)[1] for lists in Lists.runs(sources, translations).values()
    ]
    return Results((findings for checked in blocks for findings in checked.to_lists()), run.notices)


class CheckRun:
    """Checks a stream of lists: their first hypotheses, or `all`. `str` gives the counts so far."""

    def __init__(self, checker: Checker, all: bool = False) -> None:
        preload()
        self.checker = checker
        self.all = all
        self.notices: list[str] = []
        self.translations = 0
        self.hinted = 0  # translations with findings, of which none is critical
        self.critical: Counter[str] = Counter()  # translations, by the kind of their first finding
        self._languages: dict[tuple, Languages] = {}  # by file, and the languages that it declares
        self._blank = 0

    def admit(self, lists: Lists) -> Lists:
        """Validate and return a block of lists. It gets the languages to check it in."""
        check_lists(lists)
        if lists.sources is None:
            raise InputError(f"{lists.file} has no source text to check against. Give it with --source.")
        if (origin := (lists.file, lists.languages)) not in self._languages:
            self._languages[origin] = self._languages_of(lists)
        lists.languages = self._languages[origin]
        return lists

    def _languages_of(self, lists: Lists) -> Languages:
        """Return the languages that the user names, or else the file, or else those of its first block."""
        given, sources, texts = self.checker.given, lists.sources, lists.texts.take(lists.offsets[:-1])
        named = given.filled_from(lists.languages or Languages())
        languages = identified(named, sources, texts)
        is_one_language = (
            languages.source and languages.target and code_of(languages.source) == code_of(languages.target)
        )
        if is_one_language and not (lists.languages and lists.languages.target):
            # Unless it is named, one language on both sides more likely shows that nothing was translated.
            languages = Languages(named.source if named.target else languages.source, named.target)
        if lists.languages and self._languages:  # The files of a folder share their source language.
            languages = languages.filled_from(Languages(next(reversed(self._languages.values())).source))
        try:
            remedy = "Are the files swapped, or --{side}-language wrong?"
            if lists.languages:
                remedy = "If the file names the wrong one, give --{side}-language."
            check_languages(named, sources, texts, lists.file if lists.languages else "the input", remedy)
        except InputError as error:
            self.notices.append(str(error))
        # A PO file never names its source's language, and an untranslated file has no use for either.
        is_settled = (
            (named.target or is_blank(texts).all()) if lists.languages else named.source and named.target
        )
        if not is_settled:
            unchecked = "" if languages.target else ", so another language goes unnoticed"
            name = lists.file if lists.languages else "the text"
            self.notices.append(
                f"By its start, {name} is taken for {in_words(languages)}{unchecked}. "
                "To be sure, give --source-language and --target-language."
            )
        return languages

    def findings(self, lists: Lists, wanted: range) -> tuple[Ragged, Checked]:
        """Return the indices of the hypotheses that are checked in each list, and their findings.

        None is checked in a list whose index is not `wanted`.
        """
        indices = Ragged.numbering(np.diff(lists.offsets))
        is_checked = (indices.rows >= wanted.start) & (indices.rows < wanted.stop)
        if not (self.all or lists.systems):  # Among a table's systems, none ranks first.
            is_checked &= indices.positions == 0
        indices = indices.filter(is_checked)
        checker = replace(self.checker, languages=lists.languages or self.checker.languages)
        return indices, checker.of_hypotheses(lists, indices.tokens, lists.sources, indices.rows)

    def records(self, blocks: Iterable[Lists], ids: range = ALL_IDS) -> Iterator[pa.RecordBatch]:
        """Yield records of `id`, `key`, `text` and `findings`, and the columns that `with_input` adds.

        Only the lists with these `ids` are checked, but in the languages that the start of their file shows.
        """
        admitted = numbered(map(self.admit, blocks), ids.stop)
        for records in filter(len, prefetch_map(lambda block: self._records(*block, ids), admitted)):
            self._count(records)
            yield records

    def _records(self, first_id: int, lists: Lists, ids: range) -> pa.RecordBatch:
        assert lists.sources is not None  # `admit` has seen to it.
        indices, checked = self.findings(lists, range(ids.start - first_id, ids.stop - first_id))
        keys = pa.nulls(len(lists), pa.string()) if lists.keys is None else lists.keys
        columns = {"id": first_id + indices.rows, "key": keys.take(indices.rows)}
        if (self.all and lists.places is None) or lists.systems:
            columns["rank"] = indices.positions
        if lists.systems:
            columns["system"] = lists.systems.take(indices.tokens)
        columns |= {
            "text": checked.texts,
            "findings": checked.to_arrow(),
            "source": lists.sources.take(indices.rows),
        }
        return with_origin(pa.record_batch(columns), lists, indices.rows, indices.tokens)

    def _count(self, records: pa.RecordBatch) -> None:
        _, kinds = critical_kinds(records)
        self.translations += len(records)
        self._blank += len(records["id"].filter(is_blank(records["source"])).unique())
        self.critical.update(kinds)
        self.hinted += int(np.count_nonzero(records["findings"].value_lengths())) - len(kinds)

    def __str__(self) -> str:
        critical = critical_in_words(self.critical) if self.critical else "None has a critical finding."
        hints = f" Hints alone: {self.hinted:,}." if self.hinted else ""
        blank = f" Blank sources, with nothing to compare: {self._blank:,}." if self._blank else ""
        return f"Translations checked: {self.translations:,}. {critical}{hints}{blank}"


def critical_in_words(kinds: Counter[str]) -> str:
    """Describe counts by kind, as in `3 have a critical finding (number 2, markup 1).`"""
    counts = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
    return f"{kinds.total():,} {'has' if kinds.total() == 1 else 'have'} a critical finding ({counts})."
