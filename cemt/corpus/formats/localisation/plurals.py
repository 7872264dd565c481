"""Which of gettext's two source texts each plural form translates."""

import gettext
import re
from functools import lru_cache
from itertools import compress

_PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\((?P<name>\w+)\))?[-#0+']*\d*(?:\.\d+)?(?:hh?|ll?|[jzt])?[diufsr]|\$?\{(?P<key>\w*)[\w.:,]*\}"
)
_NAME_OF_COUNT = re.compile(r"(?i)n|.*(num|count|total|value).*")
_FEW = 3  # A form for so few numbers, such as Arabic's for two, may say the number in words.
_NUMBERS = *range(201), *range(10**6, 10**7, 10**6)  # French and Spanish may have a form for millions.


@lru_cache(64)
def numbers_by_form(plural_forms: str) -> dict[int, list[int]]:
    """Return the numbers up to 200, and the millions, that take each form, given the header `Plural-Forms`.

    A header that is missing or broken counts as English's, as it does for gettext.
    """
    rule = re.search(r"\bplural\s*=([^;]*)", plural_forms)
    try:
        forms = list(map(gettext.c2py(rule[1].strip() if rule else "n != 1"), _NUMBERS))
    except (ValueError, ZeroDivisionError):
        return numbers_by_form("")
    return {form: list(compress(_NUMBERS, (taken == form for taken in forms))) for form in set(forms)}


def source_of_form(singular: str, plural: str, numbers: list[int]) -> str:
    """Return the source to judge a plural form by, given the numbers that take the form.

    That is the singular for the form of 1, unless the form needs a placeholder that only the plural has, as
    Russian's does for 21.
    """
    fits = len(numbers) <= _FEW or _placeholders(singular) == _placeholders(plural)
    return singular if 1 in numbers and 2 not in numbers and fits else plural


def optional_placeholders(plural: str, numbers: list[int]) -> list[str]:
    """Return the placeholders that a form may have or lack. The form for 0 may just say "none"."""
    if numbers == [0]:
        return sorted(_placeholders(plural))
    return [match[0] for match in _PLACEHOLDER.finditer(plural) if len(numbers) <= _FEW and _is_count(match)]


def _placeholders(text: str) -> set[str]:
    return {match[0] for match in _PLACEHOLDER.finditer(text)}


def _is_count(placeholder: re.Match[str]) -> bool:
    """A count is an integer, or has a telling name. One without a name stands before what it counts."""
    name = (placeholder["name"] or placeholder["key"] or "").strip("0123456789")
    if placeholder[0].endswith(("d", "i", "u")) or _NAME_OF_COUNT.fullmatch(name):
        return True
    return not name and bool(re.match(r"\s\w", placeholder.string[placeholder.end() :]))
