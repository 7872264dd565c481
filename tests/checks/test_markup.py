"""The markup check, and the prose that is left when markup is taken out."""

import pyarrow as pa
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cemt.checks import Finding, Languages, Pairs
from cemt.checks.inline.prose import without_inline
from cemt.checks.markup import markup

FILES = "{n, plural, one {# file} other {# files}}"
GUEST = "{g, select, female {She invited {name}} male {He invited {name}} other {They invited {name}}}"


def check(source: str, target: str, languages: tuple[str | None, str | None] = (None, None)) -> list[Finding]:
    return [finding for _, finding in markup(Pairs.of([source], [target], Languages(*languages)))]


# The source, the translation, and the one finding's span in each.
ERRORS = [
    ("Hello %v, see %q", "Hallo, siehe %q", "%v", ""),
    ("Press <b>Start</b> now.", "Pulse <b>Inicio ahora.", "</b>", ""),
    ("Press <b>Start</b> now.", "Pulse Inicio ahora.", "<b>", ""),
    ("Press Start now.", "Pulse <b>Inicio</b> ahora.", "", "<b>"),
    ("Press <b>Start</b>.", "Pulse <i>Inicio</i>.", "<b>", "<i>"),
    ("Press <b>Start</b>.", "Pulse < b>Inicio</b>.", "<b>", "< b>"),
    ("Press <b>Start</b>.", "Pulse <b >Inicio</ b>.", "</b>", "</ b>"),
    ("Press <b>Start</b>.", "Pulse <b>Inicio/b>.", "</b>", "/b>"),
    ("Press <b>Start</b>.", "Pulse <b>Inicio</b.", "</b>", "</b"),
    ("Press <b>Start</b>.", "Pulse <b>Inicio<b>.", "</b>", "<b>"),
    ("Press <b>Start</b>.", "Pulse <b>Inicio</b></b>.", "", "</b>"),
    ("Press <b>Start</b>.", "Pulse <b><b>Inicio</b>.", "", "<b>"),
    ("Press <b>Start</b>.", "Pulse </b>Inicio<b>.", "</b>", "</b>"),
    ("<b><i>Note</i></b>", "<b><i>Nota</b></i>", "</b>", "</b>"),
    ("<link>Terms</link>", "<ссылка>Условия</ссылка>", "<link>", "<ссылка>"),
    ("Read <0>this</0>.", "<1>これ</1>を読む。", "<0>", "<1>"),
    ('<g id="1">Open</g>', '<g id="2">Otevřít</g>', '<g id="1">', '<g id="2">'),
    ('Go<x id="1"/> on', "Weiter", '<x id="1"/>', ""),
    ("One<br>two", "Eins zwei", "<br>", ""),
    ("5 m<sup>2</sup>", "5 m<sup>2", "</sup>", ""),
    ('<a href="/help">Help</a>', '<a href="/aide">Aide</a>', '<a href="/help">', '<a href="/aide">'),
    ('<a href="%(url)s">Go</a>', '<a href="%(lien)s">Va</a>', '<a href="%(url)s">', '<a href="%(lien)s">'),
    ("a &lt;b&gt;big&lt;/b&gt; one", "ein &lt;i&gt;großer&lt;/i&gt;", "&lt;b&gt;", "&lt;i&gt;"),
    ("a < b > big < / b > one .", "ein < b > großer .", "< / b >", ""),
    ("A rare bird.", "Ein <unk> Vogel.", "", "<unk>"),
    ("Copied %d of %d files.", "Zkopírováno %d souborů.", "%d", ""),
    ("%d files are in a folder", "Dateien sind in einem Ordner", "%d", ""),
    ("Hello, %s!", "Hallo, % s!", "%s", "% s"),
    ("Hello, %s!", "你好，％s！", "%s", "％s"),
    ("Hello, %s!", "Hallo, %s %s!", "", "%s"),
    ("Hello, %@!", "Hallo!", "%@", ""),
    ("%lld items", "%d Objekte", "%lld", "%d"),
    ("%s has %d points", "%d Punkte hat %s", "%s", "%d"),
    ("%s has %d points", "%1$d Punkte hat %2$s", None, None),
    ("%1$@ and %2$@", "%1$@ et %1$@", "%2$@", ""),
    ("Hi %(name)s", "Salut %(nom)s", "%(name)s", "%(nom)s"),
    ("Hi %(name)s", "Salut %(name)", "%(name)s", "%(name)"),
    ("Hi %(name)s", "Salut % (name) s", "%(name)s", "% (name) s"),
    ("Hi %{name}", "Salut {name}", "%{name}", "{name}"),
    ("%d%% done", "%d% fertig", "%%", "%"),
    ("Move %1 to %2", "%1 verschieben", "%2", ""),
    ("Open %1", "% 1 öffnen", "%1", "% 1"),
    ("could not open % s .", "konnte nicht öffnen .", "% s", ""),
    ("Hi {name}", "Привет, {имя}", "{name}", "{имя}"),
    ("Hi {name}", "Hej {name", "{name}", "{name"),
    ("Hi {name}", "Hej { name }", "{name}", "{ name }"),
    ("Hi {{name}}", "Hej {{name}", "{{name}}", "{{name}"),
    ("Hi {{ user.name }}", "Hej {{ user.namn }}", "{{ user.name }}", "{{ user.namn }}"),
    ("Hi ${name}", "Hej $ {name}", "${name}", "{name}"),
    ("Hi { $name }", "Hej { $namn }", "{ $name }", "{ $namn }"),
    ("Hi $USER$", "Hej $ANVANDARE$", "$USER$", "$ANVANDARE$"),
    ("Edited by $1", "Bearbeitet von", "$1", ""),
    ("{name} or {name}", "{name} oder {name", "{name}", "{name"),
    ("{} of {}", "{} von", "{}", ""),
    ("Total {0:.2f}", "Summe {0:,2f}", "{0:.2f}", "{0:,2f}"),
    (FILES, "{n, Plural, one {# Datei} other {# Dateien}}", "{n, plural,", "{n, Plural,"),
    (FILES, "{z, plural, one {# Datei} other {# Dateien}}", "{n, plural,", "{z, plural,"),
    (FILES, "{n, plural, one {# Datei} andere {# Dateien}}", "other", "andere"),
    (FILES, "{n, plural, one {# Datei}}", "other", ""),
    (FILES, "{n, plural, one {# Datei} other {Dateien}}", "{n, plural,", ""),
    (FILES, "{n, plural, one {# Datei} other {# Dateien}", "{n, plural,", "{n, plural,"),
    (FILES, "{n, plural, one {# Datei other {# Dateien}}", "{n, plural,", "{n, plural,"),
    (FILES, "{n plural one {# Datei} other {# Dateien}}", "{n, plural,", None),
    (FILES, "Dateien", "{n, plural,", ""),
    (
        GUEST,
        "{g, select, femme {Elle a invité {name}} male {Il a invité {name}} other {{name}}}",
        "female",
        "femme",
    ),
    (
        GUEST,
        "{g, select, female {Elle a invité} male {Il a invité {name}} other {{name}}}",
        "{g, select,",
        "",
    ),
    ("Salt &amp; pepper", "Salz & amp; Pfeffer", "&amp;", "& amp;"),
    ("Salt &amp; pepper", "Salz &amp Pfeffer", "&amp;", "&amp"),
    ("Salt &amp; pepper", "Salz amp; Pfeffer", "&amp;", "amp;"),
    ("Next&nbsp;page", "Page&nbspsuivante", "", "&nbsp"),
    ("&copy; Acme", "&copie; Acme", "&copy;", "&copie;"),
    ("About &brandName;", "Über", "&brandName;", ""),
    ("See https://a.org/faq.", "Siehe https://a.org/fragen.", "https://a.org/faq", "https://a.org/fragen"),
    ("See https://a.org/faq.", "Siehe https://a.org/faqs.", "https://a.org/faq", "https://a.org/faqs"),
    ("See https://a.org/faq.", "Siehe dort.", "https://a.org/faq", ""),
    ("See https://a.org/faq.", "Siehe https://a.org/ faq.", "https://a.org/faq", "a.org/ faq"),
    ("See https://a.org/faq.", "Siehe https:/a.org/faq.", "https://a.org/faq", "https:/a.org/faq"),
    ("See https://a.de.", "Siehe https: //a.de.", "https://a.de", "https: //a.de"),
    ("See https://t.co/Xy7.", "Siehe https://t.co/xy7.", "https://t.co/Xy7", "https://t.co/xy7"),
    ("See www.a.org/x now", "请看www.b.org/x了解", "www.a.org/x", "www.b.org/x"),
    ("see https : / / a.org / faq .", "siehe dort .", "https : / / a.org / faq", ""),
    ("Write to help@a.org.", "Écrivez à aide@a.org.", "help@a.org", "aide@a.org"),
    ("Write to help@a.org.", "Écrivez à help @ a.org.", "help@a.org", "help @ a.org"),
]

