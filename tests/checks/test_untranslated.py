from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cemt.checks import Finding, Languages, Pairs
from cemt.checks.language import language
from cemt.checks.text.overlap import sharing_much
from cemt.checks.text.words import is_copy, words_of
from cemt.checks.untranslated import untranslated


def findings_of(pair: str, source: str, translation: str) -> list[Finding]:
    languages = Languages(*(None if tag == "?" else tag for tag in pair.split()))
    return [finding for _, finding in untranslated(Pairs.of([source], [translation], languages))]


COPIES = [
    ("en de", "The bridge has collapsed."),
    ("en de", "Cannot open the folder"),
    ("en de", "Delete all saved passwords"),
    ("en de", "Heavy rain floods northern villages"),
    ("en de", "Scientists Discover Ancient Roman Shipwreck"),
    ("en de", "Police Arrest Man in Berlin"),
    ("en ja", "Mayor Resigns After Budget Row"),
    ("en cs", "BREAKING: HUGE FIRE DESTROYS OLD MARKET"),
    ("en is", "honestly cant believe they cancelled it lol #tvshow @anna"),
    ("en hi", "“We are not going back,” she said."),
    ("en de", "Click <b>Next</b> to install %s on this computer."),
    ("en mi", "The library opens at nine on weekdays."),
    ("es pt", "El tren sale mañana por la tarde."),
    ("cs sk", "Vlak odjíždí zítra v pět hodin."),
    ("cs uk", "Děkuji vám za rychlou odpověď."),
    ("ru uk", "Мы давно не видели такого снега."),
    ("zh en", "我们明天早上出发。"),
    ("zh ja", "我们明天早上出发去机场"),
    ("ja zh", "明日の朝に出発します。"),
    ("th en", "พรุ่งนี้เราจะออกเดินทางแต่เช้า"),
    ("ko en", "우리는 내일 아침 일찍 공항으로 떠납니다."),
]


@pytest.mark.parametrize(("pair", "text"), COPIES)
def test_a_copy_is_critical_and_no_other_language(pair, text):
    for known in pair, "? ?":
        [finding] = findings_of(known, text, text)
        assert finding == Finding(
            "untranslated", True, "The translation is a copy of the source.", 0, len(text), 0, len(text)
        )
    assert not list(language(Pairs.of([text], [text], Languages(*pair.split()))))


@pytest.mark.parametrize(
    ("pair", "source", "translation"),
    [
        ("en de", "We don't sell well-known brands.", "we do n&apos;t sell well @-@ known brands ."),
        ("fr en", "L'été a été très sec.", normalize("NFD", "L’été a été très\xa0sec")),
        ("ko en", "내일 아침 일찍 떠납니다.", normalize("NFD", "내일 아침 일찍 떠납니다.")),
        ("zh en", "我们明天早上出发。", "我们 明天 早上 出发 ."),
        ("de en", "Die Straße ist seit Montag gesperrt.", "\u200eDIE STRASSE IST SEIT MONTAG GESPERRT"),
        (
            "en de",
            "The council will close the old bridge for repairs until the end of next summer.",
            "The council will close the old Brücke for repairs until the end of next summer.",
        ),
    ],
)
def test_near_copies(pair, source, translation):
    [finding] = findings_of(pair, source, translation)
    assert finding.critical
    assert (finding.start, finding.source_end) == (0, len(source))


@pytest.mark.parametrize(
    "text",
    [
        "OK",
        "Status: %s",
        "Google Chrome Canary",
        "Microsoft Visual Studio Team Foundation Server",
        "Samsung Galaxy Tab S9 Ultra Wi-Fi",
        "Apple MacBook Pro 16 M3 Max",
        "The Lord of the Rings",
        "Gone with the Wind",
        "Harry Potter and the Goblet of Fire",
        "Anna Berg, Tom Lee, Maria de Souza and Ivan Petrov",
        "anna berg , tom lee , maria souza , ivan petrov",
        "#sunset #beach #summer #travel #nofilter #love",
        "@anna @tom_lee @maria @ivan @kim https://example.org/a/b/c",
        "git commit --amend --no-edit",
        "pip install numpy pandas scipy",
        "for (int i = 0; i < count; i++) { total += items[i]; }",
        "SELECT name, age FROM users WHERE id = 1;",
        "/usr/local/share/my app/data/file.txt",
        "EEEE, d MMMM yyyy HH:mm:ss",
        "%1$s - %2$s (%3$d) {a} {b} {c}",
        "Ctrl+Alt+Shift+Del",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
        "Copyright © 2021 Example Software Inc.",
        "Wir sehen uns morgen früh am Bahnhof.",
        "ha ha ha ha ha ha",
        "¯\\_(ツ)_/¯",
        "12 345 678 90 11",
        "",
    ],
)
def test_what_may_stay_is_not_critical(text):
    assert not any(finding.critical for finding in findings_of("en de", text, text))


