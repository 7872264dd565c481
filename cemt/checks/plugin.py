"""Registering a check from outside cemt, and validating what it reports."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, TypeVar, overload

from cemt.checks import registry
from cemt.checks.findings import Finding, shortened
from cemt.checks.pairs import Pairs
from cemt.checks.registry import Check
from cemt.corpus.languages import Languages
from cemt.errors import InputError
from cemt.plugins import is_redefinition, is_valid_name, located_error, module_of, name_of

F = TypeVar("F", bound=Callable[..., Any])

_POSITIONAL = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD


@overload
def register(function: F, *, name: str | None = None, kinds: Iterable[str] | None = None) -> F: ...
@overload
def register(*, name: str | None = None, kinds: Iterable[str] | None = None) -> Callable[[F], F]: ...
def register(function: Any = None, *, name: str | None = None, kinds: Iterable[str] | None = None) -> Any:
    """Add a check to those that every command runs. Use it as `@register` or `@register(kinds=[…])`.

    What a check finds in one pair must not depend on the others. It may be called on several threads at once.

    Args:
        function: takes `(source, translation)` or `(source, translation, languages)`, and yields `Finding`s.
            For speed it may instead take many `Pairs` at once, and yield `(row, Finding)`.
        name: what `--ignore` takes to skip the check; by default, the function's name.
        kinds: the kinds of its findings. If they are given, a finding of any other kind is an error.

    Raises:
        InputError: the name is taken or invalid, or the function takes other arguments.
    """
    if function is None:
        return partial(register, name=name, kinds=kinds)
    if not callable(function):
        raise InputError(f"A check must be a function, not {function!r}. To name one, give name=.")
    name = name or name_of(function)
    declared = None if kinds is None else (kinds,) if isinstance(kinds, str) else tuple(kinds)
    for word in (name, *(declared or ())):
        if not is_valid_name(word):
            raise InputError(f"A check's name= and kinds= must be single words, such as term, not {word!r}.")
    module = module_of(function)
    others = [old for old in registry.CHECKS if not (old.name == name and _is_redefined(old, function))]
    for other in others:
        if name == other.name or name in (other.kinds or ()):
            raise InputError(
                f"The check name {name} is taken by {other.module}. Rename the function, or give name=."
            )
    runner = _Runner(function, name, declared, module)
    registry.CHECKS[:] = [*others, Check(name, declared, module, runner)]
    return function


def _is_redefined(old: Check, function: Callable[..., Any]) -> bool:
    """Return whether a function is a plug-in check defined again, as when a notebook's cell runs twice."""
    return isinstance(old.run, _Runner) and is_redefinition(old.run.function, function)


class _Runner:
    """Runs a plug-in's function on many pairs. Its exceptions and invalid findings become InputErrors."""

    def __init__(
        self, function: Callable[..., Any], name: str, kinds: tuple[str, ...] | None, module: str
    ) -> None:
        self.function = function
        self.name = name
        self.kinds = kinds
        self.module = module
        parameters = signature(function).parameters.values()
        self.arity = sum(each.kind in _POSITIONAL and each.default is Parameter.empty for each in parameters)
        if self.arity not in (1, 2, 3):
            raise InputError(
                f"The check {name} must take (source, translation), (source, translation, languages) or "
                "(pairs)."
            )

    def __call__(self, pairs: Pairs) -> Iterator[tuple[int, Finding]]:
        for row, finding in self._run_on_all(pairs) if self.arity == 1 else self._run_on_each(pairs):
            source = pairs.source.strings[pairs.source.text_of[row]]
            translation = pairs.target.strings[row]
            if problem := self._problem_with(finding, source, translation):
                raise self._error(f"{problem}. The translation is “{shortened(translation)}”")
            yield int(row), replace(finding, critical=bool(finding.critical))

    def _run_on_each(self, pairs: Pairs) -> Iterator[tuple[int, Any]]:
        languages = Languages(pairs.source.language, pairs.target.language)
        for row, source, translation in pairs.each():
            for finding in self._call((source, translation, languages)[: self.arity], translation):
                yield row, finding

    def _run_on_all(self, pairs: Pairs) -> Iterator[tuple[int, Any]]:
        for item in self._call((pairs,)):
            if not (isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Integral)):
                raise self._error("takes one argument, many pairs, so it must yield (row, Finding)")
            if not 0 <= int(item[0]) < len(pairs):
                raise self._error(f"gave a finding for row {item[0]}, but its rows are 0 to {len(pairs) - 1}")
            yield item

    def _call(self, arguments: tuple[Any, ...], translation: str | None = None) -> list[Any]:
        """Call the function, and list what it yields. It may also return one item, or None."""
        try:
            result = self.function(*arguments)
            if result is None:
                return []
            return list(result) if isinstance(result, Iterable) and not isinstance(result, str) else [result]
        except Exception as error:
            text = "" if translation is None else f" on “{shortened(translation)}”"
            reason = f"{type(error).__name__}: {error}".rstrip(".: ")
            message = self._message(f"failed{text}. {reason}")
            raise located_error(self.module, error, message) from error

    def _problem_with(self, finding: Any, source: str, translation: str) -> str | None:
        """Return what is wrong with a finding, to follow the check's name in a message, or None."""
        if not isinstance(finding, Finding):
            return f"gave {shortened(repr(finding))}, which is not a Finding"
        if not (is_valid_name(finding.kind) and isinstance(finding.message, str)):
            return "must give Finding(kind, critical, message), with one word for the kind and a text message"
        if self.kinds is not None and finding.kind not in self.kinds:
            return f"gave a finding of the kind {finding.kind}, which is not among its kinds="
        for side, text, start, end in (
            ("translation", translation, finding.start, finding.end),
            ("source", source, finding.source_start, finding.source_end),
        ):
            are_integers = isinstance(start, Integral) and isinstance(end, Integral)
            if not (are_integers and 0 <= int(start) <= int(end) <= len(text)):
                return (
                    f"gave the span {start!r} to {end!r} of a {side} of {len(text)} characters. "
                    f"Offsets must be integers with 0 ≤ start ≤ end ≤ {len(text)}"
                )
        return None

    def _message(self, problem: str) -> str:
        return f"The check {self.name} (in {self.module}) {problem}. Mend it, or give --ignore {self.name}."

    def _error(self, problem: str) -> InputError:
        return InputError(self._message(problem))
