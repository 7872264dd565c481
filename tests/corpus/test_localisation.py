"""Reading XLIFF, PO, TMX and XLSX files, and folders of them."""

import gzip
import json
import sys
import zipfile

import openpyxl
import pytest
from lxml import etree

from cemt import InputError, load
from cemt.corpus.formats.localisation import workbook
from cemt.corpus.languages import Languages, tag_of
from support.localisation import (
    BAD,
    GOOD,
    annotated,
    entry,
    po,
    read,
    sdlxliff,
    segment2,
    tmx,
    unit1,
    xliff1,
    xliff2,
    xliff_of,
)
from support.runs import RECORDS, cli, read_jsonl

ARABIC = "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;"
RUSSIAN = (
    "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;"
)


def test_xliff_1_gives_its_segments_with_their_codes(write):
    segmented = (
        '<trans-unit id="two"><source>A. B.</source><seg-source><g id="9"><mrk mtype="seg" mid="1">A.</mrk> '
        '<mrk mtype="seg" mid="2">B.</mrk></g></seg-source><target><mrk mtype="seg" mid="2">b.</mrk></target>'
        "<alt-trans><source>other</source><target>match</target></alt-trans></trans-unit>"
    )
    body = (
        unit1(
            "codes",
            '<g id="1" ctype="bold">Hi</g> <ph id="2">&lt;br/></ph>',
            '<x id="2"/> a &amp; <![CDATA[<b>]]>',
        )
        + unit1("brand", "Focus", "Focus", ' translate="no"')
        + '<group translate="no">{}{}</group>'.format(
            unit1("in", "a", "b"), unit1("out", "c", "d", ' translate="yes"')
        )
        + unit1("kept", '<mrk mtype="protected">ls -l</mrk>', "ls -l")
        + unit1("tracked", "e", '<mrk mtype="x-sdl-deleted">old</mrk><mrk mtype="x-sdl-added">new</mrk>')
        + unit1("blank", " ", "")
        + '<trans-unit id="new"><source>f</source></trans-unit>'
        + segmented
    )
    file = write("a.xlf", xliff1(body, "en-US", "pt_BR"))
    assert read(file) == [
        ("codes", None, '<g id="1">Hi</g> <ph id="2"/>', '<x id="2"/> a & <b>'),
        ("out", None, "c", "d"),
        ("tracked", None, "e", "new"),
        ("new", None, "f", ""),
        ("two", "1", "A.", ""),
        ("two", "2", "B.", "b."),
    ]
    assert set(read(file, "document", "languages")) == {("app", "en-US pt-BR")}


def test_xliff_2_follows_translate_across_segments(write):
    body = (
        '<unit id="a" translate="no">'
        + segment2("one", "one")
        + '<ignorable><source> <sm id="m" translate="yes"/></source></ignorable>'
        + segment2('two<cp hex="0007"/><sc id="1"/>', 'zwei<ec startRef="1"/>', ' id="s2"')
        + segment2('<em startRef="m"/>three', "three")
        + '</unit><unit id="b">{}</unit>'.format(segment2('<mrk id="1" translate="no">x</mrk>', "x"))
        + '<unit id="c"><m:matches xmlns:m="m"><m:match><source>no</source></m:match></m:matches>'
        + f"{segment2('four', 'vier')}</unit>"
    )
    assert read(write("a.xlf", xliff2(body))) == [
        ("a", "s2", 'two\a<sc id="1"/>', 'zwei<ec id="1"/>'),
        ("c", None, "four", "vier"),
    ]


@pytest.mark.parametrize("name", ["focus-ios/ar.xliff", "focus-ios/de.xliff", "focus-ios/ja.xliff"])
def test_real_xliff_is_read_as_lxml_reads_it(data, name):
    units = etree.parse(data / "localisation" / name).iter("{*}trans-unit")
    expected = [
        (unit.get("id"), unit.findtext("{*}source"), unit.findtext("{*}target") or "") for unit in units
    ]
    assert read(data / "localisation" / name, "key", "source", "text") == expected and len(expected) > 200


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: (
            text.replace("<", "<x:").replace("<x:/", "</x:").replace("<x:?", "<?").replace("xmlns", "xmlns:x")
        ),
    ],
)
def test_xliff_is_known_by_its_content_however_it_is_saved(write, save):
    assert read(write("export", save(xliff_of([("Size", "Größe")])))) == [("u0", None, "Size", "Größe")]


