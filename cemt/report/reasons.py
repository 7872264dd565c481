"""Temporary: this has moved to `findings`."""

from cemt.report.findings import listing

__all__ = ["listing"]
