"""What cemt says of its results is true, and what it refuses is wrong."""

import json
import pickle
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

import cemt
from cemt.apps.precision import RISK, least_share, threshold_for
from cemt.models import Validation
from cemt.models.skill import held_out_iroc
from support.runs import RECORDS, cli, jsonl, metrics, train

PLAIN = [record | {"hypotheses": [{"text": record["hypotheses"][0]["text"]}]} for record in RECORDS]


@pytest.fixture
def estimator(example_model):
    return cemt.load(example_model)


def arguments(records):
    return [r["source"] for r in records], [[h["text"] for h in r["hypotheses"]] for r in records]


def seen_by(estimator, records):
    [batch] = estimator.batches(*arguments(records))
    return estimator.model.has_seen(batch)


@pytest.mark.parametrize("flat", [False, True], ids=["calibrated", "at the edge"])
@pytest.mark.parametrize(
    ("precision", "rows", "zipf"), [(0.8, 1000, 1.1), (0.9, 5000, 1.5), (0.8, 30, 0), (0.8, 5000, 0)]
)
def test_the_promise_holds_of_the_rows_however_sources_repeat(precision, rows, zipf, flat):
    """Sources repeat by Zipf's law. At the edge, every sentence is barely as good as is asked for."""
    rng, failures, draws = np.random.default_rng(0), 0, 300
    weights = 1 / np.arange(1, 2001) ** zipf

    def sentences(count):
        confidence = rng.beta(2, 1, count)
        return confidence, rng.random(count) < (precision + 0.02 if flat else confidence)

    for _ in range(draws):
        threshold, (confidence, correct) = threshold_for(*sentences(1000), precision), sentences(2000)
        repeats = rng.multinomial(rows, weights / weights.sum()) * (confidence >= (threshold or 2))
        if repeats.any():
            failures += repeats @ correct / repeats.sum() < least_share(repeats[repeats > 0], precision)
    assert failures / draws <= RISK


def test_the_promise_of_a_file_without_repeats_is_the_binomial_quantile():
    for size in 10, 200, 100_000:
        expected = binom.ppf(0.05, size, 0.8) / size
        assert least_share(np.ones(size, int), 0.8) == pytest.approx(expected, abs=0.011)


def test_the_summary_counts_what_it_promises(estimator):
    seen = seen_by(estimator, PLAIN)
    new = [record for record, known in zip(PLAIN, seen, strict=True) if not known]
    once = cemt.filter(estimator, *arguments(new), precision=0.3)
    assert f"at least {once.summary.promised:.0%} of the accepted are correct" in str(once.summary)
    common = next(record for record, decision in zip(new, once, strict=True) if decision.accept)
    old = [record for record, known in zip(PLAIN, seen, strict=True) if known][:20]
    decisions = cemt.filter(estimator, *arguments(new + [common] * 200 + old), precision=0.3)
    summary, accepted_old = decisions.summary, sum(decision.accept for decision in decisions[-20:])
    assert (summary.distinct, summary.seen) == (once.summary.accepted, accepted_old) and accepted_old
    assert 0 < summary.promised < once.summary.promised / 2 < 0.15
    assert f"repeat just {summary.distinct} distinct" in str(summary) and "not in training" in str(summary)


def test_the_held_out_iroc_is_scikit_learns():
    rng = np.random.default_rng(0)
    scores, labels = rng.integers(0, 9, 200).astype(float), rng.integers(0, 2, 200)
    assert held_out_iroc(Validation(scores, labels))[0] == pytest.approx(roc_auc_score(labels, scores))


def test_a_model_with_no_skill_says_so(estimator, tmp_path, capsys):
    rng = random.Random(0)
    noise = [r | {"hypotheses": [r["hypotheses"][0] | {"rating": rng.random()}]} for r in PLAIN]
    assert train(tmp_path, "correctness/sentence=human", learn=noise[:500], test=noise[500:]) == 0
    assert re.search("no skill.*More labelled sentences", capsys.readouterr().out)
    assert (
        "no skill" in (tmp_path / "run/report.html").read_text() and not metrics(tmp_path)["word"]["notices"]
    )
    decisions = cemt.filter(cemt.load(tmp_path / "run/model"), *arguments(noise[500:]), threshold=0.3)
    assert re.search("no skill.*More labelled sentences", " ".join(decisions.notices))
    assert "skill" not in " ".join(cemt.filter(estimator, *arguments(PLAIN), threshold=0.3).notices)


def test_a_lucky_order_of_nearly_equal_probabilities_is_no_skill(estimator):
    lucky = Validation(np.linspace(0.25, 0.35, 70), np.arange(70) > 48)
    model = estimator.model.only("single")
    weak = cemt.Estimator(replace(model, heads={"single": replace(model.richest, validation=lucky)}))
    assert "vary little" in cemt.filter(weak, ["un"], [["one"]], threshold=0.3).notices[0]


def test_an_estimator_can_go_to_another_process(estimator):
    assert pickle.loads(pickle.dumps(estimator)).score(["un"], [["one"]]) == estimator.score(
        ["un"], [["one"]]
    )


def test_five_sentences_get_no_interval(tmp_path, capsys):
    assert train(tmp_path, test=RECORDS[200:205]) == 0
    assert "5 held-out sentences are too few" in (out := capsys.readouterr().out) and not re.search(
        r"\[0\.\d+, ", out
    )
    assert metrics(tmp_path)["word"]["intervals"]["iroc"] == [None, None]


