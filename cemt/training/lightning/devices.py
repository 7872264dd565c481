"""Which devices a run trains on, and how its processes, the *ranks*, know of each other."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import torch
from lightning_fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from torch import distributed

from cemt.console import say
from cemt.errors import InputError
from cemt.neural.pretrained import torch_gpu_problem
from cemt.training.config import TrainerConfig

T = TypeVar("T")


def resolved(settings: TrainerConfig) -> TrainerConfig:
    """Return the settings with `auto` decided, and with `devices` as a count or a list of GPUs.

    Raises:
        InputError: the machine or the Slurm job cannot serve them.
    """
    accelerator = _usable_accelerator() if settings.accelerator == "auto" else settings.accelerator
    on_cuda, gpus, devices = accelerator in ("gpu", "cuda"), torch.cuda.device_count(), settings.devices
    if devices in ("auto", -1):
        devices = max(gpus, 1) if on_cuda else 1
    if not (devices and isinstance(devices, list)) and not (type(devices) is int and devices > 0):
        raise InputError(f"trainer.devices must be 1 or more, a list of GPUs or auto, not {devices!r}.")
    settings = replace(settings, accelerator=accelerator, devices=devices)
    _check_tasks(settings)
    if on_cuda and gpus < (needed := max(devices) + 1 if isinstance(devices, list) else devices):
        raise InputError(
            f"The trainer needs {needed} CUDA GPU{'s' * (needed > 1)}, but torch finds {gpus}. "
            "Check `nvidia-smi` and trainer.devices, or give trainer.accelerator=cpu."
        )
    if on_cuda and (problem := torch_gpu_problem(needed)):
        raise InputError(f"trainer.accelerator is gpu, but {problem}, or give trainer.accelerator=cpu.")
    return settings


def _usable_accelerator() -> str:
    """Return `gpu` if torch can really compute on one, and otherwise `cpu`."""
    if not torch.cuda.device_count():
        return "cpu"
    if problem := torch_gpu_problem(1):
        say(f"The networks train on the CPU: {problem}.")
    return "cpu" if problem else "gpu"


def _check_tasks(settings: TrainerConfig) -> None:
    ranks, tasks = world_size(settings), _started_tasks()
    if ranks not in (1, tasks) and (tasks > 1 or settings.num_nodes > 1):
        raise InputError(
            f"trainer.devices × trainer.num_nodes is {ranks}, and needs as many Slurm tasks, not {tasks}. "
            "Give hydra/launcher=slurm, which asks for them."
        )
    if isinstance(environment := cluster_environment(settings), SLURMEnvironment):
        try:
            environment.validate_settings(ranks // settings.num_nodes, settings.num_nodes)
        except ValueError:
            raise InputError(
                f"The Slurm tasks do not lie as trainer.devices and trainer.num_nodes say. Give srun "
                f"--nodes={settings.num_nodes} --ntasks-per-node={ranks // settings.num_nodes}."
            ) from None


def world_size(settings: TrainerConfig) -> int:
    """Return the number of ranks of `resolved` settings."""
    return (
        len(settings.devices) if isinstance(settings.devices, list) else settings.devices
    ) * settings.num_nodes


def _started_tasks() -> int:
    """Return how many copies of this command torchrun or srun has started."""
    variable = "WORLD_SIZE" if TorchElasticEnvironment.detect() else "SLURM_STEP_NUM_TASKS"
    return int(os.environ.get(variable, 1))


def started_as_ranks(settings: TrainerConfig) -> bool:
    """Return whether torchrun or srun has started a process for each of several ranks."""
    return _started_tasks() == world_size(settings) > 1


def cluster_environment(settings: TrainerConfig) -> ClusterEnvironment:
    """Tell Lightning who starts the ranks. By itself it would take any Slurm job's tasks for ranks."""
    if not started_as_ranks(settings):
        return LightningEnvironment()
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    # Lightning refuses `srun -n 2`, which does not set this.
    os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(world_size(settings) // settings.num_nodes))
    return SLURMEnvironment(auto_requeue=False)  # Hydra's launcher requeues.


def rank() -> int:
    """Return this process' rank, which is 0 in a run of one process."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def wait_for_ranks() -> None:
    """Return once every rank has called this."""
    if distributed.is_initialized():
        distributed.barrier()


def from_first_rank(make: Callable[[], T]) -> T:
    """Call a function on rank 0 alone, and return its result on every rank."""
    results = [make() if rank() == 0 else None]
    if distributed.is_initialized():
        distributed.broadcast_object_list(results)
    return results[0]  # type: ignore[return-value]
