"""Pages, comparisons, sweeps' names and TensorBoard."""

import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG, parse_session_start_info_plugin_data

from cemt.evaluation.comparison import compare
from cemt.metrics import Predictions, Summary, Tally
from cemt.report.run import run_page
from cemt.report.study import show_study
from cemt.report.terminal import show_metrics
from cemt.training.finished_runs import find_runs
from cemt.training.job_names import job_name
from support.runs import TEST, TRAIN, cli, jsonl, train

MARKUP = "<script>alert(1)</script> & $x^$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data

    @property
    def stands_alone(self):
        return "script" not in self.tags and all(link.startswith("#") for link in self.links)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    marked = [r | {"references": [f"{r['references'][0]} {MARKUP}"]} for r in TEST]
    files = {"train": jsonl(folder / "train.jsonl", TRAIN), "test": jsonl(folder / "test.jsonl", marked)}
    settings = [f"data.{name}.hypotheses={path}" for name, path in files.items()]
    settings += [f"cache_dir={folder}/store", f"hydra.sweep.dir={folder}/sweep", "trainer.max_epochs=2"]
    swept = ["correctness/word=per,pos", "features=all,base"]
    assert cli("train", "-m", "data=files", "correctness.sentence.threshold=0.75", *settings, *swept) == 0
    return folder / "sweep"


@pytest.fixture
def first(sweep):
    return sweep / "0_correctness.word=per,features=all"


def test_curves():
    def curves(scores, labels, probabilities):
        rows = Predictions(scores, labels, scores > 0.5, np.arange(400))
        return Summary(lambda: [rows], probabilities=probabilities).curves()

    rng = np.random.default_rng(0)
    p = rng.permutation(np.arange(1, 401) / 401)
    y = (rng.random(400) < p**2).astype(np.int8)
    drawn = curves(p, y, True)
    observed, predicted = calibration_curve(y, p, n_bins=10, strategy="quantile")
    assert np.array(drawn["reliability"]) == pytest.approx(np.array([predicted, observed]))
    ranked = y[np.argsort(-p)]
    coverage, risk = drawn["risk"]
    assert risk == pytest.approx([1 - ranked[: round(share * 400)].mean() for share in coverage])
    assert (
        coverage[-1] == 1 and set(curves(p - 9, y, False)) == {"roc", "risk"} and not curves(p, y * 0, True)
    )


def test_the_page_of_a_run(first):
    page, metrics = Page(first / "report.html"), json.loads((first / "metrics.json").read_text())
    assert page.stands_alone and page.tags.count("svg") == 6 and MARKUP in page.text
    for figures in metrics.values():
        expected = [
            f"{figures['iroc']:.3f}",
            f"{figures['top']['cer']:.1%}",
            figures["correctness"]["definition"],
        ]
        assert all(text in page.text for text in [*expected, *figures["features"], *figures["left_out"]])
    assert sum(r["hypotheses"][0]["text"] in page.text for r in TEST) >= 12


def test_a_test_of_one_class_gets_a_sentence(tmp_path, capsys):
    hopeless = [r | {"references": ["zzz"]} for r in TEST[:5]]
    assert train(tmp_path, "features=base", test=hopeless) == 0
    assert (
        cli(
            "compare",
            tmp_path / "run",
            shutil.copytree(tmp_path / "run", tmp_path / "copy"),
            "-o",
            tmp_path / "c.html",
        )
        == 0
    )
    for text in (
        Page(tmp_path / "run/report.html").text,
        Page(tmp_path / "c.html").text,
        capsys.readouterr().out,
    ):
        assert "all of one class (wrong)" in text and "nan" not in text.split()


def test_tensorboard_has_settings_figures_and_curves(first):
    events = EventAccumulator(str(first / "tensorboard")).Reload()
    start = parse_session_start_info_plugin_data(events.PluginTagToContent("hparams")[SESSION_START_INFO_TAG])
    assert start.hparams["features.group"].string_value == "all"
    iroc = json.loads((first / "metrics.json").read_text())["word"]["iroc"]
    assert events.Scalars("test/word/iroc")[0].value == pytest.approx(iroc)
    assert {"roc/sentence", "reliability/word"} <= set(events.Tags()["images"])


