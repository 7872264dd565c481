import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt.checks import Languages, Pairs
from cemt.checks.omission import omission

TEXTS = {
    "en": "The bridge is shut. |Engineers found deep cracks in two of its pillars during an "
    "inspection last week. |Buses will take the tunnel.",
    "de": "Die Brücke ist gesperrt. |Ingenieure fanden letzte Woche bei einer Prüfung tiefe Risse in "
    "zwei ihrer Pfeiler. |Die Busse fahren durch den Tunnel.",
    "uk": "Міст закрито. |Минулого тижня під час огляду інженери виявили глибокі тріщини у двох його опорах. "
    "|Автобуси їхатимуть тунелем.",
    "zh": "大桥已封闭。|工程师在上周的检查中发现其中两个桥墩有很深的裂缝。|公交车将改走隧道。",
    "ja": "橋は通行止めです。|先週の点検で、技術者が二本の橋脚に深い亀裂を見つけました。"
    "|バスはトンネルを通ります。",
    "hi": "पुल बंद कर दिया गया है। |पिछले सप्ताह निरीक्षण के दौरान इंजीनियरों को इसके दो खंभों में गहरी दरारें मिलीं। "
    "|बसें सुरंग से जाएँगी।",
}
SENTENCES = {language: text.split("|") for language, text in TEXTS.items()}
WHOLE = {language: "".join(sentences) for language, sentences in SENTENCES.items()}


def findings(source, translation, *languages):
    return [finding for _, finding in omission(Pairs.of([source], [translation], Languages(*languages)))]


@pytest.mark.parametrize("source", TEXTS)
@pytest.mark.parametrize("target", TEXTS)
def test_a_whole_translation_passes_and_a_lost_sentence_is_found(source, target):
    first, _, last = SENTENCES[target]
    for languages in (source, target), (None, None):
        assert not findings(WHOLE[source], WHOLE[target], *languages)
        [finding] = findings(WHOLE[source], first + last, *languages)
        assert finding.critical
        assert WHOLE[source][finding.source_start : finding.source_end] == SENTENCES[source][1].strip()
        assert finding.start == finding.end == len(first)


@pytest.mark.parametrize("target", TEXTS)
def test_a_translation_that_breaks_off(target):
    half = WHOLE[target][: len(WHOLE[target]) // 2].rstrip()
    [finding] = findings(WHOLE["en"], half, "en", target)
    assert (finding.critical, finding.start, finding.source_end) == (True, len(half), len(WHOLE["en"]))
    assert finding.message.startswith("The translation breaks off at about ")


def test_a_lost_line():
    source = "Open the lid\nFill the tank with cold water up to the mark on its side\nPress start"
    [finding] = findings(source, "Deckel öffnen\nStart drücken", "en", "de")
    assert finding.message == "The translation seems to leave out “Fill the tank with cold water up to the…”."


@pytest.mark.parametrize(
    "case",
    [
        (WHOLE["en"], WHOLE["zh"].replace("。", "，", 2), "en", "zh"),
        (WHOLE["en"], WHOLE["de"].lower().replace(".", " ."), "en", "de"),
        (WHOLE["en"], WHOLE["de"].rstrip("."), "en", "de"),
        ("Frequently asked questions", "FAQ", "en", "de"),
        ("Thank you very much indeed.", "Díky moc.", "en", "cs"),
        (
            "Um, so, yeah, uh, I, I, I think, um, that, you know, we, uh, we should, like, go.",
            "Also, ich denke, wir sollten gehen.",
            "en",
            "de",
        ),
        ("", "Hallo"),
    ],
)
def test_no_error(case):
    assert not any(finding.critical for finding in findings(*case))


def test_a_refusal_is_not_also_an_omission():
    assert not findings(WHOLE["en"], "Leider kann ich das nicht übersetzen.", "en", "de")


def test_a_list_shares_its_source():
    pairs = Pairs.of(["Hi.", WHOLE["en"]], ["Hallo.", WHOLE["de"], "Zu."], Languages(), np.array([0, 1, 1]))
    assert [row for row, _ in omission(pairs)] == [2]


TEXT = st.lists(st.sampled_from([*SENTENCES["en"], *SENTENCES["zh"], "\n", "”"]) | st.text(max_size=4)).map(
    "".join
)


@given(TEXT, TEXT)
def test_any_text_gives_valid_spans(source, translation):
    for finding in findings(source, translation):
        assert 0 <= finding.start == finding.end <= len(translation)
        assert 0 <= finding.source_start <= finding.source_end <= len(source)
