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
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text import wording
from cemt.checks.text.lengths import lengths_of
from cemt.checks.text.overlap import basic_plane
from cemt.checks.text.screening import Span, trimmed
from cemt.checks.text.words import Word, is_copy, is_near_copy, joined, shared_runs, size_of, words_of

_SAMPLE = 48  # bytes from the middle of a text, which clear most texts
_SHORTEST_SENTENCE = 30  # letters, to be judged apart from its paragraph
_MOST_SENTENCES = 3  # that are reported for a pair
_MOST_CHARACTERS = 4000  # of a suspect that are read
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
    found: str | None  # the language that a text seems to be in, or None if only its script is wrong
    is_sure: bool

    def message(self, subject: str, expected: str) -> str:
        verb = "is" if self.is_sure else "seems to be"
        if self.found is None:
            return f"{subject} {verb} in the wrong script for {name_of(expected)} ({expected})."
        return f"{subject} {verb} in {name_of(self.found)}, not in {name_of(expected)}."


@builtin
def language(pairs: Pairs) -> RowFindings:
    """Find translations in another language than the target's, and hint at sources in another than theirs."""
    if pairs.target.language:
        yield from _translations(pairs, pairs.target.language)
    if pairs.source.language:
        yield from _sources(pairs.source, pairs.source.language)


def _translations(pairs: Pairs, tag: str) -> RowFindings:
    """The verdict on each whole translation, unless that is unsure and some of its sentences are sure."""
    suspect = np.zeros(len(pairs), bool)
    suspect[_suspects(pairs.target.prose, tag)] = True
    sentences = _suspect_sentences(pairs, tag)
    judged = suspect.copy()
    judged[list(sentences)] = True
    for row, source, text in pairs.each(judged, prose=True):
        for start, end in chatter_spans(pairs, row):
            text = text[:start] + " " * (end - start) + text[end:]
        verdict = _verdict(text, tag, source) if suspect[row] and text != source else None
        spans = [] if (verdict and verdict.is_sure) or text == source else sentences.get(row, [])
        findings = list(islice(_foreign_sentences(source, text, spans, tag), _MOST_SENTENCES))
        if verdict and not findings:
            message = verdict.message("The translation", tag)
            findings = [Finding("language", verdict.is_sure, message, *trimmed(text), *trimmed(source))]
        yield from ((row, finding) for finding in findings)


def _suspect_sentences(pairs: Pairs, tag: str) -> dict[int, list[Span]]:
    """By row, the sentences that may be in another language, of the translations that have several."""
    sentences = lengths_of(pairs).target
    rows = np.repeat(np.arange(len(pairs)), sentences.counts + 1)[:-1]
    # The length falls from a text's last bound to the next text's first.
    chosen = np.flatnonzero((np.diff(sentences.lengths) >= _SHORTEST_SENTENCE) & (sentences.counts[rows] > 1))
    places = np.stack([rows[chosen], sentences.places[chosen], sentences.places[chosen + 1]], 1).tolist()
    texts = pa.array([pairs.target.prose_strings[row][start:end] for row, start, end in places], pa.string())
    found: dict[int, list[Span]] = {}
    for row, start, end in (places[index] for index in _suspects(texts, tag)):
        found.setdefault(row, []).append((start, end))
    return found


def _foreign_sentences(source: str, text: str, spans: list[Span], tag: str) -> Iterator[Finding]:
    """The findings of those sentences that are surely in a common other language, and are no quotation."""
    unquoted = wording.without_quotations(text) if spans else ""
    for start, end in spans[: 10 * _MOST_SENTENCES]:
        verdict = _verdict(unquoted[start:end], tag, source)
        if verdict and verdict.is_sure and verdict.found in (*_COMMON, None):
            message = verdict.message(f"“{shortened(text[start:end])}”", tag)
            yield Finding("language", True, message, *trimmed(text, start, end))


def _sources(side: Side, tag: str) -> RowFindings:
    rows, hints = _suspects(side.prose, tag), {}
    for row, text in zip(rows.tolist(), side.prose.take(rows).to_pylist(), strict=True):
        if (verdict := _verdict(text, tag, "")) and verdict.is_sure:
            message = verdict._replace(is_sure=False).message("The source", tag)
            hints[row] = Finding("language", False, message, 0, 0, *trimmed(text))
    for row in np.flatnonzero(np.isin(side.text_of, list(hints))).tolist():
        yield row, hints[side.text_of[row]]


@lru_cache(256)
def _foreign_letter(letters: regex.Pattern) -> str:
    """RE2's pattern for a letter of any other script."""
    ranges = (rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in letters.finditer(basic_plane()))
    return rf"[^\PL{''.join(ranges)}]"


def _suspects(texts: pa.Array, tag: str) -> np.ndarray:
    """The rows of the texts that may be in another language."""
    suspect, letters = np.zeros(len(texts), bool), letters_of(tag)
    if knows(tag):
        rows = np.flatnonzero(margins(texts, tag, _SAMPLE) > -1)
        suspect[rows] = _fit_badly(texts.take(rows), tag)
    if letters and not (knows(tag) and has_one_script(tag)):
        suspect |= np.asarray(pc.match_substring_regex(texts, _foreign_letter(letters)))
    return np.flatnonzero(suspect)


