"""Runs that are killed, starved or crowded. Each is forked from a process that has made the imports."""

import multiprocessing
import os
import random
import resource
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cemt.__main__ import run as run_cemt
from support.jobs import DDP, LISTS, SMALL, computed_once, is_running, notes, results, train, wait_for, watch
from support.jobs import here as here

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["cemt.cli", "cemt.training.app", "cemt.training.run", "torch._dynamo", "pytest"]
)
KILLS = int(os.environ.get("CEMT_KILLS", 3))


def _run(folder, settings, watching, largest_file):
    os.chdir(folder)
    os.dup2(os.open("errors", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    watch(**watching)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run_cemt(["train", *SMALL, *settings])


@pytest.fixture
def start(here):
    started = []

    def start(*settings, largest_file=None, **watching):
        started.append(FORKS.Process(target=_run, args=(here, settings, watching, largest_file)))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()


def status(process):
    process.join(300)
    return process.exitcode


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "lists.jsonl").write_bytes(LISTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        watch(patch.setattr)
        assert train("hydra.run.dir=run") == 0
    return folder / "run"


@pytest.fixture
def watched(here, monkeypatch):
    watch(monkeypatch.setattr)


def curve(run, level):
    events = EventAccumulator(f"{run}/tensorboard/{level}").Reload()
    return [(event.step, event.value) for event in events.Scalars("val/loss")]


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_resumes_from_its_last_epoch(start, watched, undisturbed, end):
    run = start("hydra.run.dir=run", pause=6)
    wait_for(lambda: notes("paused"))
    os.kill(run.pid, end)
    assert status(run) == -end
    assert [
        torch.load(file, weights_only=True)["epoch"] >= 1 for file in Path("run/.checkpoints").iterdir()
    ] == [True, True]
    # TensorBoard reads event files by their names' whole seconds and then process ids. This process has made
    # its imports and has the lower id, so it could resume within the second.
    time.sleep(1)
    assert train("hydra.run.dir=run") == 0 and results("run") == results(undisturbed)
    assert [epoch for _, epoch in notes("epochs")] == list("12341234") and computed_once()
    assert all(curve("run", level) == curve(undisturbed, level) for level in ("word", "sentence"))
    assert not list(Path("run").glob(".*"))


@pytest.mark.parametrize(
    "settings",
    [
        ["hydra.run.dir=a"],
        ["-m", "seed=0,1", "hydra.sweep.dir=a"],
        [*DDP, "plugins=[support.pausing]", "hydra.run.dir=a"],
    ],
)
def test_ctrl_c_stops_every_process_and_says_how_to_resume(here, start, settings):
    run = start(*settings, pause=None if "trainer=ddp" in settings else 2)
    wait_for(lambda: notes("paused"))
    ranks = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    os.kill(run.pid, signal.SIGINT)
    assert status(run) == -signal.SIGINT and (len(ranks) >= 2) == ("trainer=ddp" in settings)
    wait_for(lambda: not any(map(is_running, ranks)))
    assert notes("errors")[1:] == [f"Stopped. To resume, give the same command with {settings[-1]}".split()]
    [config] = here.glob("a/**/config.yaml")
    assert [path.name for path in config.parent.glob(".*")] == [".checkpoints"]


def test_a_checkpoint_that_is_damaged_or_of_other_data_is_not_used(here, watched, undisturbed, monkeypatch):
    def stopped(run):
        with monkeypatch.context() as patch:
            patch.setattr("cemt.training.run.write_results", lambda *_: sys.exit(9))
            assert train(f"hydra.run.dir={run}") == 9

    (here / "lists.jsonl").write_bytes(LISTS.replace(b" the ", b" a "))
    stopped("changed")
    (here / "lists.jsonl").write_bytes(LISTS)
    stopped("damaged")
    for file in here.glob("damaged/.checkpoints/*"):
        file.write_bytes(file.read_bytes()[:-5])
    for run in "changed", "damaged":
        assert train(f"hydra.run.dir={run}") == 0 and results(run) == results(undisturbed)


def test_a_network_with_dropout_resumes_too_and_one_that_had_stopped_trains_no_more(here, monkeypatch):
    settings = "model=gru", "trainer.max_epochs=12", "trainer.patience=1", "model.learning_rate=0.1"
    watch(monkeypatch.setattr)
    assert train(*settings, "hydra.run.dir=unbroken") == 0
    epochs = notes("epochs")
    assert 2 < len(epochs) < 24
    (here / "epochs").unlink()
    for method, stops in ("ResumeCheckpoint.on_train_epoch_start", 2), ("KeepBestWeights.on_fit_end", 1):
        calls = iter(range(stops - 1, -1, -1))
        with monkeypatch.context() as patch:
            patch.setattr(
                f"cemt.training.lightning.callbacks.{method}",
                lambda *_, calls=calls: next(calls) or sys.exit(9),
            )
            assert train(*settings, "hydra.run.dir=run") == 9
    assert train(*settings, "hydra.run.dir=run") == 0
    assert results("run") == results("unbroken") and notes("epochs") == epochs


def test_a_run_may_be_killed_at_any_moment(start, watched, undisturbed):
    """Each has an empty store of its own, beside a finished run."""
    earlier = start("hydra.run.dir=earlier")
    begun = time.monotonic()
    assert status(earlier) == 0
    length, moments = time.monotonic() - begun, random.Random(0)
    for n in range(KILLS):
        settings = f"hydra.run.dir=run{n}", f"cache_dir=store{n}"
        run = start(*settings)
        time.sleep(length * (n + moments.random()) / KILLS)
        run.kill()
        run.join()
        if not Path(f"run{n}/metrics.json").exists():
            assert train(*settings) == 0 and not list(Path(f"run{n}").glob(".*"))
        assert results(f"run{n}") == results("earlier") == results(undisturbed)


@pytest.mark.parametrize("largest_file", [20_000, 50_000])
def test_a_full_disk_gives_one_message_and_harms_nothing(here, start, watched, undisturbed, largest_file):
    assert status(start("hydra.run.dir=run", largest_file=largest_file)) == 1
    errors = (here / "errors").read_text()
    assert errors.count("Error:") == 1 and "free space" in errors and "Traceback" not in errors
    assert train("hydra.run.dir=run") == 0 and results("run") == results(undisturbed)


def test_eight_runs_on_an_empty_store_share_the_work_and_agree(start, undisturbed):
    runs = [start(f"hydra.run.dir=run{n}", together=3) for n in range(8)]
    assert list(map(status, runs)) == [0] * 8 and len(computed_once()) >= 3
    assert all(results(f"run{n}") == results(undisturbed) for n in range(8))


def test_jobs_fill_the_store_for_a_run_which_then_extracts_nothing(here, watched):
    settings = (
        "model.heads=all",
        "features=all",
        "features.include=[model1,list_rank,frequency_any,logprob_mean,*length*]",
        "data.folds=2",
        "trainer.max_epochs=1",
    )
    assert train(*settings, "extraction=only", "extraction.jobs=3", "extraction.job=1") == 0
    one_part = len(notes("computed"))
    assert train(*settings, "extraction=only", "extraction.jobs=3") == 0
    assert 0.15 < one_part / len(notes("computed")) < 0.5
    entries = set(here.glob("store/*/*.arrow"))
    assert train(*settings, "hydra.run.dir=run") == 0
    assert computed_once() and set(here.glob("store/*/*.arrow")) == entries


def test_a_sweep_resumes_its_unfinished_jobs_and_extracts_nothing_again(here, watched, capsys):
    sweep = "level=word", "model.hidden=0,2", "hydra.sweep.dir=sweep", "-m"
    assert train(*sweep) == 0
    before, computed = results("sweep/1_model.hidden=2"), notes("computed")
    (here / "sweep/1_model.hidden=2/metrics.json").unlink()
    assert train(*sweep) == 0 and capsys.readouterr().err.count("has finished already") == 1
    assert results("sweep/1_model.hidden=2") == before and notes("computed") == computed
    assert train(*sweep, "seed=1") == 1 and results("sweep/1_model.hidden=2") == before


@pytest.mark.parametrize("form", ["a=b", "a,b", "é", "lists (1)", 'it\'s "é"', "[x=1, é]"])
def test_the_error_shows_the_quotes_that_a_path_needs(here, capsys, monkeypatch, form):
    seen = []
    for name in form, "x=1", "é":
        (here / name).touch()
    monkeypatch.setattr("cemt.training.run.run", lambda config, _: seen.append(config.data.train.hypotheses))
    assert train(f"data.train.hypotheses={form}") == 1
    [remedy] = shlex.split(capsys.readouterr().err.rpartition(": ")[2])
    assert train(remedy) == 0 and seen == [["x=1", "é"] if "[" in form else form]


def test_odd_paths_work(here):
    (here / "lists.jsonl").rename("l é,=.jsonl")
    paths = 'data.train.hypotheses="l é,=.jsonl"', 'cache_dir="s é,="', "hydra.run.dir=my run"
    assert train("level=word", *paths) == 0 and results("my run") and (here / "s é,=").is_dir()
