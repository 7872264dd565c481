"""Annotated copies: valid, and the same as the input but for cemt's notes and marks."""

import re
import shutil
import subprocess
import zipfile
import zlib
from importlib.util import find_spec
from pathlib import Path

import openpyxl
import pytest
from lxml import etree
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from support.localisation import (
    BAD,
    GOOD,
    WRONG_NUMBER,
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
from support.runs import cli

NOTHING = (
    "check",
    *(
        f"--ignore={kind}"
        for kind in [
            "empty",
            "untranslated",
            "language",
            "number",
            "markup",
            "repetition",
            "omission",
            "addition",
        ]
    ),
)
CONFIDENCE = "{http://www.w3.org/2005/11/its}mtConfidence"


@pytest.fixture(scope="module")
def reject_all(example_model):
    return "filter", example_model, "--threshold", 1


def states(path, tag, name="state"):
    return [element.get(name) for element in etree.parse(path).iter(f"{{*}}{tag}")]


def test_xliff_1_gets_a_note_and_a_state_and_keeps_every_other_byte(write):
    odd = (
        "<!-- x --><trans-unit  id='q'\n><source>&apos;a&#x27;</source><target></target><note/></trans-unit>"
    )
    before = xliff1(odd + unit1("good", *GOOD) + unit1("bad", *BAD, of_target=" state='translated'"))
    memo = f"[was translated; {zlib.crc32(''.join(BAD).replace(' ', '').encode()):08x}]"
    note = f'<note from="cemt" annotates="target">cemt: {WRONG_NUMBER} {memo}</note>'
    after = before.replace("'translated'", "'needs-review-translation'").replace(
        "900 Euro.</target>", f"900 Euro.</target>\n  {note}"
    )
    for encoding, name in ("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("utf-16-be", "UTF-16"):
        saved, expected = (
            text.replace("UTF-8", name).replace("\n", "\r\n").encode(encoding) for text in (before, after)
        )
        assert annotated(write("a.xlf", saved)).read_bytes() == expected


def test_what_a_person_signed_off_keeps_its_state(write):
    one = unit1("a", *BAD, of_target=' state="final"') + unit1("b", *BAD, of_target=' state="signed-off"')
    copy = annotated(write("1.xlf", xliff1(one + unit1("c", *BAD, ' approved="yes"') + unit1("d", *BAD))))
    assert states(copy, "target") == ["final", "signed-off", None, "needs-review-translation"]
    assert copy.read_text().count(WRONG_NUMBER) == 4
    two = "".join(segment2(*BAD, f' state="{state}"') for state in ("final", "reviewed", "translated"))
    assert states(annotated(write("2.xlf", xliff2(f'<unit id="u">{two}</unit>'))), "segment") == [
        "final",
        "reviewed",
        "initial",
    ]
    kept = (
        'conf="ApprovedSignOff"',
        'conf="Translated" locked="true"',
        'conf="Translated" origin="interactive"',
    )
    file = write(
        "3.sdlxliff", sdlxliff(*((*BAD, status) for status in (*kept, 'conf="Translated" origin="mt"')))
    )
    assert states(annotated(file), "seg", "conf") == ["ApprovedSignOff", "Translated", "Translated", "Draft"]


SAMPLES = {
    "1.xlf": xliff1(
        unit1("a", *BAD) + unit1("b", *GOOD, of_target=' state="translated"') + unit1("c", "d", "")
    ),
    "2.xlf": xliff2(
        f'<unit id="a">\n <notes>\n  <note>mine</note>\n </notes>\n {segment2(*BAD)}{segment2(*GOOD)}</unit>'
        + '<unit id="b">\n {}</unit>'.format(segment2(*BAD, ' state="translated" subState="my:x"'))
    ),
    "a.po": po(
        entry(*BAD, '# mine\n#: a.py:1\n#, python-format\n#| msgid "b"\n')
        + entry("c 1", "d 2", "#, fuzzy\n")
        + entry("e", "f")
    ),
    "bare.po": "\ufeff" + entry(*BAD).strip(),
    "a.tmx": tmx({"en": BAD[0], "de": BAD[1], "fr": "Cela coûte 100 euros."}, {"en": GOOD[0], "de": GOOD[1]}),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_second_run_replaces_the_first(write, reject_all, name):
    file = write(name, SAMPLES[name])
    checked = annotated(file).read_bytes()
    rejected = annotated(file, *reject_all)
    assert len({file.read_bytes(), checked, rejected.read_bytes()}) == 3 and read(rejected) == read(file)
    assert annotated(rejected, *reject_all).read_bytes() == rejected.read_bytes()
    assert annotated(write(f"checked-{name}", checked), *NOTHING).read_bytes() == file.read_bytes()
    modest = *reject_all[:-1], 0.05
    assert annotated(rejected, *modest).read_bytes() == annotated(file, *modest).read_bytes()


@pytest.mark.parametrize("name", ["1.xlf", "2.xlf", "a.po"])
def test_the_checks_alone_do_not_clear_a_models_marks(write, reject_all, name):
    rejected = annotated(write(name, SAMPLES[name]), *reject_all)
    marks = [
        re.findall(r"fuzzy|needs-review|\[was", path.read_text()) for path in (rejected, annotated(rejected))
    ]
    assert len(marks[0]) > 3 and marks[0] == marks[1]


def test_a_mark_that_a_person_took_off_stays_off_for_that_text(write, reject_all):
    marked = annotated(write("a.po", po(entry(*BAD)))).read_text()
    assert re.search(rf"\n# cemt: {re.escape(WRONG_NUMBER)} \[was translated; \w+\]\n#, fuzzy\nmsgid", marked)
    cleared = marked.replace("#, fuzzy\n", "")
    again = annotated(annotated(write("b.po", cleared.replace("kostet ", 'kostet "\n"')))).read_text()
    assert "fuzzy" not in again and again.count("cemt:") == 1 and "[mark taken off" in again
    assert (
        "fuzzy"
        not in annotated(write("c.po", cleared.replace("900 Euro", "100 Euro")), *reject_all).read_text()
    )
    for text in cleared, again:  # A new machine translation is broken in a new way.
        assert "#, fuzzy" in annotated(write("d.po", text.replace("900 Euro", "700 Euro"))).read_text()


def test_a_mark_stays_once_the_source_has_changed(write):
    """msgmerge keeps the comments of the entry that it takes a translation from, and sets `fuzzy` itself."""
    merged = annotated(write("a.po", po(entry(*BAD)))).read_text().replace("It costs 100", "It saves 900")
    assert annotated(write("b.po", merged)).read_text() == po(
        entry("It saves 900 euros.", BAD[1], "#, fuzzy\n")
    )


def test_xliff_2_1_gets_the_models_confidence(write, example_model, capsys):
    unit = (
        f'<unit id="u">{segment2("Il pleut.", "It is raining.")}{segment2("Il a 3 ans.", "He is 4.")}</unit>'
    )
    text = xliff2(unit).replace('"en"', '"fr"').replace('"de"', '"en"')
    file = write("a.xlf", text)
    assert cli("score", example_model, "--hypotheses", file) == 0
    expected = [
        f"{float(p):.3f}" for p in re.findall(r'"head":"\w+","p_correct":([^,]+)', capsys.readouterr().out)
    ]
    copy = annotated(file, "score", example_model)
    assert (
        states(copy, "mrk", CONFIDENCE) == expected
        and states(copy, "segment", "subState")[1] == "cemt:needs-review"
    )
    assert copy.read_text().count("P(correct)") == 2
    assert not states(
        annotated(write("b.xlf", text.replace('"2.1"', '"2.0"')), "score", example_model), "mrk"
    )


def test_trados_gets_comments_of_its_own_kind(write):
    copy = annotated(write("a.sdlxliff", sdlxliff((*GOOD, 'conf="Draft"'), (*BAD, 'conf="Translated"'))))
    root = etree.parse(copy).getroot()
    [definition] = root[0].iterfind("{*}cmt-defs/{*}cmt-def")
    [marker] = root.iterfind(".//{*}mrk[@mid='2']/{*}mrk[@mtype='x-sdl-comment']")
    assert definition.get("id") in marker.values() and marker.text == BAD[1]
    assert WRONG_NUMBER in definition.findtext("{*}Comments/{*}Comment")
    assert annotated(copy).read_bytes() == copy.read_bytes()
    cleared = annotated(copy, *NOTHING)
    assert "cemt" not in cleared.read_text() and states(cleared, "seg", "conf") == ["Draft", "Translated"]
    answer = '<Comment user="client">It is 900 now.</Comment></Comments>'
    answered = annotated(write("b.sdlxliff", copy.read_text().replace("</Comments>", answer)))
    assert "It is 900 now." in answered.read_text() and len(set(states(answered, "cmt-def", "id"))) == 2


def test_a_memory_gets_properties_for_each_language(write):
    copy = annotated(write("a.tmx", SAMPLES["a.tmx"]))
    first, second = etree.parse(copy).iter("tu")
    assert [child.tag for child in first] == ["note", "prop", "tuv", "tuv", "tuv"] and len(second) == 2
    assert (first[1].values(), first[1].text) == (["x-cemt-status", "de"], "needs-review")


def test_a_workbook_gets_columns_and_colour_and_keeps_its_other_parts(tmp_path, reject_all):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in ["source", "translation"], GOOD, [], [*BAD, None, "=1+1"], ["=cmd 100", "=cmd 900"]:
        sheet.append(row)
    sheet["A5"].data_type = sheet["B5"].data_type = "s"
    sheet["A1"].font = sheet["F2"].font = Font(bold=True)
    sheet.auto_filter.ref = "A1:D5"
    chart = BarChart()
    chart.add_data(Reference(sheet, 4, 4, 4, 4))
    sheet.add_chart(chart)
    book.create_sheet("Other")["A1"] = "stays"
    book.save(file := tmp_path / "a.xlsx")
    copy = annotated(file)
    assert annotated(file) == copy  # Its own copy may be replaced.
    with zipfile.ZipFile(file) as before, zipfile.ZipFile(copy) as after:
        changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
        assert (
            changed == {"xl/styles.xml", "xl/worksheets/sheet1.xml"} and after.namelist() == before.namelist()
        )
    sheet = openpyxl.load_workbook(copy).active
    assert list(sheet.values)[:4] == [
        ("source", "translation", None, None, "cemt_needs_review", "cemt_notes"),
        (*GOOD, None, None, False, None),
        (None,) * 6,
        (*BAD, None, "=1+1", True, WRONG_NUMBER),
    ]
    assert [sheet[cell].fill.fgColor.rgb for cell in ("E2", "E4")] == ["00000000", "FFFFC59E"] and sheet[
        "A1"
    ].font.b
    assert sheet.auto_filter.ref == "A1:F5"
    scored = list(openpyxl.load_workbook(annotated(copy, *reject_all), read_only=True).active.values)
    assert scored[0][4:] == ("cemt_needs_review", "cemt_notes", "cemt_p_correct")
    assert scored[1][4] is True and 0 < scored[1][6] < 1 and scored[3][6] < 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in/a.xlf", "-o", "in/a.xlf"], "is an input of this command"),
        (["in/a.xlf", "-o", "out.po"], "and this one is xliff"),
        (["in", "-o", "out.xlf"], "several files have no one copy"),
        (["in", "-o", "in/copies"], "would be read as part of in"),
        (["in", "-o", "full"], "exists already"),
        (["in/a.xlf", __file__], "test_copies.py is no XLIFF"),
        (["in/a.xlf", "--source", "in/a.xlf"], "brings its own source"),
        (["in/a.xlf", "--subwords", "bpe"], "Leave out --subwords bpe"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(
    tmp_path, write, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    for folder in "in", "full":
        Path(folder).mkdir()
        write(f"{folder}/a.xlf", xliff_of([BAD]))
    assert cli("check", *arguments) == 1 and message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == [xliff_of([BAD])] * 2


def oasis_schema(folder):
    namespaces = {path: etree.parse(path).getroot().get("targetNamespace") for path in folder.glob("*.xsd")}
    imports = "".join(
        f'<import namespace="{namespaces[path]}" schemaLocation="{path.as_uri()}"/>'
        for path in sorted(namespaces, reverse=True)
    )
    return etree.XMLSchema(etree.XML(f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'))


def test_every_real_file_gets_a_valid_copy_that_can_be_taken_back(data, tmp_path, reject_all):
    shutil.copytree(data / "localisation", folder := tmp_path / "in")
    for path in list((folder / "oasis-2.1/valid").glob("*.xlf")):
        path.with_suffix(".2.1.xlf").write_bytes(
            path.read_bytes().replace(b'version="2.0" ', b'version="2.1" ', 1)
        )
    assert cli(*reject_all, "--hypotheses", folder, "-o", tmp_path / "copies") == 0
    accept_all = *reject_all[:-1], 0, *NOTHING[1:]
    assert cli(*accept_all, "--hypotheses", tmp_path / "copies", "-o", tmp_path / "unmarked") == 0
    assert cli(*NOTHING, tmp_path / "unmarked", "-o", tmp_path / "back-1.2") == 0
    schema, names = (
        oasis_schema(folder / "oasis-2.1/schemas"),
        [p.relative_to(folder) for p in folder.rglob("*.*l*f")],
    )
    for name in names:
        copy = etree.parse(tmp_path / "copies" / name)
        if schema.validate(etree.parse(folder / name)):
            schema.assertValid(copy)
        assert (tmp_path / "back-1.2" / name).read_bytes() == (folder / name).read_bytes(), name
    assert (
        len(names) > 55
        and sum(b"mtConfidence" in (tmp_path / "copies" / name).read_bytes() for name in names) > 10
    )


def test_djangos_catalogues_get_copies_that_gettext_compiles(tmp_path):
    if not shutil.which("msgfmt"):
        pytest.skip("msgfmt is not on PATH")
    folder = Path(find_spec("django").origin).parent / "conf/locale"
    assert cli("check", folder, "-o", tmp_path / "copies") == 3
    names = [path.relative_to(folder) for path in folder.rglob("*.po")]
    changed = [
        name for name in names if (folder / name).read_bytes() != (tmp_path / "copies" / name).read_bytes()
    ]
    assert len(names) > 90 and len(changed) > 20
    for name in changed:
        before, after = folder / name, tmp_path / "copies" / name
        statuses = [
            subprocess.run(["msgfmt", "-c", "-o", tmp_path / "mo", path], capture_output=True).returncode
            for path in (before, after)
        ]
        assert statuses[1] <= statuses[0], name
        stripped = re.sub(r"(?m)^# cemt[:,].*\n|^#, fuzzy\n|(?<=^#,) fuzzy,", "", after.read_text())
        assert stripped == re.sub(r"(?m)^#, fuzzy\n|(?<=^#,) fuzzy,", "", before.read_text()), name
