"""What a model is good for: the precision of its surest sentences, and what its marks on words catch."""

from typing import Any

import numpy as np
import pyarrow as pa

from cemt.apps.precision import threshold_for

_SHARES = 0.1, 0.25, 0.5, 0.75, 1.0
_PRECISIONS = 0.95, 0.9, 0.8, 0.7
_FEWEST = 10  # accepted sentences, to give their precision


def acceptance(top: pa.Table, confidence: np.ndarray) -> dict[str, Any]:
    """Return what accepting the most confident of the top hypotheses would give. A source counts once.

    `shares` has a row for each share accepted. `bounds` has each precision that the sentences show with 90%
    confidence, as `cemt filter --precision` does it, with the share that is then accepted.
    """
    firsts = np.unique(top["source_id"].to_numpy(), return_index=True)[1]
    correct, confidence = top["label"].to_numpy()[firsts].astype(int), confidence[firsts]
    is_sound = ~top["critical"].to_numpy()[firsts]  # No filter accepts the others.
    ranked = np.sort(confidence[is_sound])[::-1]
    thresholds = {
        ranked[:count][-1]
        for share in _SHARES
        if len(ranked[: (count := round(share * len(correct)))]) >= _FEWEST
    }
    shares = []
    for threshold in sorted(thresholds, reverse=True):
        accepted = is_sound & (confidence >= threshold)
        shares.append(
            {
                "accepted": float(accepted.mean()),
                "threshold": float(threshold),
                "precision": float(correct[accepted].mean()),
                "wrong_let_through": float(np.sum(1 - correct[accepted]) / max(np.sum(1 - correct), 1)),
            }
        )
    bounds = [
        {"precision": precision, "accepted": float(np.mean(is_sound & (confidence >= lowest)))}
        for precision in _PRECISIONS
        if (lowest := threshold_for(confidence[is_sound], correct[is_sound], precision)) is not None
    ]
    rate = float(correct.mean()) if len(correct) else None
    return {"sentences": len(correct), "correct_rate": rate, "shares": shares, "bounds": bounds}


def marking(top: pa.Table) -> dict[str, float]:
    """Return the share of the words that are not `ok`, and their precision and recall for wrong words."""
    marked, wrong = ~top["ok"].to_numpy(), top["label"].to_numpy() == 0
    caught = int(np.sum(marked & wrong))
    return {
        "marked": int(marked.sum()) / max(len(marked), 1),
        "precision": caught / max(int(marked.sum()), 1),
        "recall": caught / max(int(wrong.sum()), 1),
    }
