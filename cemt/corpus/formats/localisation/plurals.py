"""Which of gettext's two source texts each plural form translates."""

import gettext
import re
from functools import lru_cache

_PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-#0+']*\d*(?:\.\d+)?(?:hh?|ll?|[jzt])?[diufsr]|\$?\{[\w.:,]*\}"
)
_COUNT = re.compile(r"(?i).*([diu]|\b(n|\w*(num|count|total)\w*)\b.*)")
_FEW = 3  # A form for so few numbers, such as Arabic's for two, may say the number in words.


@lru_cache(64)
def numbers_by_form(plural_forms: str) -> dict[int, list[int]]:
    """Return the numbers up to 200 that take each form, given the header `Plural-Forms`.

    A header that is missing or broken counts as English's, as it does for gettext.
    """
    rule = re.search(r"\bplural\s*=([^;]*)", plural_forms)
    try:
        forms = list(map(gettext.c2py(rule[1].strip() if rule else "n != 1"), range(201)))
    except (ValueError, ZeroDivisionError):
        return numbers_by_form("")
    return {form: [number for number, taken in enumerate(forms) if taken == form] for form in set(forms)}


def source_of_form(singular: str, plural: str, translation: str, numbers: list[int]) -> str:
    """Return the source to judge a plural form by, given the numbers that take the form.

    That is the singular for the form of 1, unless the form needs a placeholder that only the plural has, as
    Russian's does for 21. Where a form may do without its number and does, the source does too.
    """
    in_singular, in_plural, present = (
        set(_PLACEHOLDER.findall(text)) for text in (singular, plural, translation)
    )
    is_rare = len(numbers) <= _FEW
    fits_singular = in_singular == in_plural or (is_rare and not present & (in_plural - in_singular))
    source = singular if 1 in numbers and 2 not in numbers and fits_singular else plural
    missing = [name for name in _PLACEHOLDER.findall(source) if name not in present]
    is_count = len(missing) == 1 and (len(in_plural) == 1 or _COUNT.fullmatch(missing[0]))
    for name in (
        missing if numbers == [0] or (is_rare and is_count) else ()
    ):  # "None" needs no other value either.
        source = source.replace(f"{name} ", "").replace(name, "")
    return source
