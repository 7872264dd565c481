"""A run's predictions for its test files, as the shared tasks want them. The files may be blind."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.estimator import Estimator
from cemt.levels import LEVELS
from cemt.models import Model
from cemt.report.submission import has_subtask, open_submission, pair_name
from cemt.report.wmt21 import write_wmt21
from cemt.report.writers import WRITERS
from cemt.store import Shard
from cemt.training.data import Part, RunData


def write_submissions(
    folder: Path, data: RunData, model: Model, model_folder: Path, tops: Mapping[str, pa.Table]
) -> None:
    """Write each corpus' test predictions, if its languages are named or its test files are blind.

    `tops` has each level's held-out rows of first hypotheses.
    """
    for part in data.parts:
        settings = part.corpus.settings
        if "test" in part.corpus.shards and (settings.pair or _is_blind(data, part, tops)):
            (folder / part.corpus.name).mkdir(exist_ok=True)
            _score_test_files(
                folder / part.corpus.name, data, part, model, model_folder, _is_blind(data, part, tops)
            )
        if settings.pair and not part.corpus.name:
            tested = {level: rows for level, rows in tops.items() if data.measured_on[level] == "test"}
            with_words = {level: _with_words(data, level, rows) for level, rows in tested.items()}
            write_wmt21(folder, settings.pair, model, model_folder, with_words)


def _is_blind(data: RunData, part: Part, tops: Mapping[str, pa.Table]) -> bool:
    """Return whether some level has no labelled test row of a corpus."""
    tested = part.lists & data.folds[-1].split.test
    return any(not tested[rows["list"].to_numpy()].any() for rows in tops.values())


def _score_test_files(
    folder: Path, data: RunData, part: Part, model: Model, model_folder: Path, blind: bool
) -> None:
    """Write WMT's layouts where the languages are known and, if blind, the records of `cemt score`."""
    estimator = Estimator(model, data.dataset.device, checker=part.checker, quiet=True)
    records = [estimator.records(batch) for batch in map(Shard.batch, part.corpus.shards["test"])]
    if blind:
        with (folder / "test.jsonl").open("wb") as stream:
            WRITERS["jsonl"](records, stream, [])
    languages, pair = part.checker.languages, part.corpus.settings.pair
    if has_subtask(model) and (pair or (languages.source and languages.target)):
        with open_submission(folder / "submission", model, model_folder) as submission:
            for batch in records:
                submission.add(batch, pair or pair_name(languages))


def _with_words(data: RunData, level: str, rows: pa.Table) -> pa.Table:
    """Add each word's `text` to the rows of a level of tags."""
    if not LEVELS[level].has_tags:
        return rows
    lists, positions = rows["list"].to_numpy(), rows["position"].to_numpy()
    tested = np.unique(lists)
    texts = [LEVELS[level].texts(batch, batch.list_offsets[:-1]) for batch in data.dataset.batches_of(tested)]
    cut = data.tokenizer.cut(pa.concat_arrays(texts))
    words = cut.words().take(cut.layout().offsets[tested.searchsorted(lists)] + positions)
    return rows.append_column("text", words.dictionary_decode())
