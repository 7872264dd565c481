"""Joining a machine's version of a localisation file with the reviewed one, which gives the references."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.corpus.lists import Lists
from cemt.corpus.tokens import MARKUP
from cemt.errors import InputError


class _Version(NamedTuple):
    """One segment, as one of the two files has it."""

    identity: tuple  # its key, its name in the unit and its source
    document: str | None
    text: str
    status: int  # a `Status`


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
    )
    for key, name, source, document, text, status in zip(
        *(column.to_pylist() for column in columns), strict=True
    ):
        yield _Version((key, name, "".join(MARKUP.sub("", source or "").split())), document, text, status)


class Review:
    """Gives each segment its reviewed text as the reference, and a rating: 100 if it is unchanged, else 0."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def join(self, blocks: Iterable[Lists], reviewed: Iterable[Lists]) -> Iterator[Lists]:
        """Yield the blocks of a file with references from its reviewed version, which is held in memory."""
        candidates: dict[tuple, list[_Version]] = defaultdict(list)
        for lists in reviewed:
            for version in _versions(lists):
                candidates[version.identity].append(version)
        # Tools differ in the states that they set, so reviewed is what has come furthest in this file.
        best = min(
            (version.status for group in candidates.values() for version in group if version.text), default=0
        )
        for lists in blocks:
            labels = [self._label(ours, candidates.get(ours.identity, []), best) for ours in _versions(lists)]
            lists.references = pa.array([references for references, _ in labels], pa.list_(pa.string()))
            lists.label_errors.pop("references", None)
            if lists.ratings is None and len(lists.texts) == len(lists):
                lists.ratings = np.array([rating for _, rating in labels])
            yield lists

    def _label(self, ours: _Version, candidates: list[_Version], best_status: int) -> tuple[list[str], float]:
        """Take the first candidate of the same document, or else the only one: a document may be renamed."""
        same = (index for index, other in enumerate(candidates) if other.document == ours.document)
        if (index := next(same, 0 if len(candidates) == 1 else None)) is None:
            self._counts["missing"] += 1
            return [], np.nan
        theirs = candidates.pop(index) if candidates[index].document == ours.document else candidates[index]
        is_unchanged = theirs.text.split() == ours.text.split()
        is_filled = ours.text.strip() and theirs.text.strip()
        if not is_filled or (is_unchanged and theirs.status > best_status):
            self._counts["waiting"] += 1
            return [], np.nan
        self._counts["unchanged" if is_unchanged else "changed"] += 1
        return [theirs.text], 100.0 if is_unchanged else 0.0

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
            "missing": "Not there with the same key and source",
        }
        notify(
            f"The segments of {machine} in {reviewed}. "
            + " ".join(f"{title}: {counts[kind]:,}." for kind, title in titles.items() if counts[kind])
        )
