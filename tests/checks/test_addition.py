import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt.checks import Languages, Pairs, run_checks

ENGLISH = "The museum opens late on Fridays in summer."
GERMAN = "Das Museum hat im Sommer freitags länger geöffnet."
CHINESE = "博物馆夏季每周五延长开放时间。"


def findings(source, translation, *languages):
    reported = run_checks(Pairs.of([source], [translation], Languages(*languages))).get(0, [])
    return [finding for finding in reported if finding.kind in ("addition", "omission", "repetition")]


@pytest.mark.parametrize(
    ("source", "translation", "languages"),
    [(ENGLISH, GERMAN, ("en", "de")), (CHINESE, ENGLISH, ("zh", "en")), (ENGLISH, CHINESE, (None, None))],
)
@pytest.mark.parametrize(
    "marked",
    [
        "«Sure! Here is the translation:»\n\n@",
        "«Translation:» @",
        "«**German:**» @",
        "«Gern, hier die Übersetzung:» @",
        "«译文：»@",
        "«Sure!» @",
        "«Zo zou ik het zeggen:»\n@",
        "@\n\n«Note: I kept the word order.»",
        "@ «(literally: stays open longer)»",
        "@ «Let me know if you need anything else!»",
        "@\n\n«Explanation:\n- The first word is a noun.\n- The second is a verb.»",
        "«Here you go:»\n@\n\n«I hope this helps.»",
        "«```text»\n@\n«```»",
        "«<think>It is about a museum.</think>»\n@",
        "@«<|im_end|>»",
        "«SOURCE»\n@",
        "«I'm sorry, but I can't help with that request.»",
        "«抱歉，我无法翻译这段内容。»",
        "«Désolé, je ne suis pas en mesure de traiter cette demande.»",
        "«As an AI, I do not visit museums.»",
    ],
)
def test_the_span_is_the_chatter(source, translation, languages, marked):
    marked = marked.replace("@", translation).replace("SOURCE", source)
    text = marked.replace("«", "").replace("»", "")
    reported = findings(source, text, *languages)
    assert all(finding.critical and finding.kind == "addition" for finding in reported)
    assert [text[finding.start : finding.end] for finding in reported] == [
        part.partition("»")[0] for part in marked.split("«")[1:]
    ]


@pytest.mark.parametrize(
    "case",
    [
        ("Translation: Anna Berg", "Übersetzung: Anna Berg", "en", "de"),
        ("Itzulpena: Anna Berg", "Translation: Anna Berg", "eu", "en"),
        ("The translation reads “come home soon”.", "Die Übersetzung lautet: „Komm bald heim“.", "en", "de"),
        (
            "Save now. Note that this takes a while.",
            "Jetzt speichern. Hinweis: Das dauert etwas.",
            "en",
            "de",
        ),
        ("“We will win,” she told German radio.", "她对德国电台说：“我们会赢。”", "en", "zh"),
        (
            "已为您退款，有其他需要请告诉我。",
            "You have been refunded. Let me know if you need more.",
            "zh",
            "en",
        ),
        ("Lo siento, no puedo ayudarte con eso.", "I'm sorry, I can't help you with that.", "es", "en"),
        ("Valitan, en voi auttaa siinä asiassa.", "I'm sorry, I can't help with that.", "fi", "en"),
        ("Ich kann das Gedicht nicht übersetzen.", "I cannot translate the poem.", "de", "en"),
        ("Klar! Wir sehen uns morgen.", "Sure! See you tomorrow.", "de", "en"),
        ("Run ```make``` first.", "Zuerst ```make``` ausführen.", "en", "de"),
        ("It is <s>ten</s> nine.", "Es ist <s>zehn</s> neun.", "en", "de"),
        (
            "It rained all day. We stayed at home.",
            "Es regnete den ganzen Tag.\n\nWir blieben daheim.",
            "en",
            "de",
        ),
        ("She read Gone with the Wind.", "她读了《飘》（Gone with the Wind）。", "en", "zh"),
        ("FAQ", "Häufig gestellte Fragen", "en", "de"),
        ("Docker Desktop", "Docker Desktop-Anwendung", "en", "de"),
        ("", "Translation: Hallo"),
    ],
)
def test_no_error(case):
    assert not any(finding.critical for finding in findings(*case))


def test_chatter_is_found_around_a_plural_message():
    source = "{n, plural, one {# file was deleted} other {# files were deleted}}"
    text = "{n, plural, one {# Datei wurde gelöscht} other {# Dateien wurden gelöscht}}"
    assert findings(source, text, "en", "de") == []
    [finding] = findings(source, f"Here is the translation: {text}", "en", "de")
    assert (finding.kind, finding.critical, finding.start) == ("addition", True, 0)


def test_a_gained_sentence():
    added = "Der Bürgermeister hat außerdem versprochen, im nächsten Jahr zwei neue Schwimmbäder zu bauen."
    [finding] = findings(ENGLISH, f"{GERMAN} {added}", "en", "de")
    assert (finding.critical, finding.start, finding.source_start) == (True, len(GERMAN) + 1, len(ENGLISH))
    assert (
        finding.message == "The source seems to have nothing for “Der Bürgermeister hat außerdem versproc…”."
    )


@pytest.mark.parametrize(
    "translation",
    [
        f"Okay, here's how I would put that in German for you:\n{GERMAN}",
        f"{GERMAN}\n\nLet me know if you would like a more formal version of this!",
        f"<think>It is about a museum.</think>\n{GERMAN}",
        f"English: {ENGLISH}\nGerman: {GERMAN}",
    ],
)
def test_chatter_is_of_no_other_kind(translation):
    reported = run_checks(Pairs.of([ENGLISH], [translation], Languages("en", "de")))[0]
    assert [finding.kind for finding in reported] == ["addition"]


def test_a_loop_is_not_also_an_addition():
    assert [finding.kind for finding in findings(ENGLISH, f"{GERMAN} " * 6)] == ["repetition"]


PIECES = [ENGLISH, GERMAN, CHINESE, "Translation", "Note: ", ":", "\n", "(", ")", " - ", "```", "</think>"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=9).map("".join)


@given(TEXT, TEXT, st.sampled_from([None, "de", "xx"]))
def test_any_text_gives_valid_spans(source, translation, language):
    for finding in findings(source, translation, None, language):
        assert 0 <= finding.start <= finding.end <= len(translation)
        assert 0 <= finding.source_start <= finding.source_end <= len(source)
