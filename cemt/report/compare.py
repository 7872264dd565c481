"""Showing a comparison: one table, and one ROC figure."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from cemt.console import printable
from cemt.report.cells import cell, interval, p_value, title
from cemt.report.comparison import COMPARED, Row, Run, names_of
from cemt.report.pages import render
from cemt.report.plots import encode, roc_panels
from cemt.report.tables import Footnotes, new_table, standard_output

Levels = Mapping[str, Sequence[Row]]


def comparison_file(runs: Sequence[Run], levels: Levels, top: bool, format: str) -> bytes:
    """The page for `html`, and otherwise the figure alone."""
    figure = roc_panels(
        {
            f"{level.capitalize()}s": {row.name: row.roc for row in rows if len(row.roc[0])}
            for level, rows in levels.items()
        }
    )
    if format != "html":
        return encode(figure, format, crop=True)
    folders = dict(zip(names_of(runs), (run.folder for run in runs), strict=True))
    svg = encode(figure, "svg", crop=True)
    return render("compare", levels=levels, top=top, figure=svg, folders=folders, compared=COMPARED)


def show_comparison(levels: Levels, top: bool) -> None:
    out, notes = standard_output(), Footnotes()
    titles = [own for key in COMPARED for own in (title(key), "p")]
    table = new_table("Top hypotheses" if top else "All hypotheses", titles[0], "95% interval", *titles[1:])
    for level, rows in levels.items():
        table.add_row(Text(f"{level.capitalize()}s", "bold"))
        for row in rows:
            iroc, *rest = (
                own
                for key in COMPARED
                for own in (cell(row.figures, key), p_value(row.gaps.get(key, {}).get("p")))
            )
            table.add_row(
                printable(row.name) + notes.mark(row.note), iroc, interval(row.figures, "iroc"), *rest
            )
        baseline = cell(rows[0].figures, "cer_baseline")
        table.add_row("baseline", "0.500", "", "", "0.0%", "", baseline, style="dim", end_section=True)
    out.print(table)
    for line in (
        *notes.lines(),
        *(rows[0].figures["correctness"]["definition"] for rows in levels.values()),
        "p: two-sided, against the level's first run, by a paired bootstrap over source sentences.",
    ):
        out.print(printable(line), soft_wrap=True)
