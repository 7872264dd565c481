"""Picking within a list, and among systems."""

import random

import pytest
import sacrebleu

import cemt
from cemt.corpus import Batch, Lists, Tokenizer
from cemt.corpus.formats.plain import system_scores
from cemt.features import Context, Inputs, extract, select
from cemt.resources import Resources
from support.runs import RECORDS, cli, jsonl, train


def damaged(rng, sentence, rate):
    return " ".join(rng.choice(["uh", "er", "so"]) if rng.random() < rate else w for w in sentence.split())


@pytest.fixture(scope="module")
def systems(tmp_path_factory):
    """Three systems that lose words at random, the second least often. 300 sentences train a model."""
    folder = tmp_path_factory.mktemp("systems")
    rng = random.Random(0)
    references = [record["references"][0] for record in RECORDS[:450]]
    texts = {
        f"s{n}": [damaged(rng, reference, rate) for reference in references]
        for n, rate in enumerate((0.3, 0.15, 0.25))
    }
    texts |= {"source": [record["source"] for record in RECORDS[:450]], "references": references}
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines[:300]))
        (folder / f"new-{name}").write_text("\n".join(lines[300:]))
    settings = [f"data.train.{name}={folder / name}" for name in ("source", "references")]
    settings += [f"data.train.hypotheses=[{folder}/s0,{folder}/s1,{folder}/s2]"]
    assert train(folder, *settings, "model.heads=all", test=None) == 0
    return folder, {name: lines[300:] for name, lines in texts.items()}


def test_selection_beats_the_best_system_and_is_the_same_from_python(systems):
    folder, new = systems
    arguments = [part for n in range(3) for part in ("--hypotheses", folder / f"new-s{n}")]
    assert (
        cli(
            "select",
            folder / "run/model",
            "--source",
            folder / "new-source",
            *arguments,
            "-o",
            folder / "out",
        )
        == 0
    )
    lines = (folder / "out").read_text().splitlines()
    chosen, best = (sacrebleu.corpus_bleu(texts, [new["references"]]).score for texts in (lines, new["s1"]))
    assert chosen > best + 5
    estimator = cemt.load(folder / "run/model")
    lists = list(zip(new["s0"], new["s1"], new["s2"], strict=True))
    results = cemt.select(estimator, new["source"], lists)
    assert (
        [result.text for result in results]
        == lines
        == [texts[r.rank] for texts, r in zip(lists, results, strict=True)]
    )
    assert {result.head for result in results} == {"list+scores"}
    assert cemt.select(estimator, new["source"][7:8], lists[7:8])[0].text == lines[7]


def test_recombination_mends_words_that_the_selected_hypothesis_lost(systems):
    folder, new = systems
    arguments = [part for n in range(3) for part in ("--hypotheses", folder / f"new-s{n}")]
    arguments += ["--source", folder / "new-source", "-o", folder / "out"]
    assert cli("select", folder / "run/model", *arguments, "--recombine") == 0
    estimator = cemt.load(folder / "run/model")
    lists = list(zip(new["s0"], new["s1"], new["s2"], strict=True))
    lines = cemt.recombine(estimator, new["source"], lists)
    picked = cemt.select(estimator, new["source"], lists)
    assert lines == (folder / "out").read_text().splitlines()
    mended, plain = (
        sacrebleu.corpus_bleu(texts, [new["references"]]).score for texts in (lines, [r.text for r in picked])
    )
    assert mended > plain + 3


def test_systems_in_another_order_are_refused(systems, capsys):
    arguments = [part for n in (1, 0, 2) for part in ("--hypotheses", systems[0] / f"new-s{n}")]
    assert cli("select", systems[0] / "run/model", "--source", systems[0] / "new-source", *arguments) == 1
    assert "order of training: 0, 1, 2" in capsys.readouterr().err


def test_without_the_systems_identities_their_order_says_nothing(systems):
    estimator, new = cemt.load(systems[0] / "run/model"), systems[1]
    forth, back = (
        estimator.score(new["source"], list(zip(new[first], new[second], strict=True)), all=True)
        for first, second in (("s0", "s1"), ("s1", "s0"))
    )
    for one, other in zip(forth[::2], back[1::2], strict=True):
        assert [w.p_correct for w in one.words] == pytest.approx([w.p_correct for w in other.words], abs=1e-4)


def test_nothing_is_never_the_best_and_a_long_list_competes_whole(example_model):
    estimator, records = cemt.load(example_model), RECORDS[:30]
    sources = [r["source"] for r in records]
    firsts = [r["hypotheses"][0]["text"] for r in records]
    assert [
        result.rank for result in cemt.select(estimator, sources, [["", ".", text] for text in firsts])
    ] == [2] * 30
    assert {result.p_correct for result in estimator.score(sources, [["."]] * 30)} <= {0.001}
    [best] = cemt.select(estimator, sources[:1], [[f"zz {n}" for n in range(25)] + firsts[:1] * 80])
    assert best.text == firsts[0]


def test_fewer_systems_are_a_plain_list(systems):
    folder, new = systems
    lists = [("uh er so uh", right) for right in new["references"][:20]] + [("alone",)]
    results = cemt.select(cemt.load(folder / "run/model"), new["source"][:21], lists)
    assert [(result.head, result.rank) for result in results] == [("list", 1)] * 20 + [("single", 0)]


def test_a_selected_text_stays_one_line_of_text(systems, tmp_path):
    texts = ["<script>a\r\nb", "=SUM(1)", ""]
    file = jsonl(tmp_path / "in", [{"source": "a", "hypotheses": [{"text": text}] * 2} for text in texts])
    assert cli("select", systems[0] / "run/model", "--hypotheses", file, "-o", tmp_path / "out") == 0
    assert (tmp_path / "out").read_bytes() == b"<script>a b\n=SUM(1)\n\n"


def test_a_model_without_a_ranker_picks_its_most_confident(systems):
    folder, new = systems
    estimator = cemt.load(folder / "run/model", head="single")
    inputs = new["source"][:30], list(zip(new["s0"], new["s2"], strict=True))[:30]
    scored = estimator.score(*inputs, all=True)
    likeliest = [max(scored[n : n + 2], key=lambda result: result.p_correct) for n in range(0, 60, 2)]
    assert cemt.select(estimator, *inputs) == likeliest


def test_the_features_of_systems_on_a_worked_example():
    lists = Lists.from_translations(None, [["a b c", "a b", "b"]])
    lists.scores = system_scores(lists.offsets, ["system_1", "system_2", "system_3"])
    batch = Batch.of(lists, Tokenizer())
    context = Context(batch, Resources(), Inputs.of([batch]))
    columns = extract(
        context, select("sentence", context.inputs, include=["precision.*", "recall.*"]).features
    )
    assert columns["precision.system_2"] == pytest.approx([(2 / 3 + 1 / 2) / 4, 0, 1 / 4])
    assert columns["recall.system_1"] == pytest.approx([0, (2 / 3 + 1 / 2) / 4, 1 / 3 / 4])
    columns = extract(context, select("word", context.inputs, include=["*_in.*"]).features)
    assert columns["word_in.system_2"].tolist() == [1, 1, 0, 1, 1, 1]
    assert columns["bigram_in.system_2"].tolist() == [1, 1, 0, 1, 1, 0]
