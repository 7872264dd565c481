"""Curves as matplotlib figures. Without pyplot, they need no display and leave no global state."""

import io
import logging
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

# Okabe and Ito's colours. With the dashes, neighbours differ without colour too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_DASHES = ("-", "--", "-.", ":")
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "cemt", "pdf.fonttype": 42}
_NO_METADATA = {"svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]), "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class PlotKind:
    """The labels and layout of one kind of curve."""

    title: str
    x: str
    y: str
    diagonal: tuple[int, int] | None  # its heights at 0 and 1
    legend: Any  # where the curves leave room
    marker: str = ""


KINDS = {
    "roc": PlotKind("ROC", "Correct-reject ratio", "Correct-accept ratio", (1, 0), "lower left"),
    "reliability": PlotKind(
        "Reliability", "Predicted P(correct)", "Share correct", (0, 1), "upper left", "o"
    ),
    "risk": PlotKind("Risk and coverage", "Share accepted", "Share wrong among the accepted", None, "best"),
}

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]  # x and y, by name

logging.getLogger("fontTools").setLevel(logging.WARNING)  # It reports every glyph of a PDF.


def plot_level(curves: Mapping[str, Curves]) -> dict[str, Figure]:
    """Draw a figure for each kind of curve. `curves` goes by the name in the legend, and then by kind."""
    figures = {}
    for kind in KINDS:
        if of_kind := {name: by_kind[kind] for name, by_kind in curves.items() if kind in by_kind}:
            figures[kind] = _plot(kind, of_kind)
    return figures


def _plot(kind: str, curves: Curves) -> Figure:
    """Draw a small figure of a few curves with short names."""
    figure = Figure((3.5, 3.4))
    lines = _draw(figure.add_axes((0.16, 0.14, 0.8, 0.83)), KINDS[kind], curves, list(curves))
    figure.axes[0].legend(lines.values(), lines, loc=KINDS[kind].legend, frameon=False, fontsize=9)
    return figure


def roc_panels(panels: Mapping[str, Curves]) -> Figure:
    """Draw a panel of ROC curves for each title, side by side over one legend. Encode it with `crop`."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    figure = Figure((5 * len(panels), 4.7))
    lines: dict[str, Line2D] = {}
    figure.subplots_adjust(0.13 / len(panels), 0.11, 0.98, 0.93, wspace=0.18)
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        lines |= _draw(axes, KINDS["roc"], curves, names)
        axes.set_title(title, fontsize=11, parse_math=False)
        if not curves:
            axes.text(0.7, 0.7, "No curve", ha="center", color="0.4")
    if names:
        labels = [textwrap.fill(name, 55 * len(panels)) for name in names]
        columns = max(1, min(60 * len(panels) // (max(map(len, names)) + 8), 2 * len(panels)))
        legend = figure.legend(
            [lines[name] for name in names],
            labels,
            loc=Legend.codes["upper center"],
            bbox_to_anchor=(0.53, 0),
            ncols=columns,
            frameon=False,
            fontsize=9,
            handlelength=3,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _draw(axes: Axes, kind: PlotKind, curves: Curves, names: Sequence[str]) -> dict[str, Line2D]:
    """Draw the curves and return their lines. A curve's index in `names` gives its colour and dashes."""
    if kind.diagonal:
        axes.plot((0, 1), kind.diagonal, color="0.7", linewidth=0.8)
    lines = {}
    for name, (x, y) in curves.items():
        n = names.index(name)
        style = {"color": _COLOURS[n % len(_COLOURS)], "linestyle": _DASHES[n % len(_DASHES)]}
        [lines[name]] = axes.plot(x, y, marker=kind.marker, markersize=4, clip_on=False, **style)  # type: ignore[arg-type]
    axes.set(xlim=(0, 1), ylim=(0, 1 if kind.diagonal else None), xlabel=kind.x, ylabel=kind.y)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.grid(color="0.92")
    return lines


def encode(figure: Figure, format: str, *, crop: bool = False) -> bytes:
    """Return the figure as a file's content. `crop` fits the page to all that is drawn, and is slower."""
    content = io.BytesIO()
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # of a name in another script
        figure.savefig(
            content,
            format=format,
            dpi=150,
            bbox_inches="tight" if crop else None,
            metadata=_NO_METADATA.get(format),
        )
    return content.getvalue()
