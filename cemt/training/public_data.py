"""A public data set as a run's files."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from cemt.checks.identification.identifier import knows
from cemt.corpus import mlqe_pe
from cemt.files.digests import file_digest
from cemt.store.entries import digest
from cemt.training.config.data import Corpus, SplitFiles

C = TypeVar("C", bound=Corpus)


def as_files(corpus: C, cache: Path) -> C:
    """Return the keys of a corpus, after writing it into the cache as JSON Lines if it is a public one."""
    if not corpus.is_public:
        return corpus
    assert corpus.pair
    folder, splits = cache / "mlqe-pe", []
    for split, archives in mlqe_pe.archives(corpus.pair, corpus.root, folder).items():
        key = digest(file_digest(mlqe_pe.__file__), *map(file_digest, archives))
        if not (path := folder / f"{corpus.pair}-{split}-{key[:12]}.jsonl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            mlqe_pe.convert(archives, split, corpus.pair, path)
        splits.append(SplitFiles(hypotheses=str(path)))
    train, val, test = splits
    source, target = (code if knows(code) else None for code in corpus.pair.split("-"))
    return replace(
        corpus,
        name="files",
        root=None,
        format=None,
        encoding="utf-8",
        train=train,
        val=val,
        test=test,
        source_language=corpus.source_language or source,
        target_language=corpus.target_language or target,
    )
