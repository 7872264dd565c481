"""Reading XML one unit at a time, with each element's place in the bytes.

Expat gives those places, which let a copy keep every other byte. It fetches nothing, and a file that declares
entities is refused. Elements are known by their names without a prefix.
"""

from collections.abc import Container, Iterator
from xml.parsers import expat

from cemt.errors import InputError

MAX_DEPTH = 100
MAX_ELEMENTS = 1_000_000  # in one unit, or between two
MAX_TAG_BYTES = 10_000_000
_CHUNK = 1 << 18
_SAVE_AGAIN = "Save it again from the tool that made it, and check that it is whole."


class Element:
    """An element. `start` is the offset of its opening tag, and `end` that of its closing tag."""

    __slots__ = "attributes", "content", "end", "line", "name", "parent", "start", "tag"
    tag: str  # as it is written
    name: str  # without its prefix
    attributes: dict[str, str]
    content: list["Element | str"]
    parent: "Element"  # Only a unit and its ancestors have one.
    start: int
    end: int
    line: int

    def children(self, *names: str) -> list["Element"]:
        """Return the child elements with any of these names, or all."""
        return [item for item in self.content if type(item) is Element and (not names or item.name in names)]

    def first_children(self) -> dict[str, "Element"]:
        """Return the first child of each name."""
        return {item.name: item for item in reversed(self.content) if type(item) is Element}

    def child(self, name: str) -> "Element | None":
        """Return the first child with this name."""
        return self.first_children().get(name)

    def descendants(self, name: str) -> Iterator["Element"]:
        """Yield the elements below it that have this name."""
        for child in self.children():
            if child.name == name:
                yield child
            yield from child.descendants(name)

    def ancestors(self) -> list["Element"]:
        """Return the elements that a unit lies in, the innermost first."""
        return [self.parent, *self.parent.ancestors()] if hasattr(self, "parent") else []

    @property
    def text(self) -> str:
        """All the text in it."""
        return "".join(item if isinstance(item, str) else item.text for item in self.content)

    @property
    def prefix(self) -> str:
        """Its prefix with the colon, or nothing."""
        return self.tag.removesuffix(self.name)


def read_units(data: bytes, file: str, names: Container[str], within: Container[str]) -> Iterator[Element]:
    """Yield the elements with one of the `names` whose ancestors' names are all `within`, and forget them."""
    parser = _guarded_parser(file)
    items: list[Element | str] = []  # the content of the open elements so far, one after another
    stack: list[tuple[Element, int]] = []  # the open elements, each with where its content starts in `items`
    finished: list[Element] = []
    containers = count = 0  # how many of the open elements are `within`; the elements since the last unit

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal containers, count
        element = Element()
        element.tag = tag
        element.attributes = attributes
        element.start = parser.CurrentByteIndex
        element.name = name = tag.rpartition(":")[2] if ":" in tag else tag
        count += 1
        if (depth := len(stack)) == containers and (name in names or name in within):
            element.line = parser.CurrentLineNumber
            if containers:
                element.parent = stack[-1][0]
            containers += name not in names
            items.clear()
        else:
            items.append(element)
        if depth >= MAX_DEPTH:
            message = f"elements nest deeper than the limit of {MAX_DEPTH}. Flatten the groups."
            raise InputError.at(file, parser.CurrentLineNumber, message)
        stack.append((element, len(items)))

    def end(tag: str) -> None:
        nonlocal containers, count
        element, first = stack.pop()
        element.end = parser.CurrentByteIndex
        element.content = items[first:]
        del items[first:]
        if len(stack) < containers:
            containers -= 1
        elif len(stack) == containers and element.name in names:
            finished.append(element)
            count = 0

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = (
        start,
        end,
        items.append,
    )
    for offset in range(0, len(data) + 1, _CHUNK):
        _feed(parser, data[offset : offset + _CHUNK], offset + _CHUNK > len(data), file)
        if count > MAX_ELEMENTS or offset - parser.CurrentByteIndex > MAX_TAG_BYTES:
            limits = f"{MAX_ELEMENTS:,} elements in a unit, or of {MAX_TAG_BYTES // 10**6} MB in a tag"
            raise InputError.at(
                file, parser.CurrentLineNumber, f"this passes the limit of {limits}. Split it."
            )
        yield from finished
        finished.clear()


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


def parse(data: bytes) -> Element:
    """Return the root of a small document, with all that is in it."""
    [root] = read_units(data, "XML", _Everything(), ())
    return root


def read_opening(data: bytes, file: str) -> tuple[str, dict[str, str], str]:
    """Return the name and attributes of a document's root, and the Python codec that it is written in."""
    parser = _guarded_parser(file)
    tags: list[tuple[str, dict[str, str]]] = []
    encodings = ["utf-8"]
    parser.StartElementHandler = lambda tag, attributes: tags.append((tag, attributes))
    parser.XmlDeclHandler = lambda version, encoding, standalone: encodings.append(encoding or "utf-8")
    for offset in range(0, min(len(data) + 1, MAX_TAG_BYTES), _CHUNK // 16):
        _feed(parser, data[offset : offset + _CHUNK // 16], offset + _CHUNK // 16 > len(data), file)
        if tags:
            marks = {
                b"\xff\xfe": "utf-16-le",
                b"<\0": "utf-16-le",
                b"\xfe\xff": "utf-16-be",
                b"\0<": "utf-16-be",
            }
            return tags[0][0].rpartition(":")[2], tags[0][1], marks.get(data[:2], encodings[-1])
    raise InputError(f"{file} has no element in its first {MAX_TAG_BYTES // 10**6} MB. {_SAVE_AGAIN}")


def _guarded_parser(file: str) -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True

    def refuse(name: str, *details: object) -> None:
        message = f"this has the entity `{name[:40]}`, and cemt expands none. Write its text in its place."
        raise InputError.at(file, parser.CurrentLineNumber, message)

    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    return parser


def _feed(parser: expat.XMLParserType, chunk: bytes, is_last: bool, file: str) -> None:
    try:
        parser.Parse(chunk, is_last)
    except expat.ExpatError as error:
        problem = f"this is not valid XML ({expat.ErrorString(error.code)}, at column {error.offset + 1})."
        remedy = "Mend it, and check that the file is whole and in the encoding that it declares."
        raise InputError.at(file, error.lineno, f"{problem} {remedy}") from None
    except InputError:
        raise
    except (ValueError, LookupError):
        raise InputError.at(
            file, 1, "this declares an encoding that cannot be read. Save it as UTF-8."
        ) from None
