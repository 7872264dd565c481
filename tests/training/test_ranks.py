"""DDP, with CPU processes."""

import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from sklearn.metrics import log_loss, roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cemt.models.bank import Member
from cemt.models.bayes import Coder
from cemt.models.naive_bayes import NaiveBayes
from cemt.store.random_cache import OnCard, RandomCache
from cemt.training import config, ranks
from cemt.training.trainer import count_rows, train_bank
from support.jobs import DDP, SMALL, results, train
from support.jobs import here as here
from support.paths import ROOT
from support.rows import on_disk

THREE = config.Trainer(devices=3, max_epochs=6, patience=1)
ALONE = config.Trainer(max_epochs=6, patience=1)


def rows(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 4))
    return np.c_[x[:, :3], x[:, 0] + x[:, 3] > np.median(x[:, 0] + x[:, 3])]


def fitted(folder, settings, size, val_size, batch_size=None, regression=False):
    """The best epoch, and the validation curves."""
    data = on_disk(folder / "train", rows(size, 0)), on_disk(folder / "val", rows(val_size, 1))
    mlp, members = (
        config.Model(batch_size=batch_size, learning_rate=0.05),
        [Member(range(3), 3, 4, 0.01, 0.5)],
    )
    [best] = train_bank(members, 3, *data, mlp, settings, 0, regression=regression, logs=folder / "logs")
    events = EventAccumulator(str(folder / "logs")).Reload()
    tags = [tag for tag in events.Tags()["scalars"] if tag.startswith("val/")]
    return best, {tag: [event.value for event in events.Scalars(tag)] for tag in tags}


def counted(folder, settings, size):
    """How often each row is seen."""
    module = NaiveBayes({"row": Coder(np.arange(size - 1))}, 0.5)
    count_rows(module, on_disk(folder, np.c_[np.arange(size), np.ones(size)]), settings)
    return module.counts[1::2].tolist()


def test_three_ranks_do_what_one_does_whatever_their_shares(tmp_path_factory):
    """Where a batch holds all the rows, their order does not matter. Of two rows, one rank has none."""
    folder = partial(tmp_path_factory.mktemp, "rows")
    cases = [(100, 50, 999, False), (100, 50, 999, True), (2, 2, 999, False)]
    expected = [fitted(folder(), ALONE, *case) for case in cases]
    uneven = {case: fitted(folder(), ALONE, *case)[0].loss for case in [(25, 100, 3), (193, 100, 24)]}
    with ranks.lead(THREE):
        for size in 2, 50_000:
            assert counted(folder(), THREE, size) == [1] * size
        for case, (alone, curves) in zip(cases, expected, strict=True):
            best, own = fitted(folder(), THREE, *case)
            assert best.epoch == alone.epoch
            np.testing.assert_allclose(best.network.weight, alone.network.weight, atol=1e-3)
            assert own == {tag: pytest.approx(values, abs=1e-3) for tag, values in curves.items()}
        for case, loss in uneven.items():
            assert fitted(folder(), THREE, *case)[0].loss == pytest.approx(loss, abs=0.02)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (partial(int, "x"), "Rank 1 failed: invalid literal"),
        (partial(signal.raise_signal, signal.SIGKILL), "A rank was killed"),
    ],
)
def test_a_rank_that_fails_ends_the_run_with_one_message(here, monkeypatch, capfd, fault, message):
    monkeypatch.setattr("cemt.training.run.fill_with_ranks", lambda *_: ranks.order(fault))
    assert train(*DDP, "level=word", "hydra.run.dir=run") == 1
    _, error = capfd.readouterr().err.splitlines()
    assert error.startswith(f"Error: {message}") and (here / "run/config.yaml").exists()
    assert not torch.distributed.is_initialized()


def test_a_run_and_a_sweep_on_two_ranks(here):
    command = [sys.executable, ROOT / "train.py", *SMALL, *DDP, "hydra.run.dir=run"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    printed = done.stdout + done.stderr
    assert printed.count("source sentences") == printed.count("The model is saved") == 1
    assert "Warning" not in printed and len(list(here.glob("run/tensorboard/word/events*"))) == 1
    for level, figures in json.loads((here / "run/metrics.json").read_text()).items():
        written = pq.read_table(f"run/predictions/{level}.parquet").to_pydict()
        labels, baseline = written["label"], [np.mean(written["label"])] * figures["rows"]
        assert figures["iroc"] == pytest.approx(roc_auc_score(labels, written["p_correct"]))
        assert figures["nce"] == pytest.approx(
            1 - log_loss(labels, written["p_correct"]) / log_loss(labels, baseline), abs=1e-4
        )

    sweep = ["data.train.hypotheses=absent,lists.jsonl", "hydra.sweep.dir=sweep", "-m"]
    command = [Path(sys.executable).with_name("cemt"), "train", *SMALL, *DDP, *sweep]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("Error") == done.stderr.count("Cannot read absent") == 1
    [job] = here.glob("sweep/*/")
    assert results(job) == results("run")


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


def test_transfers_fit_the_card_and_change_no_batch(tmp_path, monkeypatch):
    """The CPU stands in for a card of which an eighth holds three batches."""
    cache, pinned, empty = RandomCache(on_disk(tmp_path, rows(70, 0)), 10, 30, 0), [], torch.empty
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (8 * 3 * 10 * 4 * 4, None))
    monkeypatch.setattr(torch, "empty", lambda *shape, pin_memory: pinned.append(shape[0]) or empty(shape))
    card = OnCard(cache, torch.device("cpu"))
    assert [own.tolist() for own in card] == [own.tolist() for own in cache] and pinned == [30, 30, 10]
    assert len(list(card)) == 7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@pytest.mark.parametrize("transfer", [1, 2**28])
def test_a_gpu_trains_as_the_cpu_does(tmp_path, monkeypatch, transfer):
    monkeypatch.setattr("cemt.store.random_cache._LARGEST_TRANSFER", transfer)
    on_gpu = config.Trainer("gpu", max_epochs=6, patience=1)
    _, curves = fitted(tmp_path / "gpu", on_gpu, 5000, 1000, 500)
    _, expected = fitted(tmp_path / "cpu", ALONE, 5000, 1000, 500)
    for tag, values in expected.items():
        assert curves[tag][:3] == pytest.approx(values[:3], abs=3e-3), tag
    assert counted(tmp_path, on_gpu, 50_000) == [1] * 50_000
