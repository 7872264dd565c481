"""The words by which an LLM's chatter is known, and those by which a source accounts for them.

The patterns suit both RE2 and `re`, ignoring case. `\\W+` stands for a space or an apostrophe, so that they
match tokenised text too.
"""

import re
from functools import cache
from typing import NamedTuple


class Cue(NamedTuple):
    """Words that suggest chatter, unless the source has them too."""

    points: int  # 2 if they are rare in other text
    pattern: str
    in_source: str = ""  # more words that a source may have for them


TRANSLATION = (
    r"translat|(?:ü|ue)bersetz|tradu[ciktzçsț]|vertaa?l|övers[äa]t|overs[æae]t|þýð|þýdd|käänn|käänt|tõl[kg]"
    r"|p[řr]ekl[aá]d|p[řr]elo[žz]|tłumacz|przekład|pr(?:ij)?evod|\bfordít|lefordít|çevir|tercüme|terjemah"
    r"|tulkoj|vertim|bản dịch|dịch (?:sang|là|câu)|tafsiri|pagsasalin|перев[ое]д|перевё|перекла[дс]"
    r"|прев[ое]д|аударма|μετ[άα]φρ|ترجم|תרגו?ם|תרגמ|अनुवाद|অনুবাদ|மொழிபெயர்|แปล|[翻直意][译譯訳]"
    r"|[译譯訳][文为為成注者]|[和英語]訳|訳[しす]|번역"
)
_LANGUAGE = (
    r"\b(?:english|german|french|spanish|italian|portuguese|dutch|swedish|danish|norwegian|icelandic|finnish"
    r"|estonian|czech|slovak|polish|hungarian|romanian|bulgarian|croatian|serbian|russian|ukrainian|greek"
    r"|turkish|arabic|hebrew|persian|hindi|bengali|nepali|sinhala|tamil|thai|vietnamese|indonesian|chinese"
    r"|japanese|korean|deutsch|englisch|français|anglais|español|inglés|italiano|português|nederlands"
    r"|svenska|polski|polsku)\b|íslensk[au]|česky|češtin[aěy]|türkçe|(?:русск|английск)(?:ий|ом|и)"
    r"|українськ(?:а|ою)|العربية|हिंदी|हिन्दी|[中英德法日俄][文语語]|日本語|한국어|영어"
)
_NOTE = (
    r"notes?|n\.?b\.?|explanation|comments?|remarks?|breakdown|context|disclaimer|pronunciation|roman[a-z]+"
    r"|pinyin|hinweise?|anmerkung(?:en)?|erklärung|erläuterung|remarques?|explication|notas?|explicación"
    r"|observação|opmerking|poznámk[ay]|vysvětlení|uwaga|athugasemd|примечани[ея]|пояснени[ея]|примітка"
    r"|пояснення|ملاحظة|नोट|टिप्पणी|[备備]?[注註][意释釋記]?|说明|解释|解説|補足|참고|설명"
)
_OFFER = (
    r"let me know|hope (?:this|that|it) (?:helps|is|was|works|meets)|feel free to (?:ask|reach)"
    r"|would you like (?:me|a)|(?:if|do|should) you(?:\W+d| would)? (?:need|want|like|prefer) (?:any|more"
    r"|further|another|other|a more|me)|anything else|(?:happy|glad) to help"
    r"|(?:lass|lassen sie) (?:es )?mich wissen|ich hoffe\W+das hilft|hésite[sz] pas|espère que (?:cela|ça)"
    r"|espero que (?:esto |isso )?(?:te |le )?(?:ayude|sirva|ajude)|avísame|házmelo saber|dejte mi vědět"
    r"|дайте (?:мне |мені )?знат|надеюсь\W+это помо|请告诉我|请随时|希望.{0,8}帮助|お知らせください"
    r"|お役に立て"
)
_OFFER_IN_SOURCE = (
    r"know|tell|hope|help|need|contact|question|wissen|bescheid|hoffe|h[ei]lf|frage|sav[oe]|espe?[èr]|aide"
    r"|besoin|ayud|ajud|aiut|saber|vědět|pomo|помо[гжщч]|знат|[告帮幫需联聯想]|希望|随时|其他|知らせ|連絡"
    r"|알려|도움|मदद|बता"
)
_ASIDE = (
    r"alternativ|another (?:way|option)|(?:could|can|might) also (?:be|say)|\bor\W+(?:more|less|simply)\b"
    r"|(?:^|[(\[])\W*or\b|\bliterally|\blit\.|\b(?:in)?formal(?:ly)?\b|\bidiom|\bcolloquial|wörtlich"
    r"|littéral|literalmente|doslov|дословно|буквально|дослівно|字面|或者|または"
)
_OPENER = (
    r"^\W*(?:sure|certainly|of course|absolutely|okay|ok|alright|no problem|got it|gerne?|natürlich|klar"
    r"|sicher|bien sûr|claro|por supuesto|certo|jistě|samozřejmě|oczywiście|auðvitað|конечно|звичайно|звісно"
    r"|ज़?रूर|当然|好的|もちろん|はい|承知|물론)"
)
_HERE = (
    r"\bhere\W+(?:i?s|are|it|you)\b|\bbelow\b|as follows|as requested|\bwould (?:be|read|say)\b"
    r"|\bhier (?:ist|sind|kommt)|lautet|voici|voilà|aquí (?:est|tien)|aqui está|\becco\b|(?:zde|tady) je"
    r"|\boto\b|hér er|вот |ось |यहा[ँं]|यह रहा|以下|如下|这是|こちら|次の|다음은"
)
_TEXT = (
    r"\b(?:te[xk]st?|text[eo]?|sentence|phrase|passage|paragraph|version|render[a-z]*|output|result|answer"
    r"|response|target|original|assistant|equivalent|satz|fassung|frase|versión|résultat|resultado|ergebnis"
    r"|věta)\b|текст|предложени|речення|верси|результат|结果|वाक्य|句子|文本|原文|版本|文章|テキスト|문장"
)
_START = r"(?:^|[\n.!?。(（\[])[\s*_#>-]{0,6}"
_LABEL = r"output|result|answer|response|target|assistant|final answer"

