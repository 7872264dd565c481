"""Confidence in the search, beside plain decoding and selection: `python benchmarks/steering.py`."""

from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import sacrebleu
from corpora import read
from sacrebleu.significance import PairedTest
from timing import call, data_folder, header, timed

from cemt.corpus.sentences import read_all_lines
from cemt.corpus.subwords import restore

CAPTIONS = data_folder() / "multi30k-fr-en"
VAL, TEST = ((CAPTIONS / f"{name}.fr", CAPTIONS / f"{name}.en") for name in ("val", "test2016"))
HELD_OUT, LIST_SIZE = 5000, 50


def train() -> None:
    """Train a system on all but the first pairs, and a confidence model on its lists for those."""
    for side in "fr", "en":
        lines = [f"{line}\n" for line in read(CAPTIONS / f"train.{side}.gz")]
        Path(f"other.{side}").write_text("".join(lines[:HELD_OUT]))
        Path(f"corpus.{side}").write_text("".join(lines[HELD_OUT:]))
    call("cemt", "smt", "train", "corpus.fr", "corpus.en", "--tune", *VAL, "-o", "system")
    call("cemt", "smt", "translate", "system", "--source", "other.fr", "--nbest", LIST_SIZE, "-o", "lists")
    data = "data.train.source=other.fr", "data.train.hypotheses=lists", "data.train.references=[other.en]"
    folders = "hydra.run.dir=run", "cache_dir=store"
    call("cemt", "train", "data=files", *data, "resources.bitext=[corpus.fr,corpus.en]", *folders)
    call("cemt", "smt", "tune", "system", *VAL, "--confidence", "run/model", "-o", "tuned")


def translate(system: str, *options: object) -> bytes:
    """Return a system's output for the test set."""
    return call("cemt", "smt", "translate", system, "--source", TEST[0], *options)


def select(*options: str) -> bytes:
    """Return the choices from the plain system's lists for the test set."""
    arguments = "select", "run/model", "--source", TEST[0], "--hypotheses", "-", *options
    return call("cemt", *arguments, input=translate("system", "--nbest", LIST_SIZE))


def main() -> None:
    """Print each way's BLEU and chrF with their p-values against plain decoding, and its time."""
    ways = {
        "Plain decoding": partial(translate, "system"),
        "`select`": select,
        "`select --recombine`": partial(select, "--recombine"),
        "`--confidence`": partial(translate, "system", "--confidence", "run/model"),
        "`--confidence`, after `smt tune`": partial(translate, "tuned", "--confidence", "run/model"),
    }
    with TemporaryDirectory() as folder, chdir(folder):
        train()
        runs = {name: timed(way, 2) for name, way in ways.items()}
        lists = {line.split(" ||| ")[1] for line in restore_lines(translate("system", "--nbest", LIST_SIZE))}
    references = [restore(*read_all_lines(TEST[1:], "utf-8")).to_pylist()]
    outputs = [(name, output.decode().splitlines()) for name, (_, output) in runs.items()]
    metrics = {"BLEU": sacrebleu.BLEU(force=True, references=references)}
    metrics["chrF"] = sacrebleu.CHRF(references=references)
    _, scores = PairedTest(outputs, metrics, None, test_type="bs")()
    _, against_select = PairedTest(outputs[1:], metrics, None, test_type="bs")()
    header("Output", "BLEU", "chrF", "Not in the lists", "Time", "p of BLEU against `select`")
    p_values = [None, *(result.p_value for result in against_select["BLEU"])]
    for (name, texts), bleu, chrf, p in zip(outputs, scores["BLEU"], scores["chrF2"], p_values, strict=True):
        cells = [
            f"{result.score:.2f}" + (f" ({result.p_value:.3f})" if result.p_value else "")
            for result in (bleu, chrf)
        ]
        cells += [f"{sum(text not in lists for text in texts) / len(texts):.0%}", f"{runs[name][0]:.1f} s"]
        print(f"| {name} | {' | '.join(cells)} | {f'{p:.3f}' if p else ''} |")


def restore_lines(output: bytes) -> list[str]:
    """Return the lines of an N-best file with their escapes undone."""
    return restore(pa.array(output.decode().splitlines())).to_pylist()


if __name__ == "__main__":
    main()
