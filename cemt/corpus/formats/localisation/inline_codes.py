"""A segment's content as text, with each inline code as a short tag, such as `<g id="1">` or `<x id="2"/>`.

The checks then compare the codes of the two sides, and each code is one word. What a code stands for in the
original document is left out, unless it is a placeholder, which must not be translated.
"""

import re
import sys

from cemt.corpus.formats.localisation.xml_editing import opening_tag
from cemt.corpus.formats.localisation.xml_reading import Element

_STANDALONE = {"x", "bx", "ex", "ph", "bpt", "ept", "it", "ut", "sc", "ec"}
_ANNOTATIONS = {"mrk", "sm", "em"}
_PLACEHOLDER = re.compile(r"[%$]*\{+[\w .:,-]{0,40}\}+|[%$][\w$().@]{1,40}")
_IDS = "id", "startRef", "x"  # TMX's `i` pairs codes within one side, and may differ on the other.


def text_of(element: Element | None) -> str:
    """Return the text of a source or a target, which may be absent."""
    if element is None:
        return ""
    content = element.content
    if len(content) == 1 and type(content[0]) is str:
        return content[0]
    return "".join([item if isinstance(item, str) else _inline(item) for item in content])


def _inline(element: Element) -> str:
    name, attributes = element.name, element.attributes
    if name in _ANNOTATIONS:
        return "" if attributes.get("mtype", "").endswith("-deleted") else text_of(element)
    if name == "cp":
        return _character(attributes.get("hex", ""))
    identity = next(({"id": attributes[key]} for key in _IDS if key in attributes), {})
    if name in _STANDALONE:
        code = {"code": element.text} if _PLACEHOLDER.fullmatch(element.text) else {}
        return opening_tag(name, identity | code, "/>")
    return f"{opening_tag(name, identity)}{text_of(element)}</{name}>"


def _character(digits: str) -> str:
    try:
        code = int(digits, 16)
    except ValueError:
        return "\ufffd"
    return chr(code) if 0 < code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else "\ufffd"


class Translatability:
    """Follows `translate="no"` through the sources of one unit, where a span may run over several."""

    def __init__(self, of_unit: bool) -> None:
        self._spans: list[tuple[str | None, bool]] = [(None, of_unit)]  # those open, with their ids

    def wants_translation(self, source: Element) -> bool:
        """Read the next source. Return whether any of its text, or else its codes, is to be translated."""
        if len(source.content) == 1 and type(source.content[0]) is str:
            return self._spans[-1][1]
        flags = self._text_flags(source)
        return any(flags) if flags else self._spans[-1][1]

    def _text_flags(self, element: Element) -> list[bool]:
        flags = []
        for item in element.content:
            if isinstance(item, str):
                flags += [self._spans[-1][1]] if item.strip() else []
                continue
            attributes = item.attributes
            choice = "no" if attributes.get("mtype") == "protected" else attributes.get("translate")
            if choice:
                self._spans.append((attributes.get("id", ""), choice != "no"))
            if item.name not in _STANDALONE:
                flags += self._text_flags(item)
            if item.name == "em":
                self._spans = [span for span in self._spans if span[0] != attributes.get("startRef", "")]
            elif choice and item.name != "sm":
                self._spans = [span for span in self._spans if span[0] != attributes.get("id", "")]
        return flags
