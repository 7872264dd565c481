"""Temporary: this has moved to `text`."""

from cemt.report.text import visible

__all__ = ["visible"]
