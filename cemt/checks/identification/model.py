"""py3langid's naive Bayes model, and a kernel that scores whole arrays of texts with it.

The library's file takes half a second to unpack. So it is unpacked once, into the folder of the compiled
kernels, and later processes map that copy: they read only the pages that their languages need.
"""

import lzma
import os
import shutil
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cemt.files.arrays import map_arrays, save_arrays
from cemt.files.atomic import atomic_path
from cemt.files.strings import bytes_of
from cemt.ops.launch import kernel

MAX_BYTES = 2000  # of a text that are read
_LANES = 16  # texts that go through the automaton side by side
_STEP = -15 / 255  # A weight is a log probability above -15, held in one byte.
_FACTORS = (_STEP * np.log1p(np.arange(MAX_BYTES + 1))).astype(np.float32)  # by a feature's count


class Model(NamedTuple):
    """An automaton that finds byte n-grams, the features, and their weights for each class."""

    moves: np.ndarray  # [rows * 256]: the next state, by a state's row and a byte
    rows: np.ndarray  # [states]
    features: np.ndarray  # [states]: the feature that ends there, or -1
    weights: np.ndarray  # [features, classes], in units of `_STEP`
    priors: np.ndarray  # [classes]
    classes: np.ndarray  # [classes]: language codes. A language may have a class for each of two scripts.


_lock = Lock()
_model: Model | None = None


def _new_lock() -> None:
    """Replace the lock after a fork, since a thread that held it does not exist in the child."""
    global _lock
    _lock = Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)


def model() -> Model:
    """Return the model, loading it on first use."""
    global _model
    with _lock:
        _model = _model or load(Path(_score.stats.cache_path))
        return _model


def load(folder: Path) -> Model:
    """Map the unpacked model in a folder. If it is missing or damaged, unpack it and try to save it there."""
    packed = Path(str(files("py3langid") / "data" / "model.npz.xz"))
    copy = folder / f"py3langid-{packed.stat().st_size}-v1.arrow"  # A new layout needs a new name.
    try:
        arrays = map_arrays(copy)
    except (OSError, pa.ArrowException):
        arrays = _unpack(packed)
        with suppress(OSError), atomic_path(copy) as unfinished:
            save_arrays(unfinished, arrays)
    return Model(**{**arrays, "classes": np.array(arrays["classes"].to_pylist())})


def _unpack(path: Path) -> dict[str, Any]:
    """Read the library's file. LZMA and NumPy do the work, so other threads run meanwhile."""
    with lzma.open(path) as packed, TemporaryFile() as file:
        shutil.copyfileobj(packed, file, 1 << 22)
        file.seek(0)
        with np.load(file) as stored:
            steps = (np.rint(part / np.float32(_STEP)) for part in np.array_split(stored["ptc"], 64))
            arrays = {
                "weights": np.concatenate([part.astype(np.uint8) for part in steps]),
                "moves": stored["nextmove"],
                "rows": stored["nextmove_row"],
                "features": stored["out_feat"],
                "priors": stored["pc"],
            }
            for array in arrays.values():
                array.flags.writeable = False  # as a mapped array is, so that the kernel is compiled once
            return arrays | {"classes": pa.array(stored["classes"].tolist())}


@kernel
def _score(
    texts: tuple[np.ndarray, np.ndarray, np.ndarray],
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Add to each text's row the weights of its features, times log(1 + count).

    Each move of the automaton waits for memory, so several texts take turns and their waits overlap.
    `counts` is all zero between texts.
    """
    data, starts, sizes = texts
    moves, rows, features, weights = arrays
    states, counts, seen = scratch
    for first in range(0, len(out), _LANES):
        lanes = min(_LANES, len(out) - first)
        longest = 0
        for lane in range(lanes):
            longest = max(longest, sizes[first + lane])
        for step in range(longest):
            for lane in range(lanes):
                if step < sizes[first + lane]:
                    row = rows[states[step, lane]]
                    byte = data[np.uint64(starts[first + lane] + step)]
                    states[step + 1, lane] = moves[np.uint64(256 * np.int64(row) + byte)]
        for lane in range(lanes):
            distinct = 0
            total = out[first + lane]
            for step in range(sizes[first + lane]):
                if features[states[step + 1, lane]] >= 0:
                    feature = seen[np.uint64(distinct)] = np.uint32(features[states[step + 1, lane]])
                    distinct += counts[feature] == 0
                    counts[feature] += 1
            for feature in seen[:distinct]:
                factor = _FACTORS[counts[feature]]
                steps = weights[feature]
                counts[feature] = 0
                for column in range(len(total)):
                    total[column] += factor * np.float32(steps[column])


def log_likelihoods(texts: pa.Array, max_bytes: int = MAX_BYTES) -> tuple[np.ndarray, np.ndarray]:
    """Return py3langid's scores as [texts, classes], and how many bytes of each text were read.

    Of a text longer than `max_bytes`, the middle is read. Unlike the library, this takes the texts as they
    are: it neither composes accents nor lowers capitals.
    """
    loaded = model()
    data, offsets = bytes_of(texts)
    data.flags.writeable = False
    sizes = np.minimum(np.diff(offsets), max_bytes)
    starts = offsets[:-1] + (np.diff(offsets) - sizes) // 2
    scratch = (
        np.zeros((max_bytes + 1, _LANES), np.uint32),
        np.zeros(len(loaded.weights), np.uint16),
        np.empty(max_bytes, np.uint32),
    )
    out = np.tile(loaded.priors, (len(texts), 1))
    _score((data, starts, sizes), loaded[:4], scratch, out)
    return out, sizes
