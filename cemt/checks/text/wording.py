"""Telling sentences from what is rightly the same in every language: names, titles, quotations and code."""

from functools import cache

import regex

from cemt.checks.text.words import Word, size_of, words_of


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Small words that stand in names and titles too.
_LINKS = _set_of(
    "a an the of and in on at for by to with from s de del della der des di do da du la le les el los y e "
    "et und van von al bin"
)
# Pronouns, auxiliaries and the like of a few common source languages. A name seldom has one.
_CLAUSE_WORDS = _set_of(
    "i you he she it we they me him her them your his its our their my this that these those is are was "
    "were be been has have had does did will would can cannot could should must not t no please what why "
    "how who when where which if but because so there than as after before over into about against amid "
    "says ich er sie wir ist sind hat haben wird nicht kein keine bitte je il elle nous vous ils est sont "
    "ont ne pas es está están han se que não é são è non sono ha jsem jsou není to się nie jest я он она "
    "мы вы они не это что він вона ми ви це що"
)
# Words that mark the name of a company or product.
_NAME_WORDS = _set_of(
    "inc ltd llc gmbh corp plc edition pro max plus ultra mini studio server enterprise professional "
    "suite services platform desktop cloud sdk windows university institute"
)
_PREPOSITIONS = _set_of("in on at for to with from")  # links that headlines have more often than names
_QUOTES = '"“”„«»「」『』《》'


@cache
def _code() -> regex.Pattern:
    """Compile a pattern for code in backticks, and for hashtags, handles, options, paths and identifiers."""
    piece = "[!-~]"
    mark = r"[_=\\{}$^]|::|->|\w\(|\w\[\w|[a-z]\.[a-z]{2}|/\w++/|[dMyHms]{2}[-./:][dMyHms]{2}|\+\+|&&"
    return regex.compile(
        rf"`[^`]{{1,500}}`|(?<![\w&])[#@＃] ?\w[\w.@]*+"
        rf"|(?<!{piece})(?:(?:--?|[~.]?/)[a-z]|{piece}{{0,80}}?(?:{mark})){piece}*+"
    )


@cache
def _program() -> regex.Pattern:
    return regex.compile(
        r"^\W{0,4}(?:(?:sudo|git|pip3?|npm|npx|apt|apt-get|conda|docker|kubectl|brew|cargo|curl|ssh"
        r"|chmod|mkdir|def|const|printf) [a-z-]"
        r"|(?:SELECT|INSERT|UPDATE|DELETE|CREATE)\b.{0,200}\b(?:FROM|INTO|SET|TABLE)\b"
        r"|from [\w.]{1,80} import |import [\w.]{1,80}(?: as \w+)?;?$|(?i:lorem ipsum))"
    )


@cache
def _quotation() -> regex.Pattern:
    closing = r'(?<=\S)(?:[”」』》]|["“»]\s)'  # What stands between two quotations is none.
    double = rf"(?!{closing})(?:[{_QUOTES}]|&quot;)(?:(?!&quot;)[^{_QUOTES}]){{1,400}}+(?:[{_QUOTES}]|&quot;)"
    single = r"(?<!\w)['‘‚‹](?:[^'‘’‚‹›]|(?<=\w)['’](?=\w)){1,400}+['’‘›]"
    return regex.compile(rf"{double}|{single}|[(（\[][^()（）\[\]]{{1,400}}+[)）\]]|\*[^*]{{1,400}}+\*")


@cache
def _title_links() -> regex.Pattern:
    return regex.compile(
        r"(?<=\W[A-Z][a-z]{1,20} )(?:(?:of|the|and|with|from|for|to|in|on|at) ){1,2}(?=[A-Z])"
    )


def _blanked(pattern: regex.Pattern, text: str) -> str:
    return str(pattern.sub(lambda match: " " * len(match[0]), text))


def without_code(text: str) -> str:
    """Return the text with spaces in place of code, paths, hashtags and handles."""
    return _blanked(_code(), text)


def without_quotations(text: str) -> str:
    """Return the text with spaces in place of what is in quotation marks or brackets."""
    return _blanked(_quotation(), text)


def without_titles(text: str) -> str:
    """Return the text with spaces for the small words of English titles: `of the` between capitals."""
    return _blanked(_title_links(), text)


