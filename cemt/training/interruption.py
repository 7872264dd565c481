"""What Ctrl-C does beside ending the process: it cancels a sweep's Slurm jobs, and says how to resume."""

import os
import subprocess
from functools import partial
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from cemt.console import printable
from cemt.interrupt import ctrl_c_callbacks
from cemt.training.quoting import quoted


class Interruption(Callback):
    """A Hydra callback. Hydra calls it where the command was typed, before any job."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        ctrl_c_callbacks[:] = [partial(_tell, "hydra.run.dir", config.hydra.run.dir)]

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        ctrl_c_callbacks[:] = [partial(_tell, "hydra.sweep.dir", config.hydra.sweep.dir)]
        if (launcher := config.hydra.launcher)._target_.endswith("SlurmLauncher"):
            ctrl_c_callbacks.append(partial(subprocess.run, ["scancel", "--me", f"--name={launcher.name}"]))


def _tell(key: str, folder: object) -> None:
    """Say how to resume. This bypasses the console, whose lock the interrupted thread may hold."""
    os.write(
        2, printable(f"Stopped. To resume, give the same command with {quoted(key, str(folder))}\n").encode()
    )
