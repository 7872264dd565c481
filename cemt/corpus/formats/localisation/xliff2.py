"""A `unit` of XLIFF 2: its segments, and their notes, states and `its:mtConfidence`."""

from cemt.corpus.formats.localisation.inline_codes import Translatability, text_of
from cemt.corpus.formats.localisation.notes import AUTHOR, ReviewMark, Verdict, has_passed, heading_of
from cemt.corpus.formats.localisation.segments import Segment, Status
from cemt.corpus.formats.localisation.xliff1 import Surroundings
from cemt.corpus.formats.localisation.xml_editing import Fragment, opening_tag, text_element
from cemt.corpus.formats.localisation.xml_reading import Element

# XLIFF 2 has no state for "needs review". Tools show `initial` as not confirmed, and the sub-state says why.
_MARK = ReviewMark(f"initial {AUTHOR}:needs-review", lambda state: state.startswith(("reviewed", "final")))
_STATUSES = {None: Status.UNSTATED, "initial": Status.WAITING}
_CONFIDENCE = {
    "type": "its:generic",
    "xmlns:its": "http://www.w3.org/2005/11/its",
    "its:version": "2.0",
    "its:annotatorsRef": f"mt-confidence|{AUTHOR}",
}


def segments(unit: Element, around: Surroundings) -> list[Segment]:
    """Return the segments of a unit that are to be translated."""
    translatability = Translatability(around.translates(unit))
    parts = [item for item in unit.content if type(item) is Element and item.name in ("segment", "ignorable")]
    is_split = len(parts) > 1 and sum(part.name == "segment" for part in parts) > 1
    key = unit.attributes.get("id")
    place = around.document, around.languages, unit.line, unit.start, unit.end
    notes = [note.text for holder in unit.children("notes") for note in holder.children()]
    found, index = [], -1
    for part in parts:
        sides = part.first_children()
        is_wanted = "source" in sides and translatability.wants_translation(sides["source"])
        index += part.name == "segment"
        if is_wanted and part.name == "segment":
            name = part.attributes.get("id", str(index + 1)) if is_split else None
            source, text = text_of(sides["source"]), text_of(sides.get("target"))
            status = _STATUSES.get(state := part.attributes.get("state"), Status.CONFIRMED)
            own_notes = notes and [note for note in notes if note.startswith(heading_of(name))]
            passed = bool(own_notes) and not _MARK.is_kept(state or "") and has_passed(own_notes)
            found.append(Segment(source, text, key, name, *place, index, status, passed))
    return found


def annotate(verdicts: list[Verdict], fragment: Fragment, with_confidence: bool) -> None:
    """Replace cemt's notes in a unit, and set its segments' states. Version 2.0 has no `its:mtConfidence`."""
    old_notes = _remove_annotations(fragment)
    unit, new_notes = fragment.apply(), []
    parts = unit.children("segment")
    for verdict in verdicts:
        part = parts[verdict.part]
        old_state = " ".join(part.attributes.get(name, "") for name in ("state", "subState")).rstrip()
        text = text_of(part.child("source")) + text_of(part.child("target"))
        own_notes = [note for note in old_notes if note.startswith(verdict.heading)]
        state, notes = _MARK.renew(old_state, text, own_notes, [verdict])
        for name, value in zip(("state", "subState"), state.partition(" ")[::2], strict=True):
            fragment.set(part, name, value)
        new_notes += notes
        if with_confidence and verdict.p_correct is not None and (target := part.child("target")):
            marker = {
                "id": f"{AUTHOR}-{verdict.part + 1}",
                **_CONFIDENCE,
                "its:mtConfidence": f"{verdict.p_correct:.3f}",
            }
            fragment.wrap_content(target, opening_tag(f"{unit.prefix}mrk", marker), f"</{unit.prefix}mrk>")
    _add_notes(fragment, new_notes)


def _remove_annotations(fragment: Fragment) -> list[str]:
    """Remove what an earlier run wrote, and return the text of its notes."""
    unit = fragment.root
    for marker in unit.descendants("mrk"):
        if _CONFIDENCE["its:annotatorsRef"] in marker.attributes.values():
            fragment.unwrap(marker)
    if not (holder := unit.child("notes")):
        return []
    old_notes = [note for note in holder.children() if note.attributes.get("category") == AUTHOR]
    for element in [holder] if old_notes and old_notes == holder.children() else old_notes:
        fragment.remove(element)
    return [note.text for note in old_notes]


def _add_notes(fragment: Fragment, texts: list[str]) -> None:
    unit = fragment.root
    notes = [
        text_element(f"{unit.prefix}note", text, {"category": AUTHOR, "appliesTo": "target"})
        for text in texts
    ]
    if (holder := unit.child("notes")) and (others := holder.children()):
        for note in notes:
            fragment.insert_after(others[-1], note)
    elif holder and notes:
        fragment.wrap_content(holder, "", "".join(notes))
    elif notes:
        following = unit.children("originalData", "segment", "ignorable")[0]
        fragment.insert_before(following, f"<{unit.prefix}notes>{''.join(notes)}</{unit.prefix}notes>")
