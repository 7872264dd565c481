"""The formats of hypothesis files. A reader turns a file into blocks of whole lists."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from cemt.corpus.formats.ctranslate2 import is_ctranslate2, read_ctranslate2
from cemt.corpus.formats.fairseq import is_fairseq, read_fairseq
from cemt.corpus.formats.input import IF_PLAIN, Input
from cemt.corpus.formats.jsonl import read_jsonl
from cemt.corpus.formats.marian import is_marian, read_marian
from cemt.corpus.formats.moses import is_moses, read_moses
from cemt.corpus.formats.nematus import is_nematus, read_nematus
from cemt.corpus.formats.openai import read_openai, read_openai_batch
from cemt.corpus.formats.opennmt import is_opennmt, read_opennmt
from cemt.corpus.formats.plain import read_plain
from cemt.corpus.formats.sockeye import read_sockeye
from cemt.corpus.formats.table import is_table, read_table
from cemt.corpus.lists import Lists

Reader = Callable[[Input], Iterator[Lists]]
Test = Callable[[Input], bool]

_OBJECT = re.compile(r'\s*\{\s*("|$)')
_RECORD = re.compile(r'\s*(\{\s*"|\d+\s*\|\|\|)')


def _json_with(key: str) -> Test:
    def test(given: Input) -> bool:
        start = "\n".join(given.head[:10]).lstrip()
        return bool(re.match(r'(\[\s*)?\{\s*"', start)) and given.shows(rf'"{key}"\s*:')

    return test


# Each format's reader, and the test that recognises it. The first test to pass counts.
FORMATS: dict[str, tuple[Reader, Test | None]] = {
    "jsonl": (read_jsonl, _json_with("hypotheses")),
    "openai-batch": (read_openai_batch, _json_with("custom_id")),
    "openai": (read_openai, _json_with("choices")),
    "sockeye": (read_sockeye, _json_with("sentence_id")),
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


def recognise(given: Input) -> str:
    """The format that the start of a file shows."""
    if name := next((name for name, (_, test) in FORMATS.items() if test and test(given)), None):
        return name
    filled = [(line, text) for line, text in enumerate(given.head, 1) if text.strip()]
    line, first = filled[0] if filled else (1, "")
    if _OBJECT.match(first):
        return "jsonl"
    if 2 * sum(bool(_RECORD.match(text)) for _, text in filled) > len(filled):
        raise given.error(line, f"this is not a record, as most lines are. Delete it. {IF_PLAIN}")
    if 2 * sum("|||" in text for _, text in filled) > len(filled) and "|||" in first:
        raise given.error(line, f"this has `|||`, but in no known layout. {IF_PLAIN}")
    return "plain"
