"""The layers of an encoder of BERT's kind, such as LaBSE or XLM-R, read from Hugging Face's files.

transformers has these too, and the tests compare the two. But importing it takes longer than all the rest of
scoring a few sentences, and it pads its batches.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from cemt.errors import InputError
from cemt.files.json import read_json
from cemt.neural.encoder_files import CONFIG, WEIGHTS

_MODEL_TYPES = "bert", "roberta", "xlm-roberta"
_PROJECTIONS = "attention.self.query", "attention.self.key", "attention.self.value"
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}

# Takes the queries, keys and values, joined in the last dimension, and the number of heads.
Attention = Callable[[Tensor, int], Tensor]


def attend(joined: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Return self-attention over [texts, pieces, 3 × width]. `mask` is as torch's attention takes it."""
    queries, keys, values = joined.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)


def attend_unpadded(joined: Tensor, heads: int, runs: Sequence[tuple[int, int]]) -> Tensor:
    """Return self-attention over texts that lie end to end. A run is a count of texts and their length."""
    parts = joined.split([count * length for count, length in runs])
    attended = [attend(part.unflatten(0, run), heads) for part, run in zip(parts, runs, strict=True)]
    return torch.cat([part.flatten(0, 1) for part in attended])


class BertLayer(nn.Module):
    """A Transformer layer that normalises after each residual sum."""

    def __init__(self, linears: Mapping[str, nn.Module], norms: Sequence[nn.Module], heads: int) -> None:
        super().__init__()
        self.linears, self.norms, self.heads = nn.ModuleDict(linears), nn.ModuleList(norms), heads

    def replace_linears(self, convert: Callable[[Any], nn.Module]) -> None:
        """Put in place of each `nn.Linear` what a function makes of it."""
        self.linears.update({name: convert(linear) for name, linear in self.linears.items()})

    def forward(self, states: Tensor, attention: Attention) -> Tensor:
        linears = self.linears
        attended = attention(linears["attention_in"](states), self.heads)
        states = self.norms[0](linears["attention_out"](attended) + states)
        return self.norms[1](linears["down"](functional.gelu(linears["up"](states))) + states)


class BertFiles:
    """An encoder's folder, from which its parts are read one at a time.

    The weights are mapped anew for each read, so that their pages do not stay in the process' memory. Most of
    a multilingual encoder is its embedding table, of which a text needs a few rows.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / WEIGHTS
        try:
            config = read_json(folder / CONFIG)
        except ValueError as error:
            raise InputError(f"{folder / CONFIG} is damaged: {error}. Download it again.") from None
        if config.get("model_type") not in _MODEL_TYPES or config.get("hidden_act") != "gelu":
            raise InputError(
                f"The encoder in {folder} is of the type {config.get('model_type')}. "
                f"Give one of the type {', '.join(_MODEL_TYPES[:-1])} or {_MODEL_TYPES[-1]}, with GELU."
            )
        self.depth, self.width = config["num_hidden_layers"], config["hidden_size"]
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self.first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self.max_length = config["max_position_embeddings"] - self.first_position
        with safe_open(self.path, "pt") as weights:
            self._keys = {_plain_name(key): key for key in weights.keys()}  # noqa: SIM118

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        """Return the states of layer 0, given each piece's id and its position in its text."""
        states = (
            self._read("embeddings.word_embeddings.weight", ids)
            + self._read("embeddings.position_embeddings.weight", positions + self.first_position)
            + self._read("embeddings.token_type_embeddings.weight")[0]
        )
        return self._norm("embeddings.LayerNorm")(states)

    def layer(self, number: int) -> BertLayer:
        """Read the layer whose output is the states of that number, counted from 1. It is frozen."""
        prefix = f"encoder.layer.{number - 1}"
        linears = {
            "attention_in": self._linear(*(f"{prefix}.{name}" for name in _PROJECTIONS)),
            "attention_out": self._linear(f"{prefix}.attention.output.dense"),
            "up": self._linear(f"{prefix}.intermediate.dense"),
            "down": self._linear(f"{prefix}.output.dense"),
        }
        norms = [self._norm(f"{prefix}.{part}.LayerNorm") for part in ("attention.output", "output")]
        return BertLayer(linears, norms, self.heads)

    def _read(self, name: str, rows: Tensor | slice = slice(None)) -> Tensor:
        if name not in self._keys:
            raise InputError(
                f"{self.path} lacks weights that are needed, such as {name}. Give another encoder."
            )
        with safe_open(self.path, "pt") as weights:
            return weights.get_tensor(self._keys[name])[rows].to(torch.float32, copy=True)

    def _linear(self, *names: str) -> nn.Module:
        """Read several linear layers of one input as one layer."""
        weight, bias = (
            torch.cat([self._read(f"{name}.{part}") for name in names]) for part in ("weight", "bias")
        )
        linear = nn.Linear(weight.shape[1], len(weight), device="meta")
        linear.load_state_dict({"weight": weight, "bias": bias}, assign=True)
        return linear.requires_grad_(False)

    def _norm(self, name: str) -> nn.Module:
        norm = nn.LayerNorm(self.width, self.epsilon)
        norm.load_state_dict({part: self._read(f"{name}.{part}") for part in ("weight", "bias")})
        return norm.requires_grad_(False)


def _plain_name(key: str) -> str:
    """Return a tensor's name as it is in a bare encoder of today. Some files hold a whole language model."""
    for old, new in _OLD_NAMES.items():
        key = key.replace(old, new)
    return key.removeprefix("bert.").removeprefix("roberta.")
