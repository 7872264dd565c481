"""A frozen encoder's states on disk, so that training encodes each sentence once."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import numpy as np

from cemt.neural.frozen_encoder import FrozenEncoder

_VERSION = 1  # to be raised when the same pieces get other states
_WAIT_SECONDS = 600  # for another job that is writing


class StateCache:
    """Gives states as its encoder does, and encodes only the sentences that it has not stored yet.

    They are stored by their pieces, so runs on other data, splits or seeds share what they have in common.
    """

    def __init__(self, encoder: FrozenEncoder, folder: Path) -> None:
        self.encoder, self._lock = encoder, Lock()
        layers = "-".join(map(str, encoder.layers))
        self.path = folder / f"{encoder.files.fingerprint:.16}-{layers}-{encoder.precision}-{_VERSION}.sqlite"
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, check_same_thread=False)
        with self._transaction() as database:
            database.execute("PRAGMA page_size = 16384")
            database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, states BLOB)")

    def __call__(self, sentences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the states of each sentence, given the ids of its pieces."""
        self.add(sentences)
        with self._transaction() as database:
            rows = (
                database.execute("SELECT states FROM states WHERE key = ?", [_key(ids)]) for ids in sentences
            )
            return [np.frombuffer(row.fetchone()[0], self.encoder.dtype) for row in rows]

    def add(self, sentences: Sequence[np.ndarray]) -> None:
        """Encode and store the sentences that are new."""
        with self._transaction() as database:
            new = {
                key: ids
                for key, ids in zip(map(_key, sentences), sentences, strict=True)
                if not database.execute("SELECT 1 FROM states WHERE key = ?", [key]).fetchone()
            }
        if new:
            states = map(np.ndarray.tobytes, self.encoder(list(new.values())))
            with self._transaction() as database:
                database.executemany(
                    "INSERT OR IGNORE INTO states VALUES (?, ?)", zip(new, states, strict=True)
                )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise OSError(0, f"{error}. It is a cache, and may be deleted", str(self.path)) from None


def _key(ids: np.ndarray) -> bytes:
    return hashlib.blake2b(ids.astype(np.int32).tobytes(), digest_size=16).digest()
