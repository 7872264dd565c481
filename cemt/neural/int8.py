"""A linear layer in 8-bit integers, which x86 processors multiply two to four times as fast as floats."""

import torch
from torch import Tensor, nn

_MAX_WEIGHT = 63  # With 7 bits, the sum of two products fits the 16 bits that AVX2 keeps.
_ZERO_POINT = 128
_ROW_STEP = 32  # oneDNN compiles and keeps a kernel for each number of rows, so those are padded to this.


def has_int8() -> bool:
    """Return whether this processor and this build of torch can run `Int8Linear` fast."""
    return torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()


def row_scales(rows: Tensor, limit: int = 127) -> Tensor:
    """Return, for each vector of the last dimension, the step at which its values fit within ±`limit`."""
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_(min=1e-8) / limit


class Int8Linear(nn.Module):
    """A frozen linear layer that rounds its weights and its inputs to integers.

    Each input row gets a scale of its own. torch's dynamic quantisation has one for the whole batch, which is
    coarser, and would make a sentence's probability depend on the sentences beside it.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scales = row_scales(weight, _MAX_WEIGHT)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / scales).round_().to(torch.int8), None)
        self.scales, self.bias = scales.flatten(), linear.bias.detach().clone()
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def forward(self, rows: Tensor) -> Tensor:
        """Map [rows, inputs] to [rows, outputs]."""
        scales = row_scales(rows)
        rounded = (rows * scales.reciprocal()).add_(_ZERO_POINT + 0.5).to(torch.uint8)
        rounded = nn.functional.pad(rounded, (0, 0, 0, -len(rows) % _ROW_STEP))
        weights = self.packed, self.scales, self.zero_points
        products = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO_POINT, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )[: len(rows)]
        return torch.addcmul(self.bias, products, scales, out=products)
