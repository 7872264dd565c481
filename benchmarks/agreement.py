"""How well each definition of correctness agrees with people's ratings, in Pearson's correlation."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import pearsonr
from timing import data_folder

from cemt.corpus import Files, Tokenizer, mlqe_pe
from cemt.corpus.judgements import Judgements, read_judged
from cemt.labels import DEFAULT_WORD_MEASURES, SENTENCE_MEASURES, WORD_MEASURES
from cemt.store import Dataset, spool

WMT = data_folder() / "wmt22-zh-en"
SYSTEMS = sorted((WMT / "systems").iterdir())
PAIRS = "ro-en", "et-en", "en-de", "en-zh"


def measures(files: Files) -> dict[str, np.ndarray]:
    """Return each measure's score of each hypothesis, signed so that higher is better.

    A word measure's score is the share of correct words.
    """
    parts = []
    with spool(read_judged(files, Judgements(), Tokenizer())) as shards:
        for comparison in map(Dataset(shards).compare, (shard.batch() for shard in shards)):
            signs = {
                name: -1 if measure.lower_is_better else 1 for name, measure in SENTENCE_MEASURES.items()
            }
            scores = {name: sign * SENTENCE_MEASURES[name].score(comparison) for name, sign in signs.items()}
            shares = {
                name: comparison.batch.hypotheses.mean(WORD_MEASURES[name].tag(comparison))
                for name in DEFAULT_WORD_MEASURES
            }
            parts.append(scores | shares)
    return {
        name: np.concatenate([part[name] for part in parts])
        for name in parts[0]
        if name not in ("hter", "word_bleu")
    }


def wmt() -> dict[str, float]:
    """Return each measure's correlation with the WMT ratings, over systems.

    It cannot be over sentences: the ratings' sentence numbers do not follow the files' lines.
    """
    references = WMT / "reference-A.en", WMT / "reference-B.en"
    by_measure = measures(Files(SYSTEMS[0], None, references, other_systems=tuple(SYSTEMS[1:])))
    human = by_measure.pop("human").reshape(-1, len(SYSTEMS))
    names = [path.stem for path in SYSTEMS]
    for line in (WMT / "human-scores.csv").read_text().splitlines()[1:]:
        system, sentence, _, z, _ = line.split()
        if (name := system.rpartition(".")[0]) in names:
            human[int(sentence) - 1, names.index(name)] = float(z)
    return {
        name: pearsonr(scores.reshape(human.shape).mean(0), np.nanmean(human, 0))[0]
        for name, scores in by_measure.items()
    }


def post_edited(pair: str) -> dict[str, float]:
    """Return each measure's correlation over an MLQE-PE dev split, with the post-edits as references."""
    with TemporaryDirectory() as folder:
        archives = mlqe_pe.archives(pair, data_folder() / "mlqe-pe", Path(folder))["val"]
        mlqe_pe.convert(archives, "val", pair, path := Path(folder) / "dev.jsonl")
        by_measure = measures(Files(path))
    return {name: pearsonr(scores, by_measure["human"])[0] for name, scores in by_measure.items()}


if __name__ == "__main__":
    titles = ["Measure", "WMT, by system", *PAIRS]
    pairs = list(map(post_edited, PAIRS))
    print(f"| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")
    for name, by_system in wmt().items():
        cells = [f"{value:.2f}" for value in [by_system, *(pair[name] for pair in pairs)]]
        print(f"| `{name}` | {' | '.join(cells)} |")
