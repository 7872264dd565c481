"""The check of numbers, on sentences written for it."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cemt
from cemt.checks import Finding, Languages, Pairs
from cemt.checks.number import number

# Each case is the two languages, the source and the translation. `?` is a language that is not known.
SAME = """
en de | The bridge cost $2,340.75 a metre. | Die Brücke kostete 2.340,75 $ pro Meter.
en fr | Some 12,500 runners started. | Quelque 12\u202f500 coureurs ont pris le départ.
en de-CH | It costs 12,500.50 francs. | Es kostet 12'500.50 Franken.
en es | The fund holds 1.5 billion pesos. | El fondo tiene 1.500 millones de pesos.
en es | The fund holds 3 billion pesos. | El fondo tiene 3 mil millones de pesos.
en de | Debt rose to $4.2bn. | Die Schulden stiegen auf 4,2 Mrd. Dollar.
en de | Debt rose to 2 trillion. | Die Schulden stiegen auf 2 Billionen.
en cs | He spoke of 7 million voters. | Mluvil o 7 milionech voličů.
en ru | The video has 30k views. | У видео 30 тыс. просмотров.
en uk | They raised £5m. | Вони зібрали 5 мільйонів фунтів.
en is | It cost 3.5 billion. | Það kostaði 3,5 milljarða.
en hi | The city has 2.5 million people. | शहर में 25 लाख लोग हैं।
en hi | It has 1,250,000 users. | इसके १२,५०,००० उपयोगकर्ता हैं।
en sw | The town has 3 million people. | Mji una watu milioni 3.
en tr | 40,000 people came. | 40 bin kişi geldi.
en th | It cost 20 million baht. | มีราคา 20 ล้านบาท
en ko | It cost 120 million won. | 1억 2천만 원이 들었다.
en ja | Japan has 120 million people. | 日本の人口は1億2000万人です。
en ja | It sold 35,000 copies. | ３万５千部売れた。
en fa | It rose by 2.5 percent. | ۲٫۵ درصد افزایش یافت.
zh en | 投资3000多万元。 | More than 30 million yuan was invested.
zh en | 月薪1万5。 | The pay is 15,000 a month.
zh en | 产量为300至450亿件。 | Output is 30 to 45 billion pieces.
zh en | 全长5千米。 | It is 5 km long.
zh en | 第三十六条规定了二〇二一年的任务。 | Article 36 sets the tasks for 2021.
zh en | 全场八折，会员7.5折。 | Everything is 20% off, and 25% off for members.
ja zh | 価格は3割上がった。 | 价格上涨了30%。
zh en | 20世纪五六十年代很常见。 | It was common in the 1950s and 1960s.
zh en | 它建于20世纪70年代。 | It was built in the 1970s.
en fr | It was common in the 1970s. | C'était courant dans les années 70.
en de | It dates from the 1800s. | Es stammt aus dem 19. Jahrhundert.
en ru | It dates from the 19th century. | Он относится к XIX веку.
en es | The 2019-20 season was cut short. | La temporada 2019-2020 se acortó.
en fr | Doors open at 7:30 pm. | Ouverture des portes à 19h30.
en de | Doors open at 7.30pm. | Einlass ist um 19.30 Uhr.
en cs | It is open 9 am to 5 pm. | Otevřeno je od 9:00 do 17:00.
en de | It is open 3-5 pm. | Es ist von 15 bis 17 Uhr geöffnet.
en de | The vote ends at 1830 GMT. | Die Wahl endet um 18:30 Uhr GMT.
en zh | We leave at 4:30 pm. | 我们下午四点半出发。
en de | It is due on 04/25/2021. | Es ist am 25.04.2021 fällig.
en cs | It is due on April 25, 2021. | Splatnost je 25. 4. 2021.
en de | It is due on April 25. | Es ist am 25.4. fällig.
cs uk | Přijede 3. 10. | Він приїде 3 жовтня.
ja en | 令和3年5月に完成した。 | It was finished in May 2021.
en de | Call 555-0142-77. | Rufen Sie 55 50 14 277 an.
en de | Install version 3.11.2. | Installieren Sie Version 3.11.2.
en de | He has 21 goats and 3 cows. | Er hat einundzwanzig Ziegen und drei Kühe.
en de | It took two and a half hours. | Es dauerte 2,5 Stunden.
en de | Half a million people came. | 500.000 Menschen kamen.
en de | Wait 1½ hours. | Warten Sie 1,5 Stunden.
en fi | She has 2 brothers. | Hänellä on kaksi veljeä.
en de | Carbon emissions fell. | Die CO2-Emissionen sanken.
en de | on may 3 , 2019 , 1 , 200 people paid 2 @.@ 5 euros . | am 3. mai 2019 zahlten 1200 leute 2,5 euro .
en de | &#91; 4 &#93; See below. | [4] Siehe unten.
? ? | It costs 1,250.50 or 3 million. | Es kostet 1.250,50 oder 3.000.000.
en tlh | It has 45,000 seats. | 45.000 quS ghaj.
en de | It fell to -8 °C. | Es fiel auf −8 °C.
en de | It fell to -8 °C. | es fiel auf - 8 ° c .
en ru | It was -20 outside. | На улице было 20 градусов мороза.
en zh | It was -15°C there. | 那里是零下15摄氏度。
en he | Prices rose in 2021. | המחירים עלו ב-2021.
en de | It is open 10 -15 days. | Es ist 10 bis 15 Tage offen.
en de |  | Es sind 45.000.
"""
# The brackets mark the spans.
CHANGED = """
en de | The hall seats [450] people. | Der Saal fasst [540] Personen.
en de | Take [0.5] ml. | Nehmen Sie [5] ml.
en ja | Pi is about [3.142]. | 円周率は約[3142]です。
en fr | Some [12,500] runners started. | Quelque [125 000] coureurs ont pris le départ.
en de | Debt rose to [4 billion] euros. | Die Schulden stiegen auf [4 Billionen] Euro.
en cs | He spoke of [7 million] voters. | Mluvil o [7 miliardách] voličů.
en de | It cost [8 million] euros. | Es kostete [8] Euro.
en hi | The city has [2.5 million] people. | शहर में [2.5 लाख] लोग हैं।
en ja | Japan has [120 million] people. | 日本の人口は[1億3000万]人です。
zh en | 投资[35亿]元。 | [35 billion] yuan was invested.
zh en | 约[三百万]人受灾。 | About [3 billion] people were hit.
zh en | 有[4万]人参加。 | [40,090] people took part.
zh en | 第[三十六]条另有规定。 | Article [37] says otherwise.
en ar | There are [17] files. | هناك [٧١] ملفًا.
en de | We meet at [4] pm. | Wir treffen uns um [17] Uhr.
en de | We meet at 4:[15] pm. | Wir treffen uns um 16:[45] Uhr.
en de | We meet at [9] am. | Wir treffen uns um [21] Uhr.
en ja | It opened on [June] 5, 1998. | 1998年[7]月5日に開業した。
zh en | 8月[2]日至9月30日开放。 | It is open from August [9] to September 30.
en ru | It opened on June 5, [1998]. | Он открылся 5 июня [1989] года.
en de | She has [three] cats. | Sie hat [4] Katzen.
en de | They won 2 games, drew [3] and lost 2. | Sie gewannen 2 Spiele, spielten [2] remis und verloren 2.
en de | They won 2 games and lost [2]. | Sie gewannen 2 Spiele und verloren [6].
en de | The trail is [12] miles long. | Der Weg ist [13] Meilen lang.
en de | Install version 3.11.[2]. | Installieren Sie Version 3.11.[4].
en de | It fell to -[12] degrees. | Es fiel auf [12] Grad.
en pl | Set the limit to [1]. | Ustaw limit na -[1].
en it | Growth was -[0.3]%. | La crescita è stata del +[0,3]%.
en de | It starts at [9] a.m. ET. | Es beginnt um [10] Uhr ET.
en de | It hit at [4]:17 a.m. local time. | Es geschah um [5]:17 Uhr Ortszeit.
? ? | It has [64] rooms. | Ima [46] soba.
en de | The storm left [45,000] homes dark. | []Der Sturm ließ Häuser im Dunkeln.
en de | []The storm left homes dark. | Der Sturm ließ [45.000] Häuser im Dunkeln.
"""
HINTS = """
en de | The trail is 12 miles long. | Der Weg ist 19 km lang.
en uk | He is 6 feet tall. | Його зріст 183 см.
en de | It was 95 degrees outside. | Draußen waren es 35 Grad.
en cs | It costs $100. | Stojí to 2 300 Kč.
zh en | 农场有300亩。 | The farm covers 20 hectares.
en es | Come back in 48 hours. | Vuelva en 2 días.
en ja | It is on the 2nd floor. | 3階にあります。
en th | It opened in 2020. | เปิดในปี 2563
en de | It has 1,234,567 members. | Es hat 1,2 Millionen Mitglieder.
en de | In 2019 prices rose. | In diesem Jahr stiegen die Preise.
en de | It cost 3 million pounds. | Es kostete 3 Millionen Pfund (3,4 Millionen Euro).
en de | Come at half past 7. | Komm um halb 8.
en de | It starts at 9 a.m. ET. | Es beginnt um 15 Uhr MEZ.
en fr | Kick-off is at 19:45 GMT. | Coup d'envoi à 20 h 45, heure de Paris.
en zh | It begins at 10 a.m. Pacific Time. | 将于北京时间凌晨1点开始。
en de | Shares ended at -4% today. | Die Aktie verlor heute 4 %.
en de | Great food -10 out of 9. | Tolles Essen, 10 von 9.
en th | That is so funny. | 555555 ตลกมาก
? ? | It opened in 2020. | เปิดในปี 2563
en de | Four in ten patients wait. | 40 % der Patienten warten.
en cs | I row 5K/day. | Vesluji 5 000 metrů denně.
en de | Call 911. | Rufen Sie 112 an.
en ar | It has 1,500,000 users. | لديه مليون و500 ألف مستخدم.
en tlh | It has 5 million users. | 5 'uy' lo'wI' ghaj.
"""


def cases(table: str) -> list[list[str]]:
    return [line.split(" | ") for line in table.strip().splitlines()]


def check(languages: str, source: str, translation: str) -> list[Finding]:
    tags = [None if tag == "?" else tag for tag in languages.split()]
    return [finding for _, finding in number(Pairs.of([source], [translation], Languages(*tags)))]


@pytest.mark.parametrize(("languages", "source", "translation"), cases(SAME))
def test_the_same_values_give_no_finding(languages: str, source: str, translation: str) -> None:
    assert check(languages, source, translation) == []
    assert check(" ".join(languages.split()[::-1]), translation, source) == []


@pytest.mark.parametrize(("languages", "source", "translation"), cases(CHANGED))
def test_a_wrong_number_is_critical(languages: str, source: str, translation: str) -> None:
    [finding] = check(languages, *(text.replace("[", "").replace("]", "") for text in (source, translation)))
    assert finding.critical
    assert (finding.source_start, finding.source_end) == (source.index("["), source.index("]") - 1)
    assert (finding.start, finding.end) == (translation.index("["), translation.index("]") - 1)


@pytest.mark.parametrize(("languages", "source", "translation"), cases(HINTS))
def test_a_difference_that_may_be_meant_is_a_hint(languages: str, source: str, translation: str) -> None:
    assert [finding.critical for finding in check(languages, source, translation)] == [False]


@pytest.mark.parametrize(("amount", "critical"), [("1500 euros", True), ("$9999", True), ("in 1500", False)])
def test_four_lost_digits_are_no_year_if_they_have_a_currency(amount, critical) -> None:
    [[finding]] = cemt.check(
        [f"They paid {amount}."],
        ["Sie zahlten."],
        ignore=["omission"],
        source_language="en",
        target_language="de",
    )
    assert (finding.kind, finding.critical) == ("number", critical)


def test_messages() -> None:
    assert check("en de", "It costs 100 euros.", "Es kostet 900 Euro.") == [
        Finding("number", True, "The source has 100; the translation has 900.", 10, 13, 9, 12)
    ]
    [lost] = check("en de", "It has 75 rooms.", "Es hat Zimmer.")
    assert lost.message == "The source has 75; the translation does not."
    [unsigned] = check("en de", "It fell to -8 degrees.", "Es fiel auf 8 Grad.")
    assert unsigned.message == "The translation lacks the minus sign of 8."
    [added] = check("en de", "It has rooms.", "Es hat 75 Zimmer.")
    assert added.message == "The translation has 75; the source does not."


def test_offsets_are_those_of_decomposed_text() -> None:
    translation = unicodedata.normalize("NFD", "İlk: fünf Züge für \u200e81 Gäste.")
    [finding] = check("en de", "First: 5 trains for 18 guests.", translation)
    assert translation[finding.start : finding.end] == "81"


def test_the_hypotheses_of_a_list_share_a_source() -> None:
    translations = ["Raum 12", "Raum 21", "Raum zwölf"]
    pairs = Pairs.of(["Room 12"], translations, Languages("en", "de"), np.zeros(3, int))
    assert [row for row, _ in number(pairs)] == [1]


def test_a_long_text_has_its_one_change_found_and_a_handful_at_most() -> None:
    source = " ".join(f"Room {room} has 2 beds." for room in range(100, 400))
    translation = " ".join(f"Zimmer {room} hat {3 if room == 250 else 2} Betten." for room in range(100, 400))
    [finding] = check("en de", source, translation)
    assert translation[: finding.end].endswith("Zimmer 250 hat 3")
    assert len(check("en de", source, translation.replace("hat 2", "hat 7"))) == 5


PIECES = [
    *"0019٣５ .,:-−+/'%½万億千十三点半折月世纪İ\n",
    "000",
    " , ",
    "million",
    "m",
    "pm",
    "half",
    "two",
    "X",
    "9" * 50,
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=20).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(["en de", "zh en", "? ?", "sw ar", "xx ja"]), TEXTS, TEXTS)
def test_any_text_gives_valid_spans(languages: str, source: str, translation: str) -> None:
    for finding in check(languages, source, translation):
        assert 0 <= finding.start <= finding.end <= len(translation)
        assert 0 <= finding.source_start <= finding.source_end <= len(source)
