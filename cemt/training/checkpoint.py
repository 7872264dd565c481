"""A bank in training, as a safetensors file. It is named by all that the bank is trained from."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from cemt.files.atomic import atomic_path
from cemt.files.digests import file_digest
from cemt.models import bank, mlp
from cemt.store.entries import digest


def checkpoint_in(folder: Path, *made_from: object) -> Path:
    """Other rows, settings or code give another name, so a checkpoint is never taken for another's."""
    return folder / f"{digest(*made_from, file_digest(bank.__file__), file_digest(mlp.__file__))}.safetensors"


def save_checkpoint(module: mlp.BankModule, path: Path) -> None:
    moments = {f"{n}/{name}": value for n, own in module.moments.items() for name, value in own.items()}
    path.parent.mkdir(exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(module.state_dict() | moments, {"history": json.dumps(module.history)}))


def restore(module: mlp.BankModule, path: Path) -> None:
    """Without a whole checkpoint, the module stays at its start."""
    try:
        with safe_open(path, "pt") as saved:
            names, history = saved.keys(), json.loads(saved.metadata()["history"])
            tensors = {name: saved.get_tensor(name).clone() for name in names}
    except (OSError, SafetensorError):
        return
    for key in filter(lambda name: "/" in name, names):
        n, name = key.split("/")
        module.moments.setdefault(int(n), {})[name] = tensors.pop(key)
    module.load_state_dict(tensors)
    module.history = history
