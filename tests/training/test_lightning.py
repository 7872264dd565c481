"""Lightning as its users know it: the Trainer's arguments, callbacks, loggers, optimisers and schedulers."""

import csv

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cemt
from support.jobs import SMALL, results, train
from support.jobs import here as here
from support.outside import Spy

SPY = "+callbacks.spy._target_=support.outside.Spy"


def spied(*settings):
    """A run of one word model, and what a callback saw of its fit."""
    Spy.fits.clear()
    run = cemt.train([*SMALL, "level=word", SPY, *settings])
    [fit] = Spy.fits
    return run, fit


def test_the_logged_loss_is_the_epochs_mean_and_the_rate_is_the_configured_one(here):
    run, fit = spied("model.learning_rate=0.007")
    assert fit["rates"][0] == 0.007 > fit["rates"][1] > 0 and isinstance(fit["optimizer"], torch.optim.Adam)
    means = [
        np.mean([loss for at, losses in fit["losses"] if at == epoch for loss in losses])
        for epoch in range(4)
    ]
    events = EventAccumulator(str(run.folder / "tensorboard/word")).Reload()
    assert [event.value for event in events.Scalars("train/loss")] == pytest.approx(means, rel=1e-4)
    assert [logged["train/loss"] for logged in fit["logged"]] == pytest.approx(means, rel=1e-4)
    assert {"val/loss", "val/iroc", "val/nce", "val/cer"} <= set(events.Tags()["scalars"])
    table = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    for tag in "hp_metric", "val/word/loss":
        assert table.Scalars(tag)[0].value == pytest.approx(run.validation_loss)


def test_a_fast_dev_run_takes_one_batch_and_still_saves_a_model(here):
    run, fit = spied("+trainer.fast_dev_run=true")
    assert len(fit["rates"]) == 1 and (run.folder / "model/model.json").exists()


def test_the_trainer_gets_any_of_its_arguments(here):
    settings = (
        "gradient_clip_val=0.5",
        "accumulate_grad_batches=2",
        "limit_train_batches=6",
        "num_sanity_val_steps=1",
    )
    _, fit = spied(
        "trainer.accelerator=auto", "trainer.devices=auto", *(f"+trainer.{key}" for key in settings)
    )
    assert fit["trainer"].gradient_clip_val == 0.5 and fit["trainer"].global_step == 4 * 3


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["model.optimizer=adamw", "model.hidden=64"], torch.optim.AdamW),
        (
            ["+model.optimizer._target_=torch.optim.RMSprop", "+model.optimizer.momentum=0.5"],
            torch.optim.RMSprop,
        ),
    ],
)
def test_optimisers_and_schedulers(here, settings, expected):
    scheduler = "+model.scheduler={_target_:torch.optim.lr_scheduler.ExponentialLR,gamma:0.5}"
    _, fit = spied(*settings, scheduler, "model.learning_rate=0.008")
    assert type(fit["optimizer"]) is expected
    assert sorted(set(fit["rates"]), reverse=True) == pytest.approx([0.008, 0.004, 0.002, 0.001])


def test_the_last_steps_and_averaged_weights_are_what_is_saved(here):
    def loss(*settings):
        return spied("trainer.max_epochs=-1", *settings)[0].validation_loss

    clipped = "+trainer.gradient_clip_val=1", "+trainer.precision=bf16-mixed"
    averaged = "+callbacks.ema={_target_:pytorch_lightning.callbacks.EMAWeightAveraging,decay:0.9}"
    steps = "+trainer.max_steps=40"
    assert (
        len({loss("+trainer.max_steps=30"), loss(steps), loss(steps, averaged), loss(steps, *clipped)}) == 4
    )


def test_a_refused_run_leaves_no_weights_to_the_next(here):
    assert (
        train("+trainer.limit_train_batches=1", "correctness.sentence.threshold=1", "hydra.run.dir=run") == 1
    )
    assert train("hydra.run.dir=run") == train("hydra.run.dir=fresh") == 0 and results("run") == results(
        "fresh"
    )


def test_training_stops_early_and_keeps_the_best_epoch(here):
    """With so high a rate and no penalty, the few training sentences are soon learnt by heart."""
    settings = "features=all", "model.regularisation=0", "trainer.max_epochs=30", "trainer.patience=2"
    run, fit = spied(*settings, "model.learning_rate=0.1")
    irocs, losses = ([logged[name] for logged in fit["logged"]] for name in ("val/iroc", "val/loss"))
    assert len(losses) < 30 and min(losses) < losses[-1]
    kept = np.abs(np.array(irocs) - run.metrics["word"]["validation"]["iroc"]).argmin()
    assert irocs[kept] == pytest.approx(run.metrics["word"]["validation"]["iroc"], abs=1e-4)
    assert kept >= 2 and losses[kept] < min(losses[2:]) + 0.5 / 20  # the noise of four short sentences


@pytest.mark.parametrize("logger", ["logger=csv", "logger._target_=pytorch_lightning.loggers.CSVLogger"])
def test_another_logger(here, logger):
    monitor = "+callbacks.rate._target_=pytorch_lightning.callbacks.LearningRateMonitor"
    run, fit = spied(logger, monitor)
    with (run.folder / "logs/word/version_0/metrics.csv").open() as stream:
        losses = [float(row["val/loss"]) for row in csv.DictReader(stream) if row["val/loss"]]
    assert losses == pytest.approx([logged["val/loss"] for logged in fit["logged"]])
    assert not (run.folder / "tensorboard").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("+trainer.fast_dev=true", "Did you mean trainer.fast_dev_run?"),
        ("trainer.fast_dev_run=true", "+trainer.fast_dev_run"),
        ("+trainer.precision=7", "Lightning refuses"),
        ("trainer.accelerator=abacus", "Lightning refuses"),
        ("trainer.devices=0", "trainer.devices must be"),
        ("+callbacks.mine._target_=absent.Mine", "callbacks.mine._target_=absent.Mine cannot be imported"),
        ("+callbacks.mine._target_=support.outside.Absent", "support.outside has no Absent"),
        ("+callbacks.mine._target_=collections.Counter", "is no pytorch_lightning.Callback"),
        ("+callbacks.mine={_target_:support.outside.Spy,size:1}", "callbacks.mine cannot be built"),
        ("+callbacks.mine.size=1", "needs a class"),
        ("+callbacks.stop={_target_:pytorch_lightning.callbacks.EarlyStopping,monitor:loss}", "val/loss"),
        ("+trainer.barebones=true", "Leave it out"),
        ("model.optimizer=newton", "adam, adamw, sgd"),
        ("+model.optimizer={_target_:torch.optim.SGD,size:1}", "model.optimizer cannot be built"),
        ("model.bins=5", "model=mlp does not use model.bins"),
        ("+model.size=5", "size"),
    ],
)
def test_a_wrong_setting_is_one_message_and_leaves_nothing(here, capsys, setting, message):
    assert train(setting, "hydra.run.dir=run") == 1
    assert message in " ".join(capsys.readouterr().err.split()) and not list(here.glob("run/*"))
