"""How `cemt summary multilingual` ranks WMT's systems, beside people. It takes about seven minutes."""

import csv
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import shared_tasks
from corpora import read
from scipy.stats import kendalltau
from timing import call, data_folder, header

Ratings = dict[str, list[float]]  # by system


def wmt24(pair: str, scratch: Path) -> tuple[list[object], Ratings]:
    """Return the options that name a pair's translations, and people's ratings of them."""
    records, ratings = shared_tasks.records(f"wmt24-ratings/{pair}.jsonl.gz"), defaultdict(list)
    with (table := scratch / f"{pair}.csv").open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, ["system", "source", "translation"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(records)
    for record in records:
        ratings[record["system"]].append(record["rating"])
    return ["--hypotheses", table], ratings


def wmt22() -> tuple[list[object], Ratings]:
    """The same for WMT22's Chinese, whose ratings are z-scores."""
    folder, ratings = data_folder() / "wmt22-zh-en", defaultdict(list)
    for system, _, _, z_score, _ in map(str.split, read(folder / "human-scores.csv")[1:]):
        ratings[str(folder / "systems" / f"{system.rpartition('.')[0]}.en")].append(float(z_score))
    files = [f"--hypotheses={path}" for path in sorted((folder / "systems").iterdir())]
    return ["--source", folder / "source.zh", *files], ratings


def main() -> None:
    """Print a row for each test set."""
    header("Test set", "Systems", "Kendall's tau", "Pairs", "Called different", "… against people's order")
    with TemporaryDirectory() as scratch:
        sets = {f"WMT24 {pair}": wmt24(pair, Path(scratch)) for pair in ("en-cs", "en-zh")}
        for name, (options, ratings) in (sets | {"WMT22 zh-en": wmt22()}).items():
            rows = json.loads(call("cemt", "summary", "multilingual", *options))
            people = {row["name"]: fmean(ratings[row["name"]]) for row in rows}
            tau = kendalltau([row["expected_correct"] for row in rows], list(people.values())).statistic
            wrong = [people[row["name"]] < people[other] for row in rows for other in row["better_than"]]
            figures = len(rows), f"{tau:.2f}", len(rows) * (len(rows) - 1) // 2, len(wrong), sum(wrong)
            print(f"| {name} | {' | '.join(map(str, figures))} |", flush=True)


if __name__ == "__main__":
    main()