def has_clause_word(words: list[Word]) -> bool:
    """Return whether there is a pronoun, an auxiliary or another word that names seldom have."""
    return any(word.key in _CLAUSE_WORDS for word in words)


def is_quoted(text: str, run: list[Word]) -> bool:
    """Return whether most of a run of a text's words is in whole quotations or brackets."""
    around = text[max(run[0].start - 8, 0) : run[-1].end + 10]
    return 2 * len(words_of(without_quotations(around))) < len(run)


def ends_sentence(text: str) -> bool:
    """Return whether a text ends with a full stop, or a question or exclamation mark."""
    return text.rstrip().rstrip(" \"'”“’»」)").endswith(tuple(".!?。！？।؟"))


def _is_content(word: Word) -> bool:
    return word.key not in _LINKS and not (word.is_latin and len(word.key) == 1)


def ordinary(words: list[Word]) -> list[Word]:
    """Return the words that look like no part of a name: without capitals, link words or single letters."""
    return [word for word in words if word.text == word.text.lower() and _is_content(word)]


def is_sentence(text: str, words: list[Word]) -> bool:
    """Return whether a few words are plainly a sentence or an instruction."""
    count = size_of(ordinary(words))
    has_capital = words[0].text.istitle()
    is_lower = all(word.text.islower() for word in words[1:])
    is_instruction = has_capital and len(text.split()) >= 4 and count >= 2 and is_lower
    return has_clause_word(words) or is_instruction or (ends_sentence(text) and count >= 2)


def is_more_than_a_term(text: str, words: list[Word]) -> bool:
    """Return whether words in another script are more than a language's name, say, which a menu may keep."""
    return size_of(words) >= (2 if words[0].is_spaced else 3) - ends_sentence(text)


def is_code(text: str, words: list[Word]) -> bool:
    """Return whether a text is a command, a line of code or a format, given its words outside plain code."""
    letters = [word for word in words if word.key.isascii() and len(set(word.key)) == 1]
    if 3 * len(letters) >= 2 * len(words):
        return True
    is_statement = len(words) < 12 and regex.search(r"\s[-+*<>=!:]?=\s|(?:[{}]|\) ?;)$", text.rstrip())
    return bool(is_statement or _program().match(text)) and not ends_sentence(text)


def is_list(text: str, words: list[Word]) -> bool:
    """Return whether a text is three or more short items, such as names, with no sign of a clause."""
    items = regex.split(r"[,;/|•·→、，\n]|\s(?:and|&|&amp;|[-–—])\s", text)
    sizes = [len(item.split()) for item in items if any(map(str.isalpha, item))]
    if len(sizes) < 3 or has_clause_word(words):
        return False
    if text.islower():
        return max(sizes) <= 3 + ends_sentence(text) and size_of(words) <= 2.25 * len(sizes)
    return max(sizes) <= 5 - ends_sentence(text) and size_of(words) <= 3 * len(sizes) and not ordinary(words)


def is_name(text: str, words: list[Word]) -> bool:
    """Return whether a text may be a name or title, rather than a sentence or headline."""
    content = list(filter(_is_content, words))
    name_words = sum(word.key in _NAME_WORDS for word in words)
    if has_clause_word(words) or (ends_sentence(text) and words[-1].key not in _NAME_WORDS):
        return False
    if ordinary(words):
        return name_words >= 2 and len(words) <= 8 and text.islower()
    has_verb = any(
        regex.search(r"..(?:ed|ing|[^isu]s)$", word.key) and word.key not in _NAME_WORDS
        for word in content[:-1]
    )
    if name_words:
        return len(content) <= 8 and (name_words >= 2 or not has_verb)
    has_preposition = words[0].key != "the" and any(word.key in _PREPOSITIONS for word in words)
    return len(content) <= (2 if has_verb else 4 - has_preposition)


def is_chinese(text: str) -> bool:
    """Return whether a text has no hiragana, and has characters that Japanese lacks or Chinese needs."""
    han = "".join(regex.findall(r"\p{Han}", text))
    lacks = b"?" in han.encode("cp932", "replace")
    signs = len(regex.findall("[是們這很我他她，]|[^終完修]了|的[^に]", text))
    return not regex.search(r"\p{Hiragana}", text) and (lacks or signs >= (1 if len(han) >= 8 else 2))