def _fit_badly(texts: pa.Array, tag: str) -> np.ndarray:
    """A mask of the texts that fit another language well enough for a verdict. Two Latin words never do."""
    can_tell = pc.match_substring_regex(texts, r"\S[\s\pZ]+\S+[\s\pZ]+\S|[\x{370}-\x{1dff}\x{3000}-\x{ffff}]")
    found = np.where(np.asarray(can_tell), margins(texts, tag), -1)
    for (expected, _), giveaway in _GIVEAWAYS.items():
        if expected == code_of(tag):
            rows, pattern = np.flatnonzero(found > 0), regex.compile(giveaway, regex.IGNORECASE)
            found[rows] += [bool(pattern.search(text)) for text in texts.take(rows).to_pylist()]
    return np.asarray(found > 1)


def _verdict(text: str, tag: str, source: str) -> _Verdict | None:
    """Whether a text is in another language than a tag's. A copy of the source is left to `untranslated`."""
    letters, text = letters_of(tag), text[:_MOST_CHARACTERS]
    prose = wording.without_code(text)
    words, originals = words_of(prose), words_of(source[: 2 * _MOST_CHARACTERS])
    copied = [word for _, run in shared_runs(originals, words) if size_of(run) >= 2 for word in run]
    telling = _telling(prose, words, originals, set(copied))
    if not (letters and telling) or wording.is_code(text, words):
        return None
    if is_near_copy(copied, words) or is_copy(originals, words_of(text)):
        return None
    scores = Scores.of_strings([prose, joined(telling)])
    foreign = [word for word in telling if not letters.match(word.key)]
    is_latin = 2 * size_of([word for word in foreign if word.is_latin]) > size_of(foreign)
    # Any word of the right script shows that Latin ones are only borrowed.
    native = size_of([word for word in (words if is_latin else telling) if letters.match(word.key)])
    if size_of(foreign) >= max(1, 4 * native):
        is_sure = (
            _is_phrase(prose, words, telling) if is_latin else wording.is_more_than_a_term(prose, foreign)
        )
        (_, found), _ = scores.best()
        is_named = is_sure and found not in relatives_of(tag) and (found in _COMMON or not is_latin)
        return _Verdict(found if is_named else None, is_sure) if is_sure or not is_latin else None
    # The identifier reads bytes, so a few words in another script sway it. Only kana should.
    has_alphabet = any(word.is_spaced and not word.is_latin for word in foreign)
    is_mixed = size_of(foreign) >= native / 2 if is_latin else has_alphabet
    if is_mixed or not knows(tag) or in_rarer_script(prose, tag):
        return None
    return _identified(scores, tag, prose, words, telling)


def _telling(text: str, words: list[Word], source: list[Word], copied: set[Word]) -> list[Word]:
    """The words that tell the writer's language: not the source's, nor quoted, nor like Latin names."""
    unquoted, keys = (
        words_of(wording.without_quotations(wording.without_titles(text))),
        {word.key for word in source if word.is_spaced},
    )
    words, is_upper = unquoted if size_of(unquoted) >= min(2, size_of(words) / 4) else words, text.isupper()
    return [
        word
        for word in words
        if word.key not in keys and word not in copied
        if word is words[0] or word.text.islower() or not word.is_latin or is_upper
    ]


def _is_phrase(text: str, words: list[Word], telling: list[Word]) -> bool:
    """Whether a text has three words or more, and enough telling ones to be no mere name."""
    ordinary = size_of(telling) - 2 if text.isupper() else size_of(wording.ordinary(telling))
    is_long = size_of(words) >= 3 and (len(text.split()) >= 3 or not words[0].is_spaced)
    return is_long and size_of(telling) >= 2 and ordinary + wording.ends_sentence(text) >= 2


def _identified(
    scores: Scores, tag: str, text: str, words: list[Word], telling: list[Word]
) -> _Verdict | None:
    """The identifier's verdict, from the scores of a text and of its telling words, which must agree."""
    (found, _), _ = scores.best()
    expected, spelled = code_of(tag), joined(telling)
    if (expected, found) == ("ja", "zh"):  # The identifier takes any run of kanji for Chinese.
        return _Verdict(found, size_of(telling) >= 3) if wording.is_chinese(spelled) else None
    if found == "ja" and len(regex.findall(r"\p{Hiragana}", spelled)) < 2:
        return None
    if found in relatives_of(tag) or not _is_phrase(text, words, telling):
        return None
    margin = min(scores.best()[1][0] - scores.fit(tag)[0], (scores.fit(found) - scores.fit(tag))[1] + 0.5)
    if (giveaway := _GIVEAWAYS.get((expected, found))) and regex.search(giveaway, tidied(spelled).lower()):
        margin += 2
    is_likely = found in _COMMON and not (found in ("ru", "hi") and expected in _BORROWERS)
    needed = (1.5 if is_likely else 2.5) + 0.5 * (size_of(words) < 5)
    return _Verdict(found, bool(margin >= needed)) if margin >= needed - 0.5 else None
