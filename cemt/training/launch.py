"""Starting a run on one device, or on several.

A run has many fits, so its ranks start once, through Lightning's Fabric, and not for each fit. Every rank
then runs the same code and meets the others in each fit, under DDP. Only rank 0 prints, tests and writes.
"""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from threading import Event, Thread
from typing import Literal

import torch
from lightning_fabric import Fabric
from lightning_fabric.strategies import DDPStrategy
from torch import distributed
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from cemt import plugins
from cemt.console import console, say_error
from cemt.errors import InputError
from cemt.training.config import Config, TrainerConfig
from cemt.training.folder import claim
from cemt.training.lightning.devices import (
    cluster_environment,
    from_first_rank,
    rank,
    resolved,
    started_as_ranks,
    world_size,
)
from cemt.training.lightning.trainer import Fitter, quiet

Work = Callable[[Config, Path], None]

_TIMEOUT = timedelta(days=30)  # The others wait while rank 0 tests. A dead rank is noticed by other means.
_GRACE_SECONDS = 10  # Slurm may be killing every task in order to requeue the job, which is no failure.
_LOST_RANK = "A rank was killed or has failed. The run can be resumed."


def launch(work: Work, config: Config, folder: Path, settings_text: str) -> None:
    """Check the trainer's settings, claim the folder, and call `work` on every rank."""
    config = replace(config, trainer=resolved(config.trainer))
    with quiet():
        Fitter(config, folder, "").trainer()  # What Lightning refuses is found before any work is done.
    if started_as_ranks(config.trainer):
        _run_as_task(work, config, folder, settings_text)
        return
    with claim(folder, settings_text) as claimed:
        (_spawn if world_size(config.trainer) > 1 else _call)(work, config, claimed)


def _call(work: Work, config: Config, folder: Path) -> None:
    console.quiet |= rank() > 0
    work(config, folder)


class _QuietDDP(DDPStrategy):
    """Joins the ranks without announcing each. A spawned one has not yet run any code of cemt's."""

    def setup_environment(self) -> None:
        with quiet():
            super().setup_environment()


def _fabric(settings: TrainerConfig, start_method: Literal["popen", "spawn"]) -> Fabric:
    strategy = _QuietDDP(
        cluster_environment=cluster_environment(settings), timeout=_TIMEOUT, start_method=start_method
    )
    return Fabric(
        accelerator=settings.accelerator,
        devices=settings.devices,
        num_nodes=settings.num_nodes,
        strategy=strategy,
    )


def _spawn(work: Work, config: Config, folder: Path) -> None:
    """Run the ranks as child processes. If one dies, torch ends the others at once, whatever their backend.

    Lightning's default launcher would run the command line again for each rank, and with it a whole sweep.
    """
    errors: SimpleQueue[Exception] = multiprocessing.get_context("spawn").SimpleQueue()
    try:
        with quiet():
            _fabric(config.trainer, "spawn").launch(partial(_run_as_child, work, config, folder, errors))
    except (ProcessExitedException, ProcessRaisedException) as error:
        if not errors.empty():
            raise errors.get() from None
        if isinstance(error, ProcessRaisedException) and not _is_lost_rank(error):
            raise
        raise ChildProcessError(_LOST_RANK) from None


def _run_as_child(
    work: Work, config: Config, folder: Path, errors: "SimpleQueue[Exception]", _: Fabric
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # It comes with Ctrl-C, and when the parent dies.
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        return
    try:
        plugins.load(config.plugins)
        _call(work, config, folder)
    except (InputError, OSError, MemoryError) as error:
        errors.put(error)  # The parent reports the first.
        os._exit(1)


def _run_as_task(work: Work, config: Config, folder: Path, settings_text: str) -> None:
    """Run as one of the processes that srun or torchrun has started. Each has made up a folder of its own."""
    with quiet():
        _fabric(config.trainer, "popen").launch()
    try:
        with _ending_together(), ExitStack() as stack:
            _call(work, config, from_first_rank(lambda: stack.enter_context(claim(folder, settings_text))))
    except RuntimeError as error:
        if not _is_lost_rank(error):
            raise
        time.sleep(_GRACE_SECONDS)
        raise ChildProcessError(_LOST_RANK) from None
    finally:
        distributed.destroy_process_group()


def _is_lost_rank(error: Exception) -> bool:
    return (
        isinstance(error, distributed.DistError) or "gloo" in str(error).strip().rpartition("\n")[2].lower()
    )


@contextmanager
def _ending_together() -> Iterator[None]:
    """End this process soon after any other rank dies or fails.

    NCCL would wait for a dead rank until its timeout, and srun by default lets the other tasks run on. So a
    thread of each rank meets the others every second over gloo, which notices a closed socket at once.
    """
    group = distributed.new_group(backend="gloo", timeout=_TIMEOUT)
    ended, failed = Event(), Event()

    def watch() -> None:
        try:
            running, failures = 1, 0
            while running and not failures:
                states = torch.tensor([not ended.wait(1), failed.is_set()], dtype=torch.int64)
                distributed.all_reduce(states, group=group)
                running, failures = states.tolist()
        except RuntimeError:
            pass
        if not ended.wait(_GRACE_SECONDS):
            say_error(ChildProcessError(_LOST_RANK))
            os._exit(1)

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except BaseException:
        failed.set()
        raise
    finally:
        ended.set()
        watcher.join()
