"""Training on a pair of MLQE-PE, and scoring it beside one forward pass of XLM-R base."""

from functools import partial
from pathlib import Path

import orjson
import torch
from timing import call, data_folder, figure, row, timed

import cemt
from cemt.resources.pretrained import load_pretrained

PEER, PEER_BATCH = "FacebookAI/xlm-roberta-base", 32


def forward(model, tokenizer, pairs: list[tuple[str, str]]) -> None:
    """In batches of like length, with nothing on top of the encoder."""
    pairs = sorted(pairs, key=lambda pair: len(pair[0] + pair[1]))
    with torch.inference_mode():
        for start in range(0, len(pairs), PEER_BATCH):
            model(**tokenizer(pairs[start : start + PEER_BATCH], padding=True, return_tensors="pt"))


def neural(scratch: Path) -> None:
    settings = (
        "data=mlqe_pe",
        "data.pair=ro-en",
        f"data.root={data_folder() / 'mlqe-pe'}",
        "hydra.run.dir=run",
    )
    seconds, _ = timed(partial(call, "cemt", "train", *settings, cwd=scratch), 1)
    figure("`cemt train` on MLQE-PE ro-en, empty store", f"{seconds:.1f} s")
    [test] = scratch.glob("outputs/.store/mlqe-pe/ro-en-test-*.jsonl")
    records, estimator = (
        list(map(orjson.loads, test.read_bytes().splitlines())),
        cemt.load(scratch / "run/model"),
    )
    sources, given = [own["source"] for own in records], [own["hypotheses"][0] for own in records]
    lists = [[cemt.Hypothesis(own["text"], None, own["tokens"], own["token_logprobs"])] for own in given]
    pairs = [(source, own.text) for source, [own] in zip(sources, lists, strict=True)]
    theirs = 4 * timed(partial(forward, *load_pretrained(PEER, "cpu"), pairs[::4]), 1)[0]
    ours, _ = timed(partial(estimator.score, sources, lists))
    row(
        "`estimator.score` on its 1,000 test sentences",
        "4 × XLM-R base's forward pass on a quarter",
        theirs,
        ours,
    )
    ours, _ = timed(partial(call, "cemt", "score", scratch / "run/model", "--hypotheses", test), 3)
    row("The same by `cemt score`, from process start", "That pass, with the model loaded", theirs, ours)
