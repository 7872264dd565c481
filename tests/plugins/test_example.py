"""The example plug-in, installed with pip and run as users run it.

It is installed only for the commands in subprocesses. This process stands for a user who lacks it.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

import cemt
from support.paths import ROOT
from support.runs import TRAIN

LORRY = "Le camion est arrivé. => The lorry has arrived. => The truck arrives.\n"


def run(site, *arguments):
    """Run cemt beside the folder `site`, with the packages in it."""
    path = os.pathsep.join([str(site), str(ROOT)])
    command = [sys.executable, "-m", "cemt", *map(str, arguments)]
    return subprocess.run(
        command, cwd=site.parent, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("plugin")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT / "examples/plugin"], check=True)
    (folder / "lorry.txt").write_text(LORRY)
    return folder / "site"


@pytest.fixture(scope="module")
def model(site):
    """Trained on the plug-in's format and measure, with its feature and its network."""
    rows = [(record["source"], record["hypotheses"][0]["text"], record["references"][0]) for record in TRAIN]
    (site.parent / "train.txt").write_text("".join(" => ".join(row) + "\n" for row in rows))
    settings = ["data=files", "data.train.hypotheses=train.txt", "level=word", "correctness/word=stem"]
    settings += [
        "model=custom",
        "+model.network._target_=cemt_demo.network.Window",
        "+model.network.hidden=4",
    ]
    finished = run(site, "train", *settings, "trainer.max_epochs=3", "hydra.run.dir=run")
    assert finished.returncode == 0, finished.stderr
    return site.parent / "run/model"


def test_the_model_records_each_part(model):
    saved = (model / "model.json").read_text()
    assert all(part in saved for part in ('"vowels"', "cemt_demo.network.Window", "same first four letters"))


def test_scoring_uses_the_network_the_format_and_the_check(site, model):
    finished = run(site, "score", model, "--hypotheses", "lorry.txt")
    assert finished.returncode == 0, finished.stderr
    record = json.loads(finished.stdout)
    assert [finding["kind"] for finding in record["findings"]] == ["term"]
    assert [word["text"] for word in record["words"] if word["p_correct"] <= 0.05] == ["lorry"]


def test_the_check_needs_no_model(site):
    finished = run(site, "check", "--hypotheses", "lorry.txt")
    assert finished.returncode == 3 and "Write truck, not lorry." in finished.stdout


def test_without_the_plugin_the_model_is_refused_though_its_module_could_be_imported(model, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")
    with pytest.raises(cemt.InputError, match="--plugin cemt_demo"):
        cemt.load(model)
    assert "cemt_demo" not in sys.modules


def test_another_version_of_the_feature_is_refused(site, model, tmp_path):
    """The module is not installed here, but named."""
    module = shutil.copytree(site / "cemt_demo", tmp_path / "cemt_demo") / "__init__.py"
    module.write_text(module.read_text().replace("version=1", "version=20"))
    options = "--plugin", "cemt_demo.network", "--hypotheses", site.parent / "lorry.txt"
    finished = run(tmp_path / "nothing", "score", model, *options)
    [message] = finished.stderr.splitlines()
    assert finished.returncode == 1 and "vowels" in message and "version" in message and "20" in message
