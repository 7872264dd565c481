"""A WordNet folder through NLTK, which is slow to import: only compiling a database comes here."""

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

# What NLTK raises on a file that it cannot open or parse. It warns of a synset that is not in its place.
_DAMAGE = (WordNetError, UserWarning, OSError, ValueError, LookupError, StopIteration, AssertionError)


class Reader(WordNetCorpusReader):
    """Needs no `lexnames` or `index.sense`, which Debian leaves out, and none of NLTK's own data."""

    def open(self, file: str) -> Any:
        if file == "lexnames":  # The names of the topics, which have two-digit numbers, go unused.
            return StringIO("".join(f"{n} {n} 0\n" for n in range(100)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """The map to NLTK's own copy serves other languages only."""

    def first_column(self, file: str) -> set[str]:
        with self.open(file) as stream:
            return {field for line in stream.read().splitlines() for field in line.split()[:1]}

    def spellings(self, pos: str) -> set[str]:
        """The single words that may lead to a lemma: itself, the endings' rules run backwards, exceptions."""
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
        """The forms, each one's synsets and number of tagged senses, and each synset's hypernyms."""
        counted = self.first_column("cntlist.rev")
        senses: dict[str, dict[Any, bool]] = {}  # whether each synset of each form is tagged
        for pos in POS_LIST:
            for form in sorted(self.spellings(pos)):
                for base in self._morphy(form, pos):
                    own = senses.setdefault(form, {})
                    for lemma in self.lemmas(base, pos):
                        own[lemma.synset()] = own.get(lemma.synset()) or lemma.key() in counted
        numbers: dict[Any, int] = {}
        rows = [[numbers.setdefault(synset, len(numbers)) for synset in own] for own in senses.values()]
        synsets, hypernyms = list(numbers), []
        for synset in synsets:  # It grows by the ancestors that no single word names.
            above = sorted(synset.hypernyms() + synset.instance_hypernyms())
            synsets += [own for own in above if own not in numbers]
            hypernyms.append([numbers.setdefault(own, len(numbers)) for own in above])
        return list(senses), rows, [sum(own.values()) for own in senses.values()], hypernyms


@contextmanager
def opened(folder: File) -> Iterator[Reader]:
    """NLTK reads only from the folders on its data path, so the user's is on it meanwhile."""
    root = str(Path(folder).resolve())
    nltk.data.path.append(root)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            warnings.filterwarnings("error", "No WordNet synset found")
            yield Reader(root, None)
    except _DAMAGE as error:
        reason = str(error)[:200] or "a file is cut off or damaged"
        raise InputError(
            f"Cannot read the WordNet database in {folder}: {reason}. Copy or install it again."
        ) from None
    finally:
        nltk.data.path.remove(root)
