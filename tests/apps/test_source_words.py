"""The applications, with a model that judges source words too, and with one that judges nothing else."""

from dataclasses import replace

import pytest

import cemt
from support.runs import TEST, cli, jsonl, read_jsonl, train
from support.word_scores import sources_and_lists

SOURCES, LISTS = sources_and_lists(TEST[:12])
SOURCES += ["Le billet coûte 100 euros.", ""]  # One has a critical finding, and one nothing to judge.
LISTS += [["The ticket costs 900 euros.", "The ticket costs 100 euros."], ["Yes."]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source_words")
    assert train(folder, "level=all", "model.heads=all", test=None) == 0
    return folder / "run/model"


def with_levels(model, *levels):
    """The same model, without its other levels."""

    def cut(head):
        predictors = {level: head.predictors[level] for level in levels}
        if "sentence" not in levels:
            head = replace(head, ranker=None, validation=None, detectors={})
        return replace(head, predictors=predictors)

    saved = cemt.load(model).model
    return cemt.Estimator(replace(saved, heads={name: cut(head) for name, head in saved.heads.items()}))


def test_every_result_keeps_its_source_words(model):
    estimator = cemt.load(model)
    scored = estimator.score(SOURCES, LISTS, all=True)
    by_rank = {(result.id, result.rank): result.source_words for result in scored}
    assert [word.text for word in by_rank[12, 1]] == ["Le", "billet", "coûte", "100", "euros", "."]
    for results in (
        cemt.filter(estimator, SOURCES, LISTS, least=2),
        cemt.select(estimator, SOURCES, LISTS),
        cemt.highlight(estimator, SOURCES, LISTS),
    ):
        assert len(results) == len(SOURCES)
        for result in results:
            expected = [word.p_correct for word in by_rank[result.id, result.rank]]
            assert [word.p_correct for word in result.source_words] == pytest.approx(expected, abs=1e-5)
    assert cemt.recombine(estimator, SOURCES, LISTS)[12] == LISTS[12][1]
    assert (
        cemt.complete(estimator, SOURCES[12], LISTS[12][1:], "The ti", threshold=0) == "cket costs 100 euros."
    )


def test_the_commands_write_each_output(model, tmp_path):
    file = jsonl(tmp_path / "in", TEST[:12])
    for command, output in (
        ("select", "lines.txt"),
        ("select", "selected.jsonl"),
        ("filter --threshold 0.5", "filtered.csv"),
        ("highlight", "page.html"),
        ("score", "scored.parquet"),
    ):
        assert cli(*command.split(), model, "--hypotheses", file, "-o", tmp_path / output) == 0
    records = read_jsonl(tmp_path / "selected.jsonl")
    assert [record["text"] for record in records] == (tmp_path / "lines.txt").read_text().splitlines()
    assert all(record["source_words"] for record in records)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("filter --least 1", "level=sentence"),
        ("select", "source words alone"),
        ("select --recombine", "a translation's words no probability"),
        ("highlight", "a translation's words no probability"),
        ("score --submission new", "gives neither"),
    ],
)
def test_a_model_of_source_words_alone_only_scores(model, tmp_path, monkeypatch, capsys, command, message):
    monkeypatch.chdir(tmp_path)
    with_levels(model, "source_word").save("alone")
    arguments = "alone", "--hypotheses", jsonl(tmp_path / "in", TEST[:3])
    assert cli(*command.split(), *arguments) == 1
    out, err = capsys.readouterr()
    assert message in err and not out
    assert cli("score", *arguments) == 0
    assert '"source_words":[{' in capsys.readouterr().out
