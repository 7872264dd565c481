"""A corpus as shards of whole lists."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from cemt.console import say, track
from cemt.corpus import FORMATS, Batch, Files, Tokenizer
from cemt.corpus.folders import members
from cemt.corpus.judgements import Judgements, read_judged
from cemt.errors import InputError
from cemt.files.arrays import Arrays, writable
from cemt.files.digests import PinnedFiles
from cemt.interrupt import temporary
from cemt.store.entries import Store, digest

_NO_FILES = Judgements()


@dataclass(frozen=True, eq=False)
class Shard:
    """One batch of a corpus in a store. If its entry is lost, `reread` makes it again."""

    store: Store
    key: str
    reread: Callable[[], Arrays]

    def arrays(self) -> Arrays:
        """Return the batch as read-only arrays."""
        return self.store.entry(self.key, self.reread)

    def batch(self) -> Batch:
        """Load the batch."""
        return Batch.from_arrays(writable(self.arrays()))


def store_corpus(
    store: Store, files: Files, tokenizer: Tokenizer, judgements: Judgements = _NO_FILES
) -> list[Shard]:
    """Return the shards of labelled files, which are read only if the store does not have them."""
    pinned = PinnedFiles([*files.paths, *judgements.paths])
    roles = [
        len(paths)
        for paths in (
            files.systems,
            files.references,
            judgements.scores,
            judgements.tags,
            judgements.source_tags,
        )
    ]
    endings = [Path(file).suffixes for file in files.systems]  # They help to tell the format.
    names = [list(map(str, members(file))) for file in files.systems + files.beside]  # in folders
    reading = (
        files.languages,
        names,
        files.format,
        files.nbest,
        files.encoding,
        files.top,
        files.subwords,
        files.swap_check,
    )
    # Any format may claim a file, so the code of all of them counts.
    plugin_functions = [function for format in FORMATS.values() for function in format.plugin_functions]
    code = store.code_key(read_judged, Batch, Files, Judgements, Tokenizer, *plugin_functions)
    corpus = digest(pinned.digests, roles, endings, reading, sorted(files.columns.items()), tokenizer, code)

    def reread(n: int) -> Arrays:
        pinned.check()
        return checked(next(islice(read_judged(files, judgements, tokenizer), n, None)))

    def checked(batch: Batch) -> Arrays:
        pinned.check()
        return replace(batch, cells=None).to_arrays()

    def read_all() -> Arrays:
        count = 0
        for batch in track(f"Reading {files.hypotheses}", read_judged(files, judgements, tokenizer, say)):
            store.entry(digest(corpus, count), partial(checked, batch))
            count += 1
        pinned.check()
        if not count:
            raise InputError(f"{files.hypotheses} is empty. Give a file with hypotheses.")
        return {"shards": np.array([count])}

    return [
        Shard(store, digest(corpus, n), partial(reread, n))
        for n in range(store.entry(corpus, read_all)["shards"][0])
    ]


@contextmanager
def spool(batches: Iterable[Batch]) -> Iterator[list[Shard]]:
    """Put batches in a temporary store and yield their shards, for work that reads a stream twice."""
    with temporary(Path(mkdtemp(prefix="cemt-"))) as folder:
        store, shards = Store(folder, is_temporary=True), []

        def lost() -> Arrays:
            raise InputError(f"The temporary files in {folder} are gone or damaged. Run again.")

        for n, batch in enumerate(batches):
            store.entry(str(n), batch.to_arrays)
            shards.append(Shard(store, str(n), lost))
        yield shards
