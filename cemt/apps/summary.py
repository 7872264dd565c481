"""How much of each file, document or system's output can be expected to be correct.

The expected share is the mean `p_correct`. Its interval allows for chance, and for a model that leans for or
against a whole file or system, which more segments do not average out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.records import predictor_of
from cemt.corpus import Batch, Files
from cemt.corpus.folders import is_folder
from cemt.corpus.tokens import is_blank
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.files.paths import name_of
from cemt.ops.launch import prefetch_map

GROUPINGS = "file", "document", "system"
_DEVIATIONS = 1.96  # of a 95% interval
# The standard deviation, in logits, of the ready-made model's leaning towards one of WMT24's systems.
_LEANING = 0.17
_FEWEST_SHARED = 30  # sources, to compare two systems
_NOT_CALIBRATED = (
    "This model is not calibrated on your text, so all the shares may be too high or too low together, by "
    "more than their intervals: on public data by up to 0.4. `cemt evaluate --recalibrate` mends that."
)


@dataclass(frozen=True)
class Row:
    """The summary of one file, document or system.

    Attributes:
        expected_correct: a share of the `segments`. One that lacks its translation or source is not correct.
        findings: how many segments have a critical finding of each kind. `hints` counts the other findings.
        better_than: for a system, those that it beats by more than chance and the model's leaning explain.
    """

    name: str
    segments: int
    expected_correct: float
    interval: tuple[float, float]
    findings: dict[str, int]
    hints: dict[str, int]
    better_than: list[str] | None = None


@dataclass
class _Group:
    """The segments of a row so far. Texts are kept as hashes."""

    p_correct: list[np.ndarray] = field(default_factory=list)
    sources: list[np.ndarray] = field(default_factory=list)
    pairs: list[np.ndarray] = field(default_factory=list)  # of a source and its translation
    findings: Counter[tuple[bool, str]] = field(default_factory=Counter)  # by whether critical, and kind

    def add(self, records: pa.RecordBatch) -> None:
        sources, texts, ids = (records[name].to_pylist() for name in ("source", "text", "id"))
        self.p_correct.append(np.asarray(records["p_correct"].fill_null(0)))
        keys = [source or number for source, number in zip(sources, ids, strict=True)]
        self.sources.append(np.array(list(map(hash, keys))))
        self.pairs.append(np.array(list(map(hash, zip(sources, texts, strict=True)))))
        findings = records["findings"]
        flat = findings.flatten()
        columns = findings.value_parent_indices(), flat.field("critical"), flat.field("kind")
        once_a_segment = set(zip(*(column.to_pylist() for column in columns), strict=True))
        self.findings.update(finding[1:] for finding in sorted(once_a_segment))

    def row(self, name: str, better_than: list[str] | None) -> Row:
        p_correct = np.concatenate(self.p_correct)
        _, cluster, repeats = np.unique(np.concatenate(self.pairs), return_inverse=True, return_counts=True)
        # Equal segments are right or wrong together.
        chance = np.sum(repeats[cluster] * p_correct * (1 - p_correct)) / len(p_correct) ** 2
        mean = float(p_correct.mean())
        margin = _DEVIATIONS * float(np.sqrt(chance + _leaning(p_correct) ** 2))
        interval = max(mean - margin, 0.0), min(mean + margin, 1.0)
        counts = self.findings.most_common()
        critical = {kind: count for (is_critical, kind), count in counts if is_critical}
        hints = {kind: count for (is_critical, kind), count in counts if not is_critical}
        return Row(name, len(p_correct), mean, interval, critical, hints, better_than)

    def by_source(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct sources, and the mean `p_correct` of each."""
        sources, inverse = np.unique(np.concatenate(self.sources), return_inverse=True)
        return sources, np.bincount(inverse, np.concatenate(self.p_correct)) / np.bincount(inverse)


def _leaning(p_correct: np.ndarray) -> float:
    """Return how far the mean moves if every logit moves by `_LEANING`."""
    return _LEANING * float(np.mean(p_correct * (1 - p_correct)))


