"""The figures and curves of a level's predictions, as `metrics.json` and a run's page have them."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
from matplotlib.figure import Figure

from cemt.evaluation.predictions import confidence
from cemt.evaluation.uses import acceptance, marking
from cemt.metrics import Predictions, Summary
from cemt.models import Predictor
from cemt.report.notices import are_probabilities
from cemt.report.plots import plot_level


def measure(
    rows: Iterable[pa.Table], top: pa.Table, predictor: Predictor, seed: int
) -> tuple[dict[str, Any], dict[str, Figure]]:
    """Return a level's figures, with those of the top hypotheses under `top`, and its plots by kind.

    Args:
        rows: all the level's predictions, in parts. It is iterated several times.
        top: the predictions for top hypotheses.
    """
    output = {"output": predictor.output, "lower_is_better": predictor.lower_is_better}
    summary, top_summary = _summary(rows, output), _summary([top], output)
    figures = summary.figures(seed)
    curves = {"all hypotheses": summary.curves()} if figures["rows"] > len(top) else {}
    plots = plot_level(curves | {"top hypotheses": top_summary.curves()})
    is_of_words = "position" in top.column_names
    uses = (
        {"marking": marking(top)} if is_of_words else {"acceptance": acceptance(top, confidence(top, output))}
    )
    return figures | {"top": top_summary.figures(seed) | uses, **output}, plots


def _summary(tables: Iterable[pa.Table], output: Mapping[str, Any]) -> Summary:
    def predictions(rows: pa.Table) -> Predictions:
        # Targets are negated with the scores, so that the correlations are those of the saved columns.
        sign = -1 if output["lower_is_better"] else 1
        return Predictions(
            scores=confidence(rows, output),
            labels=rows["label"].to_numpy(),
            accepted=rows["accepted"].to_numpy(),
            sources=rows["source_id"].to_numpy(),
            targets=sign * rows["target"].to_numpy() if "target" in rows.column_names else None,
            ok=rows["ok"].to_numpy(),
        )

    return Summary(lambda: map(predictions, tables), probabilities=are_probabilities(output))