def test_xliff_is_read_from_standard_input(write, monkeypatch, capsys):
    with write("a", xliff_of([BAD])).open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert cli("check", "--hypotheses", "-") == 3
    assert json.loads(capsys.readouterr().out)["key"] == "u0"


def test_po_gives_contexts_and_plurals(write):
    body = (
        entry("May", "Mai", 'msgctxt "month"\n')
        + entry("May", "Darf", "#, fuzzy\n")
        + entry("a\u2028b\n", 'c\x85"d"')
        + '\nmsgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "%d Datei"\nmsgstr[1] ""\n'
        + '\n#~ msgid "old"\n#~ msgstr "alt"\n'
    )
    assert read(write("a.po", po(body))) == [
        ("month|May", None, "May", "Mai"),
        ("May", None, "May", "Darf"),
        ("a\u2028b\n", None, "a\u2028b\n", 'c\x85"d"'),
        ("%d file", "0", "%d file", "%d Datei"),
        ("%d file", "1", "%d files", ""),
    ]
    latin = write("b.po", po(entry("Size", "Größe"), charset="ISO-8859-1").encode("latin-1"))
    assert read(latin, "text", "languages") == [("Größe", "None de")]


def plural_entry(singular, plural, *forms):
    texts = "".join(f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms))
    return f'\nmsgid "{singular}"\nmsgid_plural "{plural}"\n{texts}'


@pytest.mark.parametrize(
    ("rule", "forms", "singular", "flagged"),
    [
        ("nplurals=1; plural=0;", ["%d 個"], [], []),
        ("nplurals=2; plural=n>1;", ["un fichier", "fichiers"], [0], [1]),
        ("nplurals=2; plural=n>1;", ["%d fichier", "%d fichiers"], [0], []),
        (RUSSIAN, ["один файл", "%d файла", "%d файлов"], [], [0]),  # The first is also for 21.
        (ARABIC, ["لا ملفات", "ملف", "ملفان", "ملفات", "%d ملفًا", "%d ملف"], [1], [3]),
        ("nplurals=INTEGER; plural=EXPRESSION;", ["eine Datei", "%d Dateien"], [0], []),
    ],
)
def test_each_plural_form_is_judged_by_its_own_source(write, capsys, rule, forms, singular, flagged):
    file = write("a.po", po(plural_entry("one file", "%d files", *forms), plural=rule))
    assert read(file, "source") == [("one file" if n in singular else "%d files",) for n in range(len(forms))]
    cli("check", file, "--ignore", "language")
    assert [n for n, line in enumerate(capsys.readouterr().out.splitlines()) if '"markup"' in line] == flagged


def test_a_singular_may_lose_its_count_and_nothing_else(write, capsys):
    pairs = (
        ("%s file", "eine Datei"),
        ("%(user)s shared it", "Hat es geteilt"),
        ("It goes in %s", "Es geht in"),
    )
    entries = "".join(plural_entry(source, source, text, text) for source, text in pairs)
    assert cli("check", write("a.po", po(entries))) == 3
    assert ['"markup"' in line for line in capsys.readouterr().out.splitlines()[::2]] == [False, True, True]


def test_a_placeholder_in_a_code_must_stay(write):
    file = write("a.xlf", xliff1(unit1("a", 'Hi <ph id="1">{name}</ph>', 'Hallo <ph id="1">{Vorname}</ph>')))
    assert cli("check", file) == 3


def test_languages_are_read_as_files_write_them():
    written = ["pt_BR", "sr@latin", "en_US.UTF-8", "ca@valencia", "EN-us", "*all*", "", "x-default", "und"]
    assert list(map(tag_of, written)) == ["pt-BR", "sr-Latn", "en-US", "ca", "en-us", None, None, None, None]


