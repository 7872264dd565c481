"""The page of one run or evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from cemt.features import Feature
from cemt.levels import LEVELS
from cemt.models.pooling import POOLED
from cemt.report.answers import answers
from cemt.report.cells import UNSET, flat, planted_rows
from cemt.report.notices import is_on_validation, notices_of, why_undefined
from cemt.report.pages import render
from cemt.report.plots import KINDS, encode
from cemt.report.samples import Sample

Plots = Mapping[str, Mapping[str, Figure]]  # by level and kind


def run_page(
    name: str,
    metrics: Mapping[str, Any],
    plots: Plots,
    features: Mapping[str, Sequence[Feature]],
    samples: Sequence[Sample],
    settings: Mapping[str, Any],
) -> bytes:
    """Render a run's report as HTML. Without settings and features, it is the report of an evaluation."""
    sections = {
        level: _section(level, metrics[level], plots[level], features.get(level, ()))
        for level in LEVELS
        if level in metrics
    }
    return render(
        "run",
        name=name,
        answers=answers(metrics),
        levels=sections,
        samples=samples,
        planted=planted_rows(metrics),
        notices=notices_of(metrics),
        settings=[(key, value) for key, value in flat(settings) if value != UNSET],
        kinds=KINDS,
    )


def _section(
    level: str, metrics: Mapping[str, Any], plots: Mapping[str, Figure], features: Sequence[Feature]
) -> dict[str, Any]:
    """Gather what the template shows of one level."""
    left_out: dict[str, list[str]] = {}
    for name, reason in metrics.get("left_out", {}).items():
        left_out.setdefault(reason, []).append(name)
    return {
        "noun": LEVELS[level].noun,
        "metrics": metrics,
        "on_validation": is_on_validation(metrics),
        "undefined": why_undefined(level, metrics)
        or why_undefined(level, metrics["top"], " among the top hypotheses"),
        "plots": {kind: encode(figure, "svg") for kind, figure in plots.items()},
        "features": _by_importance(features, metrics.get("importance", {})),
        "left_out": left_out,
    }


def _by_importance(features: Sequence[Feature], importance: Mapping[str, float]) -> list[dict[str, Any]]:
    """Return a row for each feature, the most important first. `bar` is relative to that one's."""
    greatest = max([1e-9, *importance.values()])
    descriptions = POOLED | {feature.name: feature.description for feature in features}
    return [
        {
            "name": name,
            "description": descriptions.get(name, ""),
            "importance": value,
            "bar": max(value, 0) / greatest,
        }
        for name, value in sorted(importance.items(), key=lambda item: item[1], reverse=True)
    ]
