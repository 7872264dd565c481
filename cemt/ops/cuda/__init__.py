"""The kernels on a CUDA GPU, around the same inner functions as on the CPU.

Input goes to the GPU once, in batches that fit its free memory, and only results come back. Threads stride
over a whole batch. Scratch space has a column for each, so that neighbours touch neighbouring memory.
"""

from cemt.ops.cuda.alignment import align
from cemt.ops.cuda.edit_distance import centre_distances, list_edit_distances
from cemt.ops.cuda.model1 import train_model1

__all__ = ["align", "centre_distances", "list_edit_distances", "train_model1"]
