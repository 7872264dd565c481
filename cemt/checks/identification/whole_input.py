"""The languages of a whole input, from a sample of its lines.

A line that is the same on both sides is no evidence of the target language: it is a name, or untranslated.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks.identification.identifier import main_language, name_of, other_language
from cemt.corpus.languages import Languages
from cemt.errors import InputError

_SAMPLE = 300
MIN_LINES = 5  # that an input needs to be refused. With fewer, each line only gets findings.


def _sample(sources: pa.Array | None, translations: pa.Array) -> dict[str, pa.Array]:
    """Return evenly spaced lines of each side, under the keys `source` and `target`."""
    rows = np.arange(0, len(translations), max(len(translations) // _SAMPLE, 1))
    translations = translations.take(rows)
    if sources is None:
        return {"target": translations}
    sources = sources.take(rows)
    letters = (
        pc.replace_substring_regex(pc.utf8_lower(side), r"[\s[:punct:]]", "")
        for side in (sources, translations)
    )
    return {"source": sources, "target": translations.filter(pc.not_equal(*letters))}


def identified(named: Languages, sources: pa.Array | None, translations: pa.Array) -> Languages:
    """Return the named languages, and for a side without one, the language that its text is mostly in."""
    if named.source and named.target:
        return named
    sample = _sample(sources, translations)
    guessed = {side: main_language(texts) for side, texts in sample.items() if not getattr(named, side)}
    return named.filled_from(Languages(**guessed))


def check_languages(
    expected: Languages, sources: pa.Array | None, translations: pa.Array, name: str, remedy: str
) -> None:
    """Refuse an input that is mostly in other languages. In `remedy`, `{side}` is source or target."""
    for side, texts in _sample(sources, translations).items():
        language = getattr(expected, side)
        if language and len(texts) >= MIN_LINES and (actual := other_language(texts, language)):
            what = "sources" if side == "source" else "translations"
            raise InputError(
                f"The {what} of {name} are mostly in {name_of(actual)}, not in {name_of(language)}. "
                + remedy.format(side=side)
            )


def in_words(languages: Languages) -> str:
    """Describe a language pair, as in `French into English`."""
    names = (name_of(tag) if tag else "an unknown language" for tag in (languages.source, languages.target))
    return " into ".join(names)
