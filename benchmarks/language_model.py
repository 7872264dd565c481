"""Training a trigram model beside `lmplz`, and scoring beside the `kenlm` module."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import kenlm
import numpy as np
from corpora import write_bitext
from timing import call, data_folder, row, timed
from xopen import xopen

from cemt import LanguageModel
from cemt.corpus import Tokenizer
from cemt.corpus.text import read_texts

MIXED = "europarl-*/*.gz", "multi30k-*/train.*", "newstest*/bitext.*", "wmt22-*/systems/*"
MEMORIES = "20M", "60M", "180M"  # `lmplz` counts with its fastest
PEER_SCRIPT = """
import sys, kenlm
model = kenlm.Model(sys.argv[1])
sys.stdout.writelines(f"{model.score(line):.6f}\\n" for line in open(sys.argv[2], "rb"))
"""


def gather(patterns: Sequence[str], path: Path) -> Path:
    """Join the matching data files into one, without the lines whose markers `lmplz` refuses."""
    with path.open("wb") as out:
        for file in (file for pattern in patterns for file in sorted(data_folder().glob(pattern))):
            with xopen(file, "rb") as lines:
                out.writelines(line for line in lines if b"s>" not in line and b"<unk>" not in line)
    return path


def prepared(text: Path, tokenizer: Tokenizer) -> Path:
    """Write a file's words as cemt tokenises them, for KenLM, whose time leaves this out."""
    [tokenised] = read_texts([text], tokenizer)
    words = np.array(list(tokenised.vocabulary), object)
    path = text.with_suffix(".words")
    path.write_bytes(
        "".join(" ".join(words[tokenised.sentences[n]]) + "\n" for n in range(len(tokenised))).encode()
    )
    return path


def training(name: str, text: Path, tokenize: str, command: bool = False, repeats: int = 5) -> None:
    """Time training a trigram model, and check that the perplexities agree."""
    ours, theirs = text.with_name("ours.arpa"), text.with_name("theirs.arpa")
    files = ["--text", prepared(text, Tokenizer(tokenize)), "--arpa", theirs, "-T", text.parent]
    lmplz = partial(call, "lmplz", "-o", 3, "--discount_fallback", "--vocab_estimate", 100_000, *files, "-S")
    memories = MEMORIES if text.stat().st_size < 1e8 else ("500M", "2G")
    peer = min(timed(partial(lmplz, memory), min(repeats, 2))[0] for memory in memories)
    inside, _ = timed(lambda: LanguageModel.train(text, tokenize=tokenize).write_arpa(ours), repeats)
    models = [LanguageModel.read_arpa(path, tokenize=tokenize) for path in (ours, theirs)]
    assert np.isclose(*(model.perplexity(text).with_unknown for model in models), rtol=0.01)
    row(f"Trigram model, {name}", "`lmplz -o 3`", peer, inside)
    if command:
        train = partial(call, "cemt", "smt", "lm", "train", text, "--tokenize", tokenize, "-o", ours)
        row("The same as a command", "`lmplz -o 3`", peer, timed(train, repeats)[0])


def halves(text: Path) -> tuple[Path, Path]:
    """Split a file into one to train on and one to score, by alternate runs of 500 lines."""
    lines, paths = text.read_bytes().splitlines(keepends=True), (text.with_name("a"), text.with_name("b"))
    for half, path in enumerate(paths):
        path.write_bytes(b"".join(line for n, line in enumerate(lines) if n // 500 % 2 == half))
    return paths


def scoring(name: str, text: Path, tokenize: str, command: bool = False, repeats: int = 5) -> None:
    """Time scoring held-out text with one ARPA file, and check that the scores agree."""
    (train, test), arpa = halves(text), text.with_name("model.arpa")
    LanguageModel.train(train, tokenize=tokenize).write_arpa(arpa)
    words, quiet = prepared(test, Tokenizer(tokenize)), kenlm.Config()
    quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE

    def peer(model: Any) -> list[float]:
        with words.open("rb") as lines:
            return list(map(model.score, lines))

    load, peer_load = partial(LanguageModel.read_arpa, arpa), partial(kenlm.Model, str(arpa), quiet)
    theirs, expected = timed(partial(peer, peer_load()), repeats)
    ours, actual = timed(partial(load().score_file, test), repeats)
    assert np.allclose(actual, expected, atol=1e-3)
    row(f"Scoring held-out {name}", "`kenlm`", theirs, ours)
    if not command:
        return
    theirs, _ = timed(lambda: peer(peer_load()), repeats)
    ours, _ = timed(lambda: load().score_file(test), repeats)
    row("The same, with loading the model", "`kenlm`", theirs, ours)
    theirs, _ = timed(partial(call, sys.executable, "-c", PEER_SCRIPT, arpa, words), repeats)
    ours, printed = timed(partial(call, "cemt", "smt", "lm", "score", arpa, test), repeats)
    assert np.allclose(np.array(printed.split(), float), expected, atol=1e-3)
    row("The same as a command", "a `kenlm` script", theirs, ours)


def language_model(scratch: Path) -> None:
    """Time training and scoring on three texts. On raw text only cemt has to tokenise."""
    captions = gather(["multi30k-fr-en/train.en.gz"], scratch / "captions")
    raw = gather(MIXED, scratch / "raw")
    tokenised = prepared(raw, Tokenizer()).rename(scratch / "cut")
    for work in training, scoring:
        work("tokenised captions", captions, "none")
        work("tokenised mixed text", tokenised, "none", command=True)
        work("raw mixed text", raw, "unicode")


def language_model_large(scratch: Path) -> None:
    """Time training and scoring on 40 million made-up words."""
    _, text = write_bitext(scratch, 2_100_000)
    for work in training, scoring:
        work("40 million made-up words", text, "none", command=True, repeats=2)
