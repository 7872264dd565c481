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
    """Return the lines of a file, which may be gzipped."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode().removesuffix("\n").split("\n")


def joined(source: Path, reference: Path, lists: list[list[dict]]) -> list[dict]:
    """Return a JSON Lines record for each source, with its reference and its N-best list."""
    return [
        {"source": text, "references": [translation], "hypotheses": hypotheses}
        for text, translation, hypotheses in zip(lines(source), lines(reference), lists, strict=True)
    ]


def bundled() -> Split:
    """Split the bundled example."""
    records = list(map(json.loads, lines(example.NBEST)))
    return records[:480], records[480:], []


def news() -> Split:
    """Split the news lists."""
    folder, lists = data_folder() / "newstest2010-fr-en", defaultdict(list)
    for id, text, scores in (line.split("|||") for line in lines(folder / "nbest.gz")):
        features = {f"f{n}": float(score) for n, score in enumerate(scores.split())}
        lists[id].append({"text": text.strip(), "features": features})
    records = joined(folder / "source.fr", folder / "reference.en", list(lists.values()))
    return records[:400], records[400:], ["data.tokenize=none"]


def systems() -> Split:
    """Split the WMT systems' translations, which make one list a source."""
    folder = data_folder() / "wmt22-zh-en"
    texts = zip(*map(lines, sorted((folder / "systems").iterdir())), strict=True)
    lists = [[{"text": text} for text in translations] for translations in texts]
    records = joined(folder / "source.zh", folder / "reference-A.en", lists)
    return records[::2], records[1::2], []


def common_prefix(a: Sequence[str], b: Sequence[str]) -> int:
    """Return the length of two sequences' common prefix."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def typing(reference: str, propose: Callable[[str], str]) -> Counter[str]:
    """Type one reference, and count its characters, the keys, and the words read and rejected."""
    counts, done, shown = Counter(characters=len(reference)), 0, ""
    while done < len(reference):
        proposal, rest = propose(reference[:done]), reference[done:]
        right = proposal[: common_prefix(proposal, rest)]
        if right != proposal:
            right = right[: right.rfind(" ") + 1]
        if proposal not in shown:
            new = len(proposal.split()) - common_prefix(proposal.split()[::-1], shown.split()[::-1])
            counts += {"read": new, "rejected": max(new - len(right.split()), 0)}
        keys = 1 if right == proposal else 2
        keys, taken = (keys, len(right)) if len(right) > keys else (1, 1)
        counts["keys"] += keys
        done, shown = done + taken, proposal or shown
    return counts


def simulate(estimator: cemt.Estimator, records: list[dict]) -> dict[float, Counter[str]]:
    """Type the records' references at each threshold, and return the summed counts."""
    counts: dict[float, Counter[str]] = defaultdict(Counter)
    for record in records:
        hypotheses = [cemt.Hypothesis(**fields) for fields in record["hypotheses"]]
        completer = cemt.Completer(estimator, record["source"], hypotheses)
        for threshold in THRESHOLDS:
            propose = partial(completer.complete, threshold=threshold)
            counts[threshold] += typing(record["references"][0].strip(), propose)
    return counts


def trained(records: list[dict], settings: list[str], folder: Path) -> cemt.Estimator:
    """Train a word model on the records."""
    (folder / "lists").write_text("".join(json.dumps(record) + "\n" for record in records))
    paths = (
        f"data.train.hypotheses={folder}/lists",
        f"cache_dir={folder}/store",
        f"hydra.run.dir={folder}/run",
    )
    call("cemt", "train", "data=files", "level=word", *paths, *settings)
    return cemt.load(folder / "run/model")


def main(limit: int | None) -> None:
    """Print the table, typing at most `limit` sentences of each data set."""
    titles = "Data", "Threshold", "Keys saved", "Words read a sentence", "Of those, rejected", "Effort saved"
    print(f"| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")
    for name, split in {"example": bundled, "newstest2010-fr-en": news, "wmt22-zh-en": systems}.items():
        train, test, settings = split()
        with TemporaryDirectory() as folder:
            by_threshold = simulate(trained(train, settings, Path(folder)), test[:limit])
        for threshold, counts in by_threshold.items():
            saved = counts["characters"] - counts["keys"]
            read = counts["read"]
            figures = (
                f"{saved / counts['characters']:.1%} | {read / len(test[:limit]):.1f} | "
                f"{counts['rejected'] / max(read, 1):.1%} | {(saved - read) / counts['characters']:.1%}"
            )
            print(f"| `{name}` | {threshold or 'whole sentence'} | {figures} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)  # how many sentences of each set to type