@pytest.mark.parametrize("pair", ["en-US en-GB", "eng en", "hr bs"])
def test_one_language_may_be_copied(pair):
    text = "Vlak polazi sutra u pet sati." if pair == "hr bs" else "The train leaves at five tomorrow."
    assert not any(finding.critical for finding in findings_of(pair, text, text))


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("pair", "before", "translated", "left"),
    [
        (
            "en de",
            "The storm hit the coast at night. ",
            "Der Sturm traf nachts die Küste. ",
            "Many roads are still closed to traffic",
        ),
        (
            "en ja",
            "The museum is very popular, ",
            "その博物館はとても人気がありますが、",
            "but it will be closed for most of the winter",
        ),
        ("zh en", "博物馆很受欢迎，", "The museum is very popular, but ", "但是冬天大部分时间都不开放"),
        (
            "cs uk",
            "Muzeum je velmi oblíbené, ",
            "Музей дуже популярний, ",
            "ale většinu zimy bude kvůli opravám zavřené",
        ),
    ],
)
def test_a_run_has_its_spans(pair, before, translated, left, known):
    source, translation = f"{before}{left}.", f"{translated}{left}."
    [finding] = findings_of(pair if known else "? ?", source, translation)
    assert finding.critical
    assert (
        translation[finding.start : finding.end] == source[finding.source_start : finding.source_end] == left
    )
    assert finding.message.endswith("” is left as it is in the source.")


@pytest.mark.parametrize(
    ("pair", "source", "translation"),
    [
        (
            "en de",
            'They sang "we will never walk away from you" twice.',
            "Sie sangen zweimal „we will never walk away from you“.",
        ),
        (
            "en de",
            "She read One Flew Over the Cuckoo's Nest again.",
            "Sie las wieder One Flew Over the Cuckoo's Nest.",
        ),
        (
            "en fr",
            "Run `make all and then some more tests` now.",
            "Lancez `make all and then some more tests` maintenant.",
        ),
        (
            "en de",
            "Run sudo apt install build-essential cmake ninja-build first.",
            "Führen Sie zuerst sudo apt install build-essential cmake ninja-build aus.",
        ),
        (
            "zh en",
            "他说 we will be back before the end of the year 就走了。",
            "He said we will be back before the end of the year and left.",
        ),
        (
            "ja zh",
            "国立西洋美術館東京都台東区上野公園にあります。",
            "它位于国立西洋美術館東京都台東区上野公園。",
        ),
        (
            "es pt",
            "Ayer, cada médico de guardia visita a cada paciente.",
            "Ontem, cada médico de guardia visita a cada doente.",
        ),
        (
            "? ?",
            "We like the color of the new house on the hill.",
            "We like the colour of the new house on the hill.",
        ),
        ("en de", "", "The train leaves at five tomorrow."),
    ],
)
def test_runs_that_may_stay(pair, source, translation):
    assert not any(finding.critical for finding in findings_of(pair, source, translation))


def test_hypotheses_share_a_source():
    sources = ["We leave early in the morning.", "The door was left open all night."]
    hypotheses = ["Wir fahren früh.", sources[0], sources[0], sources[1]]
    pairs = Pairs.of(sources, hypotheses, Languages("en", "de"), np.array([0, 0, 1, 1]))
    assert [row for row, _ in untranslated(pairs)] == [1, 3]


PIECES = [
    *'aZéя我のก \n"“(<{%#@`.,\u0301\u200b😀',
    "the ",
    "is not ",
    "we have left it here ",
    "&apos;",
    "%s",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["en de", "? ?", "zh ja", "xx ?", "? ru"]))
def test_any_text_gives_valid_spans(shared, before, after, pair):
    for source, translation in (shared, shared), (before + shared, shared + after):
        for finding in findings_of(pair, source, translation):
            assert 0 <= finding.start <= finding.end <= len(translation)
            assert 0 <= finding.source_start <= finding.source_end <= len(source)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text("abÉя我のก ,", min_size=1))
def test_the_screen_passes_every_copy(text):
    other = text.lower().replace(" ", "").replace(",", " ")
    assert is_copy(words_of(text), words_of(other))
    assert sharing_much(Pairs.of([text], [other], Languages()), 6)[0] == bool(words_of(text))


def test_a_sentence_between_two_quotations_is_no_quotation():
    left = "Tom shrugged and looked out of the window at the rain"
    source, translation = f'"Are you sure?" {left}. "He is my brother."', f"“你确定吗？”{left}.“他是我哥哥。”"
    [(_, finding)] = untranslated(Pairs.of([source], [translation], Languages("en", "zh")))
    assert finding.critical
    assert translation[finding.start : finding.end] == left
