"""What a feature is computed from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from cemt.corpus import Batch
from cemt.features.inputs import Inputs
from cemt.files.arrays import Arrays
from cemt.labels.plugin_calls import as_strings
from cemt.ops import Ragged
from cemt.ops.caching import cached_on_argument
from cemt.resources import Resources

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Context:
    """A batch of whole N-best lists, with all else that its features may read.

    `texts`, `words`, `sources` and `source_words` give the text as strings, with an item for each hypothesis.
    `batch` has it as arrays of ids, which is faster.
    """

    batch: Batch
    resources: Resources
    inputs: Inputs  # those of the training data: what a batch has beyond them goes unused
    device: str = "cpu"
    # Takes a key and a function that makes arrays, and returns those, from the store if it has them.
    stored: Callable[[Sequence[object], Callable[[], Arrays]], Arrays] = field(
        default=lambda key, make: make()
    )

    @property
    def source(self) -> Ragged:
        """Each list's source, as word ids."""
        return required(self.batch.source)

    @property
    def texts(self) -> list[str]:
        """Each hypothesis as it was given."""
        return self.batch.texts.to_pylist()

    @property
    def words(self) -> list[list[str]]:
        """Each hypothesis' words, as cemt compares them: by default in lower case."""
        return as_strings(self.batch.hypotheses, self.batch.vocabulary)

    @property
    def sources(self) -> list[str]:
        """Each hypothesis' source as it was given."""
        return required(self.batch.source_texts).take(self.batch.lists.rows).to_pylist()

    @property
    def source_words(self) -> list[list[str]]:
        """The words of each hypothesis' source."""
        return as_strings(self.source.take(self.batch.lists.rows), self.batch.vocabulary)


def required(value: T | None) -> T:
    """Return an optional input that must be there, because the family names it among its needs."""
    assert value is not None, "a feature uses an input that is not among its needs"
    return value


# Decorates a function of one word, so that it runs once for the common words of all batches.
cached_by_word = lru_cache(1 << 16)

# Decorates work that several families use, a function of the context, so that it is done once for each batch.
shared = cached_on_argument
