"""A study's tables and figures: in the terminal, as a page and as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from cemt.console import printable
from cemt.files.atomic import atomic_path
from cemt.report.cells import cell, interval, title
from cemt.report.pages import render
from cemt.report.plots import encode, roc_panels
from cemt.report.tables import Footnotes, new_table, standard_output


def show_study(study: Mapping[str, Any], folder: Path) -> dict[str, bytes]:
    """Write report.html and figures/, and print each table that is not `long`.

    Returns the figures as PNG images by tag, for a logger.
    """
    files = {figure["name"]: _files(figure) for figure in study["figures"]}
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    contents = {f"figures/{name}.{kind}": files[name][kind] for name in files for kind in ("svg", "pdf")}
    contents["report.html"] = render("study", name=folder.resolve().name, study=study, files=files)
    for name, content in contents.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(content)

    out = standard_output()
    for table in study["tables"]:
        if not table.get("long"):
            _show_table(out, table)
    for line in *study["notes"], f"All tables and figures are in {folder / 'report.html'}":
        out.print(printable(line), soft_wrap=True)
    return {f"roc/{name}": files[name]["png"] for name in files}


def _files(figure: Mapping[str, Any]) -> dict[str, bytes]:
    drawn = roc_panels({"": {curve["name"]: (curve["x"], curve["y"]) for curve in figure["curves"]}})
    return {kind: encode(drawn, kind, crop=True) for kind in ("svg", "pdf", "png")}


def _show_table(out: Console, table: Mapping[str, Any]) -> None:
    """Print a table. If it is too wide, intervals go under their figures, and later columns lose theirs."""
    notes = Footnotes()
    keys = table["columns"]
    unbounded = out.options.update_width(10_000)
    for separator, with_intervals in (" ", keys), ("\n", keys), ("\n", keys[:3]), ("\n", keys[:1]):
        layout = _table(table, notes, separator, with_intervals)
        if Measurement.get(out, unbounded, layout).maximum <= out.width:
            break
    out.print(printable(table["title"]), style="bold", soft_wrap=True)
    out.print(layout)
    for line in *notes.lines(), table["caption"] + "\n":
        out.print(printable(line), soft_wrap=True)


def _table(
    table: Mapping[str, Any], notes: Footnotes, separator: str, with_intervals: Sequence[str]
) -> Table:
    titles = (
        title(key).replace(" ", separator).replace("-", "-" + separator.strip(" "))
        for key in table["columns"]
    )
    layout = new_table("", *titles)
    section = None
    for row in table["rows"]:
        if row.get("section") not in (None, section):
            layout.add_row(Text(printable(row["section"]), "bold"))
        section = row.get("section")
        figures = row.get("figures")
        name = Text(printable(row["name"]) + notes.mark(row.get("empty")))
        if row.get("note"):
            name.append(printable(f"{separator}({row['note']})"), "dim")
        values = {key: Text(cell(figures, key)) for key in table["columns"]}
        for key in with_intervals:
            if bounds := interval(figures, key):
                values[key].append(separator + bounds, "dim")
        layout.add_row(name, *values.values())
    return layout
