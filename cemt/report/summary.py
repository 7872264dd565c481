"""The rows of `cemt summary`, as a table for a person and as records."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from cemt.apps.summary import Row
from cemt.console import printable
from cemt.report.tables import new_table, standard_output


def as_objects(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Return the rows for JSON. Only systems have `better_than`."""
    return [{name: value for name, value in asdict(row).items() if value is not None} for row in rows]


def as_table(rows: Sequence[Row]) -> pa.RecordBatch:
    """Return the rows for a spreadsheet, with the findings in words."""
    return pa.record_batch(
        {
            "name": pa.array([row.name for row in rows], pa.string()),
            "segments": [row.segments for row in rows],
            "expected_correct": [row.expected_correct for row in rows],
            "low": [row.interval[0] for row in rows],
            "high": [row.interval[1] for row in rows],
            "findings": [_counts(row.findings) for row in rows],
            "hints": [_counts(row.hints) for row in rows],
        }
        | ({"better_than": [", ".join(row.better_than or ()) for row in rows]} if _has_systems(rows) else {})
    )


def _has_systems(rows: Sequence[Row]) -> bool:
    return any(row.better_than is not None for row in rows)


def _counts(findings: dict[str, int]) -> str:
    return ", ".join(f"{kind} {count:,}" for kind, count in findings.items())


def show(grouping: str, rows: Sequence[Row]) -> None:
    """Print the table on standard output."""
    table = new_table(grouping.capitalize(), "Segments", "Expected correct", "95% interval")
    table.add_column("Critical findings")
    for row in rows:
        interval = "{:.0%} to {:.0%}".format(*row.interval)
        table.add_row(
            printable(row.name),
            f"{row.segments:,}",
            f"{row.expected_correct:.0%}",
            interval,
            _counts(row.findings),
        )
    standard_output().print(table)


def conclusions(rows: Sequence[Row]) -> list[str]:
    """Return lines that say which differences between the rows the data support."""
    if len(rows) < 2:
        return []
    if not _has_systems(rows):
        return ["Where intervals overlap, the difference may be chance, or the model's leaning."]
    lines = [f"{row.name} is better than {', '.join(row.better_than)}." for row in rows if row.better_than]
    rest = (
        "Any other difference may"
        if lines
        else "No system is shown to be better than another: their order may"
    )
    return [*lines, f"{rest} be chance, or the model's leaning."]
