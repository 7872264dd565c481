"""Reading numbers that are not in digits: words, Han and Roman numerals, and the names of months."""

import re
from collections.abc import Iterator
from copy import copy
from decimal import Decimal
from functools import lru_cache

from cemt.checks.numbers.notation import LETTER, Notation, any_of
from cemt.checks.numbers.numerals import Number, Text, Value, shares

# For each language, the stems of these values in order, then `stem:value` for any other.
_STEM_VALUES = (*range(21), *range(30, 101, 10))
_STEMS = {
    "en": "zero/nil one/first/once/single two/second/twice/double/both/couple three/third/triple "
    "four/quarter five/fifth six seven eight nine/ninth ten eleven twelve/twelfth/dozen/noon/midnight "
    "thirteen fourteen/fortnight fifteen sixteen seventeen eighteen nineteen twenty/twentie thirty/thirtie "
    "forty/fortie fifty/fiftie sixty/sixtie seventy/seventie eighty/eightie ninety/ninetie hundred decade:10 "
    "half:0.5 century/centuries/centenary/centennial:100 bicentenary/bicentennial:200",
    "de": "null ein/erst zwei/beide/doppel drei/dritt vier fünf sechs sieb/sieben acht neun zehn elf "
    "zwölf/dutzend dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreißig/dreissig "
    "vierzig fünfzig sechzig siebzig achtzig neunzig hundert jahrzehnt:10 "
    "halb/einhalb/hälfte:0.5 anderthalb:1.5",
    "fr": "zéro un/premi deux/second trois quatr/quatre cinq six sept huit neuf/neuv dix onz/onze douz/douze "
    "treiz/treize quatorz/quatorze quinz/quinze seiz/seize dix-sept dix-huit dix-neuf vingt trent/trente "
    "quarant/quarante cinquant/cinquante soixant/soixante septante quatre-vingt nonante cent "
    "demi/moitié:0.5",
    "es": "cero un/primer dos/dós/segund/ambos tres/trés/tercer cuatro/cuart cinco/quint seis/séis/sext "
    "siete/séptim ocho/octav nueve/noven diez/décim once doce trece catorce quince dieciséis diecisiete "
    "dieciocho diecinueve veinte/veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa cien "
    "medio/media/mitad:0.5",
    "it": "zero un/prim due/second tre/terz quattro/quart cinque/quint sei/sest sette/settim otto/ottav "
    "nove/nono dieci/decim undic dodic tredic quattordic quindic sedic diciassett diciott diciannov "
    "vent/venti trent/trenta quarant/quaranta cinquant/cinquanta sessant settant ottant novant cento",
    "pt": "zero um/primeir dois/duas/segund três/terceir quatro/quart cinco/quint seis/sext sete/sétim "
    "oito/oitav nove/nono dez/décim onze doze treze catorze/quatorze quinze dezesseis dezessete dezoito "
    "dezenove vinte trinta quarenta cinquenta sessenta setenta oitenta noventa cem/cento",
    "cs": "nul jed/prvn dva/dvě/dvou/druh/oba tři/tří/tře čtyř/čtvrt pět/pát šest sedm osm devět/devít/devát "
    "deset/desít/desát jedenáct dvanáct třináct čtrnáct patnáct šestnáct sedmnáct osmnáct devatenáct "
    "dvacet/dvacát třicet/třicát čtyřicet/čtyřicát padesát šedesát sedmdesát osmdesát devadesát sto/stě/set "
    "půl/polovin:0.5",
    "ru": "нол/нул один/одн/перв два/две/дву/дво/втор/оба три/тре/трё/трое четыр/четв пят шест сем/седьм "
    "восем/восьм девят десят одиннадцат двенадцат тринадцат четырнадцат пятнадцат шестнадцат семнадцат "
    "восемнадцат девятнадцат двадцат тридцат сорок пятьдесят/пятидесят шестьдесят/шестидесят "
    "семьдесят/семидесят восемьдесят/восьмидесят девяност сто/ста/сот двест:200 трист:300 "
    "пол:0.5 полтор:1.5",
    "uk": "нул один/одн/перш два/дві/дво/друг три/трь/трет/троє чотир/четв п'ят шіст/шест/шост сім/сем/сьом "
    "вісім/восьм дев'ят десят одинадцят дванадцят тринадцят чотирнадцят п'ятнадцят шістнадцят сімнадцят "
    "вісімнадцят дев'ятнадцят двадцят тридцят сорок п'ятдесят шістдесят сімдесят вісімдесят дев'яност "
    "сто/ста/сот двіст:200 трист:300 пів/половин:0.5 півтор:1.5",
    "is": "núll ein/eitt/fyrst tve/tvö/tvæ/tvo/annar þrí/þrj/þri/þre fjór/fjög fimm sex/sjött sjö átt/átta "
    "níu tíu ellef tólf þrettán fjórtán fimmtán sextán sautján átján nítján tuttug þrjátíu fjörutíu fimmtíu "
    "sextíu sjötíu áttatíu níutíu hundr hálf:0.5",
    "hi": "शून्य एक/पहल दो/दूसर तीन/तीसर चार/चौथ पांच/पाँच छह/छठ सात आठ नौ दस ग्यारह बारह तेरह चौदह पंद्रह सोलह "
    "सत्रह अठारह उन्नीस बीस तीस चालीस पचास साठ सत्तर अस्सी नब्बे सौ आध:0.5 डेढ:1.5 ढाई:2.5",
}
_VAGUE = r"second|double|both|couple|triple|quarter|noon|mid|decade|dozen|cent|half|s$"
_HALF = Decimal("0.5")
_HAN = dict(
    zip(
        "〇一二三四五六七八九零两兩双雙俩廿十百千",
        (*range(10), 0, 2, 2, 2, 2, 2, 20, 10, 100, 1000),
        strict=True,
    )
)
_HAN |= {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_NO_COUNT = set("周期几数數何姓")  # beside a numeral: a weekday, `several`, `the people`
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000, "Х": 10, "І": 1}