def test_a_memory_gives_each_of_its_languages_or_the_one_that_is_named(write):
    codes = '<bpt i="{}" x="1">&lt;b></bpt>{}<ept i="{}">&lt;/b></ept>'
    units = (
        {"de": codes.format(7, "ja", 7), "EN-US": codes.format(1, "yes", 1), "fr": "oui"},
        {"en": "no", "de": "nein"},
    )
    file = write("a.tmx", tmx(*units, {"de": "ohne", "fr": "sans"}).encode("utf-16"))
    assert read(file, "key", "segment", "text", "languages") == [
        ("t0", "de", '<bpt id="1"/>ja<ept/>', "en-US de"),
        ("t0", "fr", "oui", "en-US fr"),
        ("t1", None, "nein", "en de"),
    ]
    assert read(file, "source", "text", languages=Languages("de", "fr"))[1:] == [("ohne", "sans")]
    with pytest.raises(InputError, match=r"no text in es\. Its languages are de, en, en-US, fr"):
        read(file, languages=Languages(target="es"))


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_each_sheet_with_translations_is_a_table(tmp_path, caplog):
    file = save_workbook(
        tmp_path / "a.xlsx",
        About=[["Read me"]],
        Menu=[
            ["Release 2"],
            [],
            ["ID", "English", "pt-BR"],
            [7, "Open\nnow", "Abrir"],
            [],
            ["heading"],
            [8, 100, None],
        ],
        Help=[["translation", "source", "document"], ["Hilfe", "Help", "faq"]],
    )
    assert read(file, "source", "text", "document", "languages") == [
        ("Open\nnow", "Abrir", "Menu", "en pt-BR"),
        ("100", "", "Menu", "en pt-BR"),
        ("Help", "Hilfe", "faq", "None None"),
    ]
    assert "sheet 'About'" in caplog.text
    other = save_workbook(tmp_path / "b.xlsx", S=[["a", "b"], ["x", "y"]])
    with pytest.raises(InputError, match="sheet 'S', line 1: no column holds the translations"):
        read(other)
    assert read(other, "source", "text", columns={"source": ["b"], "translation": ["a"]}) == [("y", "x")]


def test_named_languages_choose_a_sheets_columns(tmp_path):
    file = save_workbook(
        tmp_path / "a.xlsx", S=[["Key", "fr-FR", "en-US", "German"], ["k", "oui", "yes", "ja"]]
    )
    assert read(file, languages=Languages("en", "de")) == [("k", None, "yes", "ja")]


def test_a_folder_is_checked_in_each_files_own_languages(tmp_path, write):
    (tmp_path / "in/fr/LC_MESSAGES").mkdir(parents=True)
    (tmp_path / "in/.git").mkdir()
    pair = (
        "The shop is closed on all the public holidays.",
        "Das Geschäft ist an allen Feiertagen geschlossen.",
    )
    write("in/a.xlf", xliff_of([pair]))
    write("in/fr/LC_MESSAGES/app.po", po(entry(*pair), language=""))
    for name in "in/.git/b.po", "in/~$lock.xlsx", "in/notes.txt":
        write(name, "not read")
    save_workbook(tmp_path / "in/budget.xlsx", S=[["item", "cost"], ["tea", 3]])
    assert cli("check", tmp_path / "in", "-o", tmp_path / "out.jsonl") == 3
    first, second = read_jsonl(tmp_path / "out.jsonl")
    assert (first["id"], first["file"], first["findings"]) == (0, str(tmp_path / "in/a.xlf"), [])
    assert second["id"] == 1 and "German, not in French" in second["findings"][0]["message"]
    assert cli("check", tmp_path / "in/a.xlf", second["file"], "--target-language", "de") == 0


def test_an_empty_target_is_reported_and_not_scored(example_model, write, tmp_path, capsys):
    file = write("a.xlf", xliff_of([("Il pleut.", ""), ("Il pleut.", "It is raining.")], "fr", "en"))
    assert cli("filter", example_model, "--hypotheses", file, "--threshold", 0, "--ignore", "empty") == 0
    assert [json.loads(line)["accept"] for line in capsys.readouterr().out.splitlines()] == [False, True]
    assert cli("score", example_model, "--hypotheses", file, "-o", tmp_path / "out.jsonl") == 0
    empty, filled = read_jsonl(tmp_path / "out.jsonl")
    assert (
        empty["p_correct"] is None and empty["findings"][0]["kind"] == "empty" and filled["p_correct"] > 0.05
    )


