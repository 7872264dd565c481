"""A `trans-unit` of XLIFF 1.2: its segments, and its notes and state."""

from typing import NamedTuple

from cemt.corpus.formats.localisation.inline_codes import Translatability, text_of
from cemt.corpus.formats.localisation.notes import AUTHOR, ReviewMark, Verdict, has_passed
from cemt.corpus.formats.localisation.segments import Segment, Status
from cemt.corpus.formats.localisation.xml_editing import Fragment, text_element
from cemt.corpus.formats.localisation.xml_reading import Element
from cemt.corpus.languages import Languages, declared

CONTAINERS = "xliff", "file", "body", "group"  # the elements that a unit may lie in, in XLIFF 2 too
# A tool's own state, which starts with `x-`, may be a sign-off.
_MARK = ReviewMark(
    "needs-review-translation", lambda state: state.startswith(("final", "signed-off", "needs-review", "x-"))
)


class Surroundings(NamedTuple):
    """What a unit takes from the elements that it lies in."""

    document: str | None
    languages: Languages
    translate: bool

    def translates(self, unit: Element) -> bool:
        """Return whether a unit here is to be translated."""
        return unit.attributes["translate"] != "no" if "translate" in unit.attributes else self.translate


def sentence_pairs(unit: Element) -> list[tuple[str | None, Element, Element | None]]:
    """Return each segment's id, source and target. A unit is one segment, unless both sides are segmented."""
    return _pairs(unit.first_children())


def _pairs(children: dict[str, Element]) -> list[tuple[str | None, Element, Element | None]]:
    target = children.get("target")
    if "seg-source" in children and (sources := _sentences(children["seg-source"])):
        targets = _sentences(target)
        if targets or not text_of(target).strip():
            return [(name, marker, targets.get(name)) for name, marker in sources.items()]
    return [(None, children["source"], target)] if "source" in children else []


def _sentences(side: Element | None) -> dict[str | None, Element]:
    if side is None:
        return {}
    markers = [marker for marker in side.descendants("mrk") if marker.attributes.get("mtype") == "seg"]
    return {marker.attributes.get("mid", str(number)): marker for number, marker in enumerate(markers, 1)}


def segments(unit: Element, around: Surroundings) -> list[Segment]:
    """Return the segments of a unit that are to be translated."""
    attributes, children = unit.attributes, unit.first_children()
    is_header = attributes.get("restype") == "x-gettext-domain-header"  # of a converted PO file
    if is_header or "source" not in children or not around.translates(unit):
        return []
    of_source = children["source"].attributes
    of_target = children["target"].attributes if "target" in children else {}
    languages = around.languages
    if "xml:lang" in of_source or "xml:lang" in of_target:
        languages = declared(
            of_source.get("xml:lang", languages.source), of_target.get("xml:lang", languages.target)
        )
    is_approved, state = attributes.get("approved") == "yes", of_target.get("state")
    status = Status.CONFIRMED if is_approved else _status(state)
    passed = (
        "note" in children
        and not (is_approved or _MARK.is_kept(state or ""))
        and has_passed([note.text for note in unit.children("note")])
    )
    place = around.document, languages, unit.line, unit.start, unit.end
    pairs, found = _pairs(children), []
    for part, (name, source, target) in enumerate(pairs):
        text = text_of(source)
        if source.content == [text] or Translatability(True).wants_translation(source):
            name = name if len(pairs) > 1 else None
            key = attributes.get("id")
            found.append(Segment(text, text_of(target), key, name, *place, part, status, passed))
    return found


def _status(state: str | None) -> Status:
    if state is None:
        return Status.UNSTATED
    return Status.WAITING if state.startswith(("new", "needs-")) else Status.CONFIRMED


def annotate(verdicts: list[Verdict], fragment: Fragment) -> None:
    """Replace cemt's notes in a unit, and set the state that its segments share."""
    old_notes = [note for note in fragment.root.children("note") if note.attributes.get("from") == AUTHOR]
    for note in old_notes:
        fragment.remove(note)
    unit = fragment.apply()
    if (target := unit.child("target")) is None:
        return
    state, notes = _MARK.renew(
        target.attributes.get("state", ""),
        text_of(unit.child("source")) + text_of(target),
        [note.text for note in old_notes],
        verdicts,
        signed_off=unit.attributes.get("approved") == "yes",
    )
    fragment.set(target, "state", state)
    last = unit.children("target", "note")[-1]  # Some tools take the first note for the developer's comment.
    for text in notes:
        fragment.insert_after(
            last, text_element(f"{unit.prefix}note", text, {"from": AUTHOR, "annotates": "target"})
        )
