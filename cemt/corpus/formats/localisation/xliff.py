"""XLIFF 1.2 and 2.x, and Trados' SDLXLIFF."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation import sdlxliff, xliff1, xliff2
from cemt.corpus.formats.localisation.notes import AUTHOR, Verdict
from cemt.corpus.formats.localisation.segments import Segment, in_lists
from cemt.corpus.formats.localisation.xml_editing import edit_units, spliced
from cemt.corpus.formats.localisation.xml_reading import Element, read_opening, read_units
from cemt.corpus.languages import declared
from cemt.corpus.lists import Lists


def read_xliff(file: Input) -> Iterator[Lists]:
    """Read the segments that are to be translated. Each `file` element is a document."""
    return in_lists(_segments(file), file.name)


def _segments(file: Input) -> Iterator[Segment]:
    data = file.data()
    root, attributes, _ = read_opening(data, file.name)
    if root != "xliff":
        raise file.error(1, f"this starts with <{root[:40]}>, so it is not XLIFF. Export it as XLIFF or TMX.")
    readers: dict[str, Callable[[Element, xliff1.Surroundings], list[Segment]]] = {
        "trans-unit": xliff1.segments,
        "unit": xliff2.segments,
    }
    if prefix := _trados_prefix(attributes):
        comments = cache(partial(sdlxliff.Comments, data, file.name, prefix))  # They need a first unit.
        readers["trans-unit"] = lambda unit, around: sdlxliff.segments(unit, around, comments())
    parent = None
    for unit in read_units(data, file.name, readers, xliff1.CONTAINERS):
        if unit.parent is not parent:
            parent, around = unit.parent, _surroundings(unit)
        yield from readers[unit.name](unit, around)


def _surroundings(unit: Element) -> xliff1.Surroundings:
    ancestors = unit.ancestors()
    inherited = {name: value for element in ancestors[::-1] for name, value in element.attributes.items()}
    of_file = next((element.attributes for element in ancestors if element.name == "file"), {})
    languages = declared(
        inherited.get("source-language", inherited.get("srcLang")),
        inherited.get("target-language", inherited.get("trgLang")),
    )
    document = of_file.get("original") or of_file.get("id")
    return xliff1.Surroundings(document, languages, inherited.get("translate") != "no")


def _trados_prefix(root: dict[str, str]) -> str | None:
    names = (
        name for name, value in root.items() if value == sdlxliff.NAMESPACE and name.startswith("xmlns:")
    )
    return next((name.removeprefix("xmlns:") for name in names), None)


def annotate_xliff(file: Input, verdicts: Iterable[Verdict]) -> Iterator[bytes]:
    """Yield the parts of the annotated copy."""
    data = file.data()
    _, root, codec = read_opening(data, file.name)
    first = next(read_units(data, file.name, ("trans-unit", "unit"), xliff1.CONTAINERS), None)
    if first and first.name == "unit":
        annotate = partial(xliff2.annotate, with_confidence=root.get("version", "2.0") != "2.0")
        return spliced(data, edit_units(data, codec, verdicts, annotate, [AUTHOR]))
    if first and (prefix := _trados_prefix(root)):
        comments = sdlxliff.Comments(data, file.name, prefix)
        edits = edit_units(data, codec, verdicts, comments.annotate, [AUTHOR, sdlxliff.COMMENT_MARKER])
        return spliced(data, edits + comments.edits(data, codec))
    return spliced(data, edit_units(data, codec, verdicts, xliff1.annotate, [AUTHOR]))
