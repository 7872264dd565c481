"""Google Cloud Translation v2 and v3. A response has one translation for each text of the request."""

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import Choice, Problem, Translations, field

PATTERN = r'"translated(Text|_text)"\s*:'


def matches(body: Record) -> bool:
    """Whether the object is a whole response, or one of the results that an SDK returns."""
    items = body.get("translations", [body])
    # A text that failed has no `translatedText`, and often no other field.
    return bool(items) and all(
        isinstance(item, dict) and (_text(item) is not None or (item is not body and _is_failure(item)))
        for item in items
    )


def translations(body: Record) -> list[Translations]:
    """A list of one translation for each text of the request."""
    items = field(body, "glossary_translations") or body.get("translations", [body])
    return [Translations([_choice(_text(item))], item.get("input")) for item in items]


def _text(item: Record) -> str | None:
    return field(item, "translated_text")


def _is_failure(item: Record) -> bool:
    return item.keys() <= {"model", "detectedLanguageCode", "detected_language_code"}


def _choice(text: str | None) -> Choice:
    if text is None:
        return Choice(problem=Problem.FAILED)
    return Choice(text, verbatim=True)
