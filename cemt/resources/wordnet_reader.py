"""Reading a WordNet folder with NLTK. It is slow to import, so only `WordNet.read` imports this module."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

import nltk.data
from nltk.corpus.reader.wordnet import POS_LIST, WordNetCorpusReader, WordNetError

from cemt.errors import InputError
from cemt.files.paths import File

# What NLTK raises on a file that it cannot open or parse. A wrong offset of a synset gives a warning.
_READ_ERRORS = (WordNetError, UserWarning, OSError, ValueError, LookupError, StopIteration, AssertionError)


class Reader(WordNetCorpusReader):
    """NLTK's reader, made to work without NLTK's data, and without two files that Debian leaves out."""

    def open(self, file: str) -> Any:
        """Open one of the database's files. `lexnames` is made up, since Debian lacks it."""
        if file == "lexnames":  # The names of the topics, which have two-digit numbers, go unused.
            return StringIO("".join(f"{n} {n} 0\n" for n in range(100)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """Do nothing. NLTK needs this map, and `index.sense` for it, only for other languages."""

    def first_column(self, file: str) -> set[str]:
        """Return the first field of every line of a file."""
        with self.open(file) as stream:
            return {field for line in stream.read().splitlines() for field in line.split()[:1]}

    def spellings(self, pos: str) -> set[str]:
        """Return the single words that may lead to a lemma: lemmas, and regular and irregular inflections."""
        lemmas = set(self.all_lemma_names(pos))
        inflected = {
            lemma.removesuffix(base) + ending
            for ending, base in self.MORPHOLOGICAL_SUBSTITUTIONS[pos]
            for lemma in lemmas
            if lemma.endswith(base)
        }
        irregular = self.first_column(f"{self._FILEMAP[pos]}.exc")
        return {form for form in lemmas | inflected | irregular if "_" not in form}

    def tables(self) -> tuple[list[str], list[list[int]], list[int], list[list[int]]]:
        """Return the forms, each form's synsets and number of tagged senses, and each synset's hypernyms."""
        tagged_keys = self.first_column("cntlist.rev")
        senses: dict[str, dict[Any, bool]] = {}  # whether each synset of each form is tagged
        for pos in POS_LIST:
            for form in sorted(self.spellings(pos)):
                for base in self._morphy(form, pos):
                    is_tagged = senses.setdefault(form, {})
                    for lemma in self.lemmas(base, pos):
                        synset = lemma.synset()
                        is_tagged[synset] = is_tagged.get(synset) or lemma.key() in tagged_keys
        numbers: dict[Any, int] = {}
        rows = [
            [numbers.setdefault(synset, len(numbers)) for synset in form_senses]
            for form_senses in senses.values()
        ]
        synsets, hypernyms = list(numbers), []
        for synset in synsets:  # It grows by the ancestors that no single word names.
            parents = sorted(synset.hypernyms() + synset.instance_hypernyms())
            synsets += [hypernym for hypernym in parents if hypernym not in numbers]
            hypernyms.append([numbers.setdefault(hypernym, len(numbers)) for hypernym in parents])
        return list(senses), rows, [sum(form_senses.values()) for form_senses in senses.values()], hypernyms


@contextmanager
def opened(folder: File) -> Iterator[Reader]:
    """Yield a reader for a folder, and turn NLTK's errors into InputError.

    NLTK reads only from the folders on its data path, so the folder is on that path meanwhile.
    """
    root = str(Path(folder).resolve())
    nltk.data.path.append(root)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            warnings.filterwarnings("error", "No WordNet synset found")
            yield Reader(root, None)
    except _READ_ERRORS as error:
        reason = str(error)[:200] or "a file is cut off or damaged"
        raise InputError(
            f"Cannot read the WordNet database in {folder}: {reason}. Copy or install it again."
        ) from None
    finally:
        nltk.data.path.remove(root)
