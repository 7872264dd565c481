"""Confidence estimation for machine translation.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cemt import extend, ops, plugins, smt
    from cemt.apps.checking import check
    from cemt.apps.completion import Completer, complete
    from cemt.apps.filtering import Decision, Decisions, filter
    from cemt.apps.highlighting import Alternative, Highlight
    from cemt.apps.selection import recombine, select
    from cemt.checks import Finding
    from cemt.corpus import Alignment, Hypothesis
    from cemt.errors import InputError
    from cemt.estimator import Estimator, Result, Word, load
    from cemt.evaluation.api import evaluate, recalibrate
    from cemt.evaluation.feature_api import feature_table
    from cemt.generation import generate
    from cemt.report.highlight import highlight
    from cemt.resources import Dictionary, LanguageModel
    from cemt.training.api import Run, train

__all__ = [
    "Alignment",
    "Alternative",
    "Completer",
    "Decision",
    "Decisions",
    "Dictionary",
    "Estimator",
    "Finding",
    "Highlight",
    "Hypothesis",
    "InputError",
    "LanguageModel",
    "Result",
    "Run",
    "Word",
    "check",
    "complete",
    "evaluate",
    "extend",
    "feature_table",
    "filter",
    "generate",
    "highlight",
    "load",
    "ops",
    "plugins",
    "recalibrate",
    "recombine",
    "select",
    "smt",
    "train",
]

_MODULES = {
    "Alignment": "corpus",
    "Alternative": "apps.highlighting",
    "Completer": "apps.completion",
    "Decision": "apps.filtering",
    "Decisions": "apps.filtering",
    "Dictionary": "resources",
    "Estimator": "estimator",
    "Finding": "checks",
    "Highlight": "apps.highlighting",
    "Hypothesis": "corpus",
    "InputError": "errors",
    "LanguageModel": "resources",
    "Result": "estimator",
    "Run": "training.api",
    "Word": "estimator",
    "check": "apps.checking",
    "complete": "apps.completion",
    "evaluate": "evaluation.api",
    "feature_table": "evaluation.feature_api",
    "filter": "apps.filtering",
    "generate": "generation",
    "highlight": "report.highlight",
    "load": "estimator",
    "recalibrate": "evaluation.api",
    "recombine": "apps.selection",
    "select": "apps.selection",
    "train": "training.api",
}


def __getattr__(name: str) -> Any:
    if name in ("extend", "ops", "plugins", "smt"):
        return import_module(f"cemt.{name}")
    if name in _MODULES:
        return getattr(import_module(f"cemt.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'cemt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
