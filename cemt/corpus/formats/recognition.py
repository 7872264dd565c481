"""Telling a file's format from its start."""

import re
from operator import attrgetter

from cemt.corpus.folders import ENDINGS
from cemt.corpus.formats import FORMATS
from cemt.corpus.formats.format import Format, opens_with
from cemt.corpus.formats.input import IF_PLAIN, Input
from cemt.corpus.formats.jsonl import is_json
from cemt.corpus.formats.responses.choice import STREAMED
from cemt.endings import format_named

_OBJECT = re.compile(r'\s*\{\s*("|$)')
_RECORD = re.compile(r'\s*(\{\s*"|\d+\s*\|\|\|)')
_EVENT = re.compile(r'data: ?\{"')  # of a server's stream
_PYTHON_DICT = re.compile(r"\[?\{'\w+': ")


def localisation_format(file: Input) -> Format | None:
    """The localisation format that a file's first bytes show, or else its ending, if any."""
    for format in FORMATS.values():
        if format.annotate and format.recognises and format.recognises(file):
            return format
    return FORMATS[ENDINGS[ending]] if (ending := format_named(file.path)) in ENDINGS else None


def recognise(file: Input) -> Format:
    """The format that the start of a file shows."""
    if localisation := localisation_format(file):
        return localisation
    if opens_with(rb"<\?xml\s")(file):
        raise file.error(1, f"this is XML, but neither XLIFF nor TMX. Export it as one of those. {IF_PLAIN}")
    for format in sorted(FORMATS.values(), key=attrgetter("generic")):
        if not format.annotate and format.recognises and format.recognises(file):
            return format
    filled = [(line, text) for line, text in enumerate(file.head, 1) if text.strip()]
    line, first = filled[0] if filled else (1, "")
    if _OBJECT.match(first) or is_json(file):
        return FORMATS["jsonl"]  # Its reader says what JSON is read.
    if first.startswith("```") and any(_OBJECT.match(text.lstrip("[")) for _, text in filled[1:2]):
        raise file.error(line, "this is a Markdown fence around JSON. Delete it, and the one at the end.")
    if first.startswith(("data:", "event:", ":")) and any(_EVENT.match(text) for _, text in filled[:10]):
        raise file.error(line, STREAMED)
    if 2 * sum(bool(_PYTHON_DICT.match(text)) for _, text in filled) > len(filled):
        raise file.error(line, "this is a printed Python dictionary. Write it with `json.dumps`.")
    if 2 * sum(bool(_RECORD.match(text)) for _, text in filled) > len(filled):
        advice = "" if any(_OBJECT.match(text) for _, text in filled) else f" {IF_PLAIN}"
        raise file.error(line, f"this is not a record, as most lines are. Delete it.{advice}")
    if 2 * sum("|||" in text for _, text in filled) > len(filled) and "|||" in first:
        raise file.error(line, f"this has `|||`, but in no known layout. {IF_PLAIN}")
    return FORMATS["plain"]
