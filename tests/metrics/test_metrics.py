"""Metrics against scikit-learn, SciPy and brute force."""

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn import metrics

from cemt.metrics import CER, IROC, NCE, Histogram, Predictions, Summary, Tally, best_threshold


def sample(size=300, seed=0):
    """Probabilities with many ties, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = rng.integers(1, 23, size) / 23
    return p, (rng.random(size) < p).astype(np.int64)


def in_batches(metric, scores, labels):
    for part in zip(torch.tensor(scores).split(70), torch.tensor(labels).split(70), strict=True):
        metric.update(*part)
    return float(metric.compute())


def nce(p, y):
    return 1 - metrics.log_loss(y, p) / metrics.log_loss(y, np.full(len(y), y.mean()))


def least_error(p, y):
    return min(np.mean((p > threshold) != y) for threshold in [-np.inf, *p])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (30, -230), (-1e6, 0), (0, 0.5)])
def test_iroc_on_any_scale(scale, shift):
    p, y = sample()
    scores = p * scale + shift
    assert in_batches(IROC(), scores, y) == pytest.approx(metrics.roc_auc_score(y, scores))


def test_nce():
    p, y = sample()
    assert in_batches(NCE(), p, y) == pytest.approx(nce(p, y))
    assert in_batches(NCE(), np.full(len(y), y.mean()), y) == pytest.approx(0, abs=1e-9)
    with pytest.raises(ValueError, match="between 0 and 1"):
        in_batches(NCE(), p - 200, y)


@pytest.mark.parametrize("metric", [IROC, NCE])
@pytest.mark.parametrize("label", [0, 1])
def test_one_class_defines_nothing(metric, label):
    assert np.isnan(in_batches(metric(), [0.2, 0.7], [label, label]))


@pytest.mark.parametrize("size", [1, 2, 5, 300])
@pytest.mark.parametrize("seed", range(4))
def test_cer_and_its_best_threshold(size, seed):
    p, y = sample(size, seed)
    assert in_batches(CER(p[0]), p, y) == np.mean((p > p[0]) != y)
    assert in_batches(CER(best_threshold(torch.tensor(p), torch.tensor(y))), p, y) == least_error(p, y)


def summarise(p, y, accepted, sources, targets, seed, probabilities=True):
    """From parts of all sizes, an empty one among them."""
    parts = [
        Predictions(
            p[rows], y[rows], accepted[rows], sources[rows], None if targets is None else targets[rows]
        )
        for rows in np.split(np.arange(len(p)), [1, 1, 40, 170])
    ]
    return Summary(lambda: parts, probabilities=probabilities).figures(seed)


@pytest.mark.parametrize("max_bins", [4, 64, 5000])
def test_a_histogram_stays_small_and_finds_exact_quantiles(max_bins):
    rng = np.random.default_rng(0)
    values = rng.permutation(
        np.concatenate([rng.normal(size=3000), np.zeros(500), 7 + rng.random(500) / 1e9])
    )
    parts = np.array_split(values, 9)
    histogram = Histogram.of(parts, max_bins)
    assert len(histogram.values) <= max_bins and histogram.total == 4000
    assert np.bincount(histogram.bins_of(values)).tolist() == histogram.counts[0].tolist()
    indices = [0, 700, 1750, 3000, 3700, 3999]
    assert [histogram.exactly_at(n, lambda: parts) for n in indices] == np.sort(values)[indices].tolist()


def test_a_summary_of_more_scores_than_bins(monkeypatch):
    monkeypatch.setattr(Histogram.__init__, "__defaults__", (1, 2000))
    rng = np.random.default_rng(0)
    targets = rng.normal(size=20_000)
    scores, y = rng.normal(targets) - 200, (targets > 0.5).astype(np.int8)
    figures = summarise(scores, y, scores > -199, np.arange(20_000) // 50, targets, 0, probabilities=False)
    expected = [
        metrics.roc_auc_score(y, scores),
        stats.pearsonr(scores, targets)[0],
        stats.spearmanr(scores, targets)[0],
    ]
    assert [figures[name] for name in ("iroc", "pearson", "spearman")] == pytest.approx(expected, abs=2e-4)


def test_summary():
    p, y = sample()
    accepted, targets, bins = p > 0.4, y + sample(seed=1)[0], (p * 15).astype(int)
    expected = {
        "iroc": metrics.roc_auc_score(y, p),
        "cer": 1 - metrics.accuracy_score(y, accepted),
        "nce": nce(p, y),
        "ece": np.abs(np.bincount(bins, p - y)).sum() / len(y),
        "mcc": metrics.matthews_corrcoef(y, accepted),
        "f1_wrong": metrics.f1_score(y, accepted, pos_label=0),
        "cer_test_optimised": least_error(p, y),
        "cer_baseline": min(y.mean(), 1 - y.mean()),
        "pearson": stats.pearsonr(p, targets)[0],
        "spearman": stats.spearmanr(p, targets)[0],
        "correct_rate": y.mean(),
        "rows": 300,
        "sources": 100,
    }
    figures = summarise(p, y, accepted, np.arange(300) // 3, targets, 0)
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert all(low < figures[name] < high for name, (low, high) in figures["intervals"].items())


def test_intervals_go_by_source():
    def widths(rows, sources, seed=0):
        p, y = (values[rows] for values in sample())
        figures = summarise(p, y, p > 0.5, sources, None, seed)["intervals"]
        return np.array([np.ptp(figures[name]) for name in ("cer", "iroc", "nce")])

    once, copies, (p, y) = np.arange(300), np.repeat(np.arange(300), 4), sample()
    error, plain = np.mean((p > 0.5) != y), widths(once, once)
    assert plain[0] == pytest.approx(2 * 1.96 * np.sqrt(error * (1 - error) / 300), rel=0.15)
    assert widths(copies, copies) == pytest.approx(plain, rel=0.02)
    assert widths(copies, np.arange(1200)) == pytest.approx(plain / 2, rel=0.2)
    assert widths(once, once).tolist() == plain.tolist() != widths(once, once, seed=1).tolist()


def tally_of(scores, y, sources, probabilities=True, parts=1):
    tally = Tally(Tally.edges_of(scores), int(sources.max()) + 1)
    for rows in np.array_split(np.arange(len(y)), parts):
        tally.update(scores[rows], y[rows], scores[rows] > 0.4, sources[rows], probabilities)
    return tally


def test_a_tally_in_parts_has_the_exact_figures_of_few_scores():
    p, y = sample()
    tally = tally_of(p, y, np.arange(300) // 3, parts=7)
    figures = tally.figures(0)
    expected = [metrics.roc_auc_score(y, p), np.mean((p > 0.4) != y), nce(p, y), least_error(p, y), 300]
    assert [figures[k] for k in ("iroc", "cer", "nce", "cer_test_optimised", "rows")] == pytest.approx(
        expected
    )
    false, true, _ = metrics.roc_curve(y, p, drop_intermediate=False)
    assert np.array(tally.roc()) == pytest.approx(np.array([1 - false[::-1], true[::-1]]))


def test_a_tally_of_many_raw_scores_and_sources():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    scores = (rng.normal(y) - 200).astype(np.float32)
    figures = tally_of(scores, y, np.arange(20_000), probabilities=False).figures(0)
    assert figures["iroc"] == pytest.approx(metrics.roc_auc_score(y, scores), abs=2e-4)
    assert np.ptp(figures["intervals"]["cer"]) == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 20_000), rel=0.15)
    summary = summarise(scores, y, scores > -199.5, np.arange(20_000), None, 0, probabilities=False)
    assert np.isnan([figures["nce"], *figures["intervals"]["nce"], summary["nce"], summary["ece"]]).all()


def test_a_tally_of_one_class_or_nothing():
    one, empty = tally_of(sample()[0], np.ones(300), np.arange(300)), Tally(Tally.edges_of(np.empty(0)), 0)
    for tally, rows in (one, 300), (empty, 0):
        figures = tally.figures(0)
        assert np.isnan([figures["iroc"], figures["nce"], *figures["intervals"]["iroc"]]).all()
        assert figures["rows"] == rows and not len(tally.roc()[0]) and "iroc" not in tally.against(tally, 0)


def test_pairing_finds_a_gap_that_the_intervals_hide():
    (p, y), sources = sample(), np.arange(300)
    plain, better = tally_of(p, y, sources), tally_of(p + 0.03 * (y - 0.5), y, sources)
    assert better.figures(0)["intervals"]["iroc"][0] < plain.figures(0)["iroc"]
    assert (
        better.against(plain, 0)["iroc"]["p"] < 0.01 and better.against(plain, 0)["iroc"]["interval"][0] > 0
    )
    assert plain.against(plain, 0)["nce"] == {"interval": [0, 0], "p": 1}
