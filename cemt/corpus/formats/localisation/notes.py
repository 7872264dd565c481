"""What cemt writes into a localisation file, and how a later run takes it back.

A note that comes with a mark for review ends in a memo, as in `[was translated; 5f3a9c01]`: the state before,
and a checksum of the source and the translation. So a second run can undo its own mark, and can tell when a
person has taken it off.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

AUTHOR = "cemt"
_MEMO = re.compile(r" \[(?:was (?P<before>[^][]*)|mark taken off); (?P<checksum>[0-9a-f]{8})\]\s*$")
_FIGURE = re.compile(rf"{AUTHOR}(?:, segment .*?)?: (?:P\(correct\)|Score) -?\d")  # which only a model gives
_NO_STATE = "unmarked"


class Verdict(NamedTuple):
    """What to write for one segment. The first four fields are those of its `Segment`."""

    start: int
    end: int
    part: int
    name: str | None
    note: str  # one line, which ends in a full stop; empty if there is nothing to say
    needs_review: bool
    is_broken: bool  # whether it has a critical finding
    p_correct: float | None

    @property
    def heading(self) -> str:
        """What its note starts with."""
        return heading_of(self.name)


def heading_of(name: str | None) -> str:
    """Return what the note of a segment with this name starts with."""
    return f"{AUTHOR}: " if name is None else f"{AUTHOR}, segment {name}: "


def has_passed(notes: Sequence[str]) -> bool:
    """Return whether a segment's notes show that a model has judged it, and has not marked it for review."""
    return any(map(_FIGURE.match, notes)) and not any(map(_MEMO.search, notes))


def by_unit(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Group verdicts by their units, in the file's order."""
    ordered = sorted(verdicts, key=attrgetter("start", "part"))
    return [list(group) for _, group in groupby(ordered, attrgetter("start"))]


class ReviewMark(NamedTuple):
    """A format's state for "needs review", and a test for the states that it must not replace."""

    state: str
    is_kept: Callable[[str], bool]

    def renew(
        self,
        state: str,
        text: str,
        old_notes: Sequence[str],
        verdicts: Sequence[Verdict],
        signed_off: bool = False,
    ) -> tuple[str, list[str]]:
        """Return the new state and the new notes, for segments that share one state.

        Args:
            state: as the file has it, or "" for none.
            text: the segments' source and translation. Its spaces do not count.
            signed_off: whether something other than the state says that a person has approved them.
        """
        checksum = f"{crc32(''.join(text.split()).encode()):08x}"
        memo = _MEMO.search(old_notes[-1]) if old_notes else None
        is_same_text = bool(memo and memo["checksum"] == checksum)
        notes = [verdict.heading + verdict.note for verdict in verdicts if verdict.note]
        was_taken_off = False
        if memo and state != self.state:
            # A reviewer often edits while taking the mark off. But so does a new machine translation.
            is_edit = memo["before"] is not None and not any(verdict.is_broken for verdict in verdicts)
            was_taken_off = is_same_text or is_edit
        elif memo and memo["before"] and is_same_text:  # On another text, the mark may be someone else's.
            if any(map(_FIGURE.match, old_notes)) and not any(map(_FIGURE.match, notes)):
                return state, [*old_notes[-len(verdicts) :]]  # The checks cannot clear a model's doubt.
            state = "" if memo["before"] == _NO_STATE else memo["before"]

        if not any(verdict.needs_review for verdict in verdicts) or signed_off or self.is_kept(state):
            return state, notes
        if was_taken_off:
            return state, [*notes[:-1], f"{notes[-1]} [mark taken off; {checksum}]"]
        return self.state, [*notes[:-1], f"{notes[-1]} [was {state or _NO_STATE}; {checksum}]"]