def test_a_model_says_when_a_file_is_in_other_languages(example_model, write, caplog):
    assert cli("score", example_model, "--hypotheses", write("a.xlf", xliff_of([GOOD] * 9))) == 0
    assert "the input is English into German" in caplog.text


LAUGHS = '<!DOCTYPE xliff [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>\n<xliff'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlf", xliff_of([GOOD]).replace("<xliff", LAUGHS), "line 2: this has the entity `a`"),
        (
            "a.xlf",
            xliff_of([GOOD]).replace("<xliff", '<!DOCTYPE xliff [<!ENTITY s SYSTEM "secret">]><xliff'),
            "entity `s`",
        ),
        ("a.tmx", tmx({"en": "a&nbsp;b", "de": "c"}), "line 5: this has the entity `nbsp`"),
        ("a.xlf", xliff1("<group>" * 5000), "nest deeper than the limit of 100"),
        ("a.xlf", xliff1(unit1("a", "<x/>" * 1_100_000, "")), "limit of 1,000,000 elements"),
        ("a.xlf", xliff1(unit1("a" * 11_000_000, "a", "")), "10 MB in a tag"),
        ("a.xlf", xliff_of([GOOD])[:-30], "not valid XML"),
        ("a.xlf", xliff1(unit1("a", "b & c", "d")), "line 6: this is not valid XML"),
        ("a.xlf", xliff_of([GOOD]).replace("UTF-8", "Shift_JIS"), "Save it as UTF-8"),
        ("a.xlf", "<html></html>", "starts with <html>, so it is not XLIFF"),
        ("a.xlf", "", "not valid XML"),
        ("a.xml", '<?xml version="1.0"?><resources/>', "neither XLIFF nor TMX"),
        ("a.po", po(entry(*GOOD))[:-4], "line 9: this is no comment, and no whole string"),
        ("a.po", po('\nmsgid "a"\n'), "this entry is incomplete"),
        ("a.po", po(entry("Size", "Größe")).encode("latin-1"), "line 9: this is not UTF-8 text"),
        ("a.xlsx", b"PK\x03\x04 cut off", "is no workbook, or a damaged one"),
        ("a.xls", b"\xd0\xcf\x11\xe0 old", "Save it from Excel"),
    ],
    ids=range(17),
)
def test_a_bad_file_gets_one_message(write, tmp_path, capsys, name, content, message):
    assert cli("check", write(name, content), "-o", tmp_path / "out.jsonl") == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out.jsonl").exists()


def test_a_workbook_past_the_limit_or_with_entities_is_refused(tmp_path, monkeypatch):
    file = save_workbook(tmp_path / "a.xlsx", S=[["source", "translation"], GOOD])
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("xl/extra.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>')
    with pytest.raises(InputError, match="entity `b`"):
        read(file)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="passes the limit"):
        read(file)


def test_the_plural_form_for_millions_and_a_missing_form_are_read(write):
    rule = "nplurals=3; plural=n<2 ? 0 : n%1000000==0 ? 1 : 2;"
    file = write("a.po", po(plural_entry("%d file", "%d files", "%d fichier", "de fichiers"), "fr", rule))
    assert read(file, "segment", "text") == [("0", "%d fichier"), ("1", "de fichiers"), ("2", "")]
    assert cli("check", file, "--ignore", "empty") == 3  # The millions' form has lost its count.


