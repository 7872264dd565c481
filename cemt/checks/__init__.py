"""Checks: rules that find what is wrong with a translation without a model. One file a kind of finding."""

# Importing a kind registers its check. This is the order of a translation's findings.
from cemt.checks import empty, untranslated, language, number, markup, repetition, omission, addition  # noqa: I001, F401
from cemt.checks.checker import Checker
from cemt.checks.critical import Critical
from cemt.checks.findings import Finding
from cemt.corpus.languages import Languages
from cemt.checks.pairs import Pairs
from cemt.checks.plugin import register
from cemt.checks.registry import run_checks
from cemt.checks.results import Checked

__all__ = ["Checked", "Checker", "Critical", "Finding", "Languages", "Pairs", "register", "run_checks"]
