"""Moved to `direction`; here until its callers have changed."""

from cemt.resources.direction import check_direction

__all__ = ["check_direction"]
