"""The check of the kind `language`: a translation, or a source, in another language than it should be."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.checks.chatter.search import chatter_spans
from cemt.checks.findings import Finding, shortened
from cemt.checks.identification.identifier import Scores, knows, margins, name_of, tidied
from cemt.checks.identification.tags import code_of, has_one_script, in_rarer_script, letters_of, relatives_of
from cemt.checks.inline.pieces import blanked
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text import wording
from cemt.checks.text.lengths import lengths_of
from cemt.checks.text.overlap import basic_plane
from cemt.checks.text.screening import Span, trimmed
from cemt.checks.text.words import Word, is_copy, is_near_copy, joined, shared_runs, size_of, words_of

_SAMPLE = 48  # bytes from the middle of a text, which are enough to clear most texts of suspicion
_SHORTEST_SENTENCE = 30  # letters, to be judged apart from its paragraph
_MAX_SENTENCES = 3  # that are reported for a pair
_MAX_CHARACTERS = 4000  # of a suspect that are read
# What a system writes when it misses the target language. Less evidence is needed for these.
_COMMON = (
    "ar", "cs", "de", "en", "es", "fr", "hi", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "uk", "zh",
)  # fmt: skip
# Languages whose short texts the identifier often takes for Russian or Hindi, for their loan words.
_BORROWERS = ("ba", "be", "bg", "kk", "ky", "mk", "mn", "sr", "tg", "tt", "uz", "kok", "mr", "ne", "sa")
# Spellings that a close neighbour has and the expected language lacks, by (expected, neighbour).
_GIVEAWAYS = {
    ("uk", "ru"): r"[ыэъё]|\bи|\b(?:что|как|с|к|его|от|она?|нет|если|когда|очень|меня|мне)\b"
    r"|(?:и[иеяю]|[ое]е|ая|[аеяу]ет|[аеиоую]тся|шь|ск[ио]й)\b",
    ("ru", "uk"): r"[іїєґ]|\b(?:це|що|або|бути|чи|з|як|дуже)\b|(?:ння|ськ[аи]й?)\b",
    ("cs", "sk"): r"[ľĺŕôä]|ť\b(?<!(?:\ba|ebo|chu|mě)ť)|(?:ú|[nv]om|[nct]ia)\b|[čžšť]i[ae]"
    r"|\b(?:sa|som|sme|ste|pre|ako|alebo|nie|aj|keď|čo|iba|bol[aio]?|ktor\w+)\b",
    ("sk", "cs"): r"[ěřů]|\b(?:se|jsem|jsou|pro|jako|nebo|není|být|byl[aio]?|kter\w+)\b",
    ("es", "pt"): r"[ãõçêôà]|[nl]h[ao]|(?:[áí]vel|ári[ao]s?)\b"
    r"|\b(?:um|uma|com|em|os|ao|é|ou|do|na|seu|sua|pode|deve|tem|foi|mais)\b",
    ("pt", "es"): r"ñ|\bll|(?:ión|bles?|dad)\b"
    r"|\b(?:el|y|una?|con|en|del|los|las|es|sus?|más|puede|debe|tiene|sea|hay|muy|pero)\b",
}


class _Verdict(NamedTuple):
    """The conclusion that a text is not in the expected language."""

    language: str | None  # that the text seems to be in, or None if only its script is wrong
    is_sure: bool

    def message(self, subject: str, expected: str) -> str:
        """Word the verdict for a finding. `subject` is as in `The translation`, and `expected` is a tag."""
        verb = "is" if self.is_sure else "seems to be"
        if self.language is None:
            return f"{subject} {verb} in the wrong script for {name_of(expected)} ({expected})."
        return f"{subject} {verb} in {name_of(self.language)}, not in {name_of(expected)}."


@builtin
def language(pairs: Pairs) -> RowFindings:
    """Find translations in another language than the target's, and hint at sources in another than theirs."""
    if pairs.target.language:
        yield from _foreign_translations(pairs, pairs.target.language)
    if pairs.source.language:
        yield from _foreign_sources(pairs.source, pairs.source.language)


