"""Train the ready-made model, and put it in the package.

    python scripts/multilingual/make.py DATA [SETTING …]

DATA holds the folders `mlqe-pe`, `mqm` and `demetr` (docs/multilingual.md). Settings are `cemt train`'s.
A run that was stopped goes on when the command is given again.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from training_data import write_corpora

import cemt
from cemt.models import Model
from cemt.models.head import Validation
from cemt.ready_made import model_folder

FOLDER = Path("outputs/multilingual")
DEFINITIONS = {
    "sentence": "A sentence is correct if a professional finds no major error in it, which is a rating of "
    "70 or more out of 100.",
    "word": "A word is correct if a professional leaves it unchanged.",
    "source_word": "A source word is correct if it is translated, and a professional would not change how.",
}


def settings(data: Path, folder: Path) -> list[str]:
    """Write the corpora into a folder, and return the settings of a run on them."""
    keys = ["experiment=multilingual"]
    for name, pair in write_corpora(data, folder).items():
        source, target = pair.split("-")
        keys += [f"+data.sets.{name}.source_language={source}", f"+data.sets.{name}.target_language={target}"]
        for split in "train", "val", "test":
            keys.append(f"+data.sets.{name}.{split}.hypotheses='{folder / name}.{split}.jsonl'")
    return keys


def for_everyone(model: Model) -> Model:
    """Return the model without its held-out sentences, which bound no precision on anyone else's text."""
    nothing = Validation(np.empty(0), np.empty(0))
    return replace(
        model,
        heads={name: replace(head, validation=nothing) for name, head in model.heads.items()},
        correctness={
            level: keys | {"definition": DEFINITIONS[level]} for level, keys in model.correctness.items()
        },
    )


def install(model: Model) -> None:
    shutil.rmtree(model_folder("multilingual"), ignore_errors=True)
    for_everyone(model).save(model_folder("multilingual"))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        keys = settings(Path(sys.argv[1]), FOLDER / "corpora")
        install(cemt.train([*keys, f"hydra.run.dir={FOLDER / 'run'}", *sys.argv[2:]]).estimator.model)
    except cemt.InputError as error:
        sys.exit(f"Error: {error}")