def has_words(notation: Notation) -> bool:
    """Return whether a language's number words can be read."""
    return notation.language in (*_STEMS, "zh", "ja")


def _total(values: list[Value]) -> Value:
    """Return the number that words make together: 2, 100, 5, 1000 make 205,000."""
    terms: list[Value] = []
    for value in values:
        smaller: Value = 0
        while terms and terms[-1] < value and str(value).rstrip("0") == "1":
            smaller += terms.pop()
        terms.append(value * (smaller or 1))
    return sum(terms)


def _spelled(start: int, end: int, values: list[Value], vague: bool) -> Number:
    """Build a number from its words' values. Any run of them may be meant: `two three-year terms`, 十三五."""
    runs = [values[first:last] for last in range(len(values), 0, -1) for first in range(last)]
    value, *others = (_total(run) for run in runs if run[0] < 1000 or run == values)
    if _HALF in values:  # of an hour, a whole, a year or a day
        others += [30, 50, 6, 12, value * 10]
    elif len(values) > 1 and max(values) < 100:  # `nineteen eighty-four`, 二〇一九
        others += [values[0] * 100 + sum(values[1:]), int("".join(str(int(digit)) for digit in values))]
    return Number(start, end, value, tuple(others), spelled=True, vague=vague or value < 2)


