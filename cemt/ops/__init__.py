"""Array kernels for the CPU's cores and for CUDA. They know no files and no configs."""

from cemt.ops.alignment import Alignments
from cemt.ops.devices import resolve_device
from cemt.ops.dispatch import (
    align,
    centre_distances,
    list_edit_distances,
    pairwise_edit_distance,
    train_model1,
)
from cemt.ops.model1 import TranslationTable
from cemt.ops.ragged import Ragged

__all__ = [
    "Alignments",
    "Ragged",
    "TranslationTable",
    "align",
    "centre_distances",
    "list_edit_distances",
    "pairwise_edit_distance",
    "resolve_device",
    "train_model1",
]
