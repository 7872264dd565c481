"""How many translations a model still accepts once an error is planted in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch
from cemt.estimator import Estimator
from cemt.models import Model
from cemt.planting import KINDS, REAL, Planted, plant
from cemt.store import Dataset

_LIST_LENGTH = 10  # for a model that reads nothing but lists


def most_words(model: Model) -> int:
    """Return how many words of test translations to plant errors in. An encoder takes long over each copy."""
    return 1_600 if model.resources.network else 8_000


@dataclass
class PlantedTest:
    """Counts, by kind, of the errors planted, found by a check, and accepted. Folds add up."""

    head: str | None = None
    planted: Counter[str] = field(default_factory=Counter)
    found_by_check: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)

    def add(self, estimator: Estimator, data: Dataset, lists: np.ndarray, seed: int) -> None:
        """Plant each kind of error in the top hypothesis of these lists, which are sorted, and count.

        The model's plainest head judges them, as it would a translation that comes alone. It accepts what
        has no critical finding and is as confident as half of the real translations.
        """
        model = estimator.model
        self.head = list(model.heads)[-1]
        plainest = Estimator(model.only(self.head), estimator.device, checker=estimator.checker, quiet=True)
        if not len(lists):
            return
        sources, texts = data.first_pairs(lists)
        errors = plant(sources, texts, list(KINDS), model.tokenizer, estimator.languages.target, seed)
        errors = sorted([*errors, *(Planted.real(row, text) for row, text in enumerate(texts))])
        rows = np.array([error.row for error in errors])
        list_length = _LIST_LENGTH if plainest.model.reads_lists else 1
        parts = []
        offset = 0
        for batch in data.batches_of(lists):
            start, stop = rows.searchsorted([offset, offset + len(batch)])
            originals = batch.top(list_length).take(rows[start:stop] - offset)
            parts.append(_score_errors(plainest, originals, errors[start:stop]))
            offset += len(batch)
        confidence, critical = map(np.concatenate, zip(*parts, strict=True))
        kinds = np.array([error.kind for error in errors])
        accepted = ~critical & (confidence >= np.median(confidence[kinds == REAL]))
        counted = ~critical[kinds == REAL][rows]  # A translation that is broken already shows nothing.
        self.planted.update(kinds[counted].tolist())
        self.found_by_check.update(kinds[counted & critical].tolist())
        self.accepted.update(kinds[counted & accepted].tolist())

    def table(self) -> dict[str, Any]:
        """Return the counts as `metrics.json` has them. A kind that no sentence allowed has no row."""
        rows = {
            name: {
                "error": kind.description,
                "sentences": count,
                "found": self.found_by_check[name] / count,
                "accepted": self.accepted[name] / count,
            }
            for name, kind in KINDS.items()
            if (count := self.planted[name])
        }
        return {"head": self.head, "kinds": rows}


def _score_errors(
    estimator: Estimator, batch: Batch, errors: Sequence[Planted]
) -> tuple[np.ndarray, np.ndarray]:
    """Score each error as its list's top hypothesis. Return its confidence, and whether it is critical."""
    model = estimator.model
    firsts = batch.list_offsets[:-1]
    texts = np.array(batch.texts.to_pylist(), object)
    texts[firsts] = [error.text for error in errors]
    batch = batch.with_texts(pa.array(texts, pa.string()), model.tokenizer)
    _, critical = estimator.checker.of_batch(batch, firsts)
    outputs = estimator.outputs(batch, np.zeros(len(texts), int), critical, firsts)
    return model.richest.predictors["sentence"].confidence(outputs["sentence"]), critical.sentences