HINTS = [
    ("%d file was deleted", "Eine Datei wurde gelöscht"),
    ("One file", "%d файл"),
    ("Add {name} or edit {name}", "{name} hinzufügen oder bearbeiten"),
    ("The 1st day", "Le 1<sup>er</sup> jour"),
    ("<b>Turn off</b> the light", "<b>Schalte</b> das Licht <b>aus</b>"),
    ("See https://a.org/en-US/faq", "Siehe https://a.org/de/faq"),
    ("See https://a.org/faq", "Voir https://a.org/faq?hl=fr"),
    ("See www.shop.com", "Siehe www.shop.de"),
    ("See https://en.wikipedia.org/wiki/Dog", "Siehe https://de.wikipedia.org/wiki/Hund"),
    ('<a href="https://a.org/en/x">Go</a>', '<a href="https://a.org/fr/x">Va</a>'),
    ("you@example.com", "vous@exemple.fr"),
    ("新华网", "www.xinhuanet.com"),
]

FINE = [
    ("<b>Red</b> <i>car</i>", "<i>Coche</i> <b>rojo</b>"),
    ('<a href="/x" title="Go on">Go</a>', "<a title='Va' href='/x'>Va</a>"),
    ("One<br>two", "Eins<br />zwei"),
    ("<li>One<li>Two</b>", "<li>Eins<li>Zwei</b>"),
    ("Press <Enter>", "Drücken Sie <Eingabe>"),
    ("usage: cp <file> <option>", "Aufruf: cp <Datei> <Option>"),
    ("If a < b and c > d", "Wenn a kleiner als b und c größer als d ist"),
    ("Love it <3 >_< </3", "Toll ❤"),
    ("The film Parasite", "영화 <기생충>"),
    ("A <b>big</b> one.", "ein &lt; b &gt; großer &lt; / b &gt; ."),
    ("Hi {userName}, see %s.", "hallo { username } , siehe % s ."),
    ("hi % ( name ) s .", "Hallo %(name)s."),
    ("%s has %d points", "%2$d Punkte hat %1$s"),
    ("%1$s has %2$d points", "%s hat %i Punkte"),
    ("{} of {}", "{1}件中{0}件"),
    ("%s and %d", "%sと%d個"),
    ("in %s", "%sssa"),
    ("%-10s|", "%-14s|"),
    ("Hi %(name)s", "%(name)s, hallo %(name)s"),
    ("Hi {{name}}", "Hej {{ name }}"),
    ("%d%% done", "%%%d bitti"),
    ("%d%% done", "%d Prozent fertig"),
    ("%b %d, %Y at %I:%M %p", "%e. %B %Y um %H:%M"),
    ("On {day:%m/%d}", "Am {day:%d.%m.}"),
    ("20% off, 100% sure", "20 % Rabatt, 100%ig sicher"),
    ("A 5% rise", "5%-os emelkedés"),
    ("A 10% solution", "Eine 10 %ige Lösung"),
    ("From 1% to 5%, not 10%", "%1'den %5'e, %10dan değil"),
    ("%20 indirim, %5 faiz", "20% off, 5% interest"),
    ("20 % of water .", "20 % d &apos; eau ."),
    ("Up 5% with tax", "O 5 % s daní"),
    ("50%of it", "die Hälfte davon"),
    ("It is only $1.", "Es ist nur ein Dollar."),
    ("They raised $1 million.", "Sie sammelten eine Million."),
    ("Just $1!", "Nur 1 $!"),
    ("Ke$ha got $5", "Кеша получила пятёрку"),
    (FILES, "{n, plural, =0 {Nic} one {Jeden plik} few {# pliki} many {# plików} other {{n} pliku}}"),
    (FILES, "{n, plural, other {#個のファイル}}"),
    (FILES, "{n}个文件"),
    ("{n, number} files", "{n, plural, one {# Datei} other {# Dateien}}"),
    ("{n, plural, one {Tab} other {Tabs}}", "タブ"),
    ("{n, plural, one {Tab} other {Tabs}}", "{n, plural, one {Karta} few {Karty} other {Karet}}"),
    (
        "{n, plural, other {<b>#</b> by {who}}}",
        "{n, plural, one {<b>#</b> od {who}} other {<b>#</b> od {who}}}",
    ),
    (
        "{g, select, male {{n, plural, one {his # cat} other {his # cats}}} other {{n} cats}}",
        "{g, select, male {{n, plural, other {彼の猫#匹}}} other {猫{n}匹}}",
    ),
    ("Salt &amp; pepper", "Salz und Pfeffer"),
    ('It\'s "new"', "C&apos; est &quot; nouveau &quot; &#91; sic &#93;"),
    ("Caf&eacute;&nbsp;&copy;", "Café ©"),
    ("R&D, Q&A, AT&T", "F&E; Q&amp;A; AT&T; rock&roll;"),
    ("&Copy", "&Kopieren"),
    ("See https://a.org/faq.", "请看https://a.org/faq了解详情。"),
    ("请看https://a.org/faq,或来电", "See (https://a.org/faq), or call."),
    ("See https://a.org/faq", "https://a.org/faq에서 확인"),
    ("See www.a.org/", "Die www.a.org-Seite"),
    ("At www.a.org", "www.a.org'da"),
    ("See www.a.org", "Siehe a.org"),
    ("See https://a.org/x-y?a=1&b=2.", "siehe https : / / a.org / x @-@ y ? a = 1 &amp; b = 2 ."),
    ("see https : / / a.org / faq .", "Siehe https://a.org/faq."),
    ("See https://a.org/%D0%B4%20a", "См. https://a.org/%d0%b4%20a"),
    ("Write to Help@a.org.", "help@a.orgまでご連絡ください。"),
    ("Meet @ noon.Then go, @user3", "Treffen am Mittag, dann los, @user3"),
    ("", "<b>Hallo %s"),
    ("<b>Hello</b>", " "),
]


