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

# All that a family can need, as messages describe it.
MEANINGS = {
    "list": "several hypotheses for a source",
    "source": "the source text",
    "scores": "the system's scores",
    "total": "the system's total score",
    "logprobs": "token log-probabilities",
    "word_scores": "scores for each word",
    "alignment": "the system's alignment",
    "phrases": "the system's phrases",
    "search": "the system's search statistics",
    "systems": "a translation from each of several systems",
    "resources": "a bitext or references to train resources on",
    "wordnet": "a WordNet database",
    "encoder": "a pretrained encoder",
    "network": "a network that model=encoder trained",
}
RESOURCES = frozenset({"resources", "wordnet", "encoder", "network"})  # what the model brings, not the input
SYSTEM_SCORES = frozenset({"scores", "total", "logprobs", "word_scores"})
FROM_SYSTEM = SYSTEM_SCORES | {"search", "alignment", "phrases", "systems"}  # all that comes beside the text
NAMED_SCORES = frozenset(
    {"scores", "search", "systems"}
)  # the inputs that come as a hypothesis' named scores
_SEARCH_PREFIX = "search_"  # With it, users mark a score as a statistic of the search (docs/inputs.md).
_SYSTEM = re.compile(r"system(_\d+|=.*)", re.DOTALL)  # by its file's position, or by its name in a table
_BATCH_FIELDS = {
    "source": "source",
    "total": "totals",
    "logprobs": "logprobs",
    "word_scores": "word_scores",
    "alignment": "alignment",
    "phrases": "phrases",
}


def fields_of(batch: Batch) -> set[str]:
    """Return the inputs that a batch has as fields, and so for all its lists alike."""
    return {name for name, field in _BATCH_FIELDS.items() if getattr(batch, field) is not None}


