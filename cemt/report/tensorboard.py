"""Settings, test figures and curves, for TensorBoard."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imread
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from cemt.report.cells import defined, flat

# The table shows its first few metrics by name, so the main ones sort first.
_FIGURES = {"test": ("iroc", "nce", "cer"), "test_other": ("ece", "mcc", "cer_baseline")}


def log_images(folder: Path, images: Mapping[str, bytes]) -> None:
    """PNG files' contents, by tag."""
    with SummaryWriter(str(folder)) as writer:
        _add_images(writer, images)


def log_run(
    folder: Path, settings: Mapping[str, Any], metrics: Mapping[str, Any], images: Mapping[str, bytes]
) -> None:
    with SummaryWriter(str(folder)) as writer:
        # `add_hparams` would also declare the columns, and one run's would then stand for a whole sweep.
        # Left to itself, TensorBoard takes those of all runs, and puts the settings that differ first.
        _, start, end = hparams(dict(flat(settings)), {})
        for summary in start, end:
            writer.file_writer.add_summary(summary)
        for level, own in metrics.items():
            parts = [(group, own, names) for group, names in _FIGURES.items()]
            for group, figures, names in [*parts, ("test_top", own["top"], _FIGURES["test"])]:
                for name in names:
                    if defined(figures.get(name)):
                        writer.add_scalar(f"{group}/{level}/{name}", figures[name], 0)
        _add_images(writer, images)


def _add_images(writer: SummaryWriter, images: Mapping[str, bytes]) -> None:
    for tag, png in images.items():
        pixels = np.rint(imread(io.BytesIO(png))[..., :3] * 255).astype(np.uint8)
        writer.add_image(tag, pixels, 0, dataformats="HWC")
