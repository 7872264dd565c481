"""A trained `torch.nn.Module`, for scoring and saving. torch is imported only when a model has one."""

import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.models import networks

if TYPE_CHECKING:
    from torch import nn

_ROWS_PER_CALL = 1 << 15
_FEW_WEIGHTS = 200_000
_SCORING = Lock()  # Batches are scored in threads, and torch's number of threads is one setting for all.


@contextmanager
def suitable_threads(module: "nn.Module") -> Iterator[None]:
    """Run a small network on one thread. More gain it nothing, and slow it many times over on a busy CPU."""
    import torch

    before = torch.get_num_threads()
    if sum(parameter.numel() for parameter in module.parameters()) < _FEW_WEIGHTS:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def build_network(class_name: str, inputs: int, arguments: Mapping[str, Any]) -> "nn.Module":
    """Build an untrained network from its class's dotted name.

    The name may come from a saved model, so nothing is imported for it but cemt's own networks.
    """
    from torch import nn

    module_name, _, name = class_name.rpartition(".")
    built_in = [module.name for module in pkgutil.iter_modules(networks.__path__, f"{networks.__name__}.")]
    module = import_module(module_name) if module_name in built_in else sys.modules.get(module_name)
    if module is None:
        raise InputError(
            f"It needs the network {class_name}, whose module is not loaded. Install its package, "
            f"give --plugin {module_name}, or import {module_name} first."
        )
    network_class = vars(module).get(name)
    if not (isinstance(network_class, type) and issubclass(network_class, nn.Module)):
        raise InputError(f"{module_name} has no torch.nn.Module class named {name}.")
    try:
        return network_class(inputs=inputs, **arguments)
    except (TypeError, ValueError) as error:
        keywords = ", ".join(f"{key}={value!r}" for key, value in {"inputs": inputs, **arguments}.items())
        raise InputError(f"The network {class_name}({keywords}) cannot be built: {error}") from error


@dataclass(frozen=True, eq=False)
class TorchNetwork:
    """A trained module, with what it takes to build it again. Its logits are scaled and then shifted."""

    module: "nn.Module"
    class_name: str
    arguments: Mapping[str, Any]
    scale: float = 1.0
    shift: float = 0.0

    def __post_init__(self) -> None:
        self.module.cpu().float().eval()

    def __call__(self, inputs: np.ndarray, positions: np.ndarray | None = None) -> np.ndarray:
        """Return the logit of each row of standardised inputs, [features, rows].

        Sentences of one length go through the module together. None is padded, so a result does not depend
        on the other sentences, even if the module ignores its mask.
        """
        import torch

        count = inputs.shape[1]
        starts = np.arange(count) if positions is None else np.flatnonzero(positions == 0)
        lengths = np.diff(starts, append=count)
        features, logits = np.ascontiguousarray(inputs.T), np.empty(count, np.float32)
        with _SCORING, suitable_threads(self.module), torch.inference_mode():
            for length in np.unique(lengths):
                rows = starts[lengths == length, None] + np.arange(length)  # [sentences, length]
                for part in np.array_split(rows, min(1 + rows.size // _ROWS_PER_CALL, len(rows))):
                    mask = torch.ones(part.shape, dtype=torch.bool)
                    logits[part] = self.module(torch.from_numpy(features[part]), mask).numpy()
        return logits * np.float32(self.scale) + np.float32(self.shift)

    def describe(self) -> dict[str, Any]:
        """Return all but the weights, as plain data."""
        return {
            "class": self.class_name,
            "arguments": self.arguments,
            "scale": self.scale,
            "shift": self.shift,
        }

    def to_arrays(self) -> Arrays:
        return {name: tensor.contiguous().numpy() for name, tensor in self.module.state_dict().items()}

    @classmethod
    def restore(cls, description: Mapping[str, Any], inputs: int, weights: Arrays) -> "TorchNetwork":
        """Build the network that `describe` and `to_arrays` gave."""
        import torch

        class_name, arguments = description["class"], description["arguments"]
        module = build_network(class_name, inputs, arguments)
        try:
            module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except RuntimeError:
            raise InputError(
                f"The network {class_name} has other weights than in training. "
                "Use its code as it was then, or train again."
            ) from None
        return cls(module, class_name, arguments, description["scale"], description["shift"])