@pytest.mark.parametrize(("source", "target", "was", "now"), ERRORS)
def test_errors(source, target, was, now):
    reported = check(source, target)
    assert reported[0].critical
    if now is not None:
        [finding] = reported
        assert source[finding.source_start : finding.source_end] == was
        assert target[finding.start : finding.end] == now


@pytest.mark.parametrize(("source", "target"), HINTS)
def test_what_people_do_on_purpose_is_a_hint(source, target):
    assert [finding.critical for finding in check(source, target)] == [False]


@pytest.mark.parametrize(("source", "target"), FINE)
def test_no_errors(source, target):
    assert check(source, target) == []


def test_languages_decide_what_is_a_placeholder_and_a_count():
    assert check("%1 arttı", "Up one percent", ("tr", "en")) == []
    assert not check("%d minutes", "دقيقتان", ("en", "ar"))[0].critical
    assert check("%d minutes", "Minuten", ("en", "de"))[0].critical


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("Hi {name}", "Salut {nom}", "The source has the placeholder {name}; the translation has {nom}."),
        ("<b>Hi</b>", "<b>Salut", "The translation lacks the tag </b>."),
        ("Hi", "Salut %s", "The translation adds the placeholder %s."),
        ("<b>Hi</b>", "</b>Salut<b>", "The tag </b> breaks the nesting of the tags."),
        (FILES, "{n, plural, other {Dateien}}", "The branch for other of the ICU message lacks #."),
    ],
)
def test_messages(source, target, message):
    assert [finding.message for finding in check(source, target)] == [message]


