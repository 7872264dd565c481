"""cemt beside its peers, in one table. Name some of the parts to run only those."""

import shutil
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import figure, header

PARTS = {  # each function's module, and the programs that it needs on the PATH
    "edit_distance": ["distances"],
    "model1": ["model1", "fast_align"],
    "language_model": ["language_model", "lmplz"],
    "labels": ["labels"],
    "surface_labels": ["labels"],
    "features": ["features"],
    "training": ["networks"],
    "bank": ["networks"],
    "pipeline": ["pipeline", "lmplz"],
    "sweep": ["pipeline"],
    "commands": ["pipeline"],
    "scoring": ["scoring"],
    "single_translations": ["singles"],
    "tagger_scoring": ["taggers"],
    "checking": ["checking"],
    "localisation": ["localisation"],
    "serving": ["serving"],
    "review_page": ["review_page", "chromium"],
    "neural": ["neural"],
    "multilingual": ["ready_made"],
    "adapting": ["ready_made"],
    "translation": ["smt"],
}
ON_REQUEST = {
    "model1_whole": ["model1", "fast_align"],
    "language_model_large": ["language_model", "lmplz"],
    "folds": ["pipeline"],
    "alignment": ["alignment", "fast_align", "atools"],
    "vowels": ["smt"],
    "multilingual_scale": ["ready_made"],
}


def main(names: list[str]) -> None:
    """Print the table of the named parts, or of all in `PARTS`."""
    known = PARTS | ON_REQUEST
    if unknown := set(names) - known.keys():
        raise SystemExit(f"There is no part {unknown.pop()}. Choose from {', '.join(known)}.")
    header("Work", "Beside", "Peer", "cemt", "Ratio")
    for name in names or PARTS:
        module, *programs = known[name]
        if not all(map(shutil.which, programs)):
            figure(name, f"not run: put {' and '.join(programs)} on the PATH")
            continue
        with TemporaryDirectory() as folder:
            getattr(import_module(module), name)(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
