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
    r"|p[řr]ekl[aá]d|p[řr]elo[žz]|tłumacz|przekład|pr(?:ij)?evod|\bfordít|lefordít|çevir|tercüme|terjemah|tulkoj"
    r"|vertim|bản dịch|dịch (?:sang|là|câu)|tafsiri|pagsasalin|перев[ое]д|перевё|перекла[дс]|прев[ое]д|аударма"
    r"|μετ[άα]φρ|ترجم|תרגו?ם|תרגמ|अनुवाद|অনুবাদ|மொழிபெயர்|แปล|[翻直意][译譯訳]|[译譯訳][文为為成注者]|[和英語]訳|訳[しす]|번역"
)
_LANGUAGE = (
    r"\b(?:english|german|french|spanish|italian|portuguese|dutch|swedish|danish|norwegian|icelandic|finnish"
    r"|estonian|czech|slovak|polish|hungarian|romanian|bulgarian|croatian|serbian|russian|ukrainian|greek|turkish"
    r"|arabic|hebrew|persian|hindi|bengali|nepali|sinhala|tamil|thai|vietnamese|indonesian|chinese|japanese|korean"
    r"|deutsch|englisch|français|anglais|español|inglés|italiano|português|nederlands|svenska|polski|polsku)\b"
    r"|íslensk[au]|česky|češtin[aěy]|türkçe|(?:русск|английск)(?:ий|ом|и)|українськ(?:а|ою)|العربية|हिंदी|हिन्दी"
    r"|[中英德法日俄][文语語]|日本語|한국어|영어"
)
_NOTE = (
    r"notes?|n\.?b\.?|explanation|comments?|remarks?|breakdown|context|disclaimer|pronunciation|roman[a-z]+|pinyin"
    r"|hinweise?|anmerkung(?:en)?|erklärung|erläuterung|remarques?|explication|notas?|explicación|observação"
    r"|opmerking|poznámk[ay]|vysvětlení|uwaga|athugasemd|примечани[ея]|пояснени[ея]|примітка|пояснення|ملاحظة"
    r"|नोट|टिप्पणी|[备備]?[注註][意释釋記]?|说明|解释|解説|補足|참고|설명"
)
_OFFER = (
    r"let me know|hope (?:this|that|it) (?:helps|is|was|works|meets)|feel free to (?:ask|reach)|would you like (?:me|a)"
    r"|(?:if|do|should) you(?:\W+d| would)? (?:need|want|like|prefer|have) (?:any|more|further|another|other|a more|me)"
    r"|anything else|(?:happy|glad) to help|(?:lass|lassen sie) (?:es )?mich wissen|ich hoffe\W+das hilft|hésite[sz] pas"
    r"|espère que (?:cela|ça)|espero que (?:esto |isso )?(?:te |le )?(?:ayude|sirva|ajude)|avísame|házmelo saber"
    r"|dejte mi vědět|дайте (?:мне |мені )?знат|надеюсь\W+это помо|请告诉我|请随时|希望.{0,8}帮助|お知らせください|お役に立て"
)
_OFFER_IN_SOURCE = (
    r"know|tell|hope|help|need|contact|question|wissen|bescheid|hoffe|h[ei]lf|frage|sav[oe]|espe?[èr]|aide|besoin|ayud"
    r"|ajud|aiut|saber|vědět|pomo|помо[гжщч]|знат|[告帮幫需联聯想]|希望|随时|其他|知らせ|連絡|알려|도움|मदद|बता"
)
_ASIDE = (
    r"alternativ|another (?:way|option)|(?:could|can|might) also (?:be|say)|\bor\W+(?:more|less|simply)\b|(?:^|[(\[])\W*or\b"
    r"|\bliterally|\blit\.|\b(?:in)?formal(?:ly)?\b|\bidiom|\bcolloquial|wörtlich|littéral|literalmente|doslov"
    r"|дословно|буквально|дослівно|字面|或者|または"
)
_OPENER = (
    r"^\W*(?:sure|certainly|of course|absolutely|okay|ok|alright|no problem|got it|gerne?|natürlich|klar|sicher"
    r"|bien sûr|claro|por supuesto|certo|jistě|samozřejmě|oczywiście|auðvitað|конечно|звичайно|звісно|ज़?रूर|当然|好的"
    r"|もちろん|はい|承知|물론)"
)
_HERE = (
    r"\bhere\W+(?:i?s|are|it|you)\b|\bbelow\b|as follows|as requested|\bwould (?:be|read|say)\b|\bhier (?:ist|sind|kommt)"
    r"|lautet|voici|voilà|aquí (?:est|tien)|aqui está|\becco\b|(?:zde|tady) je|\boto\b|hér er|вот |ось |यहा[ँं]|यह रहा"
    r"|以下|如下|这是|こちら|次の|다음은"
)
_TEXT = (
    r"\b(?:te[xk]st?|text[eo]?|sentence|phrase|passage|paragraph|version|render[a-z]*|output|result|answer|response"
    r"|target|original|assistant|equivalent|satz|fassung|frase|versión|résultat|resultado|ergebnis|věta)\b"
    r"|текст|предложени|речення|верси|результат|结果|वाक्य|句子|文本|原文|版本|文章|テキスト|문장"
)
_START = r"(?:^|[\n.!?。(（\[])[\s*_#>-]{0,6}"
_LABEL = r"output|result|answer|response|target|assistant|final answer"

