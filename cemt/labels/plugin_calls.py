"""Calling a plug-in's feature or measure: text goes in as strings, and what comes back is checked."""

import time
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any

import numpy as np

from cemt.corpus import Batch, Vocabulary
from cemt.errors import InputError
from cemt.levels import Level
from cemt.ops import Ragged
from cemt.plugins import located_error, module_of

IMPORT_TIME = time.time()  # No plug-in can have registered anything earlier.


def as_strings(sentences: Ragged, vocabulary: Vocabulary) -> list[list[str]]:
    """Turn sentences of word ids into lists of words."""
    words = np.array(list(vocabulary), object)[sentences.tokens].tolist()
    return [words[start:stop] for start, stop in pairwise(sentences.offsets.tolist())]


@contextmanager
def reporting_failure(function: Callable[..., Any], what: str) -> Iterator[None]:
    """Turn an exception in a plug-in's function into an InputError with the plug-in's file and line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        message = f"{what} failed. {type(error).__name__}: {error}"
        raise located_error(module_of(function), error, message) from error


def one_for_each_row(values: Any, batch: Batch, level: Level, what: str) -> Any:
    """Check that there is a value for each row of a level, and return the values as one flat sequence.

    Values for words may come flat, or as a list for each hypothesis.
    """
    rows = level.rows(batch)
    if not _is_sequence(values):
        raise InputError(f"{what} is of type {type(values).__name__}. Give a value for each {level.noun}.")
    if level.has_tags and len(values) == len(rows) and all(map(_is_sequence, values)):
        if len(wrong := np.flatnonzero(rows.lengths != list(map(len, values)))):
            n = int(wrong[0])
            raise InputError(
                f"{what} has {len(values[n])} values for the {rows.lengths[n]} {level.noun}s of "
                f"{_quoted(batch, n)}. Give one for each, as cemt cuts the text into words."
            )
        return list(chain.from_iterable(values))
    if len(values) != len(rows.tokens):
        raise InputError(
            f"{what} has {len(values):,} values for {len(rows.tokens):,} {level.noun}s. Give one for each"
            + (", flat or as a list for each hypothesis." if level.has_tags else " hypothesis.")
        )
    return values


def finite_numbers(
    values: Any, batch: Batch, level: Level, what: str, dtype: type, ndim: int = 1
) -> np.ndarray:
    """Return a value for each row as an array of `dtype`, or refuse what is no finite number."""
    try:
        array = np.asarray(values)
    except ValueError:  # Its rows differ in length.
        array = np.empty(0, object)
    if array.dtype.kind not in "biuf" or array.ndim != ndim:
        each = "one number" if ndim == 1 else "a row of numbers, all of one length,"
        raise InputError(
            f"{what} is not made of numbers alone. Give {each} for each {level.noun}, and no None."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        converted: np.ndarray = array.astype(dtype)
    if len(wrong := np.argwhere(~(np.isfinite(array) & np.isfinite(converted)))):
        hypothesis = int(level.rows(batch).rows[wrong[0, 0]])
        raise InputError(
            f"{what} is {array[tuple(wrong[0])]} for {_quoted(batch, hypothesis)}. "
            "Give a finite number of ordinary size, also for an empty hypothesis."
        )
    return converted


def _is_sequence(value: object) -> bool:
    return (
        isinstance(value, Sized) and not isinstance(value, str | dict | set) and getattr(value, "ndim", 1) > 0
    )


def _quoted(batch: Batch, hypothesis: int) -> str:
    text = batch.texts[hypothesis].as_py()
    return f"the hypothesis {text[:60]!r} (id {batch.ids[batch.lists.rows[hypothesis]]})"
