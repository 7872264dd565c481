"""Units, currencies, calendars and time zones: why a translator may rightly write another number."""

import re
from functools import lru_cache

from cemt.checks.numbers.notation import LETTER, Notation, any_of
from cemt.checks.numbers.numerals import Number, Text

# The CLDR's units, with spellings that it lacks. Any language may use these.
_CUSTOMARY = {
    "length-mile": "mile mph mpg 英里 マイル meile",
    "length-foot": "foot feet ft ′ 尺",
    "length-inch": 'inch " ″ 寸',
    "length-yard": "yard yd",
    "mass-pound": "pound lb lbs £ gbp pfund libr livre фунт ポンド 英镑",
    "mass-ounce": "ounce oz",
    "mass-stone": "stone",
    "volume-gallon": "gallon",
    "volume-pint": "pint",
    "volume-cup": "cup",
    "area-acre": "acre",
    "temperature-fahrenheit": "f °f ℉ fahrenheit 华氏",
    "mu": "亩 畝 mu",
    "jin": "斤 jin catt",
    "li": "里 li",
    "tsubo": "坪 畳 帖",
}
_OTHERS = {
    "length-kilometer": "km kilomet kph 千米 キロ stundenkilomet",
    "length-meter": "m metre",
    "length-centimeter": "cm centimet",
    "length-millimeter": "mm millimet",
    "mass-tonne": "ton",
    "mass-kilogram": "kg kilo 公斤",
    "mass-gram": "g",
    "mass-milligram": "mg",
    "volume-liter": "l litre",
    "volume-milliliter": "ml millilit",
    "area-hectare": "ha",
    "power-kilowatt": "kw",
    "power-megawatt": "mw",
    "power-gigawatt": "gw",
    "duration-year": "",
    "duration-month": "か月 ヶ月 カ月",
    "duration-week": "",
    "duration-day": "",
    "duration-hour": "个小时",
    "duration-minute": "min",
    "duration-second": "",
    "decade": "decade jahrzehnt",
    "degree": "° ℃ degree grad degré stup градус 度 摄氏",
    "floor": "floor grade klasse 年级 年生 stock etage étage piso patr этаж поверх 楼 层 階 층",
}
_CURRENCIES = {
    "cent": "cent ¢ pence p цент 美分 便士 セント 毛 角",
    "dollar": "$ usd dollar dolar dólar доллар долар 美元 美金 ドル डॉलर",
    "euro": "€ eur евро євро 欧元 ユーロ",
    "yuan": "元 块 yuan rmb cny 人民",
    "yen": "円 yen jpy 日元",
    "crown": "kč czk kr korun krón kron crown крон",
    "rouble": "₽ руб rouble ruble rubel",
    "hryvnia": "₴ грн грив hryvn hřiv",
    "rupee": "₹ rs rupee rupie रुप",
}
# How far the years of a language's own calendar are from the common ones. Any text may be Thai.
_CALENDARS = {
    "th": (543,), "lo": (543,), "km": (543, 544), "si": (543, 544), "ne": (56, 57), "hi": (56, 57),
    "bn": (593, 594), "fa": (621, 622), "ps": (621, 622), "am": (7, 8), "he": (3760, 3761),
    "ar": range(577, 584), "zh": (1911,), "": (543,),
}  # fmt: skip
_TIME = r"\d(?:[:：.]\d\d|\s?(?:[ap]\.?m\b|h\b|h\d|uhr|gmt|utc|[点點時时시]|час|год|hod|बजे))"
# The abbreviations of time zones, and the word for time in their names. Local time is never converted.
_ZONE = (
    r"(?<![A-Za-z])(?:UTC|[A-Z]{1,3}T|MES?Z|SEL?Č|MSK|TSİ)(?![A-Za-z])|(?i:gmt|мск|(?<!local )\btime\b"
    r"|(?<!orts)zeit\b|\bheure\b|\bh?ora\b|horário|čas[ue]|czasu|tíma|saatiyle"
    r"|времени|часом|توقيت|שעון|समय|เวลา|(?<!地)[時时][間间]|시간)"
)