def split_scores(names: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Return the names of the system's scores, and those of its search statistics by their short names."""
    names = list(names)
    statistics = {
        name.removeprefix(_SEARCH_PREFIX): name for name in names if name.startswith(_SEARCH_PREFIX)
    }
    return [name for name in names if not name.startswith(_SEARCH_PREFIX)], statistics


def _scores_by_list(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair of a list and a score that it has, once, as two arrays."""
    assert batch.scores
    ids, names = batch.scores.ids, len(batch.scores.names)
    lists = np.repeat(np.arange(len(batch)), np.diff(ids.offsets[batch.list_offsets]))
    cells = lists * names + ids.tokens
    dense = len(batch) * names <= len(cells)
    return np.divmod(np.flatnonzero(np.bincount(cells)) if dense else np.unique(cells), max(names, 1))


@dataclass(frozen=True)
class Inputs:
    """A summary of what some batches offer. A model saves that of its training data."""

    present: frozenset[str]  # keys of MEANINGS
    score_names: Sequence[str] = ()  # those that are common enough to be features
    always: Sequence[str] = ()  # the scores that every list has
    sparse: bool = False  # whether other scores come and go
    longest: int = 1  # the most hypotheses in a list
    word_score_names: Sequence[str] = ()  # of the user's numbers for each word

    @classmethod
    def of(cls, batches: Iterable[Batch]) -> "Inputs":
        """Summarise batches, which must all have the same fields and the same scores for words."""
        present: set[str] = set()
        word_score_names: list[str] = []
        by_hypothesis: Counter[str] = Counter()
        by_list: Counter[str] = Counter()
        hypotheses, lists, longest = 0, 0, 1
        for batch in batches:
            if lists:
                _check_same_inputs(batch, present, word_score_names)
            present = fields_of(batch)
            word_score_names = sorted(batch.word_score_names)
            if batch.scores:
                by_hypothesis.update(batch.scores.counts())
                counts = np.bincount(_scores_by_list(batch)[1]).tolist()
                by_list.update(dict(zip(batch.scores.names, counts, strict=False)))
            hypotheses += len(batch.texts)
            lists += len(batch)
            longest = max(longest, int(batch.lists.lengths.max()))
        names = [name for name, count in by_hypothesis.items() if count >= _RARE * hypotheses]
        always = [name for name in by_hypothesis if by_list[name] >= _ALWAYS * lists]
        scores, statistics = split_scores(names)
        systems = longest > 1 and len(names) > 1 and all(map(_SYSTEM.fullmatch, names))
        others = {"scores": scores, "search": statistics, "list": longest > 1, "systems": systems}
        present |= {name for name, is_there in others.items() if is_there}
        sparse = len(always) < len(by_hypothesis)
        return cls(frozenset(present), names, always, sparse, longest, word_score_names)

    @property
    def longest_read(self) -> int:
        """How many hypotheses of a list a model of these inputs can take in."""
        return 2 * self.longest

    def without(self, inputs: Set[str]) -> "Inputs":
        """Return the same summary, as if these inputs were absent."""
        return replace(self, present=self.present - inputs)

    def offered(self, batch: Batch, used: Set[str]) -> np.ndarray:
        """Return a mask of the lists that have all that a model has `used` of these, its training inputs.

        Each list is judged alone. Its scores count only if their names and number match those of training.
        """
        if self._lack_of_fields(batch, used) or (used & NAMED_SCORES and not batch.scores):
            return np.zeros(len(batch), bool)
        if not used & NAMED_SCORES:
            return np.ones(len(batch), bool)
        assert batch.scores
        lists, ids = _scores_by_list(batch)
        names = batch.scores.names

        def count(mask: np.ndarray) -> np.ndarray:
            return np.bincount(lists, mask[ids], len(batch))

        always = Vocabulary(self.always).lookup(names) >= 0
        known = Vocabulary(self.score_names).lookup(names) >= 0
        # A system with sparse scores may well write a new one, but it names it.
        foreign = ~(always | known) & np.array([not self.sparse or name.isdigit() for name in names], bool)
        return (count(always) == len(self.always)) & (count(known) > 0) & (count(foreign) == 0)

    def lack(self, batch: Batch, used: Set[str], lists: np.ndarray | bool = True) -> str:
        """Say what is wrong with the first of a mask of lists that is not `offered`, to follow "It"."""
        if reason := self._lack_of_fields(batch, used):
            return reason
        first = int((lists & ~self.offered(batch, used)).argmax())
        scores = batch.take(np.array([first])).scores
        names = f"the scores {_listed(list(scores.counts()))}" if scores and scores.counts() else "no scores"
        return f"has {names} at id {batch.ids[first]}, where training had {_listed(self.score_names)}"

    def _lack_of_fields(self, batch: Batch, used: Set[str]) -> str:
        """Say what the batch as a whole lacks, if anything."""
        if lacking := used & _BATCH_FIELDS.keys() - fields_of(batch):
            return f"lacks {meaning(lacking)}"
        if "word_scores" in used and set(batch.word_score_names) != set(self.word_score_names):
            names = _listed(batch.word_score_names)
            return f"has the word scores {names}, where training had {_listed(self.word_score_names)}"
        return ""


def _check_same_inputs(batch: Batch, fields: Set[str], word_score_names: Sequence[str]) -> None:
    """Refuse a batch whose fields, or scores for words, differ from those of the batches before it."""
    if differing := fields ^ fields_of(batch):
        what = meaning(differing)
    elif differing := set(word_score_names) ^ set(batch.word_score_names):
        what = f"the word score {min(differing)}"
    else:
        return
    raise InputError(
        f"Some lists have {what} and others do not, from id {batch.ids[0]} on. Give it for all, or for none."
    )


def meaning(inputs: Set[str]) -> str:
    """Describe some keys of `MEANINGS` in words."""
    return " and ".join(MEANINGS[name] for name in sorted(inputs))


def has_system_inputs(batch: Batch) -> bool:
    """Tell whether a batch has anything from the system, besides which system each hypothesis is from."""
    named = batch.scores and not all(map(_SYSTEM.fullmatch, batch.scores.names))
    return bool(named or fields_of(batch) & FROM_SYSTEM)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
