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

_PARTS = ("noun", "verb", "adj", "adv")
_FILES = (
    *(name for part in _PARTS for name in (f"index.{part}", f"data.{part}", f"{part}.exc")),
    "cntlist.rev",
)
_REMEDY = "Give a folder such as /usr/share/wordnet (Debian's wordnet-base), or Princeton's dict, unpacked."


def database_files(folder: File) -> list[Path]:
    """The files that are read. A folder that lacks one is refused."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder, and so no WordNet database. {_REMEDY}")
    for name in _FILES:
        if not Path(folder, name).is_file():
            raise InputError(f"{folder} is not a WordNet database: it has no {name}. {_REMEDY}")
    return [Path(folder, name) for name in _FILES]


@kernel
def _climb(senses: np.ndarray, hypernyms: Rows, steps: np.ndarray, queue: np.ndarray) -> int:
    """Queue all that lies at or above the senses, breadth first. `steps` is -1 for what is not reached."""
    done, size = 0, len(senses)
    for i in range(size):
        queue[i], steps[senses[i]] = senses[i], 0
    while done < size:
        for above in row_of(hypernyms, queue[done]):
            if steps[above] < 0:
                queue[size], steps[above] = above, steps[queue[done]] + 1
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
    """The shortest path between any senses of two words goes through an ancestor that both climbs reach."""
    for i in range(len(out)):
        ours = _climb(row_of(senses, first[i]), hypernyms, steps[0], queues[0])
        theirs = _climb(row_of(senses, second[i]), hypernyms, steps[1], queues[1])
        for sense in queues[1, :theirs]:
            if steps[0, sense] >= 0:
                out[i] = max(out[i], 1 / (1 + steps[0, sense] + steps[1, sense]))
            steps[1, sense] = -1
        for sense in queues[0, :ours]:
            steps[0, sense] = -1


@dataclass(frozen=True, eq=False, repr=False)
class WordNet:
    forms: Vocabulary  # single words in lower case, with all their inflections
    senses: Ragged  # each form's distinct synsets, of every part of speech
    tagged: np.ndarray  # how many of them the form has in WordNet's sense-tagged texts
    hypernyms: Ragged  # the synsets right above each synset

    @classmethod
    def read(cls, folder: File) -> "WordNet":
        """Compile the database in a folder."""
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
        """Each word's form, or -1."""
        return self.forms.lookup(map(str.lower, words))

    def polysemy(self, forms: np.ndarray) -> np.ndarray:
        """[2, forms]: the number of senses, and of tagged senses."""
        return np.stack([self.senses.lengths[forms], self.tagged[forms]]) * (forms >= 0)

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For pairs of forms, 1 / (1 + the hypernym links between their nearest senses), or 0 if none."""
        result, known = np.zeros(len(first), np.float32), np.flatnonzero((first >= 0) & (second >= 0))
        if len(known):
            ids, places = distinct(pair(first[known], second[known]))
            pairs, size = known[places], (2, len(self.hypernyms))
            scratch, out = (np.full(size, -1, np.int16), np.empty(size, np.int32)), result[pairs]
            _similarities(
                first[pairs], second[pairs], self.senses.arrays, self.hypernyms.arrays, *scratch, out
            )
            result[known] = out[ids]
        return result

    def to_arrays(self) -> Arrays:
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
        return cls(
            Vocabulary.from_arrow(arrays["forms"]),
            Ragged.checked(arrays["senses"], arrays["sense_offsets"]),
            arrays["tagged"],
            Ragged.checked(arrays["hypernyms"], arrays["hypernym_offsets"]),
        )
