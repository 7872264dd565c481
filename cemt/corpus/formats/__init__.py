"""The formats of hypothesis files. A reader turns a file into blocks of whole lists."""

import re
from collections.abc import Callable
from functools import partial

from cemt.corpus.formats.ctranslate2 import is_ctranslate2, read_ctranslate2
from cemt.corpus.formats.fairseq import is_fairseq, read_fairseq
from cemt.corpus.formats.format import Format, json_with, no_label, opens_with, xml_with
from cemt.corpus.formats.jsonl import read_jsonl
from cemt.corpus.formats.localisation.po import annotate_po, read_po
from cemt.corpus.formats.localisation.tmx import annotate_tmx, read_tmx
from cemt.corpus.formats.localisation.workbook import read_workbook
from cemt.corpus.formats.localisation.workbook_copy import annotate_workbook
from cemt.corpus.formats.localisation.xliff import annotate_xliff, read_xliff
from cemt.corpus.formats.marian import is_marian, read_marian
from cemt.corpus.formats.moses import is_moses, read_moses
from cemt.corpus.formats.mqm import is_mqm, mqm_labels, read_mqm
from cemt.corpus.formats.nematus import is_nematus, read_nematus
from cemt.corpus.formats.opennmt import is_opennmt, read_opennmt
from cemt.corpus.formats.plain import read_plain
from cemt.corpus.formats.plugin import LineReader, LineTest, plugin_format
from cemt.corpus.formats.responses import anthropic, deepl, gemini, google, ollama, openai
from cemt.corpus.formats.responses.reader import read_batch, read_responses
from cemt.corpus.formats.sockeye import read_sockeye
from cemt.corpus.formats.table import read_table, table_labels
from cemt.corpus.formats.table_header import is_table
from cemt.corpus.formats.wmt_words import is_wmt_words
from cemt.errors import InputError


def _batch_format(vendor: str, *patterns: str) -> Format:
    return Format(f"{vendor}-batch", partial(read_batch, in_file_order=vendor), json_with(*patterns))


_decoder_format = partial(Format, labels=no_label, preprocessed=True)
_table_format = partial(Format, read=read_table, labels=table_labels, has_columns=True, generic=True)
_is_sockeye = json_with(r'"sentence_id"\s*:', r'"translation(s"\s*:\s*\[\s*"|"\s*:)')
_is_po = opens_with(rb'(?:\s++|#[^\r\n]*+)*+msg(?:id|ctxt)\s*"')
_is_office_file = opens_with(rb"PK\x03\x04|\xd0\xcf\x11\xe0")  # a zip, or Excel's old or encrypted format

# The first format that recognises a file counts, but the generic ones are tried last.
FORMATS = {
    format.name: format
    for format in (
        Format("xliff", read_xliff, xml_with(b"xliff"), no_label, annotate=annotate_xliff),
        Format("tmx", read_tmx, xml_with(b"tmx"), no_label, annotate=annotate_tmx),
        Format("po", read_po, _is_po, no_label, annotate=annotate_po),
        Format("xlsx", read_workbook, _is_office_file, has_columns=True, annotate=annotate_workbook),
        Format("jsonl", read_jsonl, json_with(r'"hypotheses"\s*:')),
        _batch_format("anthropic", openai.BATCH_PATTERN, anthropic.BATCH_PATTERN),
        _batch_format("openai", openai.BATCH_PATTERN),
        Format("openai", read_responses, json_with(openai.PATTERN)),
        Format("sockeye", read_sockeye, _is_sockeye, preprocessed=True),
        Format("anthropic", read_responses, json_with(anthropic.PATTERN)),
        _batch_format("gemini", gemini.PATTERN, *gemini.BATCH_PATTERNS),
        Format("gemini", read_responses, json_with(gemini.PATTERN)),
        Format("ollama", read_responses, json_with(ollama.PATTERN)),
        Format("google-translate", read_responses, json_with(google.PATTERN)),
        Format("deepl", read_responses, json_with(deepl.PATTERN)),
        Format("fairseq", read_fairseq, is_fairseq, preprocessed=True),
        Format("fairseq-0.9", partial(read_fairseq, scale=1.0), preprocessed=True),
        _decoder_format("marian", read_marian, is_marian),
        _decoder_format("nematus", read_nematus, is_nematus),
        _decoder_format("ctranslate2", read_ctranslate2, is_ctranslate2),
        _decoder_format("opennmt-py", read_opennmt, is_opennmt),
        _decoder_format("moses", read_moses, is_moses),
        _decoder_format("cdec", read_moses),
        _decoder_format("joshua", read_moses),
        Format("mqm", read_mqm, is_mqm, mqm_labels, has_spans=True),
        Format("wmt-words", read_plain, is_wmt_words, no_label, one_a_line=True, ends_in_eos=True),
        _table_format("table", recognises=is_table),
        _table_format("csv"),
        _table_format("tsv"),
        Format("plain", read_plain, labels=no_label, one_a_line=True, generic=True),
    )
}


def register_format(
    name: str, *, recognise: LineTest | None = None, preprocessed: bool = False
) -> Callable[[LineReader], LineReader]:
    """Decorate a function that reads a format of your own, to make it known as `--format NAME`.

    The function takes an iterator over the file's lines, decoded and without their line ends. For each
    source it yields `(source, hypotheses)`: a string or None, and a list of strings or `Hypothesis`, best
    first. To give references, a key or labels too, it yields a dictionary with the keys of cemt's JSON
    Lines. An InputError, ValueError or LookupError that it raises is reported with the file and the line.

    Args:
        name: lower-case letters, digits, `.`, `_` and `-`.
        recognise: says from a list of a file's first lines whether it is in this format. It is asked after
            cemt's specific formats, and before `table` and `plain`. Without it, the format must be named.
        preprocessed: whether the text has subword pieces and Moses' escapes to undo, as a decoder's has.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name):
        raise InputError(f'A format needs a lower-case name, as in @register_format("mine"), not {name!r}.')

    def register(read: LineReader) -> LineReader:
        if name in FORMATS:  # Only a module that is loaded again may replace its format.
            modules = [function.__module__ for function in FORMATS[name].plugin_functions[:1]]
            if modules != [read.__module__]:
                raise InputError(f"There is already a format named {name}. Choose another name.")
        FORMATS[name] = plugin_format(name, read, recognise, preprocessed)
        return read

    return register
