"""`cemt.feature_table`: the table of `cemt features`, from Python."""

from collections.abc import Sequence

import pyarrow as pa

from cemt import plugins
from cemt.corpus import Batch, Lists, Tokenizer, Translations
from cemt.corpus.judgements import judged
from cemt.errors import InputError
from cemt.estimator import Estimator, load
from cemt.evaluation.feature_table import feature_batches
from cemt.files.paths import File
from cemt.levels import LEVELS, SOURCE_WORD, Level
from cemt.store import Dataset, spool


def feature_table(
    sources: Sequence[str] | None,
    hypotheses: Translations,
    level: str = "sentence",
    *,
    model: Estimator | File | None = None,
) -> pa.Table:
    """Return the features of translations, with a row for each hypothesis, word or source word.

    The first columns are `id` (the source's index), `rank`, `position` (for words) and the row's `text`.

    Args:
        sources, hypotheses: as for `Estimator.score`.
        level: sentence, word or source_word.
        model: an estimator, or a model's folder, whose features, resources and tokeniser are used. Without
            one, the features are all those that need no resources, such as a dictionary.
    """
    plugins.load()
    check_level(level, has_sources=sources is not None)
    estimator = model if isinstance(model, Estimator | None) else load(model)
    saved = estimator.model if estimator else None
    tokenizer = saved.tokenizer if saved else Tokenizer()
    runs = estimator.lists(sources, hypotheses) if estimator else Lists.runs(sources, hypotheses)
    top = saved.top if saved else None
    batches = [judged(lists, tokenizer, first_id).top(top) for first_id, lists in runs.items()]
    if not batches:
        raise InputError("There are no translations. Give at least one.")
    texts = pa.concat_arrays([_row_texts(batch, LEVELS[level], tokenizer) for batch in batches])
    with spool(batches) as shards:
        data = Dataset(shards, estimator.device if estimator else "cpu")
        table = pa.Table.from_batches(feature_batches(data, level, tokenizer, model=saved))
    last_key = "position" if LEVELS[level].has_tags else "rank"
    return table.add_column(table.column_names.index(last_key) + 1, "text", texts)


def check_level(level: str, *, has_sources: bool = True) -> None:
    """Refuse a name that is no level's, and source words without sources."""
    if level not in LEVELS:
        raise InputError(f"The level must be one of {', '.join(LEVELS)}, not {level!r}.")
    if LEVELS[level] is SOURCE_WORD and not has_sources:
        raise InputError("There are no source words without the sources. Give them, or choose another level.")


def _row_texts(batch: Batch, level: Level, tokenizer: Tokenizer) -> pa.Array:
    """Return the sentence or word that each row of a level stands for, as it is written."""
    texts = level.texts(batch, batch.lists.tokens)
    return tokenizer.cut(texts).words().dictionary_decode() if level.has_tags else texts