CUES = (
    Cue(2, TRANSLATION, r"interpret|[译譯訳]|dịch"),
    Cue(
        2,
        rf"{_START}(?:in |auf |en |на |по-)?(?:{_LANGUAGE}|{_LABEL})[\s*]*(?:\([^()]{{0,30}}\)[\s*]*)?[:：]",
        rf"[:：]|{_LANGUAGE}",
    ),
    Cue(
        2,
        rf"{_START}(?:{_NOTE})[\s*]*[:：]|{_START}(?:please )?note that|※",
        r"\bnot[aei]|beacht|remarq|注|说明|вниман|уваг|warning",
    ),
    Cue(2, _OFFER, _OFFER_IN_SOURCE),
    Cue(2, r"[(（\[] ?(?:literally|lit\.|wörtlich|littéralement|дословно|or[:,]? [\"“'])", r"[(（\[]"),
    Cue(2, r"^\W*(?:sure|sure thing|certainly) ?!|^assistant\n", rf"[!！]|{_OPENER}"),
    Cue(
        2,
        r"\bhere\W+i?s (?:the|your|my) (?:\w+ ){0,2}(?:version|text|sentence|rendering)",
        rf"{_HERE}|{_TEXT}",
    ),
    Cue(1, _ASIDE),
    Cue(1, _OPENER),
    Cue(1, _HERE),
    Cue(1, _LANGUAGE),
    Cue(1, _TEXT),
)
# Words of English that no other common language has, and that names and titles seldom have.
ENGLISH = (
    r"\b(?:the|this|that|these|you|your|here|with|and|would|could|should|which|what|it|if|is|sure|please"
    r"|more|used|certainly|means|meaning|word|into|from|asked|been|know|need|hope|helps|kept|translation"
    r"|translated|sentence|literally)\b"
)

APOLOGY = (
    r"sorry|apolog|unfortunately|afraid|regret|tut mir leid|leider|entschuldig|désolé|malheureuse|excus"
    r"|siento|lament|d[ie]sculp|perd[oó]n|spiace|scusa|omlouv|bohužel|líto|promiň|przepraszam|przykro"
    r"|niestety|því miður|извин|прост[иі]т?|сожале|жаль|вибач|آسف|عذر|क्षमा|माफ|खेद|抱歉|[对對]不起|不好意思"
    r"|遗憾|申し訳|すみません|ごめん|残念|죄송|미안"
)
INABILITY = (
    r"\bcan\W*(?:no)?t\b|unable|not able|won\W*t\b|will not|must decline|\bkann\b"
    r"|ne (?:peux|suis pas en mesure)|no puedo|n[ãa]o posso|non posso|nem[ůo][žh]u|nie mogę|get ekki"
    r"|не мо[гж]у|لا (?:يمكن|أستطيع)|नहीं कर सकत|[无無]法|不能|できません|かねます|수 없"
)
FIRST_PERSON = (
    r"\bi\b|\bich\b|\bje\b|puedo|posso|nem[ůo][žh]u|mogę|ég|мо[гж]у|يمكنني|أستطيع|मैं|我|ません|かねます"
    r"|습니다"
)
TASK = (
    r"assist|help|comply|fulfil|provide|process|complete|continue|do that|helfen|aider|ayudar|ajudar|aiutar"
    r"|pomo|помо[чг]|मदद|[帮幫协協]助|提供|手伝|対応|도와"
)
TASK_IN_SOURCE = rf"{TASK}|h[ei]lf|aid[eé]|ayud|помо|[帮幫不没]|ない|ません"
REQUEST = (
    r"request|content|\btext|anfrage|inhalt|demande|contenu|solicitud|contenido|запрос|запит|请求|内容"
    r"|リクエスト"
)
MACHINE = (
    r"\bas an ai\b|\b(?:am|m|as) an? (?:ai |large )*language model|\bals ki\b|tant qu\W*ia\b"
    r"|como (?:una )?ia\b|как языковая модель|作为(?:一个)?(?:ai|人工智能)|aiとして|\bmy (?:\w+ )?guidelines"
    r"|not comfortable translating|(?:provide|give)(?: me)? (?:more|some|additional) context"
    r"|(?:provide|share|paste|send|give)(?: me)?(?: with)? the (?:\w+ )?(?:text|sentence)"
    r"|\bno text (?:was|to)\b"
)
MACHINE_IN_SOURCE = (
    r"\b(?:ai|ia|ki)\b|ai[^ -~]|mod[eè]l|модел|\bии\b|intell?igen|интеллект|智能|知能|模型|te[xk]s?t|текст"
    r"|文|背景|准则|guideline"
)
TOKEN = (
    r"```+[a-z]*|<[|｜][^<>\s]{1,40}[|｜]>(?:assistant\b)?"
    r"|</?(?:think|thinking|reasoning|answer|translation)>|\[/?(?:INST|THINK)\]"
    r"|<(?:start|end)_of_turn>(?:model\b)?|<[be]os>|<pad>|</s>"
)


@cache
def compiled(*patterns: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of these that are not empty, ignoring case."""
    return re.compile("|".join(filter(None, patterns)), re.IGNORECASE)
