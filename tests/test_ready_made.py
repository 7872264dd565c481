"""The ready-made model. The tests that score need its encoder, of 1.9 GB, and skip if that cannot be had."""

import json
from pathlib import Path

import pytest

import cemt
from cemt.ready_made import model_folder
from support.paths import FIXTURES, ROOT
from support.runs import cli, jsonl, read_jsonl

# Model-written: a source, a translation, and that translation with an error that anyone would reject.
CASES = [
    ("Save", "Speichern", "Löschen"),
    ("Open file", "Ouvrir le fichier", "Supprimer le fichier"),
    ("The shop is closed.", "Das Geschäft ist geschlossen.", "Das Geschäft ist geöffnet."),
    (
        "Do not take the tablets with alcohol.",
        "No tome las pastillas con alcohol.",
        "Tome las pastillas con alcohol.",
    ),
]
# The model prefers the right one of these, but would accept both.
NEAR_MISSES = [
    ("C'est trop cher pour moi.", "It's too expensive for me.", "It's too bad for me."),
    (
        "我妹妹昨天买了一辆红色的自行车。",
        "My sister bought a red bicycle yesterday.",
        "My sister bought a red piano yesterday.",
    ),
]
ENGLISH = [
    "The museum opens at nine in the morning.",
    "Children can visit the exhibition for free.",
    "The café on the second floor serves lunch.",
    "Large bags must be left at the entrance.",
]
GERMAN = [
    "Das Museum öffnet um neun Uhr morgens.",
    "Kinder können die Ausstellung kostenlos besuchen.",
    "Das Café im zweiten Stock serviert Mittagessen.",
    "Große Taschen müssen am Eingang abgegeben werden.",
]


@pytest.fixture(scope="module")
def multilingual():
    estimator = cemt.load("multilingual")
    try:
        assert estimator.model.resources.network.encoder.folder
    except cemt.InputError as error:
        pytest.skip(str(error))
    return estimator


def test_it_is_small_pinned_and_promises_no_precision(tmp_path, capsys):
    folder = model_folder("multilingual")
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10_000_000
    encoder = json.loads((folder / "model.json").read_text())["network"]["encoder"]
    assert f"revision: {encoder['revision']}" in (ROOT / "conf/experiment/multilingual.yaml").read_text()
    file = jsonl(tmp_path / "in.jsonl", [{"source": "Save", "hypotheses": ["Speichern"]}])
    assert cli("filter", "multilingual", "--hypotheses", file, "--precision", 0.9) == 1
    assert "--recalibrate" in capsys.readouterr().err


def test_a_folder_of_its_name_is_given_as_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cemt.load(FIXTURES / "format-4/gru").save("multilingual")
    assert cemt.load("multilingual").model.resources.network
    assert not cemt.load("./multilingual").model.resources.network
    assert not cemt.load(Path("multilingual")).model.resources.network
    lists = "--hypotheses", FIXTURES / "format-4/lists.jsonl"
    assert cli("score", "./multilingual", *lists, "-o", "out.jsonl") == 0
    assert read_jsonl(Path("out.jsonl"))[0]["head"] != "single"


def test_it_rejects_what_anyone_would(multilingual):
    results = multilingual.score([case[0] for case in CASES], [case[1:] for case in CASES], all=True)
    probabilities = [result.p_correct for result in results]
    assert min(probabilities[::2]) > 0.5 > max(probabilities[1::2])


def test_it_picks_the_right_one(multilingual):
    sources, right, wrong = zip(*CASES, *NEAR_MISSES, strict=True)
    picked = cemt.select(multilingual, sources, list(zip(wrong, right, strict=True)))
    assert tuple(result.text for result in picked) == right


def test_a_paragraph_is_not_held_against_its_length_and_its_one_wrong_sentence_is_found(multilingual):
    wrong = [*GERMAN[:2], "Der Parkplatz hinter dem Bahnhof ist gesperrt.", GERMAN[3]]
    texts = [" ".join(sentences) for sentences in (GERMAN * 10, GERMAN * 9 + wrong, GERMAN * 9 + GERMAN[:3])]
    good, mistranslated, shortened = multilingual.score([" ".join(ENGLISH * 10)] * 3, texts)
    assert good.p_correct > 0.5 > max(mistranslated.p_correct, shortened.p_correct)
    assert "Parkplatz" in [word.text for word in mistranslated.words if not word.ok]
    assert "bags" in [word.text for word in shortened.source_words[-9:] if not word.ok]


def test_the_command_shows_what_was_left_out(multilingual, write, capsys):
    source = write("text.en", "My sister bought a red bicycle and a helmet yesterday.\n")
    translation = write("text.de", "Meine Schwester hat gestern ein rotes Fahrrad gekauft.\n")
    assert cli("highlight", "multilingual", "--source", source, "--hypotheses", translation) == 0
    assert "helmet" in capsys.readouterr().out.partition("← Left out or mistranslated:")[2]


def test_its_training_data_put_major_errors_below_70(data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/multilingual")
    from training_data import mqm_rating, mqm_records

    assert mqm_rating(0, 20) == 100 and mqm_rating(4.9, 3) == 70 > mqm_rating(5, 200) > mqm_rating(5, 5)
    splits = mqm_records(data / "mqm/ted.en-de.tsv.gz")
    train, val, test = ({record["source"] for record in records} for records in splits.values())
    assert val and test and not (train & val or train & test or val & test)
