"""Settings, test figures and curves, for TensorBoard."""

import io
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imread
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams, image, scalar

from cemt.report.cells import defined, flat

# The table shows its first few metrics by name, so the main ones sort first.
_FIGURES = {"test": ("iroc", "nce", "cer"), "test_other": ("ece", "mcc", "cer_baseline")}


class Events:
    """A new file of events. Torch's own writer has a thread, which a full disk ends with a traceback."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write([Event(wall_time=time.time(), file_version="brain.Event:2")])

    def add(self, summaries: Iterable[Summary], step: int = 0) -> None:
        self._write(Event(wall_time=time.time(), step=step, summary=summary) for summary in summaries)

    def add_scalars(self, figures: Mapping[str, float], step: int = 0) -> None:
        self.add(map(scalar, figures, figures.values()), step)

    def add_images(self, images: Mapping[str, bytes]) -> None:
        """PNG files' contents, by tag."""
        for tag, png in images.items():
            pixels = np.rint(imread(io.BytesIO(png))[..., :3] * 255).astype(np.uint8)
            self.add([image(tag, pixels, dataformats="HWC")])

    def _write(self, events: Iterable[Event]) -> None:
        with self._path.open("ab") as stream:
            for event in events:
                RecordWriter(stream).write(event.SerializeToString())


def log_run(
    folder: Path, settings: Mapping[str, Any], metrics: Mapping[str, Any], images: Mapping[str, bytes]
) -> None:
    # The first summary would declare the columns, and one run's would then stand for a whole sweep.
    # Left to itself, TensorBoard takes those of all runs, and puts the settings that differ first.
    events = Events(folder)
    events.add(hparams(dict(flat(settings)), {})[1:])
    for level, own in metrics.items():
        parts = [(group, own, names) for group, names in _FIGURES.items()]
        for group, figures, names in [*parts, ("test_top", own["top"], _FIGURES["test"])]:
            events.add_scalars(
                {f"{group}/{level}/{name}": figures[name] for name in names if defined(figures.get(name))}
            )
    events.add_images(images)