CUES = (
    Cue(2, TRANSLATION, r"interpret|[译譯訳]|dịch"),
    Cue(
        2,
        rf"{_START}(?:in |auf |en |на |по-)?(?:{_LANGUAGE}|{_LABEL})[\s*]*(?:\([^()]{{0,30}}\)[\s*]*)?[:：]",
        _LANGUAGE,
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
    r"\b(?:the|this|that|these|you|your|here|with|and|would|could|should|which|what|it|if|is|sure|please|more|used|certainly"
    r"|means|meaning|word|into|from|asked|been|know|need|hope|helps|kept|translation|translated|sentence|literally)\b"
)

APOLOGY = (
    r"sorry|apolog|unfortunately|afraid|regret|tut mir leid|leider|entschuldig|désolé|malheureuse|excus|siento|lament"
    r"|d[ie]sculp|perd[oó]n|spiace|scusa|omlouv|bohužel|líto|promiň|przepraszam|przykro|niestety|því miður|извин"
    r"|прост[иі]т?|сожале|жаль|вибач|آسف|عذر|क्षमा|माफ|खेद|抱歉|[对對]不起|不好意思|遗憾|申し訳|すみません|ごめん|残念|죄송|미안"
)
INABILITY = (
    r"can\W*(?:no)?t\b|unable|not able|won\W*t\b|will not|must decline|\bkann\b|ne (?:peux|suis pas en mesure)"
    r"|no puedo|n[ãa]o posso|non posso|nem[ůo][žh]u|nie mogę|get ekki|не мо[гж]у|لا (?:يمكن|أستطيع)|नहीं कर सकत"
    r"|[无無]法|不能|できません|かねます|수 없"
)
TASK = (
    r"assist|help|comply|fulfil|provide|process|complete|continue|do that|helfen|aider|ayudar|ajudar|aiutar|pomo"
    r"|помо[чг]|मदद|[帮幫协協]助|提供|手伝|対応|도와"
)
TASK_IN_SOURCE = rf"{TASK}|h[ei]lf|aid[eé]|ayud|помо|[帮幫不没]|ない|ません"
REQUEST = r"request|content|\btext|anfrage|inhalt|demande|contenu|solicitud|contenido|запрос|запит|请求|内容|リクエスト"
MACHINE = (
    r"\bas an ai\b|\b(?:am|m|as) an? (?:ai |large )*language model|\bals ki\b|tant qu\W*ia\b|como (?:una )?ia\b"
    r"|как языковая модель|作为(?:一个)?(?:ai|人工智能)|aiとして"
    r"|\bmy (?:\w+ )?guidelines|not comfortable translating|(?:provide|give)(?: me)? (?:more|some|additional) context"
    r"|(?:provide|share|paste|send|give)(?: me)?(?: with)? the (?:\w+ )?(?:text|sentence)|\bno text (?:was|to)\b"
)
MACHINE_IN_SOURCE = r"\b(?:ai|ia|ki)\b|ai[^ -~]|mod[eè]l|модел|\bии\b|intell?igen|интеллект|智能|知能|模型|te[xk]s?t|текст|文|背景|准则|guideline"
TOKEN = (
    r"```+[a-z]*|<[|｜][^<>\s]{1,40}[|｜]>(?:assistant\b)?|</?(?:think|thinking|reasoning|answer|translation)>"
    r"|\[/?(?:INST|THINK)\]|<(?:start|end)_of_turn>(?:model\b)?|<[be]os>|<pad>|</s>"
)


@cache
def compiled(*patterns: str) -> re.Pattern[str]:
    """A pattern that matches any of these that are not empty, ignoring case."""
    return re.compile("|".join(filter(None, patterns)), re.IGNORECASE)
