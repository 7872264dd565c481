"""The ready-made model's speed and memory, beside one float32 pass of XLM-R large, which the peers run."""

import sys
from functools import partial
from pathlib import Path

import orjson
import shared_tasks
from corpora import read
from neural import forward
from scoring import PEAK
from timing import CEMT, call, data_folder, figure, row, timed

import cemt
from cemt.corpus import mlqe_pe
from cemt.neural.pretrained import load_pretrained

PEER = "FacebookAI/xlm-roberta-large"
STEP = 40  # Both sides score every fortieth sentence, as the peer is slow.


def _sample() -> list[tuple[str, str]]:
    """Return sources and translations from each of WMT22's eight test sets."""
    sets = [shared_tasks.sentences("test", pair) for pair in shared_tasks.PAIRS]
    return [pair for each in sets for pair in zip(each.sources, each.translations, strict=True)][::STEP]


def _command(folder: Path, pairs: list[tuple[str, str]], repeats: int) -> tuple[str, float]:
    """Time `cemt score multilingual` from process start. Return the row's name, with the peak memory, too."""
    source, hypotheses, output = (folder / name for name in ("source.txt", "mt.txt", "scores.jsonl"))
    for path, texts in zip((source, hypotheses), zip(*pairs, strict=True), strict=True):
        path.write_text("".join(text + "\n" for text in texts), "utf-8")
    command = CEMT, "score", "multilingual", "--source", source, "--hypotheses", hypotheses, "-o", output
    seconds, peak = timed(partial(call, sys.executable, "-c", PEAK, *command), repeats)
    assert len(read(output)) == len(pairs)
    return f"`cemt score multilingual`, {len(pairs):,} sentences, in {int(peak) / 1e9:.2f} GB", seconds


def multilingual(scratch: Path) -> None:
    """Time scoring in Python and from process start."""
    pairs, estimator = _sample(), cemt.load("multilingual")
    peer = partial(forward, *load_pretrained(PEER, "cpu"))
    for chosen, repeats in (pairs[:1], 5), (pairs, 2):
        theirs, _ = timed(partial(peer, chosen), repeats)
        ours, _ = timed(partial(estimator.score, *map(list, zip(*chosen, strict=True))))
        row(
            f"`estimator.score` with `multilingual`, {len(chosen)} of WMT22's test sentences",
            "XLM-R large's forward pass",
            theirs,
            ours,
        )
    work, ours = _command(scratch, pairs[:10], 3)
    figure(work, f"{ours:.1f} s")


def multilingual_scale(scratch: Path) -> None:
    """Time the command on more and more of Europarl's short sentences, with its peak memory."""
    pairs = [
        pair
        for code in ("fr", "de")
        for pair in zip(
            *(read(data_folder() / f"europarl-{code}-en/corpus.{side}.gz") for side in (code, "en")),
            strict=True,
        )
    ]
    for count in 10_000, 100_000:
        work, ours = _command(scratch, pairs[:count], 1)
        figure(work, f"{ours:.0f} s")


def adapting(scratch: Path) -> None:
    """Time going on from the ready-made model with a thousand of MLQE-PE's post-edits."""
    root = data_folder() / "mlqe-pe"
    files = mlqe_pe.members(mlqe_pe.archives("et-en", root, root)["test"])
    records = mlqe_pe.records(files, mlqe_pe.SPLITS["test"][1], "et-en")
    (scratch / "data.jsonl").write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    keys = "model=encoder", "model.from=multilingual", "data=files", "data.train.hypotheses=data.jsonl"
    labels = "correctness/sentence=hter", "correctness.sentence.threshold=0.2", "correctness/word=tags"
    ours, _ = timed(partial(call, "cemt", "train", *keys, *labels, cwd=scratch), 1)
    figure("Adapting it on 1,000 et-en sentences with their post-edits, from process start", f"{ours:.0f} s")