class _Units:
    """The names of the units in one language."""

    def __init__(self, notation: Notation) -> None:
        from babel.units import UnknownUnitError, format_unit

        named = _OTHERS | _CURRENCIES | _CUSTOMARY
        self.units = {name: unit for unit, names in named.items() for name in names.split()}
        for unit in (unit for unit in named if "-" in unit):
            for count in (1, 2, 5):
                try:
                    name = format_unit(count, unit, locale=notation.locale or "en")
                except UnknownUnitError:
                    continue
                if name := re.sub(r"\d", "", name).strip().lower():
                    self.units.setdefault(name[:-1] if len(name) > 4 else name, unit)
        whole_word = any_of([name for name in self.units if len(name) < 3 and re.match(LETTER, name)])
        word_start = any_of([name for name in self.units if len(name) > 2 or not re.match(LETTER, name)])
        filler = r"(?:square|sq\.?|quadrat|cubic|degrees?|grad|de|d['’]|of|us|th|st|nd|rd|平方|立方|[多余])"
        money = any_of(name for name, unit in self.units.items() if unit in _CURRENCIES and len(name) > 3)
        adjective = rf"(?:{LETTER}|\.){{2,14}}\s(?={money})"  # `Czech crowns`
        self.after = re.compile(
            rf"[-\s.@]{{0,5}}(?:{filler}[-\s]?|{adjective})?({word_start}|{whole_word}(?!{LETTER}))"
        )
        self.before = re.compile(r"([$£€₹]|\b(?:rs|usd|eur|gbp|rmb|cny)|华氏)\.?\s?$")


_units_of = lru_cache(maxsize=64)(_Units)


def unit_of(number: Number, text: Text) -> str | None:
    """Return the unit or currency of a number, or that of the range which it begins."""
    units = _units_of(text.notation)
    prose = text.folded
    rest = re.match(
        r"\s?(?:[-–~x×至到]|to|bis|and|und|or|by)\s?\d[\d.,]*", prose[number.end : number.end + 20]
    )
    if re.search(r"\d ?(?:ft|feet|foot)\W{1,2}$", prose[max(number.start - 8, 0) : number.start]):
        return "length-inch"
    match = units.before.search(prose[max(number.start - 6, 0) : number.start]) or units.after.match(
        prose, number.end + (rest.end() if rest else 0)
    )
    return units.units[match[1]] if match else None


def is_money(number: Number, text: Text) -> bool:
    """Return whether a number has a currency."""
    return unit_of(number, text) in _CURRENCIES


def _zones(number: Number, text: Text) -> set[str]:
    """Return the names of time zones beside a number that may be a time of day or its date."""
    around = slice(max(number.start - 24, 0), number.end + 24)
    is_time = number.value <= 31 or (number.parts and number.value < 2400)
    return set(
        re.findall(_ZONE, text.original[around]) if is_time and re.search(_TIME, text.folded[around]) else ()
    )


def may_be_converted(first: Number, source: Text, second: Number, target: Text, *, alike: bool) -> bool:
    """Return whether two numbers may be one amount in different units. `alike`: their digits nearly agree."""
    low, high = sorted((float(first.value), float(second.value)))
    languages = source.notation.language, target.notation.language
    if high >= 1900 and any(high - low in _CALENDARS.get(language or "", ()) for language in languages):
        return True
    if "ja" in languages and low <= 64 and 1868 <= high < 2100:  # the year of an emperor's reign
        return True
    if first.value in (911, 999) and second.value in (110, 112, 119):  # emergency numbers
        return True
    zones = _zones(first, source), _zones(second, target)
    if all(zones) and zones[0] != zones[1]:
        return True
    units = {unit_of(first, source), unit_of(second, target)}
    if units & {"degree", "temperature-fahrenheit"} and abs(low * 1.8 + 32 - high) <= (2 if high % 5 else 4):
        return True
    if "floor" in units:
        return high - low == 1
    if len(units) == 1:
        return False
    is_unread = None in (source.notation.locale, target.notation.locale)
    return None not in units or (bool(units & _CUSTOMARY.keys()) and (is_unread or not alike))
