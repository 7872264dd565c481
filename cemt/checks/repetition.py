"""The check of the kind `repetition`: a loop of words or characters that the source does not have."""

import re
from typing import NamedTuple
from unicodedata import category

import numpy as np

from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings, builtin
from cemt.checks.text.characters import code_points
from cemt.checks.text.lengths import lengths_of
from cemt.checks.text.runs import Run, find_runs
from cemt.checks.text.screening import has_variants
from cemt.ops.caching import cached_on_argument

# Laughter, cries, song and zeros, which people repeat at will.
_SOUND = (
    r"(?i)[hjxхχ]+[aeiouаеиоα]+|[aeiouаеиоα]+[hjxхχ]+|[kwㅋㅎㅠㅜ0]+|bla|бла|la|ля|ла|rs|lo|ol|हा|ه+|خ+"
    r"|[哈呵嘿嘻啊呜嗚哇啦嗷哦噢喔嗯咚滴はハふフへあアぁおー하히호아]"
)
_ALSO_WORDS = {"he", "je", "ja", "jo", "ho", "la", "lo", "oj", "ih", "их", "w", "k", "は"}
_STOP = "[.!?。！？।؟\n]"
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]"
_SOUND_COPIES = 20  # copies of a sound or of one letter
_SYLLABLE_COPIES = 8  # copies of a few letters inside a word
_PHRASE, _CLAUSE, _LONG_PHRASE = 12, 18, 40  # lengths, in letters of English


class _Loop(NamedTuple):
    """A run of repeated letters, aligned with the word and sentence boundaries of its text."""

    unit: str
    copies: int
    weight: float  # the unit's length, in letters of English
    is_words: bool  # whether the unit is made of whole words
    is_sentence: bool  # or of whole sentences
    start: int  # of the surplus copies
    end: int


def _starts_word(text: str, offset: int) -> bool:
    return not offset or category(text[offset - 1])[0] not in "LMN"


def _starts_sentence(text: str, offset: int) -> bool:
    before = text[offset - 5 : offset] if offset > 5 else "." + text[:offset]
    return bool(re.search(rf"{_STOP}\W*$", before))


def _loop_of(text: str, run: Run) -> _Loop:
    """Turn a run into a loop. A run may begin early by chance, so its start moves to a sentence or word."""
    offsets = run.offsets.tolist()
    period = run.period
    shifts = [
        shift
        for shift in range(min(period + 2, len(offsets) - 2 * period + 1))
        if _starts_word(text, offsets[shift]) and _starts_word(text, offsets[shift + period])
    ]
    shifts += [0] if re.match(_UNSPACED, text[offsets[0]]) and run.weight >= 2 else []
    shifts.sort(
        key=lambda shift: (-((len(offsets) - shift) // period), not _starts_sentence(text, offsets[shift]))
    )
    offsets = offsets[shifts[0] if shifts else 0 :]
    unit = text[offsets[0] : offsets[period - 1] + 1]
    copies = len(offsets) // period
    # It may also end late. A copy that is cut off counts only at the end of the text.
    is_last = not any(map(str.isalnum, text[offsets[-1] + 1 :]))
    end = offsets[-1 if is_last else copies * period - 1] + 1
    is_sentence = _starts_sentence(text, offsets[0]) and bool(
        is_last or re.match(f" ?{_STOP}", text[end : end + 2])
    )
    return _Loop(unit, copies, run.weight, bool(shifts), is_sentence, offsets[period], end)


def _is_sound(loop: _Loop) -> bool:
    return bool(re.fullmatch(_SOUND, loop.unit)) and not (loop.is_words and loop.unit.lower() in _ALSO_WORDS)


def _copies_needed(loop: _Loop) -> tuple[int, int]:
    """Return how many copies make a hint, and how many a critical finding."""
    if _is_sound(loop) or (not loop.is_words and (loop.weight < 2 or loop.unit.isdigit())):
        return _SOUND_COPIES, _SOUND_COPIES
    if not loop.is_words and loop.weight < 3:
        return 5, _SYLLABLE_COPIES
    if loop.weight >= (_PHRASE if loop.is_sentence else _LONG_PHRASE):
        return 2, 2
    return 2 if loop.weight >= _CLAUSE else 3, 3 if loop.weight >= _PHRASE else 4


def _explains(echo: _Loop, loop: _Loop) -> bool:
    """Return whether a repeat in the source accounts for one in the translation. Counts may differ."""
    is_noise = not loop.is_words or _is_sound(loop)
    if echo.unit.isdigit() != loop.unit.isdigit():
        return False
    # A few letters come twice by chance, and the likes of "banana" or "III" excuse no loop of words.
    is_plain = echo.is_words or echo.weight >= 4 or (echo.copies >= 4 and echo.weight >= 2)
    if not is_plain and not (is_noise and echo.copies >= 3):
        return False
    max_copies = echo.copies + 1 if echo.copies == 2 else 2 * echo.copies + 1
    return loop.copies <= max_copies * (3 if is_noise else 1) and loop.weight <= 4 * echo.weight + 8


def _worst_loop(source: str, echoes: list[Run], loops: list[_Loop], surplus: float) -> Finding | None:
    """Return the finding for the worst of a translation's loops that the source does not explain."""
    in_source = [_loop_of(source, run) for run in echoes]
    findings = []
    for loop in loops:
        if not any(_explains(echo, loop) for echo in in_source):
            # Two sentences that differ a little may rightly come out the same, but then nothing is gained.
            is_surplus = loop.copies > 3 or surplus > loop.weight * (loop.copies - 1) / 2
            critical = loop.copies >= _copies_needed(loop)[1] and is_surplus
            times = "twice" if loop.copies == 2 else f"{loop.copies} times"
            message = f"The translation has “{shortened(loop.unit)}” {times} in a row."
            findings.append(Finding("repetition", critical, message, loop.start, loop.end))
    return max(findings, key=lambda finding: (finding.critical, finding.end - finding.start), default=None)


@cached_on_argument
def find_loops(pairs: Pairs) -> dict[int, Finding]:
    """Return by row the finding of each translation that has a loop."""
    suspects = {}
    for row, runs in find_runs(code_points(pairs.target.prose), min_repeated=6).items():
        loops = [_loop_of(pairs.target.prose_strings[row], run) for run in runs]
        if loops := [loop for loop in loops if loop.copies >= _copies_needed(loop)[0]]:
            suspects[row] = loops
    rows = [row for row in suspects if not has_variants(pairs)[row]]
    sources = pairs.source.prose.take(pairs.source.text_of[rows])
    echoes = find_runs(code_points(sources), min_repeated=2)
    findings = {}
    for i, (row, source) in enumerate(zip(rows, sources.to_pylist(), strict=True)):
        surplus = np.inf if pairs.source.blank[row] else float(lengths_of(pairs).surplus[row])
        if finding := _worst_loop(source, echoes.get(i, []), suspects[row], surplus):
            findings[row] = finding
    return findings


@builtin
def repetition(pairs: Pairs) -> RowFindings:
    """Find a word four times in a row, a phrase three times or a sentence twice. The span is the surplus."""
    return find_loops(pairs).items()
