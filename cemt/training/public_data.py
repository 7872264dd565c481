"""A public data set as a run's files."""

from dataclasses import replace
from pathlib import Path

from cemt.checks.identification.identifier import knows
from cemt.corpus import mlqe_pe
from cemt.files.digests import file_digest
from cemt.store.entries import digest
from cemt.training.config import Config
from cemt.training.config.data import SplitFiles


def with_files(config: Config) -> Config:
    """The same run, with its data set written into the cache as JSON Lines."""
    data, folder = config.data, Path(config.cache_dir).expanduser() / "mlqe-pe"
    if data.name == "files":
        return config
    assert data.pair
    splits = []
    for split, archives in mlqe_pe.archives(data.pair, data.root, folder).items():
        key = digest(file_digest(mlqe_pe.__file__), *map(file_digest, archives))
        if not (path := folder / f"{data.pair}-{split}-{key[:12]}.jsonl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            mlqe_pe.convert(archives, split, data.pair, path)
        splits.append(SplitFiles(hypotheses=str(path)))
    train, val, test = splits
    source, target = (code if knows(code) else None for code in data.pair.split("-"))
    data = replace(
        data, source_language=data.source_language or source, target_language=data.target_language or target
    )
    own = replace(
        data, name="files", root=None, format=None, encoding="utf-8", train=train, val=val, test=test
    )
    return replace(config, data=own)
