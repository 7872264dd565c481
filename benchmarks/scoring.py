"""Scoring: one list, ten sentences from a cold start, a million hypotheses, and extraction on two cores."""

import gzip
import json
import os
import random
import statistics
import sys
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from corpora import read, settings
from features import NEWS, plain_loop
from timing import CEMT, call, figure, header, row, timed
from xopen import xopen

import cemt
from cemt.corpus import Files
from cemt.example import NBEST
from cemt.features import Context, extract
from cemt.ops.launch import prefetch_map

SourceLists = list[tuple[str, list]]  # sources, each with its hypotheses

# A child's peak memory starts at its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
assert subprocess.run(sys.argv[1:]).returncode in (0, 3)  # 3 is for a critical finding.
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def _example() -> SourceLists:
    records = map(json.loads, read(NBEST)[:200])
    return [(record["source"], [cemt.Hypothesis(**h) for h in record["hypotheses"]]) for record in records]


def _news() -> SourceLists:
    def hypothesis(fields: list[str]) -> cemt.Hypothesis:
        scores = {str(n): float(score) for n, score in enumerate(fields[2].split(), 1)}
        return cemt.Hypothesis(fields[1].strip(), features=scores)

    lists = groupby((line.split("|||") for line in read(NEWS / "nbest.gz")), lambda fields: fields[0])
    sources = read(NEWS / "source.fr")
    return [(sources[int(n)], list(map(hypothesis, islice(group, 10)))) for n, group in islice(lists, 200)]


def one_list(work: str, model: Path, lists: SourceLists) -> None:
    """Print the median time to score one list, over different lists that are each scored once."""
    estimator = cemt.load(model)
    times = [timed(partial(estimator.score, [source], [hypotheses]), 1)[0] for source, hypotheses in lists]
    figure(f"`estimator.score`, {work}", f"{1000 * statistics.median(times):.1f} ms")


def write_varied(folder: Path, copies: int) -> int:
    """Write copies of the news lists, and return the number of hypotheses.

    Each copy respells another third of the distinct words, so that the vocabulary grows.
    """
    rows = [line.split("|||") for line in read(NEWS / "nbest.gz")]
    sources = read(NEWS / "source.fr")
    words = sorted({word for text in [*sources, *(fields[1] for fields in rows)] for word in text.split(" ")})
    with gzip.open(folder / "nbest.gz", "wt", 1, "utf-8") as lists, xopen(folder / "source.fr", "w") as out:
        for copy in range(copies):
            draw, ending = random.Random(copy).random, chr(ord("a") + copy)
            spelled = {word: word + ending * (word.isalpha() and draw() < 1 / 3) for word in words}.get
            out.writelines(" ".join(map(spelled, text.split(" "))) + "\n" for text in sources)
            lists.writelines(
                f"{int(n) + copy * len(sources)} |||{' '.join(map(spelled, text.split(' ')))}|||{scores}\n"
                for n, text, scores in rows
            )
    return copies * len(rows)


def whole_file(folder: Path, model: Path, copies: int) -> None:
    """Time `cemt score --all` on copies of the news lists, with its peak memory."""
    count, output = write_varied(folder, copies), folder / "scored.jsonl"
    files = "--source", folder / "source.fr", "--hypotheses", folder / "nbest.gz", "--output", output
    command = CEMT, "score", model, "--all", *files
    ours, peak = timed(partial(call, sys.executable, "-c", PEAK, *command), 1)
    with output.open("rb") as lines:
        assert sum(1 for _ in lines) == count
    output.unlink()
    work = f"`cemt score --all`, {count:,} hypotheses, in {int(peak) / 1e9:.2f} GB"
    theirs, _ = timed(partial(plain_loop, folder / "nbest.gz"), 2)
    row(work, "A Python loop that only reads and splits", theirs, ours)


def extraction(model: str) -> float:
    """Return the time to extract a model's features from the news lists, batch by batch."""
    estimator = cemt.load(model)
    head, resources = estimator.model.richest, estimator.model.resources
    wanted = [feature for predictor in head.predictors.values() for feature in predictor.features]
    batches = list(estimator.read(Files(NEWS / "nbest.gz", NEWS / "source.fr")))
    work = partial(
        prefetch_map, lambda batch: len(extract(Context(batch, resources, head.inputs), wanted)), batches
    )
    return timed(lambda: list(work()), 4)[0]


def scoring(scratch: Path) -> None:
    """Time each way to score. Speed does not depend on the weights, so the models train one epoch."""
    for name, overrides in ("example", []), ("news", settings(NEWS)):
        call("cemt", "train", *overrides, "trainer.max_epochs=1", f"hydra.run.dir={name}", cwd=scratch)
    example, news = scratch / "example/model", scratch / "news/model"
    one_list("a 10-best list of the example, with token scores", example, _example())
    one_list("a 10-best list of news", news, lists := _news())
    one_list(
        "one plain translation of news",
        news,
        [(source, [hypotheses[0].text]) for source, hypotheses in lists],
    )
    (ten := scratch / "ten.jsonl").write_text("\n".join(read(NBEST)[:10]), "utf-8")
    seconds, _ = timed(partial(call, "cemt", "score", example, "--hypotheses", ten), 2)
    figure("`cemt score` on ten sentences, from process start", f"{seconds:.2f} s")
    for copies in 1, 9:
        whole_file(scratch, news, copies)
    one, two = (
        float(call(sys.executable, __file__, news, env=os.environ | {"NUMBA_NUM_THREADS": threads}))
        for threads in "12"
    )
    row("Extraction from the news lists, two threads", "One thread", one, two)


if __name__ == "__main__":
    if sys.argv[1:]:  # Threads are set when a process starts, so `scoring` calls this file for each number.
        print(extraction(sys.argv[1]))
    else:
        header("Work", "Beside", "Peer", "cemt", "Ratio")
        with TemporaryDirectory() as folder:
            scoring(Path(folder))
