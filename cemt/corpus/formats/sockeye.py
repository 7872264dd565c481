"""Sockeye's JSON output: one object a source, with costs, and the keys of its JSON input."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.input import Block, Input
from cemt.corpus.formats.jsonl import Record, objects, read_records
from cemt.corpus.formats.order import Numbered, in_order
from cemt.corpus.lists import Lists

_SHAPE = "Each line must be what Sockeye writes with `--output-type json`."


def read_sockeye(file: Input) -> Iterator[Lists]:
    """Read Sockeye's objects in the order of their `sentence_id`."""

    def numbered(block: Block) -> Numbered:
        ids = pc.struct_field(pc.extract_regex(block.texts, r'"sentence_id"\s*:\s*(?P<id>\d{1,18})'), 0)
        if ids.null_count:
            raise file.error(block.lines[pc.index(ids.is_null(), True).as_py()], f"there is no id. {_SHAPE}")
        return block, np.asarray(pc.cast(ids, pa.int64()))

    def blocks() -> Iterator[Block]:
        for block, offsets in in_order(map(numbered, objects(file)), file, first=1):
            if (repeated := np.diff(offsets) > 1).any():
                message = "this `sentence_id` comes twice. Give the output of one run."
                raise file.error(block.lines[offsets[repeated.argmax()] + 1], message)
            yield block

    return read_records(blocks(), file, _record, _SHAPE)


def _record(output: Record, line: int) -> Record:
    texts = output.get("translations") or [output["translation"]]
    costs = [
        cost[0] if isinstance(cost, list) else cost for cost in output.get("scores") or [output["score"]]
    ]
    worst = max(filter(math.isfinite, costs), default=0)  # An empty translation's cost is infinite.
    return {
        "key": output.get("key", output.get("id")),
        "source": output.get("source", output.get("text")),
        "references": output.get("references"),
        "hypotheses": [
            {"text": text, "score": -(cost if math.isfinite(cost) else worst)}
            for text, cost in zip(texts, costs, strict=True)
        ],
    }