def is_better(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Return whether one system's `p_correct` for the same sources shows that it is better than another."""
    if len(ours) < _FEWEST_SHARED:
        return False
    variance = np.var(ours - theirs, ddof=1) / len(ours) + _leaning(ours) ** 2 + _leaning(theirs) ** 2
    return bool(np.mean(ours - theirs) > _DEVIATIONS * np.sqrt(variance))


def summarise(
    estimator: Estimator, files: Files, batches: Iterable[Batch], by: str | None = None
) -> tuple[str, list[Row]]:
    """Return what the rows stand for, and the rows: systems with the best first, and others in their order.

    Without `by`, they are the first that the input has several of: systems, files or documents.
    """
    predictor = predictor_of(estimator, "sentence")
    if not predictor or predictor.output != "p_correct":
        raise InputError(
            "This model gives a sentence no probability. Train one with level=both and model=mlp."
        )
    groups: dict[str, dict[str, _Group]] = {
        grouping: defaultdict(_Group) for grouping in ([by] if by else GROUPINGS)
    }
    heads: set[str] = set()
    for records in prefetch_map(lambda batch: _scored(estimator, files, batch), batches):
        heads.update(records["head"].unique().to_pylist())
        for grouping, by_name in groups.items():
            for name, part in _split(records, grouping):
                by_name[name].add(part)
    _add_notices(estimator, heads)
    by = by or _usual_grouping(groups, files)
    beaten = _beaten(groups[by]) if by == "system" else {}
    rows = [group.row(name, beaten.get(name)) for name, group in groups[by].items()]
    return by, sorted(rows, key=lambda row: -row.expected_correct) if by == "system" else rows


def _scored(estimator: Estimator, files: Files, batch: Batch) -> pa.RecordBatch:
    """Score what the rows count, and give each record its name under each grouping."""
    has_several_files = bool(files.other_systems) and batch.places is None
    records = estimator.records(batch, all=has_several_files or batch.compares_systems)
    lists, ranks = batch.ids.searchsorted(np.asarray(records["id"])), np.asarray(records["rank"])
    if batch.places is None:
        file = pa.array(list(map(name_of, files.systems))).take(np.where(has_several_files, ranks, 0))
    else:
        file = batch.places.field("file").take(batch.list_offsets[lists])
    document = file if batch.documents is None else pc.coalesce(batch.documents.take(lists), file)
    if batch.places is not None and (files.other_systems or is_folder(files.hypotheses)):
        document = pc.if_else(
            pc.equal(document, file), file, pc.binary_join_element_wise(file, document, ": ")
        )
    source = pa.repeat("", len(records)) if batch.source_texts is None else batch.source_texts.take(lists)
    columns = {name: records[name] for name in ("id", "text", "head", "p_correct", "findings")}
    system = file if batch.systems is None else records["system"]
    table = pa.record_batch(
        columns | {"source": source, "file": file, "document": document, "system": system}
    )
    return table.filter(~(is_blank(source) & is_blank(records["text"])) | (batch.source_texts is None))


def _split(records: pa.RecordBatch, column: str) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Yield each distinct value of a column with its records."""
    encoded = records[column].dictionary_encode()
    order = np.argsort(encoded.indices, kind="stable")
    parts = np.split(order, np.bincount(encoded.indices).cumsum()[:-1])
    return zip(encoded.dictionary.to_pylist(), map(records.take, parts), strict=False)


def _usual_grouping(groups: dict[str, dict[str, _Group]], files: Files) -> str:
    """Several files are several systems if they are plain lines, which go beside one source."""
    file_names = list(groups["file"])
    if len(groups["system"]) > 1 and (list(groups["system"]) != file_names or files.source):
        return "system"
    return "document" if len(file_names) == 1 and len(groups["document"]) > 1 else "file"


def _beaten(systems: dict[str, _Group]) -> dict[str, list[str]]:
    by_source = {name: group.by_source() for name, group in systems.items()}
    beaten: dict[str, list[str]] = {name: [] for name in systems}
    for (name, (sources, ours)), (other, (other_sources, theirs)) in permutations(by_source.items(), 2):
        _, in_ours, in_theirs = np.intersect1d(
            sources, other_sources, assume_unique=True, return_indices=True
        )
        if is_better(ours[in_ours], theirs[in_theirs]):
            beaten[name].append(other)
    return beaten


def _add_notices(estimator: Estimator, names: Iterable[str]) -> None:
    for name in sorted(names):
        head = estimator.model.heads[name]
        if not (head.validation and len(head.validation.correct)):
            estimator.notices.add(_NOT_CALIBRATED)
        estimator.notices.of_skill([name])
