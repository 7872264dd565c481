"""Running commands and training runs as users do."""

import gzip
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cemt import example
from cemt.cli import main

RECORDS = [json.loads(line) for line in gzip.decompress(example.NBEST.read_bytes()).splitlines()]
TRAIN, TEST = RECORDS[:200], RECORDS[200:260]
WORDNET = Path("/usr/share/wordnet")


def cli(*arguments):
    """The exit status of a command."""
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    return end.value.code


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def train(folder, *settings, learn=TRAIN, test=TEST):
    folder.mkdir(exist_ok=True)
    files = ["data=files", f"data.train.hypotheses={jsonl(folder / 'train.jsonl', learn)}"]
    files += [f"data.test.hypotheses={jsonl(folder / 'test.jsonl', test)}"] if test else []
    return cli(
        "train",
        *files,
        f"cache_dir={folder}/store",
        f"hydra.run.dir={folder}/run",
        "trainer.max_epochs=3",
        "model.heads=richest",
        *settings,
    )


def predictions(folder, level):
    return pq.read_table(folder / "run/predictions" / f"{level}.parquet").to_pydict()


def metrics(folder):
    return json.loads((folder / "run/metrics.json").read_text())
