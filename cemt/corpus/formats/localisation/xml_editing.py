"""Changing a few elements of an XML file, and leaving every other byte as it is."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from html import escape

from cemt.corpus.formats.localisation.notes import Verdict, by_unit
from cemt.corpus.formats.localisation.xml_reading import Element, parse

_ATTRIBUTE = re.compile(rb"""\s+([^\s=/>]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_OPENING_TAG = re.compile(rb"<[^\s/>]+(?:%b)*(?P<close>\s*/?>)" % _ATTRIBUTE.pattern)

Edit = tuple[int, int, bytes]  # a range of bytes, and what replaces it


def spliced(data: bytes, edits: Iterable[Edit]) -> Iterator[bytes]:
    """Yield the parts of the data with the edits made. Insertions at one place keep their order."""
    position = 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        yield data[position:start]
        yield new
        position = end
    yield data[position:]


def opening_tag(tag: str, attributes: Mapping[str, str], close: str = ">") -> str:
    """Write a tag with these attributes."""
    return "<" + " ".join([tag, *(f'{name}="{escape(value)}"' for name, value in attributes.items())]) + close


def text_element(tag: str, text: str, attributes: Mapping[str, str] | None = None) -> str:
    """Write an element that holds only text."""
    return f"{opening_tag(tag, attributes or {})}{escape(fit_for_xml(text), quote=False)}</{tag}>"


def fit_for_xml(text: str) -> str:
    """Replace U+FFFE and U+FFFF, which XML cannot hold."""
    return re.sub("[\ufffe\uffff]", "\ufffd", text)


class Fragment:
    """One element of a file, in UTF-8. Edits wait until `apply`, and must not overlap."""

    def __init__(self, data: bytes) -> None:
        self._data, self._edits, self.root = data, list[Edit](), parse(data)

    def result(self) -> bytes:
        """Return the bytes with all edits made."""
        return b"".join(spliced(self._data, self._edits))

    def apply(self) -> Element:
        """Make the edits so far, and return the new root. Elements from before are then out of date."""
        if self._edits:
            self._data, self._edits = self.result(), []
            self.root = parse(self._data)
        return self.root

    def set(self, element: Element, name: str, value: str) -> None:
        """Give an attribute a value. An empty value removes it."""
        if element.attributes.get(name, "") == value:
            return
        opening = self._opening(element)
        attributes = _ATTRIBUTE.finditer(self._data, *opening.span())
        old = next((match for match in attributes if match[1] == name.encode()), None)
        start, end = old.span() if old else (opening.start("close"),) * 2
        if old and value:
            start, quote = old.start(1), old[0][-1:].decode()
            self._replace(start, end, f"{name}={quote}{escape(value)}{quote}")
        else:
            self._replace(start, end, f' {name}="{escape(value)}"' if value else "")

    def insert_after(self, element: Element, xml: str) -> None:
        """Add XML after an element, indented as that is."""
        end = self._end(element)
        self._replace(end, end, self._space_before(element) + xml)

    def insert_before(self, element: Element, xml: str) -> None:
        """Add XML before an element, indented as that is."""
        self._replace(element.start, element.start, xml + self._space_before(element))

    def remove(self, element: Element) -> None:
        """Remove an element with its indentation, which undoes an insertion."""
        self._replace(element.start - len(self._space_before(element)), self._end(element), "")

    def wrap_content(self, element: Element, before: str, after: str) -> None:
        """Add XML at the start and the end of an element's content."""
        opening = self._opening(element)
        if opening[0].endswith(b"/>"):
            self._replace(*opening.span("close"), f">{before}{after}</{element.tag}>")
        else:
            self._replace(opening.end(), opening.end(), before)
            self._replace(element.end, element.end, after)

    def unwrap(self, element: Element) -> None:
        """Remove an element's tags, and keep its content."""
        opening = self._opening(element)
        self._replace(*opening.span(), "")
        if not opening[0].endswith(b"/>"):
            self._replace(element.end, self._end(element), "")

    def _replace(self, start: int, end: int, xml: str) -> None:
        self._edits.append((start, end, xml.encode()))

    def _opening(self, element: Element) -> re.Match[bytes]:
        match = _OPENING_TAG.match(self._data, element.start)
        assert match  # Expat has read it.
        return match

    def _end(self, element: Element) -> int:
        opening = self._opening(element)
        return opening.end() if opening[0].endswith(b"/>") else self._data.index(b">", element.end) + 1

    def _space_before(self, element: Element) -> str:
        before = self._data[self._data.rfind(b">", 0, element.start) + 1 : element.start]
        return before[len(before.rstrip()) :].decode()


def edit_element(data: bytes, codec: str, start: int, end: int, change: Callable[[Fragment], None]) -> Edit:
    """Return the edit that changes one element of a file, given the offsets of its two tags."""
    closing = ">".encode(codec)
    if not data.endswith("/>".encode(codec), start, end) or data.count("<".encode(codec), start, end) > 1:
        end = data.index(closing, end) + len(closing)  # An empty element has no closing tag.
    fragment = Fragment(data[start:end].decode(codec).encode())
    change(fragment)
    return start, end, fragment.result().decode().encode(codec, "xmlcharrefreplace")


def edit_units(
    data: bytes,
    codec: str,
    verdicts: Iterable[Verdict],
    annotate: Callable[[list[Verdict], Fragment], None],
    traces: Iterable[str],
) -> list[Edit]:
    """Return edits for the units that get a note, or that hold any of the `traces` of an earlier run."""
    marks = [mark for trace in traces if (mark := trace.encode(codec)) in data]
    units = by_unit(
        verdict
        for verdict in verdicts
        if verdict.note or (marks and any(data.find(mark, verdict.start, verdict.end) >= 0 for mark in marks))
    )
    return [edit_element(data, codec, unit[0].start, unit[0].end, partial(annotate, unit)) for unit in units]
