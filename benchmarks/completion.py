"""A simulated translator types the references of held-out sentences, with and without a threshold.

After each key a proposal is shown. The translator takes its right words, for one key if that is all of it
and for two otherwise, unless typing them is as quick. Every proposed word is read, but not again if
the next proposal ends as this one did.
The effort counts a key and a word read alike: each takes about a quarter of a second.
"""

import gzip
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import call, data_folder

import cemt
from cemt import example
from cemt.apps.completion import THRESHOLD

THRESHOLDS = sorted({0, 0.2, 0.4, THRESHOLD, 0.8})
Split = tuple[list[dict], list[dict], list[str]]  # lists to train on and to type, and training's settings


def lines(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode().removesuffix("\n").split("\n")


def joined(source: Path, reference: Path, lists: list[list[dict]]) -> list[dict]:
    return [
        {"source": text, "references": [right], "hypotheses": own}
        for text, right, own in zip(lines(source), lines(reference), lists, strict=True)
    ]


def bundled() -> Split:
    records = list(map(json.loads, lines(example.NBEST)))
    return records[:480], records[480:], []


def news() -> Split:
    folder, lists = data_folder() / "newstest2010-fr-en", defaultdict(list)
    for id, text, scores in (line.split("|||") for line in lines(folder / "nbest.gz")):
        features = {f"f{n}": float(own) for n, own in enumerate(scores.split())}
        lists[id].append({"text": text.strip(), "features": features})
    records = joined(folder / "source.fr", folder / "reference.en", list(lists.values()))
    return records[:400], records[400:], ["data.tokenize=none"]


def systems() -> Split:
    folder = data_folder() / "wmt22-zh-en"
    texts = zip(*map(lines, sorted((folder / "systems").iterdir())), strict=True)
    lists = [[{"text": text} for text in own] for own in texts]
    records = joined(folder / "source.zh", folder / "reference-A.en", lists)
    return records[::2], records[1::2], []


def shared(a: Sequence[str], b: Sequence[str]) -> int:
    """The length of their common start."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def typing(reference: str, propose: Callable[[str], str]) -> Counter[str]:
    counts, done, shown = Counter(characters=len(reference)), 0, ""
    while done < len(reference):
        proposal, rest = propose(reference[:done]), reference[done:]
        right = proposal[: shared(proposal, rest)]
        if right != proposal:
            right = right[: right.rfind(" ") + 1]
        if proposal not in shown:
            new = len(proposal.split()) - shared(proposal.split()[::-1], shown.split()[::-1])
            counts += {"read": new, "rejected": max(new - len(right.split()), 0)}
        keys = 1 if right == proposal else 2
        keys, taken = (keys, len(right)) if len(right) > keys else (1, 1)
        counts["keys"] += keys
        done, shown = done + taken, proposal or shown
    return counts


def simulate(estimator: cemt.Estimator, records: list[dict]) -> dict[float, Counter[str]]:
    counts: dict[float, Counter[str]] = defaultdict(Counter)
    for record in records:
        hypotheses = [cemt.Hypothesis(**own) for own in record["hypotheses"]]
        completer = cemt.Completer(estimator, record["source"], hypotheses)
        for threshold in THRESHOLDS:
            propose = partial(completer.complete, threshold=threshold)
            counts[threshold] += typing(record["references"][0].strip(), propose)
    return counts


def trained(records: list[dict], settings: list[str], folder: Path) -> cemt.Estimator:
    (folder / "lists").write_text("".join(json.dumps(own) + "\n" for own in records))
    places = (
        f"data.train.hypotheses={folder}/lists",
        f"cache_dir={folder}/store",
        f"hydra.run.dir={folder}/run",
    )
    call("cemt", "train", "data=files", "level=word", *places, *settings)
    return cemt.load(folder / "run/model")


def main(most: int | None) -> None:
    titles = "Data", "Threshold", "Keys saved", "Words read a sentence", "Of those, rejected", "Effort saved"
    print(f"| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")
    for name, split in {"example": bundled, "newstest2010-fr-en": news, "wmt22-zh-en": systems}.items():
        learn, test, settings = split()
        with TemporaryDirectory() as folder:
            found = simulate(trained(learn, settings, Path(folder)), test[:most])
        for threshold, own in found.items():
            saved, read = own["characters"] - own["keys"], own["read"]
            figures = (
                f"{saved / own['characters']:.1%} | {read / len(test[:most]):.1f} | "
                f"{own['rejected'] / max(read, 1):.1%} | {(saved - read) / own['characters']:.1%}"
            )
            print(f"| `{name}` | {threshold or 'whole sentence'} | {figures} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)  # how many sentences of each set to type
