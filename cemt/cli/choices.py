"""Writing the translation that is chosen from each list: as a line of text, or as a record."""

from collections.abc import Iterable
from functools import partial
from typing import IO

import pyarrow.compute as pc

from cemt.apps.records import UNSCORED_COLUMNS, table_columns
from cemt.apps.selection import recombined, recombined_records, selected, selected_records
from cemt.corpus import Batch
from cemt.corpus.sharding import InputShard
from cemt.estimator import Estimator
from cemt.files.strings import as_lines
from cemt.ops.launch import prefetch_map
from cemt.report.text import visible
from cemt.report.writers import WRITERS, writer_of

CHOICE_FORMATS = "text", *WRITERS


def write_choices(
    estimator: Estimator,
    batches: Iterable[Batch],
    out: IO[bytes],
    format: str,
    *,
    recombine: bool = False,
    shard: InputShard | None = None,
) -> None:
    """Write each list's best hypothesis, or `recombine` a new one, in one of `CHOICE_FORMATS`."""
    if format == "text":
        for texts in prefetch_map(partial(recombined if recombine else selected, estimator), batches):
            lines = pc.replace_substring_regex(texts, r"[\r\n]+", " ")
            out.write(as_lines(visible(lines) if out.isatty() else lines))
    else:
        records = prefetch_map(
            partial(recombined_records if recombine else selected_records, estimator), batches
        )
        writer_of(format, shard)(records, out, UNSCORED_COLUMNS if recombine else table_columns(estimator))
