"""What Trados adds to XLIFF 1.2: a status for each segment, and comments that stand at the file's start."""

from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from cemt.corpus.formats.localisation import xliff1
from cemt.corpus.formats.localisation.inline_codes import text_of
from cemt.corpus.formats.localisation.notes import AUTHOR, ReviewMark, Verdict, has_passed
from cemt.corpus.formats.localisation.segments import Segment, Status
from cemt.corpus.formats.localisation.xml_editing import (
    Edit,
    Fragment,
    edit_element,
    opening_tag,
    text_element,
)
from cemt.corpus.formats.localisation.xml_reading import Element, read_units

NAMESPACE = "http://sdl.com/FileTypes/SdlXliff/1.0"
COMMENT_MARKER = "x-sdl-comment"
_MARK = ReviewMark("Draft", lambda status: status != "Translated")  # The others are unconfirmed, or approved.


def _definitions(unit: Element) -> dict[str | None, Element]:
    holder = unit.child("seg-defs")
    return {seg.attributes.get("id"): seg for seg in holder.children("seg")} if holder else {}


def _statuses(unit: Element) -> list[Element | None]:
    """Return each segment's `sdl:seg`. The id of a split segment has a space, which its marker escapes."""
    definitions = _definitions(unit)
    return [
        definitions.get(name and name.replace("_x0020_", " ")) for name, _, _ in xliff1.sentence_pairs(unit)
    ]


def segments(unit: Element, around: xliff1.Surroundings, comments: "Comments") -> list[Segment]:
    """Return the segments of a unit with Trados' statuses, without those that are locked and empty."""
    statuses, found = _statuses(unit), []
    for segment in xliff1.segments(unit, around):
        if not (status := statuses[segment.part]):
            found.append(segment)
        elif segment.text.strip() or status.attributes.get("locked") != "true":
            is_confirmed = status.attributes.get("conf", "").startswith(("Translated", "Approved"))
            is_kept = _is_signed_off(status) or _MARK.is_kept(status.attributes.get("conf", ""))
            passed = not is_kept and has_passed(comments.notes_on(unit, segment.part))
            progress = Status.CONFIRMED if is_confirmed else Status.WAITING
            found.append(segment._replace(status=progress, passed=passed))
    return found


def _is_signed_off(status: Element) -> bool:
    return status.attributes.get("locked") == "true" or status.attributes.get("origin") == "interactive"


class Comments:
    """cemt's comments in one file. It annotates the units, and then writes their comments."""

    def __init__(self, data: bytes, file: str, prefix: str) -> None:
        """`prefix` is that of Trados' namespace in the file."""
        self._id_name = f"{prefix}:cid"
        first = next(read_units(data, file, ("doc-info", "trans-unit"), xliff1.CONTAINERS))
        self._info = first if first.name == "doc-info" else None
        self._first_file = first.ancestors()[-2] if first.ancestors()[1:] else first
        threads = {
            definition.attributes.get("id"): list(definition.descendants("Comment"))
            for definition in first.descendants("cmt-def")
        }
        self._comments = {
            name: thread[0]
            for name, thread in threads.items()
            if thread and thread[0].attributes.get("user") == AUTHOR
        }
        self._answered = {name for name, thread in threads.items() if len(thread) > 1}  # These stay.
        self._removed: set[str | None] = set()
        self._new: list[str] = []
        self._now = datetime.now(UTC).isoformat(timespec="seconds")

    def notes_on(self, unit: Element, part: int) -> list[str]:
        """Return the text of cemt's comments on one of a unit's segments."""
        target = xliff1.sentence_pairs(unit)[part][2] if self._comments else None
        names = (
            marker.attributes.get(self._id_name) for marker in (target.descendants("mrk") if target else ())
        )
        return [self._comments[name].text for name in names if name in self._comments]

    def annotate(self, verdicts: list[Verdict], fragment: Fragment) -> None:
        """Replace cemt's comments in a unit, and set its segments' statuses."""
        if not all(_statuses(fragment.root)):
            xliff1.annotate(verdicts, fragment)
            return
        old_comments = [
            self._remove_markers(fragment, target) for _, _, target in xliff1.sentence_pairs(fragment.root)
        ]
        unit = fragment.apply()
        pairs, statuses = xliff1.sentence_pairs(unit), _statuses(unit)
        for verdict in verdicts:
            _, source, target = pairs[verdict.part]
            status, old = statuses[verdict.part], old_comments[verdict.part]
            if not (target and status):
                continue
            about, old_notes = status.attributes, [comment.text for comment in old]
            state, notes = _MARK.renew(
                about.get("conf", ""),
                text_of(source) + text_of(target),
                old_notes,
                [verdict._replace(name=None)],
                signed_off=_is_signed_off(status),
            )
            fragment.set(status, "conf", state)
            for note in notes:
                date = old[0].attributes.get("date", self._now) if old_notes == notes else self._now
                marker = {"mtype": COMMENT_MARKER, self._id_name: self._add(note, date, verdict.needs_review)}
                fragment.wrap_content(
                    target, opening_tag(f"{unit.prefix}mrk", marker), f"</{unit.prefix}mrk>"
                )

    def _remove_markers(self, fragment: Fragment, target: Element | None) -> list[Element]:
        """Remove the markers of cemt's comments from a target. Return those comments, the newest last."""
        comments: list[Element] = []
        for marker in target.descendants("mrk") if target else ():
            name = marker.attributes.get(self._id_name)
            if name in self._comments:
                comments.insert(0, self._comments[name])
                if name not in self._answered:
                    self._removed.add(name)
                    fragment.unwrap(marker)
        return comments

    def _add(self, note: str, date: str, needs_review: bool) -> str:
        """Keep a comment for the file's start, and return its id."""
        name = str(uuid5(NAMESPACE_URL, f"{AUTHOR} {len(self._answered)} {len(self._new)} {date} {note}"))
        about = {
            "severity": "High" if needs_review else "Low",
            "user": AUTHOR,
            "date": date,
            "version": "1.0",
        }
        self._new.append(
            f'<cmt-def id="{name}"><Comments>{text_element("Comment", note, about)}</Comments></cmt-def>'
        )
        return name

    def edits(self, data: bytes, codec: str) -> list[Edit]:
        """Return the edit of the file's start, once all units are annotated."""
        if self._info:
            return [edit_element(data, codec, self._info.start, self._info.end, self._renew_definitions)]
        xml = f'<doc-info xmlns="{NAMESPACE}"><cmt-defs>{"".join(self._new)}</cmt-defs></doc-info>'
        start = self._first_file.start
        return [(start, start, xml.encode(codec, "xmlcharrefreplace"))] if self._new else []

    def _renew_definitions(self, fragment: Fragment) -> None:
        for definition in fragment.root.descendants("cmt-def"):
            if definition.attributes.get("id") in self._removed:
                fragment.remove(definition)
        info, new = fragment.apply(), "".join(self._new)
        holder = info.child("cmt-defs")
        if holder and not (new or holder.children()):
            fragment.remove(holder)
        elif holder and new:
            fragment.wrap_content(holder, "", new)
        elif new:
            fragment.wrap_content(info, "", f'<cmt-defs xmlns="{NAMESPACE}">{new}</cmt-defs>')
