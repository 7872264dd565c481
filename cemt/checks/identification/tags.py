"""What a tag tells the identifier: the language's usual code, its scripts and its close relatives."""

from functools import cache, lru_cache
from typing import Any

import regex

# The identifier's classes, and other codes, that count as a better-known language.
_PARENTS = {
    **dict.fromkeys(("wuu", "yue", "lzh", "nan", "hak"), "zh"),
    **dict.fromkeys(("ary", "arz", "apc", "acm", "aeb", "ajp", "ars"), "ar"),
    **{"pcm": "en", "ext": "es", "hbo": "he", "grc": "el", "ltg": "lv", "nb": "no", "pbt": "ps", "quy": "qu"},
}
# Languages that share so much that the identifier, or their own writers, may take one for another.
_RELATIVES = (
    "bs hr sr", "id ms", "no nn", "no da", "es an", "es gl", "pt gl", "fa uzs", "ku sdh", "xh zu", "nso st",
    "gcf gcr ht", "ba tt", "crh tr",
)  # fmt: skip
# Scripts in wide use beside a language's likeliest one.
_MORE_SCRIPTS = {
    **dict.fromkeys(("sr", "bs", "tk", "tt", "crh"), ("Latn", "Cyrl")),
    **dict.fromkeys(("az", "kk", "uz"), ("Latn", "Cyrl", "Arab")),
    **dict.fromkeys(("ku", "ace"), ("Latn", "Arab")),
    **dict.fromkeys(("kab", "tzm"), ("Latn", "Tfng")),
    **dict.fromkeys(("ks", "sd", "pa"), ("Arab", "Deva")),
    **{"mn": ("Mong",), "kok": ("Latn",), "mni": ("Mtei",), "sat": ("Beng", "Deva"), "iu": ("Latn",)},
}
_SEEN_IN_TWO_SCRIPTS = ("sr", "uz", "zh")  # by the identifier
# ISO 15924 codes that are no single script of Unicode's.
_PARTS = {
    **dict.fromkeys(("Hans", "Hant"), ("Hani",)),
    **{"Jpan": ("Hani", "Hira", "Kana"), "Kore": ("Hang", "Hani"), "Aran": ("Arab",)},
}


def _cldr(table: Any) -> Any:
    from babel.core import get_global

    return get_global(table)


@cache
def english() -> Any:
    """Return Babel's English locale, which has the names of languages and scripts."""
    from babel import Locale

    return Locale("en")


@lru_cache(1024)
def code_of(tag: str) -> str:
    """Return the canonical code of a tag's language: `he` for `iw-IL` and `heb`, `zh` for `yue`."""
    code = regex.split("[-_]", tag.lower())[0]
    code = _cldr("language_aliases").get(code, code).split("_")[0]
    return _PARENTS.get(code, code)


def relatives_of(tag: str) -> set[str]:
    """Return the codes of the language and of those that are too close to it to be told apart safely."""
    code = code_of(tag)
    return {code}.union(*(group for group in map(str.split, _RELATIVES) if code in group))


def _likely_script(code: str) -> str | None:
    likely = _cldr("likely_subtags").get(code) if code not in ("und", "mul", "mis") else None
    return likely and likely.split("_")[1]


def _explicit_script(tag: str) -> str | None:
    subtags = regex.split("[-_]", tag.title())[1:2]
    return next((subtag for subtag in subtags if len(subtag) == 4 and subtag.isalpha()), None)


def in_usual_script(tag: str) -> bool:
    """Return whether the tag asks for no script but the one that the identifier has seen the language in."""
    code = code_of(tag)
    return code in _SEEN_IN_TWO_SCRIPTS or _explicit_script(tag) in (None, _likely_script(code))


def in_rarer_script(text: str, tag: str) -> bool:
    """Return whether a text is mostly in a script that the tag allows, but not the language's usual one."""
    code = code_of(tag)
    allowed = letters_of(tag)
    if allowed is None or code in _SEEN_IN_TWO_SCRIPTS or has_one_script(tag):
        return False
    usual = letters_of(f"{code}-{_likely_script(code)}") or allowed
    return len(usual.sub("", text)) - len(allowed.sub("", text)) > sum(map(str.isalpha, text)) / 2


def has_one_script(tag: str) -> bool:
    """Return whether the language is commonly written in only one script."""
    return code_of(tag) not in _MORE_SCRIPTS


@lru_cache(1024)
def letters_of(tag: str) -> regex.Pattern | None:
    """Compile a pattern for a run of characters in the scripts that a tag allows, if they are known."""
    code = code_of(tag)
    explicit = _explicit_script(tag)
    scripts = [explicit] if explicit else [_likely_script(code), *_MORE_SCRIPTS.get(code, ())]
    parts = [part for script in scripts if script for part in _PARTS.get(script, (script,))]
    try:
        return regex.compile("[" + "".join(rf"\p{{scx={part}}}" for part in parts) + "]+") if parts else None
    except regex.error:  # a script that Unicode does not have
        return None
