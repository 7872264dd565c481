"""Joining a machine's version of a localisation file with the reviewed one, which gives the references."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.corpus.lists import Lists
from cemt.corpus.tokens import MARKUP
from cemt.errors import InputError

_RATINGS = {"unchanged": 100.0, "changed": 0.0}


class _Version(NamedTuple):
    """One segment, as one of the two files has it."""

    identity: tuple  # its key, its name in the unit and its source
    document: str | None
    text: str
    status: int  # a `Status`
    passed: bool  # whether a model let it pass without a mark for review


def _versions(lists: Lists) -> Iterator[_Version]:
    """Yield the first hypothesis of each list. Sources are compared without their markup and spaces."""
    assert lists.places is not None
    places, absent = lists.places.take(lists.offsets[:-1]), pa.nulls(len(lists))
    keys, sources, documents = (
        absent if column is None else column for column in (lists.keys, lists.sources, lists.documents)
    )
    columns = (
        keys,
        places.field("segment"),
        sources,
        documents,
        lists.texts.take(lists.offsets[:-1]),
        places.field("status"),
        places.field("passed"),
    )
    for key, name, source, *others in zip(*(column.to_pylist() for column in columns), strict=True):
        yield _Version((key, name, "".join(MARKUP.sub("", source or "").split())), *others)


def _counterpart(ours: _Version, candidates: list[_Version]) -> _Version | None:
    """Take the first candidate of the same document, or else the only one: a document may be renamed."""
    for index, other in enumerate(candidates):
        if other.document == ours.document:
            return candidates.pop(index)
    return candidates[0] if len(candidates) == 1 else None


def _differ(ours: _Version, theirs: _Version) -> bool:
    return ours.text.split() != theirs.text.split()


class Review:
    """Gives each segment its reviewed text as the reference, and a rating: 100 if it is unchanged, else 0."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def join(self, machine: Iterable[Lists], reviewed: Iterable[Lists]) -> Iterator[Lists]:
        """Yield the blocks of a file with references from its reviewed version. Both are held in memory."""
        candidates: dict[tuple, list[_Version]] = defaultdict(list)
        for lists in reviewed:
            for version in _versions(lists):
                candidates[version.identity].append(version)
        # Tools differ in the states that they set, so reviewed is what has come furthest in this file.
        best = min(
            (version.status for group in candidates.values() for version in group if version.text), default=0
        )
        blocks = {
            lists: [
                (ours, _counterpart(ours, candidates.get(ours.identity, []))) for ours in _versions(lists)
            ]
            for lists in machine
        }
        # A reviewer who reads only the marked segments changes no other. To call those others correct would
        # teach a model its own opinion.
        all_were_read = any(
            theirs and theirs.passed and _differ(ours, theirs) for ours, theirs in chain(*blocks.values())
        )
        for lists, pairs in blocks.items():
            labels = [self._label(ours, theirs, best, all_were_read) for ours, theirs in pairs]
            lists.references = pa.array([references for references, _ in labels], pa.list_(pa.string()))
            lists.label_errors.pop("references", None)
            if lists.ratings is None and len(lists.texts) == len(lists):
                lists.ratings = np.array([rating for _, rating in labels])
            yield lists

    def _label(
        self, ours: _Version, theirs: _Version | None, best_status: int, all_were_read: bool
    ) -> tuple[list[str], float]:
        """Return a segment's references and its rating, which are none and NaN if it was not reviewed."""
        if theirs is None:
            kind = "missing"
        elif not (ours.text.strip() and theirs.text.strip()):
            kind = "waiting"
        elif _differ(ours, theirs):
            kind = "changed"
        elif theirs.status > best_status:
            kind = "waiting"
        else:
            kind = "unread" if theirs.passed and not all_were_read else "unchanged"
        self._counts[kind] += 1
        return ([theirs.text], _RATINGS[kind]) if theirs and kind in _RATINGS else ([], np.nan)

    def finish(self, machine: str, reviewed: str, notify: Callable[[str], None]) -> None:
        """Say what was joined. It is an error if nothing was."""
        counts = self._counts
        if counts["missing"] and counts["missing"] == counts.total():
            raise InputError(
                f"No segment of {machine} is in {reviewed} with the same key and source. Give two "
                "versions of one file, or two folders whose files have the same names."
            )
        titles = {
            "changed": "Changed",
            "unchanged": "Unchanged, and so correct",
            "waiting": "Empty or not confirmed, and so without a label",
            "unread": "Not marked for review and all unchanged, and so taken as unread and without a label",
            "missing": "Not there with the same key and source",
        }
        notify(
            f"The segments of {machine} in {reviewed}. "
            + " ".join(f"{title}: {counts[kind]:,}." for kind, title in titles.items() if counts[kind])
        )
