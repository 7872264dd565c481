"""DDP, with CPU processes."""

import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import cemt
from cemt.models.networks.bank import Member
from support.banks import fit_bank
from support.jobs import DDP, SMALL, is_running, results, train
from support.jobs import here as here
from support.paths import ROOT

FAULT = "+callbacks.fault._target_=support.outside.Fault"


def outputs(folder, level):
    return pq.read_table(f"{folder}/predictions/{level}.parquet")["p_correct"].to_numpy()


def test_a_sweep_on_two_ranks_learns_what_one_process_does(here):
    """Some batches of 25 rows cannot be shared evenly. A GRU's batch of one sentence leaves a rank none."""
    settings = "model.batch_size=25", "trainer.max_epochs=2", "+trainer.limit_train_batches=30"
    (here / "conf/model").mkdir(parents=True)
    (here / "conf/model/steady.yaml").write_text("defaults: [gru]\nnetwork: {dropout: 0}\n")
    sweep = "-m", "model=mlp,steady", "hydra.sweep.dir=sweep", "--config-dir=conf"
    command = [sys.executable, ROOT / "train.py", *SMALL, *DDP, *settings, *sweep]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    printed = done.stdout + done.stderr
    assert printed.count("source sentences") == printed.count("The model is saved") == 2
    assert "Warning" not in printed and len(list(here.glob("sweep/0*/tensorboard/word/events*"))) == 1
    for job, model in ("0_model=mlp", []), ("1_model=steady", ["model=gru", "model.network.dropout=0"]):
        alone = cemt.train([*SMALL, *settings, *model])
        for level in "sentence", "word":
            np.testing.assert_allclose(
                outputs(f"sweep/{job}", level), outputs(alone.folder, level), atol=1e-3
            )
        assert cemt.load(f"sweep/{job}/model").model.correctness == alone.estimator.model.correctness


@pytest.mark.parametrize(("kill", "message"), [(True, "A rank was killed"), (False, "No space left")])
def test_a_rank_that_fails_ends_the_run_with_one_message(here, capfd, kill, message):
    fault = FAULT, f"+callbacks.fault.kill={kill}", "+callbacks.fault.stuck=true"
    assert train(*DDP, *fault, "level=word", "hydra.run.dir=run") == 1
    _, error = capfd.readouterr().err.splitlines()
    assert error.startswith("Error:") and message in error and (here / "run/config.yaml").exists()
    assert not is_running((here / "rank-0").read_text()) and not results("run")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([*DDP, "trainer.num_nodes=2"], "hydra/launcher=slurm"),
        (["trainer=ddp", "trainer.devices=99"], "99 CUDA GPUs"),
    ],
)
def test_devices_that_are_not_there_are_refused(here, capsys, settings, message):
    assert train(*settings, "hydra.run.dir=run") == 1
    assert message in capsys.readouterr().err and not (here / "run").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_a_gpu_trains_as_the_cpu_does(tmp_path):
    x = np.random.default_rng(0).normal(size=(6000, 4))
    rows = np.c_[x[:, :3], x[:, 0] + x[:, 3] > 0]
    [(on_gpu, _)], [(on_cpu, _)] = (
        fit_bank(
            tmp_path / name,
            rows[:5000],
            rows[5000:],
            [Member(range(3), 4)],
            f"trainer={name}",
            "trainer.max_epochs=1",
        )
        for name in ("gpu", "default")
    )
    np.testing.assert_allclose(on_gpu.weight, on_cpu.weight, atol=3e-3)
