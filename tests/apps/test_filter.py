"""The bound on precision, the three rules, and their outputs."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom

import cemt
from cemt import example
from cemt.apps.precision import binomial_tails, highest_precision, threshold_for
from cemt.apps.shortlist import shortlisted
from cemt.models.head import Validation
from support.runs import RECORDS, cli, jsonl, read_jsonl
from support.word_scores import HOSTILE, SHOWN, sources_and_lists


@pytest.fixture(scope="module")
def estimator(example_model):
    return cemt.load(example_model)


def with_heads(estimator, change):
    heads = {name: change(name, head) for name, head in estimator.model.heads.items()}
    return cemt.Estimator(replace(estimator.model, heads=heads))


def held_out(right, wrong):
    """Sentences from 1 down to 0, of which the first are right."""
    return np.linspace(1, 0, right + wrong), np.arange(right + wrong) < right


@pytest.mark.parametrize("rate", [0, 0.04, 0.5, 1])
def test_the_tails_are_binomial(rate):
    wrong = np.random.default_rng(0).random(5000) < rate
    expected = binom.cdf(wrong.cumsum(), np.arange(1, 5001), 0.05)
    assert binomial_tails(wrong, 0.95) == pytest.approx(expected, abs=1e-9)


def test_forty_five_sentences_are_needed_and_enough():
    assert threshold_for(*held_out(45, 0), 0.95) == 0
    assert threshold_for(*held_out(44, 0), 0.95) is None is threshold_for(*held_out(44, 1), 0.95)
    assert highest_precision(*held_out(44, 0), 0.95) == 0.94
    assert highest_precision(*held_out(0, 9), 0.95) is None is highest_precision(*held_out(0, 0), 0.95)
    confidence, correct = held_out(45, 15)
    assert np.sum(confidence >= threshold_for(confidence, correct, 0.95)) == 45


@pytest.mark.parametrize(("right", "wrong"), [(100, 0), (400, 600)])
def test_an_error_at_the_top_does_not_end_the_search(right, wrong):
    confidence, correct = held_out(right, wrong)
    correct[0] = False
    assert np.sum(confidence >= threshold_for(confidence, correct, 0.95)) >= right


def test_equals_are_accepted_together():
    assert threshold_for(np.ones(80), held_out(60, 20)[1], 0.95) is None


@pytest.mark.parametrize("size", [45, 150, 1000])
@pytest.mark.parametrize(
    ("chance", "useful"),
    [
        (np.full(2000, 0.9499), False),  # Every threshold falls short by a hair.
        (np.linspace(0.999, 0.75, 2000), False),
        (1 - np.linspace(0, 1, 2000) ** 4, True),
        (np.append(np.full(100, 0.6), np.full(1900, 0.965)), False),  # The surest are the worst.
        (np.array([0.99, 0.93, 0.929, 0.94]), False),  # many ties
    ],
)
def test_the_bound_fails_in_at_most_a_tenth_of_draws(chance, useful, size):
    random = np.random.default_rng(size)
    values = np.linspace(1, 0, len(chance))
    failures, accepted = 0, []
    for drawn in random.integers(len(chance), size=(500, size)):
        threshold = threshold_for(values[drawn], random.random(size) < chance[drawn], 0.95)
        accepted.append(0 if threshold is None else np.sum(values >= threshold))
        failures += accepted[-1] and chance[: accepted[-1]].mean() < 0.95
    assert failures <= binom.ppf(0.99, 500, 0.1)
    if useful and size == 1000:
        most = np.sum(chance.cumsum() >= 0.95 * np.arange(1, len(chance) + 1))
        assert np.median(accepted) > 0.85 * most


def test_the_shortlist_is_that_of_one_sort():
    random = np.random.default_rng(0)
    sources = [str(n or "") for n in random.integers(40, size=200)]
    confidence = random.integers(30, size=200)
    records = pa.record_batch({"source": sources, "text": [" "] * 200})
    first = {}
    for n in np.argsort(confidence, kind="stable"):
        first.setdefault(sources[n], n)
    del first[""]
    for count in 1, 12, 300:
        blocks = ((records[n : n + 30], confidence[n : n + 30]) for n in range(0, 200, 30))
        again, masks = zip(*shortlisted(blocks, count), strict=True)
        assert pa.concat_batches(again) == records
        assert np.flatnonzero(np.concatenate(masks)).tolist() == sorted([*first.values()][:count])


@pytest.mark.parametrize("rule", [{"threshold": 0.6}, {"precision": 0.35}, {"least": 7}])
def test_the_command_and_python_agree_with_score(example_model, estimator, tmp_path, capsys, rule):
    file = jsonl(tmp_path / "in", RECORDS[:50])
    [(name, value)] = rule.items()
    assert cli("score", example_model, "--hypotheses", file, "-o", tmp_path / "scored") == 0
    assert cli("filter", example_model, "--hypotheses", file, f"--{name}", value, "-o", tmp_path / "out") == 0
    records = read_jsonl(tmp_path / "out")
    decisions = cemt.filter(estimator, *sources_and_lists(RECORDS[:50]), **rule)
    accepted = np.array([record.pop("accept") for record in records])
    p = np.array([decision.p_correct for decision in decisions])
    assert records == read_jsonl(tmp_path / "scored") and accepted.tolist() == [
        decision.accept for decision in decisions
    ]
    assert p[accepted].min() > p[~accepted].max()
    assert decisions.summary.expected_errors == pytest.approx(np.sum(1 - p[accepted]))
    assert capsys.readouterr().err == f"{decisions.summary}\n"
    assert "A sentence is correct if" in str(decisions.summary) and f"{accepted.sum()} of 50" in str(
        decisions.summary
    )
    if name == "least":
        assert np.sum(~accepted) == 7
    else:
        assert (accepted == (p >= decisions.summary.thresholds.get("list+scores", value))).all()
        alone = [cemt.filter(estimator, *sources_and_lists([record]), **rule)[0] for record in RECORDS[:5]]
        assert alone == [replace(decision, id=0) for decision in decisions[:5]]


def test_each_head_has_its_own_threshold(estimator, caplog):
    sizes = {"list": (60, 20)}
    changed = with_heads(
        estimator,
        lambda name, head: replace(head, validation=Validation(*held_out(*sizes.get(name, (20, 0))))),
    )
    texts = [[hypothesis["text"] for hypothesis in record["hypotheses"]] for record in RECORDS[:20]]
    sources = [record["source"] for record in RECORDS[:20]]
    decisions = cemt.filter(
        changed, sources * 2, texts + [hypotheses[:1] for hypotheses in texts], precision=0.95
    )
    assert decisions.summary.thresholds == {"list": pytest.approx(19 / 79), "single": None}
    assert [decision.accept for decision in decisions] == [
        decision.head == "list" and decision.p_correct > 19 / 79 for decision in decisions
    ]
    assert "head single cannot show a precision of 0.95" in caplog.text and "up to 0.89" in caplog.text


def test_a_score_has_no_threshold_but_the_other_rules_hold(estimator):
    def regressor(name, head):
        predictor = replace(head.predictors["sentence"], calibration=None, lower_is_better=True)
        confidence, correct = held_out(40, 40)
        return replace(
            head,
            predictors={**head.predictors, "sentence": predictor},
            validation=Validation(4 * confidence - 2, correct),
        )

    changed = with_heads(estimator, regressor)
    lists = sources_and_lists(RECORDS[:30])
    with pytest.raises(cemt.InputError, match="no probability"):
        cemt.filter(changed, *lists, threshold=0.5)
    decisions = cemt.filter(changed, *lists, least=1)
    assert [decision.score for decision in decisions if not decision.accept] == [
        max(decision.score for decision in decisions)
    ]
    decisions = cemt.filter(changed, *lists, precision=0.85)
    assert [decision.accept for decision in decisions] == [
        decision.score <= decisions.summary.thresholds[decision.head] for decision in decisions
    ]
    assert 0 < decisions.summary.expected_errors < 0.3 * decisions.summary.accepted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "exactly one"),
        (["--least", 1, "--threshold", 0], "exactly one"),
        (["--precision", 95], "as in 0.95"),
        (["--threshold", "nan"], "between 0 and 1"),
        (["--least", 0], "1 or more"),
        (["--precision", 0.5, "--hypotheses", "other"], "cemt select"),
        (["--precision", 0.99], "at least 230 accepted without an error. They support up to 0."),
    ],
)
def test_a_rule_that_cannot_be_kept_writes_nothing(example_model, tmp_path, capsys, options, message):
    file = jsonl(tmp_path / "in", RECORDS[:2])
    assert cli("filter", example_model, "--hypotheses", file, "--table", "csv", *options) == 1
    out, err = capsys.readouterr()
    assert message in err and not out


@pytest.mark.parametrize(("name", "delimiter"), [("out.CSV", ","), ("out.tsv", "\t")])
def test_a_table_holds_text_and_no_formula(example_model, tmp_path, name, delimiter):
    same = ['été, "là"\tet\nça', "我认为", "a = b - c", ""]
    formulas = ["=SUM(A1)", "+1", "-1+1", "@x", "\t=1", " =1"]
    cells = (
        {text: text for text in same}
        | {text: f"'{text}" for text in formulas}
        | {"a;=1": "a;'=1", HOSTILE: SHOWN}
    )
    file = jsonl(
        tmp_path / "in",
        [{"key": text, "source": text or "x", "hypotheses": [{"text": text}]} for text in cells],
    )
    assert cli("filter", example_model, "--hypotheses", file, "--threshold", 0, "-o", tmp_path / name) == 0
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbfid")
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter=delimiter))
    assert [(row["key"], row["source"], row["text"]) for row in rows] == [
        (text, text or "x", text) for text in cells.values()
    ]
    assert all(0 < float(row["p_correct"]) < 1 for row in rows)
    assert all((row["accept"] == "false") == row["findings"].startswith("Critical") for row in rows)


def test_a_closed_pipe_ends_quietly(example_model):
    command = [sys.executable, "-c", "from cemt.cli import main; main()", "filter", example_model, "--all"]
    command += ["--hypotheses", example.NBEST, "--least", "5", "--table", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().endswith(b"accept,findings\n")
        process.stdout.close()
        assert not process.stderr.read()
