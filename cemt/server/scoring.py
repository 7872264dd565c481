"""Scoring the sentences of several requests in one batch, with the results that each would get alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import orjson
import pyarrow as pa

from cemt.checks import Checker, Languages
from cemt.corpus import Batch, Files
from cemt.corpus.formats.jsonl import Record, checked_record, lists_of_records
from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES
from cemt.corpus.reading import check_and_split
from cemt.corpus.swaps import MIN_SENTENCES
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.report.json_lines import json_lines

MAX_ITEMS = 1000  # of a request
_NAME = "the request"
SHAPE = 'Send a JSON list of objects, as in [{"source": "il croit", "hypotheses": [{"text": "he thinks"}]}].'


class TooLarge(InputError):
    """A request passes a limit on its size."""


@dataclass(frozen=True, eq=False)
class Job:
    """The work of one request."""

    records: list[Record]
    languages: Languages  # those that the request names
    all: bool

    @classmethod
    def parse(cls, body: bytes, source_language: str | None, target_language: str | None, all: bool) -> "Job":
        """Read and check a request's body."""
        try:
            items = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"The body is not JSON ({error.msg}, at character {error.pos + 1}). {SHAPE}"
            ) from None
        if not isinstance(items, list):
            raise InputError(f"The body is no list. {SHAPE}")
        if len(items) > MAX_ITEMS:
            raise TooLarge(
                f"The list has {len(items):,} items, and the limit is {MAX_ITEMS:,}. Send it in parts."
            )
        records = list(map(_checked, items, range(len(items))))
        if len({record.get("source") is None for record in records}) > 1:
            raise InputError("Some items have `source` and others do not. Give it for all, or for none.")
        return cls(records, Checker.named(source_language, target_language).languages, all)

    @property
    def kind(self) -> object:
        """What jobs must have in common to share a batch.

        One with enough sentences to show swapped sides or another language stays alone, to be tested.
        """
        if not 0 < len(self.records) < MIN_SENTENCES:
            return self
        fields = {
            (record.get("source") is None, record.get("key") is None, record["optional_fields"])
            for record in self.records
        }
        return (self.languages, self.all, *fields) if len(fields) == 1 else self


def _checked(item: object, index: int) -> Record:
    hypotheses = item.get("hypotheses") if isinstance(item, dict) else None
    if not isinstance(hypotheses, list) or not hypotheses:
        raise InputError(f"Item {index} has no list of `hypotheses`. {SHAPE}")
    if len(hypotheses) > MAX_HYPOTHESES:
        raise TooLarge(f"Item {index}: {LIST_TOO_LONG}")
    try:
        return checked_record(item)
    except InputError as error:
        raise InputError(f"Item {index}: {error}") from None
    except (TypeError, ValueError, AttributeError):
        raise InputError(f"Item {index}: a field has the wrong type or length. {SHAPE}") from None


def answer_all(estimator: Estimator, jobs: Sequence[Job]) -> list[bytes | InputError]:
    """Return each job's JSON list of records, or its error. A bad job does not fail the others."""
    by_kind: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        by_kind[job.kind].append(job)
    answers: dict[Job, bytes | InputError] = {}
    for group in by_kind.values():
        try:
            answers.update(zip(group, _answers(estimator, group), strict=True))
        except InputError as error:
            alone = [error] if len(group) == 1 else [answer_all(estimator, [job])[0] for job in group]
            answers.update(zip(group, alone, strict=True))
    return [answers[job] for job in jobs]


def _answers(estimator: Estimator, jobs: list[Job]) -> list[bytes]:
    first = jobs[0]
    if (
        first.records
        and first.records[0].get("source") is None
        and "source" in estimator.model.inputs.present
    ):
        raise InputError("The model was trained with the source text. Give each item its `source`.")
    call = estimator.for_new_call(first.languages)
    ids = np.concatenate([np.arange(len(job.records)) for job in jobs])  # Each request counts from 0.
    lines: list[bytes] = []
    call.notices.of_languages(call.languages)
    for batch in _batches(call, jobs):
        records = call.records(call.admitted(batch) if len(jobs) == 1 else batch, all=first.all)
        lines += (
            json_lines(records.set_column(0, "id", pa.array(ids[np.asarray(records["id"])])))
            .to_pybytes()
            .split(b"\n")[:-1]
        )
    top, remaining = call.model.top if first.all else 1, iter(lines)
    counts = (sum(len(record["hypotheses"][:top]) for record in job.records) for job in jobs)
    return [b"[" + b",".join(islice(remaining, count)) + b"]" for count in counts]


def _batches(estimator: Estimator, jobs: list[Job]) -> Iterator[Batch]:
    numbered = [(record, index) for job in jobs for index, record in enumerate(job.records)]
    first_id = 0
    for lists in lists_of_records(numbered, _NAME):
        batch = Batch.of(replace(lists, references=None, unit="item"), estimator.model.tokenizer, first_id)
        yield from check_and_split(batch, Files(_NAME, top=estimator.model.top))
        first_id += len(lists)


def warm_up(estimator: Estimator) -> None:
    """Score one sentence, so that any encoder and the kernels are loaded before the first request.

    An encoder that is missing is an error now. That the model may want a system's scores is none.
    """
    quiet = Estimator(estimator.model, estimator.device, quiet=True)
    if network := estimator.model.resources.network:
        network.judge(pa.array(["a"]), pa.array(["b"]))
    answer_all(quiet, [Job.parse(b'[{"source": "1 a", "hypotheses": ["1 b"]}]', None, None, all=False)])
