"""Putting a batch's results, which come in any order, in the order of its requests."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from sqlite3 import Connection

from cemt.corpus.formats.input import Block, Input, option
from cemt.corpus.formats.jsonl import KNOWN_JSON, errors_at, objects, parse
from cemt.corpus.formats.order import Row, blocks_of, on_disk
from cemt.corpus.formats.responses.hypotheses import answer_of
from cemt.corpus.formats.responses.wrappers import key_of, unwrap
from cemt.errors import InputError

_DIGITS = re.compile(r"\d+")
_BY_ID = "SELECT * FROM rows ORDER BY id, rowid"
_BY_FIRST_LINE = "SELECT * FROM rows ORDER BY min(rowid) OVER (PARTITION BY id), rowid"


def in_request_order(file: Input, in_file_order: str) -> Iterator[Block]:
    """Yield one line for each id, sorted by the numbers in the ids if those are all that differs.

    `in_file_order` names the format that reads the same lines without sorting them.
    """
    patterns: set[str] = set()  # the ids without their numbers; two are enough to tell that they differ

    def rows() -> Iterator[Row]:
        lines = (zip(block.lines.tolist(), block.texts.to_pylist(), strict=True) for block in objects(file))
        for index, (line, text) in enumerate(chain.from_iterable(lines)):
            with errors_at(file, line, KNOWN_JSON):
                key = key_of(parse(text, KNOWN_JSON))
            if len(patterns) < 2:
                patterns.add(str(index + 1) if key is None else _DIGITS.sub("0", str(key)))
            sortable = index if key is None else _DIGITS.sub(lambda number: number[0].zfill(20), str(key))
            yield sortable, line, text

    with on_disk(rows()) as database:
        [[count]] = database.execute("SELECT count(DISTINCT id) FROM rows")
        if len(patterns) < 2 and (sentences := file.sentences()) and count < sentences[0]:
            raise InputError(
                f"{file.name} answers {count:,} requests, but there are {sentences[0]:,} sentences. "
                "Append the batch's error file, which has the failed requests, or the results of a retry."
            )
        if file.beside and (len(patterns) > 1 or _are_labels(database, count)):
            raise InputError(
                f"A batch's results come in any order, and the ids in {file.name} do not number them, as "
                "request-1 and request-2 do. Order its lines as the source's, "
                f"and give {option('format', in_file_order)}."
            )
        by_id = groupby(database.execute(_BY_ID if len(patterns) < 2 else _BY_FIRST_LINE), itemgetter(0))
        for block, _ in blocks_of(_best_attempt(list(attempts), file) for _, attempts in by_id):
            yield block


def _are_labels(database: Connection, count: int) -> bool:
    """Return whether the ids have one number each, with gaps, as a database's have. They show no order."""
    [ends] = database.execute("SELECT min(id), max(id) FROM rows")
    first, last = (list(map(int, _DIGITS.findall(str(end)))) for end in ends)
    return len(first) == 1 and last[0] - first[0] >= count


def _best_attempt(attempts: list[Row], file: Input) -> Row:
    """Of the lines with one id, the one that has a translation, or else the first."""
    answers = attempts if len(attempts) == 1 else [row for row in attempts if _has_translation(row, file)]
    if len(answers) > 1:
        raise file.error(answers[1][1], f"line {answers[0][1]:,} answers the same request. Keep one.")
    _, line, text = (answers or attempts)[0]
    return 0, line, text


def _has_translation(row: Row, file: Input) -> bool:
    _, line, text = row
    with errors_at(file, line, KNOWN_JSON):
        if not (response := unwrap(parse(text, KNOWN_JSON))):
            return False
        vendor, body = response
        return any(answer_of(choice) for answer in vendor.translations(body) for choice in answer.choices)
