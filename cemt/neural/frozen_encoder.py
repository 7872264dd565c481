"""Running a frozen encoder over sentences."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import torch

from cemt.errors import InputError
from cemt.neural.bert import BertFiles, BertLayer, attend_unpadded
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.int8 import Int8Linear, has_int8, row_scales
from cemt.neural.pieces import PieceTokenizer
from cemt.ops.runs import runs_of_size

_PRECISION_VARIABLE = "CEMT_PRECISION"
_BATCH_PIECES = {"cpu": 768, "cuda": 16_384}  # On a CPU, a batch's states should stay in the cache.


def precision_for(device: str) -> str:
    """Return the fastest of `int8`, `bfloat16` and `float32` that a device has, unless the user names one."""
    if device == "cpu":
        choices = ["int8"] * has_int8() + ["float32", "bfloat16"]
    else:
        choices = ["bfloat16"] * torch.cuda.is_bf16_supported(including_emulation=False) + ["float32"]
    if (precision := os.environ.get(_PRECISION_VARIABLE) or choices[0]) not in choices:
        raise InputError(f"On this device, {_PRECISION_VARIABLE} must be one of {', '.join(choices)}.")
    return precision


def by_size(sizes: np.ndarray, total: int) -> list[list[int]]:
    """Return the indices of items in order of size, as batches whose sizes sum to about `total`."""
    order = np.argsort(sizes, kind="stable")
    return [order[run].tolist() for run in runs_of_size(sizes[order], total)]


class FrozenEncoder:
    """Gives the states of some layers for each piece of a sentence. The layers above them are never read.

    States come as a structured array with a row for each piece: `values`, [layers, width] in int8, and the
    `scales`, [layers, 1], that multiply them. So they take a quarter of the room, on disk and in memory.
    """

    def __init__(
        self, files: EncoderFiles, layers: Sequence[int], device: str = "cpu", precision: str | None = None
    ) -> None:
        self.files, self.layers = files, list(layers)
        self.device = torch.empty(
            0, device=device
        ).device  # with its number, as each thread has its own default
        self.precision = precision or precision_for(device)
        self.bert = BertFiles(files.folder)
        self.dtype = np.dtype(
            [("values", np.int8, (len(layers), self.bert.width)), ("scales", np.float32, (len(layers), 1))]
        )
        self._float_type = torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @cached_property
    def tokenizer(self) -> PieceTokenizer:
        return PieceTokenizer(self.files.folder, self.bert.max_length)

    @cached_property
    def _stack(self) -> list[BertLayer]:
        return [self._converted(self.bert.layer(number)) for number in range(1, max(self.layers) + 1)]

    def _converted(self, layer: BertLayer) -> BertLayer:
        if self.precision == "int8":
            layer.replace_linears(Int8Linear)
        return layer.to(self.device, self._float_type)

    def __call__(self, sentences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return the states of each sentence, given the ids of its pieces."""
        states: dict[int, np.ndarray] = {}
        for batch in by_size(np.array([len(ids) for ids in sentences]), _BATCH_PIECES[self.device.type]):
            states.update(zip(batch, self._encode([sentences[index] for index in batch]), strict=True))
        return [states[index] for index in range(len(sentences))]

    @torch.inference_mode()
    def _encode(self, sentences: list[np.ndarray]) -> list[np.ndarray]:
        """Encode sentences end to end. Without padding, each gets the states that it would get alone."""
        ended = [np.append(ids, self.tokenizer.end_id) for ids in sentences]
        lengths = [len(ids) for ids in ended]
        positions = torch.cat([torch.arange(length) for length in lengths])
        runs = [(len(list(equal)), length) for length, equal in groupby(lengths)]
        states = self.bert.embed(torch.from_numpy(np.concatenate(ended)), positions)
        by_layer = [states.to(self.device, self._float_type)]
        for layer in self._stack:
            by_layer.append(layer(by_layer[-1], partial(attend_unpadded, runs=runs)))
        chosen = torch.stack([by_layer[number] for number in self.layers], 1).float()
        scales = row_scales(chosen)
        rounded = np.empty(len(chosen), self.dtype)
        rounded["values"] = (chosen / scales).round_().to(torch.int8).cpu().numpy()
        rounded["scales"] = scales.cpu().numpy()
        return [with_end[:-1] for with_end in np.split(rounded, np.cumsum(lengths)[:-1])]
