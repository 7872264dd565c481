"""The processes of a run with several devices.

The first rank runs as it would alone: it checks, prints and writes. The others wait for its orders, each a
function that it runs too. They are started once, here or as the tasks of a Slurm job.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread

import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from torch import distributed

from cemt.console import console
from cemt.errors import InputError
from cemt.interrupt import temporary
from cemt.resources.pretrained import torch_gpu_problem
from cemt.training import config

_PATIENCE = timedelta(days=365)  # for an order. A rank that dies is noticed at once, by its closed socket.
_LAST_TO_DIE = 10  # seconds. Slurm may be killing every task to requeue the job, which is no failure.
_lines: list[distributed.ProcessGroup] = []  # the group that carries orders, while there is one


def slurm_rank(settings: config.Trainer) -> int | None:
    """None unless srun has started the ranks."""
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    return int(os.environ["SLURM_PROCID"]) if tasks == settings.ranks > 1 else None


def check_devices(settings: config.Trainer) -> None:
    """Refuse settings that the Slurm job, the GPUs or this build of torch cannot serve."""
    tasks, gpus = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)), torch.cuda.device_count()
    if settings.ranks not in (1, tasks) and (tasks > 1 or settings.num_nodes > 1):
        raise InputError(
            f"trainer.devices × trainer.num_nodes is {settings.ranks}, and needs as many Slurm tasks, "
            f"not {tasks}. Give hydra/launcher=slurm, which asks for them."
        )
    if settings.accelerator == "gpu" and gpus < settings.devices:
        raise InputError(
            f"The trainer needs {settings.devices} CUDA GPU{'s' * (settings.devices > 1)}, but torch finds "
            f"{gpus}. Check `nvidia-smi` and trainer.devices, or give trainer.accelerator=cpu."
        )
    if settings.accelerator == "gpu" and (problem := torch_gpu_problem(settings.devices)):
        raise InputError(f"trainer.accelerator is gpu, but {problem}, or give trainer.accelerator=cpu.")


@contextmanager
def lead(settings: config.Trainer) -> Iterator[None]:
    """Be the first rank. However the block ends, the others end with it."""
    if settings.ranks == 1:
        yield
        return
    with ExitStack() as stack:
        stack.callback(_leave)
        store = _slurm_store(settings, 0) if slurm_rank(settings) == 0 else _spawn(settings, stack)
        try:
            _join(settings, 0, store)
            yield
            order(None)
            _leave()
        except RuntimeError as error:
            if not _is_lost_rank(error):
                raise
            if slurm_rank(settings) == 0:
                time.sleep(_LAST_TO_DIE)
            cause = store.get("failure").decode() if store.check(["failure"]) else "A rank was killed"
            raise ChildProcessError(f"{cause}. The run can be resumed.") from None


def follow(settings: config.Trainer, rank: int, store: distributed.Store | None = None) -> None:
    """Be one of the other ranks, until the first has finished or is gone."""
    console.quiet, store = True, store or _slurm_store(settings, rank)
    try:
        _join(settings, rank, store)
        while work := order(None):
            work()
    except Exception as error:
        if not _is_lost_rank(error):
            store.set("failure", f"Rank {rank} failed: {str(error).rstrip('.') or repr(error)}")
            raise
    finally:
        _leave()


def order(work: Callable[[], object] | None) -> Callable[[], object] | None:
    """Every rank gets the first one's `work`; None ends them. The wait is in Python, which hears signals."""
    meeting = distributed.barrier(_lines[0], async_op=True)
    while not meeting.is_completed():
        time.sleep(0.005)
    meeting.wait()
    distributed.broadcast_object_list(box := [work], 0, _lines[0])
    return box[0]


def _join(settings: config.Trainer, rank: int, store: distributed.Store) -> None:
    backend = "nccl" if settings.accelerator == "gpu" else "gloo"
    hook = sys.excepthook  # Torch wraps it anew each time.
    distributed.init_process_group(backend, store=store, rank=rank, world_size=settings.ranks)
    sys.excepthook = hook
    _lines.append(distributed.new_group(backend="gloo", timeout=_PATIENCE))


def _leave() -> None:
    _lines.clear()
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _is_lost_rank(error: Exception) -> bool:
    return isinstance(error, distributed.DistError) or (type(error) is RuntimeError and "gloo" in str(error))


def _slurm_store(settings: config.Trainer, rank: int) -> distributed.Store:
    slurm = SLURMEnvironment()
    return distributed.TCPStore(slurm.main_address, slurm.main_port, settings.ranks, is_master=rank == 0)


def _spawn(settings: config.Trainer, stack: ExitStack) -> distributed.Store:
    """In sessions of their own, so that Ctrl-C reaches the first rank alone."""
    meeting = stack.enter_context(temporary(Path(mkdtemp(prefix="cemt-")))) / "meeting"
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    children = []
    for rank in range(1, settings.ranks):
        child = subprocess.Popen(command, 0, None, pipe, pipe, env=environment, start_new_session=True)
        stack.enter_context(child)
        stack.callback(child.kill)
        assert child.stdin and child.stdout
        pickle.dump((settings, rank, str(meeting)), child.stdin)
        children.append(child.stdout)
    if not all(output.read(1) for output in children):
        raise ChildProcessError("A rank was killed as it started. Check the free memory.")
    return distributed.FileStore(str(meeting))


def _spawned() -> None:
    """The first rank writes what to be, and holds the pipe open for as long as it lives."""

    def end_with_the_first() -> None:
        os.read(0, 1)
        os._exit(1)

    settings, rank, meeting = pickle.load(sys.stdin.buffer)
    Thread(target=end_with_the_first, daemon=True).start()
    try:
        os.write(1, b".")
        os.dup2(2, 1)
        follow(settings, rank, distributed.FileStore(meeting))
    finally:
        os._exit(0)  # The first rank tells of any failure.


if __name__ == "__main__":
    _spawned()