def _foreign_translations(pairs: Pairs, tag: str) -> RowFindings:
    """Yield a finding for each whole translation in another language, or for its foreign sentences.

    The sentences are reported instead if the verdict on the whole is unsure and that on them is sure.
    """
    suspect = np.zeros(len(pairs), bool)
    suspect[_suspects(pairs.target.prose, tag)] = True
    sentences = _suspect_sentences(pairs, tag)
    to_read = suspect.copy()
    to_read[list(sentences)] = True
    for row, source, text in pairs.each(to_read, prose=True):
        text = blanked(text, chatter_spans(pairs, row))
        verdict = _verdict(text, tag, source) if suspect[row] and text != source else None
        spans = [] if (verdict and verdict.is_sure) or text == source else sentences.get(row, [])
        findings = list(islice(_foreign_sentences(source, text, spans, tag), _MAX_SENTENCES))
        if verdict and not findings:
            message = verdict.message("The translation", tag)
            findings = [Finding("language", verdict.is_sure, message, *trimmed(text), *trimmed(source))]
        yield from ((row, finding) for finding in findings)


def _suspect_sentences(pairs: Pairs, tag: str) -> dict[int, list[Span]]:
    """Return by row the spans of the sentences that may be in another language, in texts of several."""
    sentences = lengths_of(pairs).target
    rows = np.repeat(np.arange(len(pairs)), sentences.counts + 1)[:-1]
    # The length falls from a text's last bound to the next text's first.
    long_enough = np.flatnonzero(
        (np.diff(sentences.lengths) >= _SHORTEST_SENTENCE) & (sentences.counts[rows] > 1)
    )
    row_spans = np.stack(
        [rows[long_enough], sentences.positions[long_enough], sentences.positions[long_enough + 1]], 1
    ).tolist()
    texts = pa.array(
        [pairs.target.prose_strings[row][start:end] for row, start, end in row_spans], pa.string()
    )
    by_row: dict[int, list[Span]] = {}
    for row, start, end in (row_spans[index] for index in _suspects(texts, tag)):
        by_row.setdefault(row, []).append((start, end))
    return by_row


def _foreign_sentences(source: str, text: str, spans: list[Span], tag: str) -> Iterator[Finding]:
    """Yield findings for the sentences that are surely in a common other language, and are no quotation."""
    unquoted = wording.without_quotations(text) if spans else ""
    for start, end in spans[: 10 * _MAX_SENTENCES]:
        verdict = _verdict(unquoted[start:end], tag, source)
        if verdict and verdict.is_sure and verdict.language in (*_COMMON, None):
            message = verdict.message(f"“{shortened(text[start:end])}”", tag)
            yield Finding("language", True, message, *trimmed(text, start, end))


def _foreign_sources(side: Side, tag: str) -> RowFindings:
    """Yield a hint for each pair whose source is surely in another language than the tag's."""
    rows = _suspects(side.prose, tag)
    hints = {}
    for row, text in zip(rows.tolist(), side.prose.take(rows).to_pylist(), strict=True):
        if (verdict := _verdict(text, tag, "")) and verdict.is_sure:
            message = verdict._replace(is_sure=False).message("The source", tag)
            hints[row] = Finding("language", False, message, 0, 0, *trimmed(text))
    for row in np.flatnonzero(np.isin(side.text_of, list(hints))).tolist():
        yield row, hints[side.text_of[row]]


@lru_cache(256)
def _foreign_letter(letters: regex.Pattern) -> str:
    """Return an RE2 pattern for a letter of any script but that of `letters`."""
    ranges = (rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in letters.finditer(basic_plane()))
    return rf"[^\PL{''.join(ranges)}]"


def _suspects(texts: pa.Array, tag: str) -> np.ndarray:
    """Return the rows of the texts that may be in another language than the tag's."""
    suspect = np.zeros(len(texts), bool)
    letters = letters_of(tag)
    if knows(tag):
        rows = np.flatnonzero(margins(texts, tag, _SAMPLE) > -1)
        suspect[rows] = _fit_badly(texts.take(rows), tag)
    if letters and not (knows(tag) and has_one_script(tag)):
        suspect |= np.asarray(pc.match_substring_regex(texts, _foreign_letter(letters)))
    return np.flatnonzero(suspect)


def _fit_badly(texts: pa.Array, tag: str) -> np.ndarray:
    """Return a mask of the texts that fit another language well enough to be judged.

    A text of one or two words in Latin script never does.
    """
    can_tell = pc.match_substring_regex(texts, r"\S[\s\pZ]+\S+[\s\pZ]+\S|[\x{370}-\x{1dff}\x{3000}-\x{ffff}]")
    lead = np.where(np.asarray(can_tell), margins(texts, tag), -1)
    for (expected, _), giveaway in _GIVEAWAYS.items():
        if expected == code_of(tag):
            rows = np.flatnonzero(lead > 0)
            pattern = regex.compile(giveaway, regex.IGNORECASE)
            lead[rows] += [bool(pattern.search(text)) for text in texts.take(rows).to_pylist()]
    return np.asarray(lead > 1)


