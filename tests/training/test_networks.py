"""Networks other than the MLP: the GRU tagger, and a researcher's own."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
import torch

import cemt
from cemt.models.networks.gru import GRUTagger
from support.jobs import LISTS, SMALL, train
from support.jobs import here as here
from support.paths import ROOT
from support.runs import cli, read_jsonl

CUSTOM = "model=custom", "+model.network._target_=support.outside.Convolution"


def test_the_gru_reads_both_ways_and_ignores_padding():
    torch.manual_seed(0)
    network, features = GRUTagger(3, 4).eval(), torch.randn(2, 6, 3)
    mask = torch.arange(6) < torch.tensor([[6], [4]])
    logits = network(features, mask)
    torch.testing.assert_close(logits[1:, :4], network(features[1:, :4], mask[1:, :4]))
    features[:, 2] += 1
    assert (network(features, mask) != logits)[mask].all()


@pytest.mark.parametrize(
    "model", [["model=gru", "level=all", "features=all"], [*CUSTOM, "+model.network.width=5"]]
)
def test_a_saved_network_scores_as_it_was_tested_whatever_its_neighbours(here, model):
    run = cemt.train([*SMALL, *model, "trainer.max_epochs=2", "planted.share=0"])
    assert run.metrics["word"]["iroc"] > 0.6
    assert cli("score", run.folder / "model", "--hypotheses=lists.jsonl", "--all", "--output=all.jsonl") == 0
    records = {(record["id"], record["rank"]): record for record in read_jsonl(here / "all.jsonl")}
    for level, field in ("sentence", None), ("word", "words"), ("source_word", "source_words"):
        rows = (
            pq.read_table(run.folder / f"predictions/{level}.parquet").to_pylist()
            if level in run.metrics
            else []
        )
        for row in rows:
            record = records[row["id"], row["rank"]]
            scored = record[field][row["position"]] if field else record
            assert scored["p_correct"] == pytest.approx(row["p_correct"], abs=3e-6)
    (here / "one.jsonl").write_bytes(LISTS.splitlines()[7])
    assert cli("score", run.folder / "model", "--hypotheses=one.jsonl", "--output=alone.jsonl") == 0
    [alone] = read_jsonl(here / "alone.jsonl")
    expected = [word["p_correct"] for word in records[7, 0]["words"]]
    assert [word["p_correct"] for word in alone["words"]] == pytest.approx(expected, abs=3e-6)


def test_what_a_network_gives_for_padding_does_not_count(here):
    run = cemt.train(
        [*SMALL, "model=custom", "+model.network._target_=support.outside.Masking", "level=word"]
    )
    assert run.metrics["word"]["validation"]["iroc"] > 0.65


def test_a_regressor_of_ones_own_gives_scores_on_the_measures_scale(here):
    run = cemt.train([*SMALL, *CUSTOM, "model.regression=true", "level=sentence", "model.pool_words=false"])
    rows = pq.read_table(run.folder / "predictions/sentence.parquet").to_pydict()
    assert sum(rows["score"]) / sum(rows["target"]) == pytest.approx(1, abs=0.5)


def test_loading_imports_nothing_that_the_model_names(here):
    assert train(*CUSTOM, "level=word", "trainer.max_epochs=1", "hydra.run.dir=run") == 0
    saved = json.loads((here / "run/model/model.json").read_text())["heads"]["single+scores"]["word"]
    assert saved["network"]["class"] == "support.outside.Convolution"
    program = f"""
import sys, cemt
sys.path.append({str(ROOT / "tests")!r})
try:
    cemt.load("run/model")
except cemt.InputError as error:
    print(error, "support.outside" in sys.modules)
import support.outside
cemt.load("run/model")
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "--plugin support.outside" in printed and printed.split()[-1] == "False"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "model.network._target_ is needed"),
        (["+model.network._target_=support.outside.Unsqueezed"], "it gave [2, 1, 1]"),
        (["+model.network._target_=support.outside.Spy"], "no torch.nn.Module class named Spy"),
        ([CUSTOM[1], "+model.network.depth=2"], "unexpected keyword argument 'depth'"),
        ([CUSTOM[1], "+model.network.width._target_=builtins.int"], "no second `_target_`"),
    ],
)
def test_a_wrong_network_is_one_message(here, capsys, settings, message):
    assert train("model=custom", *settings) == 1 and message in " ".join(capsys.readouterr().err.split())
