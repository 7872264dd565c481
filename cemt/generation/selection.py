"""Passing generated lists to a confidence model, for `cemt generate --select`."""

from collections.abc import Iterable, Iterator

import orjson

from cemt.apps.selection import require_ranking
from cemt.checks.identification.tags import code_of, english
from cemt.corpus import Batch, Hypothesis, Lists
from cemt.corpus.languages import tag_of
from cemt.estimator import Estimator, load
from cemt.files.paths import File
from cemt.generation.settings import Settings


def selector(model: File, settings: Settings, device: str) -> Estimator:
    """Load the confidence model, and tell it the languages that the translation model is given."""
    source, target = map(language_tag, (settings.source_language, settings.target_language))
    estimator = load(model, device, source_language=source, target_language=target)
    require_ranking(estimator)
    return estimator


def language_tag(name: str | None) -> str | None:
    """Return the BCP 47 tag for a name such as `French` or a code such as `fra_Latn`, if it is known."""
    names = english().languages
    codes = {known.lower(): code for code, known in names.items()}
    tag = tag_of(codes.get((name or "").lower(), name))
    return tag if tag and code_of(tag) in names else None


def batches_of(estimator: Estimator, windows: Iterable[bytes]) -> Iterator[Batch]:
    """Turn each window of generated JSON Lines into batches for the confidence model."""
    first_id = 0
    for lines in windows:
        records = list(map(orjson.loads, lines.splitlines()))
        hypotheses = [[Hypothesis(**fields) for fields in record["hypotheses"]] for record in records]
        [lists] = Lists.runs([record["source"] for record in records], hypotheses).values()
        yield from estimator.batches_of(lists, first_id)
        first_id += len(records)
