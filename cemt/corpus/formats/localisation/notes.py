"""What cemt writes into a localisation file, and how a later run takes it back.

A note that comes with a mark for review ends by saying what the state was before. So a second run can undo
the mark, and can tell when a person has taken it off.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

AUTHOR = "cemt"
_STATE_BEFORE = re.compile(r" \[state before: ([^][]*)\]$")
_CONFIRMED = " [confirmed by a reviewer]"
_NO_STATE = "none"


class Verdict(NamedTuple):
    """What to write for one segment. The first four fields are those of its `Segment`."""

    start: int
    end: int
    part: int
    name: str | None
    note: str  # one line, which ends in a full stop; empty if there is nothing to say
    needs_review: bool
    p_correct: float | None

    @property
    def heading(self) -> str:
        """What its note starts with."""
        return f"{AUTHOR}: " if self.name is None else f"{AUTHOR}, segment {self.name}: "


def by_unit(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Group verdicts by their units, in the file's order."""
    ordered = sorted(verdicts, key=attrgetter("start", "part"))
    return [list(group) for _, group in groupby(ordered, attrgetter("start"))]


class ReviewMark(NamedTuple):
    """A format's state for "needs review", and a test for the states that it must not replace."""

    state: str
    is_kept: Callable[[str], bool]

    def renew(
        self, state: str, old_notes: Sequence[str], verdicts: Sequence[Verdict], signed_off: bool = False
    ) -> tuple[str, list[str]]:
        """Return the new state and the new notes, for segments that share one state. No state is ""."""
        last_note = old_notes[-1].rstrip() if old_notes else ""
        before = _STATE_BEFORE.search(last_note)
        confirmed = last_note.endswith(_CONFIRMED) or bool(before and state != self.state)
        if before and state == self.state:
            state = "" if before[1] == _NO_STATE else before[1]
        notes = [verdict.heading + verdict.note for verdict in verdicts if verdict.note]
        if not any(verdict.needs_review for verdict in verdicts) or signed_off or self.is_kept(state):
            return state, notes
        if confirmed:
            return state, [*notes[:-1], notes[-1] + _CONFIRMED]
        return self.state, [*notes[:-1], f"{notes[-1]} [state before: {state or _NO_STATE}]"]
