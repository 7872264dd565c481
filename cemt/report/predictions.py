"""Temporary: these have moved to `notices`."""

from cemt.report.notices import notices_of, skill_notices

__all__ = ["notices_of", "skill_notices"]
