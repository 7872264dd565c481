"""Training on a pair of MLQE-PE, and scoring it beside one forward pass of XLM-R base."""

from functools import partial
from pathlib import Path

import orjson
import torch
from timing import call, data_folder, figure, row, timed

import cemt
from cemt.neural.pretrained import load_pretrained

PEER, PEER_BATCH = "FacebookAI/xlm-roberta-base", 32
STEP = 4  # Both sides score every fourth test sentence, as the peer is slow.


def forward(model, tokenizer, pairs: list[tuple[str, str]]) -> None:
    """Run the bare encoder over the sentence pairs, in batches of similar length."""
    pairs = sorted(pairs, key=lambda pair: len(pair[0] + pair[1]))
    with torch.inference_mode():
        for start in range(0, len(pairs), PEER_BATCH):
            model(**tokenizer(pairs[start : start + PEER_BATCH], padding=True, return_tensors="pt"))


def mlqe_pe_settings(pair: str) -> list[str]:
    """Return the overrides of `cemt train` for a language pair of MLQE-PE."""
    return ["data=mlqe_pe", f"data.pair={pair}", f"data.root={data_folder() / 'mlqe-pe'}"]


def read_test_set(path: Path) -> tuple[list[str], list[list[cemt.Hypothesis]]]:
    """Return the sources and translations of an MLQE-PE split that training has written as JSON Lines."""
    records = list(map(orjson.loads, path.read_bytes().splitlines()))
    translations = [record["hypotheses"][0] for record in records]
    lists = [
        [cemt.Hypothesis(fields["text"], tokens=fields["tokens"], token_logprobs=fields["token_logprobs"])]
        for fields in translations
    ]
    return [record["source"] for record in records], lists


def neural(scratch: Path) -> None:
    """Time training on ro-en, and scoring the same test sentences with cemt and with the encoder."""
    train = partial(call, "cemt", "train", *mlqe_pe_settings("ro-en"), "hydra.run.dir=run", cwd=scratch)
    figure("`cemt train` on MLQE-PE ro-en, empty store", f"{timed(train, 1)[0]:.1f} s")
    [test] = scratch.glob("outputs/.store/mlqe-pe/ro-en-test-*.jsonl")
    sample = scratch / "sample.jsonl"
    sample.write_bytes(b"\n".join(test.read_bytes().splitlines()[::STEP]))
    sources, lists = read_test_set(sample)
    pairs = [(source, hypothesis.text) for source, [hypothesis] in zip(sources, lists, strict=True)]
    theirs, _ = timed(partial(forward, *load_pretrained(PEER, "cpu"), pairs), 1)
    ours, _ = timed(partial(cemt.load(scratch / "run/model").score, sources, lists))
    row(f"`estimator.score` on {len(pairs)} of its test sentences", "XLM-R base's forward pass", theirs, ours)
    ours, _ = timed(partial(call, "cemt", "score", scratch / "run/model", "--hypotheses", sample), 3)
    row("The same by `cemt score`, from process start", "That pass, with the model loaded", theirs, ours)
