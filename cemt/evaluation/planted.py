"""How many translations a model still accepts once an error is planted in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch
from cemt.estimator import Estimator
from cemt.planting import KINDS, REAL, Planted, plant
from cemt.store import Dataset

MOST_WORDS = 8_000  # of the test translations that errors are planted in
_LIST = 10  # hypotheses, for a model that reads nothing but lists


@dataclass
class PlantedTest:
    """Counts by kind of error, over one model or those of several folds."""

    head: str | None = None
    planted: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)

    def add(self, estimator: Estimator, data: Dataset, lists: np.ndarray, seed: int) -> None:
        """Plant each kind in the first translation of each of these lists, which are in order.

        The model's plainest head judges them, as it would a translation that comes alone. It accepts what
        has no critical finding and is as confident as half of the real translations.
        """
        model = estimator.model
        self.head = list(model.heads)[-1]
        plainest = Estimator(model.only(self.head), estimator.device, checker=estimator.checker, quiet=True)
        if not len(lists):
            return
        pairs = data.first_pairs(lists)
        errors = plant(*pairs, list(KINDS), model.tokenizer, estimator.languages.target, seed)
        errors = sorted([*errors, *(Planted.real(row, text) for row, text in enumerate(pairs[1]))])
        rows, parts, done = np.array([error.row for error in errors]), [], 0
        for batch in data.batches_of(lists):
            first, last = rows.searchsorted([done, done + len(batch)])
            batch_of_errors = batch.top(_LIST if plainest.model.reads_lists else 1).take(
                rows[first:last] - done
            )
            parts.append(_judged(plainest, batch_of_errors, errors[first:last]))
            done += len(batch)
        confidence, critical = map(np.concatenate, zip(*parts, strict=True))
        kinds = np.array([error.kind for error in errors])
        accepted = ~critical & (confidence >= np.median(confidence[kinds == REAL]))
        counted = ~critical[kinds == REAL][rows]  # A translation that is broken already shows nothing.
        self.planted.update(kinds[counted].tolist())
        self.found.update(kinds[counted & critical].tolist())
        self.accepted.update(kinds[counted & accepted].tolist())

    def table(self) -> dict[str, Any]:
        """As `metrics.json` has it. A kind that no sentence allowed has no row."""
        rows = {
            name: {
                "error": kind.description,
                "sentences": count,
                "found": self.found[name] / count,
                "accepted": self.accepted[name] / count,
            }
            for name, kind in KINDS.items()
            if (count := self.planted[name])
        }
        return {"head": self.head, "kinds": rows}


def _judged(estimator: Estimator, batch: Batch, errors: Sequence[Planted]) -> tuple[np.ndarray, np.ndarray]:
    """With each error as its list's first hypothesis: the confidence, and whether a finding is critical."""
    model, firsts = estimator.model, batch.list_offsets[:-1]
    texts = np.array(batch.texts.to_pylist(), object)
    texts[firsts] = [error.text for error in errors]
    batch = batch.with_texts(pa.array(texts, pa.string()), model.tokenizer)
    _, critical = estimator.checker.of_batch(batch, firsts)
    outputs = estimator.outputs(batch, np.zeros(len(texts), int), critical, firsts)
    return model.richest.predictors["sentence"].confidence(outputs["sentence"]), critical.sentences
