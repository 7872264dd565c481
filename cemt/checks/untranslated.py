"""The check of the kind `untranslated`: a copy of the source, or a long run of its words."""

from collections.abc import Iterator
from functools import lru_cache, partial

import regex

from cemt.checks.chatter.search import is_in_chatter
from cemt.checks.findings import Finding, shortened
from cemt.checks.identification.identifier import Scores, knows
from cemt.checks.identification.tags import code_of, letters_of, relatives_of
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text import wording
from cemt.checks.text.overlap import sharing_much
from cemt.checks.text.screening import trimmed
from cemt.checks.text.words import Word, is_copy, is_near_copy, joined, shared_runs, size_of, words_of
from cemt.corpus.languages import Languages

_MAX_RUNS = 3  # that are reported for a pair
_SHORTEST_RUN = 6  # words
_LONGEST_QUOTATION = 25  # words that may be kept on purpose

_finding = partial(Finding, "untranslated")


@builtin
def untranslated(pairs: Pairs) -> RowFindings:
    """Find translations that are their source, or hold a long run of it. Names and code may stay."""
    languages = Languages(pairs.source.language, pairs.target.language)
    if languages.source and languages.target and code_of(languages.source) == code_of(languages.target):
        return
    for row, source, translation in pairs.each(sharing_much(pairs, _SHORTEST_RUN), prose=True):
        for finding in _findings(source, translation, languages):
            if not is_in_chatter(pairs, row, finding):
                yield row, finding


@lru_cache(8)  # The hypotheses of a list share their source.
def _words(text: str) -> tuple[list[Word], list[Word]]:
    """Return the words of a text outside its code, and all its words."""
    words = words_of(text)
    prose = wording.without_code(text)
    return words if prose == text else words_of(prose), words


def _findings(source: str, translation: str, languages: Languages) -> Iterator[Finding]:
    """Yield the findings in the prose of one pair: a whole copy, a near copy, or copied runs."""
    source_words, all_source_words = _words(source)
    words, all_words = _words(translation)
    spans = *trimmed(translation), *trimmed(source)
    # Tokenising one side changes what looks like code there.
    if is_copy(source_words, words) or is_copy(all_source_words, all_words):
        text, words = (source, source_words) if len(source_words) <= len(words) else (translation, words)
        if (critical := _judge_copy(text, words, languages)) is not None:
            yield _finding(critical, "The translation is a copy of the source.", *spans)
        return
    runs = list(shared_runs(source_words, words))
    copied = [word for _, run in runs for word in run]
    if size_of(copied) < _SHORTEST_RUN - 1:
        return
    languages = _with_likeliest_languages(languages, source, joined(sorted({*words} - {*copied})))
    if is_near_copy(copied, words):
        if (critical := _judge_run(translation, copied, languages)) is not None:
            yield _finding(critical, "The translation is nearly a copy of the source.", *spans)
        return
    longest = sorted(runs, key=lambda run: -size_of(run[1]))[:_MAX_RUNS]
    for source_run, run in sorted(longest, key=lambda run: run[1][0]):
        if (
            size_of(run) >= _SHORTEST_RUN
            and (critical := _judge_run(translation, run, languages)) is not None
        ):
            start, end = run[0].start, run[-1].end
            message = f"“{shortened(translation[start:end])}” is left as it is in the source."
            is_quotation = size_of(run) < _LONGEST_QUOTATION and (
                wording.is_quoted(translation, run) or wording.is_quoted(source, source_run)
            )
            if not is_quotation or size_of(wording.ordinary(run)) >= 8:
                yield _finding(
                    critical and not is_quotation,
                    message,
                    start,
                    end,
                    source_run[0].start,
                    source_run[-1].end,
                )


def _with_likeliest_languages(languages: Languages, source: str, rest: str) -> Languages:
    """Return the languages, with the likeliest for an unknown one. `rest` is the text that was not copied."""
    if languages.source and languages.target:
        return languages
    (of_source, of_rest), _ = Scores.of_strings([source, rest]).best()
    return languages.filled_from(Languages(of_source, of_rest if len(rest.encode()) >= 20 else None))


def _are_close(languages: Languages) -> bool:
    source, target = languages.source, languages.target
    return bool(source and target and code_of(source) in relatives_of(target))


def _is_in_source_script(words: list[Word], languages: Languages) -> bool:
    """Return whether most words are in the source's script, if that is neither Latin nor the target's."""
    source, target = (tag and letters_of(tag) for tag in (languages.source, languages.target))
    foreign = [
        word
        for word in words
        if target and not (word.is_latin or target.match(word.key))
        if (source.match(word.key) if source else not word.is_spaced or len(word.key) > 1)
    ]
    return 2 * size_of(foreign) > size_of(words)


def _lead_and_lag(text: str, languages: Languages) -> tuple[float, float]:
    """Return the source language's lead over the target language on a text, and its lag behind the best.

    The best-fitting language stands in for an unknown source language. For an unknown target the lead is 2.
    """
    scores = Scores.of_strings([text])
    source = languages.source
    target = languages.target
    best = scores.best()[1][0]
    fit = scores.fit(source)[0] if source and knows(source) else best
    return (float(fit - scores.fit(target)[0]) if target and knows(target) else 2), float(best - fit)


def _judge_copy(text: str, words: list[Word], languages: Languages) -> bool | None:
    """Return True if a whole copy is critical, False if it is a hint, and None if it is fine."""
    size = size_of(words)
    if _is_in_source_script(words, languages):
        return wording.is_more_than_a_term(text, words)
    if (
        size < 2
        or wording.is_code(text, words)
        or wording.is_list(text, words)
        or "lorem ipsum" in text.lower()
    ):
        return None
    has_ordinary = bool(wording.ordinary(words))
    if wording.is_name(text, words) or not (has_ordinary or size >= 5 or text.isupper()):
        return False if size >= 5 else None
    lead, lag = _lead_and_lag(text if has_ordinary else text.lower(), languages)
    if lead < -1 and lead + lag > 2 and size >= 5:  # The source is in neither language.
        lead = lead + lag
        lag = 0
    if lead < -1 or (lead <= 0 and not languages.source):
        return None  # The source is in the target language already.
    if _are_close(languages) or (lag > 4 and size < 8) or _is_shared_term(text, words, languages):
        return False
    return size >= 5 or (size >= 3 and lead > 0 and wording.is_sentence(text, words))


def _is_shared_term(text: str, words: list[Word], languages: Languages) -> bool:
    """Return whether a text may be a name or term that Chinese and Japanese write alike."""
    target = languages.target and code_of(languages.target)
    is_han = all(regex.match(r"\p{Han}", word.key) for word in words)
    return (
        is_han and len(words) < 16 and (target == "zh" or (target == "ja" and not wording.is_chinese(text)))
    )


def _judge_run(text: str, run: list[Word], languages: Languages) -> bool | None:
    """Return True if a run of copied words is critical, False if it is a hint, and None if it is fine."""
    if _is_in_source_script(run, languages):
        return True
    copied = text[run[0].start : run[-1].end]
    ordinary = size_of(wording.ordinary(run))
    if ordinary < 3 or _are_close(languages) or wording.is_code(copied, run) or wording.is_list(copied, run):
        return None
    lead, lag = _lead_and_lag(copied, languages)
    if lead < 1 or lag > 2:
        return None
    # Where there are no capitals to show the names, a run must be longer.
    needed = (8, 5) if text == text.lower() or not run[0].is_spaced else (4, 3)
    is_long = ordinary >= needed[wording.has_clause_word(run)] and not _is_shared_term(copied, run, languages)
    return is_long and lead >= 2 and languages.target is not None
