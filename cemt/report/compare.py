"""Temporary: these have moved to `comparison`."""

from cemt.report.comparison import comparison_file, show_comparison

__all__ = ["comparison_file", "show_comparison"]