def test_highlight_marks_by_the_models_own_threshold(estimator):
    model = estimator.model.only("single")
    words = replace(model.richest.predictors["word"], ok_above=0.9)
    head = replace(model.richest, predictors={**model.richest.predictors, "word": words})
    strict = cemt.Estimator(replace(model, heads={"single": head}))
    for threshold, expected in (None, 0.9), (0.5, 0.5):
        for result in cemt.highlight(strict, *arguments(PLAIN[:20]), threshold=threshold):
            assert [word.ok for word in result.words] == [word.p_correct > 0.9 for word in result.words]
            assert result.doubtful == [word for word in result.words if word.p_correct < expected]


def test_seen_sources_are_counted_in_every_call_and_on_the_page(estimator, example_model, tmp_path, caplog):
    seen = seen_by(estimator, PLAIN)
    records = [PLAIN[seen.argmax()], *(r for r, known in zip(PLAIN, seen, strict=True) if not known)][:30]
    notice = "The model was trained on the sources of 1 of 30 sentences, and is too sure of those."
    for results in (
        estimator.score(*arguments(records)),
        cemt.filter(estimator, *arguments(records), least=1),
        cemt.select(estimator, *arguments(records)),
        cemt.recombine(estimator, *arguments(records)),
        cemt.highlight(estimator, *arguments(records)),
    ):
        assert results.notices == [notice]
    assert caplog.text.count(notice) == 1 and not estimator.score(*arguments(records[1:])).notices
    inputs = "--hypotheses", jsonl(tmp_path / "in", records)
    assert cli("highlight", example_model, *inputs, "-o", tmp_path / "page.html") == 0
    assert notice in (tmp_path / "page.html").read_text()
    assert cli("evaluate", example_model, *inputs, "-o", tmp_path / "new") == 0
    assert "1 sentences are left out" in (tmp_path / "new/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s, h: (f"{s} " * 20, cemt.Hypothesis(f"{h.text} " * 20)), "much longer"),
        (
            lambda s, h: (
                s,
                replace(h, score=900 * h.score, token_logprobs=[900 * v for v in h.token_logprobs]),
            ),
            "another scale",
        ),
        (
            lambda s, h: ("猫 12 猫 %s 猫", cemt.Hypothesis("«(%d) 7 ЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖ 7 7")),
            "another language",
        ),
    ],
)
def test_inputs_far_from_training_name_their_cause(estimator, change, cause):
    new = [record for record, seen in zip(RECORDS, seen_by(estimator, PLAIN), strict=True) if not seen]
    sources, firsts = zip(
        *(change(r["source"], cemt.Hypothesis(**r["hypotheses"][0])) for r in new[:30]), strict=True
    )
    assert re.search(
        f"far outside.*{cause}", " ".join(estimator.score(sources, [[h] for h in firsts]).notices)
    )


def test_names_that_are_the_same_on_both_sides_show_no_swap(example_model, write, capsys):
    names = [(f"Acme{chr(97 + n % 26) * (1 + n // 26)} Cloud", "Gipfel Wolke") for n in range(40)]
    rows = [(name, text, name) for name, text in names]
    rows += [(r["source"], r["hypotheses"][0]["text"], r["references"][0]) for r in RECORDS[:10]]
    source, mt, reference = (
        write(name, "\n".join(texts)) for name, texts in zip("smr", zip(*rows, strict=True), strict=True)
    )
    for command in ["label"], ["evaluate", example_model]:
        assert cli(*command, "--source", source, "--hypotheses", mt, "--references", reference) == 0
    swapped = "label", "--source", mt, "--hypotheses", source, "--references", reference
    for file, texts in zip((source, mt, reference), zip(*rows[40:], strict=True), strict=True):
        file.write_text("\n".join(texts))
    assert cli(*swapped) == 1 and "swapped? If not, give --no-swap-check" in capsys.readouterr().err
    assert cli(*swapped, "--no-swap-check") == 0


def test_missing_labels_are_reported_before_any_work(example_model, write, tmp_path, capsys):
    table = write("rows.csv", "source,mt,score\nx,a,1\n" + "y,b,2\n" * 2000 + '"broken\n')
    settings = (
        f"data.train.hypotheses={table}",
        f"cache_dir={tmp_path}/store",
        f"hydra.run.dir={tmp_path}/run",
    )
    assert cli("train", *settings, "correctness/sentence=human") == 1
    assert "data.columns.rating" in capsys.readouterr().err and not (tmp_path / "store").exists()
    assert cli("evaluate", example_model, "--hypotheses", table) == 1
    assert "no labels for this model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "key"), [("naive_bayes", "hidden=20"), ("mlp", "bins=5"), ("direct", "optimizer=sgd")]
)
def test_a_key_that_the_model_ignores_is_refused(tmp_path, capsys, model, key):
    assert train(tmp_path, f"model={model}", f"model.{key}") == 1
    assert f"model={model} does not use" in (err := capsys.readouterr().err) and key.split("=")[0] in err


def test_a_sweep_may_have_keys_for_some_of_its_models(tmp_path, capsys):
    data = f"data.train.hypotheses={jsonl(tmp_path / 'in', PLAIN[:60])}", f"cache_dir={tmp_path}/store"
    assert (
        cli("train", "-m", *data, "model=direct", "model.hidden=5", f"hydra.sweep.dir={tmp_path}/sweep") == 0
    )
    out, err = capsys.readouterr()
    assert "does not use model.hidden" in err and json.loads((tmp_path / "sweep/0/metrics.json").read_text())
    assert out.splitlines()[-1].endswith("--hypotheses NEW_TRANSLATIONS")
