"""WordNet as arrays: each word form's senses, and each sense's hypernyms. Scoring needs nothing else."""

import gc
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.files.paths import File
from cemt.ops.hashing import distinct, pair
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, row_of

_PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
_FILES = (
    *(name for part in _PARTS_OF_SPEECH for name in (f"index.{part}", f"data.{part}", f"{part}.exc")),
    "cntlist.rev",
)
_REMEDY = "Give a folder such as /usr/share/wordnet (Debian's wordnet-base), or Princeton's dict, unpacked."


def database_files(folder: File) -> list[Path]:
    """Return the files of a WordNet database that cemt reads. Raise InputError if one is missing."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder, and so no WordNet database. {_REMEDY}")
    for name in _FILES:
        if not Path(folder, name).is_file():
            raise InputError(f"{folder} is not a WordNet database: it has no {name}. {_REMEDY}")
    return [Path(folder, name) for name in _FILES]


@kernel
def _find_ancestors(senses: np.ndarray, hypernyms: Rows, steps: np.ndarray, queue: np.ndarray) -> int:
    """Fill `queue` with the senses and all their ancestors, breadth first, and return their number.

    `steps` must be -1 throughout, and gets the distance of each synset that is reached.
    """
    done, size = 0, len(senses)
    for i in range(size):
        queue[i], steps[senses[i]] = senses[i], 0
    while done < size:
        for hypernym in row_of(hypernyms, queue[done]):
            if steps[hypernym] < 0:
                queue[size], steps[hypernym] = hypernym, steps[queue[done]] + 1
                size += 1
        done += 1
    return size


@kernel
def _similarities(
    first: np.ndarray,
    second: np.ndarray,
    senses: Rows,
    hypernyms: Rows,
    steps: np.ndarray,
    queues: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the path similarity of each pair of forms into `out`.

    The shortest path between any senses of two words goes through an ancestor that they share.
    """
    for i in range(len(out)):
        first_count = _find_ancestors(row_of(senses, first[i]), hypernyms, steps[0], queues[0])
        second_count = _find_ancestors(row_of(senses, second[i]), hypernyms, steps[1], queues[1])
        for sense in queues[1, :second_count]:
            if steps[0, sense] >= 0:
                out[i] = max(out[i], 1 / (1 + steps[0, sense] + steps[1, sense]))
            steps[1, sense] = -1
        for sense in queues[0, :first_count]:
            steps[0, sense] = -1


@dataclass(frozen=True, eq=False, repr=False)
class WordNet:
    """The words of a WordNet database, their senses (synsets), and the hypernyms of each sense."""

    forms: Vocabulary  # single words in lower case, with all their inflections
    senses: Ragged  # each form's distinct synsets, of every part of speech
    tagged: np.ndarray  # how many of them the form has in WordNet's sense-tagged texts
    hypernyms: Ragged  # the synsets right above each synset

    @classmethod
    def read(cls, folder: File) -> "WordNet":
        """Read the database in a folder, and convert it to arrays."""
        database_files(folder)
        from cemt.resources.wordnet_reader import opened

        with opened(folder) as reader:
            forms, senses, tagged, hypernyms = reader.tables()
        del reader
        gc.collect()  # NLTK's synsets, half a gigabyte of them, refer to each other.
        if not forms:
            raise InputError(f"The WordNet database in {folder} has no words. {_REMEDY}")
        return cls(Vocabulary(forms), Ragged.of(senses), np.array(tagged, np.int16), Ragged.of(hypernyms))

    def lookup(self, words: Iterable[str]) -> np.ndarray:
        """Return each word's index in `forms`, or -1 if it is not in WordNet."""
        return self.forms.lookup(map(str.lower, words))

    def polysemy(self, forms: np.ndarray) -> np.ndarray:
        """Return each form's number of senses and of tagged senses, as an array of [2, forms]."""
        return np.stack([self.senses.lengths[forms], self.tagged[forms]]) * (forms >= 0)

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return each pair's path similarity: 1 / (1 + the links between their nearest senses), or 0."""
        result = np.zeros(len(first), np.float32)
        known = np.flatnonzero((first >= 0) & (second >= 0))
        if len(known):
            ids, first_rows = distinct(pair(first[known], second[known]))
            pairs = known[first_rows]
            size = (2, len(self.hypernyms))
            scratch = np.full(size, -1, np.int16), np.empty(size, np.int32)
            out = result[pairs]
            _similarities(
                first[pairs], second[pairs], self.senses.arrays, self.hypernyms.arrays, *scratch, out
            )
            result[known] = out[ids]
        return result

    def to_arrays(self) -> Arrays:
        """Return the database as named arrays, for saving."""
        return {
            "forms": self.forms.to_arrow(),
            "senses": self.senses.tokens,
            "sense_offsets": self.senses.offsets,
            "tagged": self.tagged,
            "hypernyms": self.hypernyms.tokens,
            "hypernym_offsets": self.hypernyms.offsets,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "WordNet":
        """Rebuild the database from the result of `to_arrays`."""
        return cls(
            Vocabulary.from_arrow(arrays["forms"]),
            Ragged.checked(arrays["senses"], arrays["sense_offsets"]),
            arrays["tagged"],
            Ragged.checked(arrays["hypernyms"], arrays["hypernym_offsets"]),
        )
