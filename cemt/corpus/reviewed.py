"""Joining a machine's version of a localisation file with the reviewed one, which gives the references."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from cemt.corpus.lists import Lists
from cemt.corpus.tokens import MARKUP
from cemt.errors import InputError


class _Version(NamedTuple):
    """One segment, as one of the two files has it."""

    identity: tuple  # its key, its name in the unit and its source
    document: str | None
    text: str
    unconfirmed: bool


def _versions(lists: Lists) -> Iterator[_Version]:
    """Yield the first hypothesis of each list. Sources are compared without their markup and spaces."""
    assert lists.places is not None
    places, absent = lists.places.take(lists.offsets[:-1]), pa.nulls(len(lists))
    columns = (
        *(absent if column is None else column for column in (lists.keys, lists.sources, lists.documents)),
        *(places.field("segment"), places.field("unconfirmed"), lists.texts.take(lists.offsets[:-1])),
    )
    for key, source, document, name, unconfirmed, text in zip(
        *(column.to_pylist() for column in columns), strict=True
    ):
        yield _Version(
            (key, name, "".join(MARKUP.sub("", source or "").split())), document, text, unconfirmed
        )


class Review:
    """Gives each segment its reviewed text as the reference."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def join(self, blocks: Iterable[Lists], reviewed: Iterable[Lists]) -> Iterator[Lists]:
        """Yield the blocks of a file with references from its reviewed version, which is held in memory."""
        candidates: dict[tuple, list[_Version]] = defaultdict(list)
        for lists in reviewed:
            for version in _versions(lists):
                candidates[version.identity].append(version)
        # Where nothing at all is confirmed, the reviewer's tool has left the states alone.
        has_states = any(old.text and not old.unconfirmed for group in candidates.values() for old in group)
        for lists in blocks:
            references = [
                self._reference(ours, candidates.get(ours.identity, []), has_states)
                for ours in _versions(lists)
            ]
            lists.references = pa.array(
                [[text] if text else [] for text in references], pa.list_(pa.string())
            )
            lists.label_errors.pop("references", None)
            yield lists

    def _reference(self, ours: _Version, candidates: list[_Version], has_states: bool) -> str | None:
        """Take the first candidate of the same document, or else the only one: a document may be renamed."""
        same = (index for index, other in enumerate(candidates) if other.document == ours.document)
        if (index := next(same, 0 if len(candidates) == 1 else None)) is None:
            self._counts["missing"] += 1
            return None
        theirs = candidates.pop(index) if candidates[index].document == ours.document else candidates[index]
        is_unchanged = theirs.text.split() == ours.text.split()
        if not (ours.text.strip() and theirs.text.strip()) or (
            is_unchanged and has_states and theirs.unconfirmed
        ):
            self._counts["waiting"] += 1
            return None
        self._counts["unchanged" if is_unchanged else "changed"] += 1
        return theirs.text

    def finish(self, machine: str, reviewed: str, notify: Callable[[str], None]) -> None:
        """Say what was joined. It is an error if nothing was."""
        counts = self._counts
        if counts["missing"] and counts["missing"] == counts.total():
            raise InputError(
                f"No segment of {machine} is in {reviewed} with the same key and source. Give two "
                "versions of one file, or two folders whose files have the same names."
            )
        reasons = {
            "missing": "are not there with the same key and source",
            "waiting": "are empty or still wait for review",
        }
        without = [f"{counts[kind]:,} {reason}" for kind, reason in reasons.items() if counts[kind]]
        notify(
            f"In {reviewed}, {counts['changed']:,} segments are changed, and {counts['unchanged']:,} are "
            "unchanged and so count as correct."
            + (f" Of the others, which get no label, {' and '.join(without)}." if without else "")
        )
