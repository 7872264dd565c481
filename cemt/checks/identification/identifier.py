"""Identifying the language of a text, or of most of many texts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from threading import Thread
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.checks.identification.model import MAX_BYTES, log_likelihoods, model
from cemt.checks.identification.tags import code_of, english, in_rarer_script, in_usual_script, relatives_of
from cemt.checks.inline.prose import without_inline
from cemt.checks.text.words import composed
from cemt.corpus.languages import primary

# Classes that were trained on little text win short texts and names by chance, so they must win by more.
_RARE = (
    "ace an bcl crh eo ext fuv gcf gcr gom gug guw hbo jv kab kik la lb lg lij ln ltg nso oc om pcm qu rw "
    "sa sdh se sn st uzs vec vo wa"
)
_HANDICAP = 1.5
_BLOCK = 4096  # texts that are scored at once
_MAX_TEXTS = 500  # of a corpus that are read
_MIN_VOTES = 3
_VOTE_BYTES = 20
_REAL_LEAD = 0.4  # for each byte, of the best class over the sixth. Made-up words have about 0.2.


class Scores(NamedTuple):
    """How well texts fit each class: log likelihoods over the root of a text's size.

    On that scale, a difference of 1 often comes by chance, and one of 3 seldom does.
    """

    table: np.ndarray  # [texts, classes]

    @classmethod
    def of(cls, texts: pa.Array, max_bytes: int = MAX_BYTES) -> "Scores":
        """Score texts as they are, reading at most `max_bytes` of each."""
        table, sizes = log_likelihoods(texts, max_bytes)
        table /= np.sqrt(np.maximum(sizes, 1), dtype=np.float32)[:, None]
        return cls(table)

    @classmethod
    def of_strings(cls, texts: Sequence[str]) -> "Scores":
        """Score Python strings, after they are `tidied`."""
        return cls.of(pa.array(list(map(tidied, texts)), pa.string()))

    def fit(self, tag: str) -> np.ndarray:
        """Return each text's score in a language that the identifier `knows`, or its best relative's."""
        return self.table[:, _columns(tag)].max(axis=1)

    def best(self) -> tuple[list[str], np.ndarray]:
        """Return each text's likeliest language, and its score."""
        table = self.table - _handicaps()
        return _codes()[table.argmax(axis=1)].tolist(), table.max(axis=1)


@cache
def _codes() -> np.ndarray:
    return np.array([code_of(name) for name in model().classes.tolist()])


@cache
def _handicaps() -> np.ndarray:
    classes = model().classes
    return np.select([classes == "zxx", np.isin(classes, _RARE.split())], [np.inf, _HANDICAP]).astype("f4")


@lru_cache(1024)
def _columns(tag: str) -> np.ndarray:
    return np.flatnonzero(np.isin(_codes(), list(relatives_of(tag))))


@lru_cache(1024)
def knows(tag: str) -> bool:
    """Return whether the identifier has the language, in the script that the tag asks for."""
    return code_of(tag) != "zxx" and code_of(tag) in _codes() and in_usual_script(tag)


def tidied(text: str) -> str:
    """Return a text as the identifier reads it best: composed, with single spaces, and not in capitals."""
    text = composed(" ".join(text[: 2 * MAX_BYTES].split()))
    return f" {text.lower() if text.isupper() or text.istitle() else text} "


def margins(texts: pa.Array, tag: str, max_bytes: int = MAX_BYTES) -> np.ndarray:
    """Return by how much each text fits some other language better than the tag's, from `max_bytes` of it."""
    result = np.empty(len(texts), np.float32)
    for start in range(0, len(texts), _BLOCK):
        table = Scores.of(texts[start : start + _BLOCK], max_bytes).table
        fit = Scores(table).fit(tag)
        table -= _handicaps()
        table[:, _columns(tag)] = -np.inf
        result[start : start + _BLOCK] = table.max(axis=1) - fit
    return result


def _voters(texts: pa.Array) -> Iterator[str]:
    """Yield an even sample of the distinct texts. Those that are too short to identify are joined."""
    distinct = texts.unique().drop_null().cast(pa.string())
    sample = distinct.take(np.arange(0, len(distinct), len(distinct) // _MAX_TEXTS + 1))
    short = ""
    for text in map(tidied, without_inline(sample).to_pylist()):
        size = len("".join(filter(str.isalpha, text)).encode())
        if size >= _VOTE_BYTES or (size >= 12 and len(text.split()) >= 4):
            yield text
        elif size and len((short := short + text).encode()) >= 3 * _VOTE_BYTES:
            yield short
            short = ""


def _is_real(texts: list[str]) -> bool:
    """Return whether texts fit a few languages far better than all others, as made-up words do not."""
    joined = " ".join(" ".join(text[:300] for text in texts).split())
    pieces = [joined[start : start + 100] for start in range(0, max(len(joined) - 50, 1), 100)]
    table, sizes = log_likelihoods(pa.array(pieces))
    table.sort(axis=1)
    return bool(np.median((table[:, -1] - table[:, -6]) / sizes) >= _REAL_LEAD)


def _majority(voters: list[str]) -> str | None:
    """Return the commonest language, if it and its close relatives have two thirds of the votes."""
    if len(voters) < _MIN_VOTES:
        return None
    votes, _ = Scores.of_strings(voters).best()
    [(code, _)] = Counter(votes).most_common(1)
    relatives = relatives_of(code)
    agreeing = [text for text, vote in zip(voters, votes, strict=True) if vote in relatives]
    return code if len(agreeing) >= max(_MIN_VOTES, 0.65 * len(voters)) and _is_real(agreeing) else None


def main_language(texts: pa.Array) -> str | None:
    """Return the language that most of the texts are in, or None if they are too few, mixed or made up."""
    return _majority(list(_voters(texts)))


def other_language(texts: pa.Array, expected: str) -> str | None:
    """Return the language that the texts are mostly in, if that is plainly not the expected one.

    The result is None for a close relative of the expected language, and if the identifier lacks that
    language.
    """
    voters = list(_voters(texts)) if knows(expected) else []
    if in_rarer_script("".join(voters), expected):
        return None
    majority = _majority(voters)
    if majority is None or majority in relatives_of(expected):
        return None
    scores = Scores.of_strings(voters)
    return majority if np.median(scores.fit(majority) - scores.fit(expected)) >= 1.5 else None


def name_of(tag: str) -> str:
    """Return the English name of a tag's language, or the tag if it has none."""
    names = english().languages
    return str(names.get(primary(tag)) or names.get(code_of(tag), tag))


def preload() -> None:
    """Start to load the identifier's model, beside other work. It does not delay the process' exit."""
    Thread(target=model, name="cemt-identifier", daemon=True).start()
