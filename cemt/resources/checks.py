"""Moved to `integrity`; here until its callers have changed."""

from cemt.resources.integrity import check_language_model, check_resources

__all__ = ["check_language_model", "check_resources"]