def test_the_message_shows_where_long_links_differ():
    link = "https://a.org/" + "docs/" * 20
    [finding] = check(link + "help", link + "aide")
    assert "/help;" in finding.message
    assert "/aide." in finding.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('Ein <a href="x y">größer</a> %(n)d {x} &nbsp;Test', "Ein größer Test"),
        ("l&apos; eau &quot; pure &quot;", "l eau pure"),
        ("&lt; b &gt; fett &lt; / b &gt; & quot ; % s .", "fett ."),
        ("请看https://a.org/7了解, a7@b.org.", "请看 了解, ."),
        ("hier https : / / a.org / 2019 / x .", "hier ."),
        ("{n, plural, one {# plik} few {# pliki} other {# pliku {x}}} tu", "pliku tu"),
        ("<Enter> a < b, 100%ig, %20, $1", "<Enter> a < b, 100%ig, %20, $1"),
    ],
)
def test_prose(text, words):
    plain, prose = without_inline(pa.array(["plain", text])).to_pylist()
    assert (plain, " ".join(prose.split()), len(prose)) == ("plain", words, len(text))


def test_an_escape_does_not_reach_into_the_next_text():
    texts = ["&amp;", "a &ap", "os; b", "&"]
    assert without_inline(pa.array(texts)[1:]).to_pylist() == texts[1:]


PARTS = [
    *"<>{}%$&;#@/ \n'\"=.,()1nsdİ語",
    *("<b>", "</b>", '<a href="', "&lt;", "&gt;", "&amp;", "&x1;", "%s", "%1$s", "%1", "$1", "{n}", " . "),
    *("{n, plural,", "{n, select,", " other {", " one {#}", "https://", "www.", "a.org", "https : / / "),
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=2), max_size=14).map("".join)


@seed(0)
@settings(max_examples=300, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_gives_valid_spans(source, target):
    reported = check(source, target)
    assert len(reported) <= 5
    for finding in reported:
        assert 0 <= finding.start <= finding.end <= len(target)
        assert 0 <= finding.source_start <= finding.source_end <= len(source)
    [prose] = without_inline(pa.array([target], pa.string())).to_pylist()
    assert all(new in (old, " ") for old, new in zip(target, prose, strict=True))
