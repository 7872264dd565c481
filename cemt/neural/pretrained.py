"""Loading Hugging Face models. torch and transformers are imported only when one is asked for."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cemt.errors import InputError
from cemt.files.paths import File
from cemt.ops.devices import NO_GPU, check_device_name, choose_device, first_sentence

_NO_CUDA_BUILD = "no CUDA GPU can be used by this build of torch. Install a CUDA build from pytorch.org"
_OTHER_BUILD = "Install a build of torch from pytorch.org that suits the GPU and its driver"


def torch_device(device: str) -> str:
    """Return `cpu` or `cuda`. `auto` takes a GPU that torch can run on; `cuda` without one is an error."""
    check_device_name(device)
    if device == "cpu":
        return "cpu"
    problem = torch_gpu_problem() or _trial_problem()
    return choose_device(device, problem, warn=problem not in (NO_GPU, _NO_CUDA_BUILD))


def torch_gpu_problem(count: int = 1) -> str | None:
    """Return why torch cannot use the first `count` GPUs and what to do about it, or None if it can.

    Nothing is run on them, since that would hold memory on GPUs that belong to other ranks.
    """
    import torch

    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            if not torch.cuda.is_available():
                if caught:  # This is how torch reports a driver that is too old or does not start.
                    cause = first_sentence(caught[0].message)
                    return f"torch cannot start CUDA: {cause}. Check `nvidia-smi`. {_OTHER_BUILD}"
                return NO_GPU if torch.backends.cuda.is_built() else _NO_CUDA_BUILD
            for index in range(count):
                major, minor = torch.cuda.get_device_capability(index)
                if not _has_code_for(major, minor, torch.cuda.get_arch_list()):
                    return (
                        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(index)}, "
                        f"of compute capability {major}.{minor}. {_OTHER_BUILD}"
                    )
        except Exception as error:  # Starting CUDA raises several unrelated types.
            return f"torch cannot start CUDA: {first_sentence(error)}. Check `nvidia-smi`. {_OTHER_BUILD}"
    return None


def _has_code_for(major: int, minor: int, architectures: list[str]) -> bool:
    """Return whether a build of torch, for architectures such as `sm_75` and `compute_120`, runs on a GPU.

    Machine code (`sm`) runs on later GPUs of the same major version, and PTX (`compute`) on all later ones.
    A build that lists neither, as for AMD's GPUs, is trusted.
    """
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures))
    return not builds or any(
        (int(built_major), int(built_minor)) <= (major, minor)
        and (kind == "compute" or int(built_major) == major)
        for kind, built_major, built_minor in builds
    )


def _trial_problem() -> str | None:
    """Multiply two matrices on the GPU, which needs torch's kernels and cuBLAS. Return what went wrong."""
    import torch

    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).cpu()
    except RuntimeError as error:
        return (
            f"torch cannot compute on the GPU: {first_sentence(error)}. Check with `nvidia-smi` "
            "that the GPU has free memory and that the driver supports torch's version of CUDA"
        )
    return None


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Python's warnings, and the logs and progress bars of Hugging Face's libraries, in a block."""
    from transformers.utils import logging as bars

    with warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if bars.is_progress_bar_enabled():
            undo.callback(bars.enable_progress_bar)
            bars.disable_progress_bar()
        yield


@contextmanager
def _loading(name: File, revision: str | None = None) -> Iterator[Any]:
    """Yield the transformers module, silenced, and turn a failure to load the model into an InputError."""
    if find_spec("transformers") is None:
        raise InputError(f"{name} needs transformers. Run `pip install '.[hf]'` in cemt's folder.")
    import transformers

    try:
        with quiet():
            yield transformers
    except InputError:
        raise
    except Exception as error:  # Each library and file format raises a different type.
        remedy = (
            f"It is needed at revision {revision}, which `hf download {name} --revision {revision}` fetches"
            if revision
            else "Give the name of a Hugging Face model that can be downloaded, or a folder that holds one"
        )
        raise InputError(
            f"Cannot load the model {name}: {first_sentence(error)}. {remedy}. "
            "Code that comes with a model is never run."
        ) from None


def current_revision(name: str) -> str | None:
    """Return the commit hash that a name on the hub stands for, or None for a folder.

    Without a connection it is the commit that was last downloaded.
    """
    if Path(name).is_dir():
        return None
    with _loading(name) as transformers:
        # The file is cached as .../snapshots/<commit>/config.json.
        config_file = transformers.utils.cached_file(name, "config.json")
        return Path(config_file).parent.name


def load_pretrained(
    name: File,
    device: str = "auto",
    choose_class: Callable[[Any], str] = lambda config: "AutoModel",
    *,
    revision: str | None = None,
    dtype: str | None = None,
) -> tuple[Any, Any]:
    """Load a frozen model onto a device, and return it with its tokenizer. No code that comes with it is run.

    Args:
        name: a name on the hub, or a folder.
        choose_class: takes the model's config, and returns the name of the transformers class that loads it.
        revision: the commit on the hub that all the files come from; by default the latest.
        dtype: that of the weights; by default float32 on the CPU, and the model's ("auto") on a GPU.
    """
    source = {"revision": revision or "main", "trust_remote_code": False}
    with _loading(name, revision) as transformers:
        device = torch_device(device)
        config = transformers.AutoConfig.from_pretrained(name, **source)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        model, report = getattr(transformers, choose_class(config)).from_pretrained(
            name,
            dtype=dtype or ("auto" if device == "cuda" else "float32"),
            output_loading_info=True,
            **source,
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(
            f"{name} lacks weights that this work needs, such as {missing[0]}. Give another model."
        )
    if set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens) <= {"▁"}:
        raise InputError(f"{name} has no tokenizer. Save the model's tokenizer in the same folder.")
    return model.to(device).eval().requires_grad_(False), tokenizer
