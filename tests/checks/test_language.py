import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cemt.checks import Finding, Languages, Pairs
from cemt.checks.language import language


def findings_of(tag: str | None, translation: str, source: str = "") -> list[Finding]:
    return [finding for _, finding in language(Pairs.of([source], [translation], Languages(None, tag)))]


@pytest.mark.parametrize(
    ("tag", "name", "translation"),
    [
        ("de", "Czech", "Vláda návrh včera zamítla."),
        ("de", "Dutch", "De winkel is vandaag gesloten."),
        ("de", "English", "The shop has closed early."),
        ("de", "French", "le train est parti ce matin ."),
        ("deu", "Spanish", "NO SE PUDO ABRIR EL ARCHIVO"),
        ("en", "German", "Der Zug hat Verspätung."),
        ("en", "Chinese", "商店关门了。"),
        ("pt-BR", "Spanish", "La tienda está cerrada los domingos."),
        ("es", "Portuguese", "A loja não abre aos domingos."),
        ("cs", "Slovak", "Obchod je v nedeľu zatvorený."),
        ("sk", "Czech", "Obchod je v neděli zavřený."),
        ("cs", "Slovak", "Stránka neobsahuje žiadne výsledky."),
        ("es", "Portuguese", "O valor deve ser um número válido."),
        ("uk", "Russian", "Магазин сегодня закрыт."),
        ("ru", "Ukrainian", "Магазин сьогодні не працює."),
        ("ja", "Chinese", "这家商店今天不营业。"),
        ("ja", "Korean", "가게는 오늘 문을 닫았습니다."),
        ("ja", "English", "Please close the window first."),
        ("zh-Hant", "Japanese", "その店は今日休みです。"),
        ("hi", "Marathi", "आज दुकान बंद आहे आणि उद्या उघडणार आहे."),
        ("is", "Swedish", "Affären är stängd i dag."),
        ("nb", "German", "Das Geschäft ist heute geschlossen."),
        ("iw", "Arabic", "المتجر مغلق اليوم بسبب العطلة."),
        ("fil", "English", "The shop is closed for the holidays."),
        ("mi", "Russian", "Магазин закрыт на весь день."),
    ],
)
def test_another_language_is_critical(tag, name, translation):
    [finding] = findings_of(tag, translation)
    assert finding.critical
    assert finding.message.startswith(f"The translation is in {name}, not in ")


def test_spans_and_messages():
    assert findings_of("de", " La porte est restée ouverte.\n", "The door stayed open.") == [
        Finding("language", True, "The translation is in French, not in German.", 1, 29, 0, 21)
    ]
    [finding] = findings_of("sr-Latn", "Продавница је данас затворена због празника.")
    assert finding.message == "The translation is in the wrong script for Serbian (sr-Latn)."


@pytest.mark.parametrize(
    ("tag", "source", "translation"),
    [
        ("ja", "Open Visual Studio Code and GitHub Desktop", "Visual Studio CodeとGitHub Desktopを開く"),
        ("ja", "Tokyo governor election results", "東京都知事選挙開票結果"),
        ("ja", "Terms of use and privacy policy", "利用規約・個人情報保護方針"),
        ("zh", "Nayuki's tea shop", "奈雪の茶门店"),
        ("zh", "He likes Spirited Away.", "他喜欢《千と千尋の神隠し》这部电影。"),
        ("ru", "任天堂游戏机", "Nintendo Switch Lite"),
        ("ru", "Run git pull and npm install", "Выполните git pull и npm install"),
        ("de", "", "Er sang „I will always love you and never let you go“ im Radio."),
        ("de", "", "Der Film The Girl with the Dragon Tattoo läuft."),
        ("de", "omg that was so cringe lol", "omg das war so cringe lol"),
        ("en", "", "Jean-Pierre de la Fontaine, Marie Dubois et al."),
        ("en", "", "We had pasta alla norma and tiramisu."),
        ("en", "", "The word means спасибо in Russian."),
        ("fr", "Japanese", "日本語"),
        ("pl", "email address", "adres e-mail"),
        ("hi", "", "मैंने नया iPhone 15 Pro Max online order किया"),
        ("hi-Latn", "", "Aaj dukaan band hai aur kal khulegi."),
        ("ja", "F j, Y", "Y/m/d H:i"),
        ("sr", "", "Prodavnica je danas zatvorena zbog praznika."),
        ("sr", "", "Продавница је данас затворена због празника."),
        ("bs", "", "Trgovina je danas zatvorena zbog blagdana."),
        ("ms", "", "Toko itu tutup hari ini karena hari libur."),
        ("nb", "", "Butikken er ikkje open i dag, men han opnar i morgon."),
        ("kk", "", "Düken bügin jabyq, erteñ aşylady."),
        ("ast", "", "La tienda ta zarrada güei pola fiesta."),
        ("ckb", "", "ئەمڕۆ دوکانەکە داخراوە بەهۆی پشوو."),
        ("yue", "", "今日間舖頭冇開門，聽日先再嚟啦。"),
        ("xx", "", "The shop is closed for the holidays."),
        ("und", "", "Магазин закрыт на весь день."),
        ("de-Qaaa", "", "Магазин закрыт на весь день."),
        (None, "", "The shop is closed for the holidays."),
    ],
)
def test_no_error(tag, source, translation):
    assert not any(finding.critical for finding in findings_of(tag, translation, source))


def test_a_source_in_another_language_is_a_hint_for_each_hypothesis():
    sources = ["The door stayed open all night.", "La porte est restée ouverte."]
    pairs = Pairs.of(sources, ["Die Tür blieb offen."] * 3, Languages("en", "de"), np.array([0, 1, 1]))
    hint = Finding("language", False, "The source seems to be in French, not in English.", 0, 0, 0, 28)
    assert list(language(pairs)) == [(1, hint), (2, hint)]


PARAGRAPH = "Der Sturm erreichte am Abend die Küste. {} Tausende Haushalte sind noch immer ohne Strom."


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("French", "Les habitants doivent rester chez eux jusqu'à demain."),
        ("Russian", "Власти призвали жителей не выходить из дома."),
    ],
)
def test_one_sentence_in_another_language(name, sentence):
    text = PARAGRAPH.format(sentence)
    [finding] = findings_of("de", text)
    assert finding.critical
    assert text[finding.start : finding.end] == sentence
    assert finding.message.endswith(f"” is in {name}, not in German.")
    assert not findings_of("de", PARAGRAPH.format(f"„{sentence}“"))
    assert not findings_of("de", text, f"The storm came. {sentence} Many homes have no power.")


def test_no_pairs():
    assert not list(language(Pairs.of([], [], Languages("en", "sr"))))


PIECES = [*'aZéя我のก \n"“(<{%#@`.,\u0301\u200b😀', "the shop is ", "это не так ", "nicht mehr ", "&apos;"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
TAGS = st.sampled_from([None, "en", "ja", "zh", "uk", "sr-Latn", "kk", "mi", "xx", "zxx"])


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, TEXTS, TAGS, TAGS)
def test_any_text_gives_valid_spans(source, translation, source_tag, target_tag):
    for _, finding in language(Pairs.of([source], [translation], Languages(source_tag, target_tag))):
        assert 0 <= finding.start <= finding.end <= len(translation)
        assert 0 <= finding.source_start <= finding.source_end <= len(source)
