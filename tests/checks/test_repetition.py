import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt.checks import Languages, Pairs
from cemt.checks.repetition import repetition

SOURCE = "We walked along the river."


def findings(source, translation):
    return [finding for _, finding in repetition(Pairs.of([source], [translation], Languages()))]


@pytest.mark.parametrize("source", [SOURCE, ""])
@pytest.mark.parametrize(
    "marked",
    [
        "Wir gingen [gingen gingen gingen] am Fluss entlang.",
        "This is [is is is] the river.",
        "Then he, [he, he, he] walked.",
        "Nous avons longé la rivière, [la rivière, la rivière, la rivière, la riv]",
        "Мы шли пешком вдоль реки. [Мы шли пешком вдоль реки].",
        "Caminamos junto al viejo río [junto al viejo río junto al viejo río].",
        "我们沿着河边[河边河边河边]走。",
        "我们沿着河走。[走。走。走]。",
        "占领了盖[盖盖盖]恩斯维尔。",
        "川に沿って[沿って沿って沿って]歩いた。",
        "हम नदी [नदी नदी नदी] के किनारे चले।",
        "เราเดิน[เดินเดินเดิน]ไปตามแม่น้ำ",
        "Der Fluss[FlussFlussFluss].",
        f"Wir ginge[{'e' * 40}]n.",
    ],
)
def test_the_span_is_the_surplus_copies(source, marked):
    [finding] = findings(source, marked.replace("[", "").replace("]", ""))
    assert (finding.critical, finding.start, finding.end) == (True, marked.index("["), marked.index("]") - 1)


def test_message():
    [finding] = findings("About 20,000 came.", "Es kamen etwa etwa etwa etwa 20.000.")
    assert finding.message == "The translation has “etwa” 4 times in a row."


@pytest.mark.parametrize(
    "pair",
    [
        ("Go, go, go, go!", "Los, los, los, los, los!"),
        ("对对对", "Yes, yes, yes, yes."),
        ("lol", "哈哈哈哈哈哈"),
        ("lol", "jajajajajaja"),
        ("That is funny", "ウケるwwwwww"),
        ("No!", "Neeeeeeein!!!!!!!!"),
        ("Title", "Titel ------------------------------"),
        ("One trillion", "1 000 000 000 000"),
        ("The children played.", "Anak-anak bermain-main."),
        ("Sail on, my friend. Sail on, my friend.", "Segle weiter, mein Freund. Segle weiter, mein Freund."),
        ("Close the window. Shut the window.", "Schließ das Fenster. Schließ das Fenster."),
        (
            "{n, plural, other {# days}}",
            "{n, plural, one {# dagar} two {# dagar} few {# dagar} other {# dagar}}",
        ),
    ],
)
def test_no_error(pair):
    assert not any(finding.critical for finding in findings(*pair))


def test_a_refrain_does_not_excuse_a_long_loop():
    assert findings("No, no, no!", "Nein, " * 30)[0].critical


def test_three_copies_of_a_word_are_a_hint():
    assert [finding.critical for finding in findings(SOURCE, "Wir gingen den den den Fluss entlang.")] == [
        False
    ]


@given(st.text(max_size=9), st.text(min_size=1, max_size=6), st.integers(1, 30), st.text(max_size=9))
def test_any_text_gives_valid_spans(before, unit, copies, after):
    text = before + unit * copies + after
    assert all(0 <= finding.start < finding.end <= len(text) for finding in findings(after, text))
