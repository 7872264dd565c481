"""The formats of hypothesis files. A reader turns a file into blocks of whole lists."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from cemt.corpus.formats.ctranslate2 import is_ctranslate2, read_ctranslate2
from cemt.corpus.formats.fairseq import is_fairseq, read_fairseq
from cemt.corpus.formats.input import IF_PLAIN, Input
from cemt.corpus.formats.jsonl import is_json, read_jsonl
from cemt.corpus.formats.marian import is_marian, read_marian
from cemt.corpus.formats.moses import is_moses, read_moses
from cemt.corpus.formats.nematus import is_nematus, read_nematus
from cemt.corpus.formats.opennmt import is_opennmt, read_opennmt
from cemt.corpus.formats.plain import read_plain
from cemt.corpus.formats.responses import anthropic, deepl, gemini, google, ollama, openai
from cemt.corpus.formats.responses.choice import STREAMED
from cemt.corpus.formats.responses.reader import read_batch, read_responses
from cemt.corpus.formats.sockeye import read_sockeye
from cemt.corpus.formats.table import read_table
from cemt.corpus.formats.table_header import is_table
from cemt.corpus.lists import Lists

Reader = Callable[[Input], Iterator[Lists]]
Test = Callable[[Input], bool]

_OBJECT = re.compile(r'\s*\{\s*("|$)')
_RECORD = re.compile(r'\s*(\{\s*"|\d+\s*\|\|\|)')
_EVENT = re.compile(r'data: ?\{"')  # of a server's stream
_PYTHON_DICT = re.compile(r"\[?\{'\w+': ")


def _json_with(*patterns: str) -> Test:
    """A test for JSON objects whose first lines hold all the patterns."""

    def test(given: Input) -> bool:
        if not re.match(r'[\[\s]*+\{\s*"', "\n".join(given.head[:10])):
            return False
        head = "\n".join(given.head)
        return all(re.search(pattern, head) for pattern in patterns)

    return test


def _batch(vendor: str, *patterns: str) -> tuple[Reader, Test]:
    return partial(read_batch, in_file_order=vendor), _json_with(*patterns)


# Each format's reader, and the test that recognises it. The first test to pass counts.
FORMATS: dict[str, tuple[Reader, Test | None]] = {
    "jsonl": (read_jsonl, _json_with(r'"hypotheses"\s*:')),
    "anthropic-batch": _batch("anthropic", openai.BATCH_PATTERN, anthropic.BATCH_PATTERN),
    "openai-batch": _batch("openai", openai.BATCH_PATTERN),
    "openai": (read_responses, _json_with(openai.PATTERN)),
    "sockeye": (read_sockeye, _json_with(r'"sentence_id"\s*:', r'"translation(s"\s*:\s*\[\s*"|"\s*:)')),
    "anthropic": (read_responses, _json_with(anthropic.PATTERN)),
    "gemini-batch": _batch("gemini", gemini.PATTERN, *gemini.BATCH_PATTERNS),
    "gemini": (read_responses, _json_with(gemini.PATTERN)),
    "ollama": (read_responses, _json_with(ollama.PATTERN)),
    "google-translate": (read_responses, _json_with(google.PATTERN)),
    "deepl": (read_responses, _json_with(deepl.PATTERN)),
    "fairseq": (read_fairseq, is_fairseq),
    "fairseq-0.9": (partial(read_fairseq, scale=1.0), None),
    "marian": (read_marian, is_marian),
    "nematus": (read_nematus, is_nematus),
    "ctranslate2": (read_ctranslate2, is_ctranslate2),
    "opennmt-py": (read_opennmt, is_opennmt),
    "moses": (read_moses, is_moses),
    "cdec": (read_moses, None),
    "joshua": (read_moses, None),
    "table": (read_table, is_table),
    "csv": (read_table, None),
    "tsv": (read_table, None),
    "plain": (read_plain, None),
}
TABLES = {"table", "csv", "tsv"}
# A decoder writes text as it was preprocessed, with subword pieces and Moses' escapes.
DECODERS = {
    *("moses", "cdec", "joshua", "marian", "nematus", "sockeye"),
    *("fairseq", "fairseq-0.9", "ctranslate2", "opennmt-py"),
}


def recognise(given: Input) -> str:
    """The format that the start of a file shows."""
    if name := next((name for name, (_, test) in FORMATS.items() if test and test(given)), None):
        return name
    filled = [(line, text) for line, text in enumerate(given.head, 1) if text.strip()]
    line, first = filled[0] if filled else (1, "")
    if _OBJECT.match(first) or is_json(given):
        return "jsonl"  # Its reader says what JSON is read.
    if first.startswith("```") and any(_OBJECT.match(text.lstrip("[")) for _, text in filled[1:2]):
        raise given.error(line, "this is a Markdown fence around JSON. Delete it, and the one at the end.")
    if first.startswith(("data:", "event:", ":")) and any(_EVENT.match(text) for _, text in filled[:10]):
        raise given.error(line, STREAMED)
    if 2 * sum(bool(_PYTHON_DICT.match(text)) for _, text in filled) > len(filled):
        raise given.error(line, "this is a printed Python dictionary. Write it with `json.dumps`.")
    if 2 * sum(bool(_RECORD.match(text)) for _, text in filled) > len(filled):
        advice = "" if any(_OBJECT.match(text) for _, text in filled) else f" {IF_PLAIN}"
        raise given.error(line, f"this is not a record, as most lines are. Delete it.{advice}")
    if 2 * sum("|||" in text for _, text in filled) > len(filled) and "|||" in first:
        raise given.error(line, f"this has `|||`, but in no known layout. {IF_PLAIN}")
    return "plain"
