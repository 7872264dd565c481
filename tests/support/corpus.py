"""Writing small input files, and reading them as batches."""

import json
from itertools import islice

import pytest

from cemt.corpus import Batch, Files, Hypothesis, Lists, Tokenizer, read_batches
from cemt.corpus.reading import read_lists


def rows(batch):
    """A dictionary of plain values for each hypothesis."""
    words, result = list(batch.vocabulary), []

    def spell(sentences, i):
        return " ".join(words[token] for token in sentences[i])

    for h, n in enumerate(batch.lists.rows):
        row = {"id": batch.ids[n], "text": batch.texts[h].as_py(), "words": spell(batch.hypotheses, h)}
        word_range = slice(*batch.hypotheses.offsets[h : h + 2])
        for name, index in {
            "totals": h,
            "end_logprobs": h,
            "logprobs": word_range,
            "alignment": word_range,
        }.items():
            if (values := getattr(batch, name)) is not None:
                row[name] = values[index].round(6).tolist()
        row["scores"] = {}
        if batch.scores:
            names = list(batch.scores.names)
            row["scores"] = {k: v for k, v in zip(names, batch.scores.matrix(names)[:, h], strict=True) if v}
        if batch.source is not None:
            row["source"] = spell(batch.source, n)
        if batch.references is not None:
            row["references"] = [
                spell(batch.references, r) for r in range(*batch.reference_offsets[n : n + 2])
            ]
        if batch.keys is not None:
            row["key"] = json.loads(batch.keys[n].as_py() or "null")
        result.append(row)
    return result


def column(result, name):
    return [row[name] for row in result]


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(params=[1, 7, 2_000_000])
def read(request, write, monkeypatch):
    """Read files with these contents. Whatever uses this must hold at every block size."""
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", request.param)

    def read(hypotheses, source=None, references=(), name="nbest", **options):
        files = Files(
            write(name, hypotheses),
            None if source is None else write("source", source),
            tuple(write(f"reference{i}", text) for i, text in enumerate(references)),
            **options,
        )
        first = [lists.references for lists in islice(read_lists(files, lambda _: None), 1)]
        labelled = any(references is not None and len(references[0]) for references in first)
        return [row for batch in read_batches(files, Tokenizer(), labelled=labelled) for row in rows(batch)]

    return read


@pytest.fixture(params=["alignment", "logprobs"])
def batch(request, write):
    if request.param == "logprobs":
        lists = [[("a b", [-1, -2, -3]), ("c", [-4]), ("", [-5])], [("d", [-6])], [("e", [-7]), ("f", [-8])]]
        hypotheses = [[Hypothesis(text, token_logprobs=values) for text, values in pairs] for pairs in lists]
        return Batch.of(Lists.from_translations(None, hypotheses), Tokenizer())
    lines = [f"{n} ||| a w{i} ||| f{i}= {i + 1} ||| -{i} ||| {i % 2}-1\n" for i, n in enumerate("000122")]
    references = write("r", "p\nq\nr\n"), write("s", "s\n\nu v\n")
    files = Files(write("nbest", "".join(lines)), write("source", "x y\ny z\nz x\n"), references)
    (batch,) = read_batches(files, Tokenizer(), labelled=True)
    return batch
