"""What a system's output offers to features."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from cemt.corpus import Batch, Vocabulary
from cemt.errors import InputError

_RARE = 0.01  # A sparse score on fewer of the hypotheses than this is no feature.
_ALWAYS = 0.95  # A score in this many of the lists is one that the system always writes, failures aside.

MEANINGS = {
    "list": "several hypotheses for a source",
    "source": "the source text",
    "scores": "the system's scores",
    "total": "the system's total score",
    "logprobs": "token log-probabilities",
    "alignment": "the system's alignment",
    "phrases": "the system's phrases",
    "search": "the system's search statistics",
    "systems": "a translation from each of several systems",
    "resources": "a bitext or references to train resources on",
    "wordnet": "a WordNet database",
    "encoder": "a pretrained encoder",
}
RESOURCES = frozenset({"resources", "wordnet", "encoder"})  # what the model brings, and the input does not
SEARCH = "search_"  # A score whose name starts so is a statistic of the search, and no model's score.
SYSTEM_SCORES = frozenset({"scores", "total", "logprobs"})
FROM_SYSTEM = SYSTEM_SCORES | {
    "search",
    "alignment",
    "phrases",
    "systems",
}  # all that a system gives beside its text
_NAMED = frozenset({"scores", "search", "systems"})
_SYSTEM = re.compile(r"system(_\d+|=.*)", re.DOTALL)  # by its file's place, or by its name in a table
_FIELDS = {
    "source": "source",
    "total": "totals",
    "logprobs": "logprobs",
    "alignment": "alignment",
    "phrases": "phrases",
}


def fields_of(batch: Batch) -> set[str]:
    """The inputs that all lists of the batch have alike."""
    return {name for name, field in _FIELDS.items() if getattr(batch, field) is not None}


def _scores_by_list(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a list and a score that it has, once."""
    assert batch.scores
    ids, names = batch.scores.ids, len(batch.scores.names)
    lists = np.repeat(np.arange(len(batch)), np.diff(ids.offsets[batch.list_offsets]))
    cells = lists * names + ids.tokens
    dense = len(batch) * names <= len(cells)
    return np.divmod(np.flatnonzero(np.bincount(cells)) if dense else np.unique(cells), max(names, 1))


@dataclass(frozen=True)
class Inputs:
    """A summary of some batches."""

    present: frozenset[str]  # keys of MEANINGS
    score_names: Sequence[str] = ()  # those that are common enough to be features
    always: Sequence[str] = ()  # the scores that every list has
    sparse: bool = False  # whether other scores come and go
    longest: int = 1  # list
    word_score_names: Sequence[str] = ()  # the user's numbers for each word

    @classmethod
    def of(cls, batches: Iterable[Batch]) -> "Inputs":
        present: set[str] = set()
        by_hypothesis: Counter[str] = Counter()
        by_list: Counter[str] = Counter()
        hypotheses, lists, longest = 0, 0, 1
        for batch in batches:
            if lists and (differing := present ^ fields_of(batch)):
                raise InputError(
                    f"Some lists have {meaning(differing)} and others do not, from id {batch.ids[0]} on. "
                    "Give it for all, or for none."
                )
            present = fields_of(batch)
            if batch.scores:
                by_hypothesis.update(batch.scores.counts())
                counts = np.bincount(_scores_by_list(batch)[1]).tolist()
                by_list.update(dict(zip(batch.scores.names, counts, strict=False)))
            hypotheses, lists = hypotheses + len(batch.texts), lists + len(batch)
            longest = max(longest, int(batch.lists.lengths.max()))
        names = [name for name, count in by_hypothesis.items() if count >= _RARE * hypotheses]
        always = [name for name in by_hypothesis if by_list[name] >= _ALWAYS * lists]
        present |= {"search" if name.startswith(SEARCH) else "scores" for name in names}
        present |= {"list"} if longest > 1 else set()
        systems = len(names) > 1 and all(map(_SYSTEM.fullmatch, names))
        present |= {"systems"} if systems and longest > 1 else set()
        return cls(frozenset(present), names, always, len(always) < len(by_hypothesis), longest)

    @property
    def longest_read(self) -> int:
        """How many hypotheses of a list a model of these inputs can take in."""
        return 2 * self.longest

    def without(self, inputs: Set[str]) -> "Inputs":
        return replace(self, present=self.present - inputs)

    def offered(self, batch: Batch, used: Set[str]) -> np.ndarray:
        """A mask of the lists that have what a model uses of these inputs, which are those of training.

        Each list is judged alone. Its scores count if their names and number match.
        """
        if used & _FIELDS.keys() - fields_of(batch) or (used & _NAMED and not batch.scores):
            return np.zeros(len(batch), bool)
        if not used & _NAMED:
            return np.ones(len(batch), bool)
        assert batch.scores
        (lists, ids), names = _scores_by_list(batch), batch.scores.names

        def count(mask: np.ndarray) -> np.ndarray:
            return np.bincount(lists, mask[ids], len(batch))

        always, known = (Vocabulary(own).lookup(names) >= 0 for own in (self.always, self.score_names))
        # A system with sparse scores may well write a new one, but it names it.
        foreign = ~(always | known) & np.array([not self.sparse or own.isdigit() for own in names], bool)
        return (count(always) == len(self.always)) & (count(known) > 0) & (count(foreign) == 0)

    def lack(self, batch: Batch, used: Set[str], lists: np.ndarray | bool = True) -> str:
        """Why the first of a mask of lists that is not `offered` is not."""
        if lacking := used & _FIELDS.keys() - fields_of(batch):
            return f"lacks {meaning(lacking)}"
        at = int((lists & ~self.offered(batch, used)).argmax())
        scores = batch.take(np.array([at])).scores
        found = f"the scores {_some(list(scores.counts()))}" if scores and scores.counts() else "no scores"
        return f"has {found} at id {batch.ids[at]}, where training had {_some(self.score_names)}"


def meaning(inputs: Set[str]) -> str:
    return " and ".join(MEANINGS[name] for name in sorted(inputs))


def has_system_inputs(batch: Batch) -> bool:
    """Beside which of several systems each hypothesis is from."""
    named = batch.scores and not all(map(_SYSTEM.fullmatch, batch.scores.names))
    return bool(named or fields_of(batch) & FROM_SYSTEM)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
