"""Hydra as its users know it, and training from Python."""

import json

import hydra
import pyarrow.parquet as pq
import pytest
from hydra.core.global_hydra import GlobalHydra
from hydra.experimental.callback import Callback
from sklearn.metrics import log_loss

import cemt
from cemt.features import FAMILIES
from cemt.training.config.parsing import CONF, config_of
from support.jobs import LISTS, SMALL, train
from support.jobs import here as here
from support.runs import cli

NEEDS = {
    "data=files": ["data.train.hypotheses=lists.jsonl"],
    "data=mlqe_pe": ["data.pair=ro-en"],
    "experiment=multilingual": ["data.train.hypotheses=lists.jsonl"],
    "model=custom": ["+model.network._target_=my_module.Net"],
}
OPTIONS = [
    f"{path.parent.relative_to(CONF).as_posix()}={path.stem}"
    for path in sorted(CONF.glob("*/**/*.yaml"))
    if "hydra" not in path.parts[-3:]
]


@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_composes(option):
    config, (group, _, name) = config_of([option, *NEEDS.get(option, [])]), option.partition("=")
    assert group != "model" or config.model.kind == name
    assert not group.startswith("correctness/") or config.measure(group.partition("/")[2]) == name


def test_a_sweeper_gets_each_jobs_validation_loss(here, monkeypatch):
    returned = []
    monkeypatch.setattr(
        Callback, "on_job_end", lambda *_, job_return, **__: returned.append(job_return.return_value)
    )
    sweep = "-m", "model=mlp,naive_bayes", "model.hidden=2", "model.bins=4", "hydra.sweep.dir=sweep"
    for _ in range(2):  # The second time, the jobs have finished already.
        assert train(*sweep) == 0
    expected = []
    for path in sorted(here.glob("sweep/*/metrics.json")):
        metrics = json.loads(path.read_text())
        expected.append(
            (metrics["sentence"]["validation"]["loss"] + metrics["word"]["validation"]["loss"]) / 2
        )
    assert len(set(expected)) == 2 and returned[::2] == pytest.approx(expected * 2)


def test_a_run_from_python_gives_its_model_and_its_loss_on_the_validation_data(here):
    lines = LISTS.splitlines(keepends=True)
    (here / "train.jsonl").write_bytes(b"".join(lines[:30]))
    (here / "val.jsonl").write_bytes(b"".join(lines[30:]))
    files = "data.train.hypotheses=train.jsonl", "data.val.hypotheses=val.jsonl"
    with hydra.initialize_config_dir(str(here), version_base="1.3"):  # as in the caller's own application
        callers = GlobalHydra.instance().hydra
        run = cemt.train([*SMALL, *files, "level=word", "data.top=1", "+trainer.limit_train_batches=3"])
        assert GlobalHydra.instance().hydra is callers
    assert run.folder.parent == here / "outputs"
    assert run.metrics == json.loads((run.folder / "metrics.json").read_text())
    assert (
        cli("evaluate", run.folder / "model", "--hypotheses=val.jsonl", "--output=val", "--ignore=number")
        == 0
    )
    rows = pq.read_table("val/predictions/word.parquet").to_pydict()
    assert run.validation_loss == pytest.approx(log_loss(rows["label"], rows["p_correct"]))
    assert run.estimator.model.top == 1


@pytest.mark.parametrize("settings", [["-m", "seed=0,1"], ["seed=0,1"], ["sed=1"], ["data=files"]])
def test_wrong_settings_from_python_raise_an_input_error(here, settings):
    with pytest.raises(cemt.InputError):
        cemt.train(settings)
    assert not (here / "outputs").exists()


def test_a_run_does_not_get_the_features_of_an_earlier_runs_plug_in(here):
    (here / "earlier_features.py").write_text(
        "from cemt.extend import family\n"
        "@family('word', 'target', {'earlier': 'the position'})\n"
        "def earlier(context):\n"
        "    return {'earlier': context.batch.hypotheses.positions}\n"
    )
    before, settings = list(FAMILIES), [*SMALL, "level=word", "features=target", "trainer.max_epochs=1"]
    try:
        runs = [
            cemt.train([*settings, f"plugins=[{name}]"])
            for name in ("earlier_features", "", "earlier_features")
        ]
    finally:
        FAMILIES[:] = before
    assert ["earlier" in run.metrics["word"]["features"] for run in runs] == [True, False, True]
