"""The examples that the network learns from, and those of them that people have labelled."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pyarrow as pa

from cemt.corpus import Tokenizer
from cemt.levels import LEVELS, SENTENCE, SOURCE_WORD, WORD
from cemt.neural.judge import pieces_of
from cemt.neural.pieces import Pieces, PieceTokenizer
from cemt.training.data import RunData
from cemt.training.task import Task


@dataclass(frozen=True, eq=False)
class Row:
    """A source and a translation, with a target for each field of the network's `Judgement`. NaN is none.

    The pieces' targets are those of the source and then of the translation.
    """

    source: Pieces
    target: Pieces
    quality: float = nan
    intact: float = nan
    piece_quality: np.ndarray | None = None
    piece_intact: np.ndarray | None = None
    corpus: int = -1  # the number of the corpus that labelled it; -1 if it was made up

    def __len__(self) -> int:
        return len(self.source) + len(self.target)

    def mirrored(self) -> "Row":
        """Return the made-up row with its sides swapped, which turns an omission into an addition."""
        assert self.piece_intact is not None
        piece_intact = np.roll(self.piece_intact, -len(self.source))
        return replace(self, source=self.target, target=self.source, piece_intact=piece_intact)


@dataclass(frozen=True, eq=False)
class LabelledHypothesis:
    """A hypothesis of the data, with its labels at the levels that it has them for."""

    source: str
    text: str
    reference: str | None
    corpus: int
    labels: Mapping[str, np.ndarray]  # by level: 1 or 0 for each word, or the sentence's `Task.margins`

    @property
    def quality(self) -> float:
        return float(self.labels[SENTENCE.name][0]) if SENTENCE.name in self.labels else nan

    @property
    def correct_translation(self) -> str | None:
        """A translation of the source to plant errors in, if there is one that can be trusted.

        The post-edit of a bad translation is often poor too, or its source is.
        """
        if self.quality < 0:
            return None
        all_ok = all(tags.all() for level, tags in self.labels.items() if LEVELS[level].has_tags)
        return self.reference or (self.text if all_ok else None)


def labelled_hypotheses(data: RunData, tasks: Sequence[Task], lists: np.ndarray) -> list[LabelledHypothesis]:
    """Return the hypotheses of a mask of lists that have any label: of each list, the words' sample."""
    labels: dict[int, dict[int, dict[str, np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    for task in tasks:
        examples, has_tags = task.fold.examples, LEVELS[task.level].has_tags
        for table in examples.tables(
            task.level, [], [task.measure], lists, sample=WORD.name, label=task.label
        ):
            values = task.labels(table) if has_tags else task.margins(table)
            starts = np.flatnonzero(table.positions == 0)
            for start, of_hypothesis in zip(starts, np.split(values, starts)[1:], strict=True):
                labels[table.lists[start]][table.ranks[start]][task.level] = of_hypothesis

    def hypotheses() -> Iterator[LabelledHypothesis]:
        corpus_of, numbers = np.argmax([part.lists for part in data.parts], axis=0), iter(sorted(labels))
        for batch in data.dataset.batches_of(np.array(sorted(labels), np.int64)):
            assert batch.source_texts is not None
            texts, sources = batch.texts.to_pylist(), batch.source_texts.to_pylist()
            for first, source, reference in zip(
                batch.list_offsets, sources, batch.first_references, strict=False
            ):
                number = next(numbers)
                for rank, by_level in sorted(labels[number].items()):
                    yield LabelledHypothesis(
                        source, texts[first + rank], reference, int(corpus_of[number]), by_level
                    )

    return list(hypotheses())


def labelled_rows(
    hypotheses: Sequence[LabelledHypothesis], words: Tokenizer, tokenizer: PieceTokenizer
) -> list[Row]:
    """Cut the hypotheses into pieces, each of which takes the tag of its word."""
    texts = [text for hypothesis in hypotheses for text in (hypothesis.source, hypothesis.text)]
    pieces = pieces_of(texts, tokenizer)
    starts, ends = words.cut(pa.array(texts, pa.string())).unescaped_spans()

    def piece_tags(index: int, level: str) -> np.ndarray:
        text = pieces[texts[index]]
        tags = np.full(len(text), nan, np.float32)
        if (word_tags := hypotheses[index // 2].labels.get(level)) is not None:
            word_indices, piece_indices = text.overlapping(starts[index], ends[index])
            np.fmin.at(tags, piece_indices, word_tags[word_indices])
        return tags

    return [
        Row(
            pieces[hypothesis.source],
            pieces[hypothesis.text],
            quality=hypothesis.quality,
            intact=1 if hypothesis.quality >= 0 else nan,
            piece_quality=np.append(
                piece_tags(2 * index, SOURCE_WORD.name), piece_tags(2 * index + 1, WORD.name)
            ),
            corpus=hypothesis.corpus,
        )
        for index, hypothesis in enumerate(hypotheses)
    ]