def _han(match: re.Match[str], text: str) -> Number:
    """Read a number in Han numerals."""
    values: list[Value] = [_HAN[sign] for sign in match[1] if sign in _HAN]
    before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 3]
    is_listed = len(values) > 1 and max(values[:2]) < 10  # 二〇一九, or 七八十 for 70 or 80
    is_word = (
        match[0] in "双雙俩千万萬亿億" or match[0] + after[:1] == "百分" or {before, after[:1]} & _NO_COUNT
    )
    number = _spelled(*match.span(), values, is_listed or bool(is_word))
    others = list(shares(number.others[-1] if is_listed else number.value, after))
    if is_listed and len(values) == 4 and after[:1] == "年" and max(values) < 10 and values[0] < 3:
        number.value = number.others[-1]
        number.vague = False
    if is_listed:
        others.append(_total([values[0], *values[2:]]))
    if len(values) > 2 and values[-1] < 10 < values[-2]:  # 一万五
        others.append(number.value + values[-1] * (values[-2] // 10 - 1))
    if match[2]:  # 三点五亿
        decimals = "".join(str(_HAN[sign]) for sign in match[2])
        others.append(Decimal(f"{number.value}.{decimals}") * _HAN.get(match[3], 1))
    if "半" in after:  # 两年半, 三点半
        others += [number.value + _HALF, 30]
    if after.strip()[:1] in ("点", "點", "時", "时"):
        others.append(number.value + 12)
    number.others += tuple(others)
    if after.startswith("年代"):
        number.others += tuple(1900 + value for value in (number.value, *number.others))
    return number


def _roman(match: re.Match[str]) -> Number:
    values = [_ROMAN[sign] for sign in match[0].upper()]
    total = sum(
        -value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)
    )
    return Number(*match.span(), total, spelled=True, vague=True)


def _months(notation: Notation) -> dict[str, int]:
    """Return the months by name: in full, in short, and without a last letter that may inflect."""
    months = notation.locale.months if notation.locale else {}
    names = {
        name.lower().rstrip(".").removeprefix("de "): month
        for context in ("format", "stand-alone") if months
        for width in ("abbreviated", "wide")
        for month, name in months[context][width].items()
        if not re.search(r"\d|月", name)
    }  # fmt: skip
    stems = {name[:-1]: month for name, month in names.items() if len(name) > 3}
    return names | {"sept": 9} if notation.language == "en" else stems | names


class _Words:
    """The words for numbers and months of one language. One that is not known is read as English."""

    def __init__(self, notation: Notation) -> None:
        language = notation.language if notation.locale else "en"
        self.is_english = language == "en"
        self.months = _months(notation if notation.locale else Notation("en"))
        self.values: dict[str, Value] = {
            word: 10**power for word, power in notation.powers.items() if len(word) > 2
        }
        for index, entry in enumerate(_STEMS.get(language or "", "").split()):
            stems, _, value = entry.partition(":")
            for stem in stems.split("/"):
                for spelling in {stem.replace("'", sign) for sign in "'’ʼ"}:
                    self.values[spelling] = (
                        (Decimal(value) if "." in value else int(value)) if value else _STEM_VALUES[index]
                    )
        self.stem = re.compile(stem := any_of(self.values))
        ending = "(?:th|h|s|ths|fold)?" if self.is_english else f"{LETTER}{{0,9}}"
        joint = (
            r"(?:\ @-@\ |[- ]?(?:and|und|et|og|y|e|a)?[- ]?)"
            if not self.is_english
            else r"(?:\ @-@\ |[- ]|[- ]and[- ](?:a[- ])?|(?<=half)\ a\ )"
        )
        months = any_of(self.months) + ("" if self.is_english else f"{LETTER}{{0,5}}")
        self.month = re.compile(any_of(self.months))
        self.pattern = re.compile(
            rf"(?<!{LETTER})(?:({stem}(?:{joint}{stem}){{0,7}}){ending}|{months})(?!{LETTER})"
        )

    def read(self, text: str) -> Iterator[Number]:
        """Yield the months and the numbers in words of a text in lower case."""
        for match in self.pattern.finditer(text):
            if month := self.month.match(match[0]):
                yield Number(*match.span(), self.months[month[0]], spelled=True, month=True)
            if match[1]:
                values = [self.values[stem] for stem in self.stem.findall(match[1])]
                is_plain = self.is_english and values[0] < 100 and not re.search(_VAGUE, match[0])
                yield _spelled(*match.span(), values, not is_plain)


_words_of = lru_cache(maxsize=64)(_Words)


@lru_cache(maxsize=1)
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    digit = "[〇零一二三四五六七八九]"
    sign = f"[{''.join(_HAN)}]"
    han = rf"({sign}(?:[ 多余]?{sign}){{0,11}})(?:[点點]({digit}{{1,4}})(?![十刻])([万萬亿億]?))?"
    roman = (
        r"[IVXLCMХІivx](?<![a-zA-Zа-яА-Я].)(?:[IVXLCDMХІivx]{1,9}|(?<![LCM]))(?=(?:e|ème|er)?(?![a-zA-Zа-я]))"
    )
    return re.compile(han), re.compile(roman)


@lru_cache(maxsize=1 << 10)
def word_for(value: Value, notation: Notation) -> re.Pattern[str]:
    """Compile a pattern for the lower-case words that name a number, or the month with that number."""
    words = _words_of(notation)
    names = [name for name, named in (*words.months.items(), *words.values.items()) if named == value]
    signs = [rf"{sign}(?![十百千万])(?<![十百千万].)" for sign, named in _HAN.items() if named == value]
    spellings = [rf"{name}(?<!{LETTER}{name})(?!{LETTER})" for name in map(re.escape, names)]
    return re.compile("|".join(signs if notation.language in ("zh", "ja") else spellings) or "(?!)")


def number_words(text: Text, numerals: list[Number]) -> list[Number]:
    """Return the numbers that a text has in words. The magnitude words of `numerals` do not count again."""
    prose = text.folded
    if scaled := [number for number in numerals if number.power]:
        signs = list(prose)
        for number in scaled:
            signs[number.start : number.end] = "_" * (number.end - number.start)
        prose = "".join(signs)
    return list(map(copy, _words_in(text.original, prose, text.notation)))


@lru_cache(maxsize=8)  # The hypotheses of a list share their source.
def _words_in(original: str, prose: str, notation: Notation) -> list[Number]:
    han, roman = _patterns()
    words = list(map(_roman, roman.finditer(original)))
    if notation.language not in ("zh", "ja"):
        words += _words_of(notation).read(prose)
    words += [_han(match, prose) for match in han.finditer(prose)]
    return sorted(words, key=lambda word: word.start)
