"""DeepL's `/v2/translate`. A response has one translation for each text of the request, in order."""

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import Choice, Translations, field

PATTERN = r'"detected(_source_lang(uage)?|SourceLang)"\s*:|"translations"\s*:\s*\[\s*\{\s*"text"'


def matches(body: Record) -> bool:
    """Whether the object is a whole response, or one of the results that an SDK returns."""
    if "translations" in body:
        return any("text" in item for item in body["translations"] if isinstance(item, dict))
    languages = field(body, "detected_source_lang"), body.get("detected_source_language")
    return "text" in body and languages != (None, None)


def translations(body: Record) -> list[Translations]:
    """A list of one translation for each text of the request."""
    return [Translations([Choice(item["text"], verbatim=True)]) for item in body.get("translations", [body])]
