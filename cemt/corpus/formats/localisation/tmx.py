"""TMX, the format of translation memories. A unit holds one text in two or more languages."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation.inline_codes import text_of
from cemt.corpus.formats.localisation.notes import AUTHOR, Verdict
from cemt.corpus.formats.localisation.segments import Segment, in_lists
from cemt.corpus.formats.localisation.xml_editing import Fragment, edit_units, spliced, text_element
from cemt.corpus.formats.localisation.xml_reading import Element, read_opening, read_units
from cemt.corpus.languages import Languages, declared, matching_tags, tag_of
from cemt.corpus.lists import Lists
from cemt.errors import InputError

_GROUPED = 10_000  # segments at a time are ordered by their languages, since a block has one pair
_PROPERTY = f"x-{AUTHOR}-"


def read_tmx(file: Input) -> Iterator[Lists]:
    """Read all translations, or those into the language that is named. Each language is a document."""
    segments = _segments(file)
    groups = iter(lambda: list(islice(segments, _GROUPED)), [])
    return in_lists(chain.from_iterable(map(_by_languages, groups)), file.name)


def _by_languages(segments: list[Segment]) -> Iterator[Segment]:
    groups: dict[Languages, list[Segment]] = {}
    for segment in segments:
        groups.setdefault(segment.languages, []).append(segment)
    return chain.from_iterable(groups.values())


def _segments(file: Input) -> Iterator[Segment]:
    data = file.data()
    if (root := read_opening(data, file.name)[0]) != "tmx":
        raise file.error(1, f"this starts with <{root[:40]}>, so it is not TMX. Export it as TMX or XLIFF.")
    source_language, named = None, file.languages
    seen: set[str | None] = set()  # languages
    for unit in read_units(data, file.name, ("header", "tu"), ("tmx", "body")):
        if unit.name == "header":
            source_language = unit.attributes.get("srclang")
        elif variants := unit.children("tuv"):
            seen.update(map(_language, variants))
            wanted = named.source or tag_of(unit.attributes.get("srclang", source_language))
            yield from _of_unit(unit, variants, wanted, named.target)
    for tag in filter(None, (named.source, named.target) if seen else ()):
        if not matching_tags(list(seen), tag):
            languages = ", ".join(sorted(filter(None, seen)))
            raise InputError(f"{file.name} has no text in {tag}. Its languages are {languages}.")


def _of_unit(
    unit: Element, variants: list[Element], source_language: str | None, target_language: str | None
) -> Iterator[Segment]:
    """Yield a unit's translations. If no source language is known, the source is its first text."""
    tags = list(map(_language, variants))
    if not (sources := matching_tags(tags, source_language) if source_language else [0]):
        return
    source = sources[0]
    targets = [index for index in range(len(tags)) if index != source]
    wanted = matching_tags(tags, target_language) if target_language else targets
    properties = {
        (prop.attributes.get("type"), prop.attributes.get("xml:lang")) for prop in unit.children("prop")
    }
    for index in (index for index in wanted if index != source):
        name = tags[index] if len(targets) > 1 else None
        yield Segment(
            source=text_of(variants[source].child("seg")),
            text=text_of(variants[index].child("seg")),
            key=unit.attributes.get("tuid"),
            name=name,
            document=tags[index],
            languages=declared(tags[source], tags[index]),
            line=unit.line,
            start=unit.start,
            end=unit.end,
            part=index,
            passed=(f"{_PROPERTY}p-correct", name) in properties
            and (f"{_PROPERTY}status", name) not in properties,
        )


def _language(variant: Element) -> str | None:
    return tag_of(variant.attributes.get("xml:lang") or variant.attributes.get("lang"))


def annotate_tmx(file: Input, verdicts: Iterable[Verdict]) -> Iterator[bytes]:
    """Yield the parts of the annotated copy."""
    data = file.data()
    return spliced(data, edit_units(data, read_opening(data, file.name)[2], verdicts, _annotate, [AUTHOR]))


def _annotate(verdicts: list[Verdict], fragment: Fragment) -> None:
    """Replace cemt's notes and properties of these translations. Those of other languages stay."""
    names = {None, *(verdict.name for verdict in verdicts)}
    headings = tuple(verdict.heading for verdict in verdicts)
    for old in fragment.root.children("note", "prop"):
        is_property = old.attributes.get("type", "").startswith(_PROPERTY)
        if (is_property and old.attributes.get("xml:lang") in names) or old.text.startswith(headings):
            fragment.remove(old)
    unit = fragment.apply()
    for verdict in verdicts:
        properties = {
            "p-correct": "" if verdict.p_correct is None else f"{verdict.p_correct:.3f}",
            "status": "needs-review" * verdict.needs_review,
        }
        language = {"xml:lang": verdict.name} if verdict.name else {}
        new = [text_element(f"{unit.prefix}note", verdict.heading + verdict.note)] if verdict.note else []
        new += [
            text_element(f"{unit.prefix}prop", value, {"type": _PROPERTY + name, **language})
            for name, value in properties.items()
            if value
        ]
        for xml in new:
            fragment.insert_before(unit.children("tuv")[0], xml)
