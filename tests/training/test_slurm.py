"""Sweeps on a real Slurm. `export SLURM_CONF=$(scripts/slurm.sh start)` gives one."""

import os
import signal
import subprocess
import sys

import pytest

from support.jobs import (
    DDP,
    SMALL,
    computed_once,
    is_running,
    needs_slurm,
    notes,
    results,
    train,
    wait_for,
    watch,
)
from support.jobs import here as here
from support.paths import ROOT

SLURM = "hydra/launcher=slurm"


@pytest.fixture
def launch(here):
    """Start a sweep whose jobs are watched."""
    started = []

    def launch(watching, *settings):
        watched = f"+hydra.callbacks.watch={{_target_:support.jobs.Watch,{watching}}}"
        command = [sys.executable, ROOT / "train.py", "-m", SLURM, watched, *SMALL, *settings]
        path = os.pathsep.join(map(str, [ROOT, ROOT / "tests"]))
        with (here / "printed").open("w") as out:
            started.append(
                subprocess.Popen(command, stdout=out, stderr=out, env=os.environ | {"PYTHONPATH": path})
            )
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()
    subprocess.run(["scancel", "--me"], check=True)


def queued():
    listed = subprocess.run(
        ["squeue", "--noheader", "--array", "--format=%i"], capture_output=True, text=True
    )
    return listed.stdout.split()


@needs_slurm
def test_an_array_shares_its_extraction_and_resumes_when_pre_empted(here, launch, monkeypatch):
    sweep = launch("pause:6,together:2", "model.hidden=3,-1,5", "hydra.sweep.dir=sweep")
    wait_for(lambda: len(notes("paused")) == 2)
    assert len({job.split("_")[0] for job in queued()}) == 1
    subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=8", "true"], check=True, timeout=120)
    assert sweep.wait(300) == 1
    printed = (here / "printed").read_text()
    assert "Error: model.hidden must be 0 or more, not -1." in printed and "Traceback" not in printed
    assert len(computed_once()) >= 2
    assert len(notes("epochs")) == len(set(map(tuple, notes("epochs")))) == 2 * 2 * 4

    watch(monkeypatch.setattr)
    assert train("model.hidden=5", "cache_dir=other", "hydra.run.dir=alone") == 0
    assert results("sweep/2_model.hidden=5") == results("alone")


@needs_slurm
def test_each_rank_is_a_task_and_a_job_that_times_out_resumes(here, launch):
    """Slurm sends USR2 before a job's time is up."""
    sweep = launch("pause:2,together:2", *DDP, "level=word", "hydra.sweep.dir=sweep")
    wait_for(lambda: notes("paused"))
    subprocess.run(["scancel", "--signal=USR2", *queued()], check=True)
    assert sweep.wait(300) == 0
    assert len(computed_once()) == 2 and [epoch for _, epoch in notes("epochs")] == list("1234")
    first, second = (log.read_text() for log in sorted(here.glob("sweep/slurm/*_log.err")))
    assert "goes on after epoch 2" in first and "source sentences" not in second
    assert "metrics.json" in results("sweep/0")


def under_srun(*settings):
    command = ["srun", "-n2", sys.executable, ROOT / "train.py", *SMALL, *DDP, "level=word", *settings]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "tests"]))}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=240)


@needs_slurm
def test_the_tasks_of_a_plain_srun_are_the_ranks_of_one_run(here):
    done = under_srun()
    assert done.returncode == 0 and done.stderr.count("source sentences") == 1, done.stderr
    [folder] = here.glob("outputs/*")
    assert "metrics.json" in results(folder)


@needs_slurm
def test_a_dead_task_ends_one_that_waits_for_it_as_under_nccl(here):
    done = under_srun("+callbacks.fault={_target_:support.outside.Fault,stuck:true}")
    assert done.returncode != 0 and "A rank was killed" in done.stderr and "Traceback" not in done.stderr
    assert not is_running((here / "rank-0").read_text())


@needs_slurm
def test_ctrl_c_cancels_the_jobs_of_that_sweep_alone(here, launch):
    other = subprocess.check_output(["sbatch", "--parsable", "--hold", "--wrap=true"], text=True).strip()
    sweep = launch("pause:1", "seed=0,1", "+hydra.launcher.additional_parameters.hold=true")
    wait_for(lambda: len(queued()) == 3)
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait(60) == -signal.SIGINT and queued() == [other]


@needs_slurm
def test_what_sbatch_refuses_is_one_message(here, capsys):
    assert train(SLURM, "hydra.launcher.partition=absent") == 1
    assert "Error: Slurm: sbatch: error: invalid partition" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("absent", "message"), [("find_spec", "pip install '.[slurm]'"), ("shutil.which", "login node")]
)
def test_the_launcher_names_what_it_lacks(here, monkeypatch, capsys, absent, message):
    monkeypatch.setattr(f"cemt.training.app.{absent}", lambda _: None)
    assert train("-m", SLURM) == 1 and message in capsys.readouterr().err
