"""The figures of the model card: how well a model judges other people's test sets, as Markdown tables.

python benchmarks/multilingual.py [--model MODEL] [--states FOLDER] [dev test paragraphs changes strings]
"""

import argparse
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shared_tasks
from scipy.stats import spearmanr
from sklearn.metrics import matthews_corrcoef
from timing import data_folder

import cemt

_BINS = 10


def calibration_error(probabilities: np.ndarray, correct: np.ndarray) -> float:
    """Return the mean gap between probability and the share correct, over bins of equal width."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    return np.abs(np.bincount(bins, probabilities - correct)).sum() / len(correct)


def p_correct(estimator: cemt.Estimator, sources: list[str], translations: list[str]) -> np.ndarray:
    return np.array([result.p_correct for result in estimator.score(sources, translations)], float)


def token_outputs(result: cemt.Result) -> list[tuple[float, bool]]:
    """Return for each space-separated token the least probability of its words, and whether all are `ok`."""
    outputs = []
    for token in re.finditer(r"\S+", result.text):
        words = [word for word in result.words if word.start < token.end() and token.start() < word.end]
        outputs.append((min((word.p_correct for word in words), default=1), all(word.ok for word in words)))
    return outputs


def table(header: list[str], rows: dict[str, list[float]], *, mean: bool = False) -> None:
    print(f"\n| {' | '.join(header)} |{' Mean |' * mean}\n|{' --- |' * (len(header) + mean)}")
    for name, values in rows.items():
        cells = [f"{value:.3f}".replace("0.", ".", 1) for value in [*values, *[np.mean(values)] * mean]]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def wmt22(estimator: cemt.Estimator, split: str) -> None:
    """Spearman and word MCC on WMT22's quality estimation task, with the calibration errors."""
    rows = defaultdict(list)
    for pair in shared_tasks.PAIRS:
        rated, tagged = shared_tasks.sentences(split, pair), shared_tasks.words(split, pair)
        probabilities = p_correct(estimator, rated.sources, rated.translations)
        rows["Spearman"].append(spearmanr(probabilities, rated.z_scores).statistic)
        outputs = map(token_outputs, estimator.score(tagged.sources, tagged.translations))
        tokens = [
            (*output, tag)
            for of_sentence, tags in zip(outputs, tagged.tags, strict=True)
            for output, tag in zip(of_sentence, tags, strict=True)
        ]
        word_probabilities, ok, tags = np.array(tokens, float).T
        rows["Word MCC"].append(matthews_corrcoef(tags, ok))
        rows["Sentences: calibration error"].append(calibration_error(probabilities, rated.correct))
        rows["… mean `p_correct`"].append(probabilities.mean())
        rows["… share correct"].append(rated.correct.mean())
        rows["Words: calibration error"].append(calibration_error(word_probabilities, tags))
    table([f"WMT22 {split}", *shared_tasks.PAIRS], rows, mean=True)


def paragraphs(estimator: cemt.Estimator) -> None:
    """Agreement with WMT24's ratings of paragraphs."""
    rows, pairs = defaultdict(list), ("en-cs", "en-zh")
    for pair in pairs:
        records = shared_tasks.records(f"wmt24-ratings/{pair}.jsonl.gz")
        sources, texts, ratings = (
            [record[key] for record in records] for key in ("source", "translation", "rating")
        )
        probabilities = p_correct(estimator, sources, texts)
        ours, by_length = (
            spearmanr(values, ratings).statistic for values in (probabilities, [-len(s) for s in sources])
        )
        rows["Spearman"].append(ours)
        rows["… of the source's shortness"].append(by_length)
        rows["… the gain over that"].append(ours - abs(by_length))
    table(["WMT24 paragraphs", *pairs], rows, mean=True)


def changes(estimator: cemt.Estimator) -> None:
    """What DEMETR's critical changes do to a correct translation's probability."""
    records = [
        record
        for record in shared_tasks.records("demetr/changes.jsonl.gz")
        if record["severity"] == "critical"
    ]
    sources, kinds = (
        [record["source"] for record in records],
        np.array([record["change"] for record in records]),
    )
    before, after = (
        p_correct(estimator, sources, [record[key] for record in records])
        for key in ("translation", "changed")
    )
    rows = {}
    for name, chosen in [*((kind, kinds == kind) for kind in np.unique(kinds)), ("All", kinds != "")]:
        accepted = chosen & (before > 0.5)
        rows[name] = [
            np.mean((after < before)[chosen]),
            np.mean(after[accepted] < 0.5),
            accepted.sum() / chosen.sum(),
        ]
    table(["DEMETR", "Scores lower", "Falls below .5, if it was above", "Was above .5"], rows)


def strings(estimator: cemt.Estimator) -> None:
    """Firefox Focus' strings of up to three words, with their translations and with another string's."""
    rows = {}
    for file in sorted((data_folder() / "localisation/focus-ios").glob("*.xliff")):
        units = ElementTree.parse(file).iterfind(".//{*}trans-unit")
        pairs = {unit.findtext("{*}source"): unit.findtext("{*}target") for unit in units}
        pairs = {
            source: text
            for source, text in pairs.items()
            if text and text != source and len(source.split()) <= 3
        }
        sources, texts = list(pairs), list(pairs.values())
        right, wrong = (p_correct(estimator, sources, each) for each in (texts, texts[7:] + texts[:7]))
        rows[file.stem] = [np.mean(right > 0.5), np.mean(wrong > 0.5)]
    table(["Interface strings above .5", "Their own translation", "Another's"], rows)


PARTS = {
    "dev": lambda estimator: wmt22(estimator, "dev"),
    "test": lambda estimator: wmt22(estimator, "test"),
    "paragraphs": paragraphs,
    "changes": changes,
    "strings": strings,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--model", default="multilingual")
    parser.add_argument(
        "--states", type=Path, help="Cache the encoder's states here, to compare models quickly."
    )
    arguments = parser.parse_args()
    model = cemt.load(arguments.model).model
    network = replace(model.resources.network, cache_folder=arguments.states)
    estimator = cemt.Estimator(
        replace(model, resources=replace(model.resources, network=network)), quiet=True
    )
    for part in arguments.parts:
        PARTS[part](estimator)