def test_job_names_are_short_and_safe():
    assert job_name(3, ["seed=1", "+a/b=x"], {"+a/b"}) == "3_a.b=x" and job_name(0, ["seed=1"], set()) == "0"
    assert job_name(1, ["f='../a b/[c].gz'"], {"f"}) == "1_f=.._a_b_c_.gz"
    name = job_name(12, [f"k{n}={'語' * 99}" for n in range(9)], {f"k{n}" for n in range(9)})
    assert name.startswith("12_k0=語") and len(name.encode()) <= 120


def test_compare_pairs_only_runs_with_the_same_labels(sweep, first, tmp_path, monkeypatch, capsys):
    base, other, unpaired, _ = compare(find_runs([first, sweep]))["word"]
    assert other.name == "correctness.word.measure=per features.group=base"
    assert other.differences["iroc"]["difference"] == other.figures["iroc"] - base.figures["iroc"]
    assert not unpaired.differences and "labels are not the first run's" in unpaired.note

    monkeypatch.chdir(tmp_path)
    assert cli("compare", sweep) == cli("compare", sweep, "--top-only") == 0
    pages = list(map(Page, (tmp_path / "outputs").iterdir()))
    assert len(pages) == 2 and all(page.stands_alone and other.name in page.text for page in pages)
    assert f"{other.figures['iroc']:.3f}" in capsys.readouterr().out


def test_compare_shows_validation_figures_before_test_figures(first, tmp_path, capsys):
    def copy(name, **changes):
        run, metrics = (
            shutil.copytree(first, tmp_path / name),
            json.loads((first / "metrics.json").read_text()),
        )
        metrics["word"] |= changes
        (run / "metrics.json").write_text(json.dumps(metrics))
        return run

    runs = (
        copy("old", validation=None),
        copy("new", validation={"loss": 0.43219, "iroc": 0.1234, "nce": None}),
    )
    assert cli("compare", *runs, copy("blind", split="validation"), "-o", tmp_path / "c.html") == 0
    for text in Page(tmp_path / "c.html").text, capsys.readouterr().out:
        words = " ".join(text.split())
        assert "0.4322 0.123 –" in words.partition("Test")[0] and "are on validation data" in words


def test_each_corpus_has_its_row_and_validation_figures_are_named(first, tmp_path, capsys):
    metrics = json.loads((first / "metrics.json").read_text())
    metrics["sentence"]["sets"] = {MARKUP: metrics["sentence"] | {"spearman": 0.4567}, "blind": {"rows": 0}}
    metrics["word"]["split"] = "validation"
    show_metrics(metrics)
    (tmp_path / "page.html").write_bytes(run_page("run", metrics, {"sentence": {}, "word": {}}, {}, [], {}))
    page, printed = Page(tmp_path / "page.html"), capsys.readouterr().out
    for text in page.text, printed:
        assert "0.457" in text.partition(MARKUP)[2].partition("blind")[0]
    assert page.stands_alone and "are on validation data" in page.text and "words (validation)" in printed


def test_the_paired_interval_is_that_of_a_naive_bootstrap(sweep):
    runs = find_runs([sweep])[:2]
    a, b = (pq.read_table(run.folder / "predictions/word.parquet").to_pydict() for run in runs)
    y, p, q = map(np.array, (a["label"], a["p_correct"], b["p_correct"]))
    by_source = [np.flatnonzero(np.array(a["source_id"]) == source) for source in set(a["source_id"])]
    picks = np.random.default_rng(1).integers(len(by_source), size=(300, len(by_source)))
    draws = [np.concatenate([by_source[n] for n in pick]) for pick in picks]
    low, high = np.quantile(
        [roc_auc_score(y[r], q[r]) - roc_auc_score(y[r], p[r]) for r in draws], [0.025, 0.975]
    )
    interval = compare(runs)["word"][1].differences["iroc"]["interval"]
    assert interval == pytest.approx([low, high], abs=0.15 * (high - low))