def test_a_reviewed_file_gives_references_by_key(write, caplog):
    waits = ' state="needs-review-translation"'
    machine = [unit1(key, key, f"mt {key}") for key in "abcde"] + [unit1("f", "f", "")]
    reviewed = [
        unit1("c", "c", "mt c", of_target=waits),
        unit1("b", "b", "edited", of_target=waits),
        unit1("a", "a", "mt a"),
        unit1("d", "another source", "edited"),
        unit1("f", "f", "from scratch"),
    ]
    references = (write("reviewed.xlf", xliff1("".join(reviewed)).replace('"app"', '"renamed"')),)
    joined = read(write("mt.xlf", xliff1("".join(machine))), "references", references=references)
    assert [found for (found,) in joined] == [["mt a"], ["edited"], [], [], [], []]
    assert "Changed: 1. Unchanged, and so correct: 1." in caplog.text and "key and source: 2." in caplog.text
    with pytest.raises(InputError, match="No segment of"):
        read(write("other.xlf", xliff_of([GOOD])), references=references)


def test_marks_that_a_reviewers_tool_never_clears_count_for_nothing(write):
    files = [
        write(f"{n}.po", po(entry("a", "b", "#, fuzzy\n") + entry("c", text, "#, fuzzy\n")))
        for n, text in enumerate("de")
    ]
    assert read(files[0], "references", references=(files[1],)) == [(["b"],), (["e"],)]


def test_only_what_came_furthest_in_review_counts_as_correct(write, tmp_path):
    def units(*states):
        return xliff2(
            "".join(f'<unit id="u{n}">{segment2(*BAD, state)}</unit>' for n, state in enumerate(states))
        )

    machine, waits = write("mt.xlf", units("", "")), ' state="initial"'
    for states in (' state="reviewed"', ""), ("", waits):
        assert read(machine, "references", references=(write("r.xlf", units(*states)),)) == [
            ([BAD[1]],),
            ([],),
        ]
    sheet = save_workbook(tmp_path / "mt.xlsx", S=[["source", "translation"], GOOD, ["3 cats", "4 Katzen"]])
    assert read(sheet, "references", references=(annotated(sheet),)) == [([GOOD[1]],), ([],)]


def test_trados_segments_are_known_by_their_numbers(write):
    file = write("a.sdlxliff", sdlxliff((*GOOD, 'conf="Draft"'), ("b", "c", "")))
    assert read(file) == [("u", "1", *GOOD), ("u", "2", "b", "c")]


def test_a_folder_and_its_reviewed_version_train_and_recalibrate(tmp_path, write):
    for folder, field in ("mt", "hypotheses"), ("reviewed", "references"):
        (tmp_path / folder).mkdir()
        for name, records in ("a", RECORDS[:100]), ("b", RECORDS[100:200]), ("new", RECORDS[200:]):
            texts = [r["references"][0] if field == "references" else r[field][0]["text"] for r in records]
            content = xliff_of(
                zip([record["source"] for record in records], texts, strict=True), "fr-CA", "en-GB"
            )
            write(f"{folder}.xlf" if name == "new" else f"{folder}/{name}.xlf", content)
    files = f"data.train.hypotheses={tmp_path}/mt", f"data.train.references={tmp_path}/reviewed"
    settings = (
        "data=files",
        "correctness/sentence=hter",
        "trainer.max_epochs=1",
        f"cache_dir={tmp_path}/store",
    )
    assert cli("train", *files, *settings, f"hydra.run.dir={tmp_path}/run") == 0
    assert load(tmp_path / "run/model").languages == Languages("fr-CA", "en-GB")
    new = (
        "--hypotheses",
        tmp_path / "mt.xlf",
        "--references",
        tmp_path / "reviewed.xlf",
        "-o",
        tmp_path / "m.json",
    )
    unchanged = "--threshold", 0, "--recalibrate", tmp_path / "model"
    assert cli("evaluate", tmp_path / "run/model", *new, *unchanged) == 0
    by_rating = "--measure", "human", "--threshold", 70
    assert cli("evaluate", tmp_path / "run/model", *new, *by_rating) == 0
    seen = {record["source"] for record in RECORDS[:200]}
    same = [
        r["references"][0] == r["hypotheses"][0]["text"] for r in RECORDS[200:] if r["source"] not in seen
    ]
    rate = json.loads((tmp_path / "m.json").read_text())["sentence"]["correct_rate"]
    assert rate == pytest.approx(sum(same) / len(same), abs=0.03) and load(tmp_path / "model")
