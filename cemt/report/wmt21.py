"""A run's test predictions in the layout of the WMT21 quality estimation task, which MLQE-PE was made for."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.files.strings import as_lines
from cemt.models import Model
from cemt.report.submission import model_size

# By level: the file's name and, for tags, the field that says whose they are.
_FILES = {
    "sentence": ("predictions.txt", None),
    "word": ("predictions_mt.txt", "MT"),
    "source_word": ("predictions_src.txt", "SRC"),
}


def write_wmt21(
    folder: Path, pair: str, model: Model, model_folder: Path, tops: Mapping[str, pa.Table]
) -> None:
    """Write a file for each level, which starts with the model's bytes on disk and its number of parameters.

    `tops` has each level's rows of first hypotheses, and for words also their `text`.
    """
    (size, parameters), predictors = model_size(model, model_folder), model.richest.predictors
    for level, rows in tops.items():
        name, side = _FILES[level]
        if side:
            tags = pa.array(np.where(rows["ok"], "OK", "BAD"), pa.string())
            fields = [side, rows["id"], rows["position"], rows["text"], tags]
        else:
            fields = [rows["id"], rows[predictors[level].output]]
        lines = pc.binary_join_element_wise(
            pair, "cemt", *(pc.cast(field, pa.string()) for field in fields), "\t"
        )
        (folder / name).write_bytes(f"{size}\n{parameters}\n".encode() + as_lines(lines.combine_chunks()))
