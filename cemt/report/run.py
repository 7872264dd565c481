"""The figures of one run, and its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from cemt.features import Feature
from cemt.metrics.summary import Points
from cemt.models.pooling import POOLED
from cemt.report import samples
from cemt.report.cells import UNSET, flat
from cemt.report.pages import render
from cemt.report.plots import KINDS, encode, plot
from cemt.report.predictions import notices_of, planted_rows, undefined

Plots = Mapping[str, Mapping[str, Figure]]  # by level and kind


def plot_level(found: Mapping[str, Mapping[str, Points]]) -> dict[str, Figure]:
    """Each kind of curve that the test rows define, from the curves of each named part of them."""
    by_kind = {kind: {name: own[kind] for name, own in found.items() if kind in own} for kind in KINDS}
    return {kind: plot(kind, own) for kind, own in by_kind.items() if own}


def run_page(
    name: str,
    metrics: Mapping[str, Any],
    plots: Plots,
    features: Mapping[str, Sequence[Feature]],
    shown: Sequence[samples.Sample],
    settings: Mapping[str, Any],
) -> bytes:
    """Without settings and features, it is the page of an evaluation."""
    levels = {
        level: {
            "metrics": own,
            "undefined": undefined(level, own) or undefined(level, own["top"], " among the top hypotheses"),
            "plots": {kind: encode(figure, "svg") for kind, figure in plots[level].items()},
            "features": _by_importance(features.get(level, ()), own.get("importance", {})),
            "left_out": _by_reason(own.get("left_out", {})),
        }
        for level, own in metrics.items()
    }
    given = [(key, value) for key, value in flat(settings) if value != UNSET]
    return render(
        "run",
        name=name,
        levels=levels,
        samples=shown,
        planted=planted_rows(metrics),
        notices=notices_of(metrics),
        settings=given,
        kinds=KINDS,
    )


def _by_importance(features: Sequence[Feature], falls: Mapping[str, float]) -> list[dict[str, Any]]:
    """`bar` is the share of the greatest fall."""
    most = max([1e-9, *falls.values()])
    descriptions = POOLED | {feature.name: feature.description for feature in features}
    return [
        {
            "name": name,
            "description": descriptions[name],
            "fall": falls[name],
            "bar": max(falls[name], 0) / most,
        }
        for name in sorted(falls, key=falls.__getitem__, reverse=True)
    ]


def _by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    return {reason: [name for name, own in left_out.items() if own == reason] for reason in left_out.values()}