def test_compare_turns_scores_and_notices_other_rows(first, tmp_path):
    turned, fewer = (shutil.copytree(first, tmp_path / name) for name in ("turned", "fewer"))
    table, metrics = (
        pq.read_table(first / "predictions/sentence.parquet"),
        json.loads((first / "metrics.json").read_text()),
    )
    scores = pa.array(-4 * table["p_correct"].to_numpy())
    pq.write_table(
        table.drop_columns("p_correct").append_column("score", scores),
        turned / "predictions/sentence.parquet",
    )
    metrics["sentence"] |= {"output": "score", "lower_is_better": True, "nce": None}
    (turned / "metrics.json").write_text(json.dumps(metrics))
    pq.write_table(table.slice(10), fewer / "predictions/sentence.parquet")

    base, same, other = compare(find_runs([first, turned, fewer]))["sentence"]
    assert same.name.endswith("turned") and np.array_equal(same.roc, base.roc)
    assert {key: test["p"] for key, test in same.differences.items()} == {"iroc": 1, "cer": 1}
    assert not other.differences and "test sentences are not the first run's" in other.note


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_compare_writes_the_figure_alone(sweep, tmp_path, suffix, start):
    assert cli("compare", sweep, "-o", tmp_path / f"roc.{suffix}") == 0
    assert (tmp_path / f"roc.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("metrics.json", None, "Let the run finish"),
        ("metrics.json", "{", "Cannot read the run"),
        ("metrics.json", '{"tables": []}', "is a study"),
        ("predictions/word.parquet", "x", "missing or damaged"),
    ],
)
def test_compare_explains_a_bad_run(first, tmp_path, capsys, file, content, message):
    run = shutil.copytree(first, tmp_path / "run")
    (run / file).write_text(content) if content else (run / file).unlink()
    assert cli("compare", run, "-o", tmp_path / "out.html") == 1 and message in capsys.readouterr().err


def test_compare_explains_bad_arguments(first, tmp_path, capsys):
    for arguments, message in (
        ([tmp_path / "none"], "is not a folder"),
        ([tmp_path], "no finished run"),
        ([first, "-o", tmp_path / "out.txt"], "must end in"),
        ([first, "-o", first / "report.html"], "Choose another --output"),
    ):
        assert cli("compare", *arguments) == 1 and message in capsys.readouterr().err


def test_a_study(tmp_path, capsys):
    scores, labels = np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1])
    tally = Tally(Tally.edges_of(scores), 4)
    tally.update(scores, labels, scores > 0.5, np.arange(4), False)
    row = {
        "name": MARKUP,
        "section": "Networks",
        "note": "chosen",
        "figures": tally.figures(0),
        "empty": None,
    }
    empty = row | {"name": "Base", "figures": None, "empty": "The system gives no scores."}
    table = {"name": "t", "title": "Table", "caption": "", "columns": ["iroc", "nce"], "long": False}
    appendix = table | {
        "name": "a",
        "long": True,
        "rows": [row | {"name": "Folded", "figures": {"iroc": None}}],
    }
    curve = dict(zip("xy", (axis.tolist() for axis in tally.roc()), strict=True), name=MARKUP)
    figures = [
        {"name": name, "title": "F", "caption": "", "curves": curves}
        for name, curves in {"f1": [curve], "f2": []}.items()
    ]
    images = show_study(
        {"notes": ["A note."], "tables": [table | {"rows": [row, empty]}, appendix], "figures": figures},
        tmp_path,
    )

    page, printed = Page(tmp_path / "report.html"), capsys.readouterr().out
    for text in page.text, printed:
        assert all(
            part in text for part in ("0.750", MARKUP, empty["empty"], "A note.", "Networks", "chosen")
        )
        assert "nan" not in text.split()
    assert page.stands_alone and "Folded" in page.text and "Folded" not in printed
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        "f1.svg",
        "f1.pdf",
        "f2.svg",
        "f2.pdf",
    }
    assert images["roc/f1"].startswith(b"\x89PNG")