def _verdict(text: str, tag: str, source: str) -> _Verdict | None:
    """Return a verdict if a text is in another language than the tag's, and otherwise None.

    A copy of the source is left to the check `untranslated`.
    """
    letters = letters_of(tag)
    text = text[:_MAX_CHARACTERS]
    prose = wording.without_code(text)
    words, source_words = words_of(prose), words_of(source[: 2 * _MAX_CHARACTERS])
    copied = [word for _, run in shared_runs(source_words, words) if size_of(run) >= 2 for word in run]
    informative = _informative_words(prose, words, source_words, set(copied))
    if not (letters and informative) or wording.is_code(text, words):
        return None
    if is_near_copy(copied, words) or is_copy(source_words, words_of(text)):
        return None
    scores = Scores.of_strings([prose, joined(informative)])
    foreign = [word for word in informative if not letters.match(word.key)]
    is_latin = 2 * size_of([word for word in foreign if word.is_latin]) > size_of(foreign)
    # Any word of the right script shows that Latin ones are only borrowed.
    native = size_of([word for word in (words if is_latin else informative) if letters.match(word.key)])
    if size_of(foreign) >= max(1, 4 * native):
        is_sure = (
            _is_phrase(prose, words, informative) if is_latin else wording.is_more_than_a_term(prose, foreign)
        )
        (_, language), _ = scores.best()
        is_named = is_sure and language not in relatives_of(tag) and (language in _COMMON or not is_latin)
        return _Verdict(language if is_named else None, is_sure) if is_sure or not is_latin else None
    # The identifier reads bytes, so a few words in another script sway it. Only kana should.
    has_alphabet = any(word.is_spaced and not word.is_latin for word in foreign)
    is_mixed = size_of(foreign) >= native / 2 if is_latin else has_alphabet
    if is_mixed or not knows(tag) or in_rarer_script(prose, tag):
        return None
    return _identifier_verdict(scores, tag, prose, words, informative)


def _informative_words(text: str, words: list[Word], source: list[Word], copied: set[Word]) -> list[Word]:
    """Return the words that show the writer's language: those not copied, quoted or like names."""
    unquoted = words_of(wording.without_quotations(wording.without_titles(text)))
    source_keys = {word.key for word in source if word.is_spaced}
    if size_of(unquoted) >= min(2, size_of(words) / 4):
        words = unquoted
    is_upper = text.isupper()
    return [
        word
        for word in words
        if word.key not in source_keys and word not in copied
        if word is words[0] or word.text.islower() or not word.is_latin or is_upper
    ]


def _is_phrase(text: str, words: list[Word], informative: list[Word]) -> bool:
    """Return whether a text has three words or more, and enough informative ones to be no mere name."""
    ordinary = size_of(informative) - 2 if text.isupper() else size_of(wording.ordinary(informative))
    is_long = size_of(words) >= 3 and (len(text.split()) >= 3 or not words[0].is_spaced)
    return is_long and size_of(informative) >= 2 and ordinary + wording.ends_sentence(text) >= 2


def _identifier_verdict(
    scores: Scores, tag: str, text: str, words: list[Word], informative: list[Word]
) -> _Verdict | None:
    """Return the identifier's verdict, if its scores for a text and its informative words agree."""
    (language, _), _ = scores.best()
    expected = code_of(tag)
    informative_text = joined(informative)
    if (expected, language) == ("ja", "zh"):  # The identifier takes any run of kanji for Chinese.
        return _Verdict(language, size_of(informative) >= 3) if wording.is_chinese(informative_text) else None
    if language == "ja" and len(regex.findall(r"\p{Hiragana}", informative_text)) < 2:
        return None
    if language in relatives_of(tag) or not _is_phrase(text, words, informative):
        return None
    margin = min(scores.best()[1][0] - scores.fit(tag)[0], (scores.fit(language) - scores.fit(tag))[1] + 0.5)
    if (giveaway := _GIVEAWAYS.get((expected, language))) and regex.search(
        giveaway, tidied(informative_text).lower()
    ):
        margin += 2
    is_likely = language in _COMMON and not (language in ("ru", "hi") and expected in _BORROWERS)
    needed = (1.5 if is_likely else 2.5) + 0.5 * (size_of(words) < 5)
    return _Verdict(language, bool(margin >= needed)) if margin >= needed - 0.5 else None
