import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import py3langid
import pyarrow as pa
import pytest

from cemt.checks.identification import model as identifier_model
from cemt.checks.identification.identifier import main_language, name_of, other_language, preload
from cemt.checks.identification.model import load, log_likelihoods, model

TEXTS = {
    "en": [
        "The river rose during the night.",
        "Nobody was hurt in the flood.",
        "Schools will open next week.",
    ],
    "de": [
        "Der Fluss stieg in der Nacht.",
        "Niemand wurde dabei verletzt.",
        "Die Schulen öffnen nächste Woche.",
    ],
    "es": ["El río creció durante la noche.", "Nadie resultó herido ayer.", "Las escuelas abrirán el lunes."],
    "hr": [
        "Rijeka je narasla tijekom noći.",
        "Nitko nije ozlijeđen u poplavi.",
        "Škole se otvaraju idući tjedan.",
    ],
    "uk": [
        "Річка піднялася за ніч.",
        "Ніхто не постраждав від повені.",
        "Школи відкриються наступного тижня.",
    ],
    "zh": ["河水在夜里上涨了。", "没有人在洪水中受伤。", "学校将在下周重新开学。"],
    "ja": ["夜のうちに川が増水した。", "けが人はいなかった。", "学校は来週再開される。"],
}


def test_scores_are_those_of_the_library():
    texts = [text for group in TEXTS.values() for text in group] + ["no " * 300, "Füße 😀 <b>"]
    table, _ = log_likelihoods(pa.array(["sliced off", *texts])[1:])
    for text, row in zip(texts, table, strict=True):
        ranked = dict(py3langid.rank(text))
        scores = [row[model().classes == code].max() for code in ranked]
        np.testing.assert_allclose(scores, list(ranked.values()), rtol=0.003, atol=0.2)
        assert model().classes[row.argmax()] == py3langid.classify(text)[0]


def test_the_middle_of_a_long_text_is_read():
    table, sizes = log_likelihoods(pa.array(["xxxx the end yyyy", " the end ", ""]), 9)
    assert sizes.tolist() == [9, 9, 0]
    np.testing.assert_array_equal(table[0], table[1])


def test_the_copy_is_made_mapped_and_mended(tmp_path, monkeypatch):
    unpacked = load(Path(__file__))  # as a folder that cannot be written
    arrays = unpacked._asdict() | {"classes": pa.array(unpacked.classes.tolist())}
    calls = []
    monkeypatch.setattr(identifier_model, "_unpack", lambda path: calls.append(path) or arrays)
    load(tmp_path)
    [copy] = tmp_path.iterdir()
    os.truncate(copy, 1000)
    load(tmp_path)
    assert all(map(np.array_equal, load(tmp_path), unpacked))
    assert len(calls) == 2


def test_threads_share_one_model(monkeypatch):
    monkeypatch.setattr(identifier_model, "_model", None)
    preload()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: id(model()), range(8)))) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_does_not_wait_for_a_loading_thread():
    model()
    with identifier_model._lock:
        if (child := os.fork()) == 0:
            signal.alarm(10)
            os._exit(len(model().classes) == 0)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("code", ["en", "de", "es", "uk", "zh", "ja"])
def test_main_language(code):
    assert main_language(pa.array(TEXTS[code])) == code
    assert main_language(pa.array([text.lower().replace(".", " .") for text in TEXTS[code]] * 400)) == code
    assert main_language(pa.array(TEXTS[code][:2])) is None


def test_main_language_of_short_strings():
    strings = (
        "Öffnen,Speichern,Schließen,Drucken,Einstellungen,Abbrechen,Löschen,Hilfe,Neues Fenster,Suchen,"
        "Zurück,Weiter,%d Dateien,Bearbeiten,Ansicht,Einfügen,Rückgängig,Lesezeichen,Verlauf,Beenden,Anmelden"
    )
    assert main_language(pa.array(strings.split(","))) == "de"


@pytest.mark.parametrize(
    "words",
    [
        list("abcdefgh"),
        [f"w{number}" for number in range(50)],
        [f"word{number}" for number in range(50)],
        [a + b + c + d for a in "bkmt" for b in "aiu" for c in "dgn" for d in "aiu"],
    ],
)
def test_made_up_text_has_no_language(words):
    generator = random.Random(0)
    texts = pa.array([" ".join(generator.choices(words, k=generator.randint(3, 20))) for _ in range(200)])
    assert main_language(texts) is None
    assert other_language(texts, "de") is None


@pytest.mark.parametrize("texts", [[], ["", " ", "12"], TEXTS["en"] + TEXTS["de"]])
def test_too_few_or_mixed_texts_have_no_language(texts):
    assert main_language(pa.array(texts, pa.string())) is None


@pytest.mark.parametrize(
    ("code", "expected", "other"),
    [
        ("en", "de", "en"),
        ("es", "pt-BR", "es"),
        ("uk", "rus", "uk"),
        ("ja", "zh-Hans", "ja"),
        ("zh", "ja", "zh"),
        ("de", "de-AT", None),
        ("de", "ger", None),
        ("zh", "yue", None),
        ("hr", "sr-Latn", None),
        ("es", "gl", None),
        ("es", "ast", None),
        ("en", "hi-Latn", None),
        ("en", "xx", None),
    ],
)
def test_other_language(code, expected, other):
    assert other_language(pa.array(TEXTS[code]), expected) == other


def test_names():
    tags = ["de", "pt-BR", "iw", "ces", "zh_Hant", "nb", "xx"]
    names = ["German", "Portuguese", "Hebrew", "Czech", "Chinese", "Norwegian Bokmål", "xx"]
    assert list(map(name_of, tags)) == names
