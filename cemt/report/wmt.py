"""Test predictions in the layout of the WMT 2021 quality estimation task."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.files.strings import as_lines
from cemt.models import Model


def write_submission(
    folder: Path, pair: str, model: Model, saved: Path, tops: Mapping[str, pa.Table]
) -> None:
    """Each file starts with the model's bytes on disk and its number of parameters."""
    size = sum(path.stat().st_size for path in saved.iterdir())
    parameters = sum(
        array.size for own in model.richest.predictors.values() for array in own.scorer.to_arrays().values()
    )
    for level, rows in tops.items():
        if level == "sentence":
            name, fields = "predictions.txt", [rows["id"], rows[model.richest.predictors[level].output]]
        else:
            tags = pa.array(np.where(rows["ok"], "OK", "BAD"), pa.string())
            name, fields = "predictions_mt.txt", ["MT", rows["id"], rows["position"], rows["text"], tags]
        lines = pc.binary_join_element_wise(
            pair, "cemt", *(pc.cast(own, pa.string()) for own in fields), "\t"
        )
        (folder / name).write_bytes(f"{size}\n{parameters}\n".encode() + as_lines(lines.combine_chunks()))
